"""From a table to a data set, by the roles of its columns."""

import re
from contextlib import suppress

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.names import distinct
from mimn_engine.data.questions import NeedsChoice, listed, quoted, role_setting
from mimn_engine.data.readers.cells import as_classes, is_missing, is_numeral, number_text
from mimn_engine.data.readers.column_names import (
    POSITIVE_NOTE,
    are_placeholders,
    hint_of,
)
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.rows import as_truth, labels_from_truth
from mimn_engine.data.readers.study.giveaways import features_of_whole_bags
from mimn_engine.data.readers.study.grouping import column_fact
from mimn_engine.data.readers.study.id_evidence import id_key, sources_above
from mimn_engine.data.readers.study.single_rows import has_single_rows
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.features import Feature, features_of
from mimn_engine.data.readers.tables.role_search import find_roles
from mimn_engine.data.readers.tables.roles import Roles
from mimn_engine.data.readers.tables.table import Column, RawTable
from mimn_engine.data.target import NO_TARGET, Target
from mimn_engine.errors import MimnError

_SPELLINGS_PER_BAG = 2
SEVERAL_BAGS = "It holds several bags, but in a folder each file is one bag. Open the file by itself."


def dataset_from_table(table: RawTable, reading: Reading, bag_name: str | None = None) -> Dataset:
    """With a `bag_name`, all rows are that one bag."""
    roles = find_roles(table, reading, single_bag=bag_name is not None)
    columns = [col for col in table.columns if roles.of.get(col.index, "feature") in ("feature", "category")]
    if not columns:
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
        reading.bag_column = bag.key
    order = None if (codes[1:] >= codes[:-1]).all() else np.argsort(codes, kind="stable")
    rows = slice(None) if order is None else order
    features = features_of(columns, {column.index for column in roles.having("category")}, reading)
    matrix = table.matrix([each.column for each in features], order, [each.numbers for each in features])
    bags = Bags.from_sizes(matrix, np.bincount(codes))
    _check_filled(bags, codes, columns[0])
    reading.feature_columns = [each.column.key for each in features]
    reading.nameless_columns |= {column.key for column in table.columns if column.key != column.name}
    reading.unused_columns = [
        column.key
        for column in roles.having("ignore")
        if column.index not in roles.given and (column.name or not column.is_empty)
    ]

    labels, class_names = None, ["negative", "positive"]
    if bag:
        _gather_facts(roles, bag, reading)
        _gather_numbers(bags, features, reading)
    if bag and (label := roles.only("label")) and reading.options.labels is None:
        labels, class_names = bag_labels(label, bag, reading, offers_instances=True)
        labels = _written_with_groups(labels, reading)
        if note := POSITIVE_NOTE.fullmatch(label.name):
            reading.stated_positive = note[1]
    truth = _truth(column, reading)[rows] if (column := roles.only("instance_label")) else None
    if bag and labels is None and truth is not None and reading.options.labels is None:
        labels = labels_from_truth(truth, bags)
        reading.notices.append(
            "There is no bag label, so a bag counts as positive if any of its instances is."
        )
    instance = roles.only("instance")
    names = [each.name for each in features]
    return Dataset(
        bags,
        labels,
        bag_ids,
        NO_TARGET if labels is None else Target.classes(class_names),
        feature_names=None if roles.is_anonymous or are_placeholders(names) else tuple(distinct(names)),
        truth=truth,
        instance_ids=None if instance is None else _instance_ids(instance)[rows],
        coordinates=_coordinates(roles, order),
    )


def _check_filled(bags: Bags, codes: np.ndarray, first: Column) -> None:
    """A bag with no value at all is sooner a footnote or a broken row."""
    for bag in np.flatnonzero(np.isnan(bags.instances[bags.starts, 0])).tolist():
        if np.isnan(bags[bag]).all():
            raise NeedsChoice(
                f"{first.place(int((codes == bag).argmax()))} has a missing value, and so has every "
                "feature of its bag. Fill them in or remove the row."
            )


def _gather_facts(roles: Roles, bag: Column, reading: Reading) -> None:
    """What the columns say of whole bags, apart from features of numbers and whatever the user ignores."""
    for column in roles.table.columns:
        role = roles.of.get(column.index, "feature")
        if role in ("group", "split"):
            reading.facts[column.key] = column_fact(str(column), bag_texts(column, bag, role))
            reading.given_roles[role] = column.key
        elif role == "category" or (role == "ignore" and column.index not in roles.given):
            if column.is_empty or column.n_values > _SPELLINGS_PER_BAG * bag.n_values:
                continue
            with suppress(NeedsChoice):  # it varies within bags
                reading.facts[column.key] = column_fact(str(column), bag_texts(column, bag, role))


def _gather_numbers(bags: Bags, features: list[Feature], reading: Reading) -> None:
    """Whole numbers that are constant in each bag may be ids. With one row a bag, all are constant."""
    if not has_single_rows(bags):
        for at, numbers in features_of_whole_bags(bags).items():
            if (column := features[at].column).key not in reading.facts and not (numbers % 1 > 0).any():
                reading.facts[column.key] = column_fact(str(column), list(map(number_text, numbers.tolist())))


def _written_with_groups(labels: np.ndarray, reading: Reading) -> np.ndarray:
    """A patient who is written once may have the label beside it once too."""
    fact = reading.facts.get(reading.given_roles.get("group", ""))
    if fact and fact.if_filled and ((labels < 0) == (np.array(fact.texts) == "")).all():
        return labels[sources_above(fact.texts)]
    return labels


def bag_labels(
    label: Column, bag: Column, reading: Reading, offers_instances: bool = False
) -> tuple[np.ndarray, list[str]]:
    """Per bag, an index into the classes' names; -1 for no label."""
    if label.is_fractional and label.n_values > 2:
        raise label.offer_to_ignore(
            f"The labels in {label} are continuous numbers, but a label names a class. Round them"
        )
    codes, names = label.classes
    if reading.options.unlabelled == "class":
        reading.applicable.add("unlabelled")
        merged, names = as_classes(label.codes, label.spellings, literal=True)
        codes = merged.take(label.codes)
    labels = evidence.per_bag(codes, bag)
    if (conflicts := (codes != labels[bag.codes]) & (codes >= 0)).any():
        offers_instances &= len(names) == 2
        raise NeedsChoice(
            f"{_conflict(label, bag, codes, conflicts)} A bag has one label: correct it"
            + (", or use the column as the true instance label." if offers_instances else "."),
            f"For that, give {role_setting(label.key, 'instance_label')}." if offers_instances else "",
            {"Use it as the instance label": {"roles": {label.key: "instance_label"}}}
            if offers_instances
            else {},
        )
    return labels, names


def bag_texts(column: Column, bag: Column, role: str) -> list[str]:
    """Per bag, the column's one value, however it is spelled; blank if there is none."""
    first: dict[str, int] = {}
    same = [
        -1 if is_missing(text) else first.setdefault(id_key(text), at)
        for at, text in enumerate(column.spellings)
    ]
    codes = np.array(same, np.int32).take(column.codes)
    found = evidence.per_bag(codes, bag)
    if (conflicts := (codes != found[bag.codes]) & (codes >= 0)).any():
        raise column.offer_to_ignore(
            f"{_conflict(column, bag, codes, conflicts)} A bag belongs to one {role}: give each its own id"
        )
    return [column.spellings[code] if code >= 0 else "" for code in found.tolist()]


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
            "fill it in or remove the row."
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
    return np.array(column.spellings, object)[column.codes]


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
