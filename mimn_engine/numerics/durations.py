"""How long a job over all pairs of bags will take, and saying so."""

import warnings
from collections.abc import Callable

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.numerics.threads import thread_count

_WARNING_SECONDS = 1800

# The nanoseconds for a pair of bags, from their sizes and those of their matrix of instance distances.
PairCost = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def seconds_over_pairs(
    bags: Bags, others: Bags | None, cost: PairCost = lambda n, m, matrix: matrix, in_parallel: bool = True
) -> float:
    """Roughly, on a present-day processor, from the bags' sizes alone."""
    columns = bags if others is None else others
    # Evenly spaced ranks stand for all the sizes.
    n, m = (np.quantile(side.sizes, np.linspace(0.005, 0.995, 100)) for side in (bags, columns))
    matrix = 20 + n[:, None] * m * (1 + 0.005 * bags.instances.itemsize * bags.n_features)
    pairs = len(bags) * len(columns) / (2 if others is None else 1)
    return float(pairs * cost(n[:, None], m, matrix).mean() / 1e9 / (thread_count() if in_parallel else 1))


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
