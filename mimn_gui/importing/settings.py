"""The import dialog's options. Only those that mean something for the file are shown."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QWidget

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import DEFAULT_TILES, LOAD_OPTIONS, SEPARATORS
from mimn_engine.data.readers.reading import Reading
from mimn_gui.kit import prompts
from mimn_gui.kit.widgets import Chooser, button, label, row, tool_button

_AUTOMATIC = {"": "Automatic"}
_TITLES = {
    "positive_class": "Positive class",
    "labels": "Label table",
    "label_column": "Its label column",
    "sheet": "Sheet",
    "header": "First row",
    "separator": "Separator",
    "decimal": "Decimal mark",
    "encoding": "Encoding",
    "tiles": "Tiles across",
}
_FIXED_CHOICES = {
    "header": _AUTOMATIC | {"yes": "Names the columns", "no": "Is data"},
    "separator": _AUTOMATIC | {",": "Comma", ";": "Semicolon", "tab": "Tab", "space": "Spaces", "|": "Bar"},
    "decimal": _AUTOMATIC | {".": "Point", ",": "Comma"},
    "encoding": _AUTOMATIC
    | {
        "utf-8": "UTF-8",
        "utf-16": "UTF-16",
        "cp1252": "Western European",
        "cp1250": "Central European",
        "cp1251": "Cyrillic",
        "gb18030": "Chinese",
        "cp932": "Japanese",
        "cp949": "Korean",
    },
    "tiles": {str(count): str(count) for count in (2, 4, 6, 8, 12, 16, 24, 32)},
}
# Other spellings that `load` takes, as the choosers name them.
_SPELLINGS = {True: "yes", False: "no", "point": ".", "comma": ","} | {
    SEPARATORS[name]: name for name in ("tab", "space")
}


class ImportSettings(QWidget):
    """`on_change(option, value)` hears each choice; None means automatic."""

    def __init__(self, on_change: Callable[[str, Any], object]) -> None:
        super().__init__()
        self._on_change = on_change
        helps = {option.name: option.help for option in LOAD_OPTIONS}
        self.choosers = {
            name: Chooser(title, helps[name], {}, partial(self._chosen, name)).shrinkable()
            for name, title in _TITLES.items()
            if name != "labels"
        }
        self.table_button = button("Choose…", helps["labels"], self._choose_table)
        self.clear_button = tool_button("✕", "Do not use this table", partial(on_change, "labels", None))
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name, title in _TITLES.items():
            if name == "labels":
                self._form.addRow(label(title), row(self.table_button, self.clear_button, grow=0))
            else:
                self._form.addRow(label(title), self.choosers[name])
        self.show_reading(Reading(), None, {})

    def show_reading(self, reading: Reading, dataset: Dataset | None, options: dict[str, Any]) -> None:
        choices = {name: titles for name, titles in _FIXED_CHOICES.items() if name in reading.applicable}
        values = {"tiles": DEFAULT_TILES} | options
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
            given = values.get(name)
            if name in _FIXED_CHOICES and name != "tiles":
                given = _SPELLINGS.get(given, given)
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
        self._on_change(name, int(value) if name == "tiles" else value or None)

    def _choose_table(self) -> None:
        kinds = "Tables (*.csv *.tsv *.txt *.xlsx);;All files (*)"
        if path := prompts.file_to_open(self, "Choose the table of labels", kinds):
            self._on_change("labels", path)
