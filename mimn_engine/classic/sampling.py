"""Seeded samples of the training bags, for the steps whose cost would grow with the square of the data."""

import numpy as np
from scipy.stats import rankdata

from mimn_engine.data.bags import Bags
from mimn_engine.dissimilarity.blocks import nearest_in_bags

_CANDIDATES = 500  # instances weighed as starting points


def balanced_sample(labels: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `limit` sorted indices: half from each class, or more of one where the other is too small."""
    if len(labels) <= limit:
        return np.arange(len(labels))
    few, many = sorted((rng.permutation(np.flatnonzero(labels == k)) for k in (0, 1)), key=len)
    few = few[: limit // 2]
    return np.sort(np.concatenate([few, many[: limit - len(few)]]))


def sample_instances(bags: Bags, chosen: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `limit` sorted rows from the `chosen` bags, dealt in turn so that large bags do not dominate."""
    rows = bags.rows_of(chosen)
    if len(rows) <= limit:
        return rows
    sizes = bags.sizes[chosen]
    bag = np.repeat(np.arange(len(chosen)), sizes)
    shuffled = rows[np.argsort(bag + rng.random(len(rows)))]
    turn = rows - bags.starts[chosen][bag]
    return np.sort(shuffled[np.argpartition(turn + rng.random(len(rows)), limit - 1)[:limit]])


def separation(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The AUC of each column of bags × columns scores."""
    positives = labels.sum()
    return (labels @ rankdata(scores, axis=0) / positives - (positives + 1) / 2) / (len(labels) - positives)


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
