"""Writes files off the GUI thread, in turn. Unlike other jobs, one never supersedes another."""

from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from mimn_gui.kit.runner import Runner


class _Order(NamedTuple):
    name: str
    job: Callable[[], object]
    then: Callable[[], object] | None
    may_stop: bool


class Writer(QObject):
    status_changed = Signal(str)
    idle = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.runner = Runner(self)
        self.runner.busy_changed.connect(self._next_soon)
        self.runner.progress.connect(self._show_progress)
        self._name, self._may_stop = "", False
        self._waiting: deque[_Order] = deque()

    @property
    def busy(self) -> bool:
        return self.runner.busy or bool(self._waiting)

    def write(
        self,
        path: str,
        job: Callable[[], object],
        then: Callable[[], object] | None = None,
        may_stop: bool = False,
    ) -> None:
        """`may_stop` is for a long export, of which nothing is lost that could not be made again."""
        self._waiting.append(_Order(Path(path).name, job, then, may_stop))
        self._next()

    def stop(self) -> None:
        """Give up the jobs that may be stopped. The others are still written."""
        self._waiting = deque(order for order in self._waiting if not order.may_stop)
        if self.runner.busy and self._may_stop:
            self.runner.cancel()
            self.status_changed.emit(f"Stopped saving {self._name}.")

    def _show_progress(self, fraction: float | None, _: str) -> None:
        self.status_changed.emit(f"Saving {self._name}… {fraction or 0:.0%}")

    def _next_soon(self) -> None:
        QTimer.singleShot(0, self, self._next)

    def _next(self) -> None:
        if self.runner.busy:
            return
        if not self._waiting:
            self.idle.emit()
            return
        name, job, then, self._may_stop = self._waiting.popleft()

        def written(_: object) -> None:
            self.status_changed.emit(f"Saved {name}.")
            if then is not None:
                then()

        self._name = name
        self.status_changed.emit(f"Saving {name}…")
        self.runner.start(job, written)
