"""A table's label columns, by their names or else by their values."""

from mimn_engine.data.readers.bag_facts.label_choice import LabelChoice
from mimn_engine.data.readers.column_names import LABEL_HINTS
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.roles import Roles, which_role
from mimn_engine.data.readers.tables.table import Column


def find_named_label(roles: Roles, bag: Column) -> None:
    named = roles.open_columns(*LABEL_HINTS, "group")
    for y in roles.open_columns("y"):  # beside an x, it is sooner a coordinate or a toy problem's feature
        if not roles.hints[y.index].is_sure and (not roles.open_columns("x") or y.looks_two_valued):
            named.append(y)
    is_plain = any(
        roles.hints[column.index].kind in LABEL_HINTS[:2] and roles.fact(column) for column in named
    )
    if _assign(roles, _choice(roles, named + ([] if is_plain else _unnamed(roles, bag))).by_name()):
        return
    # A label that varies within a bag keeps its role, and is then reported by its row.
    for kind in (*LABEL_HINTS, "y"):
        for column in named:
            is_likely = kind in LABEL_HINTS[:2] or evidence.class_count(column) == 2
            if roles.hints[column.index].kind == kind and is_likely and not roles.fact(column):
                return roles.assign(column, "label")


def find_unnamed_label(roles: Roles, bag: Column, among: list[Column] | None = None) -> None:
    """Two values for each bag are the likeliest label, then a few words. Numbers may as well be a feature."""
    choice = _choice(roles, _unnamed(roles, bag) if among is None else among)
    is_declared = roles.is_anonymous or bool(roles.table.nominal)
    classes = [name for name in choice.of_many_classes if is_declared or not choice.facts[name].are_numbers]
    if not evidence.repeats(bag) and not roles.table.nominal:  # with one row a bag, every column is constant
        _assign(roles, choice.one_target(choice.flags), by_values=True)
    elif not _assign(roles, choice.one_target(choice.flags or classes), by_values=True):
        for column in map(roles.column_named, sorted(choice.of_numbers)):
            if not (column.n_values == bag.n_values and evidence.is_dense(column)):  # a second id
                raise which_role(column, "has one number for each bag", "label")
        lone = [name for name in choice.unnamed if roles.column_named(name).index in roles.table.nominal]
        _assign(roles, choice.one_target([name for name in lone if len(choice.facts[name].class_names) == 1]))


def leave_out_other_labels(roles: Roles, bag: Column) -> None:
    """A label that the user chose among nameless rivals leaves the others behind: they are labels too."""
    label = roles.only("label")
    if label is None or label.index not in roles.given or not evidence.repeats(bag):
        return
    if roles.hints[label.index].kind not in LABEL_HINTS and evidence.class_count(label) == 2:
        for name in _choice(roles, _unnamed(roles, bag)).flags:
            roles.assign(roles.column_named(name), "ignore")


def _unnamed(roles: Roles, bag: Column) -> list[Column]:
    """Those without a telling name that may well have one value for each bag."""
    columns = [column for column in roles.open_columns("") if column.is_text or roles.stands_apart(column)]
    if evidence.repeats(bag):
        return [column for column in columns if evidence.is_steady_at_top(column, bag)]
    return [column for column in columns if column.is_text or column.looks_two_valued]


def _choice(roles: Roles, columns: list[Column]) -> LabelChoice:
    facts = {col.key: fact for col in sorted(columns, key=lambda col: col.index) if (fact := roles.fact(col))}
    hints = {column.key: roles.hints[column.index] for column in columns}
    return LabelChoice(facts, hints, roles.options.target_kind == "labels")


def _assign(roles: Roles, names: list[str], by_values: bool = False) -> bool:
    for name in names:
        roles.assign(roles.column_named(name), "label", by_values)
    return bool(names)
