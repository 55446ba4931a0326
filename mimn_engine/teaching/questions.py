"""Which instances to ask the user about."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from mimn_engine.data.marks import NO_MARK
from mimn_engine.progress import report
from mimn_engine.teaching.opinion import Opinion

_EXPLORES_EVERY = 3
_CANDIDATES = 150


def questions(opinion: Opinion) -> Iterator[int]:
    """The rows of unmarked instances in positive bags, each chosen as if those before it had been answered.

    Most settle as much doubt as they can. Every third tries a kind that only positive bags hold and that the
    model ignores, or it could never leave a wrong concept.
    """
    sample, chances = opinion.sample, opinion.chances
    is_free = sample.marks[: sample.n_open] == NO_MARK
    for turn in count(int(np.count_nonzero(~is_free))):
        if not is_free.any():
            return
        report()
        if turn % _EXPLORES_EVERY == 1:
            promise = np.square(opinion.novelty * opinion.variances) * (1 - chances)
            index = int(np.where(is_free, promise, -1).argmax())
        else:
            index = _most_settling(opinion, chances * (1 - chances) + 1e-9, is_free)
        yield int(sample.rows[index])
        is_free[index] = False
        opinion.expect_answer(index)


def _most_settling(opinion: Opinion, doubts: np.ndarray, is_free: np.ndarray) -> int:
    """The instance whose answer would most lower the variance of the others' chances."""
    weights, free = opinion.sample.weights[: len(doubts)], np.flatnonzero(is_free)
    waits = np.random.default_rng(0).exponential(size=len(doubts)) / (weights * doubts)
    candidates = free[np.argsort(waits[free])[:_CANDIDATES]]
    settled = (weights * np.square(doubts)) @ np.square(opinion.covariances(candidates))
    return int(candidates[np.argmax(settled / (opinion.variances + 1 / doubts)[candidates])])
