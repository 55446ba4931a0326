"""Columns from which the label can be read: a copy, an annotation, a counter, or what it was cut from.

A feature whose values overlap between bags is no suspect, however well it tells the classes apart. That is
what a model is meant to find.
"""

import math
from collections.abc import Iterator

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.progress import in_chunks, report

_SCREENED_BAGS, _SCREENED_ROWS, _SCREENED_FEATURES = 256, 16, 256
_FEW_VALUES = 5
_LOG_CHANCE = -2  # of a false alarm, over all suspects
# The errors allowed, as a share of those that guessing the commonest class makes.
# A covariate may be honest, and the more so if it has many values among which to choose a cut.
_ERRORS_OF_ANNOTATIONS, _ERRORS_OF_FLAGS, _ERRORS_OF_COVARIATES = 0.2, 0.09, 0.06
_MOST_TIED = 0.1  # the share of bags that rounding may have put on a cut itself
_MOST_CUTS = 20


class CopyTest:
    """Counts the bags whose class a column gets wrong, if that is few and chance hardly explains it."""

    def __init__(self, classes: np.ndarray, groups: np.ndarray | None = None, n_suspects: int = 1) -> None:
        self.classes, self.n_classes = classes, int(classes.max()) + 1
        group_of = np.arange(len(classes)) if groups is None else np.unique(groups, return_inverse=True)[1]
        # A patient's bags are no separate evidence.
        self._weight = len(np.unique(group_of * self.n_classes + classes)) / len(classes)
        self._limit = _LOG_CHANCE - math.log10(max(1, n_suspects))

    def of_levels(self, levels: np.ndarray, share: float | None = None) -> float:
        """For a level from 0 for each bag, or -1 for none. Infinite if it is no near copy."""
        share = (_ERRORS_OF_FLAGS if levels.max() <= 1 else _ERRORS_OF_COVARIATES) if share is None else share
        known, n_levels = levels >= 0, int(levels.max()) + 1
        if 2 * known.sum() <= len(known):
            return math.inf
        pairs = levels[known] * self.n_classes + self.classes[known]
        table = np.bincount(pairs, minlength=n_levels * self.n_classes).reshape(n_levels, -1)
        # Two levels may also be coarser than the classes, as "tumour" is beside its subtypes.
        return min(self._errors(each, share) for each in ([table, table.T] if n_levels == 2 else [table]))

    def of_numbers(self, values: np.ndarray, share: float = _ERRORS_OF_COVARIATES) -> float:
        """For a number for each bag, or NaN: by the best cut, by its few values, or by where it is blank."""
        known = ~np.isnan(values)
        distinct, levels = np.unique(values, return_inverse=True)
        errors = [self.of_levels(known * 1, share)]
        if len(distinct) <= _FEW_VALUES:
            errors.append(self.of_levels(np.where(known, levels, -1), share))
        for below, above in self._cuts(values, known):
            errors.append(self.of_levels(np.where(known, values > below, -1), share))
            for is_tied in (values == below, values == above):
                if 1 < is_tied.sum() <= _MOST_TIED * len(values):
                    errors.append(self.of_levels(np.where(known & ~is_tied, values > below, -1), share=0))
        return min(errors)

    def _cuts(self, values: np.ndarray, known: np.ndarray) -> Iterator[np.ndarray]:
        """For each border between the classes, ordered by their means: the values beside its best cut."""
        order = np.flatnonzero(known)[np.argsort(values[known], kind="stable")]
        ordered, classes = np.append(values[order], np.inf), self.classes[order]
        mean_ranks = np.bincount(classes, np.arange(len(order))) / np.bincount(classes).clip(1)
        places = np.argsort(np.argsort(mean_ranks))[classes]
        for border in np.unique(places)[:-1][:_MOST_CUTS].tolist():
            gains = np.cumsum(np.where(places <= border, 1, -1))
            best = np.where(np.diff(ordered) > 0, gains, -len(order)).argmax()
            yield ordered[best : best + 2]

    def _errors(self, table: np.ndarray, share: float) -> float:
        """In telling the table's column from its row."""
        total = int(table.sum())
        errors, by_guessing = total - int(table.max(axis=1).sum()), total - int(table.sum(axis=0).max())
        rows, columns = (np.count_nonzero(table.any(axis=axis)) for axis in (1, 0))
        # Many small rows fit any labels rather well, so they count only without an error.
        if errors > (max(1, share * by_guessing) if share and rows**2 <= total * self._weight else 0):
            return math.inf
        rules = rows * math.log10(columns) + math.log10(max(1e-9, 1 - columns ** (1.0 - rows)))
        chance = rules + self._log_ways(total, errors) - self._log_ways(total, by_guessing)
        return errors if errors < by_guessing and chance < self._limit else math.inf

    def _log_ways(self, total: int, chosen: int) -> float:
        n, k = total * self._weight, chosen * self._weight
        return (math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)) / math.log(10)


def telling_features(bags: Bags, classes: np.ndarray, groups: np.ndarray | None) -> list[int]:
    """The features that vary within bags and yet give the class away.

    An annotation is the same throughout the bags of one class, and differs somewhere in each other bag. A
    counter or a time stamp gives each bag a range of its own.
    """
    some = np.argsort(classes, kind="stable")[:: 1 + len(bags) // _SCREENED_BAGS]
    low, high = _ranges(bags.thinned(some, _SCREENED_ROWS))
    members = np.eye(classes.max() + 1)[classes[some]]
    is_flat = members.T @ ~(low < high) >= (1 - 2 * _ERRORS_OF_ANNOTATIONS) * members.sum(axis=0)[:, None]
    suspects = np.flatnonzero(is_flat[members.any(axis=0)].any(axis=0) | _are_disjoint(low, high))
    test, found = CopyTest(classes, groups, len(suspects)), []
    for chunk in in_chunks(len(suspects), _SCREENED_FEATURES):
        features = suspects[chunk]
        values = bags.instances.take(features, axis=1)
        low, high = _ranges(bags.with_instances(values))
        signs = np.stack([high > np.fmin.reduce(low), low < np.fmax.reduce(high), ~np.isnan(high)])
        # Only a sign that most bags of one class have, and most of another lack, is worth the full test.
        shares = np.eye(test.n_classes)[classes].T @ signs / np.bincount(classes).clip(1)[:, None]
        is_split, are_disjoint = np.ptp(shares, axis=1) > 0.5, _are_disjoint(low, high)
        for at in np.flatnonzero((low < high).any(axis=0) & (is_split.any(axis=0) | are_disjoint)).tolist():
            report()
            errors = [test.of_levels(sign * 1, _ERRORS_OF_ANNOTATIONS) for sign in signs[:, :, at]]
            if are_disjoint[at]:
                errors.append(test.of_numbers(high[:, at], _ERRORS_OF_ANNOTATIONS))
            if min(errors) < math.inf:
                found.append(int(features[at]))
    return found


def _ranges(bags: Bags) -> tuple[np.ndarray, np.ndarray]:
    """Bags × features: the least and the greatest values that are not missing."""
    return np.fmin.reduceat(bags.instances, bags.starts), np.fmax.reduceat(bags.instances, bags.starts)


def _are_disjoint(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Per feature, whether hardly any bag's range reaches into another's."""
    overlaps = np.sort(high, axis=0)[:-1] > np.sort(low, axis=0)[1:]
    return overlaps.sum(axis=0) <= _ERRORS_OF_COVARIATES * len(low)
