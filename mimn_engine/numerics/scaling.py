"""Feature scaling, fitted on training bags."""

from dataclasses import dataclass, replace

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.matrices import is_beyond_memory, transformed
from mimn_engine.data.summary import counted
from mimn_engine.data.wild_values import far_ranges, find_fences
from mimn_engine.numerics.sampling import evenly
from mimn_engine.progress import in_chunks
from mimn_engine.schema import saved

_BLOCK_VALUES = 1 << 17  # a block of this size stays in the processor's cache
_LENGTH_WEIGHT = 0.6
_SPARSE, _DENSE = 0.2, 0.9  # shares of cells that are not 0: of all counts together, and of any one of them
_OTHER_UNIT = 4.0  # a step by this factor, between counts in the order of their spreads


@saved("polar")
@dataclass(frozen=True)
class Polar:
    """An instance as its direction and, in one more feature, about the logarithm of its length.

    Between raw word counts, distance is mostly length: every text is nearest to an empty one, so a search
    for what positive bags have in common ends there, and ranks the telling texts last.
    """

    typical_length: float
    weight: float

    def apply(self, instances: np.ndarray) -> np.ndarray:
        lengths = np.linalg.norm(instances, axis=1, keepdims=True)
        directions = instances / np.where(lengths > 0, lengths, 1)
        return np.hstack([directions, self.weight * np.arcsinh(lengths / self.typical_length)])


