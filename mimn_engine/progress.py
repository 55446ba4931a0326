"""Progress and cancellation for long jobs, without a callback in every signature."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[float | None, str], None]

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
