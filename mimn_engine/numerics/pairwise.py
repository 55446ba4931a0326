"""Squared distances between all instances of two sets of bags, one cache-sized tile at a time.

Bags are sorted by size and packed into blocks. A tile is one matrix product between two blocks, and bags
of one size are reduced together by a reshape, so no loop runs over bags or instances.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from scipy.spatial.distance import cdist

from mimn_engine.data.bags import Bags, singletons
from mimn_engine.errors import MimnError
from mimn_engine.numerics.sampling import evenly
from mimn_engine.numerics.threads import run_all
from mimn_engine.progress import in_chunks, report

BLOCK_ROWS = 512
MAX_PAIRS = 400_000_000  # 3.2 GB of distances: 20,000 bags against each other
_KEPT_BYTES = 1 << 27  # larger data is centred tile by tile instead of being copied


@dataclass(eq=False)
class Piece:
    """Some rows of an instance matrix, ready for the product |x|² + |y|² − 2 x·y."""

    source: np.ndarray
    rows: np.ndarray
    centre: np.ndarray
    span: slice  # its place among its block's rows
    _kept: dict[bool, tuple[np.ndarray, float]] = field(default_factory=dict)

    def factor(self, left: bool) -> tuple[np.ndarray, float]:
        """The rows [−2x, 1, |x|²] of a left factor or [x, |x|², 1] of a right one, and the largest |x|²."""
        if left in self._kept:
            return self._kept[left]
        factor = np.ones((len(self.rows), len(self.centre) + 2), self.centre.dtype)
        centred = np.subtract(self.source[self.rows], self.centre, out=factor[:, :-2])
        factor[:, -1 if left else -2] = norms = np.einsum("ij,ij->i", centred, centred)
        if left:
            centred *= -2
        ready = factor, float(norms.max())
        if self.source.nbytes <= _KEPT_BYTES:
            self._kept[left] = ready
        return ready

    def distances_to(self, other: "Piece", tolerance: float) -> np.ndarray:
        (left, left_norm), (right, right_norm) = self.factor(True), other.factor(False)
        tile = left @ right.T
        # Cancellation spoils entries far below the norms, so those are taken again from the differences.
        epsilon, norms = float(np.finfo(tile.dtype).eps), left_norm + right_norm
        floor = epsilon**0.4
        if epsilon * norms > tolerance and tile.min() < floor * norms:
            # A pair that is close beside its norms has nearly equal norms, so the row's stands for both.
            self._mend(tile, np.flatnonzero(tile < 2 * floor * left[:, -1:]), other)
        return tile

    def _mend(self, tile: np.ndarray, entries: np.ndarray, other: "Piece") -> None:
        if len(entries) > tile.size // 8:
            tile[:] = cdist(self.source[self.rows], other.source[other.rows], "sqeuclidean")
            return
        for chunk in in_chunks(len(entries), 4 * BLOCK_ROWS):
            i, j = np.divmod(entries[chunk], tile.shape[1])
            gaps = self.source[self.rows[i]] - other.source[other.rows[j]]
            tile[i, j] = np.einsum("ij,ij->i", gaps, gaps)


class Block:
    """Either several whole bags in one piece, or one large bag in several."""

    def __init__(self, bags: Bags, members: np.ndarray, centre: np.ndarray) -> None:
        self.members, self.sizes = members, bags.sizes[members]
        sizes, counts = np.unique(self.sizes, return_counts=True)
        self.runs = list(zip(sizes.tolist(), counts.tolist(), strict=True))
        self.rows = np.empty(self.sizes.sum(), np.int64)
        starts = np.split(bags.starts[members], np.cumsum(counts))
        for run, first_rows in zip(self.by_size(self.rows), starts, strict=False):
            run[:] = first_rows + np.arange(len(run))[:, None]
        edges = np.linspace(0, len(self.rows), 1 - (-len(self.rows) // BLOCK_ROWS)).astype(int)
        self.pieces = [
            Piece(bags.instances, self.rows[start:stop], centre, slice(start, stop))
            for start, stop in pairwise(edges)
        ]

    def by_size(self, values: np.ndarray) -> Iterator[np.ndarray]:
        """Views of one value or row per instance, shaped instance × bag × …, for each size of bag."""
        if len(self.members) == 1:
            yield values[:, None]
            return
        start, rest = 0, values.shape[1:]
        for size, count in self.runs:
            run = values[start : start + size * count]
            # The longer of the two axes is the contiguous one, which keeps NumPy's inner loops long.
            yield (
                run.reshape(size, count, *rest)
                if count > size
                else run.reshape(count, size, *rest).swapaxes(0, 1)
            )
            start += size * count

    def reduce(self, ufunc: np.ufunc, values: np.ndarray) -> np.ndarray:
        """One row per bag, from one row per instance of the block or of one of its pieces."""
        parts = [ufunc.reduce(run, axis=0) for run in self.by_size(values)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def tiles(
    first: Block, second: Block, tolerance: float = 0, upper: bool = False
) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Each tile of squared distances between two blocks, after its rows' and columns' place in them.

    `tolerance` is an absolute error that the caller can bear. Without one, equal instances are at exactly 0.
    `upper` leaves out the tiles below the diagonal, for a block that meets itself.
    """
    for index, left in enumerate(first.pieces):
        for right in second.pieces[index * upper :]:
            report()
            yield left.span, right.span, left.distances_to(right, tolerance)