@saved("scaling", version=3)
@dataclass(frozen=True, eq=False)
class Scaling:
    """Maps x to (x − centre) × factor, after any fences and polar form. A constant feature has factor 0."""

    centre: np.ndarray
    factor: np.ndarray
    fences: np.ndarray | None = None  # 2 × features: the limits to which far values are drawn in
    polar: Polar | None = None
    # Far values that differ keep their order, just beyond the fence. Each is (feature, nearest, farthest).
    far_ranges: tuple[tuple[int, float, float], ...] = ()
    n_shared: int = 0  # the most features that were given one factor

    @classmethod
    def fit(cls, bags: Bags, kind: str, for_nearness: bool = False) -> "Scaling":
        """`kind` is one of `settings.ScalingChoice`. `for_nearness` gives sparse counts their polar form."""
        return cls.within(find_fences(bags.instances) if kind == "auto" else None, bags, kind, for_nearness)

    @classmethod
    def within(cls, fences: np.ndarray | None, bags: Bags, kind: str, for_nearness: bool) -> "Scaling":
        """`fit`, for bags whose fences are known."""
        instances = bags.instances
        scaling = cls(np.zeros(bags.n_features), np.ones(bags.n_features))
        if kind == "none":
            return scaling
        may_share = np.full(bags.n_features, kind == "shared")
        if kind == "auto":
            if fences is not None:
                scaling = replace(scaling, fences=fences, far_ranges=tuple(far_ranges(instances, fences)))
            sample = scaling._prepared(evenly(instances, 3000))
            may_share = _sparse_counts(sample)
        mean, spread = scaling._moments(instances)
        units = _by_unit(np.flatnonzero(may_share & (spread > 0)), spread, kind == "auto")
        # A length would be that of the features in the largest unit, so those must be the words.
        if for_nearness and kind == "auto" and may_share.all() and 2 * len(units[-1]) > np.sum(spread > 0):
            lengths = np.linalg.norm(sample, axis=1)
            scaling = replace(scaling, polar=Polar(float(np.median(lengths[lengths > 0])), _LENGTH_WEIGHT))
            mean, spread = scaling._moments(instances)
            units = [np.flatnonzero(spread)]
        for features in filter(len, units):
            spread[features] = np.sqrt(np.mean(spread[features] ** 2))
        factor = np.divide(1.0, spread, out=np.zeros_like(spread), where=spread > 0)
        return replace(scaling, centre=mean, factor=factor, n_shared=max(map(len, units)))

    @property
    def kind(self) -> str:
        """How most features are scaled, if any is: "shared" or "standard"."""
        return "shared" if self.n_shared > max(1, np.count_nonzero(self.factor) / 2) else "standard"

    @property
    def is_routine(self) -> bool:
        """Whether it does no more than to give each feature a variance of 1."""
        return self.n_shared < 2 and self.fences is None

    def describe(self) -> str:
        """What automatic scaling did, in a sentence or two."""
        if self.polar:
            text = "Scaling took the features for sparse counts, and kept their direction and length."
        elif self.n_shared > 1:
            rest = ", and the rest their own" if self.n_shared < np.count_nonzero(self.factor) else ""
            text = f"Scaling gave {self.n_shared:,} sparse features one scale{rest}."
        else:
            text = "Scaling gave each feature a variance of 1."
        if self.fences is None:
            return text
        features = np.flatnonzero(np.isfinite(self.fences[0])) + 1
        where = f"feature {features[0]}" if len(features) == 1 else counted(len(features), "feature")
        order = ", keeping their order" if self.far_ranges else ""
        return f"{text} It drew in the far values of {where}{order}."

    @property
    def changes_nothing(self) -> bool:
        return not self.centre.any() and (self.factor == 1).all() and self.fences is None and not self.polar

    def apply(self, bags: Bags) -> Bags:
        if self.changes_nothing:
            return bags
        if is_beyond_memory(bags.instances):
            return bags.with_instances(transformed(bags.instances, self.scaled))
        scaled = np.empty((bags.n_instances, len(self.centre)), bags.instances.dtype)
        for chunk in in_chunks(len(scaled), _BLOCK_VALUES // len(self.centre)):
            self.scaled(bags.instances[chunk], scaled[chunk])
        return bags.with_instances(scaled)

    def scaled(self, instances: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        scaled = np.subtract(self._prepared(instances), self.centre.astype(instances.dtype), out=out)
        scaled *= self.factor.astype(instances.dtype)
        return scaled

    def _prepared(self, instances: np.ndarray) -> np.ndarray:
        if self.fences is not None:
            instances = self._drawn_in(instances, self.fences)
        return self.polar.apply(instances) if self.polar else instances

    def _drawn_in(self, instances: np.ndarray, fences: np.ndarray) -> np.ndarray:
        drawn = instances.clip(*fences.astype(instances.dtype))
        for feature, nearest, farthest in self.far_ranges:
            shares = ((instances[:, feature] - nearest) / (farthest - nearest)).clip(0, 1)
            drawn[:, feature] += shares * np.copysign(np.ptp(fences[:, feature]), farthest - nearest)
        return drawn

    def _moments(self, instances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Column means and standard deviations, which are 0 for a constant. It copies no data."""
        origin = self._prepared(evenly(instances, 256)).mean(axis=0, dtype=np.float64).astype(instances.dtype)
        total, squares = np.zeros((2, len(origin)))
        # Sums of few rows are exact enough in the data's own precision, which is much the quickest.
        for chunk in in_chunks(len(instances), min(4096, _BLOCK_VALUES // len(origin))):
            block = self._prepared(instances[chunk]) - origin
            total += np.einsum("ij->j", block)
            squares += np.einsum("ij,ij->j", block, block)
        shift = total / len(instances)
        mean, spread = origin + shift, np.sqrt(np.maximum(squares / len(instances) - shift**2, 0))
        # Rounding leaves a constant column a spread near zero, which must not be blown up to one.
        noise = np.maximum(4 * np.finfo(instances.dtype).eps * np.abs(mean), 1e-14 * min(1.0, spread.max()))
        return mean, np.where(spread > noise, spread, 0)


def deviation(numbers: np.ndarray) -> float:
    """Their standard deviation, even where its square would overflow or vanish; 1 if they are all equal."""
    span = float(np.ptp(numbers))
    return span * float(((numbers - numbers[0]) / span).std()) if span else 1.0


def _sparse_counts(sample: np.ndarray) -> np.ndarray:
    """Per feature, whether it is like a word's frequency. A scale for each would inflate the rare ones."""
    filled = (sample != 0).mean(axis=0)
    counts = (sample.min(axis=0) >= 0) & (filled < _DENSE)
    return counts & (filled[counts].any() and filled[counts].mean() < _SPARSE)


def _by_unit(features: np.ndarray, spread: np.ndarray, may_differ: bool) -> list[np.ndarray]:
    """The features in sets of one unit, smallest first. On one scale, an amount would drown a category."""
    features = features[np.argsort(spread[features])]
    steps = spread[features[1:]] > _OTHER_UNIT * spread[features[:-1]]
    return np.split(features, np.flatnonzero(steps & may_differ) + 1)
