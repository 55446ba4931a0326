"""A long sum written out in a few lines that still add up."""

import math
from collections.abc import Iterable

import numpy as np


def first_distinct(wanted: Iterable[int], total: int, room: int) -> list[int]:
    """The terms that get a line of their own. If some do not, one line is kept for all of those.

    >>> first_distinct([4, 0, 4, 1, 2, 3], total=5, room=3)
    [4, 0]
    """
    chosen: dict[int, None] = {}
    for index in wanted:
        if len(chosen) == (total if total <= room else room - 1):
            break
        chosen[int(index)] = None
    return list(chosen)


def folded(values: np.ndarray, own: list[int]) -> np.ndarray:
    """The values with a line of their `own`, and then the sum of the others if there are any."""
    others = np.delete(values, own)
    return np.append(values[own], [others.sum(dtype=np.float64)] if len(others) else [])


def decimals_for(values: Iterable[float]) -> int:
    """Two, unless the largest would then have under two digits or over five."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0) or 1
    digits = math.floor(math.log10(largest)) + 1
    return min(max(2, 2 - digits), max(0, 5 - digits), 6)


def rounded_to_sum(terms: np.ndarray, total: float, decimals: int) -> np.ndarray:
    """Each term rounded up or down, so that they make `total`, which is their sum rounded up or down.

    >>> rounded_to_sum(np.array([0.334, 0, 0.333, 0.333]), 1, 2).tolist()
    [0.34, 0.0, 0.33, 0.33]
    """
    units = np.asarray(terms, np.float64) * 10**decimals
    whole = np.floor(units)
    lacking = max(0, round(total * 10**decimals - whole.sum()))
    whole[np.argsort(whole - units, kind="stable")[:lacking]] += 1
    return whole / 10**decimals
