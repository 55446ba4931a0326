"""Work on a matrix of instances, be it an array or a `LazyMatrix`. Results are arrays where that is cheap.

Elsewhere both are annotated as arrays, since they are used alike.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mimn_engine.data.lazy_matrix import LazyMatrix, Rows, Selection, lie_in_long_runs, row_numbers
from mimn_engine.data.memory import fits
from mimn_engine.progress import in_chunks

LARGE_BYTES = 1 << 26  # a smaller matrix is copied, which makes every later pass quicker
_COLUMN_BYTES = 1 << 28  # of the columns that one pass picks out


def is_beyond_memory(matrix: np.ndarray) -> bool:
    return isinstance(matrix, LazyMatrix) and not fits(matrix.nbytes)


def is_large(matrix: np.ndarray) -> bool:
    """Whether a view of it is better than a copy."""
    return matrix.nbytes >= LARGE_BYTES or is_beyond_memory(matrix)


def blocks_of(matrix: np.ndarray) -> Iterator[np.ndarray]:
    """The matrix's rows in order: an array's all at once, and a lazy matrix's in chunks."""
    return map(matrix.read, matrix.chunks()) if isinstance(matrix, LazyMatrix) else iter([matrix])


def columns_of(matrix: np.ndarray, features: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each of these features with its column. A lazy matrix gives as many in one pass as memory allows."""
    step = _COLUMN_BYTES // (len(matrix) * matrix.itemsize or 1) if isinstance(matrix, LazyMatrix) else 1
    for chunk in in_chunks(len(features), step):
        some = features[chunk].tolist()
        yield from zip(some, matrix[:, some].T if len(some) > 1 else [matrix[:, some[0]]], strict=True)


def column_view(matrix: np.ndarray, feature: int) -> Any:
    """`matrix[:, feature]`, to be indexed by rows. A lazy matrix reads only those."""
    return _Column(matrix, feature) if isinstance(matrix, LazyMatrix) else matrix[:, feature]


def selected(matrix: np.ndarray, rows: np.ndarray) -> Any:
    """`matrix[rows]`. Of a lazy matrix they are a view, wherever `viewed` gives one."""
    return viewed(matrix, rows) if isinstance(matrix, LazyMatrix) else matrix.take(rows, axis=0)


def viewed(matrix: np.ndarray, rows: np.ndarray) -> Any:
    """`matrix[rows]`, without a copy if that would not fit, or if they are many and lie in long runs."""
    width, is_lazy = matrix.shape[1], isinstance(matrix, LazyMatrix)
    size = len(rows) * width * matrix.itemsize
    if (size >= LARGE_BYTES and lie_in_long_runs(rows, width)) or (is_lazy and not fits(size)):
        return matrix.subset(rows) if isinstance(matrix, LazyMatrix) else Selection(np.asarray(matrix), rows)
    return matrix.take(rows, axis=0)


def for_one_pass(matrix: np.ndarray, rows: np.ndarray) -> Any:
    """`matrix[rows]`, to be multiplied once or twice, for which no copy of a lazy matrix's long runs pays."""
    if isinstance(matrix, LazyMatrix) and lie_in_long_runs(rows, matrix.shape[1]):
        return matrix.subset(rows)
    return selected(matrix, rows)


def transformed(matrix: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> Any:
    """`function(matrix)`, for a function that works row by row. It stays lazy if it does not fit."""
    if not isinstance(matrix, LazyMatrix):
        return function(matrix)
    return computed(len(matrix), partial(_transformed_rows, matrix, function))


def one_below_another(matrices: Sequence[np.ndarray]) -> Any:
    """`np.concatenate(matrices)`, which stays lazy if it does not fit."""
    if not any(isinstance(matrix, LazyMatrix) for matrix in matrices):
        return np.concatenate(matrices)
    return computed(sum(map(len, matrices)), partial(_joined_rows, matrices))


def computed(n_rows: int, read: Callable[[Rows], np.ndarray]) -> Any:
    """The matrix whose rows `read` gives: an array if it fits. Workers get `read` by pickling."""
    matrix = _Computed(n_rows, read)
    return np.asarray(matrix) if fits(matrix.nbytes) else matrix


def sha256_of(matrix: np.ndarray) -> Any:
    """A hash of its values, to which more may be added. It is the same wherever they are kept."""
    if isinstance(matrix, LazyMatrix):
        return matrix.sha256.copy()
    return hashlib.sha256(np.ascontiguousarray(matrix).data)


@dataclass(frozen=True)
class _Column:
    matrix: LazyMatrix
    feature: int

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, rows: Any) -> np.ndarray:
        return self.matrix[rows, self.feature]


class _Computed(LazyMatrix):
    def __init__(self, n_rows: int, read: Callable[[Rows], np.ndarray]) -> None:
        first = read(slice(0, 1))
        super().__init__((n_rows, first.shape[1]), first.dtype)
        self._read = read

    def read(self, rows: Rows) -> np.ndarray:
        return self._read(rows)


def _transformed_rows(matrix: np.ndarray, function: Callable, rows: Rows) -> np.ndarray:
    return function(matrix[rows])


def _joined_rows(matrices: Sequence[np.ndarray], rows: Rows) -> np.ndarray:
    numbers = row_numbers(rows)
    dtype = np.result_type(*(matrix.dtype for matrix in matrices))
    block, start = np.empty((len(numbers), matrices[0].shape[1]), dtype), 0
    for matrix in matrices:
        is_own = (numbers >= start) & (numbers < start + len(matrix))
        block[is_own] = matrix[numbers[is_own] - start]
        start += len(matrix)
    return block
