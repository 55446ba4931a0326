"""Each bag's predicted number against its true one."""

import numpy as np

from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.kit import theme
from mimn_gui.kit.cloud import MOST_MARKERS, Cloud
from mimn_gui.kit.items import Points, Style
from mimn_gui.kit.lasso import inside_polygon
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import pen


class Agreement(Canvas):
    """Of the bags on show, or with `at_side` of those that the model has not seen, if there are any."""

    def __init__(self, explorer: Explorer, model: ModelState, at_side: bool = False) -> None:
        super().__init__(explorer, model, "Predicted against true", at_side)
        self._at_side = at_side
        self.view_box.setMouseEnabled(not at_side, not at_side)
        self.exact, self.trivial = self.add_curve(-2), self.add_curve(-2)
        self.cloud, self.chosen = self.add(Cloud(self)), self.add(Points(), 2)
        self.bags, self.points = np.empty(0, np.intp), np.empty((0, 2))  # true across, predicted upwards
        self._fitted: object = None
        for changed in (self.view_box.sigRangeChanged, self.view_box.sigResized):
            changed.connect(self._view_changed)

    def fit(self) -> None:
        """Both axes span the true numbers, so that they hold still while the predictions move."""
        shown = self.shown
        if shown.frame is not None and shown.target.is_numbers and shown.data.dataset.labels is not None:
            labels, self.moved, self._fitted = shown.data.dataset.labels, False, shown.data
            self.fit_to(np.array([[labels.min()] * 2, [labels.max()] * 2]), 0.1)

    def draw(self) -> None:
        shown, colours, labels = self.shown, theme.current(), self.shown.data.dataset.labels
        if shown.frame is None or labels is None or not shown.target.is_numbers:
            self.show_instead(self.untrained("how near it comes to each bag's number"))
            return
        part, prediction, name = (
            shown.judged_part(self._at_side),
            shown.frame.prediction,
            shown.target.names[0],
        )
        self.bags, self.qualifier = shown.data.parts[part].bags, shown.part_phrase(part)
        every = np.column_stack([labels, prediction.decision])
        self.points = every[self.bags]
        if self._fitted is not shown.data:
            self.fit()
        self.set_axis_labels(f"true {name}", "predicted")
        styles, codes = self._styles_and_codes()
        self.cloud.show_all(self.points, codes[self.bags], styles, 0.8, 9)
        chosen = self.bags[np.isin(self.bags, shown.highlighted[:1])]
        self.chosen.show_points(every[chosen], codes[chosen], styles, self.cloud.size + 5, edge=colours.text)
        off = 0 if self.moved else len(self.bags) - self.cloud.in_view
        self.note = f"{off:,} off the edge" if off else ""
        legend = [
            LegendEntry(styles[code].name, styles[code].colour, "o") for code in np.unique(codes[self.bags])
        ]
        ring = LegendEntry(f"bag {shown.data.dataset.bag_ids[shown.selected]}", colours.text, "ring")
        self.set_legend(
            legend[::-1]
            + [ring] * (len(chosen) and not self._at_side)
            + self._draw_lines(labels, prediction.trivial)
        )

    def _styles_and_codes(self) -> tuple[tuple[Style, ...], np.ndarray]:
        """The codes are per bag. The colours are those of the curves of training."""
        shown, colours = self.shown, theme.current()
        styles = (
            Style("not selected", colours.tint(colours.muted, 0.25), size=0.8, lift=-1),
            Style("training", colours.tint(colours.muted, 0.65), size=0.8),
            Style(shown.test_name, colours.series[4], lift=1),
        )
        is_unseen = shown.cross_validated or (shown.run is not None and shown.run.tested_part == "all")
        codes = 1 + (shown.data.held_out | is_unseen)
        if shown.selection is not None:
            codes *= np.isin(np.arange(len(codes)), shown.listed_bags)
        return styles, codes

    def _draw_lines(self, labels: np.ndarray, trivial: np.ndarray | None) -> list[LegendEntry]:
        colours, reach = theme.current(), np.ptp(labels) / 2 or 1
        ends = np.array([labels.min() - reach, labels.max() + reach])
        mean = (labels if trivial is None else trivial).mean()
        self.exact.setData(ends, ends, pen=pen(colours.text, 1.2))
        self.trivial.setData(ends, np.full(2, mean), pen=pen(colours.muted, 1, dashed=True))
        return [LegendEntry("exact", colours.text), LegendEntry("training mean", colours.muted, "dash")]

    def bag_at(self, point: np.ndarray) -> int | None:
        found = self.nearest(self.points, point)
        return None if found is None else int(self.bags[found])

    def rows_inside(self, corners: np.ndarray) -> np.ndarray:
        return self.shown.data.dataset.bags.rows_of(self.bags[inside_polygon(corners, self.points)])

    def _view_changed(self) -> None:
        if not self.drawing and (len(self.points) > MOST_MARKERS or self.note):
            self.follower.invalidate()
