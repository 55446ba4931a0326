"""First weights. The objective is not convex, so where an optimizer ends depends on where it starts."""

import numpy as np

from mimn_engine.markov.objective import Objective, Point
from mimn_engine.markov.ranking import SortedRanking


def random_start(objective: Objective, rng: np.random.Generator) -> Point:
    """A random direction through the middle of the instances, whose scores have a spread of 1."""
    weights = np.zeros(objective.network.n_weights)
    weights[: objective.n_features] = rng.standard_normal(objective.n_features)
    scores = objective.network.scores(weights)
    weights[objective.n_features] = -scores.mean()
    return objective.at(weights / (scores.std() or 1))


def data_start(objective: Objective) -> Point:
    """The direction of a ridge fit to the bags' means, cut where it best separates the bags."""
    network, n_features = objective.network, objective.n_features
    weights = np.zeros(network.n_weights)
    weights[:n_features] = _ridge_direction(objective)
    scores = network.scores(weights)
    deciding = SortedRanking(scores, network.layout)._cutoffs(network.low[1, 0].clip(1))
    positive = objective.labels == 1
    weights[n_features] = -(np.median(deciding[positive]) + np.median(deciding[~positive])) / 2
    return objective.at(weights / (scores.std() or 1))


def _ridge_direction(objective: Objective) -> np.ndarray:
    bags = objective.network.bags
    means = np.add.reduceat(bags.instances, bags.starts) / bags.sizes[:, None]
    means -= means.mean(axis=0)
    gram = means.T @ means
    gram[np.diag_indices_from(gram)] += np.trace(gram) / len(gram) + 1e-12
    return np.linalg.solve(gram, means.T @ objective.signs)
