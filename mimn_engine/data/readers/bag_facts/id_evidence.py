"""Whether bags that share a value belong together, as a patient's do, or merely agree, as in their age.

An id makes many small sets, whose bags are alike while those of neighbouring values are not.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.classes import natural_order
from mimn_engine.data.readers.facts import Fact

_BEYOND_CHANCE = 4.0  # standard deviations, for a single candidate
_AGREEING = 0.8  # the likeness of labels that follow the sets, but for a few bags
_TREND = 0.6  # of the likeness within sets: what neighbouring sets have where the values' order matters
_SMALL = 12  # bags in a set
_FEW_PAIRS = 15  # of bags in one set: so few cannot show a likeness
_FEWEST_SETS, _FEWEST_SETS_OF_A_CLASS = 4, 3
_MOST_FEATURES, _MOST_ROWS = 64, 256  # of each bag


@dataclass(frozen=True)
class Likeness:
    """The mean cosine of pairs of bags, which is 0 by chance and at most 1."""

    within: float  # of the pairs in one set, on average over the sets
    z: float  # of all those pairs, in standard deviations of chance
    neighbours: float  # of the pairs in sets of neighbouring values

    @classmethod
    def of(cls, directions: np.ndarray, sets: np.ndarray) -> "Likeness":
        """`directions` has a row for each bag. The sets are numbered from 0 in the order of their values."""
        sizes = np.bincount(sets)
        order, starts, pairs = np.argsort(sets), np.cumsum(sizes) - sizes, sizes * (sizes - 1) // 2
        spread = float(np.linalg.norm(directions.T @ directions)) / len(sets)  # of one pair's cosine
        if not pairs.any() or not spread or len(sizes) < 2:
            return cls(0, 0, 0)
        sums = np.add.reduceat(directions[order], starts)
        totals = (np.square(sums).sum(axis=1) - np.bincount(sets, np.square(directions).sum(axis=1))) / 2
        within = np.mean(totals[pairs > 0] / pairs[pairs > 0])
        neighbours = np.mean((sums[1:] * sums[:-1]).sum(axis=1) / (sizes[1:] * sizes[:-1]))
        return cls(float(within), float(totals.sum() / math.sqrt(pairs.sum()) / spread), float(neighbours))

    def marks_ids(self, n_candidates: int) -> bool:
        return self.is_beyond_chance(n_candidates) and self.neighbours < _TREND * self.within

    def is_beyond_chance(self, n_candidates: int) -> bool:
        return self.z > math.sqrt(_BEYOND_CHANCE**2 + 2 * math.log(n_candidates))


class Sets:
    """How one fact divides the bags. Those without a value are in no set."""

    def __init__(self, fact: Fact, among: np.ndarray) -> None:
        """Gather the fact's sets of bags, counting only the bags with the indices `among`."""
        codes, self._names = fact.sets
        self.bags = among[codes[among] >= 0]
        self._present, self.codes = np.unique(codes[self.bags], return_inverse=True)
        self.sizes = np.bincount(self.codes)

    @cached_property
    def ranks(self) -> np.ndarray:
        """`codes`, renumbered in the natural order of the sets' values."""
        keys = [natural_order(self._names[code]) for code in self._present.tolist()]
        return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))[self.codes]

    @property
    def are_small(self) -> bool:
        """Whether the average bag is in a small set, and there are at least as many sets as that has bags."""
        return bool(self.sizes @ self.sizes <= min(_SMALL, len(self.sizes)) * len(self.codes))

    @property
    def are_too_small_to_judge(self) -> bool:
        return bool(self.sizes @ (self.sizes - 1) <= 2 * _FEW_PAIRS)

    @property
    def could_be_groups(self) -> bool:
        """A value that many of the bags share names their class or their study, or is a count of nothing."""
        return _FEWEST_SETS <= len(self.sizes) < len(self.codes) and 3 * self.sizes.max() <= len(self.codes)

    def suffice_for(self, classes: np.ndarray) -> bool:
        """Whether each class has sets enough to be both learned and tested, as far as it has the bags."""
        in_sets = np.bincount(classes[self.bags], minlength=classes.max() + 1)
        pairs = np.unique(classes[self.bags] * len(self.sizes) + self.codes)
        totals = np.bincount(classes)
        groups = np.bincount(pairs // len(self.sizes), minlength=len(totals)) + totals - in_sets
        return bool((groups >= np.minimum(_FEWEST_SETS_OF_A_CLASS, totals // _FEWEST_SETS_OF_A_CLASS)).all())


@dataclass(frozen=True)
class Evidence:
    """How alike the bags of one set are, in their features and in their labels."""

    sets: Sets
    means: Callable[[], np.ndarray]  # gives `bag_means`, which take a pass over the data
    classes: np.ndarray  # per bag
    n_candidates: int  # that were tried, of which one may pass by luck

    @cached_property
    def labels(self) -> Likeness:
        return Likeness.of(_directions(self._indicators), self.sets.ranks)

    @cached_property
    def features(self) -> Likeness:
        """Beyond what the bags of a class have in common, which says nothing of patients."""
        means, indicators = self.means()[self.sets.bags], self._indicators
        of_classes = indicators.T @ means / indicators.sum(axis=0)[:, None]
        return Likeness.of(_directions(means - indicators @ of_classes), self.sets.ranks)

    @property
    def _indicators(self) -> np.ndarray:
        classes = self.classes[self.sets.bags]
        return 1.0 * (classes[:, None] == np.unique(classes))

    @property
    def labels_follow(self) -> bool:
        return self.labels.within >= _AGREEING and self.labels.is_beyond_chance(self.n_candidates)

    @property
    def is_id(self) -> bool:
        """Small sets need alike features or labels. Large ones, which sites and subtypes make, need both."""
        if not self.sets.are_small:
            return self.labels_follow and self.features.marks_ids(self.n_candidates)
        by_labels = self.labels_follow and self.labels.marks_ids(self.n_candidates)
        return by_labels or self.features.marks_ids(self.n_candidates)

    @property
    def has_trend(self) -> bool:
        """Whether neighbouring values tend to share a label, but not as ids do that go class by class."""
        return 3 / math.sqrt(len(self.sets.sizes)) < self.labels.neighbours < _AGREEING


def bag_means(bags: Bags, features: list[int]) -> np.ndarray:
    """Bags × some of these features: the means of some rows, clipped and on one scale."""
    features = features[:: 1 + len(features) // _MOST_FEATURES]
    rows, sizes = bags.spaced_rows(np.arange(len(bags)), _MOST_ROWS)
    values = bags.instances[np.ix_(rows, np.array(features, np.intp))]
    means = np.add.reduceat(values, np.cumsum(sizes) - sizes, dtype=np.float64) / sizes[:, None]
    is_known = np.isfinite(means)
    means = np.where(is_known, means, np.where(is_known, means, 0).sum(0) / is_known.sum(0).clip(1))
    means = means.clip(*np.quantile(means, [0.05, 0.95], axis=0)) if features else means
    spreads = means.std(axis=0)
    return means / np.where(spreads > 1e-12 * np.abs(means).max(axis=0), spreads, np.inf)


def _directions(rows: np.ndarray) -> np.ndarray:
    """Centred rows whose mean square length is 1. Each has about that length, so no one bag decides."""
    rows = rows - rows.mean(axis=0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)
    rows -= rows.mean(axis=0)
    return rows / max(math.sqrt(np.square(rows).sum() / len(rows)), 1e-3)
