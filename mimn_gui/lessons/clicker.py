"""A clicker sends Page Up and Page Down, or arrows. They turn scenes wherever the focus is, bar typing."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QWidget

from mimn_gui.kit.guard import guarded
from mimn_gui.lessons.state import Lessons

_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
_VERTICAL = (Qt.Key.Key_Up, Qt.Key.Key_Down)
_ACROSS = (Qt.Key.Key_Left, Qt.Key.Key_Right)


def keys_for(by: int, editing: bool, presenting: bool) -> list[str]:
    """Away from the projector, Up and Down stay with sliders and lists."""
    page, across, vertical = ("PgDown", "Right", "Down") if by > 0 else ("PgUp", "Left", "Up")
    return [page] if editing else [page, across, vertical] if presenting else [page, across]


@guarded
class Clicker(QObject):
    """The menu's keys come before those of any control but a text box. This deals with the boxes."""

    def __init__(self, lessons: Lessons, *panels: QWidget) -> None:
        """`panels` hold the scenes' controls."""
        super().__init__(panels[0])
        self._lessons, self._panels = lessons, panels
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusChanged.connect(self._watch)
        lessons.leaving.connect(self._end_typing)  # or a half-typed value would land in the next scene

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QKeyEvent) and self._lessons.scene):
            return False
        if event.type() == QEvent.Type.KeyRelease and event.key() in _ENTER:
            self._end_typing()
        is_typing = self._lessons.editing or (isinstance(watched, QLineEdit) and watched.isModified())
        is_shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        is_ours = event.key() in _VERTICAL or (event.key() in _ACROSS and is_shifted and not is_typing)
        return event.type() == QEvent.Type.ShortcutOverride and bool(is_ours)

    def _watch(self, before: QWidget | None, now: QWidget | None) -> None:
        if now is not None and self._is_a_scenes_box(now):
            now.installEventFilter(self)

    def _end_typing(self) -> None:
        if self._is_a_scenes_box(box := self._panels[0].window().focusWidget()):
            box.clearFocus()

    def _is_a_scenes_box(self, widget: QWidget) -> bool:
        return isinstance(widget, QLineEdit) and any(panel.isAncestorOf(widget) for panel in self._panels)
