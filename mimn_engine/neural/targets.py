"""What the network's outputs are trained towards: classes, label sets or numbers."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mimn_engine.numerics.class_weights import balanced_weights


@dataclass(frozen=True, eq=False)
class Targets:
    values: np.ndarray  # bags × outputs: booleans, or numbers with a variance of about 1
    weights: np.ndarray  # of each value's loss; one column may serve all outputs

    @classmethod
    def of(cls, labels: np.ndarray) -> "Targets":
        """An output for the number, for each label, or for each class; but two classes share one."""
        if labels.dtype.kind == "f":
            return cls(labels[:, None], np.ones((len(labels), 1)))
        if labels.ndim == 2:
            return cls(labels == 1, np.column_stack([balanced_weights(own) for own in labels.T]))
        classes = np.arange(labels.max() + 1) if labels.max() > 1 else 1
        return cls(labels[:, None] == classes, balanced_weights(labels)[:, None])

    @property
    def n_outputs(self) -> int:
        return self.values.shape[1]

    def losses(self, chosen: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each chosen bag's weighted cross-entropy or squared error, and its derivatives by the outputs."""
        values, weights = self.values[chosen], self.weights[chosen]
        if values.dtype == bool:
            losses, slopes = np.logaddexp(0, np.where(values, -outputs, outputs)), expit(outputs) - values
        else:
            losses, slopes = (outputs - values) ** 2, 2 * (outputs - values)
        return (losses * weights).sum(axis=1), slopes * weights
