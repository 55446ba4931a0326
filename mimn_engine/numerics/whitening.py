"""Covariances from samples of instances, and their inverses."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from mimn_engine.numerics.chunks import row_chunks
from mimn_engine.numerics.threads import stoppable
from mimn_engine.progress import report

LARGEST_SYSTEM = 2048
_ROWS_PER_FEATURE, _MOST_ROWS = 20, 12_000
_SHRINKAGE, _ROOT_SHRINKAGE = 0.1, 0.3  # of the mean variance, in an inverse and in its root
_MOST_AXES = 200


def scatter(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """Σ xxᵀ over the rows of the blocks."""
    total: Any = 0.0
    for block in blocks:
        total += stoppable(np.matmul, block.T, block).astype(np.float64, copy=False)
    return total


def shrunk_solver(gram: np.ndarray, n_features: int) -> Callable[[np.ndarray], np.ndarray]:
    """v ↦ (gram + shrinkage)⁻¹ v. Overwrites the matrix."""
    gram[np.diag_indices_from(gram)] += np.trace(gram) * max(_SHRINKAGE / n_features, 1e-5) or 1
    report()
    return partial(cho_solve, cho_factor(gram.T, overwrite_a=True, check_finite=False), check_finite=False)


class Whitening:
    """`apply(v)` is proportional to (Σ + shrinkage)⁻¹ v: v, less the ways in which all instances vary."""

    def __init__(self, instances: np.ndarray) -> None:
        n, d = instances.shape
        count = min(n, LARGEST_SYSTEM if d > LARGEST_SYSTEM else min(_MOST_ROWS, 500 + _ROWS_PER_FEATURE * d))
        sample = instances[np.sort(np.random.default_rng(0).choice(n, count, replace=False))]
        sample -= sample.mean(axis=0)
        self._sample = sample if d > count else None  # Woodbury's identity then gives the smaller system
        tall = sample.T if d > count else sample
        self._solve = shrunk_solver(
            scatter(tall[at] for at in row_chunks(len(tall), tall.shape[1] // 8 + 1)), d
        )

    def apply(self, vector: np.ndarray) -> np.ndarray:
        if self._sample is None:
            return self._solve(vector)
        return vector - self._solve(self._sample @ vector) @ self._sample


def whitening_axes(offsets: np.ndarray) -> np.ndarray:
    """Rows A such that x − (x @ A.T) @ A is x with its widest directions shrunk, keeping the features' axes.

    `offsets` is a sample of the ways in which x varies, with a mean of 0.
    """
    _, lengths, directions = stoppable(
        partial(np.linalg.svd, full_matrices=False), offsets.astype(np.float64)
    )
    floor = _ROOT_SHRINKAGE * (lengths @ lengths) / offsets.shape[1] or 1.0
    return (np.sqrt(1 - (1 + lengths**2 / floor) ** -0.5)[:, None] * directions)[:_MOST_AXES]
