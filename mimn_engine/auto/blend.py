"""Weights for the members, and the decision, from the scores that they gave to held-out bags."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from mimn_engine.numerics.calibration import platt_scaling
from mimn_engine.numerics.roc import bag_auc
from mimn_engine.schema import saved

_SHRINKAGE = 10.0  # counted in bags: with few bags, equally good members share the weight
_SUSPICION = 3  # a member with half the best one's signal is shrunk 2³ times as much: it may only fit noise
_SMALLEST_WEIGHT = 0.01  # of the total; lighter members are dropped
_SOFT_LIMIT = 3.0  # standard deviations, beyond which a member's score grows only logarithmically
_SMALLEST_SLOPE = 0.05


@saved("blend", version=2)
@dataclass(frozen=True, eq=False)
class Blend:
    """Turns the members' bags × classes scores into one log-probability per class, up to a constant."""

    weights: dict[str, float]  # only the members that count
    centres: dict[str, np.ndarray]
    spreads: dict[str, float]
    slope: float
    biases: np.ndarray
    soft_limit: float

    @classmethod
    def fit(
        cls, scores: Mapping[str, np.ndarray], labels: np.ndarray, priors: np.ndarray, weigh: bool
    ) -> "Blend":
        """`priors` are the classes' shares of all training bags, of which `labels` may be a sample."""
        centres = {name: values.mean(axis=0) for name, values in scores.items()}
        spreads = {name: max(float((values - centres[name]).std()), 1e-6) for name, values in scores.items()}
        stack = np.stack(
            [_standardised(scores[name], centres[name], spreads[name], _SOFT_LIMIT) for name in scores],
            axis=2,
        )
        targets = np.eye(len(priors))[labels]
        shares = _weights(stack, targets) if weigh else np.full(len(scores), 1 / len(scores))
        (slope,), biases = platt_scaling(
            (stack @ shares)[None],
            labels,
            np.log(targets.mean(axis=0)),
            (_SMALLEST_SLOPE, None),
            learn_offsets=True,
        )
        # Halfway between the cut with the best accuracy and the one with the best balanced accuracy.
        biases += np.log(priors) / 2 - np.log(targets.mean(axis=0))
        weights = {name: float(share) for name, share in zip(scores, shares, strict=True) if share}
        return cls(weights, centres, spreads, float(slope), biases, _SOFT_LIMIT)

    def with_member(self, name: str, scores: np.ndarray, weight: float) -> "Blend":
        """A blend in which one more member, whose bags × classes scores are even at 0, has this weight."""
        return replace(
            self,
            weights={other: (1 - weight) * own for other, own in self.weights.items()} | {name: weight},
            centres=self.centres | {name: np.zeros(scores.shape[1])},
            spreads=self.spreads | {name: max(float(scores.std()), 1e-6)},
            biases=(1 - weight) * self.biases,
        )

    def class_scores(self, scores: Mapping[str, np.ndarray]) -> np.ndarray:
        parts = [
            weight * _standardised(scores[name], self.centres[name], self.spreads[name], self.soft_limit)
            for name, weight in self.weights.items()
        ]
        return self.slope * np.sum(parts, axis=0) + self.biases


def mean_auc(class_scores: np.ndarray, labels: np.ndarray) -> float:
    """The AUC of each class against the rest, averaged."""
    area = bag_auc(labels, class_scores - class_scores.mean(axis=1, keepdims=True))
    return 0.5 if area is None else area


def without_light_weights(weights: np.ndarray) -> np.ndarray:
    return np.where(weights >= _SMALLEST_WEIGHT * weights.sum(), weights, 0)


def _standardised(scores: np.ndarray, centre: np.ndarray, spread: float, limit: float) -> np.ndarray:
    return limit * np.arcsinh((scores - centre) / (limit * spread))


def _weights(stack: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Non-negative ridge regression of the class indicators on the members' scores."""
    _, n_classes, n_members = stack.shape
    scores, targets = stack.reshape(-1, n_members), np.ravel(targets - targets.mean(axis=0))
    signals = np.maximum(targets @ scores / np.linalg.norm(scores, axis=0).clip(1e-6), 1e-3)
    penalties = _SHRINKAGE * n_classes * (signals.max() / signals) ** _SUSPICION
    ridge_rows = np.diag(np.sqrt(penalties))
    weights, _ = nnls(np.vstack([scores, ridge_rows]), np.append(targets, np.zeros(n_members)))
    weights = without_light_weights(weights)
    return weights / weights.sum() if weights.any() else np.full(n_members, 1 / n_members)
