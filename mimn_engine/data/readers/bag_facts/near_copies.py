"""Columns from which the label can be read: a copy, an annotation, a counter, or what it was cut from.

A feature whose values overlap between bags is no suspect, however well it tells the classes apart. That is
what a model is meant to find.
"""

import math
from collections.abc import Iterator

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.progress import report

_SCREENED_BAGS, _SCREENED_ROWS = 32, 12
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
        self._weight = 1.0
        if groups is not None:  # a patient's bags are no separate evidence
            self._weight = len(set(zip(groups.tolist(), classes.tolist(), strict=True))) / len(classes)
        self._limit = _LOG_CHANCE - math.log10(max(1, n_suspects))

    def of_levels(self, levels: np.ndarray, share: float | None = None) -> float:
        """The errors in reading the label from each bag's level (-1 for none); infinite if many."""
        share = (_ERRORS_OF_FLAGS if levels.max() <= 1 else _ERRORS_OF_COVARIATES) if share is None else share
        known, n_levels = levels >= 0, int(levels.max()) + 1
        if 2 * known.sum() <= len(known):
            return math.inf
        pairs = levels[known] * self.n_classes + self.classes[known]
        table = np.bincount(pairs, minlength=n_levels * self.n_classes).reshape(n_levels, -1)
        # Two levels may also be coarser than the classes, as "tumour" is beside its subtypes.
        return min(self._errors(each, share) for each in ([table, table.T] if n_levels == 2 else [table]))

    def of_numbers(self, values: np.ndarray, share: float = _ERRORS_OF_COVARIATES) -> float:
        """The errors in reading the label from each bag's number: by a cut, its few values or its blanks."""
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
        ordered, classes = np.append(values[order], [np.inf]), self.classes[order]
        mean_ranks = np.bincount(classes, np.arange(len(order))) / np.bincount(classes).clip(1)
        places = np.argsort(np.argsort(mean_ranks))[classes]
        for border in np.unique(places)[:-1][:_MOST_CUTS].tolist():
            gains = np.cumsum(np.where(places <= border, 1, -1))
            best = np.where(np.diff(ordered) > 0, gains, -len(order)).argmax()
            yield ordered[best : best + 2]

    def _errors(self, table: np.ndarray, share: float) -> float:
        """The errors in telling the table's column from its row; infinite if many, or explained by chance."""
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
    members = [np.flatnonzero(classes == each) for each in np.unique(classes)]
    if len(members) < 2 or bags.n_instances == len(bags):
        return []
    most = max(2, _SCREENED_BAGS // len(members))
    some = np.concatenate([each[:: 1 + len(each) // most] for each in members])
    # From a few rows of a few bags, to all their rows, to all bags: each look clears most features.
    steps = np.linspace(0, bags.sizes[some] - 1, _SCREENED_ROWS).astype(np.intp)
    rows = bags.instances[bags.starts[some] + steps]
    ranges = _Ranges(np.fmin.reduce(rows), np.fmax.reduce(rows), classes[some])
    suspects = np.flatnonzero(ranges.are_flat_in_a_class | ranges.are_disjoint)
    test, found = CopyTest(classes, groups, len(suspects)), []
    if len(suspects):
        low, high = (np.array([end.reduce(bags[at]) for at in some.tolist()]) for end in (np.fmin, np.fmax))
        suspects = suspects[_Ranges(low[:, suspects], high[:, suspects], classes[some]).may_tell]
    if not len(suspects):
        return []
    values = bags.instances.take(suspects, axis=1)
    ranges = _Ranges(np.fmin.reduceat(values, bags.starts), np.fmax.reduceat(values, bags.starts), classes)
    for at in np.flatnonzero(ranges.may_tell & (ranges.low < ranges.high).any(axis=0)).tolist():
        report()
        errors = [test.of_levels(sign * 1, _ERRORS_OF_ANNOTATIONS) for sign in ranges.signs[:, :, at]]
        if ranges.are_disjoint[at]:
            errors.append(test.of_numbers(ranges.high[:, at], _ERRORS_OF_ANNOTATIONS))
        if min(errors) < math.inf:
            found.append(int(suspects[at]))
    return found


class _Ranges:
    """The least and the greatest value of each feature in each bag. The verdicts are per feature."""

    def __init__(self, low: np.ndarray, high: np.ndarray, classes: np.ndarray) -> None:
        self.low, self.high = low, high
        # Three ways for a bag to differ from a flat background: upwards, downwards, and by not being blank.
        self.signs = np.stack([high > np.fmin.reduce(low), low < np.fmax.reduce(high), ~np.isnan(high)])
        overlaps = np.sort(high, axis=0)[:-1] > np.sort(low, axis=0)[1:]
        self.are_disjoint = (overlaps.mean(axis=0) <= _ERRORS_OF_FLAGS) & (
            np.fmin.reduce(high) < np.fmax.reduce(low)
        )
        members = classes == np.unique(classes)[:, None]
        self._class_mean = members / members.sum(axis=1, keepdims=True)

    @property
    def are_flat_in_a_class(self) -> np.ndarray:
        return (self._class_mean @ ~(self.low < self.high)).max(axis=0) > 0.5

    @property
    def may_tell(self) -> np.ndarray:
        """Whether ranges are disjoint, or most bags of one class have a sign that most of another lack."""
        return self.are_disjoint | (np.ptp(self._class_mean @ self.signs, axis=1) > 0.5).any(axis=0)
