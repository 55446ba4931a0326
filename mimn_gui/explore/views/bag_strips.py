"""One row for each bag, with its instances placed by score."""

from typing import Any

import numpy as np

from mimn_engine.data.summary import counted
from mimn_engine.numerics.bag_rows import BagRows
from mimn_engine.results import Prediction
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.score_planes import MOST_HEADED_GROUPS
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.views.cloud_canvas import CloudCanvas
from mimn_gui.explore.views.paint import marker_paint, mistake_name
from mimn_gui.explore.views.score_sides import ScoreSides
from mimn_gui.kit import theme
from mimn_gui.kit.items import show_boxes, show_segments
from mimn_gui.kit.labels import Label, Labels
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import Bars, fitted_text, line_height, pen

_LEAST_LINED_PIXELS = 3  # of a row that gets a line through its instances
_NAME_PIXELS = 90


class BagStrips(CloudCanvas):
    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__(explorer, model, "Bags by score")
        self.view_box.invertY()
        self.sides, self.bands = ScoreSides(self, shaded=False), self.add(Bars(), -6)
        self.lines, self.rules = self.add_curve(-5, antialias=False), self.add_curve(-4, antialias=False)
        self.chosen, self.headings = self.add_curve(6, antialias=False), self.add(Labels(), 7)
        self.bag_rows: BagRows | None = None
        self._fitted: Any = None
        self.view_box.sigResized.connect(lambda: None if self.moved else self.fit())

    @property
    def space(self) -> object:
        return None

    def depends_on_range(self) -> bool:
        return True

    def fit(self) -> None:
        if self.plane is not None:
            self.moved, self._fitted = False, (self.shown.data, self.plane.spans[0])
            self.fit_to(np.transpose(self.plane.spans), 0.04)
            # A small plot needs more room than the rows leave for the first heading.
            self.view_box.setYRange(
                min(0, 0.04 - 1.3 * line_height() / max(1, self.view_box.height())), 1.045, padding=0
            )

    def draw(self) -> None:
        shown, frame = self.shown, self.shown.frame
        if frame is None or frame.bag_plane is None or frame.bag_plane.part is not shown.part:
            self.show_instead(
                "" if frame else self.untrained(f"each bag's instances by their {shown.score_noun}s")
            )
            return
        self.bag_rows = rows = frame.bag_plane.rows
        self.place(plane := frame.bag_plane.plane)
        span = plane.spans[0]
        if (
            not self._fitted
            or self._fitted[0] is not shown.data
            or (span != self._fitted[1] and not self.moved)
        ):
            self.fit()
        across = _place_of_whole_bags(frame.focused) if shown.scores is None else shown.score_name
        is_roomy = len(self.explorer.models) <= 2 or not self.explorer.spotlight
        self.set_axis_labels(
            across, _number_name(shown) if shown.target.is_numbers else "", on_screen=is_roomy
        )
        paint, pixels = marker_paint(shown), (rows.bottoms - rows.tops) / self.pixel_size[1]
        largest = float(np.clip(round(1.5 * pixels.min()), 4, 9))
        # Without scores of their own, a bag's instances lie on one spot, and so make no crowd.
        self.draw_cloud(paint, 0.85, largest, largest if shown.scores is None else 4)
        self.note = self.off_the_edge()
        self.caption, self.qualifier = shown.views["bags"], paint.title.lower()
        wrong = np.zeros(len(rows.bags), bool) if shown.wrong is None else shown.wrong[rows.bags]
        self._draw_lines(rows, pixels)
        self._name_rows(rows, pixels, wrong)
        self.sides.draw(not shown.target.is_numbers, shown.bag_threshold)
        self.set_legend(paint.legend() + self._band_mistakes(rows, wrong) + self._outline(rows))

    def _draw_lines(self, rows: BagRows, pixels: np.ndarray) -> None:
        """From each bag's lowest score to its highest, which ties its instances together."""
        assert self.plane is not None
        colours, bags, x = theme.current(), self.shown.data.dataset.bags, self.plane.points[:, 0]
        lined = self._in_view(rows) & (pixels >= _LEAST_LINED_PIXELS * colours.scale)
        self.lines.setVisible(bool(lined.any()))
        if lined.any():
            starts, ends = (
                np.column_stack([end.reduceat(x, bags.starts)[rows.bags[lined]], rows.middles[lined]])
                for end in (np.minimum, np.maximum)
            )
            show_segments(self.lines, starts, ends, pen(colours.tint(colours.muted, 0.3), 1))
        (left, right), heights = self.view_box.viewRange()[0], rows.bottoms[rows.starts[1:-1] - 1] + 0.003
        starts, ends = (np.column_stack([np.full(len(heights), side), heights]) for side in (left, right))
        show_segments(self.rules, starts, ends, pen(colours.tint(colours.muted, 0.5), 1))

    def _name_rows(self, rows: BagRows, pixels: np.ndarray, wrong: np.ndarray) -> None:
        """Groups get headings if they are few, and else ticks. Bags get ticks where there is room."""
        shown, names = self.shown, [self._group_name(k) for k in rows.classes.tolist()]
        first, stop = rows.starts[:-1], rows.starts[1:]
        headed, (left, right) = len(names) <= MOST_HEADED_GROUPS, self.view_box.viewRange()[0]
        side = int(right + left > (shown.bag_threshold or 0))  # of the upright lines, that with more room
        mistaken = mistake_name(shown) if shown.focus is None else "misclassified"
        headings, room = [], self.view_box.width() / theme.current().scale
        for name, start, end in zip(names, first, stop, strict=True) if headed else ():
            text = f"{name}: {counted(end - start, 'bag')}"
            text += "" if shown.wrong is None else f", {np.count_nonzero(wrong[start:end]):,} {mistaken}"
            if fitted_text(f"  {text}  ", room) != f"  {text}  ":
                text = name if shown.wrong is None else f"{name}: {wrong[start:end].sum():,} wrong"
            headings.append(
                Label(
                    f"  {text}  ",
                    (left, right)[side],
                    rows.tops[start] - 0.004,
                    theme.current().text,
                    (side, 1),
                )
            )
        self.headings.backing = theme.current().surface  # or the upright lines strike them through
        self.headings.show_labels(headings)
        seen = np.flatnonzero(self._in_view(rows))
        ticks: list[tuple[float, str]] = []
        if shown.target.is_numbers and shown.frame is not None:
            labels = shown.data.dataset.labels
            numbers = shown.frame.prediction.decision if labels is None else labels
            ticks = shown.number_ticks(numbers[rows.bags[seen]], rows.middles[seen])
        elif len(seen) and pixels[seen].min() >= 0.85 * line_height():
            ticks = [(rows.middles[row], shown.data.dataset.bag_ids[rows.bags[row]]) for row in seen]
        elif not headed:
            ticks = list(zip((rows.tops[first] + rows.bottoms[stop - 1]) / 2, names, strict=True))
        self.show_ticks("left", [(float(at), fitted_text(name, _NAME_PIXELS)) for at, name in ticks])

    def _group_name(self, k: int) -> str:
        shown = self.shown
        if shown.frame is not None and shown.frame.focused.kind != "classes":
            return shown.parts[shown.part_name].lower().removesuffix(" bags")
        name = shown.class_phrase(k)
        if shown.focus is not None:
            name = shown.class_phrase(shown.focus) if k else shown.rest_name
        return f"predicted {name}" if shown.data.dataset.labels is None else name

    def _in_view(self, rows: BagRows) -> np.ndarray:
        top, bottom = self.view_box.viewRange()[1]
        return (rows.bottoms > top) & (rows.tops < bottom)

    def _band_mistakes(self, rows: BagRows, wrong: np.ndarray) -> list[LegendEntry]:
        colour = theme.current().tint(theme.current().error, 0.24)
        self.bands.setVisible(bool(wrong.any()))
        if wrong.any():
            (tops, bottoms), (left, right) = rows.runs(wrong), self.view_box.viewRange()[0]
            bottoms = np.maximum(bottoms, tops + 1.5 * self.pixel_size[1])
            self.bands.setOpts(x0=left, x1=right, y0=tops, y1=bottoms, brush=colour)
        return [LegendEntry(mistake_name(self.shown), colour, "s")] * (self.shown.wrong is not None)

    def _outline(self, rows: BagRows) -> list[LegendEntry]:
        shown, (left, right) = self.shown, self.view_box.viewRange()[0]
        margin = self.pixel_size * 2
        boxes = [
            (left + margin[0], rows.tops[row] - margin[1], right - margin[0], rows.bottoms[row] + margin[1])
            for row in np.flatnonzero(np.isin(rows.bags, shown.highlighted[:1]))
        ]
        show_boxes(self.chosen, np.array(boxes).reshape(-1, 4), pen(theme.current().text, 1))
        ids = shown.data.dataset.bag_ids
        return [
            LegendEntry(f"bag {ids[bag]}", theme.current().text, "frame") for bag in shown.highlighted[:1]
        ]

    def row_at(self, point: np.ndarray) -> int | None:
        return None if self.shown.scores is None else super().row_at(point)

    def bag_at(self, point: np.ndarray) -> int | None:
        if (bag := super().bag_at(point)) is not None or self.bag_rows is None:
            return bag
        row = self.bag_rows.row_at(point[1])
        return None if row is None else int(self.bag_rows.bags[row])


def _place_of_whole_bags(prediction: Prediction) -> str:
    """What the horizontal axis shows under a method that scores no instances."""
    if prediction.kind != "classes":
        return "predicted number" if prediction.kind == "numbers" else "margin of the worst label"
    return "lead of the true class" if prediction.decision.ndim > 1 else "bag decision"


def _number_name(shown: Shown) -> str:
    whose = "predicted" if shown.data.dataset.labels is None else "bag's"
    return f"{whose} {shown.target.names[0]}"
