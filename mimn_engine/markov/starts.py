"""First weights. The objective is not convex, so where an optimizer ends depends on where it starts."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from mimn_engine.markov.objective import Objective, Point
from mimn_engine.markov.ranking import SortedRanking
from mimn_engine.numerics.decisions import best_instances, best_threshold
from mimn_engine.progress import report

# Short weights turn easily, so descent corrects the direction while they grow.
_SHORTENING = 0.1
_WITNESS_ROUNDS = 2


def random_start(objective: Objective, rng: np.random.Generator) -> Point:
    """A random direction through the middle of the instances, scaled so that decisions are about ±1."""
    weights = np.zeros(objective.network.n_weights)
    weights[: objective.n_features] = rng.standard_normal(objective.n_features)
    scores = objective.network.scores(weights)
    weights[objective.n_features] = -scores.mean(dtype=np.float64)
    decisions = objective.network.infer(weights).decision
    return objective.at(weights / (np.abs(decisions).mean() or scores.std(dtype=np.float64) or 1))


def data_start(objective: Objective) -> Point:
    """The direction of a ridge fit to the bags, cut where it best separates them."""
    cuts = (cut for direction in _directions(objective) for cut in _cuts_along(objective, direction))
    return objective.at(_SHORTENING * min(cuts, key=lambda cut: cut[0])[1])


def _directions(objective: Objective) -> Iterator[np.ndarray]:
    """A fit to the bags' means; then, as a mean dilutes a few positive instances, to the best of them."""
    network, bags = objective.network, objective.network.bags
    ones = np.ones(bags.n_instances, bags.instances.dtype)
    summaries = csr_array((ones, np.arange(bags.n_instances), bags.offsets)) @ bags.instances
    summaries /= bags.sizes[:, None]
    direction, positive = _ridge_direction(objective, summaries), objective.labels == 1
    yield direction
    for _ in range(_WITNESS_ROUNDS):
        rows = best_instances(bags, network.scores(np.append(direction, 0)))
        summaries[positive] = bags.instances[rows[positive]]
        direction = _ridge_direction(objective, summaries)
    yield direction


def _cuts_along(objective: Objective, direction: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    """(J, weights) for each count from which the potential could call a bag positive."""
    network, n_bins = objective.network, objective.network.potential.n_bins
    scores = network.scores(np.append(direction, 0))
    spread = float(scores.std()) or 1.0
    scores /= spread
    ranking, counted = SortedRanking(scores, network.layout), objective.costs > 0
    for first_bin in range(n_bins):
        report()
        deciding = ranking.cutoffs(np.minimum(network.low[1, first_bin], network.layout.sizes))
        weights = np.zeros(network.n_weights)
        bias = -best_threshold(deciding[counted], objective.labels[counted])
        if network.potential.name == "gmimn":
            # Weights that lean to the negative label below this bin, and to the positive one from it on.
            lean = np.arange(n_bins) - first_bin + 0.5
            network.cardinality_weights(weights)[:] = -lean.clip(0), lean.clip(None, 0)
            bias -= float(lean[0]) if first_bin == 0 else 0
        weights[: len(direction) + 1] = *(direction / spread), bias
        yield _best_multiple(objective, objective.at(weights, scores + bias))


def _best_multiple(objective: Objective, point: Point) -> tuple[float, np.ndarray]:
    """Decisions are proportional to the weights, so trying a multiple of them needs no inference."""
    margins = 1 - point.shortfalls
    multiples = 2.0 ** np.arange(-2, 5)
    losses = [
        objective.costs @ np.maximum(1 - multiple * margins, 0) + objective.penalty(multiple * point.weights)
        for multiple in multiples
    ]
    return min(losses), multiples[np.argmin(losses)] * point.weights


def _ridge_direction(objective: Objective, summaries: np.ndarray) -> np.ndarray:
    costs = objective.costs
    means = summaries - costs @ summaries / costs.sum()
    means *= np.sqrt(costs)[:, None] / (max(means.max(), -means.min()) or 1)
    targets = objective.signs * np.sqrt(costs)
    wide = means.shape[1] > len(means)
    gram = means @ means.T if wide else means.T @ means
    gram[np.diag_indices_from(gram)] += np.trace(gram) / len(gram) + 1e-12
    return np.linalg.solve(gram, targets) @ means if wide else np.linalg.solve(gram, targets @ means)
