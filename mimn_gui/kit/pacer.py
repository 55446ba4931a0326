"""Passes a signal on at a limited rate, so that side panels leave the time of a frame to the main view."""

from PySide6.QtCore import QObject, QTimer, Signal

_INTERVAL_MS = 100


class Pacer(QObject):
    """The last of a burst is always passed on."""

    passed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.pending = False
        self._timer = QTimer(self, singleShot=True, interval=_INTERVAL_MS)
        self._timer.timeout.connect(self._catch_up)

    def announce(self, urgent: bool) -> None:
        self.pending = self._timer.isActive() and not urgent
        if not self.pending:
            self._timer.start()
            self.passed.emit()

    def _catch_up(self) -> None:
        if self.pending:
            self.announce(urgent=True)
