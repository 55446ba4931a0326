"""New data's labels in the terms of a model that predicts classes, label sets or numbers."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mimn_engine.data.classes import class_key
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.questions import listed, quoted
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError
from mimn_engine.saving.matching import match_classes


def match_target(dataset: Dataset, wanted: Target, mapping: Mapping[str, str]) -> Dataset:
    """The data with labels of the `wanted` kind and order. `mapping` maps the data's names to the model's.

    A small file may have been read as another kind than the model's data was: a few whole numbers look like
    classes, and so do label sets in which each bag has one label.
    """
    if dataset.labels is None:
        return replace(dataset, target=wanted)
    own, labels = dataset.target, dataset.labels
    if own.is_label_sets and not wanted.is_label_sets:
        remedy = " Name one label as positive_class." * wanted.is_two_classes
        raise MimnError(f"The model predicts {wanted.kind}, but the data has label sets.{remedy}")
    if wanted.is_numbers:
        return _as_numbers(dataset, labels, wanted)
    if own.is_numbers:
        values, labels = np.unique(labels, return_inverse=True)
        are_named = set(map(class_key, values)) <= set(map(class_key, wanted.names))
        if not are_named and (wanted.is_label_sets or (values % 1 != 0).any()):
            raise MimnError(f"The model predicts {wanted.kind}, but the data's labels are numbers.")
        dataset = replace(dataset, labels=labels, target=Target.classes(map(class_key, values)), truth=None)
    if wanted.is_label_sets:
        return _as_label_sets(dataset, labels, wanted, mapping)
    return match_classes(dataset, wanted.names, mapping)


def _as_numbers(dataset: Dataset, labels: np.ndarray, wanted: Target) -> Dataset:
    own = dataset.target
    if own.is_numbers:
        names = {own.names[0], wanted.names[0]} - set(Target.numbers().names)
        if len(set(map(class_key, names))) < 2:
            return replace(dataset, target=wanted)
        note = f"The data's {quoted(own.names[0])} is taken for the model's {quoted(wanted.names[0])}."
        return replace(dataset, target=wanted, notices=(*dataset.notices, note))
    present, places = np.unique(labels, return_inverse=True)
    found = own.named(present)
    try:
        numbers = np.array([float(class_key(name)) for name in found])
    except ValueError:
        numbers = np.full(len(found), np.nan)
    if not np.isfinite(numbers).all():
        raise MimnError(
            f"The model predicts numbers, but the data has the classes {listed(map(quoted, found))}."
        )
    return replace(dataset, labels=numbers[places], target=wanted, truth=dataset.truth_or_nan, marks=None)


def _as_label_sets(
    dataset: Dataset, labels: np.ndarray, wanted: Target, mapping: Mapping[str, str]
) -> Dataset:
    own, truth = dataset.target, dataset.truth
    if own == wanted and not mapping:
        return dataset
    if not own.is_label_sets:
        labels, truth = labels[:, None] == np.arange(len(own.names)), None
    for name in mapping.keys() - set(own.names):
        raise MimnError(f"The data has no label {quoted(name)}. It has {listed(map(quoted, own.names))}.")
    column_of = {class_key(name): k for k, name in enumerate(wanted.names)} | {
        name: k for k, name in enumerate(wanted.names)
    }
    names = [mapping.get(name, name) for name in own.names]
    columns = np.array([column_of.get(name, column_of.get(class_key(name), -1)) for name in names])
    if (columns < 0).all():
        raise MimnError(
            f"The model's labels are {listed(map(quoted, wanted.names))}, and the data has none of them. "
            "Rename its labels, or say which is which with `classes` (--classes IN_DATA=IN_MODEL)."
        )
    matched = (labels.astype(np.int64) @ (columns[:, None] == np.arange(len(wanted.names)))).clip(0, 1)
    notes = []
    if unknown := [own.names[k] for k in np.flatnonzero((columns < 0) & labels.any(axis=0))]:
        notes.append(f"Left out, as labels that the model does not know: {listed(map(quoted, unknown))}.")
    if lacking := [name for k, name in enumerate(wanted.names) if k not in columns]:
        notes.append(f"No bag is taken to have {listed(map(quoted, lacking))}, which the data does not name.")
    if truth is not None:
        truth = np.r_[0, columns + 1, -1][truth]  # to this model, an unknown label is background
    notices = (*dataset.notices, *notes)
    return replace(dataset, labels=matched, target=wanted, truth=truth, marks=None, notices=notices)
