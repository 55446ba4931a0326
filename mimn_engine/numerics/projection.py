"""Instances as points in a plane, for drawing."""

from dataclasses import dataclass

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.numerics.gaps import filled_like
from mimn_engine.numerics.scaling import Scaling

_SAMPLE_VALUES = 2_000_000
_SAMPLE_ROWS = 20_000
_EXACT_FEATURES = 200
_TRIAL_DIRECTIONS = 12
_POWER_STEPS = 8


@dataclass(frozen=True, eq=False)
class Plane:
    points: np.ndarray  # instances × 2
    axis_names: tuple[str, str]
    note: str = ""  # what the picture is; empty where the axes are the data's own two features


def plane_of(dataset: Dataset, training: np.ndarray) -> Plane:
    """The features themselves if there are two; else principal components of the bags in `training`."""
    bags = filled_like(dataset.bags, training)
    names = dataset.feature_names or ("feature 1", "feature 2")
    if bags.n_features == 2:
        return Plane(bags.instances, (names[0], names[1]))
    if bags.n_features == 1:
        points = np.column_stack([bags.instances, bags.spread(np.arange(len(bags)))])
        return Plane(points, (names[0], "bag"), "One feature, one row per bag")
    rows = bags.rows_of(training)
    wanted = min(len(rows), _SAMPLE_ROWS, max(500, _SAMPLE_VALUES // bags.n_features))
    rows = np.sort(np.random.default_rng(0).choice(rows, wanted, replace=False))
    sample = Bags.from_sizes(bags.instances[rows].astype(np.float64), [len(rows)])
    scaling = Scaling.fit(sample, "auto")
    directions, shares = _principal_directions(scaling.apply(sample).instances)
    directions = directions * scaling.factor[:, None]
    points = bags.instances @ directions.astype(bags.instances.dtype) - scaling.centre @ directions
    first, second = (f"principal component {k + 1} ({share:.0%})" for k, share in enumerate(shares))
    return Plane(points, (first, second), f"PCA projection of {bags.n_features:,} features")


def _principal_directions(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two leading directions and their shares of the variance."""
    width = centred.shape[1]
    if width <= _EXACT_FEATURES:
        basis = np.eye(width)
    else:  # subspace iteration
        basis = np.random.default_rng(0).standard_normal((width, _TRIAL_DIRECTIONS))
        for _ in range(_POWER_STEPS):
            basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    reduced = centred @ basis
    variances, turns = np.linalg.eigh(reduced.T @ reduced)
    directions = basis @ turns[:, :-3:-1]
    # Either sign is as good; a fixed one keeps the picture from flipping as the data changes.
    directions *= np.sign(directions[np.abs(directions).argmax(axis=0), [0, 1]])
    return directions, np.abs(variances[:-3:-1]) / (np.vdot(centred, centred) or 1.0)
