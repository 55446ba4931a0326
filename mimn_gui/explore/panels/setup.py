"""The side panel: which data, and which model."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QScrollArea, QSizePolicy, QWidget

from mimn_engine.data.generators import GENERATORS
from mimn_engine.data.source import Source
from mimn_engine.methods import DEFAULT_METHOD
from mimn_engine.parameters import Choice, Parameter, parameters_of
from mimn_gui.explore.panels.hints import TOOLS
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.panes import LETTERS
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.kit.fields import NumberField
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.form import ParameterForm
from mimn_gui.kit.widgets import STRETCH, Chooser, column, framed, label, row, tool_button

_OWN, _BLANK, _AS_READ = "own", "blank", ""
_SPLIT = parameters_of(DataChoice)


class DataPanel(QWidget):
    open_requested = Signal()
    options_requested = Signal()

    def __init__(self, explorer: Explorer) -> None:
        super().__init__()
        self._explorer, self._data = explorer, explorer.data
        self._classes: dict[str, Parameter] = {}  # for the file that is open, by its path
        self._form_of: str | None = None  # the source's location
        self.open_button = tool_button(
            "Open…", "Open a data file, a model or a workspace (Ctrl+O)", self.open_requested.emit
        )
        self.options_button = tool_button(
            "Options…", "See and change how the file is read (Ctrl+I)", self.options_requested.emit
        )
        self.source = Chooser(
            "Data source",
            "Generated bags, a sample of real ones, or a canvas to draw on.",
            {},
            self._choose_source,
        ).shrinkable()
        self.form, self.summary = ParameterForm(), label(role="muted", wrap=True)
        self.form.changed.connect(self._set)
        self.form.rejected.connect(self._explorer.report_failure)
        self._header = framed(
            row(label("DATA", "section"), STRETCH, self.options_button, self.open_button, spacing=3)
        )
        self.setLayout(
            column(
                self._header,
                self.source,
                self.summary,
                self.form,
                spacing=4,
            )
        )
        Follower(
            self,
            self.draw,
            self._data.choice_changed,
            self._data.changed,
            explorer.controls_changed,
        )

    def draw(self) -> None:
        choice, data, controls = (
            self._data.choice,
            self._data.current,
            self._explorer.controls,
        )
        source = choice.source
        generator = GENERATORS.get(source.location) if source else None
        titles = {name: each.title for name, each in GENERATORS.items()} | {_BLANK: "Draw your own…"}
        if generator is None:
            titles = {_OWN: choice.title} | titles
        self.source.offer(titles)
        self.source.show_value(source.location if source and generator else _OWN)
        self.source.setVisible(controls is None)
        self.open_button.setVisible(controls is None)
        self.options_button.setVisible(controls is None and source is not None and source.is_path)
        for part in (self._header, self.summary):
            part.setVisible(not self._explorer.spotlight)
        lines = replace(data.summary, positive_instances=None).lines()  # no hint of the true labels
        self.summary.setText("\n".join(lines[:2] if generator else lines))
        parameters = (
            {name: each for name, each in generator.parameters.items() if name != "random_state"}
            if generator
            else self._class_choice()
        )
        values = (
            {name: value for name, value in source.options.items() if name in parameters} if source else {}
        )
        if "positive_class" in values:
            values["positive_class"] = str(values["positive_class"])
        split = {} if data.holds_out_its_own else _SPLIT
        self._form_of = source.location if source else None
        self.form.show_settings(
            parameters | split, values | {name: getattr(choice, name) for name in split}, controls
        )

    def _class_choice(self) -> dict[str, Parameter]:
        data, source = self._data.current, self._data.choice.source
        if (
            source is None
            or data.choice.source is None
            or data.choice.source.location != source.location
            or data.dataset.labels is None
            or data.dataset.target.is_numbers
        ):
            return {}
        chosen = data.choice.source.options.get("positive_class")
        known = self._classes.get(source.location)
        names = data.dataset.class_names if chosen is None else (str(chosen),)
        if not isinstance(known, Choice) or not set(names) <= set(known.titles):
            default = (
                "Automatic"
                if chosen is not None
                else names[1] + " (auto)"
                if data.dataset.target.is_two_classes
                else "All labels"
                if data.dataset.target.is_label_sets
                else "All classes"
            )
            titles = {_AS_READ: default} | {name: name for name in names}
            help = "The class whose bags hold the instances to find. All others become negative."
            self._classes = {
                source.location: Choice(
                    "Positive class", help, titles, name="positive_class", default=_AS_READ
                )
            }
        return {"positive_class": self._classes[source.location]}

    def _choose_source(self, name: str) -> None:
        if name == _BLANK:
            self._explorer.drawing.start_blank()
        elif name != _OWN:
            self._data.open(DataChoice(Source(name)))

    def _set(self, name: str, value: Any) -> None:
        choice = self._data.choice
        if self._form_of != (choice.source and choice.source.location):  # input can come before the redraw
            return
        if name in _SPLIT:
            choice = replace(choice, test_bags=None, **{name: value})
        elif choice.source is not None:
            options = {
                key: each for key, each in (choice.source.options | {name: value}).items() if each != _AS_READ
            }
            choice = replace(choice, source=replace(choice.source, options=options), test_bags=None)
        self._explorer.sweep.last_moved = ("data", name)
        self._data.adjust(choice)


class ModelPanel(QWidget):
    tune_requested = Signal()

    def __init__(self, explorer: Explorer) -> None:
        super().__init__()
        self._explorer, panes = explorer, explorer.panes
        # Each method keeps its settings while another is tried on the same data.
        self._earlier: dict[tuple[ModelState, str], ModelChoice] = {}
        self._form_of: tuple[ModelState, str] | None = None
        self.add_button = tool_button("Add", "Put another model beside this one (A)", panes.add)
        self.sweep_button = tool_button(
            "Sweep", "Plot the held-out score against a slider (S)", explorer.sweep.toggle
        )
        self.letters = [
            tool_button(letter, f"Edit model {letter} (M for the next)", partial(self._choose_pane, place))
            for place, letter in enumerate(LETTERS)
        ]
        for letter in self.letters:
            letter.setCheckable(True)
            letter.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._letter_row = framed(row(*self.letters, spacing=3))
        self.tune_button = tool_button(
            "Tune…",
            "Search for good settings by cross-validation on the training bags",
            self.tune_requested.emit,
        )
        self.method = Chooser("Method", "", {}, self._choose_method).shrinkable()
        self.method.about_to_open.connect(self.draw)  # methods can be registered at any time
        self._offer_methods()
        self.form, self.about = ParameterForm(), label(role="muted", wrap=True)
        self.form.changed.connect(self._set)
        self.form.rejected.connect(self._explorer.report_failure)
        buttons = self.add_button, self.sweep_button, self.tune_button
        self._header = framed(row(label("MODEL", "section"), STRETCH, *buttons, spacing=3))
        self.setLayout(
            column(
                self._header,
                self._letter_row,
                self.method,
                self.about,
                self.form,
                spacing=4,
            )
        )
        Follower(self, self.draw, panes.choice_changed, explorer.controls_changed)
        Follower(self, self._show_chosen, panes.shown_changed)
        explorer.data.opened.connect(self._earlier.clear)
        Follower(self, self._draw_panes, panes.shown_changed, explorer.controls_changed)

    @property
    def _model(self) -> ModelState:
        return self._explorer.model

    def _show_chosen(self) -> None:
        shown, choice, controls = self._model.shown, self._model.choice, self._explorer.controls
        self.form.show_chosen(shown.run.automatic_values if shown.run and shown.run.latest else {})
        method = choice.abilities
        about = shown.description if shown.model == choice else method.describe(choice.settings)
        self.about.setText(about if controls is None or "method" in controls else f"{method.title}. {about}")
        is_unusual = choice.method != DEFAULT_METHOD or controls is not None
        self.about.setVisible(is_unusual and not self._explorer.spotlight)
        self._header.setVisible(not self._explorer.spotlight)

    def _draw_panes(self) -> None:
        panes = self._explorer.panes
        ready = panes.several or panes.chosen.run is not None  # the first screen stays plain
        for each in (self.add_button, self.sweep_button):
            each.setVisible(ready and self._explorer.controls is None)
        self.sweep_button.setEnabled(bool(self._explorer.sweep.choice or self._explorer.sweep.sliders))
        self.add_button.setEnabled(len(panes.models) < len(LETTERS))
        self._letter_row.setVisible(panes.several)
        for place, letter in enumerate(self.letters):
            letter.setVisible(place < len(panes.models))
            letter.setChecked(place == panes.models.index(panes.chosen))

    def _set(self, name: str, value: Any) -> None:
        if self._form_of == (self._model, self._model.choice.method):  # input can come before the redraw
            self._explorer.sweep.last_moved = ("model", name)
            self._model.set_setting(name, value)

    def _choose_pane(self, place: int) -> None:
        panes = self._explorer.panes
        panes.choose(panes.models[min(place, len(panes.models) - 1)])
        self._draw_panes()  # a click on the chosen letter must not leave it unchecked

    def draw(self) -> None:
        choice, controls = self._model.choice, self._explorer.controls
        method = choice.abilities
        self._offer_methods()
        self.method.show_value(choice.method)
        self.method.setToolTip(method.help)
        self.method.setVisible(controls is None or "method" in controls)
        self.tune_button.setVisible(controls is None)
        self._show_chosen()
        self._form_of = self._model, choice.method
        self.form.show_settings(method.parameters, choice.settings, controls)

    def _offer_methods(self) -> None:
        current, offered = self._model.choice.abilities, self._explorer.methods
        methods = [
            each
            for each in current.catalogue.values()
            if not offered or each.name in (*offered, current.name)
        ]
        starts = [after.name for before, after in pairwise(methods) if before.family != after.family]
        self.method.offer({method.name: method.title for method in methods}, starts)

    def _choose_method(self, name: str) -> None:
        current = self._model.own_choice
        if name not in current.abilities.catalogue:  # input can come before the redraw
            return
        self._earlier[self._model, current.method] = current
        self._model.choose(self._earlier.get((self._model, name)) or ModelChoice.of(name))


class SetupPanel(QScrollArea):
    def __init__(self, explorer: Explorer) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.data, self.model = DataPanel(explorer), ModelPanel(explorer)
        self._cards = [framed(column(panel, margin=8), "card") for panel in (self.data, self.model)]
        self.setWidget(framed(column(*self._cards, STRETCH)))
        self._explorer = explorer
        Follower(self, self._show_cards, explorer.controls_changed, explorer.panes.choice_changed)

    @property
    def has_controls(self) -> bool:
        """A scene may offer none, or only those that are above the view."""
        controls = self._explorer.controls
        return controls is None or bool(set(controls) - {"tools", "marks", *TOOLS})

    def _show_cards(self) -> None:
        """Show the Data and Model cards; on the stage, only those that offer something."""
        explorer, source = self._explorer, self._explorer.data.choice.source
        generator = GENERATORS.get(source.location) if source else None
        of_data = ("positive_class", *_SPLIT, *(generator.parameters if generator else ()))
        offers = any(map(explorer.offers, of_data)), explorer.offers_model
        for card, is_offered in zip(self._cards, offers, strict=True):
            card.setVisible(is_offered or not explorer.spotlight)

    def nudge(self, by: int) -> bool:
        """Move a control one step: that with the focus, else the first slider, else the first of any kind.

        False if there is none.
        """
        forms, focus = (self.data.form, self.model.form), self.window().focusWidget()
        fields = [field for form in forms for field in form.fields.values() if field.isVisible()]
        focused = [field for field in fields if field is focus or field.isAncestorOf(focus)]
        sliders = [field for field in fields if isinstance(field, NumberField) and field.slider]
        for field in [*focused, *sliders, *fields][:1]:
            field.nudge(by)
        return bool(fields)
