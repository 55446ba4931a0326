"""One model's picture. Beside others it has a heading, with its name and its scores."""

from pkgutil import resolve_name

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QWidget

from mimn_gui.explore.panels.score_lines import figures
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.look import DISTANCE_VIEWS
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.view_kinds import VIEWS, canvas_of
from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.widgets import STRETCH, Line, button, column, framed, label, row, set_role, tool_button


@guarded
class Pane(QFrame):
    built = Signal(object)  # a canvas

    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__()
        self._explorer, self.model, self._distances = explorer, model, explorer.distances_of[model]
        self.title, self.scores = Line(role="strong"), Line()
        self.remove = tool_button("✕", "Remove this model", lambda: explorer.panes.remove(model), "link")
        self.remove.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._heading = framed(column(row(self.title, self.remove, grow=0), self.scores, spacing=0))
        self._heading.hide()
        self.waiting = label(role="muted", wrap=True)
        self.waiting.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.compute = button(
            "Compute", "Compute the dissimilarities, however long it takes", self._distances.compute_anyway
        )
        self._waiting_box = framed(
            column(STRETCH, self.waiting, row(STRETCH, self.compute, STRETCH), STRETCH)
        )
        self._canvas_row = row()
        self._canvas_row.addWidget(self._waiting_box, 1)
        self._canvases: dict[str, tuple[Canvas, QWidget]] = {}
        self.on_show: list[Canvas] = []
        self._parts = column(self._heading, self._canvas_row, spacing=0, grow=1)
        self.setLayout(self._parts)

    @property
    def has_canvas(self) -> bool:
        return canvas_of(self.model.shown.view, self.model.shown.data.dataset) in self._canvases

    def canvas(self, view: str | None = None) -> Canvas:
        """The canvas of a view, by default of the one on show. Each is built when first needed."""
        kind = canvas_of(view or self.model.shown.view, self.model.shown.data.dataset)
        if kind not in self._canvases:
            canvas = resolve_name(f"mimn_gui.explore.views.{kind}")(self._explorer, self.model)
            canvas.viewport().installEventFilter(self)
            self._canvases[kind] = (canvas, canvas.with_legend())
            self._canvas_row.insertWidget(
                -1 if kind == VIEWS["instances"].canvas else 0, self._canvases[kind][1], 1
            )
            self._canvases[kind][1].hide()
            self.built.emit(canvas)
        return self._canvases[kind][0]

    def draw(self) -> None:
        shown, panes = self.model.shown, self._explorer.panes
        of_distances = shown.view in DISTANCE_VIEWS
        waiting = of_distances and self._distances.matrix(shown) is None
        main = self.canvas()
        beside = [self.canvas("instances")] if of_distances and len(panes.models) <= 2 else []
        self.on_show = [main] * (not waiting) + beside
        wanted = {box: canvas in self.on_show for canvas, box in self._canvases.values()}
        wanted[self._waiting_box] = waiting
        for box in sorted(wanted, key=wanted.__getitem__):  # those that go make room first
            box.setVisible(wanted[box])
        self.waiting.setText(self._distances.status)
        self.compute.setVisible(self._distances.awaits_consent)
        self._heading.setVisible(panes.several)
        self.remove.setVisible(self._explorer.controls is None)
        margin = 4 * panes.several
        if self._parts.contentsMargins().left() != margin:
            self._parts.setContentsMargins(margin, margin // 2, margin, margin // 2)
        # On the stage, a frame would draw the eye to a pane that may be no more special than the others.
        is_marked = self.model is panes.chosen and (
            not self._explorer.spotlight or self._explorer.offers_model
        )
        set_role(self, "" if not panes.several else "chosen pane" if is_marked else "pane")
        if panes.several:
            self.title.setText(panes.title(self.model))
            self._show_scores()

    def _show_scores(self) -> None:
        """Show as many of the model's scores as there is room for."""
        parts, width = figures(self.model.shown), self.scores.fontMetrics().horizontalAdvance
        while len(parts) > 1 and width(" · ".join(parts)) > self.width() - 10:
            parts.pop()
        self.scores.setText(" · ".join(parts))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_scores()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._explorer.panes.choose(self.model)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.MouseButtonPress:
            self._explorer.panes.choose(self.model)
        return False
