"""The middle of the window: the chosen view of the data, its controls and tools, and a line of status."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from mimn_engine.dissimilarity.metrics import METRIC
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.shown import DISTANCE_VIEWS, Shown
from mimn_gui.explore.views.bag_distances import MapView, MatrixView
from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.explore.views.mosaic import Mosaic
from mimn_gui.explore.views.scatter import Scatter
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.widgets import (
    STRETCH,
    Banner,
    Chooser,
    Line,
    button,
    column,
    framed,
    label,
    named,
    row,
    tool_button,
)

TOOLS = {  # name: (title, how to use it)
    "select": ("Select", "Click to select a bag, Shift-click for a second. Drag to pan, scroll to zoom."),
    "positive": ("+ Bag", "One stroke draws one positive bag."),
    "negative": ("− Bag", "One stroke draws one negative bag."),
    "paint": ("Paint", "Drag over an image to paint green, positive pixels."),
    "move": ("Move", "Drag a point."),
    "erase": ("Erase", "Drag over what should go."),
    "flip": ("Flip", "Click a bag to flip its label."),
    "line": ("Boundary", "Drag a handle to turn the boundary, or anywhere else to slide it."),
}
_MakeCanvas = Callable[[Explorer, ModelState], Canvas]
_CANVASES: dict[str, _MakeCanvas] = {
    "pictures": Mosaic, "patches": Mosaic, "matrix": MatrixView, "map": MapView, "instances": Scatter,
}  # fmt: skip


class Stage(QFrame):
    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._explorer, self._model = explorer, model
        distances = explorer.distances
        self.view = Chooser(
            "View", "What to show (V).", {}, lambda view: model.look.change(view=view)
        ).shrinkable(9)
        self.colour = Chooser(
            "Colour", _COLOUR_HELP, {}, lambda colour: model.look.change(colour=colour)
        ).shrinkable(12)
        self.part = Chooser(
            "Bags",
            "Show all bags, those trained on, or those held out.",
            {},
            lambda part: model.look.change(part=part),
        ).shrinkable()
        self.distance = Chooser(METRIC.label, METRIC.help, METRIC.titles, self._choose_metric)
        self.tools = {
            name: tool_button(title, f"{title}: {help}", partial(self.choose_tool, name))
            for name, (title, help) in TOOLS.items()
        }
        for tool in self.tools.values():
            tool.setCheckable(True)
        self.page_buttons = [
            tool_button(sign, name, partial(self.turn_page, by))
            for sign, name, by in (("‹", "Previous page", -1), ("›", "Next page", 1))
        ]
        self.note, self.status, self.banner = Line(role="muted"), Line(role="muted"), Banner()
        self.hidden_truth = framed(
            row(
                label("The true instance labels are hidden. Press R to reveal them.", "strong", True),
                margin=4,
            ),
            "info",
        )
        self.note.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.progress = named(QProgressBar(), "Progress")
        self.progress.setMaximumWidth(110)
        self.waiting = label(role="muted", wrap=True)
        self.waiting.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.compute = button(
            "Compute", "Compute the dissimilarities, however long it takes", distances.compute_anyway
        )
        self._waiting_box = framed(
            column(STRETCH, self.waiting, row(STRETCH, self.compute, STRETCH), STRETCH)
        )
        self._canvas_row = row()
        self._canvas_row.addWidget(self._waiting_box, 1)
        self._canvases: dict[_MakeCanvas, tuple[Canvas, QWidget]] = {}
        self._hover = self._activity = ""
        choosers = row(label("View", "muted"), self.view, label("Colour", "muted"), self.colour, self.part)
        for index, share in ((1, 4), (3, 5), (4, 3)):
            choosers.setStretch(index, share)
        extras = row(
            *self.tools.values(), self.distance, self.note, *self.page_buttons, spacing=3, grow=len(TOOLS) + 1
        )
        footer = column(self.hidden_truth, row(self.status, self.progress, grow=0), spacing=4)
        self.setLayout(
            column(choosers, extras, self.banner, self._canvas_row, footer, margin=8, spacing=4, grow=3)
        )
        busy = [runner.busy_changed for runner in (model.data.loader, model.trainer)]
        self._follower = Follower(
            self,
            self.draw,
            model.shown_changed,
            model.playback.changed,
            distances.changed,
            explorer.controls_changed,
            *busy,
        )
        for runner in (model.data.loader, model.trainer):
            runner.progress.connect(self._progressed)
            runner.busy_changed.connect(self._progress_ended)

    def canvas(self, view: str | None = None) -> Canvas:
        """The canvas of a view, by default of the one on show. Each is built when first needed."""
        make = _CANVASES[view or self._model.shown.view]
        if make not in self._canvases:
            canvas = make(self._explorer, self._model)
            canvas.hovered.connect(self._hovered)
            canvas.noted.connect(self._follower.invalidate)
            self._canvases[make] = (canvas, canvas.with_legend())
            self._canvas_row.insertWidget(-1 if make is Scatter else 0, self._canvases[make][1], 1)
        return self._canvases[make][0]

    def choose_tool(self, name: str) -> None:
        model = self._model
        if name == "line" and model.current_run is None:
            model.train("end")
        model.look.change(tool=name)

    def turn_page(self, by: int) -> None:
        if isinstance(canvas := self.canvas(), Mosaic):
            canvas.turn_page(by)

    def draw(self) -> None:
        shown, distances = self._model.shown, self._explorer.distances
        for chooser, titles, value in (
            (self.view, shown.views, shown.view),
            (self.colour, shown.colours, shown.colour),
            (self.part, shown.parts, shown.part_name),
        ):
            chooser.offer(titles)
            chooser.show_value(value)
        of_distances = shown.view in DISTANCE_VIEWS
        waiting = of_distances and distances.matrix(shown) is None
        main = self.canvas()
        # The distance views keep the scatter beside them, where a pair's links are drawn.
        visible = [main] * (not waiting) + ([self.canvas("instances")] if of_distances else [])
        for canvas, box in self._canvases.values():
            box.setVisible(canvas in visible)
        self._waiting_box.setVisible(waiting)
        self.waiting.setText(distances.status)
        self.compute.setVisible(distances.awaits_consent)
        self.distance.setVisible(
            of_distances or (shown.partner is not None and shown.view == "instances" and not shown.tools)
        )
        self.distance.show_value(shown.metric)
        controls = self._explorer.controls
        for name, tool in self.tools.items():
            tool.setVisible(name in shown.tools and (controls is None or "tools" in controls))
            tool.setChecked(name == shown.tool)
        for page_button in self.page_buttons:
            page_button.setVisible(isinstance(main, Mosaic) and main.pages > 1)
        self.note.setText("; ".join(canvas.note for canvas in visible if canvas.note))
        self.note.setVisible(
            bool(self.note.text() or self.distance.isVisible() or self.tools["select"].isVisible())
        )
        hidden = shown.look.truth_hidden and shown.data.dataset.truth is not None
        self.hidden_truth.setVisible(hidden and shown.look.colour in ("truth", "errors"))
        self._show_status()

    def _choose_metric(self, metric: str) -> None:
        if self._model.choice.abilities.compares_bags:
            self._model.set_setting("metric", metric)
        self._model.look.change(metric=metric)

    def _hovered(self, text: str) -> None:
        self._hover = text
        self._show_status()

    def _progressed(self, fraction: float | None, message: str) -> None:
        self._activity = message or self._activity
        self.progress.setRange(0, 0 if fraction is None else 1000)
        self.progress.setValue(round(1000 * (fraction or 0)))
        self._show_status()

    def _progress_ended(self) -> None:
        self._activity = ""
        self.progress.setRange(0, 0)

    def _links_hint(self) -> str:
        shown = self._model.shown
        links = self._explorer.distances.links(shown) if shown.tool == "select" else None
        return f"What makes the distance: {links.description}." if links and not shown.stale else ""

    def _show_status(self) -> None:
        model = self._model
        working = model.busy and not model.following
        self.progress.setVisible(working)
        activity = self._activity or ("Loading" if model.data.loader.busy else "Training")
        self.status.setText(
            f"{activity}…  Esc stops it."
            if working
            else self._hover or self._links_hint() or _hint(model.shown, model.playback.at_end)
        )


_COLOUR_HELP = (
    "What the colours mean (C). Inferred labels are given the predicted bag label, as in prediction; "
    "training infers them given the true one."
)


def _hint(shown: Shown, at_end: bool) -> str:
    if shown.tool != "select":
        return TOOLS[shown.tool][1]
    if shown.stale:
        return "The data or the settings have changed since training. Press Train."
    if shown.view in DISTANCE_VIEWS:
        return (
            "Click a cell to link its two bags."
            if shown.view == "matrix"
            else "Click a bag, then Shift-click another to link them."
        )
    if shown.run is None:
        unlabelled = shown.data.dataset.labels is None
        return (
            "These bags have no labels. Use File > Open Model to predict them."
            if unlabelled
            else "Only bags have labels. Press Train to infer the labels of their instances."
        )
    return shown.run.outcome if at_end and shown.run.finished and shown.run.steps else TOOLS["select"][1]
