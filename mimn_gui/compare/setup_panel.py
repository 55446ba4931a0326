"""The left side of the Compare tab: preset, data sets, methods and protocol."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QFileDialog, QListWidget, QListWidgetItem, QMenu, QToolButton, QWidget

from mimn_engine.data.bags import Bags
from mimn_engine.data.benchmarks.catalogue import megabytes
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.generators import GENERATORS
from mimn_engine.data.source import Data, Opened, Source
from mimn_engine.data.splits import has_given_split
from mimn_engine.data.summary import counted
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.presets import PRESET_TITLES
from mimn_engine.evaluation.protocols import Protocol
from mimn_engine.evaluation.rerun import RecordedRun
from mimn_engine.evaluation.workers import affordable_jobs
from mimn_engine.methods import methods_for
from mimn_engine.parameters import VARIES, Integer, parameters_of
from mimn_gui.compare.entry_dialog import EntryDialog
from mimn_gui.compare.state import CompareState
from mimn_gui.kit import preferences, prompts
from mimn_gui.kit.benchmark_menu import BenchmarkMenu
from mimn_gui.kit.form import ParameterForm
from mimn_gui.kit.widgets import STRETCH, Chooser, column, describe, label, row, tool_button, tooltip

_OWN = "own"
_PROTOCOL_FORM = parameters_of(Protocol) | {
    "n_jobs": Integer(
        "Workers", "Processes that run folds side by side; any number gives the same results. "
        "Auto is one per core, memory allowing.", 1, 256, automatic=True, name="n_jobs",
    )
}  # fmt: skip


class SetupPanel(QWidget):
    edited = Signal()  # by the user

    def __init__(self, state: CompareState) -> None:
        super().__init__()
        self._state = state
        self.current: tuple[Opened, Entry] | None = None  # what Explore holds
        self.presets = Chooser(
            "Experiment", "Your own comparison, or a published table to run again beside its figures.",
            {_OWN: "Your own comparison"} | PRESET_TITLES, self._choose_preset,
        ).shrinkable()  # fmt: skip
        self.data_list = self._list("Data sets", "data")
        self.method_list = self._list("Methods", "entries")
        self.method_list.itemActivated.connect(lambda: self.edit_entry())
        self.data_menu, self.method_menu, self.set_menu = QMenu(self), QMenu(self), QMenu(self)
        self.benchmarks = BenchmarkMenu("Benchmark", lambda name: self._add_data([Source(name)]), self)
        self.data_menu.aboutToShow.connect(self._fill_data_menu)
        self.method_menu.aboutToShow.connect(self._fill_method_menu)
        self.set_menu.aboutToShow.connect(self._fill_set_menu)
        self.name_set = _menu_button(
            "This is ▾", "Say which published data set the selected one is", self.set_menu
        )
        self.remove_data = tool_button(
            "Remove", "Remove the selected data set", partial(self._remove, "data")
        )
        self.remove_method = tool_button(
            "Remove", "Remove the selected method", partial(self._remove, "entries")
        )
        self.edit_method = tool_button(
            "Edit…", "Change the selected method's settings, or tune it", self.edit_entry
        )
        self._missing = label(role="muted", wrap=True)
        self.download = tool_button("", "Download the public data sets of this table", self.fetch_missing)
        self.protocol = ParameterForm()
        self.protocol.changed.connect(self._set_protocol)
        self.protocol.rejected.connect(state.problem)
        add_data = _menu_button("Add ▾", "Add a data set", self.data_menu)
        add_method = _menu_button("Add ▾", "Add a method", self.method_menu)
        layout = column(
            self.presets,
            row(label("DATA", "section"), STRETCH, self.name_set, add_data, self.remove_data, spacing=4),
            self.data_list,
            self._missing,
            self.download,
            row(
                label("METHODS", "section"),
                STRETCH,
                add_method,
                self.edit_method,
                self.remove_method,
                spacing=4,
            ),
            self.method_list,
            self.protocol,
        )
        layout.setStretchFactor(self.data_list, 2)
        layout.setStretchFactor(self.method_list, 3)
        self.setLayout(layout)
        state.setup_changed.connect(self._show)
        self._show()

    def _list(self, name: str, field: str) -> QListWidget:
        made = QListWidget()
        made.setMinimumHeight(40)
        describe(made, name)
        made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        made.setStyleSheet("QListView::item { padding: 2px; }")
        made.currentRowChanged.connect(self._enable_buttons)
        shortcut = QShortcut(QKeySequence.StandardKey.Delete, made, context=Qt.ShortcutContext.WidgetShortcut)
        shortcut.activated.connect(partial(self._remove, field))
        return made

    def _show(self) -> None:
        setup = self._state.setup
        self.presets.show_value(setup.preset.name if setup.preset else _OWN)
        data = [
            (
                f"{name}  ·  {len(dataset.bags):,} bags"
                + f", {counted(dataset.n_marks, 'mark')}" * bool(dataset.n_marks),
                "\n".join([_size_of(dataset.bags), *dataset.notices]),
            )
            for name, (_, dataset) in setup.data
        ]
        _fill(self.data_list, data)
        _fill(
            self.method_list,
            [
                (entry.title, entry.catalogued.help if entry.catalogued else entry.as_text())
                for entry in setup.entries
            ],
        )
        self._missing.setText(f"Still to add: {', '.join(setup.missing_sets)}.")
        self._missing.setVisible(bool(setup.missing_sets))
        size = megabytes(sum(benchmark.n_bytes for benchmark in setup.downloads))
        self.download.setText(f"Download {counted(len(setup.downloads), 'File')} ({size})")
        self.download.setVisible(bool(setup.downloads))
        self.name_set.setVisible(bool(setup.missing_sets))
        self.protocol.show_settings(_PROTOCOL_FORM, asdict(setup.protocol) | {"n_jobs": self._state.n_jobs})
        self.protocol.show_chosen(_chosen([dataset for _, (_, dataset) in setup.data]))
        self._enable_buttons()

    def _selected(self, field: str) -> Any:
        items = getattr(self._state.setup, field)
        index = (self.data_list if field == "data" else self.method_list).currentRow()
        return items[index] if 0 <= index < len(items) else None

    def _enable_buttons(self) -> None:
        for each in (self.remove_data, self.name_set):
            each.setEnabled(self._selected("data") is not None)
        entry = self._selected("entries")
        self.remove_method.setEnabled(entry is not None)
        self.edit_method.setEnabled(entry is not None and entry.catalogued is not None)

    def _replace(self, field: str, old: object, *new: object) -> None:
        self.edited.emit()
        self._state.replace_item(field, old, new)

    def _remove(self, field: str) -> None:
        if (selected := self._selected(field)) is not None:
            self._replace(field, selected)

    def _choose_preset(self, name: str) -> None:
        self.edited.emit()
        self._state.choose_preset(None if name == _OWN else name)

    def _set_protocol(self, name: str, value: Any) -> None:
        if name == "n_jobs":
            self._state.n_jobs = value
        else:
            self._state.set_protocol(name, value)

    def _add_data(self, data: list[Data]) -> None:
        self.edited.emit()
        self._state.add_data(data)

    def fetch_missing(self) -> None:
        self._add_data([Source(benchmark.name) for benchmark in self._state.setup.downloads])

    def choose_files(self) -> None:
        dialog = QFileDialog(self, "Add data sets", fileMode=QFileDialog.FileMode.ExistingFiles)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setDirectory(preferences.recall("folder"))
        dialog.filesSelected.connect(lambda paths: self._add_data([Source(path) for path in paths]))
        dialog.open()

    def _choose_folder(self) -> None:
        if path := prompts.folder_to_open(self, "Add a folder of slides or pictures"):
            self._add_data([Source(path)])

    def ask_how_to_read(self, source: Source) -> None:
        from mimn_gui.importing.dialog import ImportDialog  # imports pandas

        dialog = ImportDialog(source.location, dict(source.options), self)

        def add() -> None:
            assert dialog.dataset is not None
            self._add_data([(Source(source.location, dialog.options), dialog.dataset)])

        dialog.accepted.connect(add)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _choose_test_set(self, item: tuple[str, Opened], ask: Callable[[QWidget, str], str]) -> None:
        """Ask for a separate test set, which is read as the training data was."""
        if path := ask(self, f"Test set for {item[0]}"):
            source = item[1][0]
            self.edited.emit()
            self._state.add_test_set(item, Source(path, source.options if source and source.is_path else {}))

    def _choose_record(self) -> None:
        if path := prompts.file_to_open(self, "Open a comparison", "Exported comparisons (*.json)"):
            self.edited.emit()
            self._state.open_results(partial(RecordedRun.read, path))

    def _fill_data_menu(self) -> None:
        menu = self.data_menu
        menu.clear()
        _add_action(menu, "Files…", self.choose_files)
        _add_action(menu, "Folder…", self._choose_folder)
        menu.addMenu(self.benchmarks)
        if self.current:
            opened = self.current[0]
            _add_action(menu, f"From Explore: {opened[1].name[:60]}", partial(self._add_data, [opened]))
        menu.addSeparator()
        for name, generator in GENERATORS.items():
            _add_action(menu, generator.title, partial(self._add_data, [Source(name)]))
        menu.addSeparator()
        if (selected := self._selected("data")) is not None:
            for kind, ask in (("File", prompts.file_to_open), ("Folder", prompts.folder_to_open)):
                _add_action(
                    menu,
                    f"Test {kind} for {selected[0][:40]}…",
                    partial(self._choose_test_set, selected, ask),
                )
        _add_action(menu, "Everything from an Exported Run…", self._choose_record)

    def _fill_method_menu(self) -> None:
        menu = self.method_menu
        menu.clear()
        if self.current:
            _add_action(menu, "From Explore, with its settings", partial(self._add_explores, self.current[1]))
        family = None
        for method in methods_for(self._state.setup.target).values():
            if method.family != family:
                menu.addSeparator()
            family = method.family
            _add_action(menu, method.title, partial(self.add_method, method.name, {}), method.help)

    def _fill_set_menu(self) -> None:
        self.set_menu.clear()
        if (selected := self._selected("data")) is not None:
            for name in self._state.setup.missing_sets:
                _add_action(
                    self.set_menu, name, partial(self._replace, "data", selected, (name, selected[1]))
                )

    def add_method(self, method: str, settings: dict[str, Any]) -> None:
        self._replace("entries", None, Entry(method, settings))

    def _add_explores(self, entry: Entry) -> None:
        self._replace("entries", None, replace(entry))  # a copy, since rows are told apart by identity

    def edit_entry(self) -> EntryDialog | None:
        if (entry := self._selected("entries")) is None or entry.catalogued is None:
            return None
        dialog = EntryDialog(entry, self._state.setup.target.kind, self)
        dialog.accepted.connect(lambda: self._replace("entries", entry, dialog.entry))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()
        return dialog


def _chosen(datasets: list[Dataset]) -> dict[str, Any]:
    """What the automatic protocol and workers come to for these data sets."""
    kinds = {"own split" if has_given_split(dataset) else "kfold" for dataset in datasets}
    return (
        {"kind": kinds.pop() if len(kinds) == 1 else VARIES, "n_jobs": affordable_jobs(datasets)}
        if kinds
        else {}
    )


def _size_of(bags: Bags) -> str:
    return f"{len(bags):,} bags, {bags.n_instances:,} instances, {bags.n_features:,} features"


def _menu_button(text: str, name: str, menu: QMenu) -> QToolButton:
    made = tool_button(text, name, lambda: None)
    made.setMenu(menu)
    made.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    menu.setToolTipsVisible(True)
    return made


def _add_action(menu: QMenu, text: str, act: Callable[[], object], help: str = "") -> None:
    action = menu.addAction(text.replace("&", "&&"), lambda: act())
    action.setToolTip(tooltip(help))


def _fill(widget: QListWidget, items: list[tuple[str, str]]) -> None:
    """A new item becomes the selected one, ready to be edited."""
    selected = len(items) - 1 if len(items) == widget.count() + 1 else max(0, widget.currentRow())
    widget.clear()
    for text, help in items:
        QListWidgetItem(text, widget).setToolTip(tooltip(f"{text}\n{help}"))
    widget.setCurrentRow(min(selected, len(items) - 1))
