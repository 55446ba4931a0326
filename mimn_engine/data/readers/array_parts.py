"""Named arrays that come in parts, such as `X_train` beside `X_test`, as one data set with a split."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.readers.bag_facts.given_split import PART_WORDS, part_in
from mimn_engine.data.readers.facts import Fact
from mimn_engine.data.readers.reading import Reading
from mimn_engine.errors import MimnError

Arrays = dict[str, np.ndarray]


def in_parts(arrays: Arrays, is_known: Callable[[str], bool]) -> dict[str, Arrays]:
    """The arrays of each part, under their names without the part's. Those that name none come under ""."""
    parts: dict[str, Arrays] = {}
    for name, array in arrays.items():
        part, rest = _split_name(name, is_known)
        held = parts.setdefault(part, {})
        held[name if rest in held else rest] = array
    return parts


def _split_name(name: str, is_known: Callable[[str], bool]) -> tuple[str, str]:
    part, rest = part_in(name)
    if part:
        return part, rest if is_known(rest) or not is_known(leaf := name.rpartition("/")[2]) else leaf
    for part, words in PART_WORDS.items():  # run together, as in `testlabels`
        for pattern in (rf"(?:{words})(.+)", rf"(.+)(?:{words})"):
            match = re.fullmatch(pattern, name.rpartition("/")[2].casefold())
            if match and is_known(match[1]):
                return part, match[1]
    return "", name


def joined_parts(parts: dict[str, tuple[Dataset, dict[str, Fact]]], reading: Reading) -> Dataset:
    datasets = [dataset for dataset, _ in parts.values()]
    widths = {part: dataset.bags.n_features for part, (dataset, _) in parts.items()}
    if len(set(widths.values())) > 1:
        counts = ", ".join(f"{width:,} in {part}" for part, width in widths.items())
        raise MimnError(f"Its parts differ in their number of features ({counts}). Give all the same ones.")
    split = [part for part, (dataset, _) in parts.items() for _ in dataset.bag_ids]
    ids = [name for dataset in datasets for name in dataset.bag_ids]
    if len(set(ids)) < len(ids):
        ids = [f"{part}/{name}" for part, name in zip(split, ids, strict=True)]
    reading.found.facts = {"parts": Fact.of("the names of the arrays", split)}
    for name, fact in {name: fact for _, facts in parts.values() for name, fact in facts.items()}.items():
        texts = [
            facts[name].texts if name in facts else [""] * len(each.bags) for each, facts in parts.values()
        ]
        reading.found.facts[name] = Fact.of(fact.title, [text for some in texts for text in some], fact.place)
    if any(dataset.truth is not None for dataset in datasets):
        datasets = [
            replace(each, truth=np.full(each.bags.n_instances, -1)) if each.truth is None else each
            for each in datasets
        ]
    return replace(reduce(Dataset.followed_by, datasets), bag_ids=ids)


def split_by_indices(parts: dict[str, Arrays], n_bags: int) -> Fact | None:
    """From lists such as `train_idx` and `test_idx` that together name each bag once, from 0 or 1."""
    lists = {
        part: array.ravel()
        for part, arrays in parts.items()
        for array in arrays.values()
        if part and array.dtype.kind in "fiub" and array.size == max(array.shape, default=0)
    }
    lists = {part: np.flatnonzero(each) if len(each) == n_bags else each for part, each in lists.items()}
    if len(lists) < 2:
        return None
    indices = np.concatenate(list(lists.values()))
    if not any(np.array_equal(np.sort(indices), np.arange(n_bags) + first) for first in (0, 1)):
        return None
    names = np.repeat(list(lists), list(map(len, lists.values())))
    return Fact.of("the arrays of indices", names[np.argsort(indices)].tolist())
