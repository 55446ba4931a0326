"""Feature scaling, fitted on training bags."""

from dataclasses import dataclass

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.numerics.sampling import evenly
from mimn_engine.progress import in_chunks
from mimn_engine.schema import saved

_BLOCK_VALUES = 1 << 17  # a float64 block of this size stays in the processor's cache


@saved("scaling")
@dataclass(frozen=True, eq=False)
class Scaling:
    """Maps x to (x − centre) × factor. A constant feature has factor 0."""

    centre: np.ndarray
    factor: np.ndarray

    @classmethod
    def fit(cls, bags: Bags, kind: str) -> "Scaling":
        """`kind` is one of `settings.ScalingChoice`."""
        instances = bags.instances
        if kind == "none":
            return cls(np.zeros(bags.n_features), np.ones(bags.n_features))
        if kind == "auto":
            kind = "shared" if _is_sparse_counts(instances) else "standard"
        mean, spread = _moments(instances)
        # Rounding leaves a constant column a spread near zero, which must not be blown up to one.
        varies = (spread > 4 * np.finfo(instances.dtype).eps * np.abs(mean)) & (
            spread > 1e-14 * min(1.0, spread.max())
        )
        if kind == "shared" and varies.any():
            spread = np.full_like(spread, np.sqrt(np.mean(spread[varies] ** 2)))
        return cls(mean, np.divide(1.0, spread, out=np.zeros_like(spread), where=varies))

    def apply(self, bags: Bags) -> Bags:
        if not self.centre.any() and (self.factor == 1).all():
            return bags
        dtype = bags.instances.dtype
        scaled = bags.instances - self.centre.astype(dtype)
        scaled *= self.factor.astype(dtype)
        return bags.with_instances(scaled)


def _is_sparse_counts(instances: np.ndarray) -> bool:
    """Word frequencies and the like share one unit; per-feature scaling would inflate the rare ones."""
    sample = evenly(instances, 3000)
    filled = np.count_nonzero(sample, axis=0) / len(sample)
    # One ordinary column among the counts, such as a weight, would drown them on a shared scale.
    return bool(sample.min() >= 0 and filled.mean() < 0.2 and filled.max() < 0.9)


def _moments(instances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Column means and standard deviations in float64, without a second copy of the data."""
    origin = evenly(instances, 256).mean(axis=0, dtype=np.float64)
    total, squares = np.zeros_like(origin), np.zeros_like(origin)
    for chunk in in_chunks(len(instances), _BLOCK_VALUES // instances.shape[1]):
        block = instances[chunk] - origin
        total += np.einsum("ij->j", block)
        squares += np.einsum("ij,ij->j", block, block)
    shift = total / len(instances)
    return origin + shift, np.sqrt(np.maximum(squares / len(instances) - shift**2, 0))
