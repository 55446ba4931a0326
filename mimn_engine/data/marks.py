"""Marks: the few instance labels that a user gives a model to learn from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.errors import MimnError

NO_MARK = -1
NEEDS_TWO_CLASSES = "Marks need two classes. Choose a positive class."
NOT_FOR_NUMBERS = "Marks need two classes, not numbers. Leave the marks out."


def count_marks(marks: np.ndarray | None) -> int:
    return 0 if marks is None else int(np.count_nonzero(marks != NO_MARK))


def flat_marks(instance_labels: Any, bags: Bags) -> np.ndarray | None:
    """One value for each instance, from an array for each bag. None where nothing is marked.

    >>> flat_marks([[1, -1], None], Bags.from_sizes(np.zeros((3, 1)), [2, 1])).tolist()
    [1, -1, -1]
    """
    if instance_labels is None:
        return None
    needed = f"instance_labels needs an array for each of the {len(bags):,} bags: 1, 0, or -1 for no mark."
    try:
        arrays = [None if each is None else np.asarray(each, np.float64) for each in instance_labels]
    except (TypeError, ValueError) as error:
        raise MimnError(needed) from error
    if len(arrays) != len(bags):
        raise MimnError(f"{needed} Got {len(arrays):,}.")
    marks = np.full(bags.n_instances, float(NO_MARK))
    for index, (given, own) in enumerate(zip(arrays, bags.split(marks), strict=True)):
        if given is not None:
            if given.shape != own.shape:
                raise MimnError(
                    f"{needed} Bag {index} has {len(own):,} instances, but marks of {given.shape}."
                )
            own[:] = given
    if not (is_mark := np.isin(marks, (NO_MARK, 0, 1))).all():
        raise MimnError(f"{needed} Got {marks[is_mark.argmin()]:g}.")
    return marks.astype(np.int8) if count_marks(marks) else None


def contradicted_bags(marks: np.ndarray, bags: Bags, labels: np.ndarray) -> np.ndarray:
    """Per bag, whether it is negative with a positive mark, or positive and all marked negative."""
    return np.where(
        labels == 1,
        np.logical_and.reduceat(marks == 0, bags.starts),
        np.logical_or.reduceat(marks == 1, bags.starts),
    )


def check_marks(marks: np.ndarray, bags: Bags, labels: np.ndarray, bag_ids: Sequence[str] = ()) -> None:
    """Refuse marks that contradict their bag's label, which is 1 if it is positive."""
    if labels.dtype.kind == "f":
        raise MimnError(NOT_FOR_NUMBERS)
    if labels.ndim > 1 or labels.max() > 1:
        raise MimnError(NEEDS_TWO_CLASSES)
    if len(wrong := np.flatnonzero(contradicted_bags(marks, bags, labels))):
        bag = int(wrong[labels[wrong].argmin()])  # a negative one, if there is any
        words = (
            "is positive, so its instances cannot all be marked negative"
            if labels[bag]
            else "is negative, so none of its instances can be marked positive"
        )
        raise MimnError(
            f"Bag {bag_ids[bag] if bag_ids else bag} {words}. Change the mark or the bag's label."
        )
