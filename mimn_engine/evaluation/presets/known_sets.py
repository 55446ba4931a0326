"""Which published data set a file holds, told by its counts.

This only decides which published figures are printed beside a column. No method ever learns of it.
"""

from dataclasses import replace

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.source import Opened, Source
from mimn_engine.data.target import Target

# Bags, instances, features and positive bags. SIVAL's problems share theirs, so AjaxOrange must be named.
_COUNTS = {
    (92, 476, 166, 47): "Musk1",
    (102, 6598, 166, 39): "Musk2",
    (200, 1320, 230, 100): "Fox",
    (200, 1220, 230, 100): "Tiger",
    (200, 1391, 230, 100): "Elephant",
    (100, 5443, 200, 50): "alt.atheism",
    (100, 4730, 200, 50): "rec.motorcycles",
    (100, 3373, 200, 50): "politics.mideast",  # as published
    (100, 3376, 200, 50): "politics.mideast",  # the public file
}
# Corel's 20 problems share their bags, and differ in the number of instances in the positive ones.
_COREL, _COREL_CLASSES = (2000, 7947, 9), {484: "African", 310: "Historical"}
# The benchmark that holds each published set.
DOWNLOADS = {name: name.lower() for name in _COUNTS.values()} | {
    "politics.mideast": "talk.politics.mideast",
    **dict.fromkeys(_COREL_CLASSES.values(), "corel"),
}


def published_sets(source: Source | None, dataset: Dataset) -> dict[str, Opened]:
    """The published problems in a data set: none, one, or two in Corel with all its classes."""
    bags, labels = dataset.bags, dataset.labels
    if labels is None or not dataset.target.is_classes:
        return {}
    shape, two_classes = (len(bags), bags.n_instances, bags.n_features), dataset.target.is_two_classes
    if shape != _COREL:
        name = _COUNTS.get((*shape, int(labels.sum()))) if two_classes else None
        return {name: (source, dataset)} if name else {}
    return {
        name: (source, dataset) if two_classes else _against_the_rest(source, dataset, index)
        for index, count in enumerate(np.bincount(labels, bags.sizes))
        if (name := _COREL_CLASSES.get(int(count)))
    }


def _against_the_rest(source: Source | None, dataset: Dataset, index: int) -> Opened:
    positive = dataset.class_names[index]
    labels = (dataset.required_labels() == index).astype(np.int64)
    source = source and Source(source.location, source.options | {"positive_class": positive})
    return source, replace(dataset, labels=labels, target=Target.classes(("rest", positive)))
