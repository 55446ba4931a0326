"""In place of the picture, until a student has given the name that decides their bags."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QLineEdit

from mimn_gui.kit.guard import guarded
from mimn_gui.kit.widgets import STRETCH, button, column, label, named, row
from mimn_gui.lessons.state import Lessons

_RULES = (
    "Your name decides your bags, so nobody else has quite the same.\n\n"
    "Try what you like: it is checked by cross-validation. Some of your bags are sealed. "
    "For each goal you hand in one model, with your reason, and only that one is scored on them."
)


@guarded
class NameNotice(QFrame):
    def __init__(self, lessons: Lessons) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._lessons = lessons
        text = label(_RULES, "caption", wrap=True)
        text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.name = named(QLineEdit(placeholderText="Your full name", maxLength=200), "Your full name")
        self.start = button("Start", "Get your own bags", lambda: lessons.sign(self.name.text()), "primary")
        self.start.setEnabled(False)
        self.name.textChanged.connect(lambda name: self.start.setEnabled(bool(name.strip())))
        self.name.returnPressed.connect(self.start.click)
        entry = row(STRETCH, self.name, self.start, STRETCH, grow=1)
        middle = row(STRETCH, column(STRETCH, text, entry, STRETCH, spacing=20), STRETCH, margin=20)
        middle.setStretch(1, 5)
        self.setLayout(middle)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.name.setText(self._lessons.student)
        self.name.selectAll()
        self.name.setFocus()
