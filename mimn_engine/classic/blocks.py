"""Passes over the instances in blocks, which bounds memory and lets Stop answer."""

from collections.abc import Callable, Iterator

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.progress import report

_BLOCK_VALUES = 1 << 19
_LEAST_ROWS = 256  # with fewer, matrix products on wide data run far below their speed


def map_rows(function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, width: int = 0) -> np.ndarray:
    """`function(rows)`, for a function that works row by row on about `width` values per row."""
    step = max(_LEAST_ROWS, _BLOCK_VALUES // max(width, rows.shape[1]))
    results = []
    for start in range(0, len(rows), step):
        report()
        results.append(function(rows[start : start + step]))
    return np.concatenate(results)


def bag_blocks(bags: Bags, width: int = 0) -> Iterator[tuple[slice, Bags]]:
    """Runs of whole bags, each with its place among the bags. `width` is as in `map_rows`."""
    step = max(_LEAST_ROWS, _BLOCK_VALUES // max(width, bags.n_features))
    first = 0
    while first < len(bags):
        report()
        stop = max(first + 1, int(np.searchsorted(bags.offsets, bags.offsets[first] + step, "right")) - 1)
        offsets = bags.offsets[first : stop + 1]
        yield slice(first, stop), Bags(bags.instances[offsets[0] : offsets[-1]], offsets - offsets[0])
        first = stop


def reduce_bags(
    ufunc: np.ufunc, bags: Bags, function: Callable[[np.ndarray], np.ndarray] = np.asarray, width: int = 0
) -> np.ndarray:
    """One row per bag: `ufunc` reduced over the rows of `function(bag)`."""
    blocks = bag_blocks(bags, width)
    return np.concatenate([ufunc.reduceat(function(block.instances), block.starts) for _, block in blocks])
