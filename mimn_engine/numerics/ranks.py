"""Measures of order, as SciPy and scikit-learn define them, without the time that those take to import."""

import numpy as np

from mimn_engine.progress import in_chunks

_PAIRS_PER_STEP = 1 << 22


def spearman(true: np.ndarray, predicted: np.ndarray) -> float | None:
    """The correlation of the ranks. None if `true` is constant, and 0 if only `predicted` is."""
    if len(true) == 0 or np.ptp(true) == 0:
        return None
    return float(np.corrcoef(_ranks(true), _ranks(predicted))[0, 1]) if np.ptp(predicted) else 0.0


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their ranks."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[places]


def ranking_average_precision(labels: np.ndarray, scores: np.ndarray) -> float:
    """Of the labels that score at least as high as a true one, the share that are true.

    Both arrays are bags × labels. The mean is over each bag's true labels, and then over the bags. A bag
    without labels counts as 1.
    """
    bags, columns = np.nonzero(labels)
    precisions = np.empty(len(bags))
    for part in in_chunks(len(bags), max(1, _PAIRS_PER_STEP // labels.shape[1])):
        is_ahead = scores[bags[part]] >= scores[bags[part], columns[part], None]
        precisions[part] = (is_ahead & (labels[bags[part]] > 0)).sum(axis=1) / is_ahead.sum(axis=1).clip(1)
    counts = np.count_nonzero(labels, axis=1)
    return float((np.sum(precisions / counts[bags]) + np.sum(counts == 0)) / len(labels))
