"""A plot of the data that can be panned, zoomed, hovered over, clicked and drawn on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent

from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.look import BRUSHES
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.mark_brush import MarkBrush
from mimn_gui.explore.views.mark_layer import MarkLayer, mark_legend
from mimn_gui.kit import theme
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.items import Points, Style
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import Plot, pen
from mimn_gui.kit.widgets import column, label

_REACH_PIXELS = 12
_CLICK_PIXELS = 4


@guarded
class Canvas(Plot):
    """Subclasses draw `self.shown`. Points given to them are in the data's units."""

    hovered = Signal(str)
    noted = Signal()  # `note` has changed: what the picture leaves out or stands for
    refitted = Signal()  # by the user
    pages = 1
    draws_instances = False

    def __init__(self, explorer: Explorer, model: ModelState, caption: str, at_side: bool = False) -> None:
        super().__init__(caption)
        self.explorer, self.model_state = explorer, model
        self.distances = explorer.distances_of[model]
        self.moved = False  # by hand, since it was last fitted
        self.shown = self.model_state.shown  # as last drawn, which is what the pointer is over
        self.note = ""
        self.view_box = self.plotItem.vb
        self.view_box.setMouseEnabled(True, True)
        self.view_box.disableAutoRange()
        self.view_box.sigRangeChangedManually.connect(self._moved_by_hand)
        self._pressed_at: QPointF | None = None
        self._using_tool = False
        self._lasso: list[np.ndarray] = []
        self._noose = self.add_curve(30)
        self._noose.exported = False
        self.message = label(role="muted", wrap=True)  # in place of the picture
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.message.hide()
        self._blank = self.drawing = False
        self.setLayout(column(self.message, margin=20))
        changed = model.details_changed if at_side else model.shown_changed
        self.follower = Follower(
            self,
            self._redraw,
            changed,
            self.distances.changed,
            explorer.panes.changed,
            explorer.controls_changed,
        )
        self._halo = self.add(Points(), 25)
        self._halo.exported = False
        self.mark_layer, self._brush = MarkLayer(self), MarkBrush(self, self.row_at, self.rows_inside)
        self._brought_into_view: int | None = None  # the instance in question
        explorer.asking.changed.connect(self.follower.invalidate)
        self._zoomed_for = explorer.data.n_opened
        self._halo_follower = Follower(self, self._draw_halo, explorer.look.hover_changed)

    def draw(self) -> None:
        raise NotImplementedError

    def fit(self) -> None:
        """Zoom to show everything."""
        raise NotImplementedError

    def turn_page(self, by: int) -> None:
        """Go forward or back by so many pages, in a view that has several."""

    @property
    def space(self) -> object:
        """Canvases of one kind zoom together if this is the same. None where the model decides the places."""
        return ()

    def zoom_like(self, leader: "Canvas") -> None:
        if self.space is not None and self.space == leader.space:
            self.moved = True
            self.view_box.setRange(leader.view_box.viewRect(), padding=0)

    def place_of(self, row: int) -> np.ndarray:
        """The point at which an instance is drawn, as an array of one or none."""
        return self.places_of(np.array([row]))[1]

    def places_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of these rising rows, the indices of those that are drawn, and their points."""
        return np.empty(0, np.intp), np.empty((0, 2))

    @property
    def instance_pixels(self) -> float:
        """How wide an instance is on screen, where it has a size."""
        return np.inf

    def set_legend(self, entries: Sequence[LegendEntry]) -> None:
        if entries and self.draws_instances:
            entries = [*entries, *mark_legend(self.shown, len(self.places_of(self.shown.marks.rows)[0]))]
        super().set_legend(entries)

    def describe_at(self, point: np.ndarray) -> str:
        if (row := self.row_at(point)) is not None:
            return self.shown.describe_instance(row)
        bag = self.bag_at(point)
        return "" if bag is None else self.shown.describe_bag(bag)

    def bag_at(self, point: np.ndarray) -> int | None:
        return None

    def row_at(self, point: np.ndarray) -> int | None:
        """The instance there, in a view that draws instances."""
        return None

    def rows_inside(self, corners: np.ndarray) -> np.ndarray:
        """The instances that a lasso with these corners catches."""
        return np.empty(0, np.intp)

    def show_instead(self, message: str) -> None:
        """Show a message in place of the picture. Without one, the picture is a moment away."""
        self._blank, self.note = True, ""
        self.message.setText(message)
        if message:
            self.set_legend([])

    def untrained(self, what: str) -> str:
        return "Training…" if self.shown.run else f"Train a model to see {what}."

    def why_no_top_instances(self) -> str:
        shown = self.shown
        if shown.frame is None:
            return self.untrained("the instances that score highest")
        return f"{shown.model.abilities.title} gives single instances no {shown.score_noun}."

    def use_tool(self, phase: str, point: np.ndarray) -> None:
        """`phase` is "press", "drag" or "release"."""

    def click(self, point: np.ndarray, second: bool) -> None:
        bag = self.bag_at(point)
        if bag is None:
            self.explorer.look.change(partner=None, instance=None, selection=None, highlight=False)
        elif second:
            self.explorer.look.change(partner=bag)
        else:
            self.explorer.look.change(selected=bag, instance=self.row_at(point))

    @property
    def pixel_size(self) -> np.ndarray:
        """Across and up, in the data's units. pyqtgraph's own is 0 in a plot that has no room yet."""
        return np.ptp(self.view_box.viewRange(), axis=1) / np.maximum(self.view_box.size().toTuple(), 1)

    def nearest(self, points: np.ndarray, point: np.ndarray) -> int | None:
        """The index of the point under the pointer, if any is."""
        reach = _REACH_PIXELS * theme.current().scale
        across, up = reach * self.pixel_size
        near = np.flatnonzero(np.abs(points[:, 0] - float(point[0])) <= across)
        near = near[np.abs(points[near, 1] - point[1]) <= up]
        if len(near) == 0:
            return None
        gaps = self.pixels_between(points[near], point)
        return int(near[gaps.argmin()]) if gaps.min() <= reach else None

    def pixels_between(self, points: np.ndarray, point: np.ndarray) -> Any:
        return np.hypot(*((points - point) / self.pixel_size).T)

    def fit_to(self, points: np.ndarray, padding: float = 0.05) -> None:
        low, high = points.min(axis=0).astype(float), points.max(axis=0).astype(float)
        margin = np.where(high > low, padding * (high - low), 1 + np.abs(low) / 10)
        self.view_box.setRange(
            xRange=(low[0] - margin[0], high[0] + margin[0]),
            yRange=(low[1] - margin[1], high[1] + margin[1]),
            padding=0,
        )

    def _moved_by_hand(self) -> None:
        self.moved = True

    def _redraw(self) -> None:
        self.shown = self.model_state.shown
        self.viewport().setCursor(
            Qt.CursorShape.ArrowCursor if self.shown.tool == "select" else Qt.CursorShape.CrossCursor
        )
        before, self._blank, self.drawing = self.note, False, True
        self.draw()
        self._fit_other_data()
        self._draw_halo()
        self.drawing = False
        if self.draws_instances and not self._blank:
            self._draw_marks()
        self.scene().prepareForPaint()  # left until painting, this asks for a second painting
        self.plotItem.setVisible(not self._blank)
        self.message.setVisible(self._blank)
        if self.note != before:
            self.noted.emit()

    def _fit_other_data(self) -> None:
        """A zoom lasts while the data is adjusted or drawn on, but not into other data or another scene."""
        opened = self.explorer.data.n_opened
        if self._zoomed_for != opened and self._shows_current_bags and not self._blank:
            self._zoomed_for = opened
            if self.moved or self.shown.tool != "select":  # under a tool, a view holds still
                self.fit()
                self.draw()

    @property
    def _shows_current_bags(self) -> bool:
        """The old picture stays up during a refit, and its rows mean nothing in the new bags."""
        return self.shown.data.dataset.bags is self.explorer.data.current.dataset.bags

    def _draw_marks(self) -> None:
        row = self.explorer.asking.row if self._shows_current_bags else None
        question = np.empty((0, 2)) if row is None else self.place_of(row)
        self.mark_layer.draw(
            self.shown, *self.places_of(self.shown.marks.rows), question, self.instance_pixels
        )
        if len(question) and row != self._brought_into_view:
            view = np.array(self.view_box.viewRange())
            if not ((view[:, 0] < question[0]) & (question[0] < view[:, 1])).all():
                self.moved = True
                self.view_box.translateBy((question[0] - view.mean(axis=1)).tolist())
        self._brought_into_view = row if len(question) else None

    def _draw_halo(self) -> None:
        row, colours = self.explorer.look.hovered, theme.current()
        known = row is not None and not self._blank and self._shows_current_bags
        places = self.place_of(row) if row is not None and known else np.empty((0, 2))
        if len(places) or len(self._halo.data):
            self._halo.show_markers(places, Style("", colours.accent), 20, 0.2, colours.text)

    def _point(self, event: QMouseEvent) -> np.ndarray:
        point = self.point_of(event)
        return np.array([point.x(), point.y()])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.follower.catch_up()
        left = event.button() == Qt.MouseButton.LeftButton and not self._blank
        self._pressed_at = event.position() if left else None
        tool, shifted = self.shown.tool, event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if left and (tool == "lasso" or (tool == "select" and shifted)):
            self._lasso = [self._point(event)]
        elif left and tool in BRUSHES:
            self._brush.move_to(self._point(event), self.pixel_size)
        elif left and tool != "select":
            self._using_tool = True
            self.use_tool("press", self._point(event))
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._using_tool:
            self.use_tool("drag", self._point(event))
            return
        if self._brush.is_down:
            self._brush.move_to(self._point(event), self.pixel_size)
            return
        if self._lasso:
            self._lasso.append(self._point(event))
            corners = np.array([*self._lasso, self._lasso[0]])
            self._noose.setData(*corners.T, pen=pen(theme.current().accent, 1.5))
            return
        super().mouseMoveEvent(event)
        if event.buttons() == Qt.MouseButton.NoButton and not self._blank:
            self.hovered.emit(self.describe_at(point := self._point(event)))
            if self.explorer.panes.several or self.shown.look.details == "network":
                self.explorer.look.hover(self.row_at(point) if self._shows_current_bags else None)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._using_tool:
            self._using_tool = False
            self.use_tool("release", self._point(event))
            return
        if self._brush.is_down:
            rows = self._brush.lift()
            if self.shown.tool in BRUSHES and self._shows_current_bags:
                self.explorer.marking.mark(rows, BRUSHES[self.shown.tool])
            return
        corners, self._lasso = np.array(self._lasso), []
        pressed_at, self._pressed_at = self._pressed_at, None
        if len(corners):
            self._noose.setData([], [])
        else:
            super().mouseReleaseEvent(event)
        if not self._shows_current_bags:
            return
        if len(corners) and self.pixels_between(corners, corners[0]).max() > _CLICK_PIXELS:
            self.explorer.look.select_instances(self.rows_inside(corners), details="instances")
        elif pressed_at is not None and (event.position() - pressed_at).manhattanLength() <= _CLICK_PIXELS:
            self.click(self._point(event), bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.shown.tool in ("select", "lasso"):
            self.fit()
            self.refitted.emit()
        else:
            self.mousePressEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.hovered.emit("")
        self.explorer.look.hover(None)
