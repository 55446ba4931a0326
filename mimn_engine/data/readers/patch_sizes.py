"""The side of a slide's patches in the pixels of its coordinates, from what its file states."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.questions import listed, quoted
from mimn_engine.data.readers.reading import Reading

# TRIDENT and CLAM write these as attributes of `coords`, which both give at level 0 of the slide's pyramid.
SIZE_FIELDS = (
    "patch_size_level0", "patch_size", "patch_level", "downsample",
    "level0_magnification", "target_magnification",
)  # fmt: skip


def stated_patch_size(fields: Mapping[str, Any]) -> float | None:
    """The side at level 0. None if no size is stated, and NaN if it is, but not its scale.

    >>> stated_patch_size({"patch_size": 256, "patch_level": 1, "downsample": (4.0002, 4.0001)})
    1024.0
    """
    numbers = {name: _number(fields[name]) for name in SIZE_FIELDS if name in fields}
    if "patch_size_level0" in numbers:
        size = numbers["patch_size_level0"]
    elif "patch_size" in numbers:
        size = numbers["patch_size"] * _scale(numbers)
    else:
        return None
    return float(round(size)) if 1 <= size < math.inf else math.nan


def _scale(numbers: dict[str, float]) -> float:
    """How many pixels of level 0 one pixel of a patch spans."""
    if "target_magnification" in numbers:
        return numbers.get("level0_magnification", math.nan) / (numbers["target_magnification"] or math.nan)
    return numbers.get("downsample", 1.0 if numbers.get("patch_level", 0) == 0 else math.nan)


def _number(value: Any) -> float:
    """One number, or a pair for x and y that about agree; NaN for anything else."""
    try:
        values = np.asarray(value, float).ravel()
    except (TypeError, ValueError):
        return math.nan
    is_one = len(values) in (1, 2) and math.isclose(values[0], values[-1], rel_tol=0.01)
    return float(values[0]) if is_one else math.nan


def with_patch_sizes(dataset: Dataset, sizes: np.ndarray, names: list[str], reading: Reading) -> Dataset:
    """The data with each bag's stated size, where that suits its coordinates. A notice names the others."""
    if dataset.coordinates is None:
        return dataset
    in_pixels = [not counts_patches(places) for places in dataset.bags.split(dataset.coordinates)]
    usable = np.isfinite(sizes) & (sizes > 0) & ((sizes <= 1) | in_pixels)
    if not usable.all():
        reading.note(
            "The patch size is guessed from the spacing, as none is stated in the coordinates' pixels, for "
            f"{listed(map(quoted, compress(names, ~usable)))}. To state it, save `patch_size_level0`."
        )
    return replace(dataset, patch_sizes=np.where(usable, sizes, np.nan) if usable.any() else None)


def counts_patches(places: np.ndarray) -> bool:
    """Whether these are columns and rows of a grid: in pixels, most patches are not one apart."""
    steps = np.concatenate([np.diff(np.unique(axis)) for axis in places.T])
    return bool(len(steps) and np.median(steps) <= 1 and np.ptp(places, axis=0).max() < len(places))
