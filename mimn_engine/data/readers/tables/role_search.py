"""Which role each column has: as the user says, else by its name, else by its values."""

from mimn_engine.data.options import ROLES
from mimn_engine.data.questions import listed, role_setting
from mimn_engine.data.readers.column_names import LABEL_HINTS
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.bag_search import find_bag
from mimn_engine.data.readers.tables.features import known_levels, text_role
from mimn_engine.data.readers.tables.id_search import find_counters, find_named_ids, find_row_names
from mimn_engine.data.readers.tables.label_search import (
    find_named_label,
    find_unnamed_label,
    leave_out_other_labels,
)
from mimn_engine.data.readers.tables.nameless import find_roles_by_place
from mimn_engine.data.readers.tables.roles import Roles
from mimn_engine.data.readers.tables.table import Column, RawTable

_MANY_FEATURES = 8


def find_roles(table: RawTable, reading: Reading, single_bag: bool = False) -> Roles:
    """With `single_bag` the table is one slide, so nothing need group its rows."""
    top = table.show_in(reading.preview)
    roles = Roles(table, reading.asked, has_second_table=single_bag or reading.options.labels is not None)
    try:
        _search(roles, single_bag)
    finally:
        if top:
            top.roles = [roles.of.get(column.index, "feature") for column in table.columns]
    if roles.guessed:
        _note_guesses(roles, reading)
    return roles


def _note_guesses(roles: Roles, reading: Reading) -> None:
    by_role: dict[str, list[Column]] = {}
    for column in sorted(roles.guessed, key=lambda column: column.index):
        by_role.setdefault(roles.of[column.index], []).append(column)
    guesses = (
        f"{columns[0]} is the {ROLES[role].lower()}"
        if len(columns) == 1
        else f"{len(columns)} columns are a set of labels ({listed(column.key for column in columns)})"
        for role, columns in by_role.items()
    )
    example = role_setting(roles.guessed[-1].key, "feature")
    reading.note(f"Judging by the values, {listed(guesses)}. If that is wrong, give {example} or the like.")


def _search(roles: Roles, single_bag: bool) -> None:
    _keep_known_features(roles)
    bag = None if single_bag else roles.only("bag") or find_bag(roles)
    if bag:
        bag.fill_down()
        if not roles.having("label"):
            find_named_label(roles, bag)
    _find_coordinates(roles)
    _place_other_labels(roles, bag)
    find_named_ids(roles, bag)
    if bag:
        find_row_names(roles, bag)
    if bag and roles.is_anonymous:
        find_roles_by_place(roles, bag)
    elif bag:
        is_blank = any(roles.hints[col.index].kind in LABEL_HINTS[:2] for col in roles.having("ignore"))
        if not (roles.having("label") or is_blank or roles.options.labels is not None):
            find_unnamed_label(roles, bag)
        find_counters(roles, bag)
    if bag:
        leave_out_other_labels(roles, bag)
    _place_leftovers(roles)


def _keep_known_features(roles: Roles) -> None:
    """The precedent's features, and those that our own files mark, are features whatever they hold."""
    features = roles.asked.precedent.features if roles.asked.precedent else ()
    for column in roles.open_columns():
        kind, is_category = roles.hints[column.index].kind, bool(known_levels(column, roles.asked))
        if is_category or column.name in features or kind == "feature":
            roles.assign(column, "category" if is_category else "feature")
            roles.given.add(column.index)
        elif column.is_empty or kind == "prediction":
            roles.assign(column, "ignore")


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
