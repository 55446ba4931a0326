"""The kernel members' matrices between some bags and the training bags, each computed once.

Some sources have no member today, and serve the models that were saved with one.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from mimn_engine.auto.members import KERNEL_MEMBERS, KernelMember
from mimn_engine.auto.sampling import instances_per_bag, thinned
from mimn_engine.classic.extra_trees import bag_statistics
from mimn_engine.data.bags import Bags
from mimn_engine.dissimilarity.minima import MINIMUM_METRICS, minimum_distances
from mimn_engine.numerics.bag_kernels import clique_weights, kernel_sums, normalised, own_kernel_sums
from mimn_engine.numerics.chunks import map_rows, reduce_bags
from mimn_engine.numerics.kernels import gaussian
from mimn_engine.numerics.pairwise import over_bag_pairs, squared_distances
from mimn_engine.numerics.sampling import evenly
from mimn_engine.numerics.threads import run_all, stoppable
from mimn_engine.numerics.whitening import whitening_axes
from mimn_engine.progress import report
from mimn_engine.schema import saved

_SET_GAMMAS = {"wide": 1.0}  # instances are scaled to a total variance of 1
_GRAPH_GAMMA = 1.0
_LOG_FLOOR = 0.1  # of the mean distance; keeps the logarithm finite for equal bags
_ROWS_PER_TASK = 32
_BATCH_BAGS, _BATCH_VALUES = 1000, 1 << 24
_MOST_DIRECTIONS, _DIRECTIONS_PER_FEATURE = 500, 20
_WHITENED, _WHITENING_ROWS = {"whitened means", "steady means"}, 1500
_SOFT_LIMIT = 2.0  # standard deviations of a feature


@saved("kernel-bank", version=2)
class KernelBank:
    """Holds the training bags, thinned if they are large, and what was learned about their matrices."""

    limit: int  # instances of a bag
    direction: np.ndarray  # along which larger bags are thinned
    centre: np.ndarray
    spread: float
    prototypes: Bags
    statistics: np.ndarray
    learned: dict[str, np.ndarray]
    recipes: dict[str, tuple[str, float | None]]  # each member's source and sharpness
    set_gammas: dict[str, float]
    graph_gamma: float
    log_floor: float

    def __init__(
        self, bags: Bags, rng: np.random.Generator, members: Mapping[str, KernelMember] = KERNEL_MEMBERS
    ) -> None:
        self.limit, self.direction = instances_per_bag(bags), rng.standard_normal(bags.n_features)
        sample = evenly(bags.instances, 4000)
        self.centre = sample.mean(axis=0, dtype=np.float64)
        self.spread = float(np.sqrt(sample.var(axis=0, dtype=np.float64).sum())) or 1.0
        prepared = self._prepared(bags)
        self.prototypes = prepared.with_instances(prepared.instances.astype(np.float32))
        self.statistics = _statistics(bags)
        self.learned = {}
        self.recipes = {name: (member.source, member.sharpness) for name, member in members.items()}
        self.set_gammas, self.graph_gamma, self.log_floor = dict(_SET_GAMMAS), _GRAPH_GAMMA, _LOG_FLOOR
        # Means are whitened by how all instances vary, or by how they vary within a bag, as noise does.
        for source in sorted(_WHITENED & {member.source for member in members.values()}):
            rows = evenly(np.arange(bags.n_instances), _WHITENING_ROWS)
            means = self.statistics[bags.offsets.searchsorted(rows, "right") - 1, : bags.n_features]
            offsets = bags.instances[rows].astype(np.float32) - (
                means if source == "steady means" else self.centre
            )
            self.learned[f"{source} axes"] = whitening_axes(offsets)

    @property
    def batch_size(self) -> int:
        """How many new bags to take at once."""
        return int(np.clip(_BATCH_VALUES // (self.prototypes.sizes.max() * len(self.centre)), 1, _BATCH_BAGS))

    def describe_limits(self, bags: Bags) -> Iterator[str]:
        """Sentences on what it left out of these training bags."""
        if (used := len(self.prototypes)) < len(bags):
            yield f"The networks learn from all {len(bags):,} bags, and the rest from {used:,}."
        if bags.sizes.max() > self.limit:
            yield f"Distances and set kernels use at most {self.limit:,} instances of a bag."

    def kernels(self, bags: Bags | None, names: Collection[str]) -> Iterator[tuple[str, np.ndarray]]:
        """Each named member's bags × training bags kernel. The first call, with None, is the training one."""
        for source, matrix in self._sources(bags, {self.recipes[name][0] for name in names}):
            for name in names:
                needed, sharpness = self.recipes[name]
                if needed == source and sharpness is not None:
                    report()
                    yield (
                        name,
                        gaussian(matrix, sharpness / self._unit(source, matrix), np.empty_like(matrix)),
                    )
                elif needed == source:
                    yield name, matrix

    def _prepared(self, bags: Bags) -> Bags:
        bags = thinned(bags, self.limit, self.direction)
        return bags.with_instances(stoppable(lambda rows: (rows - self.centre) / self.spread, bags.instances))

    def _first_seen(self, key: str, value: np.ndarray) -> np.ndarray:
        """The value that the training bags had."""
        return self.learned.setdefault(key, value)

    def _unit(self, key: str, matrix: np.ndarray) -> float:
        return float(self._first_seen(f"unit of {key}", np.asarray(matrix.mean()))) or 1.0

    def _sources(self, bags: Bags | None, wanted: set[str]) -> Iterator[tuple[str, np.ndarray]]:
        # Training runs in float32, for speed. New bags meet the prototypes in float64, so that a bag's score
        # does not depend on the bags that it is scored with.
        rows, columns = (self.prototypes, None) if bags is None else (self._prepared(bags), self.prototypes)
        if metrics := [metric for metric in MINIMUM_METRICS if metric in wanted]:
            layers = over_bag_pairs(rows, columns, partial(minimum_distances, metrics=metrics), len(metrics))
            for metric, distances in zip(metrics, layers, strict=True):
                yield metric, self._gaps_in_space(metric, distances, training=bags is None)
        if sources := [source for source in self.set_gammas if source in wanted]:
            layers = kernel_sums(rows, columns, [self.set_gammas[source] for source in sources])
            yield from zip(sources, layers / rows.sizes[:, None] / self.prototypes.sizes, strict=True)
        if "graph" in wanted:
            weights = clique_weights(rows)
            sums = kernel_sums(
                rows, columns, [self.graph_gamma], (weights, self._first_seen("cliques", weights))
            )[0]
            own = (
                sums.diagonal().copy()
                if bags is None
                else own_kernel_sums(rows, [self.graph_gamma], weights)[0]
            )
            yield "graph", normalised(sums, own, self._first_seen("own sums", own))
        if wanted & {"cosines", "projections"}:
            yield from self._likeness_gaps(rows, wanted, training=bags is None)
        if wanted & {"means", "statistics", "ranks", *_WHITENED}:
            yield from self._statistics_gaps(None if bags is None else _statistics(bags), wanted)

    def _gaps_in_space(self, metric: str, distances: np.ndarray, training: bool) -> np.ndarray:
        """Squared distances in the dissimilarity space, in which near bags count most."""
        vectors = np.log(distances / self._unit(f"{metric} distances", distances) + self.log_floor)
        return self._gaps(metric, vectors, training)

    def _gaps(self, source: str, vectors: np.ndarray, training: bool) -> np.ndarray:
        known = self._first_seen(f"{source} vectors", vectors.astype(np.float32))
        return squared_distances(known) if training else squared_distances(vectors, known)

    def _likeness_gaps(
        self, bags: Bags, wanted: set[str], training: bool
    ) -> Iterator[tuple[str, np.ndarray]]:
        """As in MILES, a bag is its best match to each of some training instances, here by direction."""
        gain = float(self._first_seen("gain", np.asarray(bags.n_features**0.5 / _SOFT_LIMIT)))
        count = min(_MOST_DIRECTIONS, _DIRECTIONS_PER_FEATURE * bags.n_features)
        squashed = bags.with_instances(map_rows(lambda rows: np.tanh(gain * rows), bags.instances))
        directions = self._first_seen("directions", _unit_rows(evenly(squashed.instances, count)))
        for source, matches in (
            ("cosines", lambda rows: _unit_rows(rows) @ directions.T),
            ("projections", lambda rows: rows @ directions.T),
        ):
            if source in wanted:
                best = reduce_bags(np.maximum, squashed, matches, len(directions))
                yield source, self._gaps(source, best, training)

    def _statistics_gaps(
        self, table: np.ndarray | None, wanted: set[str]
    ) -> Iterator[tuple[str, np.ndarray]]:
        known, n_features = self.statistics, len(self.centre)
        if "means" in wanted:
            means = known[:, :n_features].astype(np.float64)
            pair = (means, None) if table is None else (table[:, :n_features].astype(np.float64), means)
            yield "means", squared_distances(*pair)
        for source in sorted(wanted & _WHITENED):
            whitened = partial(_whitened_means, self.learned[f"{source} axes"])
            yield source, _city_blocks(None if table is None else whitened(table), whitened(known))
        if "statistics" in wanted:
            # The last column, the bag's size, has no unit in common with the features: only ranks use it.
            yield "statistics", _city_blocks(None if table is None else table[:, :-1], known[:, :-1])
        if "ranks" in wanted:
            yield "ranks", _city_blocks(None if table is None else _ranks(table, known), _ranks(known, known))


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)


