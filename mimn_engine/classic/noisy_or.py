"""The noisy OR: a bag is negative only if each of its instances is, independently."""

import numpy as np

_LEAST_EVIDENCE, _MOST_EVIDENCE = 1e-30, 60.0


def bag_log_odds(evidence: np.ndarray) -> np.ndarray:
    """`evidence` is a bag's sum of −log(1 − p) over its instances."""
    evidence = np.maximum(evidence, _LEAST_EVIDENCE)
    return evidence + np.log(-np.expm1(-evidence))


def bag_losses(evidence: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each bag's negative log-likelihood, and its derivative by the bag's evidence."""
    grown = np.expm1(np.clip(evidence, _LEAST_EVIDENCE, _MOST_EVIDENCE))
    return np.where(labels, np.log1p(1 / grown), evidence), np.where(labels, -1 / grown, 1)
