"""Marks in bulk: to and from a table, or from the data's true labels."""

from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.summary import counted
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.marks import NO_MARKS, Marks
from mimn_gui.kit import prompts
from mimn_gui.kit.runner import Runner
from mimn_gui.kit.writer import Writer


class MarkFiles(QObject):
    """`mark_tables` is imported by the jobs, since it is slow to load."""

    def __init__(self, explorer: Explorer, writer: Writer, window: QWidget) -> None:
        super().__init__(window)
        self._explorer, self._writer, self._window = explorer, writer, window
        self.runner = Runner(self)
        self.runner.failed.connect(explorer.report_failure)
        explorer.data.changed.connect(self.runner.cancel)  # its rows would be those of other bags

    def ask_to_export(self) -> None:
        dataset = self._explorer.data.marks.on(self._explorer.data.current.dataset)

        def write() -> None:
            from mimn_engine.mark_tables import save_marks

            save_marks(dataset, path)

        if path := prompts.file_to_save(self._window, "Export marks", "marks", {".csv": "CSV table"}):
            self._writer.write(path, write)

    def ask_to_import(self) -> None:
        def read(dataset: Dataset) -> Dataset:
            from mimn_engine.mark_tables import load_marks

            return load_marks(dataset, path)

        if path := prompts.file_to_open(self._window, "Import marks"):
            self._add(read)

    def use_truth(self) -> None:
        def read(dataset: Dataset) -> Dataset:
            from mimn_engine.mark_tables import marks_from_truth

            return marks_from_truth(dataset)

        self._add(read)

    def _add(self, read: Callable[[Dataset], Dataset]) -> None:
        """They join the marks that there are, in one step that can be undone."""
        dataset = NO_MARKS.on(self._explorer.data.current.dataset)

        def arrived(marks: Marks) -> None:
            if self._explorer.marking.mark(marks.rows, marks.labels) or not marks:
                self._writer.status_changed.emit(f"Marked {counted(len(marks), 'instance')}.")

        self.runner.start(lambda: Marks.of(read(dataset).marks), arrived)
