"""Features as their files have them, which in half precision is half the size that methods compute in."""

from functools import cached_property
from typing import Any

import numpy as np

from mimn_engine.data.lazy_matrix import LazyMatrix, Rows

_EXPONENT = 0x7C00  # of a half; all its bits are set in NaN and the infinities
_SIGN_AND_MAGNITUDE = np.uint32(0x8FFFE000).view(np.int32)  # where a half's bits go in a single
_REBIAS = np.float32(2.0 ** (127 - 15))  # between the two formats' exponents
_LARGEST_WEIGHT = 2.0**15


class PackedMatrix(LazyMatrix):
    """An array of floats, in memory or mapped from a file. Half precision is widened as rows are read."""

    def __init__(self, values: np.ndarray) -> None:
        super().__init__(values.shape, np.result_type(values.dtype, np.float32))
        self.values = values

    def read(self, rows: Rows) -> np.ndarray:
        return self._widened(self.values[rows] if isinstance(rows, slice) else self.values.take(rows, axis=0))

    def read_columns(self, rows: Rows, columns: Any) -> np.ndarray:
        is_plain = isinstance(rows, slice) or np.ndim(columns) == 0
        return self._widened(self.values[rows if is_plain else np.asarray(rows)[:, None], columns])

    def multiply(self, rows: Rows, weights: np.ndarray) -> np.ndarray:
        # The last step of widening moves into the weights, which is exact unless they overflow.
        if (
            self._has_finite_halves
            and weights.dtype == np.float32
            and np.abs(weights).max() < _LARGEST_WEIGHT
        ):
            return _shrunk_singles(self.values[rows]) @ (weights * _REBIAS)
        return super().multiply(rows, weights)

    def _widened(self, values: np.ndarray) -> np.ndarray:
        """NumPy's own conversion goes value by value, and takes five times as long."""
        if not self._has_finite_halves:
            return np.asarray(values, self.dtype)
        singles = _shrunk_singles(values)
        singles *= _REBIAS
        return singles

    @property
    def _has_finite_halves(self) -> bool:
        return self.values.dtype == np.float16 and self.is_finite

    @cached_property
    def is_finite(self) -> bool:
        if self.values.dtype != np.float16:
            return super().is_finite
        bits = self.values.view(np.uint16)
        return all((bits[chunk] & _EXPONENT).max() < _EXPONENT for chunk in self.chunks())


def _shrunk_singles(halves: np.ndarray) -> np.ndarray:
    """Exactly `halves / _REBIAS` in single precision, for finite halves: their bits, moved into place."""
    bits = np.array(halves.view(np.int16), np.int32)  # which copies the sign into the upper bits
    bits <<= 13
    bits &= _SIGN_AND_MAGNITUDE
    return bits.view(np.float32)
