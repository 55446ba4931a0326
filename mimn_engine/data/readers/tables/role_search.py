"""Which role each column has: as the user says, else by its name, else by its values."""

import re

import numpy as np

from mimn_engine.data.options import ROLES
from mimn_engine.data.questions import listed, role_setting
from mimn_engine.data.readers.bag_facts.near_copies import CopyTest
from mimn_engine.data.readers.column_names import LABEL_HINTS, may_be_verdict
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.bag_search import find_bag
from mimn_engine.data.readers.tables.features import known_levels, text_role
from mimn_engine.data.readers.tables.label_search import (
    find_named_label,
    find_unnamed_label,
    leave_out_other_labels,
)
from mimn_engine.data.readers.tables.nameless import find_roles_by_place
from mimn_engine.data.readers.tables.roles import Roles, which_role
from mimn_engine.data.readers.tables.table import Column, RawTable

_MANY_FEATURES, _MANY_ROWS = 8, 20
_MEASUREMENT = re.compile(r"\W*\d[\d.,]*(%|\s[^\d\s]{1,4})|[<>~$€£]\s?\d[\d.,]*|-?\d+[.,]\d+[^\W\d]{1,2}")


def find_roles(table: RawTable, reading: Reading, single_bag: bool = False) -> Roles:
    """With `single_bag` the table is one slide, so nothing need group its rows."""
    is_shown = reading.preview.wants_table and reading.preview.table is None
    top = reading.preview.table = table.top() if is_shown else reading.preview.table
    roles = Roles(table, reading.asked, has_second_table=single_bag or reading.options.labels is not None)
    try:
        _search(roles, single_bag)
    finally:
        if top and is_shown:
            top.roles = [roles.of.get(column.index, "feature") for column in table.columns]
    if roles.guessed:
        guessed = sorted(roles.guessed, key=lambda column: column.index)
        guesses = (f"{column} is the {ROLES[roles.of[column.index]].lower()}" for column in guessed)
        example = role_setting(guessed[-1].key, "feature")
        reading.note(f"Judging by the values, {listed(guesses)}. To change a role, give it, as in {example}.")
    return roles


def _search(roles: Roles, single_bag: bool) -> None:
    features = roles.asked.precedent.features if roles.asked.precedent else ()
    for column in roles.open_columns():
        kind = roles.hints[column.index].kind
        if (
            (is_category := bool(known_levels(column, roles.asked)))
            or column.name in features
            or kind == "feature"
        ):
            roles.assign(column, "category" if is_category else "feature")
            roles.given.add(column.index)
        elif column.is_empty or kind == "prediction":
            roles.assign(column, "ignore")
    if bag := None if single_bag else roles.only("bag") or find_bag(roles):
        bag.fill_down()
        if not roles.having("label"):
            find_named_label(roles, bag)
    _find_coordinates(roles)
    _place_other_labels(roles, bag)
    _place_ids(roles, bag)
    if bag:
        _place_row_names(roles, bag)
        is_blank = any(roles.hints[col.index].kind in LABEL_HINTS[:2] for col in roles.having("ignore"))
        if roles.is_anonymous:
            find_roles_by_place(roles, bag)
        elif not (roles.having("label") or is_blank or roles.options.labels is not None):
            find_unnamed_label(roles, bag)
        leave_out_other_labels(roles, bag)
        _place_counters(roles, bag)
    _place_leftovers(roles)


def _find_coordinates(roles: Roles) -> None:
    axes = [roles.having(axis) or roles.open_columns(axis) for axis in "xy"]
    if not all(axes):
        return
    x, y = axes[0][0], axes[1][0]
    if not all(roles.hints[axis.index].is_sure or axis.index in roles.of for axis in (x, y)):
        # Plain x and y are also the usual names of a toy problem's features.
        needed = _MANY_FEATURES if x.is_fractional or y.is_fractional else 2
        if "z" in roles.table.by_name or len(roles.open_columns("", "numbered")) < needed:
            return
        roles.guessed += [x, y]
    roles.of |= {x.index: "x", y.index: "y"}


def _place_other_labels(roles: Roles, bag: Column | None) -> None:
    for column in roles.open_columns("instance_label"):
        roles.assign(column, "instance_label")
    for column in roles.open_columns(*LABEL_HINTS):
        if column.is_fractional:
            continue
        if column.n_values == 1 if bag is None else evidence.is_constant_within(column, bag):
            roles.assign(column, "ignore")
        elif roles.hints[column.index].is_sure:
            roles.assign(column, "instance_label" if evidence.class_count(column) == 2 else "ignore")


