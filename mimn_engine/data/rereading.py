"""A file read once more: in the way of a model's training data, or as it was when some work was saved."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, combinations, islice, product
from typing import Any

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.loading import read
from mimn_engine.data.options import checked_options
from mimn_engine.data.provenance import FORMAT_1_RECIPE, READ_AS_BEFORE, Precedent
from mimn_engine.data.questions import NeedsChoice
from mimn_engine.data.readers.column_names import names_a_role
from mimn_engine.data.readers.reading import Reading, Request
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError

_MOST_CHANGES = 40

Options = dict[str, Any]


def read_with(location: str, options: Options, precedent: Precedent | None) -> Dataset:
    return read(location, Reading(Request(checked_options(options), precedent)))


def read_like(dataset: Dataset, precedent: Precedent) -> Dataset:
    """The same bags, read with the precedent's decisions. Those changed since, or whose file was, stay."""
    origin = dataset.origin
    if origin.location is None or origin.recipe is None or origin.precedent == precedent:
        return dataset
    options = origin.options or {}
    try:
        as_read = options | {"encoder": origin.recipe.get("encoder")}  # the default may be another by now
        if (
            _same_bags(read_with(origin.location, as_read, origin.precedent), dataset).checksum()
            != dataset.checksum()
        ):
            return dataset
    except MimnError:
        return dataset
    found = _same_bags(read_with(origin.location, options, precedent), dataset)
    notices = [*dataset.notices, *found.notices, "The data was read again, in the way that the model's was."]
    marks = dataset.marks if _has_same_instances(dataset, found) else None
    if dataset.n_marks and marks is None:
        notices.append("The marks are left out, since its instances are now others.")
    return replace(found, notices=tuple(dict.fromkeys(notices)), marks=marks)


def _same_bags(whole: Dataset, dataset: Dataset) -> Dataset:
    if whole.bag_ids == dataset.bag_ids:
        return whole
    place = {name: at for at, name in enumerate(whole.bag_ids)}
    if not place.keys() >= set(dataset.bag_ids):
        raise MimnError(f"Read as the model's data was, {whole.name} gives other bags. Name its bag column.")
    return whole.subset(np.array([place[name] for name in dataset.bag_ids]))


def _has_same_instances(first: Dataset, second: Dataset) -> bool:
    places = (each.pictures.boxes if each.pictures else each.coordinates for each in (first, second))
    ours, theirs = (np.empty(0) if each is None else each for each in places)
    return np.array_equal(first.bags.offsets, second.bags.offsets) and np.array_equal(ours, theirs)


def earlier_readings(location: str, options: Options, precedent: Precedent | None) -> Iterator[Dataset]:
    """What released versions may have made of a file: today's reading, with one or two guesses reversed."""
    format_1 = Precedent(precedent.features if precedent else frozenset(), FORMAT_1_RECIPE)
    changes = islice(_changes(location, options, precedent, questions_left=2), _MOST_CHANGES)
    for changed, earlier in product(changes, (precedent, format_1)):
        with suppress(MimnError):
            whole = read_with(location, changed, earlier)
            yield from _parts_and_sides(replace(whole, notices=(*whole.notices, READ_AS_BEFORE)))


def _changes(
    location: str, options: Options, precedent: Precedent | None, questions_left: int
) -> Iterator[Options]:
    reading = Reading(Request(checked_options(options), precedent))
    try:
        dataset = read(location, reading)
    except NeedsChoice as question:
        answers = [_with(options, answer) for answer in question.choices.values()] if questions_left else []
        yield from answers
        for answered in answers:
            yield from _changes(location, answered, precedent, questions_left - 1)
        return
    found = reading.found
    features = list(dict.fromkeys(found.feature_columns))
    steps: list[Options] = [{"unlabelled": "class"}] * ("unlabelled" in reading.preview.offers)
    steps += [{"target_kind": "classes"}] * (dataset.labels is not None and not dataset.target.is_classes)
    steps += [{"roles": dict.fromkeys(reading.preview.left_out, "feature")}] * bool(reading.preview.left_out)
    steps += [{"roles": {name: "group"}} for name in features if name in found.facts]
    steps += [{"roles": {name: "ignore"}} for name in features if name in found.facts or names_a_role(name)]
    guessed = [name for name, role in found.roles.items() if role in ("group", "ignore", "instance", "label")]
    steps += [
        {"roles": {name: "feature"}}
        for name in dict.fromkeys([*guessed, *found.unused_columns])
        if found.has_table
    ]
    for chosen in chain.from_iterable(combinations(steps, count) for count in range(3)):
        yield _with(options, *chosen)


def _with(options: Options, *changes: Options) -> Options:
    for change in changes:
        options = options | change | {"roles": (options.get("roles") or {}) | change.get("roles", {})}
    return options


def _parts_and_sides(whole: Dataset) -> Iterator[Dataset]:
    """Without a test part, without first bags such as `#1`, and with the other class as positive."""
    parts = [whole]
    if whole.split is not None:
        parts.append(replace(whole.subset(np.flatnonzero(whole.split == "train")), split=None))
    if first := next((at for at, name in enumerate(whole.bag_ids) if not name.startswith(("#", "%"))), 0):
        parts.append(whole.subset(np.arange(first, len(whole.bags))))
    for dataset in parts:
        yield dataset
        if dataset.labels is not None and dataset.target.is_two_classes:
            yield replace(
                dataset, labels=1 - dataset.labels, target=Target.classes(dataset.class_names[::-1])
            )