def whole_tile(first: Block, second: Block) -> np.ndarray:
    matrix = np.empty((len(first.rows), len(second.rows)))
    for rows, columns, tile in tiles(first, second):
        matrix[rows, columns] = tile
    return matrix


def pack(bags: Bags, centre: np.ndarray, max_rows: int = BLOCK_ROWS) -> list[Block]:
    """Blocks that hold every bag once, the largest bags first."""
    order = np.argsort(bags.sizes, kind="stable")
    ends = np.concatenate([[0], np.cumsum(bags.sizes[order])])
    blocks, start = [], 0
    while start < len(order):
        stop = max(start + 1, int(np.searchsorted(ends, ends[start] + max_rows, side="right")) - 1)
        blocks.append(Block(bags, order[start:stop], centre))
        start = stop
    return blocks[::-1]


def centre_of(bags: Bags, others: Bags) -> np.ndarray:
    """A point amid the other bags' instances, in the precision that the products will have."""
    sample = evenly(others.instances, 48)
    return np.median(sample, axis=0).astype(np.result_type(bags.instances, others.instances))


def check_pair_count(n_bags: int, n_others: int) -> None:
    if n_bags * n_others > MAX_PAIRS:
        raise MimnError(
            f"{n_bags:,} × {n_others:,} bags make more than the {MAX_PAIRS:,} pairs that are kept in memory. "
            "Use fewer bags at a time, or a method without bag distances such as 'mimn'."
        )


def over_bag_pairs(
    bags: Bags,
    others: Bags | None,
    summarise: Callable[[Block, Block], np.ndarray],
    n_layers: int = 1,
    message: str = "Comparing bags",
    in_parallel: bool = True,
) -> np.ndarray:
    """A layers × bags × others array, filled with `summarise(first, second)` for each pair of blocks.

    Without `others` the bags meet themselves: half of the pairs are computed, and mirrored.
    """
    columns = bags if others is None else others
    check_pair_count(len(bags), len(columns))
    centre = centre_of(bags, columns)
    firsts = pack(bags, centre)
    seconds = firsts if others is None else pack(others, centre)
    result = np.empty((n_layers, len(bags), len(columns)))

    def fill(task: np.integer) -> None:
        i, j = divmod(int(task), len(seconds))
        first, second = firsts[i], seconds[j]
        values = summarise(first, second).reshape(n_layers, len(first.members), len(second.members))
        if first is second:
            values = np.triu(values) + np.triu(values, 1).swapaxes(1, 2)
        result[:, first.members[:, None], second.members] = values
        if others is None and first is not second:
            result[:, second.members[:, None], first.members] = values.swapaxes(1, 2)

    wanted = np.ones((len(firsts), len(seconds)), bool)
    run_all(fill, np.flatnonzero(np.triu(wanted) if others is None else wanted), message, in_parallel)
    return result


def nearest_in_bags(bags: Bags, points: np.ndarray, message: str = "Comparing instances") -> np.ndarray:
    """bags × points: the squared distance from each point to the nearest instance of each bag."""

    def nearest(first: Block, second: Block) -> np.ndarray:
        found = np.full((len(first.members), len(second.rows)), np.inf)
        for _, _, tile in tiles(first, second):
            np.minimum(found, first.reduce(np.minimum, tile), out=found)
        return found

    return over_bag_pairs(bags, singletons(points), nearest, message=message)[0]


def squared_distances(points: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """points × others, as `cdist(points, others, "sqeuclidean")` gives them but at the speed of BLAS."""
    columns = None if others is None else singletons(others)
    return over_bag_pairs(singletons(points), columns, whole_tile, message="Comparing points")[0]


def quick_squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The same by one bare product, for centred points: its error is relative to their squared lengths."""
    squared = points @ (-2 * others).T
    squared += np.einsum("ij,ij->i", points, points)[:, None]
    squared += np.einsum("ij,ij->i", others, others)
    return squared
