"""A data set's marks as JSON data, so that a recorded run needs no table of them."""

from typing import Any

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.marks import NO_MARK

# For each bag that has marks: its index under "bag", and its "negative" and "positive" instances, from 0.
RecordedMarks = list[dict[str, Any]]

_SIDES = ("negative", "positive")


def recorded_marks(dataset: Dataset) -> RecordedMarks:
    return [
        {"bag": bag} | {side: np.flatnonzero(own == mark).tolist() for mark, side in enumerate(_SIDES)}
        for bag, own in enumerate(dataset.instance_marks or ())
        if (own != NO_MARK).any()
    ]


def with_recorded_marks(dataset: Dataset, recorded: RecordedMarks) -> Dataset:
    """Raises `ValueError` or `LookupError` if the record is damaged."""
    if not (recorded or dataset.n_marks):
        return dataset
    marks = np.full(dataset.bags.n_instances, NO_MARK, np.int8)
    by_bag = dataset.bags.split(marks)
    for each in recorded:
        for mark, side in enumerate(_SIDES):
            if min([each["bag"], *each[side]]) < 0:
                raise ValueError("a mark has a negative index")
            by_bag[each["bag"]][each[side]] = mark
    return dataset.with_marks(marks)


def marks_per_bag(recorded: RecordedMarks, n_bags: int) -> np.ndarray:
    counts = np.zeros(n_bags, np.int64)
    for each in recorded:
        counts[each["bag"]] = sum(len(each[side]) for side in _SIDES)
    return counts
