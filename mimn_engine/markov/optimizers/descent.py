"""What batch and stochastic gradient descent share: momentum, the step size and when to stop."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from mimn_engine.markov.objective import Objective, Point
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.results import Snapshot

_REACH = 0.5  # the first automatic steps move the weights by about this share of their length
_SHRINK = 0.95  # of the step, after each iteration that finds no better loss
_STALLS = 90  # such iterations end the run: the step is then a hundredth of the first
_GAIN = 1e-3  # a smaller relative gain is no better loss
_DIVERGED = 1e3


class Stepper:
    """v ← αv − η∇J, then z ← z + v."""

    def __init__(self, objective: Objective, settings: MarkovSettings, steps_per_pass: int) -> None:
        network = objective.network
        self.step, self.momentum, self.steps_per_pass = settings.step, settings.momentum, steps_per_pass
        self.velocity = np.zeros(network.n_weights)
        self.share = 1.0  # of the first step size
        self._kinked, self._mean_square = objective.kinked, 0.0
        # How large each weight is expected to be, so that one automatic step suits them all.
        self._units = np.ones(network.n_weights)
        self._units[: network.n_features] = 1 / np.sqrt(network.variances.max() or 1)
        potential = network.potential
        self._units[network.n_features + 1 :] = np.sqrt(potential.typical_size / potential.n_bins)

    def move(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        change = self._automatic(weights, gradient) if self.step is None else self.step * gradient
        self.velocity = self.momentum * self.velocity - self.share * change
        moved = weights + self.velocity
        # A weight with an L1 penalty stops at zero rather than jump over it.
        crossed = self._kinked[(moved * weights)[self._kinked] < 0]
        moved[crossed] = self.velocity[crossed] = 0
        return moved

    def _automatic(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """A step whose length follows the weights' own, whatever the size of the gradient."""
        direction, position = gradient * self._units, weights / self._units
        square = float(direction @ direction)
        # Averaged over a pass: giving every mini-batch the same length would bias their sum.
        known = self._mean_square or square
        self._mean_square = known + (square - known) / self.steps_per_pass
        length = _REACH * (1 - self.momentum) * max(float(position @ position) ** 0.5, 0.5)
        return length / ((self._mean_square * self.steps_per_pass) ** 0.5 or 1) * direction * self._units


def descend(
    objective: Objective, point: Point, stepper: Stepper, one_pass: Callable[[Point], np.ndarray]
) -> Iterator[Snapshot]:
    """`one_pass` visits every bag and returns the new weights."""
    ceiling = _DIVERGED * max(point.loss, len(objective.labels))
    lowest, stalls = np.inf, 0
    for iteration in count(1):
        with np.errstate(over="ignore", invalid="ignore"):
            moved = objective.at(one_pass(point))
        if not moved.loss < ceiling:  # a step far too long is taken back
            stepper.share /= 10
            stepper.velocity[:] = 0
            yield point.snapshot(iteration)
            continue
        point = moved
        # J is not smooth, so a rise is no reason to stop: it only shortens the steps.
        if point.loss >= lowest * (1 - _GAIN):
            stepper.share *= _SHRINK
            stalls += 1
        lowest = min(lowest, point.loss)
        yield point.snapshot(iteration, "The loss stopped falling." if stalls == _STALLS else None)
