"""Telling the user of a long job before it starts, and letting them decline it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from mimn_engine import consent
from mimn_engine.errors import MimnError
from mimn_engine.progress import duration_in_words

_LONG_SECONDS = 300
_is_confirmed = ContextVar("confirmed", default=False)


class Declined(MimnError):
    """The user would not wait for a job."""


def confirm_if_long(job: str, seconds: float) -> None:
    """Call this before a job starts. If it is long, the user is told, and in the window can decline."""
    if seconds >= _LONG_SECONDS and not _is_confirmed.get():
        notice = (
            f"{job} will take {duration_in_words(seconds)}. Fewer or smaller bags would be quicker, "
            "and so would a method that does not compare every pair of bags."
        )
        if not consent.will_wait(notice):
            raise Declined(f"Not started. {notice}")


@contextmanager
def already_confirmed() -> Iterator[None]:
    """Ask nothing within this block, which is a part of a job that the user has agreed to."""
    token = _is_confirmed.set(True)
    try:
        yield
    finally:
        _is_confirmed.reset(token)


def with_duration(job: str, seconds: float) -> str:
    """A job's progress message, with its duration if that is long."""
    return job if seconds < 60 else f"{job}: {duration_in_words(seconds)} in all"
