"""Where the search for a concept begins."""

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.numerics.pairwise import nearest_in_bags
from mimn_engine.numerics.roc import separation
from mimn_engine.numerics.sampling import balanced_sample, sample_instances

_CANDIDATES = 500  # instances weighed as starting points


def starting_points(
    bags: Bags, labels: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Instances of positive bags whose nearness best tells the classes apart, best first.

    Also gives each one's mean squared distance to the nearest instance of a bag.
    """
    rows = sample_instances(bags, np.flatnonzero(labels), max(count, _CANDIDATES), rng)
    judges = balanced_sample(labels, _CANDIDATES, rng)
    distances = nearest_in_bags(bags if len(judges) == len(bags) else bags[judges], bags.instances[rows])
    best = np.argsort(separation(distances, labels[judges]), kind="stable")[:count]
    return bags.instances[rows[best]], distances[:, best].mean(axis=0).astype(bags.instances.dtype)
