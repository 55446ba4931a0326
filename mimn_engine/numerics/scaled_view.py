"""Scaled instances without the copy: in a product, the scaling moves into the other factor."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.lazy_matrix import LazyMatrix, Rows, Selection
from mimn_engine.data.matrices import is_large
from mimn_engine.numerics.chunks import map_rows
from mimn_engine.numerics.scaling import Scaling
from mimn_engine.numerics.threads import run_all, thread_count
from mimn_engine.progress import stage

_FARTHEST_CENTRE = 30  # in standard deviations; beyond it, products on the raw values lose too many digits
_REMEMBERED = 2  # products, since a fit often asks again for the scores that it has just had


class ScaledView(LazyMatrix):
    """Stands for `scaling.scaled(raw)`, where `raw` has no missing values."""

    is_finite = True

    def __init__(self, raw: Any, scaling: Scaling, wild: np.ndarray | None = None) -> None:
        super().__init__(raw.shape, raw.dtype)
        self._raw, self._scaling = raw, scaling
        self._latest: list[tuple[Hashable, np.ndarray]] = []
        # Rows with a wild value are not linear in the raw ones, and are scaled one by one.
        self._wild = np.empty(0, np.intp) if wild is None else wild
        if wild is None and (fences := scaling.fences) is not None:
            self._wild = np.flatnonzero(map_rows(lambda rows: (rows.clip(*fences) != rows).any(axis=1), raw))

    def read(self, rows: Rows) -> np.ndarray:
        return self._scaling.scaled(self._raw[rows])

    def subset(self, rows: np.ndarray) -> LazyMatrix:
        raw = self._raw.subset(rows) if isinstance(self._raw, LazyMatrix) else Selection(self._raw, rows)
        return ScaledView(raw, self._scaling, np.flatnonzero(np.isin(rows, self._wild)))

    def __matmul__(self, weights: Any) -> np.ndarray:
        key = weights.shape, weights.dtype, weights.tobytes()
        scores = dict(latest := self._latest).get(key)
        if scores is None:
            scores = self._product(weights)
            self._latest = [(key, scores), *latest[: _REMEMBERED - 1]]
        return scores.copy()

    def _product(self, weights: np.ndarray) -> np.ndarray:
        moved = (weights.T * self._scaling.factor).T
        scores = _on_all_cores(self._raw, moved.astype(self.dtype))
        scores -= (self._scaling.centre @ moved).astype(self.dtype)
        for rows in self._parts(self._wild):
            scores[rows] = self.read(rows) @ weights
        return scores

    def __rmatmul__(self, shares: Any) -> np.ndarray:
        ordinary = np.ones(len(self), self.dtype)
        ordinary[self._wild] = 0
        sums = weighted_rows(shares * ordinary if len(self._wild) else shares, self._raw)
        sums = (sums - np.multiply.outer(shares @ ordinary, self._scaling.centre)) * self._scaling.factor
        for rows in self._parts(self._wild):
            sums += (shares[rows] if shares.ndim == 1 else shares[:, rows]) @ self.read(rows)
        return sums.astype(self.dtype)


def _on_all_cores(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`matrix @ weights`. BLAS would share out only the products, and not the reading of the chunks."""
    if not isinstance(matrix, LazyMatrix) or thread_count() == 1:
        return matrix @ weights
    products = np.empty((len(matrix), *weights.shape[1:]), matrix.dtype)

    def fill(chunk: slice) -> None:
        products[chunk] = matrix.multiply(chunk, weights)

    with stage():
        run_all(fill, list(matrix.chunks()), "")
    return products


def scaled_view(bags: Bags, scaling: Scaling) -> Bags:
    """`scaling.apply(bags)`, as a view where the data is large."""
    exact = np.abs(scaling.centre * scaling.factor).max() <= _FARTHEST_CENTRE and not scaling.polar
    if not is_large(bags.instances) or scaling.changes_nothing or not exact:
        return scaling.apply(bags)
    view: Any = ScaledView(bags.instances, scaling)
    return bags.with_instances(view)


def weighted_rows(shares: Any, instances: Any) -> np.ndarray:
    """`shares @ instances` for sparse shares, which would turn a lazy matrix into a copy."""
    return instances.__rmatmul__(shares) if isinstance(instances, LazyMatrix) else shares @ instances
