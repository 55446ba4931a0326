"""A plot of the data that can be panned, zoomed, hovered over, clicked and drawn on."""

from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent

from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.kit import theme
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.plot import Plot

_REACH_PIXELS = 12
_CLICK_PIXELS = 4


@guarded
class Canvas(Plot):
    """Subclasses draw `self.shown`. Points given to them are in the data's units."""

    hovered = Signal(str)
    noted = Signal()  # `note` has changed: what the picture leaves out or stands for

    def __init__(self, explorer: Explorer, model: ModelState, caption: str) -> None:
        super().__init__(caption)
        self.explorer, self.model_state = explorer, model
        self.shown = self.model_state.shown  # as last drawn, which is what the pointer is over
        self.note = ""
        self.view_box = self.plotItem.vb
        self.view_box.setMouseEnabled(True, True)
        self.view_box.disableAutoRange()
        self._pressed_at: QPointF | None = None
        self._using_tool = False
        self.follower = Follower(
            self, self._redraw, self.model_state.shown_changed, explorer.distances.changed
        )

    def draw(self) -> None:
        raise NotImplementedError

    def fit(self) -> None:
        """Zoom to show everything."""
        raise NotImplementedError

    def describe_at(self, point: np.ndarray) -> str:
        raise NotImplementedError

    def bag_at(self, point: np.ndarray) -> int | None:
        raise NotImplementedError

    def row_at(self, point: np.ndarray) -> int | None:
        """The instance there, in a view that draws instances."""
        return None

    def use_tool(self, phase: str, point: np.ndarray) -> None:
        """`phase` is "press", "drag" or "release"."""

    def click(self, point: np.ndarray, second: bool) -> None:
        bag = self.bag_at(point)
        if second or bag is None:
            self.explorer.look.change(partner=bag)
        else:
            self.explorer.look.change(selected=bag)

    def nearest(self, points: np.ndarray, point: np.ndarray) -> int | None:
        """The index of the point under the pointer, if any is."""
        if len(points) == 0:
            return None
        gaps = self.pixels_between(points, point)
        best = int(gaps.argmin())
        return best if gaps[best] <= _REACH_PIXELS * theme.current().scale else None

    def pixels_between(self, points: np.ndarray, point: np.ndarray) -> Any:
        return np.hypot(*((points - point) / np.abs(self.view_box.viewPixelSize())).T)

    def fit_to(self, points: np.ndarray, padding: float = 0.05) -> None:
        low, high = points.min(axis=0).astype(float), points.max(axis=0).astype(float)
        margin = np.where(high > low, padding * (high - low), 1 + np.abs(low) / 10)
        self.view_box.setRange(
            xRange=(low[0] - margin[0], high[0] + margin[0]),
            yRange=(low[1] - margin[1], high[1] + margin[1]),
            padding=0,
        )

    def _redraw(self) -> None:
        self.shown = self.model_state.shown
        self.viewport().setCursor(
            Qt.CursorShape.ArrowCursor if self.shown.tool == "select" else Qt.CursorShape.CrossCursor
        )
        before = self.note
        self.draw()
        if self.note != before:
            self.noted.emit()

    def _point(self, event: QMouseEvent) -> np.ndarray:
        point = self.view_box.mapSceneToView(self.mapToScene(event.position().toPoint()))
        return np.array([point.x(), point.y()])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        left = event.button() == Qt.MouseButton.LeftButton
        self._pressed_at = event.position() if left else None
        if left and self.shown.tool != "select":
            self._using_tool = True
            self.use_tool("press", self._point(event))
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._using_tool:
            self.use_tool("drag", self._point(event))
            return
        super().mouseMoveEvent(event)
        if event.buttons() == Qt.MouseButton.NoButton:
            self.hovered.emit(self.describe_at(self._point(event)))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._using_tool:
            self._using_tool = False
            self.use_tool("release", self._point(event))
            return
        super().mouseReleaseEvent(event)
        pressed_at, self._pressed_at = self._pressed_at, None
        if pressed_at is not None and (event.position() - pressed_at).manhattanLength() <= _CLICK_PIXELS:
            self.click(self._point(event), bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.fit() if self.shown.tool == "select" else self.mousePressEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.hovered.emit("")


def without_outliers(points: np.ndarray) -> np.ndarray:
    """The points to zoom to: a few that lie very far out would squeeze the rest into a corner."""
    tail = len(points) // 200
    low, high = np.sort(points, axis=0)[[tail, -1 - tail]]
    reach = np.where(high > low, (high - low) / 2, np.inf)
    return points[((points >= low - reach) & (points <= high + reach)).all(axis=1)]
