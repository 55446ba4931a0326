"""A matrix of instances that is never whole in memory: its rows are read in chunks from what holds them."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from mimn_engine.data.memory import fits, too_large
from mimn_engine.progress import in_chunks, report

_CHUNK_VALUES = 1 << 19  # these stay in the processor's cache
_SPARSE_SHARE = 0.5  # of the rows, below which picking them out is quicker than a pass over all

Rows = slice | np.ndarray  # a stretch with its start and stop, or row numbers from 0


class LazyMatrix(NDArrayOperatorsMixin):
    """Stands for a read-only 2-D array. A subclass says how to `read` some of its rows.

    Indexing gives an array, and products are worked out chunk by chunk. Anything else that NumPy can do
    works on a whole copy, and raises `MimnError` if that would not fit in memory.
    """

    ndim = 2

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self.size, self.itemsize = shape[0] * shape[1], self.dtype.itemsize
        self.nbytes = self.size * self.itemsize

    def read(self, rows: Rows) -> np.ndarray:
        """These rows. A stretch may share its memory with the source."""
        raise NotImplementedError

    def chunks(self) -> Iterator[slice]:
        """Stretches that cover the rows and are quick to read, with a chance to stop before each."""
        return in_chunks(len(self), self._rows_at_once)

    @property
    def _rows_at_once(self) -> int:
        return max(1, _CHUNK_VALUES // self.shape[1])

    def read_columns(self, rows: Rows, columns: Any) -> np.ndarray:
        return self.read(rows)[:, columns]

    def multiply(self, rows: Rows, weights: np.ndarray) -> np.ndarray:
        return self.read(rows) @ weights

    def subset(self, rows: np.ndarray) -> "LazyMatrix":
        """These rows, none of which is read yet."""
        return Selection(self, rows)

    @cached_property
    def is_finite(self) -> bool:
        return all(is_surely_finite(self.read(chunk)) for chunk in self.chunks())

    @cached_property
    def sha256(self) -> Any:
        digest = hashlib.sha256()
        for chunk in self.chunks():
            report(chunk.start / len(self), "Checking the data")
            digest.update(np.ascontiguousarray(self.read(chunk)).data)
        return digest

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "sha256"}

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<{self.shape[0]:,} × {self.shape[1]:,} {self.dtype} matrix, read in chunks>"

    def __getitem__(self, key: Any) -> np.ndarray:
        if isinstance(key, tuple):
            return self._cells(*key)
        if isinstance(key, slice) and (stretch := range(len(self))[key]).step == 1:
            return self.read(slice(stretch.start, max(stretch.start, stretch.stop)))
        rows = self._numbers(key)
        return self.read(rows.ravel()).reshape(*rows.shape, self.shape[1])

    def _numbers(self, key: Any) -> np.ndarray:
        """The row numbers that an index stands for, in its shape."""
        if isinstance(key, slice):
            return np.arange(*key.indices(len(self)))
        rows = np.asarray(key)
        if rows.dtype == bool and rows.shape == (len(self),):
            return np.flatnonzero(rows)
        if rows.size and (rows.dtype.kind not in "iu" or rows.min() < -len(self) or rows.max() >= len(self)):
            raise IndexError(f"{key!r:.60} is no index into {len(self):,} rows")
        return np.where(rows < 0, rows + len(self), rows).astype(np.intp, copy=False)

    def _cells(self, rows: Any, columns: Any) -> np.ndarray:
        if isinstance(rows, slice) and rows == slice(None):
            count, parts = len(self), ((chunk, chunk) for chunk in self.chunks())
        elif (numbers := self._numbers(rows)).ndim == 1 and (
            isinstance(rows, slice) or np.ndim(columns) == 0
        ):
            count = len(numbers)
            parts = ((chunk, numbers[chunk]) for chunk in in_chunks(count, self._rows_at_once))  # type: ignore[misc]
        else:  # rows and columns are paired up, as by `np.ix_`
            return self.read(numbers.ravel())[np.arange(numbers.size).reshape(numbers.shape), columns]
        cells = np.empty((count, *np.empty(self.shape[1])[columns].shape), self.dtype)
        for place, part in parts:
            cells[place] = self.read_columns(part, columns)
        return cells

    def take(self, indices: Any, axis: int) -> np.ndarray:
        return self[:, indices] if axis else self[indices]

    compress = take

    def __matmul__(self, weights: Any) -> np.ndarray:
        weights = np.asarray(weights)
        products = np.empty((len(self), *weights.shape[1:]), np.result_type(self.dtype, weights))
        for chunk in self.chunks():
            products[chunk] = self.multiply(chunk, weights)
        return products

    def __rmatmul__(self, shares: Any) -> np.ndarray:
        """`shares` may be a sparse array. Rows without a share are not read, if they are most."""
        if hasattr(shares, "tocsr"):
            return self._sparse_sums(shares.tocsr())
        shares = np.asarray(shares)
        sums = np.zeros((*shares.shape[:-1], self.shape[1]))
        used = np.atleast_2d(shares).any(axis=0)
        for rows in self._parts(np.flatnonzero(used)) if used.mean() < _SPARSE_SHARE else self.chunks():
            sums += shares[..., rows] @ self.read(rows)
        return sums.astype(np.result_type(self.dtype, shares))

    def _parts(self, rows: np.ndarray) -> Iterator[Rows]:
        return (rows[chunk] for chunk in in_chunks(len(rows), self._rows_at_once))

    def _sparse_sums(self, shares: Any) -> np.ndarray:
        sums, ends = np.zeros((shares.shape[0], self.shape[1])), shares.indptr
        for chunk in in_chunks(shares.nnz, self._rows_at_once):
            rows, first = shares.indices[chunk], ends.searchsorted(chunk.start, "right") - 1
            is_stretch = (np.diff(rows) == 1).all()
            block = self.read(slice(int(rows[0]), int(rows[-1]) + 1) if is_stretch else rows)
            own = ends[first : ends.searchsorted(chunk.stop) + 1].clip(chunk.start, chunk.stop) - chunk.start
            if len(own) == 2:
                sums[first] += shares.data[chunk] @ block
            else:
                part = type(shares)((shares.data[chunk], np.arange(len(rows)), own))
                sums[first : first + len(own) - 1] += part @ block
        return sums.astype(np.result_type(self.dtype, shares.dtype))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if not fits(self.nbytes):
            raise too_large("This", self.nbytes, "Use fewer bags, or work on one bag at a time.")
        whole = np.empty(self.shape, dtype or self.dtype)
        for chunk in self.chunks():
            whole[chunk] = self.read(chunk)
        return whole

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(out, LazyMatrix) for out in options.get("out", inputs[:1] * (method == "at"))):
            raise ValueError("These instances are read-only. Change a copy from np.array().")
        if ufunc is np.matmul and not options:
            return self.__matmul__(inputs[1]) if inputs[0] is self else self.__rmatmul__(inputs[0])
        return getattr(ufunc, method)(*map(whole, inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        copy = np.asarray(self)
        copy.flags.writeable = False  # a change to it would be lost
        return getattr(copy, name)


class Selection(LazyMatrix):
    """Some rows of an array or of another lazy matrix, kept as runs of neighbouring rows."""

    def __init__(self, source: Any, rows: np.ndarray) -> None:
        super().__init__((len(rows), source.shape[1]), source.dtype)
        self._source = source
        self._starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1)  # of the runs, among its own rows
        self._shifts = rows[self._starts] - self._starts  # from there to the source's rows
        self._has_long_runs = lie_in_long_runs(rows, source.shape[1])

    def read(self, rows: Rows) -> np.ndarray:
        return self._source[self._in_source(rows)]

    def read_columns(self, rows: Rows, columns: Any) -> np.ndarray:
        if isinstance(self._source, LazyMatrix):
            return self._source.read_columns(self._in_source(rows), columns)
        return super().read_columns(rows, columns)

    def multiply(self, rows: Rows, weights: np.ndarray) -> np.ndarray:
        if isinstance(self._source, LazyMatrix):
            return self._source.multiply(self._in_source(rows), weights)
        return super().multiply(rows, weights)

    def _in_source(self, rows: Rows) -> Rows:
        if isinstance(rows, slice):
            first, last = self._starts.searchsorted((rows.start, rows.stop - 1), "right").tolist()
            if first == last > 0:
                shift = int(self._shifts[first - 1])
                return slice(rows.start + shift, rows.stop + shift)
        rows = row_numbers(rows)
        return rows + self._shifts[self._starts.searchsorted(rows, "right") - 1]

    def chunks(self) -> Iterator[slice]:
        if not self._has_long_runs:
            yield from super().chunks()
            return
        # An array's rows cost nothing to read, and BLAS shares only large products among its threads.
        step = self._rows_at_once * (1 if isinstance(self._source, LazyMatrix) else 16)
        for start, stop in zip(self._starts.tolist(), [*self._starts[1:].tolist(), len(self)], strict=False):
            for chunk in in_chunks(stop - start, step):
                yield slice(start + chunk.start, start + chunk.stop)

    def subset(self, rows: np.ndarray) -> LazyMatrix:
        return Selection(self._source, np.asarray(self._in_source(rows)))

    @cached_property
    def is_finite(self) -> bool:
        return (isinstance(self._source, LazyMatrix) and self._source.is_finite) or super().is_finite


def lie_in_long_runs(rows: np.ndarray, width: int) -> bool:
    """Whether a pass over these rows where they lie is about as quick as one over a copy of them."""
    return len(rows) * width >= (1 + int(np.count_nonzero(np.diff(rows) != 1))) * _CHUNK_VALUES // 4


def row_numbers(rows: Rows) -> np.ndarray:
    return np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows


def whole(values: Any) -> Any:
    """A lazy matrix as an array, if that fits in memory. Anything else stays as it is."""
    return np.asarray(values) if isinstance(values, LazyMatrix) else values


def is_surely_finite(instances: np.ndarray) -> bool:
    """One pass and no mask the size of the data: any NaN or infinity spoils the sum of squares."""
    if isinstance(instances, LazyMatrix):
        return instances.is_finite
    flat = instances.reshape(-1)
    with np.errstate(all="ignore"):
        # After a threaded call BLAS spins for a while, which costs small jobs more than it saves.
        return bool(np.isfinite(flat @ flat if flat.size > 1 << 24 else np.einsum("i,i->", flat, flat)))
