"""Classes as two-class problems, and weights that let a rare class count as much as a common one."""

import numpy as np


def balanced_weights(labels: np.ndarray) -> np.ndarray:
    """Sample weights with a mean of 1 that give every class present the same total.

    >>> balanced_weights(np.array([0, 0, 0, 1])).round(2).tolist()
    [0.67, 0.67, 0.67, 2.0]
    """
    tally = np.bincount(labels)
    return len(labels) / (np.count_nonzero(tally) * tally[labels])


def class_weights(labels: np.ndarray, kind: str) -> np.ndarray:
    """`kind` is "balanced" or "none"."""
    return balanced_weights(labels) if kind == "balanced" else np.ones(len(labels))


def two_class_targets(labels: np.ndarray) -> np.ndarray:
    """A row of 0 and 1 for each label of label sets, or each class against the rest. Two classes share one.

    >>> two_class_targets(np.array([0, 2, 1])).tolist()
    [[1, 0, 0], [0, 0, 1], [0, 1, 0]]
    """
    if labels.ndim == 2:
        return labels.T
    return (labels == np.arange(int(labels.max() == 1), labels.max() + 1)[:, None]).astype(np.int64)
