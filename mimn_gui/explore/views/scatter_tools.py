"""Drawing on the scatter: new bags, moved and erased points, flipped labels and a dragged boundary."""

import numpy as np

from mimn_engine.data import editing
from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.explore.views.paint import class_styles
from mimn_gui.kit import theme
from mimn_gui.kit.items import Points, Style
from mimn_gui.kit.plot import pen

_STROKE_SPACING_PIXELS = 26


class ScatterTools:
    def __init__(self, scatter: Canvas) -> None:
        self._scatter, self._model, self._drawing = scatter, scatter.model_state, scatter.explorer.drawing
        self._trail, self._markers = scatter.add_curve(20), scatter.add(Points(), 21)
        self._trail.exported = self._markers.exported = False
        self._stroke: list[np.ndarray] = []
        self._erased: set[int] = set()
        self._row: int | None = None
        self._moving = False
        self._handles: np.ndarray | None = None  # two points on the boundary, with positive on their left
        self._grip: tuple[int | None, np.ndarray, np.ndarray, float] | None = None

    def use(self, phase: str, point: np.ndarray) -> None:
        tool = self._scatter.shown.tool
        if tool in ("positive", "negative"):
            self._draw_bag(phase, point, int(tool == "positive"))
        elif tool == "flip":
            if phase == "press" and self._up_to_date and (bag := self._scatter.bag_at(point)) is not None:
                self._drawing.edit(lambda dataset: editing.flip_label(dataset, bag))
                self._model.look.change(selected=bag)
        elif tool != "select":
            {"move": self._move, "erase": self._erase, "line": self._drag_line}[tool](phase, point)

    def draw(self) -> None:
        """Put the handles on the boundary, unless they are in the hand."""
        if self._stroke or self._erased or self._grip:
            return
        shown = self._scatter.shown
        if shown.tool != "line" or shown.frame is None or not shown.frame.model.coef_.any():
            self._handles = None
        elif shown.frame.request.line is None or not self._handles_lie_on(shown.frame.request.line):
            normal, offset = shown.frame.model.coef_, shown.frame.model.intercept_
            view = np.array(self._scatter.view_box.viewRange())
            centre = view.mean(axis=1)
            centre -= normal * (normal @ centre + offset) / (normal @ normal)
            along = np.array([normal[1], -normal[0]])
            self._handles = centre + np.outer([-0.2, 0.2], along / np.hypot(*(along / np.ptp(view, axis=1))))
        self._show_handles()

    def _handles_lie_on(self, line: tuple[float, float, float]) -> bool:
        """Whether the handles lie on the line, which they do not if it was set from elsewhere."""
        return self._handles is not None and np.allclose(self._handles @ line[:2], -line[2])

    def _show_handles(self) -> None:
        colours = theme.current()
        points = np.empty((0, 2)) if self._handles is None else self._handles
        self._trail.setData([], [])
        self._markers.show_markers(points, Style("", colours.surface), 15, edge=colours.text)

    def _draw_bag(self, phase: str, point: np.ndarray, label: int) -> None:
        if phase == "release":
            stroke, self._stroke = np.array(self._stroke), []
            if len(stroke):
                self._drawing.edit(lambda dataset: editing.add_bag(dataset, stroke, label))
                self._model.look.change(selected=len(self._model.data.current.dataset.bags), partner=None)
        elif phase == "press" or (
            self._stroke and self._scatter.pixels_between(self._stroke[-1], point) >= _STROKE_SPACING_PIXELS
        ):
            self._stroke = [point] if phase == "press" else [*self._stroke, point]
            style = class_styles(self._scatter.shown)[label]
            self._trail.setData(*np.array(self._stroke).T, pen=pen(style.colour, 1))
            self._markers.show_markers(np.array(self._stroke), style, 11, edge=theme.current().text)

    def _move(self, phase: str, point: np.ndarray) -> None:
        if phase == "press":
            self._row, self._moving = self._scatter.row_at(point) if self._up_to_date else None, False
            if self._row is not None:
                self._model.look.change(selected=int(self._scatter.shown.data.owner[self._row]))
        elif phase == "drag" and (row := self._row) is not None:
            self._drawing.edit(
                lambda dataset: editing.move_instance(dataset, row, tuple(point)), self._moving
            )
            self._moving = True

    def _erase(self, phase: str, point: np.ndarray) -> None:
        if phase == "release":
            rows, self._erased = np.array(sorted(self._erased)), set()
            if len(rows) and self._up_to_date:
                self._drawing.edit(lambda dataset: editing.remove_instances(dataset, rows))
            self.draw()
        elif self._up_to_date and (row := self._scatter.row_at(point)) is not None:
            self._erased.add(row)
            points = self._scatter.shown.data.plane.points[sorted(self._erased)]
            self._markers.show_markers(points, Style("", theme.current().error, "x"), 16)

    @property
    def _up_to_date(self) -> bool:
        """Rows on screen mean nothing while an earlier edit is still on its way."""
        return self._scatter.shown.data.choice == self._model.data.choice

    def _drag_line(self, phase: str, point: np.ndarray) -> None:
        """A handle turns the line about the other one; anywhere else slides it. The slope's size is kept."""
        frame = self._scatter.shown.frame
        if phase == "press" and frame is not None and self._handles is not None:
            steepness = float(np.hypot(*frame.model.coef_))
            self._grip = (self._scatter.nearest(self._handles, point), point, self._handles, steepness)
        elif phase == "drag" and self._grip is not None:
            held, start, handles, steepness = self._grip
            handles = handles + np.outer([held != 1, held != 0], point - start)
            along = handles[1] - handles[0]
            if along.any():
                normal = steepness * np.array([-along[1], along[0]]) / np.hypot(*along)
                self._handles = handles
                self._model.set_line((float(normal[0]), float(normal[1]), float(-normal @ handles[0])))
                self._show_handles()
        else:
            self._grip = None
