"""From a table to a data set, by the roles of its columns."""

import re

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.classes import arrange_classes
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.names import distinct
from mimn_engine.data.questions import NeedsChoice, listed, quoted, role_setting
from mimn_engine.data.readers.cells import is_numeral, number_text
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.column_names import (
    FEATURE_PREFIX,
    POSITIVE_NOTE,
    are_placeholders,
    hint_of,
)
from mimn_engine.data.readers.tables.role_search import find_roles
from mimn_engine.data.readers.tables.roles import Roles
from mimn_engine.data.readers.tables.table import Column, RawTable
from mimn_engine.errors import MimnError

SEVERAL_BAGS = "It holds several bags, but in a folder each file is one bag. Open the file by itself."


def dataset_from_table(table: RawTable, reading: Reading, bag_name: str | None = None) -> Dataset:
    """With a `bag_name`, all rows are that one bag."""
    roles = find_roles(table, reading, single_bag=bag_name is not None)
    features = roles.having("feature")
    if not features:
        raise NeedsChoice("No column is left to be a feature. Add columns of numbers, or change the roles.")
    bag = roles.only("bag")
    if bag_name is not None and any(
        hint_of(col.name).kind == "bag" and col.n_values > 1 for col in table.columns
    ):
        raise MimnError(SEVERAL_BAGS)
    if bag is None or bag_name is not None:
        bag, bag_ids, codes = None, [str(bag_name)], np.zeros(table.n_rows, np.int64)
    else:
        bag_ids, codes = _bag_ids(bag, reading), bag.codes
        reading.bag_column = bag.name
    order = None if (codes[1:] >= codes[:-1]).all() else np.argsort(codes, kind="stable")
    rows = slice(None) if order is None else order
    bags = Bags.from_sizes(table.matrix(features, order), np.bincount(codes))

    labels, class_names, groups = None, ["negative", "positive"], None
    if bag and (label := roles.only("label")) and reading.options.labels is None:
        labels, class_names = bag_labels(label, bag)
        if note := POSITIVE_NOTE.fullmatch(label.name):
            reading.stated_positive = note[1]
    truth = _truth(column, reading)[rows] if (column := roles.only("instance_label")) else None
    if bag and labels is None and truth is not None and reading.options.labels is None:
        labels = np.maximum.reduceat(truth, bags.starts)
        reading.notices.append(
            "There is no bag label, so a bag counts as positive if any of its instances is."
        )
    if bag and (group := roles.only("group")):
        groups = bag_groups(group, bag)
    instance = roles.only("instance")
    names = [column.name.removeprefix(FEATURE_PREFIX) or column.key for column in features]
    return Dataset(
        bags,
        labels,
        bag_ids,
        tuple(class_names),
        feature_names=None if roles.is_anonymous or are_placeholders(names) else tuple(distinct(names)),
        groups=groups,
        truth=truth,
        instance_ids=None if instance is None else _instance_ids(instance)[rows],
        coordinates=_coordinates(roles, order),
    )


def bag_labels(label: Column, bag: Column, may_lack: bool = False) -> tuple[np.ndarray, list[str]]:
    """Per bag, an index into the classes' names; -1 for no label, where that is allowed."""
    if label.is_fractional and label.n_values > 2:
        raise label.offer_to_ignore(
            f"The labels in {label} are continuous numbers, but a label names a class. Round them"
        )
    codes, names = label.classes
    labels = evidence.per_bag(codes, bag)
    if (conflicts := (codes != labels[bag.codes]) & (codes >= 0)).any():
        offers_instances = len(names) == 2 and not may_lack
        raise NeedsChoice(
            f"{_conflict(label, bag, codes, conflicts)} A bag has one label: correct it"
            + (", or use the column as the true instance label." if offers_instances else "."),
            f"For that, give {role_setting(label.key, 'instance_label')}." if offers_instances else "",
            {"Use it as the instance label": {"roles": {label.key: "instance_label"}}}
            if offers_instances
            else {},
        )
    if (labels < 0).any() and not may_lack:
        row = int((labels[bag.codes] < 0).argmax())
        raise label.offer_to_ignore(
            f"{label.place(row)} has no label for bag {quoted(bag.cell(row))}. Fill it in, remove the bag"
        )
    return labels, names


