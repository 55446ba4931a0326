"""SVMs whose results are plain data. Labels are 0 and 1; decisions are above 0 for 1."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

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
    converged: bool = True  # false if libsvm reached its step limit, which takes a very large C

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
    report()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        svm.fit(kernel, labels, sample_weight=balanced_weights(labels) if weights is None else weights)
    report()
    return KernelModel(svm.support_, svm.dual_coef_[0], float(svm.intercept_[0]), not svm.fit_status_)


def fit_linear_svm(features: np.ndarray, labels: np.ndarray, C: float = 1.0) -> LinearModel:
    """A class-balanced linear SVM with the squared hinge loss: `LinearSVC`, in a form that can be stopped."""
    centre = features.mean(axis=0, dtype=np.float64)
    signs, costs = 2.0 * labels - 1, C * balanced_weights(labels)

    def decide(point: np.ndarray) -> np.ndarray:
        """`point` holds the weights and then the decision at the centre, which is not penalised."""
        report()
        return features @ point[:-1] + (point[-1] - centre @ point[:-1])

    def gather(slopes: np.ndarray, point: np.ndarray) -> np.ndarray:
        return np.append(point[:-1] + slopes @ features - slopes.sum() * centre, slopes.sum())

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        shortfall = np.maximum(1 - signs * decide(point), 0)
        loss = point[:-1] @ point[:-1] / 2 + costs @ shortfall**2
        return loss, gather(-2 * costs * signs * shortfall, point)

    def curvature(point: np.ndarray, direction: np.ndarray) -> np.ndarray:
        return gather(2 * costs * (signs * decide(point) < 1) * decide(direction), direction)

    start = np.zeros(len(centre) + 1)
    options = {"maxiter": 200, "gtol": 1e-5 * np.linalg.norm(objective(start)[1]) + 1e-12}
    best = minimize(objective, start, method="trust-ncg", jac=True, hessp=curvature, options=options).x
    return LinearModel(best[:-1], float(best[-1] - best[:-1] @ centre))
