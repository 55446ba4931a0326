"""Means, spreads and the corrected paired test."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mimn_engine.numerics.measures import Measure
from mimn_engine.parameters import Parameter, Real

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Estimate:
    mean: float
    spread: float | None = None  # a sample standard deviation; None for a single value

    @classmethod
    def of(cls, values: Iterable[float | None]) -> "Estimate | None":
        known = [value for value in values if value is not None]
        if not known:
            return None
        # A table asks for thousands of these at each redraw, and NumPy is slow on a handful of numbers.
        mean, degrees = math.fsum(known) / len(known), len(known) - 1
        return cls(mean, math.dist(known, [mean] * len(known)) / math.sqrt(degrees) if degrees else None)

    def percent(self) -> str:
        return f"{100 * self.mean:.1f}" + ("" if self.spread is None else f" ± {100 * self.spread:.1f}")


def merit(measure: Measure, estimate: Estimate | None) -> float:
    """Higher for the better one, and equal for two that differ only by rounding."""
    return float(f"{measure.sign * estimate.mean:.12g}") if estimate else -math.inf


@dataclass(frozen=True)
class Curve:
    """A measure against the values of one parameter."""

    parameter: Parameter
    values: Sequence[Any]
    estimates: Sequence[Estimate | None]
    name: str = ""

    @property
    def positions(self) -> np.ndarray:
        """The values' places along an axis: by size or logarithm, or evenly unless all are numbers."""
        if not isinstance(self.parameter, Real) or None in self.values:
            return np.arange(len(self.values), dtype=float)
        values = np.array(self.values, dtype=float)
        return np.log10(values) if self.parameter.log and values.min() > 0 else values

    def points(self) -> np.ndarray:
        """Position, mean and spread of the values measured so far, from left to right."""
        known = zip(self.positions, self.estimates, strict=True)
        return np.array(sorted((x, y.mean, y.spread or 0) for x, y in known if y)).reshape(-1, 3).T


@dataclass(frozen=True)
class PairedTest:
    difference: float  # the mean of this method's values less the baseline's
    p_value: float

    @property
    def verdict(self) -> int:
        """1 if significantly above the baseline, −1 if below, else 0."""
        return int(np.sign(self.difference)) if self.p_value < SIGNIFICANCE else 0


def corrected_t_test(differences: np.ndarray, test_to_train: float) -> PairedTest:
    """Two-sided, with the variance raised because the training parts overlap.

    Nadeau and Bengio, "Inference for the Generalization Error", 2003.
    """
    from scipy.special import stdtr  # slow to import, and the window imports this module

    count, mean = len(differences), float(differences.mean())
    error = np.sqrt((1 / count + test_to_train) * differences.var(ddof=1))
    if error == 0:
        return PairedTest(mean, float(mean == 0))
    return PairedTest(mean, float(2 * stdtr(count - 1, -abs(mean) / error)))


def p_in_words(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