def bag_groups(group: Column, bag: Column) -> np.ndarray:
    """Per bag, its group's name. A bag without one is a group of its own."""
    codes = np.where(np.array(group.spellings, object)[group.codes] == "", -1, group.codes)
    groups = evidence.per_bag(codes, bag)
    if (conflicts := (codes != groups[bag.codes]) & (codes >= 0)).any():
        raise group.offer_to_ignore(
            f"{_conflict(group, bag, codes, conflicts)} A bag belongs to one group: give each its own id"
        )
    pairs = zip(groups.tolist(), bag.spellings, strict=True)
    return np.array([group.spellings[code] if code >= 0 else f"(bag {name})" for code, name in pairs])


def _conflict(column: Column, bag: Column, codes: np.ndarray, conflicts: np.ndarray) -> str:
    rows = np.flatnonzero((bag.codes == bag.codes[conflicts.argmax()]) & (codes >= 0))
    first, other = rows[0], rows[(codes[rows] != codes[rows[0]]).argmax()]
    return (
        f"{column.place(other)} gives bag {quoted(bag.cell(first))} the value {quoted(column.cell(other))}, "
        f"but row {column.table.row_number(first)} gives it {quoted(column.cell(first))}."
    )


def _bag_ids(bag: Column, reading: Reading) -> list[str]:
    ids = bag.spellings
    if "" in ids:
        raise NeedsChoice(
            f"{bag.place(int((bag.codes == ids.index('')).argmax()))} has no bag id. Every row needs one: "
            "fill it in (merged cells hold it only once) or remove the row."
        )
    folded = {_folded(name): name for name in ids}
    if len(folded) < len(ids):
        one = next(name for name in ids if folded[_folded(name)] != name)
        pair = f"{quoted(one)} and {quoted(folded[_folded(one)])}"
        reading.notices.append(f"Bag ids that look alike, such as {pair}, are different bags.")
    if all(re.fullmatch(r"\d+[.,]0*|\d[.,]\d+[eE]\+\d\d", name) for name in ids):  # as numpy.savetxt writes
        plain = [number_text(float(name.replace(",", "."))) for name in ids]
        return plain if len(set(plain)) == len(ids) else ids
    return ids


def _folded(name: str) -> str:
    return name.casefold().removesuffix(".0")


def _truth(column: Column, reading: Reading) -> np.ndarray:
    codes, names = column.classes
    positive = reading.options.positive_class
    if (codes < 0).any():
        problem = f"{column.place(int(codes.argmin()))} has no instance label. Fill it in"
    elif len(names) > 2 and positive is None:
        problem = (
            f"Instance labels have two values, but {column} has {listed(map(quoted, names))}. Merge them"
        )
    else:
        # Numbers speak for themselves: 1 marks a positive instance whichever bag class is called positive.
        names_positive = len(names) > 2 or (str(positive) in names and not all(map(is_numeral, names)))
        return arrange_classes(codes, names, positive if names_positive else None)[0]
    raise column.offer_to_ignore(problem)


def _instance_ids(column: Column) -> np.ndarray:
    if (
        not column.is_spelled
        and (np.abs(numbers := column.numbers) < 2**53).all()
        and (numbers == numbers.round()).all()
    ):
        return numbers.astype(np.int64)
    return np.array(column.spellings, object)[column.codes]


def _coordinates(roles: Roles, order: np.ndarray | None) -> np.ndarray | None:
    x, y = roles.only("x"), roles.only("y")
    if (x is None) != (y is None):
        raise NeedsChoice("Coordinates need two columns: one with the role 'x' and one with the role 'y'.")
    return roles.table.matrix([x, y], order) if x and y else None
