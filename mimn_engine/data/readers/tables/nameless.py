"""The ids and labels of a table without a header, where only a column's place and values can tell.

They stand at the table's ends or beside each other, so the columns elsewhere are features.
"""

from mimn_engine.data.classes import class_key
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.label_search import find_unnamed_label
from mimn_engine.data.readers.tables.roles import EDGE, Roles, which_role
from mimn_engine.data.readers.tables.table import Column

_LONE_CLASSES = ("0", "1", "-1", "true", "false")
_MANY_ROWS = 20


def find_roles_by_place(roles: Roles, bag: Column) -> None:
    fringe = _fringe(roles, bag)
    for column in fringe if evidence.repeats(bag) else ():
        is_id = (_is_ahead_of(column, bag) and not evidence.repeats(column)) or evidence.counts_rows(
            column, bag
        )
        if is_id and not column.is_text and len(roles.open_columns()) > 1:
            roles.assign(column, "instance", by_values=True)
    fringe = [column for column in fringe if column.index not in roles.of]
    if not roles.having("label"):
        ends = [column for column in roles.open_columns("") if column.index + 1 == len(roles.hints)]
        find_unnamed_label(roles, bag, among=fringe + ends)
    if not roles.having("label"):
        _find_lone_class(roles, [column for column in fringe if evidence.class_count(column) == 1], bag)
    for column in fringe:
        if column.index not in roles.of and not evidence.is_constant_within(column, bag):
            _settle_per_instance(roles, column, bag)


def _fringe(roles: Roles, bag: Column) -> list[Column]:
    """The undecided columns that a walk reaches from either end, or from a column that is no feature."""
    columns, undecided = roles.table.columns, {column.index for column in roles.open_columns("")}
    reached = {index for index in undecided if columns[index].is_text or index in roles.table.nominal}
    anchors = {-1, len(columns), *reached, *(index for index, role in roles.of.items() if role != "feature")}
    for anchor, step in ((anchor, step) for anchor in anchors for step in (1, -1)):
        index, may_pass = anchor + step, True
        while index in undecided and index not in anchors and not (column := columns[index]).is_fractional:
            reached.add(index)
            describes_bags = column.n_values > 1 and evidence.is_constant_within(column, bag)
            if not (describes_bags or evidence.counts_rows(column, bag) or _is_ahead_of(column, bag)):
                # One doubtful column, such as an instance label, does not end the walk.
                if not may_pass or column.n_values > 2:
                    break
                may_pass = False
            index += step
    return [columns[index] for index in sorted(reached)]


def _is_ahead_of(column: Column, bag: Column) -> bool:
    """Whether it stands before a bag column that itself stands before the features."""
    return column.index < bag.index < min(EDGE, len(column.table.columns) / 2)


def _find_lone_class(roles: Roles, constant: list[Column], bag: Column) -> None:
    """A file to test on may hold bags of one class only."""
    lone = [
        column for column in constant if column.is_text or class_key(column.classes[1][0]) in _LONE_CLASSES
    ]
    for column in lone:
        is_c45_class = column.spellings[0].endswith(".")
        if column.is_text or is_c45_class or column.index < bag.index or _stands_out(roles, column):
            return roles.assign(column, "label", by_values=True)
    if lone:
        raise which_role(lone[0], f"is {lone[0].spellings[0]} on every row", "label")


def _settle_per_instance(roles: Roles, column: Column, bag: Column) -> None:
    label, follows = roles.only("label"), roles.of.get(column.index - 1)
    if evidence.class_count(column) == 2 and not roles.only("instance_label"):
        if label and evidence.marks_positive_instances(column, label, bag):
            roles.assign(column, "instance_label", by_values=True)
        elif (label is None or follows == "instance") and _stands_out(roles, column):
            raise which_role(column, "has two values, which vary within bags", "instance_label")
    elif not column.is_text and len(bag.codes) >= _MANY_ROWS and not evidence.repeats(column):
        others = [other for other in roles.open_columns() if other is not column][:3]
        is_beside_bag = abs(column.index - bag.index) == 1 or follows == "label"
        if is_beside_bag and others and all(other.is_fractional for other in others):
            raise which_role(column, "has a different whole number on every row", "instance")


def _stands_out(roles: Roles, column: Column) -> bool:
    """Whether no other undecided column has as few values; among many such, it is just one more feature."""
    others = [other for other in roles.open_columns() if other is not column]
    return bool(others) and not any(other.looks_two_valued for other in others)
