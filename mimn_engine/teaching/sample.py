"""The instances on which teaching works: all of them, or on large data those that matter and some others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.marks import NO_MARK
from mimn_engine.numerics.decisions import highest

_WORK = 3_000_000_000  # rows × features², in each of a sample's two parts
_FEWEST_ROWS, _MOST_ROWS = 1000, 8000
_CHECKED = 200  # negative instances
_MARK_WEIGHT = 5.0


@dataclass(frozen=True, eq=False)
class Sample:
    """The first `n_open` are marked, or in a positive bag, or stand for the negative bags in an `Opinion`."""

    rows: np.ndarray
    weights: np.ndarray  # for how many instances each stands
    marks: np.ndarray
    in_positive: np.ndarray
    n_open: int

    @classmethod
    def of(cls, bags: Bags, labels: np.ndarray, marks: np.ndarray | None, scores: np.ndarray) -> "Sample":
        marks = np.full(bags.n_instances, NO_MARK, np.int8) if marks is None else marks
        in_positive, is_marked = bags.spread(labels == 1), marks != NO_MARK
        limit = int(np.clip(_WORK // bags.n_features**2, _FEWEST_ROWS, _MOST_ROWS))
        marked = np.flatnonzero(is_marked)
        kept = _some(marked, limit)
        unknown, negative = (
            _highest_and_some(np.flatnonzero(part & ~is_marked), scores, limit)
            for part in (in_positive, ~in_positive)
        )
        # The first few are drawn as if from all the negative bags' instances.
        order = np.argsort(np.random.default_rng(0).exponential(size=len(negative[0])) / negative[1])
        rows = np.concatenate([kept, unknown[0], negative[0][order]])
        weights = np.concatenate(
            [np.full(len(kept), len(marked) / max(len(kept), 1)), unknown[1], negative[1][order]]
        )
        return cls(
            rows,
            weights,
            marks[rows],
            in_positive[rows],
            len(kept) + len(unknown[0]) + min(len(order), _CHECKED),
        )

    @cached_property
    def certainties(self) -> np.ndarray:
        """How much each one's label counts: more for a mark than for a guess."""
        return np.where(self.marks == NO_MARK, 1, _MARK_WEIGHT)

    @cached_property
    def contrast(self) -> np.ndarray:
        """Weights that add up to 1 in the positive bags, and to −1 in the negative ones."""
        totals = np.bincount(self.in_positive, self.weights) * [-1, 1]
        return self.weights / totals[self.in_positive.astype(np.intp)]


def _highest_and_some(rows: np.ndarray, scores: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Some of the rows and their weights. An even sample would miss rare positive instances."""
    if len(rows) <= limit:
        return rows, np.ones(len(rows))
    top = highest(scores[rows], limit // 2)
    others = _some(np.delete(rows, top), limit - len(top))
    weights = np.repeat([1, (len(rows) - len(top)) / len(others)], [len(top), len(others)])
    return np.concatenate([rows[top], others]), weights


def _some(rows: np.ndarray, limit: int) -> np.ndarray:
    return (
        rows if len(rows) <= limit else np.sort(np.random.default_rng(0).choice(rows, limit, replace=False))
    )
