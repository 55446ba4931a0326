"""The bags' dissimilarities, as a matrix ordered by label and as a map."""

from typing import Any

import numpy as np
import pyqtgraph as pg

from mimn_engine.dissimilarity.metrics import METRIC
from mimn_engine.numerics.projection import core_span
from mimn_gui.explore.state.distances import Matrix, Measure
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.explore.views.paint import bag_paint
from mimn_gui.kit import theme
from mimn_gui.kit.items import Points, rgb, show_boxes, show_segments
from mimn_gui.kit.lasso import inside_polygon
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import pen

NEIGHBOURS = 5


class _DistanceCanvas(Canvas):
    """Shows nothing until the matrix is ready."""

    matrix: Matrix | None = None

    def draw(self) -> None:
        before, self.matrix = self.matrix, self.distances.matrix(self.shown)
        if self.matrix is None:
            self.show_instead("")
            self.set_legend([])
            return
        shown, total = len(self.matrix.bags), len(self.shown.data.dataset.bags)
        most = Measure.of(self.shown).most_instances
        notes = [f"A random {shown:,} of {total:,} bags"] * (shown < total)
        self.note = "; ".join(notes + ([f"From at most {most:,} instances of each bag"] if most else []))
        self.draw_matrix(self.matrix)
        if self.matrix is not before:
            self.fit()

    def draw_matrix(self, matrix: Matrix) -> None:
        raise NotImplementedError


class MatrixView(_DistanceCanvas):
    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__(explorer, model, "Dissimilarities")
        self.view_box.invertY()
        self.image = self.add(pg.ImageItem())
        self.borders, self.marks = self.add_curve(1, antialias=False), self.add_curve(2, antialias=False)
        self._painted: Any = None
        self._spare = np.zeros(2)  # pixels across and down that are given up to keep it square
        self.view_box.sigResized.connect(self.follower.invalidate)

    def fit(self) -> None:
        if self.matrix is not None:
            self.fit_to(np.array([(0, 0), self.matrix.values.shape]), 0)

    def draw_matrix(self, matrix: Matrix) -> None:
        colours, shown, count = theme.current(), self.shown, len(matrix.bags)
        self.caption = f"{METRIC.titles[shown.metric]} dissimilarities"
        ramp = tuple(colours.tint(colours.text, share) for share in (0.95, 0.5, 0.02))
        if (matrix, colours) != self._painted:
            self._painted = (matrix, colours)
            table = np.linspace(rgb(ramp)[0], rgb(ramp)[-1], 256).astype(np.uint8)
            self.image.setImage(matrix.shades, lut=table, autoLevels=False, levels=None)
            self._mark_classes(matrix)
        row, column = (
            matrix.row_of(shown.selected) if shown.highlighted else None,
            None if shown.partner is None else matrix.row_of(shown.partner),
        )
        boxes = [] if row is None else [(0, row, count, row + 1)]
        boxes += [] if column is None else [(column, 0, column + 1, count)]
        show_boxes(self.marks, np.array(boxes).reshape(-1, 4), pen(colours.positive, 2))
        self._keep_square()
        self.set_legend([LegendEntry("(by rank)", ramp=ramp, ends=("near", "far"))])

    def _keep_square(self) -> None:
        """By its margins, since a locked aspect would leave the classes' names far from it."""
        room = self._spare + np.array([self.view_box.width(), self.view_box.height()])
        if np.abs((spare := room - room.min()) - self._spare).max() > 1:
            self._spare, (across, down) = spare, spare / 2
            self.plotItem.grid.setContentsMargins(across, 6 + down, 8 + across, down)

    def _mark_classes(self, matrix: Matrix) -> None:
        dataset, count = self.shown.data.dataset, len(matrix.bags)
        has_classes = dataset.labels is not None and dataset.target.is_classes
        labels = dataset.required_labels()[matrix.bags] if has_classes else np.zeros(count, int)
        classes, starts, sizes = np.unique(labels, return_index=True, return_counts=True)
        names = [self.shown.class_name(k)[:10] for k in classes] if has_classes else ["bags"]
        ticks = list(zip((starts + sizes / 2).tolist(), names, strict=True))
        if dataset.labels is not None and dataset.target.is_numbers:
            ticks = self.shown.number_ticks(dataset.labels[matrix.bags], np.arange(count) + 0.5)
        for side in ("left", "bottom"):
            self.show_ticks(side, ticks)
        across = np.column_stack([np.zeros(len(starts) - 1), starts[1:]])
        starts = np.concatenate([across, across[:, ::-1]])
        ends = np.where(starts == 0, count, starts)
        show_segments(self.borders, starts, ends, pen(theme.current().accent, 2 if len(classes) < 5 else 1))

    def _cell(self, point: np.ndarray) -> tuple[int, int] | None:
        column, row = np.floor(point).astype(int).tolist()
        inside = (
            self.matrix is not None and min(row, column) >= 0 and max(row, column) < len(self.matrix.bags)
        )
        return (row, column) if inside else None

    def describe_at(self, point: np.ndarray) -> str:
        if self.matrix is None or (cell := self._cell(point)) is None:
            return ""
        first, second = (self.shown.data.dataset.bag_ids[self.matrix.bags[index]] for index in cell)
        return f"Bag {first} to bag {second}: {self.matrix.values[cell]:.4g}"

    def click(self, point: np.ndarray, second: bool) -> None:
        if self.matrix is not None and (cell := self._cell(point)) is not None:
            self.explorer.look.change(
                selected=int(self.matrix.bags[cell[0]]), partner=int(self.matrix.bags[cell[1]])
            )


