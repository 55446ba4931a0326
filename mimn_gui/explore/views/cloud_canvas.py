"""A canvas on which every instance is a point."""

from typing import Any

import numpy as np

from mimn_engine.numerics.projection import Plane
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.explore.views.palette import Paint
from mimn_gui.kit import theme
from mimn_gui.kit.cloud import MOST_MARKERS, Cloud
from mimn_gui.kit.items import Points
from mimn_gui.kit.lasso import inside_polygon


class CloudCanvas(Canvas):
    draws_instances = True

    def __init__(self, explorer: Explorer, model: ModelState, caption: str) -> None:
        super().__init__(explorer, model, caption)
        self.cloud, self.ring = self.add(Cloud(self)), self.add(Points(), 12)
        self.plane: Plane | None = None
        self.rows = np.empty(0, np.intp)  # of the instances in the cloud
        self.points = np.empty((0, 2))
        self._placed: Any = None
        self.view_box.sigRangeChanged.connect(self._view_changed)
        self.view_box.sigResized.connect(self.follower.invalidate)

    def place(self, plane: Plane) -> None:
        part = self.shown.part
        if (plane, part) != self._placed:
            self._placed, self.plane, self.rows = (plane, part), plane, part.rows
            whole = len(part.rows) == len(plane.points)
            self.points = plane.points if whole else np.stack([each[part.index] for each in plane.points.T]).T

    def draw_cloud(
        self, paint: Paint, opacity: float = 0.8, largest: float = 11, smallest: float = 4
    ) -> None:
        shown = self.shown
        assert self.plane is not None
        self.caption, self.qualifier = paint.title, paint.qualifier
        codes = paint.codes(shown.part.index, shown.data.owner)
        self.cloud.show_all(self.points, codes, paint.all_styles, opacity, largest, smallest)
        rows = np.array([] if shown.instance is None else [shown.instance], np.intp)
        codes, size = paint.codes(rows, shown.data.owner), self.cloud.size + 10
        self.ring.show_points(
            self.plane.points[rows], codes, paint.all_styles, size, edge=theme.current().text
        )

    def off_the_edge(self) -> str:
        """How many instances the fitted view leaves out."""
        count = 0 if self.moved else len(self.points) - self.cloud.in_view
        return f"{count:,} off the edge" if count else ""

    def depends_on_range(self) -> bool:
        return len(self.points) > MOST_MARKERS or bool(self.note)

    def places_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.plane is None or not len(self.rows):
            return super().places_of(rows)
        found = np.flatnonzero(self.rows.take(self.rows.searchsorted(rows), mode="clip") == rows)
        return found, self.plane.points[rows[found]]

    def row_at(self, point: np.ndarray) -> int | None:
        found = self.nearest(self.points, point)
        return None if found is None else int(self.rows[found])

    def bag_at(self, point: np.ndarray) -> int | None:
        row = self.row_at(point)
        return None if row is None else int(self.shown.data.owner[row])

    def rows_inside(self, corners: np.ndarray) -> np.ndarray:
        return self.rows[inside_polygon(corners, self.points)]

    def _view_changed(self) -> None:
        if self.depends_on_range() and not self.drawing:
            self.follower.invalidate()
