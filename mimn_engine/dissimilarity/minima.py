"""The three distances that are built on each instance's nearest neighbour in the other bag."""

from collections.abc import Sequence

import numpy as np

from mimn_engine.numerics.pairwise import Block, tiles

MINIMUM_METRICS = ("minmin", "meanmin", "hausdorff")


def minimum_distances(first: Block, second: Block, metrics: Sequence[str]) -> np.ndarray:
    """metrics × first's bags × second's bags, all from one pass over the tiles."""
    if first is second and len(first.members) == 1:
        return np.zeros((len(metrics), 1, 1))
    two_way = any(metric != "minmin" for metric in metrics)
    to_first = np.full((len(first.members), len(second.rows)), np.inf)
    to_second = np.full((len(second.members), len(first.rows)), np.inf)
    for rows, columns, tile in tiles(first, second):
        np.minimum(to_first[:, columns], first.reduce(np.minimum, tile), out=to_first[:, columns])
        if two_way:
            np.minimum(to_second[:, rows], second.reduce(np.minimum, tile.T), out=to_second[:, rows])

    def combine(metric: str) -> np.ndarray:
        ufunc = {"minmin": np.minimum, "meanmin": np.add, "hausdorff": np.maximum}[metric]
        backward = second.reduce(ufunc, to_first.T).T
        if metric == "minmin":
            return backward
        forward = first.reduce(ufunc, to_second.T)
        if metric == "hausdorff":
            return np.maximum(forward, backward)
        return forward / (2 * first.sizes[:, None]) + backward / (2 * second.sizes)

    return np.stack([combine(metric) for metric in metrics])