def _statistics(bags: Bags) -> np.ndarray:
    return np.column_stack([bag_statistics(bags), bags.sizes.astype(np.float32)])


def _whitened_means(axes: np.ndarray, statistics: np.ndarray) -> np.ndarray:
    means = statistics[:, : axes.shape[1]]
    return means - (means @ axes.T) @ axes


def _ranks(table: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Twice each value's rank among the known values of its column; ties get their middle rank."""
    ranks = np.empty(table.shape[::-1])
    for target, values, ordered in zip(ranks, table.T, np.sort(known.T), strict=True):
        report()
        target[:] = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    return ranks.T


def _city_blocks(table: np.ndarray | None, known: np.ndarray) -> np.ndarray:
    """Sums of absolute differences between rows; without a table, among the known rows."""
    known = np.ascontiguousarray(known, dtype=np.float64)
    rows = known if table is None else np.ascontiguousarray(table, dtype=np.float64)
    gaps = np.zeros((len(rows), len(known)))

    def fill(start: int) -> None:
        part, first = slice(start, start + _ROWS_PER_TASK), start if table is None else 0
        gaps[part, first:] = cdist(rows[part], known[first:], "cityblock")

    run_all(fill, range(0, len(rows), _ROWS_PER_TASK), "Comparing bag statistics")
    return np.maximum(gaps, gaps.T) if table is None else gaps
