"""Which points lie inside a line drawn by hand."""

import numpy as np

_CELLS = 1024  # along each side of the polygon's box, so that a cell is smaller than a pixel of the screen


def inside_polygon(corners: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The indices of the points inside, by the even-odd rule. The time does not grow with the corners."""
    low, size = corners.min(axis=0), np.ptp(corners, axis=0)
    if not size.all():
        return np.empty(0, np.intp)
    starts, middles = (corners - low) / size * _CELLS, np.arange(_CELLS) + 0.5
    ends = np.roll(starts, -1, axis=0)
    edge, line = np.nonzero((starts[:, 1:] <= middles) != (ends[:, 1:] <= middles))
    across, up = (ends - starts)[edge].T
    crossing = starts[edge, 0] + (middles[line] - starts[edge, 1]) * across / up
    flips = np.zeros((_CELLS, _CELLS + 1), bool)
    np.logical_xor.at(flips, (line, np.round(crossing).astype(np.intp)), True)
    filled = np.logical_xor.accumulate(flips, axis=1)
    x, y = ((points[:, axis] - low[axis]) * (_CELLS / size[axis]) for axis in range(2))
    near = np.flatnonzero((x >= 0) & (x < _CELLS) & (y >= 0) & (y < _CELLS))
    return near[filled[y[near].astype(np.intp), x[near].astype(np.intp)]]
