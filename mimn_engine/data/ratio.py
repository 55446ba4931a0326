"""The ratio rule, shared by the RMIMN potential and the generators."""

import numpy as np


def ratio_threshold(ratio: float, sizes: np.ndarray | int) -> np.ndarray:
    """The fewest positive instances that make a bag positive: max(1, ⌈ratio × size⌉)."""
    # In floating point 0.07 × 100 lies just above 7.
    return np.maximum(1, np.ceil(ratio * np.asarray(sizes) * (1 - 1e-12))).astype(np.int64)
