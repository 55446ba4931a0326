"""scikit-learn's SVMs, with their results as plain data. Labels are 0 and 1; decisions are above 0 for 1."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC

from mimn_engine.progress import report
from mimn_engine.storage import storable

_STEPS_PER_SAMPLE = 50  # libsvm usually needs a few; without a limit it can run for hours on a huge C


@storable
@dataclass(frozen=True, eq=False)
class LinearModel:
    weights: np.ndarray
    bias: float

    def decision(self, features: np.ndarray) -> np.ndarray:
        # Casting the weights spares a float64 copy of float32 features.
        weights = self.weights.astype(np.result_type(features, np.float32), copy=False)
        return (features @ weights).astype(np.float64, copy=False) + self.bias


@storable
@dataclass(frozen=True, eq=False)
class KernelModel:
    support: np.ndarray  # indices of the training samples that the model uses
    coefficients: np.ndarray
    bias: float

    def decision(self, kernel: np.ndarray) -> np.ndarray:
        """`kernel` is samples × the training samples in `support`, in that order."""
        return kernel @ self.coefficients + self.bias


def balanced_weights(labels: np.ndarray) -> np.ndarray:
    """Sample weights with a mean of 1 that give both classes the same total."""
    return (len(labels) / (2 * np.bincount(labels, minlength=2).clip(1)))[labels]


def fit_kernel_svm(
    kernel: np.ndarray, labels: np.ndarray, C: float = 1.0, weights: np.ndarray | None = None
) -> KernelModel:
    """A hinge-loss SVM on a samples × samples kernel. Without `weights` the classes are balanced."""
    svm = SVC(C=C, kernel="precomputed", max_iter=20_000 + _STEPS_PER_SAMPLE * len(labels), random_state=0)
    _fit(svm, kernel, labels, weights)
    return KernelModel(svm.support_, svm.dual_coef_[0], float(svm.intercept_[0]))


def fit_linear_svm(
    features: np.ndarray, labels: np.ndarray, C: float = 1.0, weights: np.ndarray | None = None
) -> LinearModel:
    """A linear SVM with the squared hinge loss. Without `weights` the classes are balanced."""
    # liblinear penalises the bias, which matters little once the features are centred.
    centre = features.mean(axis=0, dtype=np.float64)
    svm = LinearSVC(C=C, dual=False, intercept_scaling=10, random_state=0)
    _fit(svm, features - centre, labels, weights)
    return LinearModel(svm.coef_[0], float(svm.intercept_[0] - svm.coef_[0] @ centre))


def _fit(svm: Any, samples: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> None:
    report()
    with warnings.catch_warnings():
        # At the step limit the solution is feasible and close, and the user has nothing to mend.
        warnings.simplefilter("ignore", ConvergenceWarning)
        svm.fit(samples, labels, sample_weight=balanced_weights(labels) if weights is None else weights)
    report()
