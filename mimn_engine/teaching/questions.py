"""Which instances to ask the user about."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from mimn_engine.data.marks import count_marks
from mimn_engine.progress import report
from mimn_engine.teaching.opinion import Opinion

_TURNS = (
    "painted",
    "ignored",
    "doubtful",
    "doubtful",
    "ignored",
    "painted",
    "doubtful",
    "ignored",
    "doubtful",
)
_CANDIDATES = 150


def questions(opinion: Opinion) -> Iterator[int]:
    """The rows of unmarked instances in positive bags, each chosen as if those before it had been answered.

    Doubtful ones alone would never lead away from a wrong concept. So they take turns with kinds that only
    positive bags hold and no mark has reached: one that the model paints, or one that it ignores.
    """
    sample, chances = opinion.sample, opinion.chances
    is_free = opinion.is_unknown
    stakes = {"doubtful": chances * (1 - chances), "painted": np.square(opinion.novelty) * chances / 4}
    for turn in count(count_marks(sample.marks)):
        if not is_free.any():
            return
        report()
        if (kind := _TURNS[turn % len(_TURNS)]) == "ignored":
            promise = np.square(opinion.novelty * opinion.variances) * (1 - chances)
            index = int(np.where(is_free, promise, -1).argmax())
        else:
            index = _most_settling(opinion, stakes[kind] + 1e-9, is_free)
        yield int(sample.rows[index])
        is_free[index] = False
        opinion.expect_answer(index)


def _most_settling(opinion: Opinion, stakes: np.ndarray, is_free: np.ndarray) -> int:
    """The instance whose answer would most lower the variance of those with much at stake."""
    weights, free = opinion.sample.weights[: len(stakes)], np.flatnonzero(is_free)
    waits = np.random.default_rng(0).exponential(size=len(stakes)) / (weights * stakes)
    candidates = free[np.argsort(waits[free])[:_CANDIDATES]]
    settled = (weights * np.square(stakes)) @ np.square(opinion.covariances(candidates))
    return int(candidates[np.argmax(settled / (opinion.variances + 1 / stakes)[candidates])])
