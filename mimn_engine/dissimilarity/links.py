"""The pairs of instances that make the distance between two bags, for drawing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from mimn_engine.data.bags import Bags
from mimn_engine.dissimilarity.distances import bag_distances, checked_pair
from mimn_engine.dissimilarity.transport import transport_plan
from mimn_engine.numerics.pairwise import Block, centre_of, tiles, whole_tile


@dataclass(frozen=True, eq=False)
class Links:
    """Link k joins `first[rows[k]]` and `second[columns[k]]`.

    `distance` is the sum over the links of weight × squared length. Mahalanobis has no links.
    """

    rows: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    distance: float
    description: str


def bag_links(first: Any, second: Any, metric: str = "meanmin") -> Links:
    """What makes the distance between two bags, each an instances × features array."""
    left, right = checked_pair([first], [second], metric)
    assert right is not None
    if metric == "mahalanobis":
        nothing, distance = np.empty(0, np.int64), bag_distances(left, right, metric).item()
        return Links(nothing, nothing, np.empty(0), distance, "the gap between the means, given the spread")
    centre = centre_of(left, right)
    blocks = [Block(bags, np.arange(1), centre) for bags in (left, right)]
    if metric == "emd":
        flows = transport_plan(whole_tile(*blocks))
        rows, columns = np.nonzero(flows)
        return _links(left, right, rows, columns, flows[rows, columns], "the transport flows")
    if metric == "assignment":
        rows, columns = linear_sum_assignment(whole_tile(*blocks))
        return _links(left, right, rows, columns, np.ones(len(rows)), "the best matching")
    n, m = left.n_instances, right.n_instances
    rows = np.concatenate([np.arange(n), _nearest(*blocks[::-1])])
    columns = np.concatenate([_nearest(*blocks), np.arange(m)])
    if metric == "meanmin":
        weights = np.repeat([0.5 / n, 0.5 / m], [n, m])
        return _links(left, right, rows, columns, weights, "each instance to its nearest in the other bag")
    lengths = _squared_lengths(left, right, rows, columns)
    chosen = [lengths.argmin() if metric == "minmin" else lengths.argmax()]
    description = "the closest pair" if metric == "minmin" else "the instance farthest from the other bag"
    return _links(left, right, rows[chosen], columns[chosen], np.ones(1), description)


def _nearest(first: Block, second: Block) -> np.ndarray:
    """For each instance of the first bag, its nearest in the second."""
    nearest, least = np.zeros(len(first.rows), np.int64), np.full(len(first.rows), np.inf)
    for rows, columns, tile in tiles(first, second):
        found = tile.argmin(axis=1)
        lengths = tile[np.arange(len(tile)), found]
        np.copyto(nearest[rows], found + columns.start, where=lengths < least[rows])
        np.minimum(least[rows], lengths, out=least[rows])
    return nearest


def _squared_lengths(left: Bags, right: Bags, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    gaps = np.subtract(left.instances[rows], right.instances[columns], dtype=np.float64)
    return np.vecdot(gaps, gaps)


def _links(
    left: Bags, right: Bags, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, description: str
) -> Links:
    return Links(
        rows, columns, weights, float(weights @ _squared_lengths(left, right, rows, columns)), description
    )
