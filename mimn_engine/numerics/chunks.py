"""Passes over the instances in blocks, which bounds memory and lets Stop answer."""

from collections.abc import Callable, Iterator

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.lazy_matrix import LazyMatrix
from mimn_engine.progress import in_chunks, report

_BLOCK_VALUES = 1 << 19
_LEAST_ROWS = 256  # with fewer, matrix products on wide data run far below their speed


def row_chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Slices for work on about `width` values per row."""
    return in_chunks(n_rows, _rows_at_once(width))


def _rows_at_once(width: int) -> int:
    return max(_LEAST_ROWS, _BLOCK_VALUES // width)


def map_rows(function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, width: int = 0) -> np.ndarray:
    """`function(rows)`, for a function that works row by row on about `width` values per row."""
    return np.concatenate(
        [function(rows[chunk]) for chunk in row_chunks(len(rows), max(width, rows.shape[1]))]
    )


def bag_blocks(bags: Bags, width: int = 0) -> Iterator[tuple[slice, Bags]]:
    """Runs of whole bags, each with its place among the bags. `width` is as in `map_rows`."""
    return ((place, _run_of(bags, place)) for place in _places(bags, width))


def _places(bags: Bags, width: int) -> Iterator[slice]:
    step = _rows_at_once(max(width, bags.n_features))
    first = 0
    while first < len(bags):
        report()
        stop = max(first + 1, int(np.searchsorted(bags.offsets, bags.offsets[first] + step, "right")) - 1)
        yield slice(first, stop)
        first = stop


def bag_batches(bags: Bags, count: int) -> Iterator[Bags]:
    """`count` bags at a time, without a copy."""
    is_lazy = isinstance(bags.instances, LazyMatrix)
    return (bags[chunk] if is_lazy else _run_of(bags, chunk) for chunk in in_chunks(len(bags), count))


def _run_of(bags: Bags, place: slice) -> Bags:
    offsets = bags.offsets[place.start : place.stop + 1]
    return Bags(bags.instances[offsets[0] : offsets[-1]], offsets - offsets[0])


def reduce_bags(
    ufunc: np.ufunc, bags: Bags, function: Callable[[np.ndarray], np.ndarray] = np.asarray, width: int = 0
) -> np.ndarray:
    """One row per bag: `ufunc` reduced over the rows of `function(bag)`."""
    step = _rows_at_once(max(width, bags.n_features))

    def reduced(place: slice) -> np.ndarray:
        start, stop = bags.offsets[[place.start, place.stop]].tolist()
        if stop - start <= step:
            block = _run_of(bags, place)
            return ufunc.reduceat(function(block.instances), block.starts)
        # It is one large bag, down whose columns `reduceat` would be ten times as slow.
        parts = (
            bags.instances[start + chunk.start : start + chunk.stop]
            for chunk in in_chunks(stop - start, step)
        )
        return ufunc.reduce([ufunc.reduce(function(part)) for part in parts], keepdims=True)

    return np.concatenate([reduced(place) for place in _places(bags, width)])
