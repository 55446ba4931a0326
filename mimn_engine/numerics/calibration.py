"""Platt's scaling: from scores to probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from mimn_engine.numerics.threads import blas_for


def platt_scaling(
    terms: np.ndarray,
    labels: np.ndarray,
    offsets: np.ndarray,
    slope_range: tuple[float, float | None],
    learn_offsets: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes and offsets under which softmax(Σ slope × term + offsets) fits the labels best.

    `terms` is terms × bags × classes. Platt's softened targets keep the slopes finite on separable classes.
    """
    n_terms, n_bags, n_classes = terms.shape
    doubt = 1 / (np.bincount(labels)[labels, None] + 2)
    targets = np.where(np.arange(n_classes) == labels[:, None], 1 - doubt, doubt / (n_classes - 1))

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(np.tensordot(point[:n_terms], terms, 1) + point[n_terms:], axis=1)
        errors = (np.exp(logs) - targets) / n_bags
        return -np.vdot(targets, logs) / n_bags, np.append(np.tensordot(terms, errors), errors.sum(axis=0))

    bounds = [slope_range] * n_terms + [(None, None) if learn_offsets else (each, each) for each in offsets]
    with blas_for(terms.size):
        best = minimize(
            loss, np.append(np.ones(n_terms), offsets), jac=True, method="L-BFGS-B", bounds=bounds
        ).x
    return best[:n_terms], best[n_terms:]


def even_odds_point(decisions: np.ndarray, labels: np.ndarray) -> float:
    """Where a sigmoid of the decisions gives two equally common classes the same chance.

    On few bags it is steadier than the best cut.
    """
    unit = float(np.median(np.abs(decisions))) or 1.0
    squashed, priors = np.arcsinh(decisions / unit), np.log(np.bincount(labels))
    terms = np.column_stack([np.zeros(len(labels)), squashed])[None]
    (slope,), offsets = platt_scaling(terms, labels, priors, (0.01, None), learn_offsets=True)
    point = np.diff(priors - offsets)[0] / slope
    return unit * float(np.sinh(np.clip(point, squashed.min(), squashed.max())))
