"""The import dialog's options. Only those that mean something for the file are shown."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QWidget

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import DEFAULT_TILES, LOAD_OPTIONS
from mimn_engine.data.readers.reading import Reading
from mimn_gui.kit import prompts
from mimn_gui.kit.widgets import Chooser, button, label, row, tool_button

_AUTOMATIC = {"": "Automatic"}
_SET_IN_THE_TABLE = ("bag_column", "roles")
_OPTIONS = {option.name: option for option in LOAD_OPTIONS if option.name not in _SET_IN_THE_TABLE}
_DEFAULTS = {"tiles": DEFAULT_TILES}  # these are never worked out from the file


class ImportSettings(QWidget):
    """`on_change(option, value)` hears each choice; None means automatic."""

    def __init__(self, on_change: Callable[[str, Any], object]) -> None:
        super().__init__()
        self._on_change = on_change
        self.choosers = {
            name: Chooser(option.title, option.help, {}, partial(self._chosen, name)).shrinkable()
            for name, option in _OPTIONS.items()
            if name != "labels"
        }
        self.table_button = button("Choose…", _OPTIONS["labels"].help, self._choose_table)
        self.clear_button = tool_button("✕", "Do not use this table", partial(on_change, "labels", None))
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name, option in _OPTIONS.items():
            if name == "labels":
                self._form.addRow(label(option.title), row(self.table_button, self.clear_button, grow=0))
            else:
                self._form.addRow(label(option.title), self.choosers[name])
        self.show_reading(Reading(), None, {})

    def show_reading(self, reading: Reading, dataset: Dataset | None, options: dict[str, Any]) -> None:
        choices = {
            name: ({} if name in _DEFAULTS else _AUTOMATIC)
            | {str(value): title for value, title in option.offered.items()}
            for name, option in _OPTIONS.items()
            if option.offered and name in reading.applicable
        }
        values: dict[str, Any] = _DEFAULTS | options
        if reading.classes:
            whole = {"": f"None: keep all {len(reading.classes):,}"} if len(reading.classes) > 2 else {}
            named = dataset.class_names if dataset and len(reading.classes) == 1 else reading.classes
            choices["positive_class"] = whole | {name: name for name in named}
            if dataset and len(dataset.class_names) == 2:
                values["positive_class"] = dataset.class_names[1]
        for name, found in (("label_column", reading.label_columns), ("sheet", reading.sheets)):
            if len(found) > 1:
                choices[name] = _AUTOMATIC | {title: title for title in found}
        for name, chooser in self.choosers.items():
            given: Any = values.get(name)
            given = _OPTIONS[name].spellings.get(given, given)
            value = "" if given is None else str(given)
            offered = choices.get(name, {})
            chooser.offer(offered | {value: value} if value and value not in offered else offered)
            chooser.show_value(value)
            self._form.setRowVisible(chooser, name in choices)
        table = options.get("labels")
        name = self.fontMetrics().elidedText(Path(str(table)).name, Qt.TextElideMode.ElideMiddle, 100)
        self.table_button.setText("Choose…" if table is None else name.replace("&", "&&"))
        self.clear_button.setVisible(table is not None)

    def _chosen(self, name: str, value: str) -> None:
        self._on_change(name, _OPTIONS[name].type(value) if value else None)

    def _choose_table(self) -> None:
        kinds = "Tables (*.csv *.tsv *.txt *.xlsx);;All files (*)"
        if path := prompts.file_to_open(self, "Choose the table of labels", kinds):
            self._on_change("labels", path)
