"""The scene's goal, and how the result on show stands against it."""

from PySide6.QtWidgets import QFrame

from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.kit.widgets import Line, column, label, set_role
from mimn_gui.lessons.state import Lessons


class GoalBox(QFrame):
    """Its owner calls `draw`, since it hides itself where there is no goal."""

    def __init__(self, lessons: Lessons, explorer: Explorer, wrap: bool = False) -> None:
        super().__init__()
        self._lessons, self._explorer, self._wraps = lessons, explorer, wrap
        self.goal, self.standing = label(role="strong", wrap=wrap), Line()
        self.signals = lessons.changed, explorer.panes.shown_changed, explorer.data.choice_changed
        self.setLayout(column(self.goal, self.standing, margin=6, spacing=1))

    def draw(self) -> None:
        standing = self._lessons.standing
        self.setVisible(standing is not None)
        if standing is None:
            return
        self.goal.setText(f"Goal: {standing.goal}")
        whose = "Chosen pane" if self._explorer.panes.several else "Now"
        self.standing.setText(standing.obstacle or f"{whose} {standing.number}  ·  {standing.verdict}")
        if not self._wraps:
            self.standing.setMinimumWidth(self.standing.fontMetrics().horizontalAdvance("x" * 34))
        set_role(self, "met" if standing.met else "card")
