"""The middle of the window: the chosen view of the data, its controls and tools, and a line of status."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QLayout, QWidget

from mimn_engine.data.summary import counted
from mimn_engine.dissimilarity.metrics import METRIC
from mimn_gui.explore.panels.axes import AxesControls
from mimn_gui.explore.panels.class_legend import ClassLegend
from mimn_gui.explore.panels.hints import TOOLS, hint
from mimn_gui.explore.panels.pane import Pane
from mimn_gui.explore.panels.pane_grid import PaneGrid
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.look import DIAGRAMS, DISTANCE_VIEWS, NO_DETAILS
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.widgets import (
    Banner,
    Chooser,
    Line,
    Progress,
    column,
    framed,
    label,
    row,
    tool_button,
)

if TYPE_CHECKING:
    from mimn_gui.explore.panels.mark_bar import MarkBar


class Stage(QFrame):
    lesson_requested = Signal()

    def __init__(self, explorer: Explorer) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._explorer, look, panes = explorer, explorer.look, explorer.panes
        self.view = Chooser("View", "What to show (V).", {}, lambda view: look.change(view=view)).shrinkable(
            4
        )
        self.colour = Chooser(
            "Colour", _COLOUR_HELP, {}, lambda colour: look.change(colour=colour)
        ).shrinkable(4)
        self.part = Chooser(
            "Bags",
            "Show all bags, those trained on, or those held out.",
            {},
            lambda part: look.change(part=part),
        ).shrinkable(4)
        self.distance = Chooser(METRIC.label, METRIC.help, METRIC.titles, self._choose_metric)
        self.category = Chooser(
            "Category", "What to sum the cells up by.", {}, lambda name: look.change(category=name)
        ).shrinkable(10)
        self.axes, self.classes = AxesControls(look), ClassLegend(look)
        self.deselect = tool_button("", "Clear the selection", lambda: look.change(selection=None))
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
        self.caveat = label(role="muted", wrap=True)
        self.caveat.hide()
        self.note.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.progress = Progress()
        self.progress.setMaximumWidth(110)
        self.grid = PaneGrid(explorer)
        self.grid.hovered.connect(self._hovered)
        self.unfold = tool_button("Details", "Show or hide the chosen model's details (Shift+D)", look.fold)
        self.unfold.setCheckable(True)
        self.unfold.hide()
        self.mark = tool_button("Mark", "Teach the model by marking a few instances (I)", look.toggle_marking)
        self.mark.setCheckable(True)
        self.mark.hide()
        self._mark_box = framed(column())
        self._mark_box.hide()
        self._hover = self._activity = ""
        self._is_narrow = False
        self._noted: object = None  # the picture that has had a note
        self._names = label("View", "muted"), label("Colour", "muted")
        choosers = row(
            self._names[0], self.view, self._names[1], self.colour, self.part, self.mark, self.unfold
        )
        for index, share in ((1, 4), (3, 5), (4, 3)):
            choosers.setStretch(index, share)
        controls = (self.axes, *self.tools.values(), self.distance, self.category)
        for control in controls:  # never all wanted at once, and together they would widen the window
            control.hide()
        extras = row(*controls, self.note, *self.page_buttons, spacing=3, grow=len(controls))
        self.first_lesson = tool_button(
            "Lesson 1 ›", "Start the first lesson", self.lesson_requested.emit, "link"
        )
        status = row(self.status, self.first_lesson, self.progress, self.deselect, grow=0)
        self._chrome = framed(choosers), framed(column(self.caveat, status, spacing=4))
        self.banner_place = column(self.banner)
        above = (self._chrome[0], extras, self._mark_box, self.banner_place, self.classes)
        footer = column(self.hidden_truth, self._chrome[1], spacing=4)
        self.setLayout(column(*above, self.grid, footer, margin=8, spacing=4, grow=len(above)))
        self._follower = Follower(
            self,
            self.draw,
            panes.shown_changed,
            panes.busy_changed,
            explorer.playback.changed,
            explorer.distances_changed,
            explorer.controls_changed,
            explorer.sweep.changed,
            explorer.lone_column.changed,
            self.grid.noted,
        )
        explorer.data.changed.connect(lambda: self._hovered(""))
        panes.progress.connect(self._progressed)
        panes.busy_changed.connect(self._progress_ended)

    @property
    def _model(self) -> ModelState:
        return self._explorer.model

    @property
    def pane(self) -> Pane:
        return self.grid.pane(self._model)

    @cached_property
    def mark_bar(self) -> "MarkBar":
        from mimn_gui.explore.panels.mark_bar import MarkBar  # not needed for the first paint

        cast(QLayout, self._mark_box.layout()).addWidget(bar := MarkBar(self._explorer))
        return bar

    def canvas(self, view: str | None = None) -> Canvas:
        """The chosen model's canvas of a view, by default of the one on show."""
        return self.pane.canvas(view)

    def choose_tool(self, name: str) -> None:
        model = self._model
        if name == "line" and model.current_run is None:
            model.train("end")
        model.look.change(tool=name)

    def set_narrow(self, is_narrow: bool) -> None:
        """For when another column needs some of the window's width."""
        if is_narrow != self._is_narrow:
            self._is_narrow = is_narrow
            self._follower.invalidate()

    def turn_page(self, by: int) -> None:
        self.canvas().turn_page(by)

    def draw(self) -> None:
        shown = self._model.shown
        for part in self._chrome:
            part.setVisible(not self._explorer.spotlight)
        for chooser, titles, value in (
            (self.view, shown.views, shown.view),
            (self.colour, shown.colours, shown.colour),
            (self.part, shown.parts, shown.part_name),
        ):
            chooser.offer(titles)
            chooser.show_value(value)
        self._show_controls(shown)  # first, since they change the panes' room
        self.classes.show_classes(shown)
        self.grid.draw()
        main, visible, folded = self.canvas(), self.pane.on_show, shown.look.details == NO_DETAILS
        self.unfold.setVisible(folded or self._explorer.panes.several)
        self.unfold.setChecked(not folded)
        explorer = self._explorer
        crowded = explorer.panes.several and (not folded or explorer.sweep.choice is not None)
        for name in self._names:  # each of these needs the width
            name.setVisible(
                not (crowded or self._is_narrow or shown.look.details in DIAGRAMS or explorer.controls)
            )
        self.deselect.setVisible(shown.selection is not None)
        self.deselect.setText(_selection(shown))
        for page_button in self.page_buttons:
            page_button.setVisible(main.pages > 1)
        self._show_note("; ".join(canvas.note for canvas in visible if canvas.note), shown)
        hidden = shown.look.truth_hidden and shown.data.dataset.truth is not None
        self.hidden_truth.setVisible(hidden and shown.look.colour in ("truth", "errors"))
        caveat = shown.caveat if shown.colour in ("inferred", "given", "score", "sure") else ""
        caveat = f"{explorer.lone_column.sentence(shown)} {caveat}".strip()
        if explorer.panes.several and caveat:
            caveat = f"{explorer.panes.letter(self._model)}: {caveat}"
        self.caveat.setText(caveat)
        self.caveat.setVisible(bool(caveat))
        self._show_status()

    def _show_note(self, text: str, shown: Shown) -> None:
        """Its row lasts as long as the picture, or the two could bring each other back without end."""
        picture = shown.data, shown.view
        beside = self.axes, self.distance, self.category, self.tools["select"]
        self._noted = picture if text or picture == self._noted else None
        if self._explorer.spotlight and self.canvas().pages == 1:
            self._noted, text = None, ""
        self.note.setText(text)
        self.note.setVisible(self._noted is not None or any(each.isVisible() for each in beside))

    def _show_controls(self, shown: Shown) -> None:
        explorer, scatter = self._explorer, shown.view == "instances"
        linked = scatter and shown.partner is not None and not shown.data.drawable
        wanted: dict[QWidget, bool] = {
            self.axes: scatter and bool(shown.axes_on_offer) and not explorer.spotlight,
            self.distance: (shown.view in DISTANCE_VIEWS or linked) and not explorer.spotlight,
            self.category: shown.view == "categories",
        }
        has_tools = any(map(explorer.offers, ("tools", *TOOLS)))
        for name, tool in self.tools.items():
            wanted[tool] = name in shown.tools and has_tools and explorer.offers_tool(name)
            tool.setChecked(name == shown.tool)
        offered, marking = explorer.offers_marks, shown.look.marking
        begun = marking or shown.marks or self._model.run is not None  # the first screen stays plain
        wanted[self.mark], wanted[self._mark_box] = offered and bool(begun), offered and marking
        self.mark.setChecked(marking)
        if offered and marking:
            self.mark_bar.show()
        self.distance.show_value(shown.metric)
        self.axes.show_axes(shown)
        self.category.offer({name: name for name in shown.categories})
        self.category.show_value(shown.category)
        for control in sorted(wanted, key=wanted.__getitem__):  # those that go make room first
            control.setVisible(wanted[control])

    def _choose_metric(self, metric: str) -> None:
        if self._model.choice.abilities.compares_bags:
            self._model.set_setting("metric", metric)
        self._model.look.change(metric=metric)

    def _hovered(self, text: str) -> None:
        self._hover = text
        self._show_status()

    def _progressed(self, fraction: float | None, message: str) -> None:
        self._activity = message or self._activity
        self.progress.show_share(fraction)
        self._show_status()

    def _progress_ended(self) -> None:
        self._activity = ""
        self.progress.show_share(None)

    def _links_hint(self) -> str:
        shown = self._model.shown
        links = self._explorer.distances.links(shown) if shown.tool == "select" else None
        return f"What makes the distance: {links.description}." if links and not shown.stale else ""

    def _show_status(self) -> None:
        model = self._model
        working = any(each.busy and not each.is_refitting for each in self._explorer.models)
        self.progress.setVisible(working)
        self.first_lesson.setVisible(bool(model.opening_settings) and model.run is None)
        activity = self._activity or ("Loading" if model.data.loader.busy else "Training")
        self.status.setText(
            f"{activity}…  Esc stops it."
            if working
            else self._hover or self._links_hint() or hint(model.shown, model.playback.at_end)
        )


_COLOUR_HELP = (
    "What the colours mean (C). Inferred labels are given the predicted bag label, as in prediction; "
    "training infers them given the true one. How sure refits the model on resampled training bags."
)


def _selection(shown: Shown) -> str:
    if shown.selection is None:
        return ""
    return f"{counted(len(shown.selection.rows), 'instance')} in {counted(len(shown.listed_bags), 'bag')}  ✕"
