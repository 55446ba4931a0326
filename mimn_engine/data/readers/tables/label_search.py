"""A table's label column, and the ids and labels that no name gives away.

Ids and labels stand at a table's ends or beside each other, so only there do values alone decide.
"""

import re

import numpy as np

from mimn_engine.data.classes import class_key
from mimn_engine.data.options import ROLES
from mimn_engine.data.questions import NeedsChoice, listed, role_setting, setting
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.roles import EDGE, Roles
from mimn_engine.data.readers.tables.table import Column

LABEL_HINTS = ("bag_label", "label", "outcome")
_MANY_ROWS = 20
_MEASUREMENT = re.compile(r"\W*\d[\d.,]*(%|\s[^\d\s]{1,4})|[<>~$€£]\s?\d[\d.,]*|-?\d+[.,]\d+[^\W\d]{1,2}")
_LONE_CLASSES = ("0", "1", "-1", "true", "false")


def find_named_label(roles: Roles, bag: Column) -> None:
    if roles.only("label"):
        return
    tiers = [roles.open_columns(kind) for kind in LABEL_HINTS]
    tiers.append([y for y in roles.open_columns("y") if _is_plain_y(roles, y, bag)])
    tiers.append(
        [col for col in roles.open_columns("group") if col.name.casefold() == "group" and col.n_values == 2]
    )
    for tier in tiers:
        if constant := [
            col for col in tier if not col.is_fractional and evidence.is_constant_within(col, bag)
        ]:
            is_vague = tier is tiers[2] and not any(roles.hints[col.index].is_sure for col in constant)
            roles.assign(one_label([*constant, *_flags(roles, bag)] if is_vague else constant), "label")
            return
    # A label that varies within a bag keeps its role, and is then reported by its row.
    varying = (
        tiers[0] + tiers[1] + [column for column in tiers[2] + tiers[3] if evidence.class_count(column) == 2]
    )
    if varying:
        roles.assign(varying[0], "label")


def _flags(roles: Roles, bag: Column) -> list[Column]:
    """Columns of two values, one for each bag. Beside a name as vague as "status", they may be the label."""
    return [
        column
        for column in roles.open_columns("", "numbered")
        if (column.is_text or column.looks_two_valued)
        and evidence.repeats(bag)
        and evidence.is_constant_at_top(column, bag)
        and evidence.class_count(column) == 2
        and evidence.is_constant_within(column, bag)
    ]


def _is_plain_y(roles: Roles, y: Column, bag: Column) -> bool:
    if roles.hints[y.index].is_sure:
        return False
    return not roles.open_columns("x") or (
        evidence.class_count(y) == 2 and evidence.is_constant_within(y, bag)
    )


def one_label(candidates: list[Column]) -> Column:
    first = candidates[0]
    rivals = [first, *(other for other in candidates[1:] if not evidence.are_equivalent(other, first))]
    if len(rivals) > 1:
        raise NeedsChoice(
            f"{len(rivals)} columns could be the bag label: {listed((column.key for column in rivals), 24)}.",
            f"Name the one to learn with {setting('label_column')}.",
            {f"The label is {column}": {"label_column": column.key} for column in rivals},
        )
    return first


def find_unnamed_roles(roles: Roles, bag: Column, needs_label: bool) -> None:
    fringe = _fringe(roles, bag)
    for column in sorted(fringe, key=lambda column: not column.is_text):
        if _is_row_id(roles, column, bag):
            roles.assign(column, "instance", by_values=True)
        elif column.n_values > 2 and evidence.are_equivalent(column, bag) and _is_alias(roles, column, bag):
            roles.assign(column, "ignore")
    fringe = [column for column in fringe if column.index not in roles.of]
    constant = [column for column in fringe if evidence.is_constant_within(column, bag)]
    label = roles.only("label")
    if label is None and (needs_label or roles.is_anonymous):
        label = _unnamed_label(roles, constant, bag)
        if label is not None:
            roles.assign(label, "label", by_values=True)
    for column in fringe:
        if column.index in roles.of:
            continue
        if column in constant:
            _settle_per_bag(roles, column, bag, label)
        else:
            _settle_per_instance(roles, column, bag, label)


def _fringe(roles: Roles, bag: Column) -> list[Column]:
    """The undecided columns that a walk reaches from either end, or from a column that is no feature."""
    columns = roles.table.columns
    undecided = {column.index for column in roles.open_columns("")}
    reached = {index for index in undecided if columns[index].is_text}
    # R calls the row numbers X once a table has been saved and read again.
    undecided |= {column.index for column in roles.open_columns() if column.name in ("X", "X.1")}
    reached |= {column.index for column in roles.open_columns() if column.index in roles.table.nominal}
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


def _is_row_id(roles: Roles, column: Column, bag: Column) -> bool:
    """A column with a name of its own is meant as a feature, unless it is unmistakably none."""
    if column.index in roles.table.nominal or not evidence.repeats(bag) or len(roles.open_columns()) == 1:
        return False
    is_ahead = _is_ahead_of(column, bag)
    if not (roles.is_anonymous or is_ahead or len(bag.codes) >= _MANY_ROWS):
        return False
    if column.is_text:
        if _MEASUREMENT.fullmatch(column.spellings[0]):  # such as 12.5%, to be reported by its row
            return False
        is_numbered = column.n_values > 2 and column.spellings[0][-1:].isdigit()
        return not evidence.repeats(column) or (is_numbered and evidence.is_unique_within(column, bag))
    if roles.is_anonymous:
        return (is_ahead and not evidence.repeats(column)) or evidence.counts_rows(column, bag)
    if not evidence.counts_rows(column, bag) or column.numbers.min() not in (0, 1):
        return False
    if evidence.repeats(column) and column.n_values == np.bincount(bag.codes).max():
        raise _which_role(column, "counts the rows of each bag", "instance")
    return evidence.is_dense(column) and not evidence.repeats(column)


