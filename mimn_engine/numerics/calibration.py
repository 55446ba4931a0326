"""Platt's scaling: from scores to probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit

from mimn_engine.numerics.threads import blas_for
from mimn_engine.schema import saved

# F1 is best at a threshold of about half of it. A rare label's chance may never get that high, so its
# threshold is a multiple of its share.
_THRESHOLD, _RARE_THRESHOLD = 1 / 3, 4.0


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


@saved("label-odds")
@dataclass(frozen=True, eq=False)
class LabelOdds:
    """Log-odds for label sets: Σ slope × term + the label's offset. All labels share the slopes.

    A bag gets the labels whose probabilities are above their `thresholds`.
    """

    slopes: np.ndarray
    offsets: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def fit(cls, terms: np.ndarray, labels: np.ndarray, shares: np.ndarray) -> "LabelOdds":
        """`terms` is terms × bags × labels. The offsets follow the labels' `shares` of all training bags."""
        priors = logit(shares)
        flat = np.vstack([terms, np.broadcast_to(priors, labels.shape)[None]]).reshape(len(terms) + 1, -1)
        sides = np.stack([np.zeros_like(flat), flat], axis=2)
        slopes, biases = platt_scaling(sides, labels.ravel(), np.zeros(2), (0.01, 100), learn_offsets=True)
        thresholds = np.minimum(_THRESHOLD, _RARE_THRESHOLD * shares)
        return cls(slopes[:-1], slopes[-1] * priors + biases[1] - biases[0], thresholds)

    def decisions(self, terms: np.ndarray) -> np.ndarray:
        """Bags × labels, above 0 where the bag gets the label."""
        return np.tensordot(self.slopes, terms, 1) + self.offsets - logit(self.thresholds)

    def probabilities(self, decisions: np.ndarray) -> np.ndarray:
        """Both are bags × labels."""
        return expit(decisions + logit(self.thresholds))

    def cross_entropy(self, terms: np.ndarray, labels: np.ndarray) -> float:
        """The mean over bags and labels."""
        odds = self.decisions(terms) + logit(self.thresholds)
        return float(np.logaddexp(0, np.where(labels, -odds, odds)).mean())
