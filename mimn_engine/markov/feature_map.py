"""Kernels as explicit feature maps (Nyström), so that every optimizer stays linear."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel

from mimn_engine.data.bags import Bags
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.numerics.kernels import gaussian
from mimn_engine.numerics.pairwise import quick_squared_distances
from mimn_engine.numerics.reuse import reused
from mimn_engine.progress import in_chunks
from mimn_engine.schema import saved

_LANDMARKS = 400
_FEWEST_LANDMARKS = 64
_MAPPED_VALUES = 150_000_000  # automatic landmarks keep the mapped training bags near this size
_BLOCK_WORK = 20_000_000  # instances × landmarks × features between two chances to stop
_SMALLEST_EIGENVALUE = 1e-5  # relative to the largest; below it a direction is mostly rounding error
_HISTOGRAM_KERNELS = ("chi2", "intersection")


@saved("feature-map")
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

    @classmethod
    def fit(cls, bags: Bags, settings: MarkovSettings, zero: np.ndarray) -> "FeatureMap":
        """`zero` is where scaling has put the all-zero instance, from which histograms are measured."""
        landmarks = bags.instances[_landmark_rows(bags, settings)].astype(np.float64)
        if settings.kernel in _HISTOGRAM_KERNELS:
            origin = np.minimum(zero, bags.instances.min(axis=0))
        else:
            origin = landmarks.mean(axis=0)
        landmarks -= origin
        # The automatic width: γ is the inverse of the landmarks' mean distance, in the kernel's own measure.
        if settings.kernel == "chi2":
            size = -additive_chi2_kernel(landmarks[:100]).mean() * settings.width**2
        elif settings.kernel == "intersection":
            size = landmarks.sum(axis=1).mean()
        else:
            size = landmarks.var(axis=0).sum() * (settings.width**2 / 2 if settings.kernel == "rbf" else 1)
        gamma, nothing = float(1 / size) if size > 1e-300 else 1.0, np.empty(0)
        unfitted = cls(settings.kernel, landmarks, origin, gamma, int(settings.degree), nothing, nothing)
        basis = reused(unfitted._key, unfitted._landmark_bag, None, unfitted._basis)
        return replace(unfitted, centre=basis[:, 0].copy(), projection=basis[:, 1:].copy())

    def apply(self, bags: Bags) -> Bags:
        return bags.with_instances(
            reused(self._key, bags, self._landmark_bag, lambda: self._map(bags.instances))
        )

    @property
    def _key(self) -> Hashable:
        return "feature map", self.kernel, self.gamma, self.degree, self.origin.tobytes()

    @property
    def _landmark_bag(self) -> Bags:
        return Bags.from_sizes(self.landmarks, [len(self.landmarks)])

    def _basis(self) -> np.ndarray:
        """The centre as a first column, then the projection."""
        gram = np.empty((len(self.landmarks),) * 2)
        for rows in self._blocks(len(gram)):
            gram[rows] = self._similarities(self.landmarks[rows])
        values, vectors = np.linalg.eigh(gram)
        kept = np.flatnonzero(values >= _SMALLEST_EIGENVALUE * values[-1])[::-1]
        return np.column_stack([gram.mean(axis=0), vectors[:, kept] / np.sqrt(values[kept].clip(1e-12))])

    def _map(self, instances: np.ndarray) -> np.ndarray:
        mapped = np.empty((len(instances), self.projection.shape[1]), instances.dtype)
        for rows in self._blocks(len(instances)):
            similarities = self._similarities(instances[rows] - self.origin)
            similarities -= self.centre
            mapped[rows] = similarities @ self.projection
        return mapped

    def _blocks(self, n_rows: int) -> Iterator[slice]:
        return in_chunks(n_rows, int(np.clip(_BLOCK_WORK // self.landmarks.size, 16, 1024)))

    def _similarities(self, points: np.ndarray) -> np.ndarray:
        landmarks, gamma = self.landmarks, self.gamma
        if self.kernel == "poly":
            return (1 + points @ (gamma * landmarks).T) ** self.degree
        if self.kernel == "rbf":
            return gaussian(quick_squared_distances(points, landmarks), gamma)
        points = points.clip(0)  # a new instance may lie below the origin
        if self.kernel == "chi2":
            return np.exp(gamma * additive_chi2_kernel(points, landmarks))
        sums = points.sum(axis=1)[:, None] + landmarks.sum(axis=1)
        return gamma / 2 * (sums - cdist(points, landmarks, "cityblock"))  # 2 min(a, b) = a + b − |a − b|


def _landmark_rows(bags: Bags, settings: MarkovSettings) -> np.ndarray:
    """A random sample in which every bag has the same say, whatever its size."""
    automatic = np.clip(_MAPPED_VALUES // bags.n_instances, _FEWEST_LANDMARKS, _LANDMARKS)
    count = min(settings.n_landmarks or int(automatic), bags.n_instances)
    rng = np.random.default_rng(settings.random_state)
    waits = rng.exponential(size=bags.n_instances) * bags.spread(bags.sizes)
    return np.argpartition(waits, count - 1)[:count]
