"""From a table to a data set, by the roles of its columns."""

import re
from dataclasses import replace

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.names import distinct
from mimn_engine.data.options import FEATURE_ROLES
from mimn_engine.data.questions import NeedsChoice, listed, quoted, role_setting
from mimn_engine.data.readers.bag_facts.columns import NO_FEATURES
from mimn_engine.data.readers.cells import is_numeral, number_text
from mimn_engine.data.readers.column_names import are_placeholders, hint_of, label_heading
from mimn_engine.data.readers.facts import Fact
from mimn_engine.data.readers.padding import note_padding_in_table
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.rows import as_truth, truth_of
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.features import features_of
from mimn_engine.data.readers.tables.role_search import find_roles
from mimn_engine.data.readers.tables.roles import Roles
from mimn_engine.data.readers.tables.table import Column, RawTable
from mimn_engine.data.readers.tables.text_column import with_text
from mimn_engine.errors import MimnError

SEVERAL_BAGS = "It holds several bags, but in a folder each file is one bag. Open the file by itself."


def dataset_from_table(table: RawTable, reading: Reading, bag_name: str | None = None) -> Dataset:
    """Assemble a table's rows into bags. With a `bag_name`, all rows are that one bag."""
    if bag_name is None and table.own_bags is None:
        table = with_text(table, reading)
    roles = find_roles(table, reading, single_bag=bag_name is not None)
    columns = [column for column in table.columns if roles.of.get(column.index, "feature") in FEATURE_ROLES]
    if not (columns or table.own_bags):
        raise NeedsChoice(NO_FEATURES)
    if bag_name is not None and any(
        hint_of(col.name).kind == "bag" and col.n_values > 1 for col in table.columns
    ):
        raise MimnError(SEVERAL_BAGS)
    if bag := roles.only("bag") if bag_name is None else None:
        bag_ids, codes = _bag_ids(bag, reading), bag.codes
    else:
        bag_ids, codes = [str(bag_name)], np.zeros(table.n_rows, np.int64)
    order = None if (codes[1:] >= codes[:-1]).all() else np.argsort(codes, kind="stable")
    rows = slice(None) if order is None else order
    sizes = np.bincount(codes)
    _record_roles(roles, reading)
    truth = (
        _truth(column, roles.having("label"), reading)[rows]
        if (column := roles.only("instance_label"))
        else None
    )
    if bag:
        _gather_facts(roles, bag, reading)
    parts = [_described_by(columns, roles, codes, order, reading)] if columns else []
    if table.own_bags:  # last, since encoding takes long and any question should come first
        parts.append(own := table.own_bags(rows, sizes))
        reading.found.add_own_features(own.feature_names or ())
    dataset = _side_by_side(parts)
    bags = dataset.bags
    if bag and not table.own_bags:
        note_padding_in_table(bags, reading)
    if bag and truth is not None and not roles.having("label") and reading.options.labels is None:
        _take_labels_from_truth(truth, bags, reading)
    instance = roles.only("instance")
    return replace(
        dataset,
        bag_ids=bag_ids,
        truth=truth,
        instance_ids=None if instance is None else _instance_ids(instance)[rows],
        coordinates=_coordinates(roles, order),
    )


def _described_by(
    columns: list[Column], roles: Roles, codes: np.ndarray, order: np.ndarray | None, reading: Reading
) -> Dataset:
    """The bags with these columns' features. `codes` gives each row's bag, and `order` sorts by it."""
    table = roles.table
    features = features_of(columns, {column.index for column in roles.having("category")}, reading)
    matrix = table.matrix([each.column for each in features], order, [each.numbers for each in features])
    bags, names = Bags.from_sizes(matrix, np.bincount(codes)), [each.name for each in features]
    if not table.own_bags:
        _check_filled(bags, codes, columns[0])
    reading.found.feature_columns = [each.column.key for each in features]
    is_nameless = (roles.is_anonymous or are_placeholders(names)) and not table.own_bags
    return Dataset(bags, None, [], feature_names=None if is_nameless else tuple(distinct(names)))


def _side_by_side(parts: list[Dataset]) -> Dataset:
    """The last part, with the features of all."""
    if not any(part.bags.n_features for part in parts):
        raise NeedsChoice(NO_FEATURES)
    if len(parts) == 1:
        return parts[0]
    instances = np.hstack([part.bags.instances for part in parts])
    names = distinct(name for part in parts for name in part.feature_names or ())
    return replace(parts[-1], bags=parts[-1].bags.with_instances(instances), feature_names=tuple(names))


def _check_filled(bags: Bags, codes: np.ndarray, first: Column) -> None:
    """A bag with no value at all is sooner a footnote or a broken row."""
    for bag in np.flatnonzero(np.isnan(bags.instances[bags.starts, 0])).tolist():
        if np.isnan(bags[bag]).all():
            raise NeedsChoice(
                f"{first.place(int((codes == bag).argmax()))} has a missing value, and so has every "
                "feature of its bag. Fill them in or remove the row."
            )


def _record_roles(roles: Roles, reading: Reading) -> None:
    """A column that was only guessed to be a feature, or to be none, stays open to the later steps."""
    found = reading.found
    found.recipe["n_columns"] = len(roles.table.columns)
    for column in roles.table.columns:
        role = roles.of.get(column.index, "feature")
        if role == "label" and reading.options.labels is not None:
            role = "ignore"  # the second table's labels take its place
        if column.index in roles.given or role not in (*FEATURE_ROLES, "ignore"):
            found.roles[column.key] = role
        elif role == "ignore" and (column.name or not column.is_empty):
            found.unused_columns.append(column.key)


