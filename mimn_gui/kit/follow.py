"""How a widget keeps up with the state."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QTimer, SignalInstance
from PySide6.QtWidgets import QWidget

from mimn_gui.kit import theme
from mimn_gui.kit.frame_priority import frame_priority
from mimn_gui.kit.guard import guarded


@guarded
class Follower(QObject):
    """Calls `draw` once for any burst of the signals, and only while the widget can be seen."""

    def __init__(self, widget: QWidget, draw: Callable[[], object], *signals: SignalInstance) -> None:
        super().__init__(widget)
        self._widget, self._draw, self._behind = widget, draw, True
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self.catch_up)
        widget.installEventFilter(self)
        for signal in (*signals, theme.changes.changed):
            signal.connect(self.invalidate)

    def invalidate(self) -> None:
        self._behind = True
        self._timer.start()

    @property
    def due(self) -> bool:
        return self._behind and self._widget.isVisible()

    def catch_up(self) -> None:
        if self.due:
            self._behind = False
            frame_priority.begin_drawing()
            self._draw()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            self.catch_up()
        return False


def due_in(widget: QWidget) -> list[Follower]:
    return [follower for follower in widget.findChildren(Follower) if follower.due]
