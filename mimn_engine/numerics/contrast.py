"""Directions in which positive bags differ from negative ones, from which training can start."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from mimn_engine.data.bags import Bags
from mimn_engine.numerics.chunks import map_rows, row_chunks
from mimn_engine.numerics.ranking import Layout, SortedRanking
from mimn_engine.numerics.sampling import sample_instances
from mimn_engine.numerics.scaled_view import weighted_rows
from mimn_engine.numerics.threads import stoppable
from mimn_engine.numerics.whitening import LARGEST_SYSTEM, Whitening, scatter, shrunk_solver
from mimn_engine.progress import report

_ROUNDS = 3
_LEAST_PENALTY = 0.03
_WITNESSES, _MOST_WITNESS_SHARE = 5, 0.05
_ROWS_PER_FEATURE, _SCATTER_WORK = 50, 25_000_000_000  # of each class; the work is rows × features²
_POWER_STEPS = 40


@dataclass(frozen=True, eq=False)
class Contrast:
    """Bags of two classes. One whose cost is 0 is left out."""

    bags: Bags
    means: np.ndarray  # of each bag's instances
    labels: np.ndarray  # 0 or 1
    costs: np.ndarray

    def ridge(self, summaries: np.ndarray, penalty: float | None = None) -> np.ndarray:
        """A fit of the labels to a row for each bag.

        The `penalty` is in units of a row's mean squared distance from the centre. Without one, it is the
        mean eigenvalue of the smaller Gram matrix.
        """
        report()
        counted = self.costs > 0
        costs, means = self.costs[counted], summaries[counted]
        means -= (costs / costs.sum()).astype(means.dtype) @ means
        means *= np.sqrt(costs)[:, None] / (max(means.max(), -means.min()) or 1)
        targets = (2.0 * self.labels[counted] - 1) * np.sqrt(costs)
        wide = means.shape[1] > len(means)
        gram = scatter([means.T if wide else means])
        share = 1 / min(summaries.shape) if penalty is None else max(penalty / len(means), 1e-5)
        gram[np.diag_indices_from(gram)] += share * np.trace(gram) + 1e-12
        solution = stoppable(np.linalg.solve, gram, targets if wide else targets @ means)
        return solution @ means if wide else solution

    def rare_directions(self, whitening: Whitening) -> Iterator[np.ndarray]:
        """For a few positive instances in large bags, where tissue, stain and patient vary far more.

        Those vary in few directions, which whitening takes out of a fit to the means. But few patients can be
        told apart by anything, so the second guess looks only inside the bags, where no shift of a bag shows.
        """
        by_means = whitening.apply(self.ridge(self.means, _LEAST_PENALTY))
        yield self._refined(by_means, whitening)
        if self.bags.n_features <= LARGEST_SYSTEM:
            yield self._refined(self._wider_in_positive_bags(by_means), whitening)

    def _wider_in_positive_bags(self, direction: np.ndarray) -> np.ndarray:
        """That with the greatest ratio of the variance inside positive bags to that inside negative ones."""
        bags, d = self.bags, self.bags.n_features
        limit, rng = min(_ROWS_PER_FEATURE * max(d, 50), _SCATTER_WORK // d**2), np.random.default_rng(0)

        def offsets(rows: np.ndarray) -> np.ndarray:
            return bags.instances[rows] - self.means[bags.offsets.searchsorted(rows, "right") - 1]

        samples = [
            sample_instances(bags, np.flatnonzero((self.labels == k) & (self.costs > 0)), limit, rng)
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

    def _refined(self, direction: np.ndarray, whitening: Whitening) -> np.ndarray:
        """Each positive bag's best instances, as offsets from its mean, give a better direction."""
        bags, shares = self.bags, self.costs * self.labels
        counts, layout, dtype = witness_counts(bags), Layout(bags), bags.instances.dtype
        weights = np.repeat(shares / counts, counts).astype(dtype)
        for _ in range(_ROUNDS):
            report()
            scores = bags.instances @ (direction / (np.abs(direction).max() or 1)).astype(dtype)
            rows = np.flatnonzero(SortedRanking(scores, layout).top(counts))
            chosen = csr_array((weights, rows, [0, len(rows)]), (1, bags.n_instances))
            direction = whitening.apply(weighted_rows(chosen, bags.instances)[0] - shares @ self.means)
        return direction / (np.abs(direction).max() or 1)


def witness_counts(bags: Bags) -> np.ndarray:
    """How many of its best instances speak for each bag, where positive ones are rare."""
    return np.clip(_MOST_WITNESS_SHARE * bags.sizes, 1, _WITNESSES).astype(np.int64)


def quick_means(bags: Bags) -> np.ndarray:
    """Each bag's mean instance, from one product in the instances' own precision."""
    members = csr_array(
        (np.ones(bags.n_instances, bags.instances.dtype), np.arange(bags.n_instances), bags.offsets)
    )
    means = weighted_rows(members, bags.instances)
    means /= bags.sizes[:, None]
    return means
