"""Takes a student's reason, and then scores the model on show on the sealed bags."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.kit import theme
from mimn_gui.kit.runner import Runner
from mimn_gui.kit.widgets import STRETCH, button, column, label, named, row, set_role
from mimn_gui.lessons.goal import hand_in_words
from mimn_gui.lessons.results import Results
from mimn_gui.lessons.staging import in_words
from mimn_gui.lessons.state import Lessons


class HandInDialog(QDialog):
    def __init__(self, lessons: Lessons, explorer: Explorer, results: Results, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Hand in")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        scene, standing, sealed = lessons.scene, lessons.standing, lessons.sealed
        assert scene is not None and standing is not None and sealed is not None
        self._results, self._goal, self._runner = results, standing.goal, Runner(self)
        explorer.playback.show_end()  # that is the model which is scored, and so the one to picture
        model = in_words(explorer, scene.controls)[1 + explorer.models.index(explorer.model)]
        shortfall = f", which misses the goal of {standing.goal.value:g}" * (not standing.met)
        self.reason = named(QPlainTextEdit(tabChangesFocus=True), "Your reason")
        self.status = label(
            f"It is scored on your {sealed.count:,} sealed bags. You can do that once, and it is final.",
            wrap=True,
        )
        self.hand_in = button("Hand In", "Score this model on the sealed bags", self._start, "primary")
        self.cancel = button("Cancel", "Go on working", self.reject)
        parts = (
            label(model, "strong", wrap=True),
            label(f"{standing.goal.name} {standing.number}{shortfall}.", wrap=True),
            label("Why should this work, where the first model did not?", wrap=True),
            self.reason,
            self.status,
            row(STRETCH, self.cancel, self.hand_in),
        )
        self.setLayout(column(*parts, margin=12, spacing=8, grow=3))
        self.resize(round(480 * theme.current().scale), round(290 * theme.current().scale))
        self.reason.textChanged.connect(self._show_state)
        self._runner.busy_changed.connect(self._show_state)
        self._runner.failed.connect(self.status.setText)
        self.finished.connect(self._runner.cancel)
        self._show_state()

    def _show_state(self) -> None:
        self.hand_in.setEnabled(bool(self.reason.toPlainText().strip()) and not self._runner.busy)

    def _start(self) -> None:
        self._results.hand_in(self.reason.toPlainText().strip(), self._runner, self._show_score)

    def _show_score(self) -> None:
        attempt = self._results.current
        assert attempt is not None and attempt.hand_in is not None
        self.status.setText(f"{hand_in_words(self._goal, attempt.hand_in)}.")
        set_role(self.status, "strong")
        self.reason.setReadOnly(True)
        self.hand_in.hide()
        self.cancel.setText("Close")
        self.cancel.setFocus()
