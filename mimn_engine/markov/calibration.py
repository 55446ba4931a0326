"""Probabilities from decisions: Platt's sigmoid, fitted to the decisions that bags get when they are new."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from mimn_engine.numerics.calibration import platt_scaling
from mimn_engine.numerics.measures import leading_measure
from mimn_engine.schema import saved

_SLOPES = (0.01, 100.0)  # positive, so that probabilities keep the order of the decisions


@saved("calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    """A class's logit is its offset plus slope × asinh(decision), with one slope each side of zero.

    A decision sums scores over a bag, so it has long tails, which asinh draws in.
    """

    slopes: np.ndarray
    offsets: np.ndarray  # they bring in the classes' shares, which a balanced decision leaves out

    @classmethod
    def unfitted(cls, n_classes: int) -> "Calibration":
        return cls(np.ones(2), np.zeros(n_classes))

    @classmethod
    def fit(cls, decisions: np.ndarray, labels: np.ndarray, are_balanced: bool) -> "Calibration":
        """`decisions` is models × bags. Unless they `are_balanced`, they know the classes' shares already."""
        counts = np.bincount(labels)
        offsets = np.log(counts / counts.max()) * are_balanced
        # Where the classes are about even, their shares say more than an offset fitted to a few bags would.
        is_uneven = are_balanced and leading_measure(counts) != "accuracy"
        return cls(*platt_scaling(_sides(decisions).mT, labels, offsets, _SLOPES, learn_offsets=is_uneven))

    @property
    def thresholds(self) -> np.ndarray:
        """Each class's probability where the decisions tie."""
        return softmax(self.offsets)

    def probabilities(self, decisions: np.ndarray) -> np.ndarray:
        """Bags × classes, from decisions that are models × bags."""
        return softmax(np.tensordot(self.slopes, _sides(decisions), 1) + self.offsets[:, None], axis=0).T


def _sides(decisions: np.ndarray) -> np.ndarray:
    """Side of zero × class × bag. A lone model speaks for class 1."""
    squashed = np.arcsinh(np.pad(decisions, ((int(len(decisions) == 1), 0), (0, 0))))
    return np.array([squashed.clip(None, 0), squashed.clip(0)])
