"""Training: Gauss-Newton steps under a penalty that falls, from weights that know nothing.

Each step is a ridge regression on the bags' pooled features. For a mean or sum of free values that is exact.
Otherwise the falling penalty keeps the steps short, and a maximum hardens from nearly a mean as it falls.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from mimn_engine.data.bags import Bags
from mimn_engine.numerics.linear import LinearModel, RidgeSystem
from mimn_engine.numerics.scaled_view import weighted_rows
from mimn_engine.numerics.scaling import deviation
from mimn_engine.pooled.pooling import Pooling
from mimn_engine.progress import report

_FALL = 4.0  # of the penalty, in a step
# Of a maximum, in the numbers' standard deviations. It then goes as the penalty to this power.
_FIRST_SOFTNESS, _HARDENING = 0.5, 0.3
# A step is halved while it raises the loss by this share. To forbid any rise would stop at the first kink.
_RISE, _HALVINGS = 0.05, 6
_LONGEST_STEP = 2.0  # of bounded scores, as a root mean square, until they spread more widely than that


def falling_penalties(n_bags: int, last: float, steps_per_fall: int = 1) -> np.ndarray:
    """From one at which so many bags teach little, down to `last`."""
    n_falls = max(math.ceil(math.log(n_bags / last, _FALL) - 1e-9), 0)
    return last * _FALL ** (np.arange(n_falls * steps_per_fall, -1, -1) / steps_per_fall)


class Path:
    """A model in training on the `seen` bags. `errors` are those of all the bags, in standard deviations.

    A penalty is counted in bags: at 1 it weighs as much as the variance of one bag's pooled features.
    """

    errors: np.ndarray
    _scores: np.ndarray
    _system: RidgeSystem

    def __init__(self, bags: Bags, numbers: np.ndarray, pooling: Pooling, seen: np.ndarray) -> None:
        self._bags, self._numbers, self._pooling, self._seen = bags, numbers, pooling, seen
        self._deviation = deviation(numbers)
        self.weights = np.zeros(bags.n_features + 1)
        self.weights[-1] = pooling.first_score(bags, numbers)
        self._take(np.full(bags.n_instances, self.weights[-1]))
        self._linearise(len(bags))
        self._bag_spread = self._system.spread / len(seen) or 1.0

    def step(self, penalty: float) -> None:
        report()
        if self._pooling.is_linear:  # so the instances need no second look
            before, self.weights = self.weights, self._system.solve(penalty * self._bag_spread)
            change = self._totals * scores_of(self._averages, self.weights - before)
            self.errors = self.errors - change * (self._pooling.unit / self._deviation)
            return
        if self.weights[:-1].any():
            self._linearise(penalty)
        weights, scores, allowed = self.weights, self._scores, (1 + _RISE) * sum(self.losses(penalty))
        change = self._system.solve(penalty * self._bag_spread) - weights
        gains, share = scores_of(self._bags.instances, change), 1.0
        if self._pooling.is_bounded:
            share = min(1.0, max(scores.std(), _LONGEST_STEP) / (np.sqrt(np.mean(gains**2)) or 1))
        for length in share * 0.5 ** np.arange(_HALVINGS):
            self.weights = weights + length * change
            self._take(scores + length * gains)
            if sum(self.losses(penalty)) <= allowed:
                break

    def losses(self, penalty: float) -> tuple[float, float]:
        """The squared error on the seen bags and the penalty term, as shares of the error of their mean."""
        slopes = self.weights[:-1] * (self._pooling.unit / self._deviation)
        price = penalty * self._bag_spread / len(self._seen)
        return float(np.mean(self.errors[self._seen] ** 2)), float(price * (slopes @ slopes))

    def _take(self, scores: np.ndarray) -> None:
        predicted = self._pooling.numbers(self._bags, self._pooling.values(scores))
        self._scores, self.errors = scores, (self._numbers - predicted) / self._deviation

    def _linearise(self, penalty: float) -> None:
        """Near the present weights a bag's number moves as its total slope × an average instance's score."""
        bags, pooling = self._bags, self._pooling
        softness = _FIRST_SOFTNESS * self._deviation * min(1.0, penalty / len(bags)) ** _HARDENING
        slopes = pooling.slopes(bags, self._scores, softness)
        self._totals = np.add.reduceat(slopes, bags.starts)
        shares = slopes / bags.spread(self._totals)
        members = csr_array((shares.astype(bags.instances.dtype), np.arange(bags.n_instances), bags.offsets))
        self._averages = weighted_rows(members, bags.instances)
        wanted = np.add.reduceat(shares * self._scores, bags.starts)
        wanted += self.errors * (self._deviation / pooling.unit) / self._totals
        self._system = RidgeSystem(self._averages, self._seen, wanted, self._totals**2)


def scores_of(instances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One for each row, under the weights (w, b)."""
    return LinearModel(weights[:-1], weights[-1]).decision(instances)
