"""What follows every reader: the split, the groups, unlabelled bags, classes, giveaways and gaps."""

from collections import Counter
from dataclasses import replace

import numpy as np

from mimn_engine.data.classes import arrange_classes, meant_positive, natural_order
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import NONE
from mimn_engine.data.questions import listed, quoted, setting
from mimn_engine.data.readers.padding import note_padding_in_table
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.study.feature_columns import (
    ROLE_OF,
    columns_of,
    find_giveaways,
    gather_ids_of_single_rows,
    ignored_columns,
    without_columns,
)
from mimn_engine.data.readers.study.given_split import find_split
from mimn_engine.data.readers.study.grouping import find_groups
from mimn_engine.data.readers.study.merging import merged_by
from mimn_engine.data.readers.values import checked_values
from mimn_engine.data.summary import counted
from mimn_engine.data.target import NO_TARGET, Target


def finished(dataset: Dataset, reading: Reading) -> Dataset:
    """Readers give -1 for a bag without a label, and leave what else they know of the bags in `facts`."""
    if reading.bag_column:
        note_padding_in_table(dataset.bags, reading)
    else:  # the bags are files or arrays, which other keys may join
        keys = (name for name, fact in reading.facts.items() if 1 < len(set(fact.texts)) < len(fact.texts))
        reading.alternatives["bag_column"] = {name: name for name in keys}
    if reading.options.bag_column is not None and not reading.bag_column:
        dataset = merged_by(reading.fact_named(reading.options.bag_column), dataset, reading)
    dataset = _labelled_only(dataset, reading)
    columns = columns_of(dataset, reading)
    ignored = ignored_columns(dataset, columns, reading)
    split = find_split(reading)
    gather_ids_of_single_rows(dataset, columns, reading)
    groups, ids = find_groups(dataset, reading)
    dataset = replace(dataset, split=split, groups=groups)
    _note_straddling_groups(dataset, reading)
    roles = dict.fromkeys(ids | reading.split_columns | ignored, "ignore")
    roles |= {reading.decided[name]: role for name, role in ROLE_OF.items() if name in reading.decided}
    roles |= dict.fromkeys(find_giveaways(dataset, columns, set(roles), reading), "ignore")
    dataset = without_columns(dataset, columns, roles, reading)
    return _with_classes(checked_values(dataset, reading), reading)


def _note_straddling_groups(dataset: Dataset, reading: Reading) -> None:
    if dataset.groups is None or dataset.split is None:
        return
    parts = Counter(
        group for group, _ in set(zip(dataset.groups.tolist(), dataset.split.tolist(), strict=True))
    )
    if straddling := sorted(group for group, count in parts.items() if count > 1):
        reading.notices.append(
            f"The given split has {counted(len(straddling), 'group')} on more than one side "
            f"({listed(map(quoted, straddling), 3)}), so their bags are not trained on while others of "
            f"theirs are tested. To split by group instead, give {setting('given_split', NONE)}."
        )


def _labelled_only(dataset: Dataset, reading: Reading) -> Dataset:
    if dataset.labels is None or (known := dataset.labels >= 0).all():
        return dataset
    reading.applicable.add("unlabelled")
    if reading.options.unlabelled == "keep" or not known.any():
        reading.notices.append(
            f"With no label for {counted(int((~known).sum()), 'bag')}, no labels are used."
        )
        return replace(dataset, labels=None, target=NO_TARGET)
    return dataset.subset(reading.leave_out(~known, dataset.bag_ids))


def _with_classes(dataset: Dataset, reading: Reading) -> Dataset:
    if dataset.labels is None:
        return dataset
    reading.classes = sorted((dataset.class_names[at] for at in np.unique(dataset.labels)), key=natural_order)
    positive = reading.options.positive_class
    if positive is None and reading.stated_positive is not None and len(dataset.class_names) <= 2:
        if dataset.class_names[1:] == (reading.stated_positive,):
            return dataset
        positive = reading.stated_positive
    labels, class_names = arrange_classes(dataset.labels, dataset.class_names, positive)
    if positive is None and len(reading.classes) == 2 and meant_positive(class_names) is None:
        reason = "rarer" if 2 * labels.sum() < len(labels) else "later in the alphabet"
        reading.notices.append(
            f"The positive class is {quoted(class_names[1])}, being the {reason}. To change that, give "
            f"{setting('positive_class')}."
        )
    return replace(dataset, labels=labels, target=Target.classes(class_names))
