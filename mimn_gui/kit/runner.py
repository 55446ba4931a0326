"""One life cycle for every background job: start, report, finish, fail or be superseded."""

import inspect
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QThread, QTimer, Signal

from mimn_engine.errors import MimnError
from mimn_engine.progress import Cancelled, watching
from mimn_gui.kit.frame_priority import BEAT_MS, frame_priority
from mimn_gui.kit.guard import guarded

DELIVERY_MS = 25

# Held while libraries are preloaded: two threads that import one package can each get half of it.
importing = threading.Lock()
# Destroying a running QThread aborts the process, so each is kept here until it has ended.
_alive: set["_JobThread"] = set()


@guarded
class _JobThread(QThread):
    def __init__(self, job: Callable[[], Any]) -> None:
        super().__init__()
        self.job: Callable[[], Any] | None = job
        self.cancelled = False
        self.ended = False
        self.items: deque[Any] = deque()
        self.latest: tuple[float | None, str] | None = None
        self.result: Any = None
        self.error: BaseException | None = None

    def run(self) -> None:
        try:
            with importing:
                job, self.job = self.job, None
            assert job is not None
            with watching(self._watch):
                self._watch(None, "")
                result = job()
                self.result = self._drain(result) if inspect.isgenerator(result) else result
        except Cancelled:
            pass
        except MemoryError:
            self.error = MimnError("There is not enough memory for that. Use fewer bags or features.")
        except Exception as error:
            self.error = error
        self.ended = True

    def _drain(self, steps: Any) -> Any:
        try:
            while not self.cancelled:
                self.items.append(next(steps))
                frame_priority.wait_while_drawing()
        except StopIteration as end:
            return end.value
        finally:
            steps.close()

    def _watch(self, fraction: float | None, message: str) -> None:
        if self.cancelled:
            raise Cancelled
        frame_priority.wait_while_stalling()
        if fraction is not None or message:
            self.latest = (fraction, message)


class Runner(QObject):
    """Runs one job at a time on a QThread. Callbacks and signals arrive on the GUI thread.

    A job reports progress and notices cancellation through `mimn_engine.progress.report`. Once it is
    cancelled or superseded, nothing more is heard from it.
    """

    progress = Signal(object, str)  # a fraction or None, and a message
    busy_changed = Signal(bool)
    failed = Signal(str)  # a MimnError's message, for jobs started without `on_error`

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._thread: _JobThread | None = None
        self._callbacks: tuple[Any, Any, Any] = (None, None, None)
        # One redraw per signal would leave the window behind a quick job, so items wait for a timer.
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._deliver)
        self._pulse = QTimer(self, interval=BEAT_MS)
        self._pulse.timeout.connect(frame_priority.beat)

    @property
    def busy(self) -> bool:
        return self._thread is not None

    def start(
        self,
        job: Callable[[], Any],
        on_done: Callable[[Any], object] | None = None,
        on_error: Callable[[MimnError], object] | None = None,
        on_items: Callable[[list[Any]], object] | None = None,
        delivery_ms: int = DELIVERY_MS,
    ) -> None:
        """Run `job`, superseding any earlier one. If it is a generator, `on_items` gets batches of its items.

        An error other than `MimnError` is also raised again on the GUI thread, where the app reports it.
        """
        was_busy = self.busy
        self._let_go()
        self._thread, self._callbacks = _JobThread(job), (on_done, on_error, on_items)
        _alive.add(self._thread)
        self._thread.finished.connect(self._thread_ended)
        frame_priority.beat()
        self._pulse.start()
        self._thread.start()
        self._timer.start(delivery_ms)
        if not was_busy:
            self.busy_changed.emit(True)

    def cancel(self) -> None:
        """Return at once; the thread ends at its next `report`."""
        if self.busy:
            self._let_go()
            self.busy_changed.emit(False)

    def shutdown(self) -> None:
        """Cancel, and wait until every cancelled job has ended."""
        self.cancel()
        for thread in [thread for thread in _alive if thread.cancelled]:
            thread.wait()
            _alive.discard(thread)

    def _let_go(self) -> None:
        if self._thread is not None:
            self._thread.cancelled = True
        self._thread, self._callbacks = None, (None, None, None)
        self._timer.stop()
        self._pulse.stop()

    def _deliver(self) -> None:
        if (thread := self._thread) is None:
            return
        on_items = self._callbacks[2]
        if (latest := thread.latest) is not None:
            thread.latest = None
            self.progress.emit(*latest)
        items = [thread.items.popleft() for _ in range(len(thread.items))]
        if items and on_items and thread is self._thread:
            on_items(items)

    def _thread_ended(self) -> None:
        ended = [thread for thread in _alive if thread.cancelled and thread.ended]
        _alive.difference_update(thread for thread in ended if thread.wait())
        if (thread := self._thread) is None or not thread.ended:
            return
        self._deliver()
        if thread is not self._thread:
            return
        thread.wait()
        _alive.discard(thread)
        on_done, on_error, _ = self._callbacks
        self.cancel()
        if (error := thread.error) is not None:
            known = error if isinstance(error, MimnError) else MimnError(f"Unexpected error: {error!r}")
            on_error(known) if on_error else self.failed.emit(str(known))
            if known is not error:
                raise error
        elif on_done:
            on_done(thread.result)


def running_threads() -> int:
    return sum(thread.isRunning() for thread in _alive)


def end_all_threads() -> None:
    """For the end of the program, whichever runner started them."""
    for thread in _alive:
        thread.cancelled = True
    for thread in _alive:
        thread.wait()
    _alive.clear()
