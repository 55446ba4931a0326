"""The scene's goal, how the result on show stands against it, and the way to hand that in."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.kit.widgets import STRETCH, Line, button, column, framed, label, row, set_role, tool_button
from mimn_gui.lessons.goal import Standing, baseline_words
from mimn_gui.lessons.results import Results
from mimn_gui.lessons.state import Lessons


class GoalBox(QFrame):
    """Its owner calls `draw`, since it hides itself where there is no goal."""

    def __init__(self, lessons: Lessons, explorer: Explorer, results: Results, wrap: bool = False) -> None:
        super().__init__()
        self._lessons, self._explorer, self._results, self._wraps = lessons, explorer, results, wrap
        self.goal, self.standing = label(role="strong", wrap=wrap), label(wrap=True) if wrap else Line()
        self.sealed_score = label(role="strong")
        self.hand_in = button("Hand In…", "Score this model on your sealed bags, once", self._ask, "primary")
        self.student = tool_button("", "Work under another name", lessons.ask_for_name, "flat")
        self._lab_row = framed(row(self.hand_in, self.sealed_score, STRETCH, self.student))
        self.signals = (
            lessons.changed,
            lessons.validation.runner.busy_changed,
            results.changed,
            explorer.panes.shown_changed,
            explorer.data.choice_changed,
        )
        self.setLayout(column(self.goal, self.standing, self._lab_row, margin=6, spacing=2))

    def draw(self) -> None:
        lessons, attempt = self._lessons, self._results.current
        standing = None if lessons.asks_for_name else lessons.standing
        self.setVisible(standing is not None)
        if standing is None:
            return
        was_met = attempt is not None and Standing(standing.goal, attempt.value).met
        self.goal.setText(f"Goal: {standing.goal}")
        self.standing.setText(self._in_words(standing, was_met))
        if not self._wraps:
            self.standing.setMinimumWidth(self.standing.fontMetrics().horizontalAdvance("x" * 40))
        set_role(self, "met" if standing.met or was_met else "card")
        handed_in = attempt.hand_in if attempt else None
        self.sealed_score.setText(f"Sealed bags: {handed_in.sealed:.3f}" if handed_in else "")
        self.sealed_score.setVisible(handed_in is not None)
        self._lab_row.setVisible(lessons.sealed is not None)
        self.hand_in.setVisible(handed_in is None)
        self.hand_in.setEnabled(standing.value is not None)
        metrics = self.student.fontMetrics()
        room = metrics.horizontalAdvance("x" * (9 if self._wraps else 18))
        name = metrics.elidedText(lessons.student, Qt.TextElideMode.ElideRight, room)
        self.student.setText(name.replace("&", "&&"))

    def _in_words(self, standing: Standing, was_met: bool) -> str:
        verdict = "✓ Met earlier" if was_met and not standing.met else standing.verdict
        if standing.obstacle:
            return f"{standing.obstacle}  ·  {verdict}" if was_met else verdict
        whose = "Chosen pane" if self._explorer.panes.several else "Now"
        return f"{whose} {standing.number}{baseline_words(standing.goal, standing.baseline)}  ·  {verdict}"

    def _ask(self) -> None:
        from mimn_gui.lessons.hand_in_dialog import HandInDialog  # not needed for the first paint

        if self._results.can_hand_in:
            HandInDialog(self._lessons, self._explorer, self._results, self.window()).open()
