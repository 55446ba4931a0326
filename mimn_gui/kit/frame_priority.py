"""Jobs give way to the GUI thread, which would draw at half its speed if it shared the interpreter lock."""

import threading
import time

from PySide6.QtCore import QTimer

BEAT_MS = 10
_LONGEST_WAIT_SECONDS = 0.02
_LONG_SECONDS = 0.03  # without a beat, after which the GUI thread counts as stalled
_LONGEST_STALL_SECONDS = 0.2  # after which the GUI thread may well be waiting for the job


class _FramePriority:
    def __init__(self) -> None:
        self._resting = threading.Event()
        self._resting.set()
        self._beaten = 0.0
        self._beats = threading.Condition()

    def begin_drawing(self) -> None:
        """The frame lasts until timers run again, which is after the layout and painting that it asks for."""
        if self._resting.is_set():
            self._resting.clear()
            QTimer.singleShot(1, self._resting.set)

    def beat(self) -> None:
        """A timer calls this while a job runs. Silence means that the GUI thread is hard at work."""
        with self._beats:
            self._beaten = time.monotonic()
            self._beats.notify_all()

    def expect_stall(self) -> None:
        """Jobs wait from now on, and not only once it has proved long."""
        self._beaten = min(self._beaten, time.monotonic() - _LONG_SECONDS)

    def wait_while_drawing(self) -> None:
        """Between a job's items, where waiting is not counted in its time."""
        self._resting.wait(_LONGEST_WAIT_SECONDS)

    def wait_while_stalling(self) -> None:
        """In the middle of a job's work."""
        if _LONG_SECONDS < (silence := time.monotonic() - self._beaten) < _LONGEST_STALL_SECONDS:
            with self._beats:
                self._beats.wait(_LONGEST_STALL_SECONDS - silence)


frame_priority = _FramePriority()
