"""What the network's outputs are trained towards: classes, label sets or numbers."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mimn_engine.numerics.class_weights import balanced_weights, two_class_targets


@dataclass(frozen=True, eq=False)
class Targets:
    values: np.ndarray  # bags × outputs: booleans, or numbers with a variance of about 1
    weights: np.ndarray  # of each value's loss; one column may serve all outputs

    @classmethod
    def of(cls, labels: np.ndarray) -> "Targets":
        """An output for the number, for each label, or for each class; but two classes share one."""
        if labels.dtype.kind == "f":
            return cls(labels[:, None], np.ones((len(labels), 1)))
        weights = [balanced_weights(own) for own in np.atleast_2d(labels.T)]
        return cls(two_class_targets(labels).T == 1, np.column_stack(weights))

    @property
    def n_outputs(self) -> int:
        return self.values.shape[1]

    def subset(self, chosen: np.ndarray) -> "Targets":
        return Targets(self.values[chosen], self.weights[chosen])

    def losses(self, chosen: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each chosen bag's weighted cross-entropy or squared error, and its derivatives by the outputs."""
        values, weights = self.values[chosen], self.weights[chosen]
        if values.dtype == bool:
            losses, slopes = np.logaddexp(0, np.where(values, -outputs, outputs)), expit(outputs) - values
        else:
            losses, slopes = (outputs - values) ** 2, 2 * (outputs - values)
        return (losses * weights).sum(axis=1), slopes * weights
