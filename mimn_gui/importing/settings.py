"""The import dialog's options. Only those that mean something for the file are shown."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QInputDialog, QWidget

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import ALL, LOAD_OPTIONS, NAMES, NONE, option_paths
from mimn_engine.data.readers.reading import Preview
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
        self._left_out: list[str] = []
        self.keep_button = button(
            "Use as features",
            "Put back the columns that were taken for ids or for copies of the label",
            self._keep,
        )
        self._form.addRow(label("Left out"), self.keep_button)
        self.show_choices(Preview(), None, {})

    def show_choices(self, preview: Preview, dataset: Dataset | None, options: dict[str, Any]) -> None:
        choices = _choices(preview, dataset, options)
        values: dict[str, Any] = preview.taken | options
        if dataset and dataset.target.is_two_classes:
            values["positive_class"] = dataset.class_names[1]
        for name, chooser in self.choosers.items():
            given: Any = values.get(name)
            given = _OPTIONS[name].spellings.get(given, given)
            is_path = name in option_paths(options) or (name == "encoder" and given)
            title = Path(given).name if is_path else str(given)
            value = "" if given is None else str(given)
            offered = choices.get(name, {})
            chooser.offer(offered | {value: title} if value and value not in offered else offered)
            chooser.show_value(value or next(iter(offered), ""))
            self._form.setRowVisible(chooser, name in choices)
        self._left_out, self._shown = preview.left_out, values
        self._form.setRowVisible(self.keep_button, bool(preview.left_out))
        table = options.get("labels")
        name = self.fontMetrics().elidedText(Path(str(table)).name, Qt.TextElideMode.ElideMiddle, 100)
        self.table_button.setText("Choose…" if table is None else name.replace("&", "&&"))
        self.clear_button.setVisible(table is not None)

    def _chosen(self, name: str, value: str) -> None:
        if value == _FROM_A_TABLE:
            value = self._ask_for_table(name)
        elif value == _FROM_A_FOLDER:
            value = prompts.folder_to_open(self, f"Choose the folder of the {_OPTIONS[name].title.lower()}")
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
        self._on_change("roles", dict.fromkeys(self._left_out, "feature"))


def _choices(preview: Preview, dataset: Dataset | None, options: dict[str, Any]) -> dict[str, dict[str, str]]:
    """For each option that means something for the file, its values with titles, the default first."""
    found = preview.offers
    choices = {
        name: ({} if name in preview.taken or option.has_default else _AUTOMATIC)
        | {str(value): title for value, title in option.offered.items()}
        for name, option in _OPTIONS.items()
        if option.offered and name in found
    }
    for name in ("label_column", "sheet"):
        if len(found.get(name, ())) > 1:
            choices[name] = _AUTOMATIC | found[name]
    if classes := found.get("positive_class"):
        is_one_of_many = len(classes) > 2 or preview.taken.get("target_kind") == "labels"
        lone = {name: name for name in dataset.class_names} if dataset and len(classes) == 1 else {}
        choices["positive_class"] = (
            {"": f"None: keep all {len(classes):,}"} if is_one_of_many else lone
        ) | classes
        if not is_one_of_many:
            del choices["target_kind"]  # two values can only be classes
    if "matrix" in found:
        choices["matrix"] = ({} if "matrix" in preview.taken else _AUTOMATIC) | found["matrix"]
    if "encoder" in found:
        choices["encoder"] = found["encoder"] | {
            _FROM_THE_HUB: "Another model…",
            _FROM_A_FOLDER: "From a folder…",
        }
    if "slides" in found:
        beside = "Among the features" if dataset and dataset.tissue and "slides" not in options else "None"
        choices["slides"] = {"": beside, _FROM_A_FOLDER: "From a folder…"}
    if found.get("subfolder"):
        choices["subfolder"] = _AUTOMATIC | found["subfolder"] | {ALL: "All: other bags"}
    if found.get("bag_column"):
        choices["bag_column"] = {"": "As they are"} | found["bag_column"]
    if found.get("given_split"):
        choices["given_split"] = found["given_split"] | {NONE: "None"}
    if "groups" in found:
        automatic = (
            {} if dataset and dataset.groups is not None else {"": "None found" if dataset else "Automatic"}
        )
        stems = {NAMES: "Part of the names"} if NAMES in found["groups"] else {}
        choices["groups"] = (
            automatic | found["groups"] | stems | {NONE: "None", _FROM_A_TABLE: "From a table…"}
        )
    return choices