class MapView(_DistanceCanvas):
    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__(explorer, model, "Map of bags")
        self.set_axis_labels("scaling axis 1", "scaling axis 2")
        self.cloud, self.chosen = self.add(Points()), self.add(Points(), 2)
        self.ties = self.add_curve(1)
        self._rows = np.empty(0, np.intp)

    def fit(self) -> None:
        if self.matrix is not None:
            self.fit_to(np.transpose([core_span(each) for each in self.matrix.points.T]))

    def draw_matrix(self, matrix: Matrix) -> None:
        shown, colours = self.shown, theme.current()
        self.caption = f"Bags by their {METRIC.titles[shown.metric]} dissimilarities"
        paint = bag_paint(shown, shown.colour)
        codes = paint.bag_codes(matrix.bags, shown.listed_bags if shown.selection else None)
        rows = np.flatnonzero(np.isin(matrix.bags, shown.part.bags))
        self._rows = rows = rows[np.argsort(matrix.bags[rows])]
        size = 9 if len(rows) < 500 else 6
        self.cloud.show_points(matrix.points[rows], codes[rows], paint.all_styles, size, 0.85)
        chosen = np.flatnonzero(np.isin(matrix.bags, shown.highlighted))
        self.chosen.show_points(matrix.points[chosen], codes[chosen], paint.all_styles, 13, edge=colours.text)
        near = matrix.points[matrix.nearest(shown.selected, NEIGHBOURS)][: NEIGHBOURS * shown.look.highlight]
        centre = matrix.points[matrix.row_of(shown.selected) or 0]
        show_segments(self.ties, np.broadcast_to(centre, near.shape), near, pen(colours.text, 1))
        self.set_legend(
            paint.legend()
            + [LegendEntry(f"to the {NEIGHBOURS} nearest", colours.text)] * shown.look.highlight
        )

    def bag_at(self, point: np.ndarray) -> int | None:
        if self.matrix is None or (found := self.nearest(self.matrix.points[self._rows], point)) is None:
            return None
        return int(self.matrix.bags[self._rows[found]])

    def rows_inside(self, corners: np.ndarray) -> np.ndarray:
        assert self.matrix is not None
        caught = self._rows[inside_polygon(corners, self.matrix.points[self._rows])]
        return self.shown.data.dataset.bags.rows_of(self.matrix.bags[caught])
