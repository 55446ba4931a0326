"""What batch and stochastic gradient descent share: momentum, the step size and when to stop.

J is not smooth, so insisting that every step lowers it would end the run at the first kink. A step is taken
if its loss is below a running average of the losses so far (Zhang and Hager, 2004), which never rises. A
refused step still lends its gradient to the momentum, and so turns the next step along the kink.
"""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from mimn_engine.markov.objective import Objective, Point
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.results import Snapshot

_REACH = 0.5  # the longest automatic step moves the weights by this share of their length
_LEAST = 0.5  # shorter weights count as this long, so that they can leave zero
_MEMORY = 0.5  # of the running average
_AFTER_RECORD, _AFTER_ACCEPTED, _AFTER_REFUSED = 1.5, 0.9, 0.7  # what the step is multiplied by
_SHORTEST_STEP = 5e-3  # as a share of the longest
_GAIN = 1e-3  # a smaller relative gain is no record
_DIVERGED = 1e4


class Stepper:
    """v ← αv − η∇J, then z ← z + share × v."""

    def __init__(
        self, objective: Objective, start: Point, settings: MarkovSettings, steps_per_pass: int
    ) -> None:
        network = objective.network
        self.step, self.momentum, self.steps_per_pass = settings.step, settings.momentum, steps_per_pass
        self.velocity = np.zeros(network.n_weights)
        self.share = 1.0
        self._kinked, self._mean_square, self._caution = objective.kinked, 0.0, 1.0
        # How large each weight is expected to be, so that one automatic step suits them all.
        self._units = np.ones(network.n_weights)
        self._units[: network.n_features] = 1 / np.sqrt(network.variances.max())
        potential = network.potential
        self._units[network.n_features + 1 :] = np.sqrt(potential.typical_size / potential.n_bins)
        # On few bags J keeps falling a little as b rises, until nearly every instance is labelled positive.
        capped = settings.init == "bags" and objective.can_pool and network.has_few_bags
        self._b, self._highest_b = network.n_features, start.weights[network.n_features] if capped else np.inf

    def move(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        if weights[self._b] >= self._highest_b:
            gradient[self._b] = max(gradient[self._b], 0)
        change = self._automatic(weights, gradient) if self.step is None else self.step * gradient
        self.velocity = self.momentum * self.velocity - self._caution * change
        moved = weights + self.share * self.velocity
        # A weight with an L1 penalty stops at zero rather than jump over it.
        crossed = self._kinked[(moved * weights)[self._kinked] < 0]
        moved[crossed] = self.velocity[crossed] = 0
        moved[self._b] = min(moved[self._b], self._highest_b)
        return moved

    def back_off(self) -> None:
        """Start again with a tenth of a step that was far too long."""
        self.velocity[:] = 0
        self._mean_square, self._caution = 0.0, self._caution / 10

    def has_settled(self, weights: np.ndarray) -> bool:
        if self.share >= _SHORTEST_STEP:
            return False
        # A small share of a huge η can still be a long step.
        return self.share * self._length(self.velocity) <= _SHORTEST_STEP * max(self._length(weights), _LEAST)

    def _length(self, vector: np.ndarray) -> float:
        in_units = vector / self._units
        return float(in_units @ in_units) ** 0.5

    def _automatic(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """A step whose length follows the weights' own, whatever the size of the gradient."""
        direction = gradient * self._units
        square = float(direction @ direction)
        # Averaged over a pass: giving every mini-batch the same length would bias their sum.
        known = self._mean_square or square
        self._mean_square = known + (square - known) / self.steps_per_pass
        length = _REACH * (1 - self.momentum) * max(self._length(weights), _LEAST)
        return length / ((self._mean_square * self.steps_per_pass) ** 0.5 or 1) * direction * self._units


def descend(
    objective: Objective, point: Point, stepper: Stepper, one_pass: Callable[[np.ndarray, Point], np.ndarray]
) -> Iterator[Snapshot]:
    """`one_pass(weights, last point tried)` visits every bag and returns the next weights to try."""
    tried = point
    lowest = average = point.loss
    for iteration in count(1):
        with np.errstate(over="ignore", invalid="ignore"):
            tried = objective.at(one_pass(point.weights, tried))
        if not tried.loss < _DIVERGED * max(average, len(objective.labels)):
            stepper.back_off()
            tried = point
        elif tried.loss > average:
            stepper.share *= _AFTER_REFUSED
        else:
            is_record = tried.loss < lowest * (1 - _GAIN)
            stepper.share = min(1.0, stepper.share * (_AFTER_RECORD if is_record else _AFTER_ACCEPTED))
            point, lowest = tried, min(lowest, tried.loss)
            average = _MEMORY * average + (1 - _MEMORY) * point.loss
        reason = "The loss stopped falling." if stepper.has_settled(point.weights) else None
        yield point.snapshot(iteration, reason)
