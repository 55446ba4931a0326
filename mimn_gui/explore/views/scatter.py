"""The instances as a scatter plot."""

from typing import Any

import numpy as np

from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.canvas import Canvas, without_outliers
from mimn_gui.explore.views.paint import paint_for
from mimn_gui.explore.views.scatter_layers import ModelLayer, SelectionLayer
from mimn_gui.explore.views.scatter_tools import ScatterTools
from mimn_gui.kit import theme
from mimn_gui.kit.items import Points

MOST_POINTS = 20_000


class Scatter(Canvas):
    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__(explorer, model, "Instances")
        self.cloud = self.add(Points())
        self.model_layer, self.selection_layer = ModelLayer(self), SelectionLayer(self)
        self.tools = ScatterTools(self)
        self.rows = np.empty(0, np.intp)  # of the instances in the cloud
        self._points = self._core = np.zeros((1, 2))
        self._sampled: Any = None
        self._painted: Any = None
        self._fitted: Any = None
        self.view_box.sigRangeChanged.connect(self._range_changed)
        self.view_box.sigRangeChangedManually.connect(self._moved_by_hand)
        self.view_box.sigResized.connect(self._resized)
        self._moved = False

    def fit(self) -> None:
        self._moved = False
        points = self._core
        spans = np.ptp(points, axis=0)
        # Equal units on both axes keep distances honest, unless the features' scales are far apart.
        self.view_box.setAspectLocked(bool(not self.shown.data.plane.note and spans.max() < 4 * spans.min()))
        self.fit_to(points, 0.05 if len(points) > 50 else 0.15 if len(points) > 25 else 0.4)

    def draw(self) -> None:
        shown, data = self.shown, self.shown.data
        if self._sampled is not shown.part:
            self._sample()
        paint = paint_for(shown)
        self.caption, self.qualifier = paint.title, paint.qualifier
        codes = paint.codes(self.rows, data.owner)
        size = float(np.clip(26 / (len(self.rows) + 1) ** 0.18, 3, 11))
        opacity = 0.22 if shown.partner is not None else 0.8
        key = (shown.part, paint.styles, opacity, theme.current(), codes.tobytes())
        if key != self._painted:
            self._painted = key
            order = paint.drawing_order(codes)
            self.cloud.show_points(self._points[order], codes[order], paint.styles, size, opacity)
        legend = paint.legend() + self.model_layer.draw(shown) + self.selection_layer.draw(shown, paint, size)
        self.set_legend(legend)
        self.tools.draw()

    def _sample(self) -> None:
        shown, plane = self.shown, self.shown.data.plane
        rows = shown.part.rows
        notes = [plane.note] if plane.note else []
        if len(rows) > MOST_POINTS:
            notes.append(f"a random {MOST_POINTS:,} of {len(rows):,} instances")
            rows = rows[np.sort(np.random.default_rng(0).choice(len(rows), MOST_POINTS, replace=False))]
        self._sampled, self.rows, self._points = shown.part, rows, plane.points[rows]
        self._core = without_outliers(self._points)
        if outliers := len(rows) - len(self._core):
            notes.append(f"{outliers:,} off the edge")
        self.note = "; ".join(notes)
        self.set_axis_labels(*plane.axis_names)
        # The canvas must hold still under the pen.
        edited = shown.data.choice.drawing is not None and shown.data.choice.test_bags is not None
        if self._fitted is None or (
            shown.data is not self._fitted and not (edited and shown.tool != "select")
        ):
            self.fit()
        self._fitted = shown.data

    def row_at(self, point: np.ndarray) -> int | None:
        """The selected bag is drawn on top, so its instances are found first."""
        for rows in (self.selection_layer.rows, self.rows):
            points = self._points if rows is self.rows else self.shown.data.plane.points[rows]
            found = self.nearest(points, point)
            if found is not None and (rows is self.rows or self.pixels_between(points[found], point) < 6):
                return int(rows[found])
        return None

    def describe_at(self, point: np.ndarray) -> str:
        row = self.row_at(point)
        return "" if row is None else self.shown.describe_instance(row)

    def bag_at(self, point: np.ndarray) -> int | None:
        row = self.row_at(point)
        return None if row is None else int(self.shown.data.owner[row])

    def use_tool(self, phase: str, point: np.ndarray) -> None:
        self.tools.use(phase, point)

    def _moved_by_hand(self) -> None:
        self._moved = True

    def _resized(self) -> None:
        if self._fitted is not None and not self._moved and self.shown.tool == "select":
            self.fit()

    def _range_changed(self) -> None:
        (left, right), (bottom, top) = self.view_box.viewRange()
        self.model_state.set_window((left, bottom, right, top))
