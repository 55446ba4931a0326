"""Missing feature values, filled with what the training bags alone suggest."""

from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags, check_values, stacked
from mimn_engine.data.lazy_matrix import LazyMatrix, is_surely_finite
from mimn_engine.data.matrices import columns_of, transformed
from mimn_engine.data.wild_values import find_fences
from mimn_engine.numerics.threads import stoppable


def training_means(bags: Bags, fences: np.ndarray | None) -> np.ndarray:
    """Each feature's mean over the values that are there and within any fences; 0 for one that has none."""
    with np.errstate(all="ignore"):
        means = _column_means(bags.instances)
        low, high = np.full((2, len(means)), [[-np.inf], [np.inf]]) if fences is None else fences
        for feature, column in columns_of(
            bags.instances, np.flatnonzero(np.isnan(means) | np.isfinite(high))
        ):
            known = column[(column >= low[feature]) & (column <= high[feature])]
            means[feature] = known.mean(dtype=np.float64) if len(known) else 0
    return means


def _column_means(instances: np.ndarray) -> np.ndarray:
    if isinstance(instances, LazyMatrix):
        return (np.ones(len(instances), instances.dtype) @ instances).astype(np.float64) / len(instances)
    return stoppable(lambda values: values.mean(axis=0, dtype=np.float64), instances)


def filled(bags: Any, values: np.ndarray | None) -> Bags:
    """Users' bags, checked, with each feature's value in place of NaN. Without values, NaN is an error."""
    bags = stacked(bags)
    if is_surely_finite(bags.instances):
        return bags
    check_values(bags, allow_gaps=values is not None and len(values) == bags.n_features)
    assert values is not None
    stand_ins = values.astype(bags.instances.dtype)
    return bags.with_instances(
        transformed(bags.instances, lambda rows: np.where(np.isnan(rows), stand_ins, rows))
    )


def filled_for_training(bags: Any, seeks_wild: bool = True) -> tuple[Bags, np.ndarray, np.ndarray | None]:
    """And the values with which to fill any bags that come later, and the filled bags' fences."""
    bags = stacked(bags)
    fences = find_fences(bags.instances) if seeks_wild else None
    values = training_means(bags, fences)
    whole = filled(bags, values)
    return whole, values, find_fences(whole.instances) if seeks_wild and whole is not bags else fences


def filled_like(bags: Bags, training: np.ndarray) -> Bags:
    """The bags with their gaps filled as a model of the `training` bags would fill them, for drawing."""
    if is_surely_finite(bags.instances):
        return bags
    known = bags[training] if len(training) else bags
    return filled(bags, training_means(known, find_fences(known.instances)))
