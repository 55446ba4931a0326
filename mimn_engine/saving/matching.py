"""Match new data to a trained model: how it is read, features by name, and classes by name or by meaning."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mimn_engine.data.classes import class_key, leaning, natural_order
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.matrices import transformed
from mimn_engine.data.provenance import Precedent, check_cut_alike, check_same_encoder, options_in
from mimn_engine.data.questions import listed
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError

_NAMES_SHOWN = 6
_THE_REST = ("rest", "other", "others")  # beside "not X", which is what `load` calls it
_YES, _NO = {"1"}, {"0", "-1"}


def match_reading(
    dataset: Dataset, wanted: tuple[str, ...] | None, count: int, recipe: dict[str, Any]
) -> Dataset:
    """The data as read with the model's `recipe`, where it was read otherwise and that matters."""
    if wanted is None or dataset.feature_names is None:
        lacks_features = dataset.bags.n_features != count
    else:
        lacks_features = not set(map(_spelling, wanted)) <= set(map(_spelling, dataset.feature_names))
    lacks_groups = "grouped_by" in recipe and dataset.groups is None
    if lacks_features or lacks_groups or _differences(dataset, recipe):
        from mimn_engine.data.rereading import read_like  # its patterns are slow to compile

        dataset = read_like(dataset, Precedent(frozenset(wanted or ()), recipe))
    check_cut_alike(dataset.recipe or {}, recipe)
    check_same_encoder(dataset.recipe or {}, recipe)
    if differences := options_in(_differences(dataset, recipe)):  # as the user asked
        settings = listed(f"{name}={value!r}" for name, value in differences.items())
        dataset = _noted(
            dataset, f"The model's data was read with {settings}, and this was not. Expect worse results."
        )
    return dataset


def _differences(dataset: Dataset, recipe: dict[str, Any]) -> dict[str, Any]:
    """An encoder is told by its weights and not by its name, and tables may differ in their other columns."""
    own = dataset.recipe or {}
    return {
        key: value
        for key, value in recipe.items()
        if own.get(key, value) != value and key not in ("encoder", "columns", "n_columns")
    }


def match_features(dataset: Dataset, wanted: tuple[str, ...] | None, count: int) -> Dataset:
    """The data with the model's `count` features, in the model's order."""
    found = dataset.feature_names
    if wanted is None or found is None:
        if dataset.bags.n_features != count:
            raise MimnError(
                f"The data has {dataset.bags.n_features:,} features, but the model was trained on {count:,}. "
                "Give it the same features in the same order."
            )
        if wanted == found:
            return dataset
        from mimn_engine.data.readers.column_names import are_placeholders  # its patterns are slow to compile

        names = wanted or found or ()
        in_order = sorted(names, key=natural_order)
        if are_placeholders(in_order):  # `load` drops names such as X1, X2, X3 only if they are in order
            named = replace(dataset, feature_names=found or tuple(in_order))
            return replace(match_features(named, wanted or tuple(in_order), count), feature_names=wanted)
        unnamed = "model" if wanted is None else "data"
        return _noted(dataset, f"The {unnamed} has no feature names, so features are matched by position.")
    if wanted == found:
        return dataset
    columns = _columns(wanted, found)
    if columns != list(range(len(found))):
        instances = transformed(dataset.bags.instances, partial(np.take, indices=columns, axis=1))
        dataset = replace(dataset, bags=dataset.bags.with_instances(instances))
    if unused := [found[column] for column in sorted(set(range(len(found))) - set(columns))]:
        dataset = _noted(dataset, f"The model does not use these features: {_listed(unused)}.")
    return replace(dataset, feature_names=wanted)


def _columns(wanted: Sequence[str], found: Sequence[str]) -> list[int]:
    # Letter case and spacing are ignored, except between names that differ in nothing else.
    alike = {key for names in (wanted, found) for key in _repeated([_spelling(name) for name in names])}
    wanted_keys, found_keys = (
        [name if _spelling(name) in alike else _spelling(name) for name in names] for names in (wanted, found)
    )
    column_of = {key: column for column, key in enumerate(found_keys)}
    if missing := [name for name, key in zip(wanted, wanted_keys, strict=True) if key not in column_of]:
        raise MimnError(
            f"The data lacks {len(missing):,} of the model's {len(wanted):,} features: {_listed(missing)}. "
            f"It has {_listed(found)}. Add or rename those columns."
        )
    if twice := sorted(set(_repeated(wanted_keys) + _repeated(found_keys)) & set(wanted_keys)):
        raise MimnError(
            f"Several features are called {_listed(twice)}, so they cannot be matched by name. "
            "Give the data the model's columns in the model's order."
        )
    return [column_of[key] for key in wanted_keys]


