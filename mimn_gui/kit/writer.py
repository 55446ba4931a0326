"""Writes files off the GUI thread, in turn. Unlike other jobs, one never supersedes another."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from mimn_gui.kit.runner import Runner


class Writer(QObject):
    status_changed = Signal(str)
    idle = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.runner = Runner(self)
        self.runner.busy_changed.connect(self._next_soon)
        self.runner.progress.connect(self._show_progress)
        self._name = ""
        self._waiting: deque[tuple[str, Callable[[], object], Callable[[], object] | None]] = deque()

    @property
    def busy(self) -> bool:
        return self.runner.busy or bool(self._waiting)

    def write(self, path: str, job: Callable[[], object], then: Callable[[], object] | None = None) -> None:
        self._waiting.append((Path(path).name, job, then))
        self._next()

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
        name, job, then = self._waiting.popleft()

        def written(_: object) -> None:
            self.status_changed.emit(f"Saved {name}.")
            if then is not None:
                then()

        self._name = name
        self.status_changed.emit(f"Saving {name}…")
        self.runner.start(job, written)
