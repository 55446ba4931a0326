"""The import dialog's options. Only those that mean something for the file are shown."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QInputDialog, QWidget

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import ALL, LOAD_OPTIONS, NONE, table_paths
from mimn_engine.data.readers.reading import Reading
from mimn_gui.kit import prompts
from mimn_gui.kit.widgets import Chooser, button, label, row, tool_button

_AUTOMATIC = {"": "Automatic"}
_OPTIONS = {
    option.name: option for option in LOAD_OPTIONS if option.name != "roles"
}  # those are in the table
_FROM_A_TABLE, _FROM_THE_HUB, _FROM_A_FOLDER = "\0table", "\0hub", "\0folder"


class ImportSettings(QWidget):
    """`on_change(option, value)` hears each choice; None means automatic."""

    def __init__(self, on_change: Callable[[str, Any], object], parent: QWidget) -> None:
        super().__init__(parent)
        self._on_change = on_change
        self.choosers = {
            name: Chooser(option.title, option.help, {}, partial(self._chosen, name)).shrinkable()
            for name, option in _OPTIONS.items()
            if name != "labels"
        }
        self.table_button = button("Choose…", _OPTIONS["labels"].help, partial(self._choose_table, "labels"))
        self.clear_button = tool_button("✕", "Do not use this table", partial(on_change, "labels", None))
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name, option in _OPTIONS.items():
            if name == "labels":
                self._form.addRow(label(option.title), row(self.table_button, self.clear_button, grow=0))
            else:
                self._form.addRow(label(option.title), self.choosers[name])
        self._giveaways: list[str] = []
        self.keep_button = button(
            "Use as features", "Put back what was left out for giving the label away", self._keep
        )
        self._form.addRow(label("Giveaways"), self.keep_button)
        self.show_reading(Reading(), None, {})

    def show_reading(self, reading: Reading, dataset: Dataset | None, options: dict[str, Any]) -> None:
        choices = _choices(reading, dataset)
        values: dict[str, Any] = reading.decided | options
        if reading.classes:
            whole = {"": f"None: keep all {len(reading.classes):,}"} if len(reading.classes) > 2 else {}
            named = dataset.class_names if dataset and len(reading.classes) == 1 else reading.classes
            choices["positive_class"] = whole | {name: name for name in named}
            if dataset and len(dataset.class_names) == 2:
                values["positive_class"] = dataset.class_names[1]
        for name, chooser in self.choosers.items():
            given: Any = values.get(name)
            given = _OPTIONS[name].spellings.get(given, given)
            is_path = name in table_paths(options) or (name == "encoder" and given)
            title = Path(given).name if is_path else str(given)
            value = "" if given is None else str(given)
            offered = choices.get(name, {})
            chooser.offer(offered | {value: title} if value and value not in offered else offered)
            chooser.show_value(value or next(iter(offered), ""))
            self._form.setRowVisible(chooser, name in choices)
        self._giveaways, self._shown = reading.giveaways, values
        self._form.setRowVisible(self.keep_button, bool(reading.giveaways))
        table = options.get("labels")
        name = self.fontMetrics().elidedText(Path(str(table)).name, Qt.TextElideMode.ElideMiddle, 100)
        self.table_button.setText("Choose…" if table is None else name.replace("&", "&&"))
        self.clear_button.setVisible(table is not None)

    def _chosen(self, name: str, value: str) -> None:
        if value == _FROM_A_TABLE:
            value = self._ask_for_table(name)
        elif value == _FROM_A_FOLDER:
            value = prompts.folder_to_open(self, "Choose the encoder's folder")
        elif value == _FROM_THE_HUB:
            text = "The model's name on the Hugging Face Hub, such as microsoft/resnet-50:"
            value = QInputDialog.getText(self, "Encoder", text)[0].strip()
        else:
            self._on_change(name, _OPTIONS[name].type(value) if value else None)
            return
        self._on_change(name, value) if value else self.choosers[name].show_value(
            str(self._shown.get(name, ""))
        )

    def _ask_for_table(self, option: str) -> str:
        kinds = "Tables (*.csv *.tsv *.txt *.xlsx);;All files (*)"
        return prompts.file_to_open(self, f"Choose the table of {option}", kinds)

    def _choose_table(self, option: str) -> None:
        if path := self._ask_for_table(option):
            self._on_change(option, path)

    def _keep(self) -> None:
        self._on_change("roles", dict.fromkeys(self._giveaways, "feature"))


def _choices(reading: Reading, dataset: Dataset | None) -> dict[str, dict[str, str]]:
    """For each option that means something for the file, its values with titles, the default first."""
    choices = {
        name: ({} if name in reading.decided or option.has_default else _AUTOMATIC)
        | {str(value): title for value, title in option.offered.items()}
        for name, option in _OPTIONS.items()
        if option.offered and name in reading.applicable
    }
    for name, found in (("label_column", reading.label_columns), ("sheet", reading.sheets)):
        if len(found) > 1:
            choices[name] = _AUTOMATIC | {title: title for title in found}
    if "encoder" in choices:
        choices["encoder"] |= {_FROM_THE_HUB: "Another model…", _FROM_A_FOLDER: "From a folder…"}
    if reading.subfolders:
        choices["subfolder"] = (
            _AUTOMATIC | {name: name for name in reading.subfolders} | {ALL: "All: other bags"}
        )
    if keys := reading.alternatives.get("bag_column"):
        choices["bag_column"] = {"": "As they are"} | keys
    if splits := reading.alternatives.get("given_split"):
        choices["given_split"] = splits | {NONE: "None"}
    if (groups := reading.alternatives.get("groups")) is not None:
        automatic = (
            {} if dataset and dataset.groups is not None else {"": "None found" if dataset else "Automatic"}
        )
        choices["groups"] = automatic | groups | {NONE: "None", _FROM_A_TABLE: "From a table…"}
    return choices
