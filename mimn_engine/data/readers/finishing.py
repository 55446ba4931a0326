"""What follows every reader: the split, the groups, unlabelled bags, classes, giveaways and gaps."""

from collections import Counter
from dataclasses import replace

import numpy as np

from mimn_engine.data.classes import arrange_classes, meant_positive, natural_order
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import NONE, SHARED_ROLES, places_of
from mimn_engine.data.questions import NeedsChoice, listed, quoted, role_setting, setting
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.study.giveaways import features_of_whole_bags, giveaway_columns
from mimn_engine.data.readers.study.given_split import find_split
from mimn_engine.data.readers.study.grouping import find_groups
from mimn_engine.data.readers.study.merging import merged_by
from mimn_engine.data.readers.values import checked_values
from mimn_engine.data.summary import counted

_ROLE_OF = {"groups": "group", "given_split": "split"}


def finished(dataset: Dataset, reading: Reading) -> Dataset:
    """Readers give -1 for a bag without a label, and leave what else they know of the bags in `facts`."""
    if not reading.bag_column:  # the bags are files or arrays, which other keys may join
        keys = (name for name, fact in reading.facts.items() if 1 < len(set(fact.texts)) < len(fact.texts))
        reading.alternatives["bag_column"] = {name: name for name in keys}
    if reading.options.bag_column is not None and not reading.bag_column:
        dataset = merged_by(reading.fact_named(reading.options.bag_column), dataset, reading)
    dataset = _labelled_only(dataset, reading)
    columns = _feature_columns(dataset, reading)
    ignored = _ignored(columns, reading)
    of_bags = _values_of_bags(dataset, columns, reading)
    split = find_split(reading)
    groups, ids = find_groups(dataset, reading)
    dataset = replace(dataset, split=split, groups=groups)
    _note_straddling_groups(dataset, reading)
    roles = dict.fromkeys(ids | reading.split_columns | ignored, "ignore")
    roles |= {reading.decided[name]: role for name, role in _ROLE_OF.items() if name in reading.decided}
    suspects = {
        name: values for name, values in of_bags.items() if name not in {*roles, *reading.kept_columns}
    }
    roles |= dict.fromkeys(_giveaways(dataset, suspects, set(columns) - set(roles), reading), "ignore")
    dataset = _without_columns(dataset, columns, roles, reading)
    return _with_classes(checked_values(dataset, reading), reading)


def _feature_columns(dataset: Dataset, reading: Reading) -> list[str]:
    """Per feature, what `roles` calls its column. Formats without columns go by name or position too."""
    if reading.feature_columns:
        return reading.feature_columns
    if dataset.feature_names:
        return list(dataset.feature_names)
    positions = [f"column {at + 1}" for at in range(dataset.bags.n_features)]
    reading.nameless_columns.update(positions)
    return positions


def _ignored(columns: list[str], reading: Reading) -> set[str]:
    """What a model was trained without, and what `roles` says of a format that has no table."""
    recipe = reading.model_recipe or {}
    ignored = {columns[at] for at in recipe.get("left_out", ()) if recipe.get("width") == len(columns)}
    if reading.feature_columns:
        return ignored
    reading.kept_columns |= {name for name in columns if name in reading.model_features}
    reading.kept_columns |= {columns[at] for at in reading.kept_features if 0 <= at < len(columns)}
    for key, role in (reading.options.roles or {}).items():
        found = [columns[at] for at in places_of(key, columns)]
        if role in ("feature", "ignore") and found:
            (ignored if role == "ignore" else reading.kept_columns).update(found)
        else:
            reading.notices.append(f"This format has no table, so the role given for {key!r} was not used.")
    return ignored


def _values_of_bags(dataset: Dataset, columns: list[str], reading: Reading) -> dict[str, np.ndarray]:
    """By column, the features that describe whole bags. A category has a number for each level."""
    categories, values = reading.recipe.get("categories", {}), {}
    levels: dict[str, np.ndarray] = {}
    for feature, numbers in features_of_whole_bags(dataset.bags).items():
        if (name := columns[feature]) in categories:
            levels[name] = levels.get(name, 0) + feature * numbers
        else:
            values[name] = numbers
    return values | {name: numbers for name, numbers in levels.items() if name in reading.facts}


def _giveaways(
    dataset: Dataset, suspects: dict[str, np.ndarray], columns: set[str], reading: Reading
) -> list[str]:
    """A trained model already has its features."""
    if dataset.labels is None or reading.model_recipe is not None:
        return []
    found = giveaway_columns(
        suspects, set(reading.recipe.get("categories", ())), dataset.labels, dataset.groups
    )
    if not found or len(found) == len(columns):  # with nothing else to learn from, it is the task itself
        return []
    reading.giveaways = found
    reading.notices.append(
        f"Left out, as the label can be read straight from it: {listed(map(reading.title_of, found))}. "
        f"To use it all the same, give {role_setting(found[0], 'feature')}."
    )
    return found


def _without_columns(
    dataset: Dataset, columns: list[str], roles: dict[str, str], reading: Reading
) -> Dataset:
    if preview := reading.preview:
        preview.roles = [
            roles.get(key, "ignore" if role in _ROLE_OF.values() else role)
            if role in (*SHARED_ROLES, *_ROLE_OF.values())
            else role
            for key, role in zip(preview.columns, preview.roles, strict=True)
        ]
    unused = list(dict.fromkeys([*reading.unused_columns, *(name for name in columns if name in roles)]))
    used = {*reading.giveaways, *(reading.decided.get(option) for option in _ROLE_OF)}
    if unused := [name for name in unused if name not in used]:
        reading.notices.append(f"Not used as features: {listed(map(reading.title_of, unused))}.")
    categories = {
        key: levels for key, levels in reading.recipe.pop("categories", {}).items() if key not in roles
    }
    if categories:
        reading.recipe["categories"] = categories
        described = (f"{reading.title_of(key)} ({len(levels)})" for key, levels in categories.items())
        reading.notices.append(f"Each category is a feature of 0 or 1: {listed(described)}.")
    kept = [at for at, name in enumerate(columns) if name not in roles or reading.keeps_all_numbers]
    if not kept:
        raise NeedsChoice("No column is left to be a feature. Add columns of numbers, or change the roles.")
    reading.feature_columns = [columns[at] for at in kept]
    if len(kept) == len(columns):
        return dataset
    names = dataset.feature_names
    if names is None:  # new data is matched by position, so it must lose the same ones
        left_out = [at for at, name in enumerate(columns) if name in roles]
        reading.recipe |= {"width": len(columns), "left_out": left_out}
    return replace(
        dataset,
        bags=dataset.bags.with_instances(dataset.bags.instances.take(kept, axis=1)),
        feature_names=names and tuple(names[at] for at in kept),
    )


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
        return replace(dataset, labels=None, class_names=Dataset.class_names)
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
    return replace(dataset, labels=labels, class_names=class_names)
