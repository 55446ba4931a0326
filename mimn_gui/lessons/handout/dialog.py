"""Asks whether a hand-out is to hold a student's results, and stays open, with Cancel, while it is made."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QLineEdit, QWidget

from mimn_engine.errors import MimnError
from mimn_engine.outputs import check_output, write_text
from mimn_engine.progress import report
from mimn_gui.kit import prompts, theme
from mimn_gui.kit.runner import Runner
from mimn_gui.kit.widgets import STRETCH, Progress, button, column, label, named, row
from mimn_gui.lessons.handout.film import film
from mimn_gui.lessons.handout.page import Student, page
from mimn_gui.lessons.lesson import Lesson
from mimn_gui.lessons.results import Results


class HandoutDialog(QDialog):
    written = Signal(str)  # a notice

    def __init__(self, lesson: Lesson, results: Results, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export hand-out")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._lesson, self._results, self._runner = lesson, results, Runner(self)
        results.note()
        self.with_results = QCheckBox("Include my results")
        self.with_results.setChecked(bool(results.of(lesson)))
        self.name = named(QLineEdit(placeholderText="Your name", maxLength=200), "Your name")
        attempts = results.of(lesson)
        self.name.setText(next((each.student for each in attempts.values() if each.student), ""))
        self.name.setReadOnly(bool(self.name.text()))  # it decided the bags
        self.status, self.progress = label(wrap=True), Progress()
        self.export = button("Export…", "Choose the file, and make the page", self._start, "primary")
        self.export.setDefault(True)
        self.cancel = button("Cancel", "Write nothing", self.reject)
        sealed = [index for index, scene in enumerate(lesson.scenes) if scene.is_sealed]
        missing = [str(index + 1) for index in sealed if not (index in attempts and attempts[index].hand_in)]
        if attempts and missing:
            self.status.setText(f"You have handed nothing in for scene {', '.join(missing)}.")
        about = f"“{lesson.title}” as one web page that needs no network, with its captions and animations."
        parts = (label(about, wrap=True), self.with_results, self.name, STRETCH, self.status, self.progress)
        self.setLayout(column(*parts, row(STRETCH, self.cancel, self.export), margin=12, spacing=8))
        for part in (self.with_results, self.name):
            part.setVisible(any(scene.goal for scene in lesson.scenes))
        self.setMinimumWidth(round(400 * theme.current().scale))
        self.with_results.toggled.connect(self._show_state)
        self._runner.busy_changed.connect(self._show_state)
        self._runner.progress.connect(self._progressed)
        self.finished.connect(self._runner.cancel)
        self._show_state()
        # On the checkbox, the space in a name would untick it.
        (self.name if self.with_results.isChecked() and not self.name.text() else self.export).setFocus()
        self.with_results.toggled.connect(lambda wanted: self.name.setFocus() if wanted else None)

    def _show_state(self) -> None:
        busy = self._runner.busy
        self.progress.setVisible(busy)
        self.export.setEnabled(not busy)
        self.with_results.setEnabled(not busy)
        self.name.setEnabled(not busy and self.with_results.isChecked())

    def _progressed(self, fraction: float | None, message: str) -> None:
        self.status.setText(f"{message}…")
        self.progress.show_share(fraction or 0)

    def _start(self) -> None:
        lesson, name = self._lesson, self.name.text().strip()
        student = Student(name, self._results.of(lesson)) if self.with_results.isChecked() else None
        suggested = f"{lesson.title} - {name}" if student and name else lesson.title
        if not (path := prompts.file_to_save(self, "Export hand-out", suggested, {".html": "Web page"})):
            return

        def write() -> list[int]:
            check_output(path)
            films = film(lesson, student.solved_in(lesson) if student else ())
            text = page(lesson, films, student)
            report()
            write_text(path, text)
            return [number for number, each in enumerate(films, 1) if each.problem]

        def written(blank: list[int]) -> None:
            self._results.unsaved -= set(student.attempts.values() if student else ())
            self.written.emit("Saved the hand-out.")
            if not blank:
                self.accept()
                return
            self.status.setText(
                f"Saved, but with no picture for scene {', '.join(map(str, blank))}. The page says why."
            )
            self.cancel.setText("Close")

        def failed(error: MimnError) -> None:
            self.status.setText(str(error))

        self.cancel.setText("Cancel")
        self._runner.start(write, written, failed)
