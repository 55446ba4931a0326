"""Weights for the members, and the decision, from the scores that they gave to held-out bags."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax

from mimn_engine.evaluation.metrics import area_under_roc
from mimn_engine.storage import storable

_SHRINKAGE = 20.0  # counted in bags: with few bags, equally good members share the weight
_SMALLEST_WEIGHT = 0.01  # of the total; lighter members are dropped
_SOFT_LIMIT = 3.0  # standard deviations, beyond which a member's score grows only logarithmically
_SMALLEST_SLOPE = 0.05


@storable
@dataclass(frozen=True, eq=False)
class Blend:
    """Turns the members' bags × classes scores into one log-probability per class, up to a constant."""

    weights: dict[str, float]  # only the members that count
    centres: dict[str, np.ndarray]
    spreads: dict[str, float]
    slope: float
    biases: np.ndarray

    @classmethod
    def fit(
        cls, scores: Mapping[str, np.ndarray], labels: np.ndarray, priors: np.ndarray, weigh: bool
    ) -> "Blend":
        """`priors` are the classes' shares of all training bags, of which `labels` may be a sample."""
        centres = {name: values.mean(axis=0) for name, values in scores.items()}
        spreads = {name: max(float((values - centres[name]).std()), 1e-6) for name, values in scores.items()}
        stack = np.stack(
            [_standardised(scores[name], centres[name], spreads[name]) for name in scores], axis=2
        )
        targets = np.eye(len(priors))[labels]
        shares = _weights(stack, targets) if weigh else np.full(len(scores), 1 / len(scores))
        slope, biases = _calibration(stack @ shares, targets)
        # Halfway between the cut with the best accuracy and the one with the best balanced accuracy.
        biases += np.log(priors) / 2 - np.log(targets.mean(axis=0))
        weights = {name: float(share) for name, share in zip(scores, shares, strict=True) if share}
        return cls(weights, centres, spreads, slope, biases)

    def class_scores(self, scores: Mapping[str, np.ndarray]) -> np.ndarray:
        parts = [
            weight * _standardised(scores[name], self.centres[name], self.spreads[name])
            for name, weight in self.weights.items()
        ]
        return self.slope * np.sum(parts, axis=0) + self.biases


def mean_auc(class_scores: np.ndarray, labels: np.ndarray) -> float:
    """The AUC of each class against the rest, averaged."""
    centred = class_scores - class_scores.mean(axis=1, keepdims=True)
    areas = [area_under_roc(labels == k, column) for k, column in enumerate(centred.T)]
    return float(np.mean([area for area in areas if area is not None]))


def _standardised(scores: np.ndarray, centre: np.ndarray, spread: float) -> np.ndarray:
    return _SOFT_LIMIT * np.arcsinh((scores - centre) / (_SOFT_LIMIT * spread))


def _weights(stack: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Non-negative ridge regression of the class indicators on the members' scores."""
    _, n_classes, n_members = stack.shape
    design = np.vstack([stack.reshape(-1, n_members), np.sqrt(_SHRINKAGE * n_classes) * np.eye(n_members)])
    weights = nnls(design, np.append(targets - targets.mean(axis=0), np.zeros(n_members)))[0]
    weights = np.where(weights >= _SMALLEST_WEIGHT * weights.sum(), weights, 0)
    return weights / weights.sum() if weights.any() else np.full(n_members, 1 / n_members)


def _calibration(scores: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """Platt's scaling: one slope, and a bias per class. Its softened targets keep both finite."""
    doubt = 1 / (targets @ targets.sum(axis=0) + 2)[:, None]
    softened = targets * (1 - doubt) + (1 - targets) * doubt / (targets.shape[1] - 1)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(point[0] * scores + point[1:], axis=1)
        errors = np.exp(logs) - softened
        return -np.vdot(softened, logs), np.append(np.vdot(errors, scores), errors.sum(axis=0))

    start = np.append(1.0, np.log(targets.mean(axis=0)))
    bounds = [(_SMALLEST_SLOPE, None)] + [(None, None)] * targets.shape[1]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(best[0]), best[1:]
