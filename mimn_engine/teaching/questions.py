"""Which instances to ask the user about."""

import numpy as np

from mimn_engine.data.bags import Bags


def questions(
    bags: Bags, labels: np.ndarray, marks: np.ndarray | None, scores: np.ndarray, n: int
) -> np.ndarray:
    rows = np.flatnonzero(bags.spread(labels == 1) & (True if marks is None else marks < 0))
    return rows[np.argsort(np.abs(scores[rows]))[:n]]
