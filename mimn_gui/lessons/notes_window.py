"""The speaker's notes and the caption that comes next, for a screen that the room cannot see."""

from collections.abc import Iterable

from PySide6.QtGui import QAction, QGuiApplication, QShowEvent
from PySide6.QtWidgets import QDialog, QWidget

from mimn_gui.kit import theme
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.widgets import STRETCH, Line, button, column, label, named, row
from mimn_gui.lessons.caption_view import FillingCaption
from mimn_gui.lessons.captions import plain_words
from mimn_gui.lessons.state import Lessons


@guarded
class NotesWindow(QDialog):
    def __init__(self, lessons: Lessons, commands: Iterable[QAction], parent: QWidget) -> None:
        """The keys of `commands` work here too, so that a clicker does whichever window has the focus."""
        super().__init__(parent)
        self.setWindowTitle("Speaker notes")
        self.addActions(list(commands))
        self._lessons, self._is_placed = lessons, False
        self.title, self.notes = Line(role="section"), named(FillingCaption(), "Notes")
        self.coming = label(role="muted", wrap=True)
        self.back = button("Back", "The previous scene", lambda: lessons.turn(-1))
        self.next = button("Next", "The next scene", lambda: lessons.turn(1))
        buttons = row(STRETCH, self.back, self.next)
        self.setLayout(column(self.title, self.notes, self.coming, buttons, margin=12, spacing=8, grow=1))
        self.resize(round(420 * theme.current().scale), round(260 * theme.current().scale))
        Follower(self, self.draw, lessons.changed)

    def draw(self) -> None:
        lessons, lesson, scene = self._lessons, self._lessons.lesson, self._lessons.scene
        if lesson is None or scene is None:
            self.hide()
            return
        self.title.setText("  ·  ".join(lessons.heading))
        self.notes.show_caption(scene.notes or "*This scene has no notes.*", 1)
        if (place := lessons.neighbour(1)) is not None:
            self.coming.setText(f"Next lesson: {lessons.course[place]['title']}")
        elif lessons.can_turn(1):
            self.coming.setText(f"Next: {plain_words(lesson.scenes[lessons.index + 1].caption)[:300]}")
        else:
            self.coming.setText("This is the last scene.")
        self.back.setEnabled(lessons.can_turn(-1))
        self.next.setEnabled(lessons.can_turn(1))

    def showEvent(self, event: QShowEvent) -> None:
        """It first opens on another screen than the lesson's, if there is one."""
        super().showEvent(event)
        parent = self.parentWidget()
        others = [each for each in QGuiApplication.screens() if parent and each is not parent.screen()]
        if others and not self._is_placed:
            self._is_placed = True
            self.move(others[0].availableGeometry().center() - self.rect().center())
