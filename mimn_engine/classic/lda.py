"""Linear discriminant analysis with shrinkage, for any number of samples or features."""

from typing import Annotated

import numpy as np

from mimn_engine.classic.svm import LinearModel
from mimn_engine.parameters import Real
from mimn_engine.progress import report

_BLOCK_ROWS = 1024
_LEAST_SHRINKAGE = 1e-8  # keeps a singular covariance solvable

Shrinkage = Annotated[
    float | None,
    Real(
        "Shrinkage", "How far the covariance is pulled towards a sphere. Auto is Ledoit and Wolf's estimate.",
        0, 1, automatic=True, slider=(0, 1), grid=(0.001, 0.01, 0.1, 0.3, 0.6, 0.9),
    ),
]  # fmt: skip


def fit_lda(features: np.ndarray, labels: np.ndarray, shrinkage: float | None = None) -> LinearModel:
    """The log-odds of label 1 under equal priors and one pooled covariance.

    scikit-learn's shrinkage LDA needs features² memory and cannot be stopped. This one works in blocks, on
    the smaller of the two Gram matrices.
    """
    n, d = features.shape
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, n, _BLOCK_ROWS)]
    shares = np.eye(2) / np.bincount(labels)
    means = np.sum([shares[labels[rows]].T @ features[rows] for rows in blocks], axis=0)
    gap = means[1] - means[0]
    wide = d > n
    gram, lengths = np.zeros((min(n, d),) * 2), np.empty(n)
    for rows in [slice(None)] if wide else blocks:
        report()
        residuals = features[rows] - means[labels[rows]]
        gram += residuals @ residuals.T if wide else residuals.T @ residuals
        lengths[rows] = np.einsum("ij,ij->i", residuals, residuals)
    variance = lengths.mean() / d
    if variance <= 1e-24 * (gap @ gap):  # each class is one point
        weights = gap / (gap @ gap or 1.0)
    else:
        gram /= n * variance
        if shrinkage is None:
            shrinkage = _ledoit_wolf(gram, lengths / variance, d)
        shrinkage = max(shrinkage, _LEAST_SHRINKAGE)
        gram *= 1 - shrinkage
        gram[np.diag_indices_from(gram)] += shrinkage
        report()
        if wide:  # Woodbury's identity
            explained = np.linalg.solve(gram, residuals @ gap) @ residuals * (1 - shrinkage) / (n * variance)
            weights = (gap - explained) / (shrinkage * variance)
        else:
            weights = np.linalg.solve(gram, gap) / variance
    return LinearModel(weights, -float(weights @ means.mean(axis=0)))


def _ledoit_wolf(gram: np.ndarray, lengths: np.ndarray, n_features: int) -> float:
    """The shrinkage for a covariance whose mean variance is 1, from its samples' squared lengths."""
    energy = np.vdot(gram, gram)
    noise, structure = (np.mean(lengths**2) - energy) / len(lengths), energy - n_features
    return float(noise / structure) if structure > max(noise, 0) else 1.0
