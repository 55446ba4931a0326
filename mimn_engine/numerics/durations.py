"""How long a job over all pairs of bags will take, and doing it in batches."""

from collections.abc import Callable

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.long_jobs import with_duration
from mimn_engine.numerics.chunks import bag_batches
from mimn_engine.numerics.threads import thread_count
from mimn_engine.progress import stage

_BATCH_PAIRS = 1 << 22
_FEWEST_IN_BATCH = 200  # bags, since every batch prepares the others anew

# The nanoseconds for a pair of bags, from their sizes and those of their matrix of instance distances.
PairCost = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def seconds_over_pairs(
    bags: Bags, others: Bags | None, cost: PairCost = lambda n, m, matrix: matrix, in_parallel: bool = True
) -> float:
    """Roughly, on a present-day processor, from the bags' sizes alone."""
    columns = bags if others is None else others
    # Evenly spaced ranks stand for all the sizes.
    n, m = (np.sort(side.sizes)[np.arange(1, 200, 2) * len(side) // 200] * 1.0 for side in (bags, columns))
    matrix = 20 + n[:, None] * m * (1 + 0.005 * bags.instances.itemsize * bags.n_features)
    pairs = len(bags) * len(columns) / (2 if others is None else 1)
    return float(pairs * cost(n[:, None], m, matrix).mean() / 1e9 / (thread_count() if in_parallel else 1))


def in_batches(score: Callable[[Bags], np.ndarray], bags: Bags, n_others: int, seconds: float) -> np.ndarray:
    """`score(bags)`, for a score that compares each bag with many others: a few million pairs at a time."""
    step, parts = max(_FEWEST_IN_BATCH, _BATCH_PAIRS // n_others), []
    if len(bags) <= step:
        return score(bags)
    for done, batch in enumerate(bag_batches(bags, step)):
        with stage(done * step / len(bags), with_duration("Predicting", seconds)):
            parts.append(score(batch))
    return np.concatenate(parts)


def outline(bags: Bags, chosen: np.ndarray) -> Bags:
    """These bags without their instances, which is all that an estimate needs."""
    return Bags.from_sizes(bags.instances[:0], bags.sizes[chosen])
