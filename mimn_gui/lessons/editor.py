"""The column in which a lesson is edited. The window beside it is the preview."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, get_args

from PySide6.QtCore import QEvent, QLocale, QModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QFrame,
    QGridLayout,
    QLineEdit,
    QListWidget,
    QMenu,
    QPlainTextEdit,
    QSizePolicy,
)

from mimn_engine.data.generators import GENERATORS
from mimn_engine.numerics.measures import measures_for
from mimn_engine.parameters import parameters_of
from mimn_gui.explore.panels.hints import TOOLS
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.spotlight import SUBJECTS
from mimn_gui.kit import theme
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.typesetting import Typesetter, can_set
from mimn_gui.kit.widgets import STRETCH, Chooser, button, column, describe, label, named, row, tool_button
from mimn_gui.lessons.authoring import Authoring
from mimn_gui.lessons.captions import formulas_in, plain_words, stray_tex
from mimn_gui.lessons.goal import Goal, GoalPart
from mimn_gui.lessons.scene import Scene, subjects_of
from mimn_gui.lessons.state import Lessons

_WIDTH = 260
_TRAINING = {"no": "Untrained", "start": "At the first step", "play": "Playing", "end": "At the last step"}
_CAPTION_HELP = (
    "The caption, in Markdown: **bold**, *italic*, - lists and $formulas$ such as $\\sum_i h_i s_i$"
)


@guarded
class _SceneList(QListWidget):
    delete_pressed = Signal()

    def event(self, event: QEvent) -> bool:
        """Elsewhere, this key deletes the selected bag."""
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Delete:
            if event.type() == QEvent.Type.KeyPress:
                self.delete_pressed.emit()
            event.accept()
            return True
        return super().event(event)


class Editor(QFrame):
    def __init__(self, lessons: Lessons, authoring: Authoring, explorer: Explorer) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._lessons, self._authoring, self._explorer = lessons, authoring, explorer
        self.title = named(QLineEdit(maxLength=200), "The lesson's title")
        self.title.textEdited.connect(lambda text: authoring.amend_lesson("title", title=text))
        self.scenes = named(_SceneList(), "Scenes")
        self.scenes.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        self.scenes.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.scenes.currentRowChanged.connect(self._selected)
        self.scenes.model().rowsMoved.connect(self._dragged)
        self.scenes.delete_pressed.connect(authoring.delete)
        self.caption = QPlainTextEdit(tabChangesFocus=True)
        describe(self.caption, "Caption", _CAPTION_HELP)
        self.caption.textChanged.connect(
            lambda: authoring.amend("caption", caption=self.caption.toPlainText())
        )
        self.notes = QPlainTextEdit(tabChangesFocus=True, placeholderText="Speaker notes")
        describe(self.notes, "Speaker notes", "What only the speaker sees, in Markdown too")
        self.notes.textChanged.connect(lambda: authoring.amend("notes", notes=self.notes.toPlainText()))
        self.tex_problem, self._typesetter = label(role="error", wrap=True), Typesetter(self)
        self.tex_problem.hide()
        self.status = label(role="muted", wrap=True)
        self.carry = QCheckBox("Carry data")
        describe(
            self.carry, "Carry data", "Keep a copy of each data file's bags in the lesson, up to 50 MB each"
        )
        self.carry.clicked.connect(lambda carries: authoring.amend_lesson(carries_data=carries))
        self.add = button(
            "Add Scene", "Add the window as it stands, after this scene (Ctrl+L)", self.add_scene
        )
        self.record = button("Re-record", "Make this scene the window as it stands", authoring.record_again)
        self.delete = button("Delete", "Delete this scene", authoring.delete)
        self.up = tool_button("▲", "Move this scene up", lambda: authoring.move(lessons.index - 1))
        self.down = tool_button("▼", "Move this scene down", lambda: authoring.move(lessons.index + 1))
        self.undo = button("Undo", "Undo the last change to the lesson", partial(authoring.step, True))
        self.redo = button("Redo", "Redo the change to the lesson", partial(authoring.step, False))
        self.save = button("Save", "Save the lesson in its own file", authoring.save, "primary")
        self.done = button("Done", "Close the editor, and see the lesson as a class will", authoring.finish)
        self._lay_out(self._scene_settings())
        Follower(
            self, self._show_status, lessons.changed, explorer.panes.shown_changed, explorer.pins.changed
        )
        Follower(self, self.draw, lessons.changed)

    def _scene_settings(self) -> QGridLayout:
        self.training = Chooser("Opens", "How the scene opens.", _TRAINING, self._authoring.set_training)
        self.subject = Chooser(
            "About",
            "What fills the screen in Present.",
            {},
            lambda names: self._authoring.amend(subject=tuple(names.split())),
        ).shrinkable(8)
        self.training.shrinkable(8)
        self.offered = button("", "The only controls that the scene offers", lambda: None)
        self.offered.setMenu(QMenu(self))
        self.methods = QMenu("Which Methods", self)
        self.offered.menu().aboutToShow.connect(self._list_controls)
        self.measure = Chooser("Goal", "What a student is to reach.", {}, self._choose_measure).shrinkable(14)
        sides = {"least": "≥", "most": "≤"}
        self.side = Chooser(
            "At least or at most", "", sides, lambda side: self._set_goal(at_most=side == "most")
        )
        self.value = named(QDoubleSpinBox(decimals=3, singleStep=0.01), "The number to beat")
        self.value.setLocale(QLocale.c())
        self.value.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.value.valueChanged.connect(lambda value: self._set_goal("goal", value=value))
        grid = QGridLayout()
        grid.setVerticalSpacing(3)
        goal = column(self.measure, row(self.side, self.value, spacing=3, grow=1), spacing=3)
        parts = {
            "About": row(self.subject),
            "Opens": row(self.training),
            "Offers": row(self.offered),
            "Goal": goal,
        }
        for place, (name, part) in enumerate(parts.items()):
            grid.addWidget(label(name, "muted"), place, 0)
            grid.addLayout(part, place, 1)
        grid.setColumnStretch(1, 1)
        return grid

    def _lay_out(self, settings: QGridLayout) -> None:
        for part in (self.scenes, self.caption, self.notes):
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            part.setMinimumHeight(36)
        self.offered.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        layout = column(
            self.title,
            row(self.scenes, column(self.up, self.down, STRETCH, spacing=3), spacing=3, grow=0),
            row(self.add, self.record, self.delete, spacing=3),
            self.caption,
            self.notes,
            self.tex_problem,
            settings,
            row(self.carry, STRETCH),
            self.status,
            row(self.undo, self.redo, self.save, self.done, spacing=3),
            margin=7,
            spacing=4,
        )
        for place, share in ((1, 3), (3, 4), (4, 2)):
            layout.setStretch(place, share)
        self.setLayout(layout)

    def add_scene(self) -> None:
        self._authoring.add()
        self.draw()
        self.caption.setFocus()

    def draw(self) -> None:
        lessons, draft, scene = self._lessons, self._lessons.draft, self._lessons.scene
        if not lessons.editing:
            return
        self.setFixedWidth(round(_WIDTH * theme.current().scale))
        filled = (self.scenes, self.caption, self.notes, self.value)
        for part in filled:
            part.blockSignals(True)
        if self.title.text() != draft.lesson.title:
            self.title.setText(draft.lesson.title)
        self._list_scenes()
        texts = (scene.caption, scene.notes) if scene else ("", "")
        for box, text in zip((self.caption, self.notes), texts, strict=True):
            if box.toPlainText() != text:
                box.setPlainText(text)
        self._check_tex("\n\n".join(texts))
        self.subject.offer(_subjects(scene) if scene else {})
        self.subject.show_value(" ".join(scene.subject) if scene else "")
        self.caption.setPlaceholderText(_CAPTION_HELP if scene else "Set the window up, and press Add Scene.")
        self.training.show_value(scene.training if scene else "no")
        self.offered.setText(_offered(scene) if scene else "")
        self._show_goal(scene.goal if scene else None)
        for part in filled:
            part.blockSignals(False)
        for each in (
            self.caption,
            self.notes,
            self.subject,
            self.record,
            self.delete,
            self.training,
            self.offered,
            self.measure,
            self.save,
        ):
            each.setEnabled(scene is not None)
        self.up.setEnabled(lessons.can_turn(-1))
        self.down.setEnabled(lessons.can_turn(1))
        self.undo.setEnabled(bool(draft.done))
        self.redo.setEnabled(bool(draft.undone))
        self.carry.setChecked(draft.lesson.carries_data)
        self.carry.setVisible(any(each.carried is not None for each in draft.lesson.scenes))

    def _check_tex(self, text: str) -> None:
        def show() -> None:
            problems = [f"Cannot set ${tex}$" for tex in formulas if not can_set(tex)]
            problems += [
                f"{command} is not in a formula: put one between $ signs" for command in stray_tex(text)
            ]
            self.tex_problem.setText("\n".join(" ".join(each.split())[:100] for each in problems[:2]))
            self.tex_problem.setVisible(bool(problems))

        self._typesetter.prepare(formulas := formulas_in(text), show)

    def _list_scenes(self) -> None:
        scenes = self._lessons.draft.lesson.scenes
        while self.scenes.count() > len(scenes):
            self.scenes.takeItem(len(scenes))
        self.scenes.addItems([""] * (len(scenes) - self.scenes.count()))
        for index, scene in enumerate(scenes):
            self.scenes.item(index).setText(f"{index + 1}  {plain_words(scene.caption[:200])}")
        self.scenes.setCurrentRow(self._lessons.index)

    def _show_goal(self, goal: Goal | None) -> None:
        kind = self._explorer.data.current.dataset.target.kind
        self.measure.offer(_goals([*measures_for(kind), "loss", *([goal.measure] if goal else [])]))
        self.measure.show_value(
            f"{'test' if goal.measure == 'loss' else goal.part} {goal.measure}" if goal else ""
        )
        self.side.setVisible(goal is not None)
        self.value.setVisible(goal is not None)
        if goal is not None:
            self.side.show_value("most" if goal.at_most else "least")
            if self.value.maximum() != (most := 99999 if goal.is_unbounded else 1):
                self.value.setMaximum(most)
            if self.value.value() != goal.value:
                self.value.setValue(goal.value)

    def _show_status(self) -> None:
        lessons, draft = self._lessons, self._lessons.draft
        facts = ["The window differs from this scene"] * lessons.unrecorded + ["Not saved"] * draft.unfiled
        if (scene := lessons.scene) and (source := scene.data.source) and source.is_path:
            carried = scene.carried is not None and draft.lesson.carries_data
            facts.append(f"Carries {source.title}" if carried else f"Needs {source.title} beside it")
        self.status.setText("  ·  ".join(facts))

    def _selected(self, index: int) -> None:
        if index >= 0 and index != self._lessons.index:
            self._authoring.select(index)

    def _dragged(self, _: QModelIndex, start: int, end: int, parent: QModelIndex, before: int) -> None:
        if start == self._lessons.index:
            self._authoring.move(before - (before > start))
        self._lessons.announce()

    def _choose_measure(self, chosen: str) -> None:
        part: Any
        part, _, measure = chosen.partition(" ")
        self._authoring.amend(goal=Goal.usual(measure, part) if chosen else None)

    def _set_goal(self, typing: str | None = None, **changes: Any) -> None:
        if (scene := self._lessons.scene) and scene.goal:
            self._authoring.amend(typing, goal=replace(scene.goal, **changes))

    def _list_controls(self) -> None:
        menu, scene = self.offered.menu(), self._lessons.scene
        menu.clear()
        if scene is None:
            return
        chosen = scene.controls or ()
        every: tuple[str, ...] | None = () if scene.controls is None else None
        choices = [("Every control", scene.controls is None, every)]
        for name, title in _controls_of(scene).items():
            choices.append((title, name in chosen, _toggled(chosen, name)))
        for title, checked, controls in choices:
            _add_switch(menu, title, checked, partial(self._authoring.amend, controls=controls))
        if "method" in chosen:
            self._list_methods(scene)

    def _list_methods(self, scene: Scene) -> None:
        self.methods.clear()
        choices: list[tuple[str, bool, tuple[str, ...]]] = [("Every method", not scene.methods, ())]
        for name, method in scene.model.abilities.catalogue.items():
            choices.append((method.title, name in scene.methods, _toggled(scene.methods, name)))
        for title, checked, methods in choices:
            _add_switch(self.methods, title, checked, partial(self._authoring.amend, methods=methods))
        self.offered.menu().insertMenu(self.offered.menu().actions()[1], self.methods)


def _add_switch(menu: QMenu, title: str, checked: bool, switch: Callable[[], object]) -> None:
    action = menu.addAction(title, switch)
    action.setCheckable(True)
    action.setChecked(checked)


def _toggled(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    return tuple(each for each in names if each != name) if name in names else (*names, name)


def _controls_of(scene: Scene) -> dict[str, str]:
    """The titles of all that it could offer, by name."""
    titles = {"tools": "Drawing tools", "marks": "Marks", "method": "Method"}
    offers = [("Model", model.abilities.parameters, model.settings) for model in scene.models]
    source = scene.data.source
    if source is not None and source.is_generated:
        generator = GENERATORS[source.location]
        own = {name: each for name, each in generator.parameters.items() if name != "random_state"}
        offers.append(("Data", own, generator.defaults | source.options))
    offers.append(("Data", parameters_of(type(scene.data)), {}))
    for advanced in (False, True):  # the settings that a class would try come first
        for side, parameters, settings in offers:
            titles |= {
                name: f"{side}: {each.label}"
                for name, each in parameters.items()
                if each.advanced == advanced and each.applies(settings) and name not in titles
            }
    titles |= {
        name: f"Tool: {title}"
        for name, (title, _) in TOOLS.items()
        if name in (scene.look.tool, *(scene.controls or ())) and name not in ("select", "lasso")
    }
    return titles | {name: name for name in scene.controls or () if name not in titles}


def _subjects(scene: Scene) -> dict[str, str]:
    """The titles of what it could be about, by the parts' names with spaces between."""
    parts = subjects_of(scene)
    pairs = {f"view {name}": f"The view + {title}" for name, title in parts.items() if name != "view"}
    titles, own = parts | pairs | {"": "The whole window"}, " ".join(scene.subject)
    return titles | {own: titles.get(own, " and ".join(SUBJECTS[name] for name in scene.subject))}


def _offered(scene: Scene) -> str:
    if scene.controls is None:
        return "Every control"
    names = [_controls_of(scene)[name].split(": ")[-1][:24] for name in scene.controls]
    return (
        ", ".join(names[:2]).replace("&", "&&") + f" and {len(names) - 2} more" * (len(names) > 2)
        or "No controls"
    )


def _goals(measures: list[str]) -> dict[str, str]:
    """The titles of the goals with these measures, by their part and measure."""
    return {"": "None"} | {
        f"{part} {measure}": Goal(measure, 0, part).name + ", then sealed" * (part == "sealed")
        for part in get_args(GoalPart)
        for measure in measures
        if measure != "loss" or part == "test"
    }
