"""Progress and cancellation for long jobs, without a callback in every signature."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
Watcher = Callable[[float | None, str], None]

WAIT_SECONDS = 0.02  # between chances to stop, for a job that only waits

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


class Cancelled(BaseException):
    """Raised by a watcher to stop a job. Not an `Exception`, so that no handler takes it for a failure."""


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Send each `report` made inside the block, on this thread, to `watcher(fraction, message)`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(fraction: float | None = None, message: str = "") -> None:
    """Say how far the job is, and give the watcher its chance to raise `Cancelled`.

    Long loops call this about every 100 ms or more often; with no arguments it only offers to stop.
    """
    watcher = _watcher.get()
    if watcher is not None:
        watcher(fraction, message)


def stage(fraction: float | None = None, message: str = "") -> AbstractContextManager[None]:
    """Inside the block, report this in place of its parts' own progress, which starts from 0 many times."""
    outside = copy_context()
    return watching(lambda *_: outside.run(report, fraction, message))


def awaited(future: "Future[T]") -> T:
    """Its result, with chances to stop while waiting for it."""
    from concurrent.futures import wait  # not needed for the window's first paint

    while not wait([future], WAIT_SECONDS).done:
        report()
    return future.result()


@contextmanager
def taking_turns(lock: threading.Lock) -> Iterator[None]:
    """Hold the lock, with chances to stop while waiting for it."""
    while not lock.acquire(timeout=WAIT_SECONDS):
        report()
    try:
        yield
    finally:
        lock.release()


def in_chunks(length: int, step: int, message: str | None = None) -> Iterator[slice]:
    """Slices of at most `step` that cover `length` items, with a chance to stop before each.

    With a `message`, the share that is done is reported too.

    >>> [(chunk.start, chunk.stop) for chunk in in_chunks(5, 2)]
    [(0, 2), (2, 4), (4, 5)]
    """
    step = max(1, step)
    for start in range(0, length, step):
        report() if message is None else report(start / length, message)
        yield slice(start, min(start + step, length))


def duration_in_words(seconds: float) -> str:
    """Such as "about 3 hours"."""
    units = ((86400, "days"), (3600, "hours"), (60, "minutes"))
    length, name = next((unit for unit in units if seconds >= 1.5 * unit[0]), (1, "seconds"))
    return f"about {max(2, round(seconds / length)):,} {name}"
