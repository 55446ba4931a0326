"""The choice of what to tune and how, shared by the Tune dialog and the Compare tab."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from mimn_engine.errors import MimnError
from mimn_engine.evaluation.search import (
    Search,
    judges_for,
    parse_values,
    shown,
    tunable_names,
    usual_names,
    values_of,
)
from mimn_engine.methods import find_method
from mimn_engine.parameters import Choice, Parameter, parameters_of
from mimn_engine.results import Kind
from mimn_gui.kit.form import ParameterForm, form_grid
from mimn_gui.kit.widgets import column, describe


class SearchForm(QWidget):
    changed = Signal()
    rejected = Signal(str)

    def __init__(self, kind: Kind, single_fold: bool) -> None:
        super().__init__()
        self.rows: dict[str, tuple[QCheckBox, QLineEdit]] = {}
        self._method = ""
        self._settings: Mapping[str, Any] = {}
        self._kind, self._single_fold = kind, single_fold
        self._grid = form_grid()
        self.options = ParameterForm()
        self.options.changed.connect(self._option_changed)
        self.options.rejected.connect(self.rejected)
        self.setLayout(column(self._grid, self.options, spacing=10))

    def show_search(self, method: str, settings: Mapping[str, Any], search: Search | None = None) -> None:
        """Without a `search`, rows that are shown already keep what the user gave them."""
        kept = (
            {}
            if search or method != self._method
            else {n: (c.isChecked(), v.text()) for n, (c, v) in self.rows.items()}
        )
        if search or method != self._method:
            hidden = {"only_fold": not self._single_fold, "values": not find_method(method).published_grid}
            offered = [name for name in parameters_of(Search) if not hidden.get(name)]
            values = {name: getattr(search or Search(), name) for name in offered}
            self.options.show_settings(self._options_for(values["measure"]), values, offered)
        self._method, self._settings = method, settings
        self._show_rows(
            search.grid(method, settings) if search and search.parameters is not None else None, kept
        )

    def _options_for(self, measure: str) -> dict[str, Parameter]:
        """The parameters of a `Search`, with this measure and only those others that suit the target."""
        parameters, judges = parameters_of(Search), ("auto", measure, *judges_for(self._kind))
        choice = parameters["measure"]
        assert isinstance(choice, Choice)
        titles = {name: title for name, title in choice.titles.items() if name in judges}
        return parameters | {"measure": replace(choice, titles=titles)}

    def _show_rows(
        self, grid: Mapping[str, tuple[Any, ...]] | None, kept: Mapping[str, tuple[bool, str]]
    ) -> None:
        for widgets in self.rows.values():
            for widget in widgets:
                self._grid.removeWidget(widget)
                widget.hide()
                widget.deleteLater()
        self.rows = {}
        method, kind = self._method, self.options.values()["values"]
        ticked = usual_names(method, self._settings, kind) if grid is None else list(grid)
        for place, name in enumerate(dict.fromkeys([*tunable_names(method, self._settings), *ticked])):
            parameter = find_method(method).parameters[name]
            values = (grid or {}).get(name) or values_of(method, name, kind)
            checked, text = kept.get(name, (name in ticked, " ".join(map(shown, values))))
            box, line = QCheckBox(parameter.label), QLineEdit(text)
            box.setChecked(checked)
            line.setEnabled(checked)
            line.setCursorPosition(0)
            describe(box, f"Tune {parameter.label}", parameter.help)
            describe(line, f"Values of {parameter.label}", "The values to try, with spaces between them.")
            box.toggled.connect(line.setEnabled)
            box.toggled.connect(self.changed)
            line.textEdited.connect(self.changed)
            self._grid.addWidget(box, place, 0)
            self._grid.addWidget(line, place, 1)
            self.rows[name] = box, line

    def _option_changed(self, name: str) -> None:
        if name == "values":
            self._show_rows(None, {})
        self.changed.emit()

    def search(self) -> Search:
        """Raises `MimnError` for a value that is not allowed."""
        wanted = {
            # A comma may follow a value, but one within it, as in 0,5, is refused rather than guessed at.
            name: parse_values(self._method, name, [word.rstrip(",;") for word in line.text().split()])
            for name, (box, line) in self.rows.items()
            if box.isChecked()
        }
        if not wanted:
            raise MimnError("Tick a setting to tune." if self.rows else "This method has no setting to tune.")
        return Search(wanted, **self.options.values())
