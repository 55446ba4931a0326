"""For methods that score all classes from one matrix, so that the matrix is computed only once."""

import numpy as np

from mimn_engine.classic.svm import fit_kernel_svm
from mimn_engine.results import Prediction


def prediction_from(class_scores: np.ndarray) -> Prediction:
    """Takes one column per class, or a single column that is above 0 for the positive class."""
    if class_scores.shape[1] > 2:
        return Prediction(class_scores)
    return Prediction(
        class_scores[:, 0] if class_scores.shape[1] == 1 else class_scores[:, 1] - class_scores[:, 0]
    )


def fit_svm_per_class(kernel: np.ndarray, labels: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
    """bags × SVMs dual coefficients and the biases: one SVM for two classes, else each against the rest."""
    classes = [1] if labels.max() == 1 else range(labels.max() + 1)
    coefficients, biases = np.zeros((len(labels), len(classes))), np.empty(len(classes))
    for column, k in enumerate(classes):
        model = fit_kernel_svm(kernel, (labels == k).astype(np.int64), C)
        coefficients[model.support, column], biases[column] = model.coefficients, model.bias
    return coefficients, biases