def _is_ahead_of(column: Column, bag: Column) -> bool:
    """Whether it stands before a bag column that itself stands before the features."""
    return column.index < bag.index < min(EDGE, len(column.table.columns) / 2)


def _is_alias(roles: Roles, column: Column, bag: Column) -> bool:
    """A second id for the bags, as opposed to a measurement that happens to differ between all of them."""
    return evidence.repeats(bag) and (column.is_text or evidence.is_dense(column)) and bag.n_values > 3


def _unnamed_label(roles: Roles, constant: list[Column], bag: Column) -> Column | None:
    if not evidence.repeats(bag) and not roles.table.nominal:  # with one row a bag, every column is constant
        constant = [column for column in constant if evidence.class_count(column) == 2]
    if binary := [column for column in constant if evidence.class_count(column) == 2]:
        label = one_label(binary)
        if not _is_set_apart(roles, label, bag):
            raise _which_role(label, "has one of two values for each bag", "label")
        return label
    several = [column for column in constant if 2 < evidence.class_count(column) < bag.n_values]
    if several := [column for column in several if not evidence.names_patients(column, bag)]:
        label = one_label(several)
        if roles.is_anonymous or label.is_text or label.index in roles.table.nominal:
            return label
        raise _which_role(label, "has one whole number for each bag", "label")
    lone = [column for column in constant if evidence.class_count(column) == 1]
    if declared := [column for column in lone if column.index in roles.table.nominal]:
        return one_label(declared)
    if not roles.is_anonymous:
        return None
    lone = [column for column in lone if column.is_text or class_key(column.classes[1][0]) in _LONE_CLASSES]
    for column in lone:
        is_c45_class = column.spellings[0].endswith(".")
        if column.is_text or is_c45_class or column.index < bag.index or _stands_out(roles, column):
            return column
    if lone:
        raise _which_role(lone[0], f"is {lone[0].spellings[0]} on every row", "label")
    return None


def _is_set_apart(roles: Roles, column: Column, bag: Column) -> bool:
    """Whether more than its values suggests a label: words, a place among the ids, or numbered features."""
    if roles.is_anonymous or column.is_text or column.index in roles.table.nominal:
        return True
    low, high = sorted((column.index, bag.index))
    return all(at in roles.of for at in range(low + 1, high)) or roles.open_columns("") == [column]


def _settle_per_bag(roles: Roles, column: Column, bag: Column, label: Column | None) -> None:
    if column.n_values == 1 or column.index in roles.table.nominal:
        return
    if not evidence.is_beyond_chance(column, bag):
        return
    # A label chosen among nameless rivals leaves the others behind: they are labels too.
    was_chosen = label is not None and roles.hints[label.index].kind not in LABEL_HINTS
    if label and (evidence.are_equivalent(column, label) or (was_chosen and column.n_values == 2)):
        roles.assign(column, "ignore")
    elif roles.is_anonymous and not column.is_text:
        raise _which_role(column, "has one whole number for each bag", "group")


def _settle_per_instance(roles: Roles, column: Column, bag: Column, label: Column | None) -> None:
    if evidence.class_count(column) == 2 and not roles.only("instance_label"):
        is_in_its_place = label is None or roles.of.get(column.index - 1) == "instance"
        if label and evidence.marks_positive_instances(column, label, bag):
            if not roles.is_anonymous:
                raise _which_role(column, "gives away the label of every bag", "instance_label")
            roles.assign(column, "instance_label", by_values=True)
        elif roles.is_anonymous and is_in_its_place and _stands_out(roles, column):
            raise _which_role(column, "has two values, which vary within bags", "instance_label")
    elif roles.is_anonymous and not column.is_text and len(bag.codes) >= _MANY_ROWS:
        is_beside_bag = abs(column.index - bag.index) == 1 or roles.of.get(column.index - 1) == "label"
        others = [other for other in roles.open_columns() if other is not column]
        if (
            is_beside_bag
            and not evidence.repeats(column)
            and others
            and all(other.is_fractional for other in others[:3])
        ):
            raise _which_role(column, "has a different whole number on every row", "instance")


def _stands_out(roles: Roles, column: Column) -> bool:
    """Whether no other undecided column has as few values; among many such, it is just one more feature."""
    others = [other for other in roles.open_columns() if other is not column]
    return bool(others) and not any(other.looks_two_valued for other in others)


def _which_role(column: Column, finding: str, role: str) -> NeedsChoice:
    name = ROLES[role].lower()
    answers = {f"It is the {name}": role, "It is a feature": "feature", "Ignore it": "ignore"}
    return NeedsChoice(
        f"{str(column)[0].upper()}{str(column)[1:]} {finding}, so it could be the {name} or a feature.",
        f"Give {role_setting(column.key, role)}, or the role 'feature' or 'ignore'.",
        {text: {"roles": {column.key: answer}} for text, answer in answers.items()},
    )
