"""Bags joined into larger ones, as a patient's slides into one bag."""

from dataclasses import replace

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import name_key
from mimn_engine.data.questions import quoted
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.study.id_evidence import Sharing
from mimn_engine.errors import MimnError


def merged_by(name: str, dataset: Dataset, reading: Reading) -> Dataset:
    """One bag for each value of the fact of this name."""
    fact = reading.facts[name]
    names = Sharing(fact.if_filled or fact.texts, None).groups(dataset.bag_ids)
    _, firsts, codes = np.unique(names, return_index=True, return_inverse=True)
    if len(firsts) == len(names):
        return dataset
    codes, firsts = np.argsort(np.argsort(firsts))[codes], np.sort(firsts)
    if reading.given_roles.get("group") == name:
        del reading.given_roles["group"]
    if name_key(str(reading.options.groups)) == name_key(name):
        reading.options = replace(reading.options, groups=None)
    reading.facts = {
        key: other.at(firsts)
        for key, other in reading.facts.items()
        if key != name and other.at(firsts[codes]).texts == other.texts
    }
    labels = None
    if dataset.labels is not None:
        labels = np.full(len(firsts), -1)
        np.maximum.at(labels, codes, dataset.labels)
        if (conflicts := (dataset.labels != labels[codes]) & (dataset.labels >= 0)).any():
            raise MimnError(
                f"The bags of {quoted(str(names[conflicts.argmax()]))} in {fact.title} differ in their "
                "labels, so they cannot be one bag. Give them one label, or keep them apart."
            )
    order = np.argsort(codes, kind="stable")
    # Slides that stand together need no copy. Their coordinates and pictures have nothing in common.
    joined = replace(dataset, coordinates=None, patch_sizes=None, pictures=None)
    joined = joined if (np.diff(codes) >= 0).all() else joined.subset(order)
    sizes = np.bincount(codes, dataset.bags.sizes).astype(np.int64)
    reading.notices.append(f"The {len(codes):,} bags are joined into {len(firsts):,} by {fact.title}.")
    return replace(
        joined,
        bags=Bags.from_sizes(joined.bags.instances, sizes),
        labels=labels,
        bag_ids=names[firsts].tolist(),
    )
