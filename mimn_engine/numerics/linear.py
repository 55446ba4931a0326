"""Linear models, ridge regression, and the linear SVM by Newton's method (Keerthi and DeCoste, 2005).

Unlike liblinear, the SVM can start from an earlier solution, copies little of the data and can be stopped.
"""

from dataclasses import dataclass

import numpy as np

from mimn_engine.data.matrices import selected
from mimn_engine.numerics.chunks import row_chunks
from mimn_engine.numerics.class_weights import balanced_weights
from mimn_engine.numerics.sampling import evenly
from mimn_engine.numerics.threads import blas_for, stoppable
from mimn_engine.progress import report
from mimn_engine.schema import saved

_MAX_STEPS = 100
_TOLERANCE = 1e-7  # of the objective's relative gain
_SAMPLED_ROWS, _SAMPLED_PER_FEATURE = 10_000, 10  # of each class; the larger counts
_ROWS_PER_SAMPLED = 20  # with fewer, a sample does not pay
_NEAR_MARGIN = 1.25  # rows a little outside the margin of 1 are likely to enter it
_MOST_WORKING = 0.15  # the share of rows near the margin above which all rows are used, uncopied


@saved("linear-model")
@dataclass(frozen=True, eq=False)
class LinearModel:
    weights: np.ndarray
    bias: float

    def decision(self, features: np.ndarray) -> np.ndarray:
        # Casting the weights spares a float64 copy of float32 features.
        weights = self.weights.astype(np.result_type(features, np.float32), copy=False)
        return (features @ weights).astype(np.float64, copy=False) + self.bias


def fit_linear_svm(features: np.ndarray, labels: np.ndarray, C: float = 1.0) -> LinearModel:
    """`squared_hinge_svm` with balanced classes, from zero."""
    best = squared_hinge_svm(features, labels, C * balanced_weights(labels), np.zeros(features.shape[1] + 1))
    return LinearModel(best[:-1], float(best[-1]))


def squared_hinge_svm(
    instances: np.ndarray, labels: np.ndarray, costs: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The (w, b) that minimises ½‖w‖² + Σ cost × max(0, 1 − y (w·x + b))², for boolean labels.

    Only rows inside the margin shape it. Of many rows, a sample therefore gives a first answer, and those
    near its margin a better one, until no row inside the margin is missing. The result is exact.
    """
    signs = np.where(labels, np.int8(1), np.int8(-1))
    n_sampled = max(_SAMPLED_ROWS, _SAMPLED_PER_FEATURE * instances.shape[1])
    if len(instances) < _ROWS_PER_SAMPLED * n_sampled:
        return _newton(instances, signs, costs, start)
    is_counted, is_working = costs > 0, np.zeros(len(instances), bool)
    weights = _newton(*_sample(instances, signs, costs, n_sampled), start)
    while True:
        margins = instances @ weights[:-1].astype(instances.dtype)
        margins += weights[-1]
        margins *= signs
        if is_working.any() and not ((margins < 1) & is_counted & ~is_working).any():
            return weights
        is_working |= (margins < _NEAR_MARGIN) & is_counted
        rows = np.flatnonzero(is_working)
        if not 0 < len(rows) < _MOST_WORKING * len(instances):
            return _newton(instances, signs, costs, weights)
        weights = _newton(selected(instances, rows), signs[rows], costs[rows], weights)


def _sample(
    instances: np.ndarray, signs: np.ndarray, costs: np.ndarray, limit: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The instances, signs and costs of up to `limit` rows of each class. They bear the others' costs."""
    classes = [np.flatnonzero((signs == sign) & (costs > 0)) for sign in (-1, 1)]
    samples = [evenly(members, limit) for members in classes]
    rows = np.concatenate(samples)
    sizes = np.array([len(sample) for sample in samples])
    stands_for = np.array([len(members) for members in classes]) / sizes.clip(1)
    return selected(instances, rows), signs[rows], costs[rows] * stands_for.repeat(sizes)


def _newton(instances: np.ndarray, signs: np.ndarray, costs: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The minimum over all of these rows."""
    with blas_for(instances.size):  # on a busy machine, its threads make a small system 100 times as slow
        return _newton_iteration(instances, signs, costs, start)


def _newton_iteration(
    instances: np.ndarray, signs: np.ndarray, costs: np.ndarray, start: np.ndarray
) -> np.ndarray:
    def margins(weights: np.ndarray) -> np.ndarray:
        return signs * (instances @ weights[:-1].astype(instances.dtype) + weights[-1])

    def loss(weights: np.ndarray, shortfalls: np.ndarray) -> float:
        return float(weights[:-1] @ weights[:-1] / 2 + costs @ np.maximum(shortfalls, 0) ** 2)

    weights, shortfalls = start, 1 - margins(start)
    current = loss(weights, shortfalls)
    for _ in range(_MAX_STEPS):
        inside = shortfalls > 0
        rows = np.flatnonzero(inside & (costs > 0))
        change = (RidgeSystem(instances, rows, signs, 2 * costs).solve(1) if len(rows) else 0) - weights
        gains = margins(change)
        for length in 0.5 ** np.arange(30):
            trial = weights + length * change, shortfalls - length * gains
            if (lower := loss(*trial)) < current:
                break
        else:
            break
        weights, shortfalls = trial
        exact = length == 1 and np.array_equal(inside, shortfalls > 0)
        if exact or current - lower < _TOLERANCE * current:
            break
        current = lower
    return weights


class RidgeSystem:
    """The normal equations of Σ cost × (target − w·x − b)² over some rows, for any penalty on w."""

    def __init__(
        self, instances: np.ndarray, rows: np.ndarray, targets: np.ndarray, costs: np.ndarray
    ) -> None:
        n_features, roots, total = instances.shape[1], np.sqrt(costs[rows]), costs[rows].sum()
        self._mean_target = costs[rows] @ targets[rows] / total
        residuals = roots * (targets[rows] - self._mean_target)
        self._design: np.ndarray | None = None  # kept where the rows are fewer than the features
        if len(rows) < n_features:
            report()
            chosen = instances[rows]
            self._centre = costs[rows] @ chosen / total
            self._design = design = (chosen - self._centre) * roots[:, None]
            self._gram, self._right = stoppable(np.matmul, design, design.T), residuals
            return
        gram, sums = np.zeros((n_features, n_features)), np.zeros((2, n_features))
        origin = instances[rows[0]]  # sums of squares about a point of the data do not cancel
        for block in row_chunks(len(rows), 2 * n_features):
            design = np.subtract(instances.take(rows[block], axis=0), origin, dtype=np.float64)
            design *= roots[block, None]
            gram += stoppable(np.matmul, design.T, design)
            sums += np.array([roots[block], residuals[block]]) @ design
        self._centre = origin + sums[0] / total
        self._gram, self._right = gram - np.outer(sums[0], sums[0] / total), sums[1]

    @property
    def spread(self) -> float:
        """Σ cost × the squared distance of x from the centre."""
        return float(self._gram.trace())

    def solve(self, penalty: float) -> np.ndarray:
        """The (w, b) that minimises the sum plus penalty × ‖w‖²."""
        gram = self._gram.copy()
        # Beside huge features the penalty is lost in rounding; the relative part keeps the system regular.
        gram[np.diag_indices_from(gram)] += penalty + 1e-12 * gram.diagonal()
        solution = stoppable(np.linalg.solve, gram, self._right)
        w = solution if self._design is None else solution @ self._design
        return np.append(w, self._mean_target - w @ self._centre)
