"""Bags joined into larger ones, as a patient's slides into one bag."""

from dataclasses import replace

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.questions import quoted
from mimn_engine.data.readers.facts import factorized
from mimn_engine.data.readers.reading import Reading
from mimn_engine.errors import MimnError


def merged(dataset: Dataset, reading: Reading) -> Dataset:
    """One bag for each value of the fact with the role "bag", if there is one."""
    found = reading.found
    if "bag" not in found.roles.values() or found.having("bag"):  # the bags are files or arrays
        keys = (name for name, fact in found.facts.items() if 1 < len(fact.sets[1]) < len(fact.codes))
        reading.preview.offer("bag_column", (name for name in keys if found.roles.get(name) != "label"))
    if not found.having("bag"):
        return dataset
    key = found.facts[found.having("bag")[0]]
    codes, names = factorized(key.groups(dataset.bag_ids).tolist())
    if len(names) == len(codes):
        return dataset
    for name, fact in list(found.facts.items()):
        levels = fact.as_classes()[0]
        speakers = np.lexsort((levels, codes))[np.bincount(codes).cumsum() - 1]  # with a value, if any has
        conflicts = (levels != levels[speakers][codes]) & (levels >= 0)
        if conflicts.any() and found.roles.get(name) == "label":
            raise MimnError(
                f"The bags of {quoted(names[codes[conflicts.argmax()]])} in {key.title} differ in their "
                "labels, so they cannot be one bag. Give them one label, or keep them apart."
            )
        if conflicts.any() or fact is key:
            del found.facts[name]
        else:
            found.facts[name] = fact.at(speakers)
    # Slides that stand together need no copy. Their coordinates and pictures have nothing in common.
    joined = replace(dataset, coordinates=None, patch_sizes=None)
    if dataset.appearance and dataset.appearance.belongs_to_bags:
        joined = replace(joined, appearance=None)
    joined = joined if (np.diff(codes) >= 0).all() else joined.subset(np.argsort(codes, kind="stable"))
    sizes = np.bincount(codes, dataset.bags.sizes).astype(np.int64)
    reading.note(f"The {len(codes):,} bags are joined into {len(names):,} by {key.title}.")
    return replace(joined, bags=Bags.from_sizes(joined.bags.instances, sizes), bag_ids=names)
