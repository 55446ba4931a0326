"""What positive bags hold more of than negative ones, whatever a model has made of it."""

import numpy as np
from scipy.spatial import KDTree

from mimn_engine.teaching.sample import Sample

_DIRECTIONS, _SEARCHED, _POWER_STEPS = 6, 20, 3
_NEIGHBOURS = 20


def excess_places(points: np.ndarray, sample: Sample) -> np.ndarray:
    """The points along the few directions in which those of positive bags reach further.

    There the positive bags' instances have a total variance of 1. Distances that count every feature would
    be mostly noise.
    """
    contrast = sample.contrast.astype(points.dtype)
    points = points + contrast.clip(None, 0) @ points  # from the negative bags' mean
    width = min(_SEARCHED, points.shape[1])
    basis = np.random.default_rng(0).standard_normal((points.shape[1], width)).astype(points.dtype)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(points.T @ (contrast[:, None] * (points @ basis)))[0]
    places = (points @ basis).astype(np.float64)
    excess, directions = np.linalg.eigh(places.T @ (contrast[:, None] * places))
    excess, places = excess[-_DIRECTIONS:].clip(0), places @ directions[:, -_DIRECTIONS:]
    shares = sample.contrast.clip(0)
    variances = (shares @ np.square(places - shares @ places)).clip(1e-12)
    importance = np.minimum(excess / variances, 1) * np.sqrt(excess)
    return places * np.sqrt(importance / (importance.sum() or 1) / variances)


def novelty(places: np.ndarray, sample: Sample) -> np.ndarray:
    """For each open instance, the share of the positive bags' density there that negative bags lack."""
    ranks = np.arange(min(_NEIGHBOURS, len(places))) + 1
    near = sample.contrast[KDTree(places).query(places[: sample.n_open], ranks, eps=0.5)[1]]
    return (near.sum(axis=1) / near.clip(0).sum(axis=1).clip(1e-30)).clip(0)
