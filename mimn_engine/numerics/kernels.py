"""The RBF kernel."""

import numpy as np

_LEAST_EXPONENT = -60.0  # beyond it float32 turns subnormal, which is very slow


def gaussian(squared: np.ndarray, gamma: float = 1.0, out: np.ndarray | None = None) -> np.ndarray:
    """exp(−γ × squared distances), written over them unless `out` is given."""
    out = np.multiply(squared, -float(gamma), out=squared if out is None else out)
    return np.exp(out.clip(_LEAST_EXPONENT, 0, out=out), out=out)
