"""From the instances' scores to their values, and from those to the bags' numbers."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from mimn_engine.data.bags import Bags
from mimn_engine.numerics.scaling import deviation
from mimn_engine.schema import saved

_ON_THE_GRID = 0.01  # of a unit, by which a total may miss a whole number of them
_LEAST_SLOPE = 1e-6


@saved("pooling")
@dataclass(frozen=True)
class Pooling:
    """An instance's value is offset + unit × its score, or × the sigmoid of its score if it is bounded."""

    kind: str  # "mean", "sum" or "max"
    is_bounded: bool
    offset: float
    unit: float

    @classmethod
    def free(cls, kind: str, bags: Bags, numbers: np.ndarray) -> "Pooling":
        """With values of any size, in units in which scores do not depend on those of the numbers."""
        return cls(kind, False, _typical_value(kind, bags, numbers), deviation(numbers))

    @classmethod
    def counting(cls, kind: str, bags: Bags, numbers: np.ndarray) -> "Pooling | None":
        """With bounded values, if each bag's number can be that of some of its instances counting alike."""
        if are_shares(bags, numbers):
            return cls(kind, True, 0.0, 1.0)
        offset = 0.0 if kind == "sum" else float(numbers.min())
        totals = (numbers - offset) * (bags.sizes if kind == "mean" else 1)
        steps = np.diff(np.sort(np.append(totals, [0])))
        if not (steps := steps[steps > 1e-6 * steps.sum()]).size:
            return None
        unit = float(np.copysign(steps.min(), totals.sum()))
        counts = np.round(totals / unit)
        is_possible = (counts >= 0) & (counts <= (1 if kind == "max" else bags.sizes))
        is_whole = np.abs(totals / unit - counts) <= _ON_THE_GRID
        return cls(kind, True, offset, unit) if (is_possible & is_whole).all() else None

    def first_score(self, bags: Bags, numbers: np.ndarray) -> float:
        """The score of every instance in a model that knows only the numbers' mean."""
        level = (_typical_value(self.kind, bags, numbers) - self.offset) / self.unit
        return float(logit(np.clip(level, _LEAST_SLOPE, 1 - _LEAST_SLOPE))) if self.is_bounded else level

    def values(self, scores: np.ndarray) -> np.ndarray:
        scores = scores.astype(np.float64, copy=False)
        return self.offset + self.unit * (expit(scores) if self.is_bounded else scores)

    def numbers(self, bags: Bags, values: np.ndarray) -> np.ndarray:
        """One for each bag."""
        if self.kind == "max":
            return np.maximum.reduceat(values, bags.starts)
        return np.add.reduceat(values, bags.starts) / (bags.sizes if self.kind == "mean" else 1)

    @property
    def is_linear(self) -> bool:
        """Whether `slopes` is the same at any scores."""
        return self.kind != "max" and not self.is_bounded

    def slopes(self, bags: Bags, scores: np.ndarray, softness: float) -> np.ndarray:
        """The derivative of each bag's number by each of its scores, in units.

        For a maximum, values within about `softness` of the highest share the slope, as in a softmax.
        """
        if self.kind == "max":
            values = self.values(scores)
            slopes = np.exp((values - bags.spread(self.numbers(bags, values))) / softness)
            slopes /= bags.spread(np.add.reduceat(slopes, bags.starts))
        else:
            slopes = bags.spread(1 / bags.sizes) if self.kind == "mean" else np.ones(len(scores))
        if self.is_bounded:
            chances = expit(scores)
            slopes *= chances * (1 - chances) + _LEAST_SLOPE
        return slopes


def are_shares(bags: Bags, numbers: np.ndarray) -> bool:
    """Whether they lie from 0 to 1, and are not merely small: some bag's is half an instance or more."""
    return bool(numbers.min() >= 0 and numbers.max() <= 1 and (numbers * bags.sizes).max() >= 0.5)


def _typical_value(kind: str, bags: Bags, numbers: np.ndarray) -> float:
    """The one value for all instances that fits the numbers best."""
    sizes = bags.sizes.astype(np.float64)
    return float(sizes @ numbers / (sizes @ sizes) if kind == "sum" else numbers.mean())
