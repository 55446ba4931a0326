"""Jobs give way to the GUI thread, which would draw at half its speed if it shared the interpreter lock."""

import threading
import time

from PySide6.QtCore import QTimer

_LONGEST_WAIT_SECONDS = 0.02
_STALL_SECONDS = 0.025


class _FramePriority:
    def __init__(self) -> None:
        self._resting = threading.Event()
        self._resting.set()
        self._began = 0.0

    def begin_drawing(self) -> None:
        """The frame lasts until timers run again, which is after the layout and painting that it asks for."""
        if self._resting.is_set():
            self._began = time.monotonic()
            self._resting.clear()
            QTimer.singleShot(1, self._resting.set)

    def wait_while_drawing(self) -> None:
        """Between a job's items, where waiting is not counted in its time."""
        self._resting.wait(_LONGEST_WAIT_SECONDS)

    def wait_while_stalling(self) -> None:
        """In the middle of a job's work, so only for a frame that is taking unusually long."""
        if _STALL_SECONDS < time.monotonic() - self._began < 8 * _STALL_SECONDS:
            self.wait_while_drawing()


frame_priority = _FramePriority()
