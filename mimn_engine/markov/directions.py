"""Directions in which positive instances may lie, from which training can start."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from mimn_engine.markov.objective import Objective
from mimn_engine.markov.ranking import SortedRanking
from mimn_engine.numerics.chunks import map_rows, row_chunks
from mimn_engine.numerics.decisions import best_instances
from mimn_engine.numerics.sampling import sample_instances
from mimn_engine.numerics.scaled_view import weighted_rows
from mimn_engine.numerics.threads import stoppable
from mimn_engine.numerics.whitening import LARGEST_SYSTEM, scatter, shrunk_solver
from mimn_engine.progress import report

_ROUNDS, _RARE_ROUNDS = 2, 3
# Ridge penalties, in units of a bag's mean squared distance from the centre.
_LIGHT_PENALTY, _LEAST_PENALTY = 0.3, 0.03
_WITNESSES, _MOST_WITNESS_SHARE = 5, 0.05
_ROWS_PER_FEATURE, _SCATTER_WORK = 50, 25_000_000_000  # of each class; the work is rows × features²
_POWER_STEPS = 40


def mean_difference(objective: Objective) -> np.ndarray:
    """From the negative bags' mean to the positive bags'. It cannot overfit, which suits sparse words."""
    totals = np.bincount(objective.labels, objective.costs)
    means = objective.network.means
    direction = (objective.signs * objective.costs / totals[objective.labels]).astype(means.dtype) @ means
    return direction / (np.abs(direction).max() or 1)


def ridge_directions(objective: Objective) -> Iterator[np.ndarray]:
    """A fit to the bags' means; then, as a mean dilutes a few positive instances, to the best of them."""
    network, bags = objective.network, objective.network.bags
    summaries, positive = network.means.copy(), objective.labels == 1
    yield (direction := _ridge(objective, summaries))
    for _ in range(_ROUNDS):
        rows = best_instances(bags, network.scores(np.append(direction, [0])))
        summaries[positive] = bags.instances[rows[positive]]
        direction = _ridge(objective, summaries)
    yield direction


def close_ridge_direction(objective: Objective) -> np.ndarray:
    """A fit that follows the bags' means closely. On a kernel's features it is a set-kernel classifier."""
    return _ridge(objective, objective.network.means, _LIGHT_PENALTY)


def rare_directions(objective: Objective) -> Iterator[np.ndarray]:
    """For a few positive instances in large bags, where tissue, stain and patient vary far more than they do.

    Those vary in few directions, which whitening takes out of a fit to the means. But few patients can be
    told apart by anything, so the second guess looks only inside the bags, where no shift of a bag shows.
    """
    network = objective.network
    by_means = network.whitening.apply(_ridge(objective, network.means, _LEAST_PENALTY))
    yield _refined(objective, by_means)
    if network.n_features <= LARGEST_SYSTEM:
        yield _refined(objective, _wider_in_positive_bags(objective, by_means))


def _wider_in_positive_bags(objective: Objective, direction: np.ndarray) -> np.ndarray:
    """The direction with the greatest ratio of variance inside positive bags to that inside negative ones."""
    network, bags, d = objective.network, objective.network.bags, objective.n_features
    limit, rng = min(_ROWS_PER_FEATURE * max(d, 50), _SCATTER_WORK // d**2), np.random.default_rng(0)

    def offsets(rows: np.ndarray) -> np.ndarray:
        return bags.instances[rows] - network.means[bags.offsets.searchsorted(rows, "right") - 1]

    samples = [
        sample_instances(bags, np.flatnonzero((objective.labels == k) & (objective.costs > 0)), limit, rng)
        for k in (0, 1)
    ]
    negative, positive = (
        scatter(offsets(rows[at]) for at in row_chunks(len(rows), d // 8 + 1)) for rows in samples
    )
    solve = shrunk_solver(negative, d)
    for _ in range(_POWER_STEPS):
        report()
        direction = solve(positive @ direction)
        direction /= np.abs(direction).max() or 1
    along = map_rows(
        lambda rows: offsets(rows[:, 0]) @ direction.astype(bags.instances.dtype), samples[1][:, None], d
    )
    return direction if np.sum(along.astype(np.float64) ** 3) >= 0 else -direction  # to the longer tail


def _refined(objective: Objective, direction: np.ndarray) -> np.ndarray:
    """Each positive bag's best instances, as offsets from its mean, give a better direction."""
    network, bags = objective.network, objective.network.bags
    shares = objective.costs * objective.labels
    counts = np.clip(_MOST_WITNESS_SHARE * bags.sizes, 1, _WITNESSES).astype(np.int64)
    weights = np.repeat(shares / counts, counts).astype(bags.instances.dtype)
    for _ in range(_RARE_ROUNDS):
        report()
        scores = network.scores(np.append(direction / (np.abs(direction).max() or 1), [0]))
        rows = np.flatnonzero(SortedRanking(scores, network.layout).top(counts))
        chosen = csr_array((weights, rows, [0, len(rows)]), (1, bags.n_instances))
        direction = network.whitening.apply(weighted_rows(chosen, bags.instances)[0] - shares @ network.means)
    return direction / (np.abs(direction).max() or 1)


def _ridge(objective: Objective, summaries: np.ndarray, penalty: float | None = None) -> np.ndarray:
    """Without a `penalty`, it is the mean eigenvalue of the smaller Gram matrix."""
    report()
    counted = objective.costs > 0
    costs, means = objective.costs[counted], summaries[counted]
    means -= (costs / costs.sum()).astype(means.dtype) @ means
    means *= np.sqrt(costs)[:, None] / (max(means.max(), -means.min()) or 1)
    targets = objective.signs[counted] * np.sqrt(costs)
    wide = means.shape[1] > len(means)
    gram = scatter([means.T if wide else means])
    share = 1 / min(summaries.shape) if penalty is None else max(penalty / len(means), 1e-5)
    gram[np.diag_indices_from(gram)] += share * np.trace(gram) + 1e-12
    solution = stoppable(np.linalg.solve, gram, targets if wide else targets @ means)
    return solution @ means if wide else solution
