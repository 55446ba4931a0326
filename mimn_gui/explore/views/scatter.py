"""The instances as a scatter plot."""

from typing import Any

import numpy as np

from mimn_engine.numerics.projection import Plane, feature_plane
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.layouts import needs_layout
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.cloud_canvas import CloudCanvas
from mimn_gui.explore.views.paint import marker_paint
from mimn_gui.explore.views.scatter_layers import BeliefLayer, MistakeLayer, ModelLayer, SelectionLayer
from mimn_gui.explore.views.scatter_tools import ScatterTools
from mimn_gui.explore.views.score_sides import ScoreSides


class Scatter(CloudCanvas):
    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__(explorer, model, "Instances")
        self.model_layer, self.selection_layer = ModelLayer(self), SelectionLayer(self)
        self.sides, self.mistakes, self.beliefs = ScoreSides(self), MistakeLayer(self), BeliefLayer(self)
        self.tools = ScatterTools(self)
        self._axes: Any = None  # what the plane is of
        self._fitted: Any = None
        self.view_box.sigRangeChanged.connect(self._range_changed)
        self.view_box.sigResized.connect(self._resized)
        explorer.layouts.changed.connect(self.follower.invalidate)

    @property
    def space(self) -> object:
        return None if self.shown.axes == "score" else self.shown.axes

    def fit(self) -> None:
        if self.plane is None:
            return
        self.moved, self._fitted = False, self.plane.spans
        corners, count = np.transpose(self._fitted), len(self.plane.points)
        sizes, own = np.ptp(corners, axis=0), self.shown.data.dataset.bags.n_features == 2
        # Equal units on both axes keep distances honest, unless the features' scales are far apart.
        self.view_box.setAspectLocked(bool(own and sizes.max() < 4 * sizes.min()))
        self.fit_to(corners, 0.05 if count > 50 else 0.15 if count > 25 else 0.4)

    def draw(self) -> None:
        shown, by_score = self.shown, self.shown.axes == "score"
        axes = (shown.data, shown.axes, shown.axes == "features" and shown.features, by_score and shown.focus)
        if (plane := self._plane(axes)) is None:
            self.show_instead(self.explorer.layouts.status if needs_layout(shown) else "")
            return
        self.place(plane)
        self._keep_fitted(plane, axes)
        roomy = len(self.explorer.models) <= 2 or bool(shown.axes_on_offer)
        self.show_axes(roomy or not self.explorer.spotlight)
        self.set_axis_labels(
            shown.score_name if by_score else plane.axis_names[0], plane.axis_names[1], on_screen=roomy
        )
        paint = marker_paint(shown)
        self.draw_cloud(paint, 0.22 if shown.partner is not None else 0.8)
        self.note = "; ".join(filter(None, (plane.note * (shown.axes != "features"), self.off_the_edge())))
        self.set_legend(
            paint.legend()
            + self.model_layer.draw(shown)
            + self.beliefs.draw(shown, plane, self.cloud.size)
            + self.mistakes.draw(shown, plane if by_score and not shown.shows_all_labels else None)
            + self.selection_layer.draw(shown, plane, paint, self.cloud.size)
        )
        self.sides.draw(
            by_score and not shown.target.is_numbers, shown.bag_threshold, not shown.shows_all_labels
        )
        self.tools.draw()

    def _plane(self, axes: Any) -> Plane | None:
        shown = self.shown
        if shown.axes == "score":
            return shown.frame.score_plane if shown.frame else None
        if needs_layout(shown):
            return self.explorer.layouts.plane(shown)
        if shown.axes == "features":
            return self.plane if axes == self._axes else feature_plane(shown.data.space, *shown.features)
        return shown.data.stored_layouts.get(shown.axes, shown.data.plane)

    def _keep_fitted(self, plane: Plane, axes: Any) -> None:
        choice, first, other = self.shown.data.choice, self._axes is None, axes != self._axes
        self._axes = axes
        # The canvas must hold still under the pen.
        under_pen = (
            choice.drawing is not None and choice.test_bags is not None and self.shown.tool != "select"
        )
        grown = self.shown.axes == "score" and not self.moved and plane.spans != self._fitted
        if first or grown or (other and not under_pen):
            self.fit()

    def row_at(self, point: np.ndarray) -> int | None:
        """The selected bag is drawn on top, so its instances are found first."""
        if self.plane is not None:
            rows = self.selection_layer.rows
            found = self.nearest(self.plane.points[rows], point)
            if found is not None and self.pixels_between(self.plane.points[rows[found]], point) < 6:
                return int(rows[found])
        return super().row_at(point)

    def use_tool(self, phase: str, point: np.ndarray) -> None:
        self.tools.use(phase, point)

    def _resized(self) -> None:
        if not self.moved and self.shown.tool == "select":
            self.fit()

    def _range_changed(self) -> None:
        (left, right), (bottom, top) = self.view_box.viewRange()
        self.model_state.set_window((left, bottom, right, top))
