"""How long a job over all pairs of bags will take, and saying so."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from mimn_engine import consent
from mimn_engine.data.bags import Bags
from mimn_engine.errors import MimnError
from mimn_engine.numerics.chunks import bag_batches
from mimn_engine.numerics.threads import thread_count
from mimn_engine.progress import duration_in_words, stage

_BATCH_PAIRS = 1 << 22
_FEWEST_IN_BATCH = 200  # bags, since every batch prepares the others anew
_LONG_SECONDS = 300
_is_foretold = ContextVar("foretold", default=False)

# The nanoseconds for a pair of bags, from their sizes and those of their matrix of instance distances.
PairCost = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Declined(MimnError):
    """The user would not wait for a job."""


def seconds_over_pairs(
    bags: Bags, others: Bags | None, cost: PairCost = lambda n, m, matrix: matrix, in_parallel: bool = True
) -> float:
    """Roughly, on a present-day processor, from the bags' sizes alone."""
    columns = bags if others is None else others
    # Evenly spaced ranks stand for all the sizes.
    n, m = (np.sort(side.sizes)[np.arange(1, 200, 2) * len(side) // 200] * 1.0 for side in (bags, columns))
    matrix = 20 + n[:, None] * m * (1 + 0.005 * bags.instances.itemsize * bags.n_features)
    pairs = len(bags) * len(columns) / (2 if others is None else 1)
    return float(pairs * cost(n[:, None], m, matrix).mean() / 1e9 / (thread_count() if in_parallel else 1))


def in_batches(score: Callable[[Bags], np.ndarray], bags: Bags, n_others: int, seconds: float) -> np.ndarray:
    """`score(bags)`, for a score that compares each bag with many others: a few million pairs at a time."""
    step, parts = max(_FEWEST_IN_BATCH, _BATCH_PAIRS // n_others), []
    if len(bags) <= step:
        return score(bags)
    for done, batch in enumerate(bag_batches(bags, step)):
        with stage(done * step / len(bags), announced("Predicting", seconds)):
            parts.append(score(batch))
    return np.concatenate(parts)


def outline(bags: Bags, chosen: np.ndarray) -> Bags:
    """These bags without their instances, which is all that an estimate needs."""
    return Bags.from_sizes(bags.instances[:0], bags.sizes[chosen])


def foretell(job: str, seconds: float) -> None:
    """Call this before a job starts. If it is long, the user is told, and in the window can decline."""
    if seconds >= _LONG_SECONDS and not _is_foretold.get():
        notice = (
            f"{job} will take {duration_in_words(seconds)}. Fewer or smaller bags would be quicker, "
            "and so would a method that does not compare every pair of bags."
        )
        if not consent.will_wait(notice):
            raise Declined(f"Not started. {notice}")


@contextmanager
def foretold() -> Iterator[None]:
    """For the parts of a job whose whole length the user knows."""
    token = _is_foretold.set(True)
    try:
        yield
    finally:
        _is_foretold.reset(token)


def announced(job: str, seconds: float) -> str:
    """A job's progress message, with its duration if that is long."""
    return job if seconds < 60 else f"{job}: {duration_in_words(seconds)} in all"
