"""Six dissimilarities between bags (Tax et al., Bag Dissimilarities for Multiple Instance Learning)."""

from functools import partial
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags, as_bags
from mimn_engine.dissimilarity.mahalanobis import RIDGES, Ridges, mahalanobis_distances
from mimn_engine.dissimilarity.metrics import METRIC
from mimn_engine.dissimilarity.minima import MINIMUM_METRICS, minimum_distances
from mimn_engine.dissimilarity.transport import (
    check_cost_size,
    matching_costs,
    solved_distances,
    transport_costs,
)
from mimn_engine.errors import MimnError
from mimn_engine.long_jobs import confirm_if_long, with_duration
from mimn_engine.numerics.durations import seconds_over_pairs
from mimn_engine.numerics.matrix_cache import reused
from mimn_engine.numerics.pairwise import check_pair_count, over_bag_pairs

_THREADED_SOLVER_SIZE = 12  # on smaller bags the solvers return so soon that threads only fight for the GIL


def bag_distances(bags: Any, others: Any = None, metric: str = "meanmin") -> np.ndarray:
    """The bags × others matrix of dissimilarities, or bags × bags, on the features as given.

    All but `mahalanobis` are built on squared Euclidean distances between instances.

    Returns
    -------
    An array of len(bags) × len(others) floats. Each bag is instances × features, and all have the same
    features.

    >>> bag_distances([[[0.0], [4.0]]], [[[1.0]]], metric="hausdorff")
    array([[9.]])
    """
    bags, others = checked_pair(bags, others, metric)
    check_pair_count(len(bags), len(others or bags))
    confirm_if_long(f"Finding the {metric} distances", estimated_seconds(bags, others, metric))
    return distances_under(bags, others, metric, RIDGES)


def distances_under(bags: Any, others: Any, metric: str, ridges: Ridges) -> np.ndarray:
    """`bag_distances` with the regularisation that a model was trained under."""
    bags, others = checked_pair(bags, others, metric)
    return reused((metric, ridges), bags, others, partial(_compute, bags, others, metric, ridges))


def checked_pair(bags: Any, others: Any, metric: str) -> tuple[Bags, Bags | None]:
    METRIC.check(metric)
    bags, others = as_bags(bags).in_memory(), None if others is None else as_bags(others).in_memory()
    if others is not None and others.n_features != bags.n_features:
        raise MimnError(
            f"The bags have {bags.n_features} features but the others have {others.n_features}. "
            "Distances need the same features on both sides."
        )
    if metric in ("emd", "assignment"):
        largest = np.sort(bags.sizes)[-2:] if others is None else [bags.sizes.max(), others.sizes.max()]
        if len(largest) == 2:
            check_cost_size(metric, *largest)
    return bags, others


def _compute(bags: Bags, others: Bags | None, metric: str, ridges: Ridges) -> np.ndarray:
    message = with_duration(f"Bag distances ({metric})", estimated_seconds(bags, others, metric))
    if metric == "mahalanobis":
        return mahalanobis_distances(bags, others, ridges, message)
    if metric in MINIMUM_METRICS:
        return over_bag_pairs(bags, others, partial(minimum_distances, metrics=[metric]), 1, message)[0]
    summarise = partial(solved_distances, solve=transport_costs if metric == "emd" else matching_costs)
    in_parallel = _solvers_share_cores(bags, bags if others is None else others)
    return over_bag_pairs(bags, others, summarise, 1, message, in_parallel)[0]


def _solvers_share_cores(bags: Bags, others: Bags) -> bool:
    return bool(bags.sizes.mean() * others.sizes.mean() >= _THREADED_SOLVER_SIZE**2)


def estimated_seconds(bags: Bags, others: Bags | None = None, metric: str = "meanmin") -> float:
    """Roughly how long `bag_distances` will take on a present-day processor, from the bags' sizes alone."""
    d, solved = bags.n_features, metric in ("emd", "assignment")

    def cost(n: np.ndarray, m: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        if metric == "mahalanobis":
            return 300 + (8 + 0.02 * d) * np.minimum(n + m, d) ** 2
        return matrix + solved * (1000 + n * m * np.minimum(n, m) ** 0.25 * (30 if metric == "emd" else 5))

    in_parallel = not solved or _solvers_share_cores(bags, bags if others is None else others)
    return seconds_over_pairs(bags, others, cost, in_parallel)
