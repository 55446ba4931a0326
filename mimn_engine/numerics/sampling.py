"""Samples that bound the steps whose cost would grow too fast with the data."""

import numpy as np

from mimn_engine.data.bags import Bags


def evenly(rows: np.ndarray, limit: int) -> np.ndarray:
    """A view of at most `limit` evenly spaced rows."""
    return rows[:: 1 + len(rows) // limit]


def in_turn(items: np.ndarray, sizes: np.ndarray, limit: int, ties: np.ndarray | None = None) -> np.ndarray:
    """Up to `limit` sorted items: the first of each run of `sizes`, then the second of each, and so on.

    So a small run is used whole before a large one dominates. In the last round, low `ties` go first.

    >>> in_turn(np.array([10, 11, 12, 13, 20]), np.array([4, 1]), 3).tolist()
    [10, 11, 20]
    """
    turn = np.arange(len(items)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    order = turn + (np.arange(len(items)) / len(items) if ties is None else ties)
    return np.sort(items[np.argpartition(order, min(limit, len(items)) - 1)[:limit]])


def by_class_in_turn(labels: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `limit` sorted indices, or one of each class, that spare the rare classes."""
    order, counts = rng.permutation(len(labels)), np.bincount(labels)
    return in_turn(order[np.argsort(labels[order], kind="stable")], counts, max(limit, len(counts)))


def balanced_sample(labels: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `limit` sorted indices: half from each class, or more of one where the other is too small."""
    if len(labels) <= limit:
        return np.arange(len(labels))
    few, many = sorted((rng.permutation(np.flatnonzero(labels == k)) for k in (0, 1)), key=len)
    return in_turn(np.concatenate([many, few]), np.array([len(many), len(few)]), limit)


def sample_instances(bags: Bags, chosen: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `limit` sorted rows from the `chosen` bags, each of which has the same say."""
    rows, sizes = bags.rows_of(chosen), bags.sizes[chosen]
    if len(rows) <= limit:
        return rows
    shuffled = rows[np.argsort(np.repeat(np.arange(len(chosen)), sizes) + rng.random(len(rows)))]
    return in_turn(shuffled, sizes, limit, rng.random(len(rows)))
