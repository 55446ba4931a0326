"""An L1-penalised SVM for many, strongly correlated features."""

import numpy as np

from mimn_engine.numerics.class_weights import balanced_weights
from mimn_engine.numerics.linear import LinearModel
from mimn_engine.progress import report

_ROUNDS = 20
_NEW_FEATURES = 50  # the fewest that a round may add to the working set
_STEPS = 200
_TOLERANCE = 0.02  # by which a feature's gradient may exceed the penalty


def fit_sparse_svm(features: np.ndarray, labels: np.ndarray, penalty: float) -> LinearModel:
    """Minimise the class-balanced mean squared hinge loss + λ‖w‖₁. Centres `features` in place.

    λ is `penalty` times the least λ at which w = 0. liblinear solves a like problem, but in one call that
    cannot be stopped. Here accelerated proximal steps run on a growing working set of features.
    """
    shares = (balanced_weights(labels) / len(labels)).astype(features.dtype)
    signs = (2 * labels - 1).astype(features.dtype)
    centre = shares @ features
    features -= centre
    weights, bias = np.zeros(features.shape[1], features.dtype), 0.0
    margins, strength = np.zeros_like(signs), None
    for done in range(_ROUNDS):
        report(done / _ROUNDS, "Choosing prototypes")
        gradient = _slopes(margins, signs, shares) @ features
        strength = strength or penalty * float(np.abs(gradient).max())
        used = weights != 0
        excess = np.where(used, np.abs(gradient + strength * np.sign(weights)), np.abs(gradient) - strength)
        if strength < 1e-9 or excess.max() <= _TOLERANCE * strength:
            break
        size = used.sum() + max(_NEW_FEATURES, used.sum())
        working = np.argsort(np.where(used, -np.inf, -excess), kind="stable")[:size]
        chosen = features[:, working]
        weights[working], bias = _descend(chosen, signs, shares, weights[working], bias, strength)
        margins = chosen @ weights[working] + bias
    return LinearModel(weights.astype(float), bias - float(weights @ centre))


def _slopes(margins: np.ndarray, signs: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return -2 * shares * signs * np.maximum(1 - signs * margins, 0)


def _descend(
    features: np.ndarray,
    signs: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    bias: float,
    strength: float,
) -> tuple[np.ndarray, float]:
    """FISTA with restarts. The features are centred, so the bias can take a step of its own size."""
    weighted = features * np.sqrt(shares)[:, None]
    gram = weighted.T @ weighted if len(weights) < len(signs) else weighted @ weighted.T
    step = 0.5 / float(np.linalg.norm(gram))
    ahead, ahead_bias, age = weights, bias, 0
    for _ in range(_STEPS):
        report()
        slopes = _slopes(features @ ahead + ahead_bias, signs, shares)
        moved = ahead - step * (slopes @ features)
        moved -= moved.clip(-step * strength, step * strength)
        moved_bias = ahead_bias - 0.5 * float(slopes.sum())
        age = 0 if (ahead - moved) @ (moved - weights) > 0 else age + 1
        momentum = age / (age + 3)
        ahead, ahead_bias = moved + momentum * (moved - weights), moved_bias + momentum * (moved_bias - bias)
        weights, bias = moved, moved_bias
    return weights, bias