def _place_ids(roles: Roles, bag: Column | None) -> None:
    """Groups and splits are only taken from the features here. Their facts decide later."""
    for column in roles.open_columns("x", ""):
        # R calls the row numbers X once a table has been saved and read again.
        if column.name in ("X", "X.1") and bag and evidence.counts_rows(column, bag):
            roles.assign(column, "instance", by_values=True)
    groups = [column for column in roles.open_columns("group") if column.name.casefold() != "group"]
    if bag and groups and not (roles.having("group") or any(map(roles.fact, groups))):
        roles.assign(groups[0], "group")  # a bag that straddles two groups is reported later, by its row
    for kind in ("instance", "id", "unit", "index"):
        for column in sorted(roles.open_columns(kind), key=lambda column: column.key):
            is_sure = roles.hints[column.index].is_sure
            is_unique = not evidence.repeats(column) or (bag and evidence.is_unique_within(column, bag))
            # In numbers, a "cell" or a "cell_number" may be a count. An id would number the rows.
            is_id = (
                is_sure
                or column.is_text
                or evidence.is_dense(column)
                or (bag and evidence.counts_rows(column, bag))
            )
            if is_unique and is_id and not (kind == "index" and is_sure):
                roles.assign(
                    column,
                    "instance" if kind != "index" else "ignore",
                    by_values=not is_sure and kind != "index",
                )
            elif is_sure or (
                roles.fact(column) and not _may_be_category(roles, column) and kind != "instance"
            ):
                roles.assign(column, "ignore")
    for column in roles.open_columns("split"):
        if bag and not roles.fact(column):
            if not (column.is_text or roles.stands_apart(column)) or may_be_verdict(
                column.name
            ):  # a word's count
                roles.assign(column, "feature")
                continue
            raise column.offer_to_ignore(
                f"Rows with one bag id differ in {column}, so may be different bags. Give each its own id"
            )
    for column in roles.open_columns("bag", "split", "group"):
        if roles.hints[column.index].kind != "group" or column.is_text or not bag or roles.fact(column):
            roles.assign(column, "ignore")


def _place_row_names(roles: Roles, bag: Column) -> None:
    """Text that differs on every row, or is numbered within each bag."""
    if not (roles.is_anonymous or len(bag.codes) >= _MANY_ROWS):
        return
    for column in (
        sorted(roles.open_columns(""), key=lambda column: column.key) if evidence.repeats(bag) else ()
    ):
        if (
            not column.is_text
            or column.index in roles.table.nominal
            or _MEASUREMENT.fullmatch(column.spellings[0])
        ):
            continue  # a measurement such as 12.5% is reported by its row
        is_numbered = column.n_values > 2 and column.spellings[0][-1:].isdigit()
        if not evidence.repeats(column) or (is_numbered and evidence.is_unique_within(column, bag)):
            roles.assign(column, "instance", by_values=True)


def _place_counters(roles: Roles, bag: Column) -> None:
    """A named column that numbers the rows is their id. If it gives the label away, a later step asks."""
    if not evidence.repeats(bag) or len(bag.codes) < _MANY_ROWS or roles.is_anonymous:
        return
    for column in sorted(roles.open_columns(""), key=lambda column: column.key):
        is_counter = (
            roles.stands_apart(column) and not column.is_fractional and evidence.counts_rows(column, bag)
        )
        if not is_counter or column.numbers.min() not in (0, 1) or len(roles.open_columns()) == 1:
            continue
        if evidence.repeats(column) and column.n_values == np.bincount(bag.codes).max():
            raise which_role(column, "counts the rows of each bag", "instance")
        if not evidence.repeats(column) and not _follows_the_label(roles, column, bag):
            roles.assign(column, "instance", by_values=True)


def _follows_the_label(roles: Roles, counter: Column, bag: Column) -> bool:
    if not (label := roles.only("label")) or not (fact := roles.fact(label)) or fact.are_fractions:
        return False
    ends = evidence.per_bag(counter.numbers.astype(np.int64), bag)
    return CopyTest(fact.as_classes()[0] + 1).of_numbers(ends * 1.0) < np.inf


def _may_be_category(roles: Roles, column: Column) -> bool:
    """A "region" or a "status" in words can be one; a remark or an id cannot."""
    hint = roles.hints[column.index]
    return column.is_text and hint.kind in ("", "numbered", "instance", "outcome") and not hint.is_sure


def _place_leftovers(roles: Roles) -> None:
    """Text is a category or is dropped. Faulty numbers stay, to be reported by their row."""
    for column in roles.open_columns():
        if column.index in roles.table.nominal or (column.is_text and not _may_be_category(roles, column)):
            roles.assign(column, "ignore")
        elif column.is_text:
            roles.assign(column, text_role(column))
    for column in roles.having("feature"):
        if column.is_spelled and column.is_text and text_role(column) != "feature":
            roles.assign(column, "category")
