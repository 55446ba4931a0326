"""Instances as points in a plane, for drawing."""

from dataclasses import dataclass

import numpy as np

from mimn_engine.numerics.feature_space import FeatureSpace
from mimn_engine.numerics.sampling import evenly

_EXACT_FEATURES = 200
_SPARE_DIRECTIONS = 10
_POWER_STEPS = 8
_SORTED_VALUES = 20_000

Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Plane:
    points: np.ndarray  # instances × 2
    axis_names: tuple[str, str]
    spans: tuple[Span, Span]  # what to show of each axis
    note: str = ""  # what the picture is; empty where the axes are the data's own two features

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, names: tuple[str, str], note: str = "") -> "Plane":
        points = as_points(x, y)
        return cls(points, names, (core_span(points[:, 0]), core_span(points[:, 1])), note)


def as_points(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each column is contiguous, since drawing takes one at a time."""
    return np.stack([x, y]).T


def core_span(values: np.ndarray) -> Span:
    """The least and the greatest, but for a few so far out that they would squeeze the rest into a corner.

    >>> core_span(np.append(np.arange(1000.0), 1e6))
    (0.0, 999.0)
    """
    low, high = _fences(values)
    core = (
        values if low <= values.min() and values.max() <= high else values[(values >= low) & (values <= high)]
    )
    return float(core.min()), float(core.max())


def score_span(scores: np.ndarray) -> Span:
    """It takes in the boundary and the highest score, which is no outlier but what is sought."""
    return min(0.0, max(float(scores.min()), _fences(scores)[0])), max(0.0, float(scores.max()))


def _fences(values: np.ndarray) -> Span:
    ranked = np.sort(evenly(values, _SORTED_VALUES))
    tail = len(ranked) // 200
    low, high = ranked[[tail, -1 - tail]].tolist()
    reach = (high - low) / 2 if high > low else np.inf
    return low - reach, high + reach


def plane_of(space: FeatureSpace) -> Plane:
    """The features themselves if there are two; else the principal components."""
    bags = space.bags
    if bags.n_features == 2:
        return feature_plane(space, 0, 1)
    if bags.n_features == 1:
        rows = bags.spread(np.arange(len(bags)))
        return Plane.of(bags.instances[:, 0], rows, (space.name(0), "bag"), "One feature, one row per bag")
    directions, shares = principal_directions(space.scaled_sample(), 2)
    x, y = space.along(directions).T
    first, second = (f"principal component {k + 1} ({share:.0%})" for k, share in enumerate(shares))
    return Plane.of(x, y, (first, second), f"PCA projection of {bags.n_features:,} features")


def feature_plane(space: FeatureSpace, first: int, second: int) -> Plane:
    instances, count = space.bags.instances, space.bags.n_features
    note = "" if count == 2 else f"2 of {count:,} features"
    x, y = instances[:, [first, second]].T
    return Plane.of(x, y, (space.name(first), space.name(second)), note)


def remaining_direction(space: FeatureSpace, scores: np.ndarray) -> np.ndarray:
    """Each instance's place along the direction that varies most, of those uncorrelated with the score.

    A direction v is uncorrelated if it is at right angles to cov(x, score), so this holds for a curved model.
    """
    sample, own = space.scaled_sample(), scores[space.sample_rows].astype(np.float64)
    covariance = (own - own.mean()) @ sample
    if length := np.linalg.norm(covariance):
        sample -= np.outer(sample @ covariance / length, covariance / length)
    return space.along(principal_directions(sample, 1)[0])[:, 0]


def drawn_in(values: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """In the same order, and much as they were but for the far ones, which no longer squeeze the rest."""
    low, middle, high = np.quantile(sample, [0.1, 0.5, 0.9]).tolist()
    return np.arcsinh((values - middle) / (high - low or float(sample.std()) or 1.0))


def principal_directions(centred: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading directions as columns, and their shares of the variance."""
    width = centred.shape[1]
    if width <= _EXACT_FEATURES:
        basis = np.eye(width)
    else:  # subspace iteration
        basis = np.random.default_rng(0).standard_normal((width, count + _SPARE_DIRECTIONS))
        for _ in range(_POWER_STEPS):
            basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    reduced = centred @ basis
    variances, turns = np.linalg.eigh(reduced.T @ reduced)
    directions = basis @ turns[:, : -count - 1 : -1]
    # Either sign is as good; a fixed one keeps the picture from flipping as the data changes.
    directions *= np.sign(directions[np.abs(directions).argmax(axis=0), np.arange(directions.shape[1])])
    return directions, np.abs(variances[: -count - 1 : -1]) / (np.vdot(centred, centred) or 1.0)
