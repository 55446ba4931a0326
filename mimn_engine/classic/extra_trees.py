"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006) on statistics of each bag."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, ClassVar

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from mimn_engine.base import BagClassifier, BagEstimator, BagRegressor, estimator, learned
from mimn_engine.classic.summaries import bag_extremes, bag_means
from mimn_engine.data.bags import Bags
from mimn_engine.numerics.chunks import row_chunks
from mimn_engine.numerics.decisions import prediction_from
from mimn_engine.numerics.threads import run_all, stoppable
from mimn_engine.parameters import Integer
from mimn_engine.progress import in_chunks, report
from mimn_engine.results import Prediction
from mimn_engine.schema import saved

TreeCount = Annotated[
    int, Integer("Trees", "More trees give smoother scores.", 1, 10_000, log=True, slider=(10, 1000))
]
LeafSize = Annotated[
    int,
    Integer("Leaf size", "The fewest training bags in a leaf.", 1, 10_000, grid=(1, 2, 4, 8), slider=(1, 20)),
]

_BATCH_VALUES = 1 << 18
_GRAIN = 1 << 16
_THREADED_BAGS = 500  # with fewer, a tree is grown so soon that threads only fight for the GIL


@saved("forest")
@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees in flat arrays. A leaf is its own child."""

    roots: np.ndarray
    children: np.ndarray  # nodes × 2: at most the threshold, above it
    features: np.ndarray
    thresholds: np.ndarray
    shares: np.ndarray  # nodes × classes; of a regression, each node's means
    depth: int

    @classmethod
    def fit(
        cls,
        table: np.ndarray,
        labels: np.ndarray,
        n_classes: int,
        n_trees: int,
        leaf_size: int,
        seed: int | None,
    ) -> "Forest":
        """`table` is float32. A class that is not among the labels gets a share of 0.

        Labels that are floats are numbers of about unit size, in `n_classes` columns.
        """
        is_regression = labels.dtype.kind == "f"
        if is_regression:  # sums of these are exact, so rounding never decides between equal splits
            labels = np.round(labels * _GRAIN) / _GRAIN
        kind = ExtraTreeRegressor if is_regression else ExtraTreeClassifier
        seeds = np.random.default_rng(seed).integers(2**31, size=n_trees).tolist()
        columns, trees = stoppable(np.asfortranarray, table), list[Any]([None] * n_trees)

        def grow(index: int) -> None:
            tree = kind(min_samples_leaf=leaf_size, max_features="sqrt", random_state=seeds[index])
            with config_context(skip_parameter_validation=True):
                trees[index] = tree.fit(columns, labels, check_input=False).tree_

        run_all(grow, range(n_trees), "Growing trees", in_parallel=len(table) >= _THREADED_BAGS)
        return cls._of(trees, np.arange(n_classes) if is_regression else np.unique(labels), n_classes)

    @classmethod
    def _of(cls, trees: list[Any], classes: np.ndarray, n_classes: int) -> "Forest":
        """From scikit-learn's trees, which know only these classes."""
        ends = np.cumsum([0, *(tree.node_count for tree in trees)])
        children, features = np.empty((ends[-1], 2), np.int32), np.empty(ends[-1], np.int32)
        thresholds, shares = np.empty(ends[-1]), np.zeros((ends[-1], n_classes), np.float32)
        for tree, (root, end) in zip(trees, pairwise(ends), strict=True):
            report()
            both, nodes = np.column_stack([tree.children_left, tree.children_right]), slice(root, end)
            children[nodes] = root + np.where(both < 0, np.arange(end - root)[:, None], both)
            features[nodes], thresholds[nodes] = tree.feature.clip(0), tree.threshold
            shares[nodes, classes] = tree.value.reshape(end - root, -1)
        return cls(ends[:-1], children, features, thresholds, shares, max(tree.max_depth for tree in trees))

    def class_shares(self, table: np.ndarray) -> np.ndarray:
        """rows × classes: the mean over the trees of each class's share of the leaf."""
        leaves = (
            self._leaves(table[rows]) for rows in in_chunks(len(table), _BATCH_VALUES // len(self.roots))
        )
        return np.concatenate([self.shares[found].mean(axis=0, dtype=np.float64) for found in leaves])

    def _leaves(self, table: np.ndarray) -> np.ndarray:
        """trees × rows. All rows descend all trees together, and drop out as they arrive."""
        nodes, walking = np.repeat(self.roots, len(table)), np.arange(len(self.roots) * len(table))
        at, starts = nodes.copy(), walking % len(table) * table.shape[1]
        for level in range(self.depth):
            above = table.take(starts + self.features.take(at)) > self.thresholds.take(at)
            before, at = at, self.children.take(2 * at + above)
            if level % 4 == 3:
                report()
                nodes[walking], moved = at, np.flatnonzero(at != before)
                walking, at, starts = walking[moved], at[moved], starts[moved]
        nodes[walking] = at
        return nodes.reshape(len(self.roots), len(table))


def bag_statistics(bags: Bags) -> np.ndarray:
    """Each feature's mean, minimum and maximum in each bag, in the precision that the trees compare in."""
    limit = np.finfo(np.float32).max
    means, extremes = bag_means(bags), bag_extremes(bags)
    table = np.empty((len(bags), 3 * bags.n_features), np.float32)
    for rows in row_chunks(*table.shape):
        # Rounding must not give a bag of equal values a mean that depends on its size.
        within = means[rows].clip(*np.hsplit(extremes[rows], 2))
        table[rows] = np.hstack([within, extremes[rows]]).clip(-limit, limit)
    return table


@estimator
class _Trees(BagEstimator):
    reads_in_chunks: ClassVar[bool] = True

    n_estimators: TreeCount = 300
    min_samples_leaf: LeafSize = 1

    forest_: Forest = learned()

    def _scaling_kind(self) -> str:
        """Trees are blind to shifts and scales, but single precision is not."""
        return "standard" if self.scaling == "none" else self.scaling

    def _grow(self, bags: Bags, labels: np.ndarray, n_columns: int) -> None:
        self.forest_ = Forest.fit(
            bag_statistics(bags),
            labels,
            n_columns,
            self.n_estimators,
            self.min_samples_leaf,
            self.random_state,
        )


@estimator
class ExtraTreesBagClassifier(_Trees, BagClassifier):
    """A bag goes to the class whose share of its leaves most exceeds its share of the training bags."""

    handles_many_classes: ClassVar[bool] = True

    priors_: np.ndarray = learned()

    def _fit(self, bags: Bags, labels: np.ndarray) -> None:
        self.priors_ = np.bincount(labels) / len(labels)
        self._grow(bags, labels, len(self.priors_))

    def _infer(self, embedded: Bags) -> Prediction:
        balanced = self.forest_.class_shares(bag_statistics(embedded)) / self.priors_
        return prediction_from(balanced / balanced.sum(axis=1, keepdims=True))


@estimator
class ExtraTreesBagRegressor(_Trees, BagRegressor):
    """A bag's number is the mean of those of the training bags in its leaves."""

    def _fit(self, bags: Bags, numbers: np.ndarray) -> None:
        self._grow(bags, self._standardised(numbers), 1)

    def _infer(self, embedded: Bags) -> Prediction:
        return Prediction(self._in_own_units(self.forest_.class_shares(bag_statistics(embedded))[:, 0]))
