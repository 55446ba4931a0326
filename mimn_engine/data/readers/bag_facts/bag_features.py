"""The features that describe whole bags. They become facts, since any may be an id or a copy of the label."""

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.progress import in_chunks, report

_SCREENED_BAGS, _SCREENED_FEATURES = 512, 256
_FOLLOWING, _AGREEING = 0.4, 0.8  # how far beyond chance neighbours in a feature's order share their class
_FEWEST_REPEATS = 8


def features_of_whole_bags(bags: Bags, among: np.ndarray | None = None) -> dict[int, np.ndarray]:
    """For each feature that has one value in each bag, but not the same in all: those values."""
    instances, several = bags.instances, np.flatnonzero(bags.sizes > 1)
    if (suspects := among) is None:
        some = several[:: 1 + len(several) // _SCREENED_BAGS]
        firsts, lasts = instances[bags.starts[some]], instances[bags.offsets[some + 1] - 1]
        suspects = np.flatnonzero(_never_differ(firsts, lasts))
    firsts, lasts = (instances[np.ix_(rows, suspects)] for rows in (bags.starts, bags.offsets[1:] - 1))
    found = {}
    for feature in suspects[_never_differ(firsts, lasts) & (firsts != firsts[0]).any(axis=0)].tolist():
        report()
        values = np.fmax.reduceat(instances[:, feature], bags.starts)
        if not (np.fmin.reduceat(instances[:, feature], bags.starts) < values).any():
            found[feature] = values
    return found


def _never_differ(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each column is equal in the two matrices. A missing value differs from none."""
    return ~np.logical_or.reduce((rows < others) | (rows > others))


def has_single_rows(bags: Bags) -> bool:
    """Whether most bags are one row, so that every feature describes whole bags."""
    return bool(2 * np.count_nonzero(bags.sizes > 1) < len(bags))


def followed_features(bags: Bags, classes: np.ndarray) -> np.ndarray:
    """The features whose order or repeats the classes follow, in a sample of bags of one row."""
    some = np.random.default_rng(0).permutation(len(bags))[:_SCREENED_BAGS]
    chance = np.square(np.bincount(classes[some]) / len(some)).sum()
    found = []
    for chunk in in_chunks(bags.n_features, _SCREENED_FEATURES):
        values = bags.instances[bags.starts[some], chunk].T
        order = np.argsort(values, kind="stable")
        agreement = ((np.diff(classes[some][order]) == 0) - chance) / (1 - chance)
        repeats = (np.diff(np.take_along_axis(values, order, 1)) == 0) & ~(values % 1 > 0).any(1)[:, None]
        may_be_ids = (agreement * repeats).sum(axis=1) >= _AGREEING * repeats.sum(1).clip(_FEWEST_REPEATS)
        found.append(may_be_ids | (agreement.sum(axis=1) > _FOLLOWING * len(some)))
    return np.flatnonzero(np.concatenate(found))
