"""SVMs on a kernel matrix. Labels are 0 and 1; decisions are above 0 for 1."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from mimn_engine.numerics.class_weights import balanced_weights, two_class_targets
from mimn_engine.numerics.threads import stoppable
from mimn_engine.progress import report

_STEPS_PER_SAMPLE = 50  # libsvm usually needs a few; without a limit it can run for hours on a huge C


@dataclass(frozen=True, eq=False)
class KernelModel:
    support: np.ndarray  # indices of the training samples that the model uses
    coefficients: np.ndarray
    bias: float
    converged: bool = True  # false if libsvm reached its step limit, which takes a very large C

    def decision(self, kernel: np.ndarray) -> np.ndarray:
        """`kernel` is samples × the training samples in `support`, in that order."""
        return kernel @ self.coefficients + self.bias


def fit_kernel_svm(
    kernel: np.ndarray, labels: np.ndarray, C: float = 1.0, weights: np.ndarray | None = None
) -> KernelModel:
    """A hinge-loss SVM on a samples × samples kernel. Without `weights` the classes are balanced."""
    svm = SVC(C=C, kernel="precomputed", max_iter=20_000 + _STEPS_PER_SAMPLE * len(labels), random_state=0)
    weights = balanced_weights(labels) if weights is None else weights
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        stoppable(svm.fit, kernel, labels, weights)
    report()
    return KernelModel(svm.support_, svm.dual_coef_[0], float(svm.intercept_[0]), not svm.fit_status_)


def fit_svm_per_class(kernel: np.ndarray, labels: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
    """bags × SVMs dual coefficients and the biases, with an SVM for each of `two_class_targets`."""
    targets = two_class_targets(labels)
    coefficients, biases = np.zeros(targets.shape[::-1]), np.empty(len(targets))
    for column, own in enumerate(targets):
        model = fit_kernel_svm(kernel, own, C)
        coefficients[model.support, column], biases[column] = model.coefficients, model.bias
    return coefficients, biases