def match_classes(dataset: Dataset, wanted: tuple[str, ...], mapping: Mapping[str, str]) -> Dataset:
    """The data with labels that index `wanted`. `mapping` maps the data's class names to the model's."""
    if dataset.labels is None or (dataset.class_names == wanted and not mapping):
        return replace(dataset, target=Target.classes(wanted))
    # A class without bags says nothing: a one-class file has a made-up name for the other.
    present = np.unique(dataset.labels).tolist()
    found = [dataset.class_names[index] for index in present]
    targets = _as_mapped(found, wanted, mapping) if mapping else _worked_out(found, wanted)
    translation = np.zeros(len(dataset.class_names), dtype=np.int64)
    translation[present] = targets
    matched = replace(dataset, labels=translation[dataset.labels], target=Target.classes(wanted))
    pairs = [(name, wanted[target]) for name, target in zip(found, targets, strict=True)]
    if renamed := [f"{old!r} as {new!r}" for old, new in pairs if _spelling(old) != _spelling(new)]:
        matched = _noted(matched, f"Classes are read in the model's terms: {_listed(renamed, str)}.")
    if dataset.truth is not None and len(wanted) == 2 and targets != present:
        reason = "The true instance labels are left out, since the model has another positive class."
        matched = _noted(replace(matched, truth=None), reason)
    if dataset.n_marks and (len(wanted) > 2 or targets != present):
        reason = "The marks are left out, since the model has another positive class."
        matched = _noted(replace(matched, marks=None), reason)
    return matched


def _as_mapped(found: list[str], wanted: tuple[str, ...], mapping: Mapping[str, str]) -> list[int]:
    mapping = {str(old): str(new) for old, new in mapping.items()}
    for name in mapping.keys() - found:
        raise MimnError(f"No bag has the class {name!r}. The data's classes are {_listed(found)}.")
    targets = [_index_of(mapping.get(name, name), wanted) for name in found]
    return _all_matched(targets, found, wanted)


def _worked_out(found: list[str], wanted: tuple[str, ...]) -> list[int]:
    by_name = [_index_of(name, wanted) for name in found]
    if None not in by_name or len(wanted) > 2:
        return _all_matched(by_name, found, wanted)
    if (by_meaning := _by_meaning(found, wanted)) is not None:
        # With 0 and 1 against 1 and 2, say, a name and a meaning would disagree.
        agree = all(named in (None, meant) for named, meant in zip(by_name, by_meaning, strict=True))
        return _all_matched(list(by_meaning) if agree else by_name, found, wanted)
    if 1 in by_name and _spelling(wanted[0]) in (*_THE_REST, f"not {_spelling(wanted[1])}"):
        return [int(target == 1) for target in by_name]
    return _all_matched(by_name, found, wanted)


def _by_meaning(found: list[str], wanted: tuple[str, ...]) -> list[int] | None:
    """Each class as 0 or 1, if both sides plainly say which of their classes is the positive one."""
    if len(found) > 2:
        return None
    ours, theirs = _signs(found), _signs(wanted)
    if theirs[1] < 0 or theirs[1] <= theirs[0] or (ours[0] == 0 if len(found) == 1 else ours[0] == ours[1]):
        return None
    if theirs[1] == 0 and all(map(_is_number, (*found, wanted[1]))):
        return None  # to a model of class 2 against the rest, 0 and 1 may well be two of the rest
    if len(found) == 1:
        return [int(ours[0] > 0)]
    # "Tiger or the rest" is not "fox or the rest": one side must have a word such as 1, yes or tumour.
    return [int(ours[0] > ours[1]), int(ours[1] > ours[0])] if 1 in (*ours, *theirs) else None


def _signs(names: Sequence[str]) -> list[int]:
    """The meaning of each of one or two class names: 1 for yes, −1 for no, and 0 for neither."""
    keys = [_spelling(name) for name in names]
    if set(keys) <= _YES | _NO and set(keys) != _NO:
        return [1 if key in _YES else -1 for key in keys]
    others = keys[::-1] if len(keys) == 2 else [""]
    # "Nonmusk" beside "musk" means no, but "musk" by itself does not mean yes.
    return [
        0 if _is_number(key) else min(leaning(key, other), leaning(key, ""))
        for key, other in zip(keys, others, strict=True)
    ]


def _all_matched(targets: Sequence[int | None], found: list[str], wanted: tuple[str, ...]) -> list[int]:
    if unknown := [name for name, target in zip(found, targets, strict=True) if target is None]:
        raise MimnError(
            f"The model's classes are {_listed(wanted)}, and it is not clear which of them the data means by "
            f"{_listed(unknown)}. Rename the labels, or say which is which with `classes` "
            "(--classes IN_DATA=IN_MODEL, once for each)."
        )
    return [target for target in targets if target is not None]


def _index_of(name: str, names: tuple[str, ...]) -> int | None:
    if name in names:
        return names.index(name)
    alike = [index for index, other in enumerate(names) if _spelling(other) == _spelling(name)]
    return alike[0] if len(alike) == 1 else None


def _spelling(name: str) -> str:
    """One form for ' Tumor' and 'tumor', and for '1', '+1' and '1.0'."""
    return " ".join(class_key(name).split())


def _is_number(name: str) -> bool:
    return _spelling(name).lstrip("-").replace(".", "", 1).isdecimal()


def _repeated(keys: list[str]) -> list[str]:
    return [key for key, count in Counter(keys).items() if count > 1]


def _listed(names: Sequence[str], show: Callable[[str], str] = repr) -> str:
    return listed(map(show, names), _NAMES_SHOWN)


def _noted(dataset: Dataset, text: str) -> Dataset:
    return dataset if text in dataset.notices else replace(dataset, notices=(*dataset.notices, text))
