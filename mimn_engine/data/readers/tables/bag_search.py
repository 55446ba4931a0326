"""The column that groups a table's rows into bags."""

from mimn_engine.data.questions import NeedsChoice, NoBags, listed, setting
from mimn_engine.data.readers.column_names import LABEL_HINTS
from mimn_engine.data.readers.facts import could_be_classes
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.features import MOST_LEVELS
from mimn_engine.data.readers.tables.roles import Roles
from mimn_engine.data.readers.tables.table import Column

_FEWEST_BAGS = 3  # two values are sooner a label


def find_bag(roles: Roles) -> Column:
    named = _named(roles)
    possible = [] if named else _possible(roles)
    candidates = (
        named
        or _with_labels(roles, possible)
        or _unlabelled(roles, possible)
        or _numbered_in_two_levels(roles)
    )
    if not candidates:
        unique = roles.open_columns("unit", "group", "id")
        raise NoBags(
            "No column groups the rows into bags. Multiple instance data needs one that says which bag each "
            "row belongs to.",
            f"Add one, or name it with {setting('bag_column')}.",
            _as_choices(unique),
        )
    bag = candidates[0]
    if rivals := [other for other in candidates[1:] if not evidence.are_equivalent(other, bag)]:
        raise NeedsChoice(
            f"More than one column could group the rows into bags: {listed(map(str, [bag, *rivals]))}.",
            f"Name the right one with {setting('bag_column')}.",
            _as_choices([bag, *rivals]),
        )
    roles.assign(bag, "bag", by_values=not named)
    return bag


def _as_choices(columns: list[Column]) -> dict[str, dict]:
    return {f"Bags are in {column}": {"bag_column": column.key} for column in columns}


def _named(roles: Roles) -> list[Column]:
    """A slide or molecule is the bag unless it has one row; then its patient is."""
    if bags := roles.open_columns("bag"):
        return bags
    for kind in ("unit", "group"):
        columns = [column for column in roles.open_columns(kind) if evidence.repeats(column)]
        sure = [column for column in columns if roles.hints[column.index].is_sure]
        if found := sure or [
            col for col in columns if col.n_values >= _FEWEST_BAGS or col.name.casefold() != "group"
        ]:
            return found
    return []


def _possible(roles: Roles) -> list[Column]:
    """Text first, and then counters, since of equivalent columns the first is taken."""
    columns = [
        column
        for column in roles.open_columns("", "id", "index", "instance", "group")
        if (column.is_text or roles.stands_apart(column))
        and not column.is_fractional
        and evidence.repeats(column)
    ]
    return (
        columns
        if roles.is_anonymous
        else sorted(columns, key=lambda col: (not col.is_text, not evidence.is_dense(col), col.key))
    )


def _with_labels(roles: Roles, possible: list[Column]) -> list[Column]:
    """The possible bag columns within whose values a label is constant."""
    labels = (roles.having("label") or roles.open_columns("bag_label", "label", "outcome", "y")) + possible
    tidy, scattered = [], []
    for column in possible:
        if column.n_values >= _FEWEST_BAGS and (label := _label_within(column, labels)):
            is_placed = not roles.is_anonymous or column.index < 3 or evidence.is_dense(column)
            if _looks_like_ids(column):
                tidy.append(column)
            elif is_placed and evidence.is_beyond_chance(label, column):
                scattered.append(column)
    # Without names, rows that stand together are the stronger evidence.
    found = (
        (tidy or scattered) if roles.is_anonymous else [col for col in possible if col in tidy + scattered]
    )
    return _finest(found)


def _unlabelled(roles: Roles, possible: list[Column]) -> list[Column]:
    """With no label to vouch for it, a column must look like ids, and not like a plain table's classes."""
    # Data to test or predict on may have one class, or none.
    has_one_class = any(
        column.n_values == 1 for column in possible + roles.having("label") + roles.open_columns(*LABEL_HINTS)
    )
    is_vouched = has_one_class or roles.asked.precedent or roles.options.labels is not None
    varied = sorted((column for column in possible if column.n_values > 1), key=lambda col: -col.n_values)
    named = [column for column in varied if roles.hints[column.index].kind == "id"]
    if roles.is_anonymous:
        likely = [column for column in possible if _leads(roles, column)]
    else:
        likely = named or [
            col for col in varied if col.is_text or is_vouched or evidence.counts_from_start(col)
        ]
    for column in () if is_vouched or named else likely[:1]:
        if column.n_values <= MOST_LEVELS and could_be_classes(column.n_values, len(column.codes)):
            raise NeedsChoice(
                f"No column groups the rows into bags, unless {column} does. Its {column.n_values} values "
                "could as well be the classes of a plain table, in which each row is one example.",
                f"If they are bags, give {setting('bag_column', column.key)}.",
                _as_choices([column]),
            )
    return likely[:1]


def _numbered_in_two_levels(roles: Roles) -> list[Column]:
    """Ids such as 1.1 to 1.10 pass for measurements, so they come last, and only from the table's start."""
    first = [column for column in roles.open_columns() if column.index < 2 and column.is_spelled]
    return [column for column in first if column.is_fractional and _looks_like_ids(column)][:1]


def _looks_like_ids(column: Column) -> bool:
    if column.is_text:
        return column.n_values >= _FEWEST_BAGS and "" not in column.spellings[:1]
    return column.n_values >= _FEWEST_BAGS and evidence.comes_in_runs(column)


def _label_within(bag: Column, labels: list[Column]) -> Column | None:
    for label in labels:
        if not evidence.may_describe(label, bag) or not evidence.is_steady_at_top(label, bag):
            continue
        if 1 < evidence.class_count(label) < bag.n_values and evidence.is_constant_within(label, bag):
            return label
    return None


def _finest(columns: list[Column]) -> list[Column]:
    """Without those that only gather another's bags, as patients gather slides."""
    return [
        column
        for column in columns
        if not any(
            other.n_values > column.n_values and evidence.is_constant_within(column, other)
            for other in columns
        )
    ]


def _leads(roles: Roles, column: Column) -> bool:
    """Without a label to vouch for it, a bag column must come first, or after a row id or a lone class."""
    before = [other for other in roles.open_columns() if other.index < column.index]
    if len(before) > 2 or not all(
        other.n_values == 1 or evidence.is_unique_within(other, column) for other in before
    ):
        return False
    is_alone = all(other.is_fractional for other in roles.open_columns() if other.index > column.index)
    return (
        column.n_values > 1
        if column.is_text
        else _looks_like_ids(column) or (is_alone and column.n_values >= _FEWEST_BAGS)
    )