def _gather_facts(roles: Roles, bag: Column, reading: Reading) -> None:
    """What the columns say of whole bags, apart from features of numbers and whatever the user ignores."""
    facts = reading.found.facts
    for column in roles.table.columns:
        if (role := reading.found.roles.get(column.key)) in ("label", "group", "split"):
            facts[column.key] = _required_fact(column, roles, bag, reading)
        elif (
            roles.of.get(column.index) in ("category", "ignore") and role != "ignore" and not column.is_empty
        ):
            facts |= {column.key: fact} if (fact := roles.fact(column)) else {}
    # A patient who is written once may have the label beside it once too.
    for fact in [fact for name, fact in facts.items() if fact.if_filled and hint_of(name).kind == "group"]:
        for name in reading.found.having("label"):
            if np.array_equal(facts[name].is_written, fact.is_written):
                facts[name] = facts[name].at(fact.rows_above)


def _required_fact(column: Column, roles: Roles, bag: Column, reading: Reading) -> Fact:
    role = roles.of[column.index]
    if not column.is_spelled and (row := column.first_fault()) is not None:
        raise NeedsChoice(
            f"{column.place(row)} holds {quoted(column.cell(row))} among numbers. Correct or empty it."
        )
    try:
        fact = roles.fact(column) or evidence.fact_of(column, bag)
    except evidence.VariesInBag as conflict:
        if role != "label":
            raise column.offer_to_ignore(
                f"{conflict} A bag belongs to one {role}: give each its own id"
            ) from None
        if evidence.class_count(column) != 2:
            raise NeedsChoice(f"{conflict} A bag has one label: correct it.") from None
        raise NeedsChoice(
            f"{conflict} A bag has one label: correct it, or use the column as the true instance label.",
            f"For that, give {role_setting(column.key, 'instance_label')}.",
            {"Use it as the instance label": {"roles": {column.key: "instance_label"}}},
        ) from None
    is_written = role == "label" and column.is_spelled and reading.options.target_kind != "labels"
    return fact.in_plain_numbers(column.table.notation) if is_written else fact


def _take_labels_from_truth(truth: np.ndarray, bags: Bags, reading: Reading) -> None:
    """Positive if any instance is, negative if all are known to be, and else unlabelled."""
    labels = np.where(np.maximum.reduceat(truth, bags.starts) > 0, 1, np.minimum.reduceat(truth, bags.starts))
    texts = np.array(["negative", "positive", ""])[labels]
    reading.found.add("any instance's label", Fact.of("the instance labels", texts), "label")
    reading.note("There is no bag label, so a bag counts as positive if any of its instances is.")


def _bag_ids(bag: Column, reading: Reading) -> list[str]:
    ids = bag.spellings
    if "" in ids:
        raise NeedsChoice(
            f"{bag.place(int((bag.codes == ids.index('')).argmax()))} has no bag id. Every row needs one: "
            "fill it in or remove the row."
        )
    folded = "\0".join([*ids, ""]).casefold().replace(".0\0", "\0").split("\0")[:-1]
    if len(last := dict(zip(folded, ids, strict=True))) < len(ids):
        pair = next(
            f"{quoted(name)} and {quoted(last[key])}"
            for key, name in zip(folded, ids, strict=True)
            if last[key] != name
        )
        reading.note(f"Bag ids that look alike, such as {pair}, are different bags.")
    if all(re.fullmatch(r"\d+[.,]0*|\d[.,]\d+[eE]\+\d\d", name) for name in ids):  # as numpy.savetxt writes
        plain = [number_text(float(name.replace(",", "."))) for name in ids]
        return plain if len(set(plain)) == len(ids) else ids
    return ids


def _truth(column: Column, labels: list[Column], reading: Reading) -> np.ndarray:
    positive, stated = reading.options.positive_class, label_heading(labels[0].name).kind if labels else ""
    if labels and positive is None and not column.is_text and column.first_fault() is None:
        return truth_of(column.numbers, stated)
    codes, names = column.classes
    if len(names) > 2 and positive is None:
        raise column.offer_to_ignore(
            f"Instance labels have two values, but {column} has {listed(map(quoted, names))}. Merge them"
        )
    # Numbers speak for themselves: 1 marks a positive instance whichever bag class is called positive.
    names_positive = len(names) > 2 or (str(positive) in names and not all(map(is_numeral, names)))
    return as_truth(codes, names, positive if names_positive else None)


def _instance_ids(column: Column) -> np.ndarray:
    if (
        not column.is_spelled
        and (np.abs(numbers := column.numbers) < 2**53).all()
        and (numbers == numbers.round()).all()
    ):
        return numbers.astype(np.int64)
    return column.cells


def _coordinates(roles: Roles, order: np.ndarray | None) -> np.ndarray | None:
    x, y = roles.only("x"), roles.only("y")
    if (x is None) != (y is None):
        raise NeedsChoice("Coordinates need two columns: one with the role 'x' and one with the role 'y'.")
    if not (x and y):
        return None
    for axis in (x, y):
        if (lacking := np.isnan(axis.numbers)).any():
            raise axis.offer_to_ignore(f"{axis.place(int(lacking.argmax()))} has no coordinate. Fill it in")
    return roles.table.matrix([x, y], order)
