"""Directions in which positive instances may lie, from which training can start."""

from collections.abc import Iterator

import numpy as np

from mimn_engine.markov.objective import Objective
from mimn_engine.numerics.contrast import Contrast
from mimn_engine.numerics.decisions import best_instances

_ROUNDS = 2
_LIGHT_PENALTY = 0.3


def mean_difference(objective: Objective) -> np.ndarray:
    """The direction from the negative bags' mean to the positive bags', which cannot overfit sparse words."""
    totals = np.bincount(objective.labels, objective.costs)
    means = objective.network.means
    direction = (objective.signs * objective.costs / totals[objective.labels]).astype(means.dtype) @ means
    return direction / (np.abs(direction).max() or 1)


def ridge_directions(objective: Objective) -> Iterator[np.ndarray]:
    """A fit to the bags' means; then, as a mean dilutes a few positive instances, to the best of them."""
    network, bags, contrast = objective.network, objective.network.bags, _contrast(objective)
    summaries, positive = network.means.copy(), objective.labels == 1
    yield (direction := contrast.ridge(summaries))
    for _ in range(_ROUNDS):
        rows = best_instances(bags, network.scores(np.append(direction, [0])))
        summaries[positive] = bags.instances[rows[positive]]
        direction = contrast.ridge(summaries)
    yield direction


def close_ridge_direction(objective: Objective) -> np.ndarray:
    """A fit that follows the bags' means closely. On a kernel's features it is a set-kernel classifier."""
    return _contrast(objective).ridge(objective.network.means, _LIGHT_PENALTY)


def rare_directions(objective: Objective) -> list[np.ndarray]:
    """Towards a few positive instances in large bags. Networks on the same features find them only once."""
    network, key = objective.network, (objective.labels.tobytes(), objective.costs.tobytes())
    if key not in network.rare_directions:
        network.rare_directions[key] = list(_contrast(objective).rare_directions(network.whitening))
    return network.rare_directions[key]


def _contrast(objective: Objective) -> Contrast:
    return Contrast(objective.network.bags, objective.network.means, objective.labels, objective.costs)
