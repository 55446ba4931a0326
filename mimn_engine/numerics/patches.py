"""The size of a slide's patches, guessed from their spacing where no file states it."""

import math

import numpy as np


def patch_step(coordinates: np.ndarray) -> float:
    """The distance between neighbouring patches; 0 if all lie in one place.

    >>> patch_step(np.array([[0, 0], [256, 0], [0, 256], [256, 256], [1024, 256]]))
    256.0
    """
    points = coordinates.astype(np.float64) - coordinates.min(axis=0)
    steps = []
    for along, level in (points.T, points.T[::-1]):
        order = np.lexsort((along, level))
        gaps = np.diff(along[order])[np.diff(level[order]) == 0]
        steps.append(gaps[gaps > 0])
    neighbours = np.concatenate(steps)
    # Patches cut on a grid have neighbours in line; scattered points get cells that about fill their area.
    on_grid = len(neighbours) > len(points) / 2
    return float(np.quantile(neighbours, 0.25) if on_grid else points.max() / math.sqrt(len(points)))


def patch_boxes(slides: list[np.ndarray], stated: np.ndarray) -> np.ndarray:
    """Left, top, width and height of every patch.

    `stated` is each slide's patch size, or NaN to guess it. A lone patch then takes the other slides' size.
    """
    pairs = zip(slides, stated, strict=True)
    steps = np.array([patch_step(coordinates) if np.isnan(size) else size for coordinates, size in pairs])
    steps[steps == 0] = np.median(steps[steps > 0]) if steps.any() else 1
    sides = np.repeat(steps, list(map(len, slides)))
    return np.column_stack([np.concatenate(slides), sides, sides])
