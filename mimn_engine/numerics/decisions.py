"""Turning graded scores into decisions: thresholds from the training bags, and instance labels."""

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.results import Prediction


def best_threshold(scores: np.ndarray, labels: np.ndarray) -> float:
    """The cut, halfway between two scores, with the best balanced accuracy.

    >>> best_threshold(np.array([1.0, 2.0, 4.0, 9.0]), np.array([0, 0, 1, 1]))
    3.0
    """
    values, rank = np.unique(scores, return_inverse=True)
    if len(values) == 1:
        return float(values[0])
    counts = np.bincount(labels, minlength=2)
    # Whole numbers, so that equally good cuts tie exactly; the middle one of them is taken.
    gains = np.bincount(rank, np.where(labels, -counts[0], counts[1])).cumsum()[:-1]
    best = np.flatnonzero(gains == gains.max())
    cut = best[len(best) // 2]
    return float(values[cut] + values[cut + 1]) / 2


def bag_maxima(bags: Bags, scores: np.ndarray) -> np.ndarray:
    return np.maximum.reduceat(scores, bags.starts)


def best_instances(bags: Bags, scores: np.ndarray) -> np.ndarray:
    """The row of each bag's highest score."""
    rows = np.flatnonzero(scores == bags.spread(bag_maxima(bags, scores)))
    return rows[np.searchsorted(rows, bags.starts)]


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """The indices of the highest values, highest first, without sorting the rest.

    >>> highest(np.array([3, 9, 1, 7]), 2).tolist()
    [1, 3]
    """
    top = np.sort(np.argpartition(values, -count)[-count:]) if count < len(values) else np.arange(len(values))
    return top[np.argsort(-values[top].astype(np.float64), kind="stable")]


def instance_prediction(bags: Bags, scores: np.ndarray, decision: np.ndarray | None = None) -> Prediction:
    """Label instances to agree with their bag, whose decision is its highest score unless given.

    A negative bag holds no positive instance. In a positive one they are those above 0, or else the best.
    """
    maxima = bag_maxima(bags, scores)
    decision = maxima if decision is None else decision
    positive = ((scores > 0) | (scores == bags.spread(maxima))) & bags.spread(decision > 0)
    return Prediction(decision, scores, positive.astype(np.int64))


def prediction_from(class_scores: np.ndarray) -> Prediction:
    """Takes one column per class, or a single column that is above 0 for the positive class."""
    if class_scores.shape[1] > 2:
        return Prediction(class_scores)
    return Prediction(
        class_scores[:, 0] if class_scores.shape[1] == 1 else class_scores[:, 1] - class_scores[:, 0]
    )
