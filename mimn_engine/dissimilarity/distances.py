"""Six dissimilarities between bags (Tax et al., Bag Dissimilarities for Multiple Instance Learning)."""

import warnings
from functools import partial
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags, as_bags
from mimn_engine.dissimilarity.blocks import over_bag_pairs
from mimn_engine.dissimilarity.mahalanobis import mahalanobis_distances
from mimn_engine.dissimilarity.metrics import METRIC
from mimn_engine.dissimilarity.minima import MINIMUM_METRICS, minimum_distances
from mimn_engine.dissimilarity.reuse import reused
from mimn_engine.dissimilarity.threads import thread_count
from mimn_engine.dissimilarity.transport import (
    check_cost_size,
    matching_costs,
    solved_distances,
    transport_costs,
)
from mimn_engine.errors import MimnError

_WARNING_SECONDS = 1800
_THREADED_SOLVER_SIZE = 12  # on smaller bags the solvers return so soon that threads only fight for the GIL


def bag_distances(bags: Any, others: Any = None, metric: str = "meanmin") -> np.ndarray:
    """The bags × others matrix of dissimilarities, or bags × bags, on the features as given.

    All but `mahalanobis` are built on squared Euclidean distances between instances.

    >>> bag_distances([[[0.0], [4.0]]], [[[1.0]]], metric="hausdorff")
    array([[9.]])
    """
    bags, others = checked_pair(bags, others, metric)
    return reused(metric, bags, others, partial(_compute, bags, others, metric))


def checked_pair(bags: Any, others: Any, metric: str) -> tuple[Bags, Bags | None]:
    METRIC.check(metric)
    bags, others = as_bags(bags), None if others is None else as_bags(others)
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


def _compute(bags: Bags, others: Bags | None, metric: str) -> np.ndarray:
    message = announced(f"Bag distances ({metric})", estimated_seconds(bags, others, metric))
    if metric == "mahalanobis":
        return mahalanobis_distances(bags, others, message)
    if metric in MINIMUM_METRICS:
        return over_bag_pairs(bags, others, partial(minimum_distances, metrics=[metric]), 1, message)[0]
    summarise = partial(solved_distances, solve=transport_costs if metric == "emd" else matching_costs)
    in_parallel = _solvers_share_cores(bags, bags if others is None else others)
    return over_bag_pairs(bags, others, summarise, 1, message, in_parallel)[0]


def _solvers_share_cores(bags: Bags, others: Bags) -> bool:
    return bool(bags.sizes.mean() * others.sizes.mean() >= _THREADED_SOLVER_SIZE**2)


def estimated_seconds(bags: Bags, others: Bags | None = None, metric: str = "meanmin") -> float:
    """Roughly how long `bag_distances` will take on a present-day processor, from the bags' sizes alone."""
    columns = bags if others is None else others
    # Evenly spaced ranks stand for all the sizes.
    n = np.quantile(bags.sizes, np.linspace(0.005, 0.995, 100))[:, None]
    m = np.quantile(columns.sizes, np.linspace(0.005, 0.995, 100))
    d, cores = bags.n_features, thread_count()
    if metric == "mahalanobis":
        order = np.minimum(n + m, d)
        nanoseconds = 300 + 8 * order**2 + 0.02 * order**2 * d
    else:
        nanoseconds = 20 + n * m * (1 + 0.005 * bags.instances.itemsize * d)
    if metric in ("emd", "assignment"):
        nanoseconds += 1000 + n * m * np.minimum(n, m) ** 0.25 * (30 if metric == "emd" else 5)
        cores = cores if _solvers_share_cores(bags, columns) else 1
    pairs = len(bags) * len(columns) / (2 if others is None else 1)
    return float(pairs * nanoseconds.mean() / 1e9 / cores)


def announced(job: str, seconds: float) -> str:
    """A job's progress message, with its duration if that is long. A very long job also warns at once."""
    if seconds >= _WARNING_SECONDS:
        warnings.warn(
            f"{job} will take {duration_in_words(seconds)}. "
            "Fewer bags, or a sample of each bag's instances, would be quicker.",
            RuntimeWarning,
            stacklevel=2,
        )
    return job if seconds < 60 else f"{job}: {duration_in_words(seconds)} in all"


def duration_in_words(seconds: float) -> str:
    """Such as "about 3 hours"."""
    units = ((86400, "days"), (3600, "hours"), (60, "minutes"))
    length, name = next((unit for unit in units if seconds >= 1.5 * unit[0]), (1, "seconds"))
    return f"about {max(2, round(seconds / length)):,} {name}"
