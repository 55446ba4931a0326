"""The columns behind the features: which are facts too, what the user says of them, and which remain."""

from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.matrices import transformed
from mimn_engine.data.options import FEATURE_ROLES, NAMES, NONE, SHARED_ROLES, places_of
from mimn_engine.data.questions import NeedsChoice, column_title, listed, quoted, role_setting, setting
from mimn_engine.data.readers.bag_facts.bag_features import (
    features_of_whole_bags,
    followed_features,
    has_single_rows,
)
from mimn_engine.data.readers.bag_facts.targets import strata_of
from mimn_engine.data.readers.facts import Fact
from mimn_engine.data.readers.reading import Findings, Reading

NO_FEATURES = "No column is left to be a feature. Add columns of numbers, or change the roles."


def add_feature_facts(dataset: Dataset, reading: Reading) -> None:
    """Make facts of the features of whole bags, unless bags are single rows and so all features would be."""
    if not reading.found.feature_columns:  # formats without columns go by name or position too
        positions = (f"column {at + 1}" for at in range(dataset.bags.n_features))
        reading.found.feature_columns = list(dataset.feature_names or positions)
    if not has_single_rows(dataset.bags):
        _add_facts(features_of_whole_bags(dataset.bags), reading.found)


def add_facts_of_single_rows(dataset: Dataset, reading: Reading) -> None:
    """Where bags are single rows, make facts of the features that the labels single out."""
    if has_single_rows(dataset.bags) and (classes := strata_of(dataset)).min() < classes.max():
        _add_facts(
            features_of_whole_bags(dataset.bags, followed_features(dataset.bags, classes)), reading.found
        )


def _add_facts(features: dict[int, np.ndarray], found: Findings) -> None:
    for at, numbers in features.items():
        if (name := found.feature_columns[at]) not in found.facts and name not in found.recipe.get(
            "categories", ()
        ):
            found.facts[name] = Fact.of(column_title(name), numbers).as_column()


def give_roles(dataset: Dataset, reading: Reading) -> None:
    """Apply the options, and then the precedent, to the facts and features that no table has settled."""
    found, options, recipe = reading.found, reading.options, reading.asked.recipe
    columns = found.feature_columns
    for key, role in (options.roles or {}).items():
        if name := found.fact_named(key):
            found.roles.setdefault(name, role)
        elif not found.has_table and role in ("feature", "ignore") and places_of(key, columns):
            found.roles |= {columns[at]: role for at in places_of(key, columns)}
        elif not places_of(key, [*found.roles, *[""] * found.recipe.get("n_columns", 0)]):
            reading.note(f"The role given for {key!r} was not used, as no table has that column.")
    groups = None if options.has_table_of_groups else options.groups
    for key, role in ((options.bag_column, "bag"), (groups, "group"), (options.given_split, "split")):
        if isinstance(key, str | int) and key not in (NONE, NAMES) and role not in found.roles.values():
            name = _required_fact(key, reading)
            found.roles[name] = role if role == "bag" else found.roles.get(name, role)
    for name, role in recipe.get("columns", {}).items():
        is_free = role in SHARED_ROLES or role not in found.roles.values()
        if name in found.facts and name not in columns and role != "label" and is_free:
            found.roles.setdefault(name, role)
    if precedent := reading.asked.precedent:
        # Features without names are matched by position, so the same ones must go.
        left_out = recipe.get("left_out", ()) if recipe.get("width") == len(columns) else ()
        for at, name in enumerate(columns):
            if at in left_out or name in precedent.features or dataset.feature_names is None:
                found.roles.setdefault(name, "ignore" if at in left_out else "feature")


def _required_fact(key: str | int, reading: Reading) -> str:
    if name := reading.found.fact_named(key):
        return name
    known = f" There are {listed(map(quoted, reading.found.facts))}." if reading.found.facts else ""
    raise NeedsChoice(
        f"No column or file {quoted(str(key))} gives each bag one value.{known}",
        f"Name a column of the data, or of the table given as {setting('labels')}.",
    )


def without_other_roles(dataset: Dataset, reading: Reading) -> Dataset:
    """The data without the features whose columns have turned out to be something else."""
    found, columns, names = reading.found, reading.found.feature_columns, dataset.feature_names
    is_kept = np.array([found.roles.get(name, "feature") in FEATURE_ROLES for name in columns])
    if is_kept.all():
        return dataset
    if not is_kept.any():
        raise NeedsChoice(NO_FEATURES)
    given = reading.options.roles or ()
    left_out = dict.fromkeys(compress(columns, ~is_kept))
    reading.preview.left_out = [name for name in left_out if name in found.facts and name not in given]
    found.feature_columns = list(compress(columns, is_kept))
    if names is None:  # new data is matched by position, so it must lose the same ones
        found.recipe |= {"width": len(columns), "left_out": np.flatnonzero(~is_kept).tolist()}
    bags = dataset.bags.with_instances(
        transformed(dataset.bags.instances, partial(np.compress, is_kept, axis=1))
    )
    return replace(dataset, bags=bags, feature_names=names and tuple(compress(names, is_kept)))


def record_roles(reading: Reading) -> None:
    """Name what is not used, and put every decision in the recipe and the preview."""
    found, features = reading.found, set(reading.found.feature_columns)
    beside = [name for name, fact in found.facts.items() if fact.place in ("table", "array")]
    unused = [name for name in found.unused_columns if found.roles.get(name, "ignore") == "ignore"]
    unused += [name for name in beside if name not in found.roles]
    if unused := [name for name in dict.fromkeys(unused) if name not in features]:
        titles = (found.facts[name].title if name in found.facts else column_title(name) for name in unused)
        prose = [name for name in unused if name in found.text_columns]
        remedy = role_setting(prose[0], "text") if prose else role_setting(unused[0], "feature")
        reading.note(f"Not used as features: {listed(titles, 20)}. To use one, give {remedy}.")
    levels = found.recipe.pop("categories", {})
    if categories := {key: levels[key] for key in levels if key in features}:
        found.recipe["categories"] = categories
        described = (f"{column_title(key)} ({len(levels[key])})" for key in categories)
        reading.note(f"Each category is a feature of 0 or 1: {listed(described)}.")
    roles = {name: role for name, role in found.roles.items() if name not in features or name in beside}
    if roles := dict.fromkeys(unused, "ignore") | roles:
        found.recipe["columns"] = roles
    if top := reading.preview.table:
        top.roles = [found.roles.get(key, role) for key, role in zip(top.columns, top.roles, strict=True)]
