"""How well scores rank positives above negatives: ROC curves, their areas, and average precision."""

from collections.abc import Callable, Iterable

import numpy as np

ROC_GRID = np.linspace(0, 1, 201)


def area_under_roc(is_positive: np.ndarray, scores: np.ndarray) -> float | None:
    """The chance that a positive outranks a negative; a tie counts half."""
    positive, negative = np.sort(scores[is_positive > 0]), np.sort(scores[is_positive <= 0])
    if not (len(positive) and len(negative)):
        return None
    return _share_beaten(positive, negative)


def _share_beaten(positive: np.ndarray, negative: np.ndarray) -> float:
    """Both are sorted."""
    twice_beaten = (
        negative.searchsorted(positive, "left").sum() + negative.searchsorted(positive, "right").sum()
    )
    return float(twice_beaten / (2 * len(positive) * len(negative)))


def average_precision(is_positive: np.ndarray, scores: np.ndarray) -> float | None:
    """The mean, over the positives, of the precision among all that score at least as high."""
    positive, everything = np.sort(scores[is_positive > 0]), np.sort(scores)
    if not 0 < len(positive) < len(scores):
        return None
    hits, claimed = (len(side) - side.searchsorted(positive) for side in (positive, everything))
    return float(np.mean(hits / claimed))


def separation(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The AUC of each column of bags × columns scores, for labels of both classes."""
    positive, negative = (np.sort(np.ascontiguousarray(scores[side].T)) for side in (labels > 0, labels <= 0))
    return np.array(list(map(_share_beaten, positive, negative)))


def roc_curve(is_positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """False and true positive rates at every threshold, from (0, 0) to (1, 1)."""
    positive, negative = np.sort(scores[is_positive > 0]), np.sort(scores[is_positive <= 0])
    if not (len(positive) and len(negative)):
        return None
    thresholds = np.unique(scores)[::-1]
    false, true = (np.r_[0, 1 - side.searchsorted(thresholds) / len(side)] for side in (negative, positive))
    return false, true


def sampled_roc(labels: np.ndarray, decision: np.ndarray) -> np.ndarray | None:
    """The true positive rate at each point of `ROC_GRID`; with more classes, the mean over them."""
    curves = [roc_curve(*problem) for problem in _against_the_rest(labels, decision)]
    # Just right of each point, so that the top of a vertical step is taken.
    heights = [np.interp(ROC_GRID + 1e-12, *curve) for curve in curves if curve]
    return np.mean(heights, axis=0) if heights else None


def _against_the_rest(labels: np.ndarray, decision: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The two-class problems that a decision answers, each as membership and score."""
    if decision.ndim == 1:
        return [(labels == 1, decision)]
    if labels.ndim == 2:
        return list(zip(labels.T, decision.T, strict=True))
    return [(labels == k, column) for k, column in enumerate(decision.T)]


def bag_auc(labels: np.ndarray, decision: np.ndarray) -> float | None:
    """With a column for each class, the mean of each against the rest."""
    return mean_over_classes(area_under_roc, labels, decision)


def mean_over_classes(
    measure: Callable[..., float | None], labels: np.ndarray, decision: np.ndarray
) -> float | None:
    return mean_defined(measure(*problem) for problem in _against_the_rest(labels, decision))


def mean_defined(values: Iterable[float | None]) -> float | None:
    """The mean of those that are not None, if any."""
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None
