"""Kernel ridge regression, whose cross-validation needs no second fit."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dtrtri

from mimn_engine.data.splits import Split
from mimn_engine.numerics.threads import stoppable
from mimn_engine.progress import report
from mimn_engine.schema import saved

_BIAS_VARIANCE = 10.0  # a constant in the kernel that stands for an almost free intercept

_SECONDS_PER_CUBE = 3e-11  # of the number of bags
_PENALTIES = 4.0 ** np.arange(2, -7, -1)


@saved("kernel-ridge")
@dataclass(frozen=True, eq=False)
class Ridge:
    coefficients: np.ndarray  # training bags × targets
    biases: np.ndarray

    def scores(self, kernel: np.ndarray) -> np.ndarray:
        return kernel @ self.coefficients + self.biases


def fit_ridge(
    kernel: np.ndarray, targets: np.ndarray, penalty: float, folds: list[Split]
) -> tuple[Ridge, np.ndarray]:
    """The model, and each bag's scores from the model fitted without its fold (without folds, from this one).

    `targets` is bags × columns, of about unit size. `penalty` is relative to the bags' variance in the
    kernel's feature space.
    """
    size = kernel.diagonal().mean()
    variance = max(size - kernel.mean(), 1e-3 * size) or 1.0
    system = kernel / variance + _BIAS_VARIANCE
    system[np.diag_indices(len(targets))] += penalty
    lower = stoppable(np.linalg.cholesky, system)
    report()
    root = dtrtri(lower.T, overwrite_c=True)[0]  # the system's inverse is root @ root.T
    dual = root @ (root.T @ targets)
    scores = targets - penalty * dual
    for _, test in folds:
        report()
        rows = root[test]
        scores[test] = targets[test] - np.linalg.solve(rows @ rows.T, dual[test])
    return Ridge(dual / variance, _BIAS_VARIANCE * dual.sum(axis=0)), scores


def tuned_ridge(
    kernel: np.ndarray, targets: np.ndarray, folds: list[Split]
) -> tuple[float, Ridge, np.ndarray]:
    """The penalty under which the folds are predicted best, or 1 without folds; and `fit_ridge` under it."""
    best: tuple[float, float, Ridge, np.ndarray] | None = None
    for penalty in _PENALTIES.tolist() if folds else [1.0]:
        ridge, scores = fit_ridge(kernel, targets, penalty, folds)
        error = float(np.square(scores - targets).sum())
        if best is not None and error >= best[0] and penalty < 1:
            break
        if best is None or error < best[0]:
            best = error, penalty, ridge, scores
    assert best is not None
    return best[1:]


def ridge_seconds(n_bags: int, is_tuned: bool) -> float:
    """Roughly, on a present-day processor."""
    return _SECONDS_PER_CUBE * n_bags**3 * (len(_PENALTIES) / 2 if is_tuned else 1)
