"""Kernels as explicit feature maps (Nyström), so that every optimizer stays linear."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel

from mimn_engine.data.bags import Bags
from mimn_engine.data.matrices import blocks_of, is_beyond_memory
from mimn_engine.data.store import spilled
from mimn_engine.numerics.kernels import gaussian
from mimn_engine.numerics.matrix_cache import reused
from mimn_engine.numerics.pairwise import quick_squared_distances
from mimn_engine.numerics.threads import stoppable
from mimn_engine.progress import in_chunks
from mimn_engine.schema import saved

_LANDMARKS = 400
_FEWEST_LANDMARKS = 64
_MAPPED_VALUES = 150_000_000  # automatic landmarks keep the mapped training bags near this size
_BLOCK_WORK = 50_000_000  # instances × landmarks × features between two chances to stop
_SMALLEST_EIGENVALUE = 1e-5  # relative to the largest; below it a direction is mostly rounding error
_SOFT_LIMIT = 2.0  # standard deviations
_SOFT_LANDMARKS_PER_FEATURE = 64
_SHARPNESS = {"rbf": 2.0, "soft-rbf": 1.2}  # γ × the total variance
_HISTOGRAM_KERNELS = ("chi2", "intersection")


class KernelSettings(Protocol):
    """The settings of a method that shape its feature map."""

    kernel: str
    width: float
    n_landmarks: int | None
    random_state: int | None


@saved("feature-map", version=2)
@dataclass(frozen=True, eq=False)
class FeatureMap:
    """φ(x) = (k(x, landmarks) − centre) @ projection. Distances between φs approximate the kernel's."""

    kernel: str
    landmarks: np.ndarray
    origin: np.ndarray  # what is subtracted from instances first
    gamma: float
    degree: int
    centre: np.ndarray
    projection: np.ndarray
    soft_limit: float | None  # if given, a feature x first becomes tanh(x / limit)

    @classmethod
    def fit(
        cls, bags: Bags, settings: KernelSettings, zero: np.ndarray | float = 0.0, degree: int = 2
    ) -> "FeatureMap":
        """Draw landmarks from the bags, and suit the kernel's width to them.

        `zero` is where scaling has put the all-zero instance, from which histograms are measured.
        """
        landmarks = bags.instances[_landmark_rows(bags, settings)].astype(np.float64)
        is_histogram = settings.kernel in _HISTOGRAM_KERNELS
        origin = (
            np.minimum(zero, np.min([block.min(axis=0) for block in blocks_of(bags.instances)], axis=0))
            if is_histogram
            else landmarks.mean(axis=0)
        )
        landmarks -= origin
        limit = None
        if settings.kernel == "soft-rbf":
            limit = _SOFT_LIMIT * (float(np.sqrt(landmarks.var(axis=0).mean())) or 1.0)
            landmarks = np.tanh(landmarks / limit)
        # The automatic width: γ is the inverse of the landmarks' mean distance, in the kernel's own measure.
        if settings.kernel == "chi2":
            size = -additive_chi2_kernel(landmarks[:100]).mean() * settings.width**2
        elif settings.kernel == "intersection":
            size = landmarks.sum(axis=1).mean()
        else:
            size = landmarks.var(axis=0).sum()
            size *= settings.width**2 / _SHARPNESS[settings.kernel] if settings.kernel in _SHARPNESS else 1
        gamma, nothing = float(1 / size) if size > 1e-300 else 1.0, np.empty(0)
        unfitted = cls(settings.kernel, landmarks, origin, gamma, int(degree), nothing, nothing, limit)
        basis = reused(unfitted._key, unfitted._landmark_bag, None, unfitted._basis)
        return replace(unfitted, centre=basis[:, 0].copy(), projection=basis[:, 1:].copy())

    def apply(self, bags: Bags, precision: type = np.float64) -> Bags:
        """Map the bags to the kernel's features, in `precision` or their own if that is lower."""
        dtype = min(bags.instances.dtype, np.dtype(precision))
        mapped = reused(
            (self._key, dtype), bags, self._landmark_bag, lambda: self._map(bags.instances, dtype)
        )
        return bags.with_instances(mapped)

    def for_training(self, bags: Bags) -> Bags:
        """Softened features are bounded, so single precision is safe for them, and twice as fast."""
        return self.apply(bags, np.float32 if self.soft_limit else np.float64)

    @property
    def _key(self) -> Hashable:
        return "feature map", self.kernel, self.gamma, self.degree, self.soft_limit, self.origin.tobytes()

    @property
    def _landmark_bag(self) -> Bags:
        return Bags.from_sizes(self.landmarks, [len(self.landmarks)])

    def _basis(self) -> np.ndarray:
        """The centre as a first column, then the projection."""
        gram = np.empty((len(self.landmarks),) * 2)
        for rows in self._blocks(len(gram)):
            gram[rows] = self._similarities(self.landmarks[rows])
        values, vectors = stoppable(np.linalg.eigh, gram)
        kept = np.flatnonzero(values >= _SMALLEST_EIGENVALUE * values[-1])[::-1]
        return np.column_stack([gram.mean(axis=0), vectors[:, kept] / np.sqrt(values[kept].clip(1e-12))])

    def _map(self, instances: np.ndarray, dtype: np.dtype) -> np.ndarray:
        shape, blocks = (len(instances), self.projection.shape[1]), self._mapped_blocks(instances, dtype)
        if is_beyond_memory(instances):  # mapping them anew in every pass would take ten times as long
            on_disk: Any = spilled(shape, dtype, (block.astype(dtype, copy=False) for _, block in blocks))
            return on_disk
        mapped = np.empty(shape, dtype)
        for rows, block in blocks:
            mapped[rows] = block
        return mapped

    def _mapped_blocks(self, instances: np.ndarray, dtype: np.dtype) -> Iterator[tuple[slice, np.ndarray]]:
        working = dtype if self.soft_limit else np.float64
        projection, centre = self.projection.astype(working), self.centre.astype(working)
        for rows in self._blocks(len(instances)):
            points = instances[rows] - self.origin
            similarities = self._similarities(
                np.tanh(points / self.soft_limit, dtype=working) if self.soft_limit else points
            )
            similarities -= centre
            yield rows, similarities @ projection

    def _blocks(self, n_rows: int) -> Iterator[slice]:
        return in_chunks(n_rows, int(np.clip(_BLOCK_WORK // self.landmarks.size, 16, 1024)))

    def _similarities(self, points: np.ndarray) -> np.ndarray:
        landmarks, gamma = self.landmarks.astype(points.dtype, copy=False), self.gamma
        if self.kernel == "poly":
            return (1 + points @ (gamma * landmarks).T) ** self.degree
        if self.kernel in _SHARPNESS:
            return gaussian(quick_squared_distances(points, landmarks), gamma)
        points = points.clip(0)  # a new instance may lie below the origin
        if self.kernel == "chi2":
            return np.exp(gamma * additive_chi2_kernel(points, landmarks))
        sums = points.sum(axis=1)[:, None] + landmarks.sum(axis=1)
        return gamma / 2 * (sums - cdist(points, landmarks, "cityblock"))  # 2 min(a, b) = a + b − |a − b|


def _landmark_rows(bags: Bags, settings: KernelSettings) -> np.ndarray:
    """A random sample in which every bag has the same say, whatever its size."""
    automatic = np.clip(_MAPPED_VALUES // bags.n_instances, _FEWEST_LANDMARKS, _LANDMARKS)
    if settings.kernel == "soft-rbf":
        automatic = min(automatic, _SOFT_LANDMARKS_PER_FEATURE * bags.n_features)
    count = min(settings.n_landmarks or int(automatic), bags.n_instances)
    rng = np.random.default_rng(settings.random_state)
    waits = rng.exponential(size=bags.n_instances) * bags.spread(bags.sizes)
    return np.argpartition(waits, count - 1)[:count]
