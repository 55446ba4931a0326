"""A 2-D map of the bags from their dissimilarities."""

import numpy as np
from scipy.sparse.linalg import eigsh

from mimn_engine.errors import MimnError
from mimn_engine.progress import report

_DENSE_BAGS = 200  # above this only the two leading eigenvectors are computed


def bag_map(distances: np.ndarray) -> np.ndarray:
    """bags × 2 by classical scaling. The entries count as squared lengths, as bag distances are."""
    distances = np.asarray(distances, dtype=np.float64)
    if distances.ndim != 2 or len(distances) != distances.shape[1] or not np.isfinite(distances).all():
        raise MimnError("A map needs a square matrix of finite distances, such as bag_distances(bags) gives.")
    n, unit = len(distances), distances.max(initial=0)
    if n < 2 or unit == 0:
        return np.zeros((n, 2))
    means = distances.mean(axis=1)
    products = distances - means
    products -= (means - means.mean())[:, None]
    products *= -0.5 / unit
    report()
    if n <= _DENSE_BAGS:
        values, vectors = np.linalg.eigh(products)
    else:
        values, vectors = eigsh(products, 2, which="LA", v0=np.random.default_rng(0).random(n), tol=1e-8)
    leading = np.argsort(values)[:-3:-1]
    points = vectors[:, leading] * np.sqrt(np.maximum(values[leading], 0) * unit)
    # An eigenvector's sign is arbitrary; fixing it keeps the map from flipping between similar matrices.
    return points * np.where(points[0] > 0, -1, 1)
