"""Similarities between instances, and the settings that the SVM-like methods share."""

from typing import Annotated

import numpy as np

from mimn_engine.classic.blocks import squared_distances
from mimn_engine.parameters import Choice, Real

_LEAST_EXPONENT = -60.0  # beyond it float32 turns subnormal, which is very slow

Kernel = Annotated[
    str,
    Choice(
        "Kernel",
        "How two instances are compared. RBF can learn curved boundaries.",
        {"linear": "Linear", "rbf": "RBF"},
    ),
]
Gamma = Annotated[
    float,
    Real(
        "γ", "How fast similarity falls with distance: exp(−γ × the mean squared difference per feature).",
        1e-6, 1e6, log=True, slider=(0.03, 30), grid=(0.1, 0.3, 1.0, 3.0, 10.0), when={"kernel": ("rbf",)},
    ),
]  # fmt: skip
Cost = Annotated[
    float,
    Real(
        "C", "The cost of a training error. Lower is smoother.", 1e-6, 1e6,
        log=True, slider=(0.01, 1000), grid=(0.1, 1.0, 10.0, 100.0),
    ),
]  # fmt: skip


def similarities(a: np.ndarray, b: np.ndarray, kernel: str, gamma: float) -> np.ndarray:
    """The kernel between two sets of instances, per feature so that settings carry over between data sets."""
    if kernel == "linear":
        return a @ (b.T / a.shape[1])
    return gaussian(squared_distances(a, b), gamma / a.shape[1])


def gaussian(squared: np.ndarray, rate: float = 1.0) -> np.ndarray:
    """exp(−rate × squared), in place."""
    np.minimum(squared, -_LEAST_EXPONENT / rate, out=squared)
    squared *= -rate
    return np.exp(squared, out=squared)
