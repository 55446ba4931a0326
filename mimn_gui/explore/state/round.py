"""While a slider moves, each round of loading, fitting and framing ends before the next begins."""

from collections.abc import Hashable

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

_LONGEST_MS = 300  # how long the last picture may stay up while its successor is made


class Round(QObject):
    """The models in a round keep their old pictures until all have new ones, and then change together."""

    closing = Signal()  # time to show what the round made
    ended = Signal()  # time to take up the changes made meanwhile

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._done: dict[object, bool] = {}  # by member
        self._timer = QTimer(self, singleShot=True, interval=_LONGEST_MS)
        self._timer.timeout.connect(self._timed_out)
        self._extended = False
        self.matrices: dict[Hashable, np.ndarray] = {}  # such as a kernel's, which its fits share

    @property
    def active(self) -> bool:
        return self._timer.isActive()

    def join(self, member: object) -> None:
        self._done[member] = False
        if not self.active:
            self._extended = False
            self._timer.start()

    def finish(self, member: object) -> None:
        self._done[member] = True
        self._end_if_done()

    def leave(self, member: object) -> None:
        self._done.pop(member, None)
        self._end_if_done()

    def end(self) -> None:
        if self.active:
            self._close()

    def _end_if_done(self) -> None:
        if all(self._done.values()):
            self.end()

    def _timed_out(self) -> None:
        """Several models get twice as long."""
        if len(self._done) > 1 and not self._extended:
            self._extended = True
            self._timer.start()
        else:
            self._close()

    def _close(self) -> None:
        self._timer.stop()
        self._done, self.matrices = {}, {}
        self.closing.emit()
        self.ended.emit()
