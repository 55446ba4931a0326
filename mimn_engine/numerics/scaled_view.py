"""Scaled instances without the copy: in a product, the scaling moves into the other factor."""

from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.numerics.chunks import map_rows
from mimn_engine.numerics.scaling import Scaling

_SMALLEST_BYTES = 1 << 26  # smaller data is copied
_FARTHEST_CENTRE = 30  # in standard deviations; beyond it, products on the raw values lose too many digits


class ScaledView:
    """Stands for `scaling.scaled(raw)` in products and in the taking of rows."""

    __array_ufunc__ = None  # so that NumPy leaves `vector @ view` to this class

    def __init__(self, raw: np.ndarray, scaling: Scaling) -> None:
        self._raw, self._scaling = raw, scaling
        self.shape, self.size, self.dtype = raw.shape, raw.size, raw.dtype
        # Rows with a wild value are not linear in the raw ones, and are scaled one by one.
        self._wild = np.empty(0, np.intp)
        if (fences := scaling.fences) is not None:
            self._wild = np.flatnonzero(map_rows(lambda rows: (rows.clip(*fences) != rows).any(axis=1), raw))

    def __len__(self) -> int:
        return len(self._raw)

    def __getitem__(self, rows: Any) -> np.ndarray:
        return self._scaling.scaled(self._raw[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def take(self, rows: np.ndarray, axis: int) -> np.ndarray:
        return self[rows]

    compress = take

    def __matmul__(self, weights: np.ndarray) -> np.ndarray:
        moved = weights * self._scaling.factor
        scores = self._raw @ moved.astype(self.dtype)
        scores -= float(moved @ self._scaling.centre)
        scores[self._wild] = self[self._wild] @ weights
        return scores

    def __rmatmul__(self, shares: Any) -> np.ndarray:
        ordinary = np.ones(len(self), self.dtype)
        ordinary[self._wild] = 0
        sums = (shares * ordinary if len(self._wild) else shares) @ self._raw
        sums = (sums - np.multiply.outer(shares @ ordinary, self._scaling.centre)) * self._scaling.factor
        if len(self._wild):
            sums += (shares[self._wild] if shares.ndim == 1 else shares[:, self._wild]) @ self[self._wild]
        return sums.astype(self.dtype)


def scaled_view(bags: Bags, scaling: Scaling) -> Bags:
    """`scaling.apply(bags)`, as a view where the data is large."""
    exact = np.abs(scaling.centre * scaling.factor).max() <= _FARTHEST_CENTRE and not scaling.polar
    if bags.instances.nbytes < _SMALLEST_BYTES or scaling.changes_nothing or not exact:
        return scaling.apply(bags)
    view: Any = ScaledView(bags.instances, scaling)
    return bags.with_instances(view)


def weighted_rows(shares: Any, instances: Any) -> np.ndarray:
    """`shares @ instances` for sparse shares, which would turn a view into a copy."""
    return instances.__rmatmul__(shares) if isinstance(instances, ScaledView) else shares @ instances
