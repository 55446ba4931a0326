"""Passes a signal on at a limited rate, so that side panels leave the time of a frame to the main view."""

from PySide6.QtCore import QObject, QTimer, Signal


class Pacer(QObject):
    """The last of a burst is always passed on."""

    passed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.pending = False
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._catch_up)

    def announce(self, interval_ms: int) -> None:
        """With an interval of 0, at once."""
        self.pending = self._timer.isActive() and interval_ms > 0
        if not self.pending:
            self._timer.start(interval_ms)
            self.passed.emit()

    def _catch_up(self) -> None:
        if self.pending:
            self.announce(self._timer.interval())
