"""A table's columns of ids other than the bag's. Groups and splits only leave the features here."""

import re

import numpy as np

from mimn_engine.data.readers.bag_facts.near_copies import CopyTest
from mimn_engine.data.readers.column_names import may_be_verdict
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.roles import Roles, which_role
from mimn_engine.data.readers.tables.table import Column

_MANY_ROWS = 20
_MEASUREMENT = re.compile(r"\W*\d[\d.,]*(%|\s[^\d\s]{1,4})|[<>~$€£]\s?\d[\d.,]*|-?\d+[.,]\d+[^\W\d]{1,2}")


def find_named_ids(roles: Roles, bag: Column | None) -> None:
    for kind in ("instance", "id", "unit", "index"):
        for column in _by_name(roles.open_columns(kind)):
            is_sure = roles.hints[column.index].is_sure
            is_unique = not evidence.repeats(column) or (bag and evidence.is_unique_within(column, bag))
            if kind != "index" and is_unique and (is_sure or column.is_text):
                roles.assign(column, "instance")
            # In numbers, a "cell" or a "cell_number" may be a count, unless it numbers the rows.
            elif not is_sure and is_unique and evidence.is_dense(column):
                roles.assign(column, "instance", by_values=True)
            elif is_sure or (kind != "instance" and roles.fact(column)):
                roles.assign(column, "ignore")
    groups = [column for column in roles.open_columns("group") if column.name.casefold() != "group"]
    if bag and groups and not roles.having("group") and not any(map(roles.fact, groups)):
        roles.assign(groups[0], "group")  # a bag that straddles two groups is reported later, by its row
    for column in roles.open_columns("split", "group"):
        if not bag or roles.fact(column):
            roles.assign(column, "ignore")
        elif roles.hints[column.index].kind == "split" and not _may_be_feature(roles, column):
            raise column.offer_to_ignore(
                f"Rows with one bag id differ in {column}, so may be different bags. Give each its own id"
            )
    for column in roles.open_columns("bag"):
        roles.assign(column, "ignore")


def _may_be_feature(roles: Roles, column: Column) -> bool:
    """A "split" that varies within bags may be the count of that word, and `is_valid` a verdict."""
    return may_be_verdict(column.name) or not (column.is_text or roles.stands_apart(column))


def find_row_names(roles: Roles, bag: Column) -> None:
    """Text that differs on every row, or is numbered within each bag; and R's `X`, which counts the rows."""
    for column in roles.open_columns("x", ""):
        if column.name in ("X", "X.1") and evidence.counts_rows(column, bag):
            roles.assign(column, "instance", by_values=True)
    if not evidence.repeats(bag) or not (roles.is_anonymous or len(bag.codes) >= _MANY_ROWS):
        return
    for column in _by_name([column for column in roles.open_columns("") if column.is_text]):
        if column.index in roles.table.nominal or _MEASUREMENT.fullmatch(column.spellings[0]):
            continue  # a measurement such as 12.5% is reported by its row
        is_numbered = column.n_values > 2 and column.spellings[0][-1:].isdigit()
        if not evidence.repeats(column) or (is_numbered and evidence.is_unique_within(column, bag)):
            roles.assign(column, "instance", by_values=True)


def find_counters(roles: Roles, bag: Column) -> None:
    """A named column that numbers the rows is their id. If it gives the label away, a later step asks."""
    if not evidence.repeats(bag) or len(bag.codes) < _MANY_ROWS or len(roles.open_columns()) == 1:
        return
    for column in _by_name(roles.open_columns("")):
        if column.is_fractional or not roles.stands_apart(column) or not evidence.counts_from_start(column):
            continue
        if not evidence.repeats(column):
            if not _follows_the_label(roles, column, bag):
                roles.assign(column, "instance", by_values=True)
        elif column.n_values == np.bincount(bag.codes).max() and evidence.counts_rows(column, bag):
            raise which_role(column, "counts the rows of each bag", "instance")


def _follows_the_label(roles: Roles, counter: Column, bag: Column) -> bool:
    if not (label := roles.only("label")) or not (fact := roles.fact(label)) or fact.are_fractions:
        return False
    last_rows = evidence.per_bag(counter.numbers.astype(np.int64), bag)
    return CopyTest(fact.as_classes()[0] + 1).of_numbers(last_rows.astype(float)) < np.inf


def _by_name(columns: list[Column]) -> list[Column]:
    """The columns sorted by name, so that their order in the file settles no tie."""
    return sorted(columns, key=lambda column: column.key)
