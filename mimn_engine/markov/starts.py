"""First weights. The objective is not convex, so where an optimizer ends depends on where it starts."""

from collections.abc import Iterator

import numpy as np

from mimn_engine.markov.directions import (
    close_ridge_direction,
    mean_difference,
    rare_directions,
    ridge_directions,
)
from mimn_engine.markov.objective import Objective
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.numerics.decisions import best_threshold, excess_above
from mimn_engine.numerics.ranking import SortedRanking
from mimn_engine.numerics.sampling import evenly
from mimn_engine.progress import report

# Short weights turn easily, so descent corrects the direction while they grow.
_SHORTENING = 0.1
_MULTIPLES = 2.0 ** np.arange(-2, 5)
_POOLED_SAMPLE = 20_000
_FEWEST_FOR_DENSITY = 100  # instances in the median bag
FINE_MULTIPLES = 2.0 ** np.arange(-10, 5, 0.5)


def ways_to_start(
    objective: Objective, settings: MarkovSettings, rng: np.random.Generator, is_restart: bool
) -> Iterator[tuple[str, np.ndarray]]:
    """After each of the start's directions, its name and the cut with the lowest J so far.

    The last weights are those to start from.
    """
    if is_restart or settings.init == "random":
        yield "", random_start(objective, rng)
        return
    # With few bags, a well-fitted direction is better than what descent would turn it into.
    length = 1 if settings.init != "data" and objective.network.has_few_bags else _SHORTENING
    best = np.inf, np.empty(0)
    for name, direction in _directions(objective, settings):
        best = min(best, *_cuts_along(objective, direction, settings.init), key=lambda cut: cut[0])
        yield name, length * best[1]


def _directions(objective: Objective, settings: MarkovSettings) -> Iterator[tuple[str, np.ndarray]]:
    if settings.init == "rare":
        names = ["Looking for rare instances.", "Looking for what varies most inside the positive bags."]
        yield from zip(names, rare_directions(objective), strict=False)
        return
    if settings.tries_both:
        yield "Trying the difference between the classes' means.", mean_difference(objective)
    if settings.init == "bags" and settings.kernel != "linear":
        yield "Fitting the bags' means.", close_ridge_direction(objective)
    else:
        names = ["Fitting the bags' means.", "Fitting each positive bag's best instance."]
        yield from zip(names, ridge_directions(objective), strict=True)


def random_start(objective: Objective, rng: np.random.Generator) -> np.ndarray:
    """A random direction through the middle of the instances, scaled so that decisions are about ±1."""
    weights = np.zeros(objective.network.n_weights)
    weights[: objective.n_features] = rng.standard_normal(objective.n_features)
    scores = objective.network.scores(weights)
    weights[objective.n_features] = -scores.mean(dtype=np.float64)
    decisions = objective.network.infer(weights).decision
    size, spread = np.abs(decisions).mean(), scores.std(dtype=np.float64) or 1
    # Where both labels allow a bag's best count, its decision is mere rounding.
    return weights / (size if size > 1e-6 * spread else spread)


def _cuts_along(objective: Objective, direction: np.ndarray, init: str) -> Iterator[tuple[float, np.ndarray]]:
    """(J, weights) for each count from which the potential could call a bag positive."""
    network, n_bins = objective.network, objective.network.potential.n_bins
    scores = network.scores(np.append(direction, [0]))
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
        loss, multiple = best_multiple(
            objective, weights, network.infer(weights, scores + bias).decision, _MULTIPLES
        )
        yield loss, multiple * weights
    if init == "bags" and objective.can_pool:
        yield _with_count_weight(objective, direction / spread, scores, _separating_cut(objective, scores))
    if init != "data" and objective.can_pool and np.median(network.bags.sizes) >= _FEWEST_FOR_DENSITY:
        yield _with_count_weight(objective, direction / spread, scores, _even_odds_cut(objective, scores))


def _separating_cut(objective: Objective, scores: np.ndarray) -> float:
    """The cut that best tells positive bags' instances from negative bags'."""
    bags = objective.network.bags
    rows = evenly(np.flatnonzero(bags.spread(objective.costs > 0)), _POOLED_SAMPLE)
    return best_threshold(scores[rows], objective.labels[bags.offsets.searchsorted(rows, "right") - 1])


def _even_odds_cut(objective: Objective, scores: np.ndarray) -> float:
    """Where positive bags' instances get twice as dense as negative bags', so that half are no background."""
    bags, counted, mean = objective.network.bags, objective.costs > 0, float(scores.mean())
    negative, positive = (scores[bags.spread(counted & (objective.labels == k))] - mean for k in (0, 1))
    cuts, excess = excess_above(positive, negative)
    return mean + float(cuts[excess.argmax()])


def _with_count_weight(
    objective: Objective, direction: np.ndarray, scores: np.ndarray, cut: float
) -> tuple[float, np.ndarray]:
    """Some of the negative bags' instances pass a low cut, so a count weight makes up for them."""
    network, counted = objective.network, objective.costs > 0
    weights = np.zeros(network.n_weights)
    weights[: len(direction) + 1] = *direction, -cut
    decisions = network.infer(weights, scores - cut).decision
    weights[-2] = threshold = best_threshold(decisions[counted], objective.labels[counted])
    loss, multiple = best_multiple(objective, weights, decisions - threshold, FINE_MULTIPLES)
    return loss, multiple * weights


def best_multiple(
    objective: Objective, weights: np.ndarray, decisions: np.ndarray, multiples: np.ndarray
) -> tuple[float, float]:
    """The lowest J, and the multiple of the weights that has it. Decisions are proportional to them."""
    losses = np.maximum(1 - np.outer(multiples, objective.signs * decisions), 0) @ objective.costs
    losses += objective.penalty(multiples[:, None] * weights)
    return losses.min(), multiples[losses.argmin()]
