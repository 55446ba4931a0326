"""What batch and stochastic gradient descent share: momentum, the step size and when to stop."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from mimn_engine.markov.objective import Objective, Point
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.results import Snapshot

_REACH = 0.3  # an automatic step moves the weights by about this share of their length
_PATIENCE = 8  # iterations without a better loss before the step is halved
_HALVINGS = 7
_GAIN = 1e-3  # a smaller relative gain is no better loss
_DIVERGED = 1e3
CU = 1.0
MEM = 0.8


class Stepper:
    """v ← αv − η∇J, then z ← z + v."""

    def __init__(self, objective: Objective, start: Point, settings: MarkovSettings) -> None:
        self.objective, self.step, self.momentum = objective, settings.step, settings.momentum
        self.velocity = np.zeros_like(start.weights)
        self.share = 1.0  # of the first step size
        self._mean_square = 0.0
        # The size of the feature that each weight multiplies, so that an automatic step suits them all.
        network = objective.network
        self._units = np.ones(network.n_weights)
        self._units[: network.n_features] = 1 / np.sqrt(network.variances.max() or 1)
        self._units[network.n_features + 1 :] = CU * np.sqrt(
            network.potential.typical_size / network.potential.n_bins
        )

    def move(self, weights: np.ndarray, gradient: np.ndarray, fraction: float = 1.0) -> np.ndarray:
        change = self._automatic(weights, gradient) * fraction if self.step is None else self.step * gradient
        self.velocity = self.momentum * self.velocity - self.share * change
        moved = weights + self.velocity
        if self.objective.norm == "l1":  # a weight stops at the penalty's kink rather than jump over it
            crossed = np.flatnonzero((moved * weights)[: self.objective.n_features] < 0)
            moved[crossed] = self.velocity[crossed] = 0
        return moved

    def _automatic(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        direction = gradient * self._units
        square = float(direction @ direction)
        self._mean_square = MEM * (self._mean_square or square) + (1 - MEM) * square
        length = max(float(np.linalg.norm(weights / self._units)), 0.5)
        return (
            _REACH
            * (1 - self.momentum)
            * length
            / (np.sqrt(self._mean_square) or 1)
            * direction
            * self._units
        )


def descend(
    objective: Objective,
    point: Point,
    settings: MarkovSettings,
    advance: Callable[[Stepper, Point], np.ndarray],
) -> Iterator[Snapshot]:
    """`advance` makes one pass over the bags and returns the new weights."""
    stepper = Stepper(objective, point, settings)
    ceiling = _DIVERGED * max(point.loss, len(objective.labels))
    lowest, waited, halvings = np.inf, 0, 0
    for iteration in count(1):
        with np.errstate(over="ignore", invalid="ignore"):
            moved = objective.at(advance(stepper, point))
        if not moved.loss < ceiling:  # a step far too long is taken back
            stepper.share /= 10
            stepper.velocity[:] = 0
            yield point.snapshot(iteration)
            continue
        point = moved
        waited += 1
        if point.loss < lowest * (1 - _GAIN):
            lowest, waited = point.loss, 0
        elif waited == _PATIENCE:
            stepper.share /= 2
            waited, halvings = 0, halvings + 1
        yield point.snapshot(iteration, "The loss stopped falling." if halvings == _HALVINGS else None)
