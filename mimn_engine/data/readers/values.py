"""The features' values, checked as every estimator will, but named by the user's own ids."""

from functools import reduce

import numpy as np

from mimn_engine.data.bags import check_values, stacked
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.lazy_matrix import is_surely_finite
from mimn_engine.data.matrices import blocks_of
from mimn_engine.data.questions import column_title, listed, quoted
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.summary import counted
from mimn_engine.errors import MimnError


def checked_values(dataset: Dataset, reading: Reading) -> Dataset:
    bags = stacked(dataset.bags)
    if is_surely_finite(bags.instances):
        return dataset
    check_values(bags, allow_gaps=True, bag_names=list(map(quoted, dataset.bag_ids)))
    reading.preview.offer("gaps")
    if reading.options.gaps == "drop":
        has_gap = [np.isnan(block).any(axis=1) for block in blocks_of(bags.instances)]
        return _without_rows(dataset, np.concatenate(has_gap), reading)
    per_feature = reduce(np.add, (np.isnan(block).sum(axis=0) for block in blocks_of(bags.instances)))
    pairs = zip(reading.found.feature_columns, per_feature.tolist(), strict=True)
    counts = {column: count for column, count in pairs if count}
    where = listed(f"{column_title(column)} ({count:,})" for column, count in counts.items())
    reading.note(f"Missing values are filled with their feature's mean in the training bags: {where}.")
    return dataset


def _without_rows(dataset: Dataset, dropped: np.ndarray, reading: Reading) -> Dataset:
    if dropped.all():
        raise MimnError("Every instance has a missing value. Fill them in, or ignore the emptiest columns.")
    kept = dataset.with_instances(~dropped)
    lost = len(dataset.bags) - len(kept.bags)
    reading.note(
        f"Left out for missing values: {counted(int(dropped.sum()), 'instance')}"
        + (f", and with them {counted(lost, 'bag')}." if lost else ".")
    )
    return kept
