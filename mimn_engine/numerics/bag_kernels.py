"""Kernels between bags: weighted sums of the RBF similarities between their instances."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.long_jobs import with_duration
from mimn_engine.numerics.durations import seconds_over_pairs
from mimn_engine.numerics.kernels import gaussian
from mimn_engine.numerics.pairwise import Block, centre_of, over_bag_pairs, pack, tiles
from mimn_engine.numerics.threads import run_all, stoppable

_EXPONENT_ERROR = 1e-4


def kernel_sums(
    bags: Bags,
    others: Bags | None,
    gammas: Sequence[float],
    weights: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """gammas × bags × others: Σ wᵢ wⱼ exp(−γ |xᵢ − xⱼ|²). `weights` has one array per side."""
    summarise = partial(_block_sums, gammas=gammas, weights=weights)
    message = with_duration("The bag kernel", kernel_seconds(bags, others))
    return over_bag_pairs(bags, others, summarise, len(gammas), message)


def kernel_seconds(bags: Bags, others: Bags | None) -> float:
    # An exponential for every pair of instances about doubles the time of finding their minima.
    return 2 * seconds_over_pairs(bags, others)


def own_kernel_sums(bags: Bags, gammas: Sequence[float], weights: np.ndarray | None = None) -> np.ndarray:
    """gammas × bags: the diagonal of `kernel_sums`, without the rest."""
    sums, both = np.empty((len(gammas), len(bags))), None if weights is None else (weights, weights)

    def fill(block: Block) -> None:
        sums[:, block.members] = _block_sums(block, block, gammas, both).diagonal(axis1=1, axis2=2)

    run_all(fill, _own_blocks(bags), "Bag kernel")
    return sums


def normalised(sums: np.ndarray, own: np.ndarray, others_own: np.ndarray) -> np.ndarray:
    """The cosine between two bags in the kernel's feature space."""
    cosines = stoppable(np.divide, sums, np.sqrt(own)[..., :, None])
    return stoppable(np.divide, cosines, np.sqrt(others_own)[..., None, :], cosines)


def clique_weights(bags: Bags) -> np.ndarray:
    """mi-Graph's weight for each instance: one over the number of its bag's instances that are close to it.

    Close means below the bag's mean squared distance between two instances; an instance is close to itself.
    """
    weights = np.empty(bags.n_instances)

    def fill(block: Block) -> None:
        owner = np.searchsorted(bags.offsets, block.rows, side="right")
        totals, counts = np.zeros((2, len(owner)))
        for rows, columns, tile in tiles(block, block):
            totals[rows] += tile.sum(axis=1, where=owner[rows, None] == owner[columns])
        _, local, sizes = np.unique(owner, return_inverse=True, return_counts=True)
        # The margin keeps rounding from deciding about a pair that lies exactly at the mean.
        limit = (np.bincount(local, totals) / np.maximum(sizes * (sizes - 1), 1))[local] * (1 - 1e-5)
        for rows, columns, tile in tiles(block, block):
            counts[rows] += ((tile <= limit[rows, None]) & (owner[rows, None] == owner[columns])).sum(axis=1)
        weights[block.rows] = 1 / counts

    run_all(fill, _own_blocks(bags), "Instance graphs")
    return weights


def _own_blocks(bags: Bags) -> list[Block]:
    """Small blocks, since only the pairs inside each bag are wanted."""
    return pack(bags, centre_of(bags, bags), max_rows=128)


def _block_sums(
    first: Block, second: Block, gammas: Sequence[float], weights: tuple[np.ndarray, np.ndarray] | None
) -> np.ndarray:
    sums = np.zeros((len(gammas), len(first.members), len(second.members)))
    for rows, columns, tile in tiles(first, second, _EXPONENT_ERROR / max(gammas), upper=first is second):
        copies = 2 if first is second and rows != columns else 1
        similar = tile if len(gammas) == 1 else np.empty_like(tile)
        for layer, gamma in zip(sums, gammas, strict=True):
            gaussian(tile, gamma, out=similar)
            if weights is not None:
                similar *= weights[0][first.rows[rows], None].astype(tile.dtype)
            per_bag = first.reduce(np.add, similar)
            if weights is not None:
                per_bag = per_bag * weights[1][second.rows[columns]]
            layer += copies * second.reduce(np.add, per_bag.T).T
    return sums
