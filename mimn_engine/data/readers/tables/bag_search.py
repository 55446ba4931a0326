"""The column that groups a table's rows into bags."""

from mimn_engine.data.questions import NeedsChoice, NoBags, listed, setting
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.roles import Roles
from mimn_engine.data.readers.tables.table import Column

_FEWEST_BAGS = 3  # two values are sooner a label


def find_bag(roles: Roles) -> Column:
    named = _named(roles)
    candidates = named or _by_values(roles) or _numbered_in_two_levels(roles)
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
        if found := sure or [col for col in columns if col.n_values >= _FEWEST_BAGS or col.index == 0]:
            return found
    return []


def _by_values(roles: Roles) -> list[Column]:
    possible = [
        column
        for column in roles.open_columns("", "id", "index", "instance", "group")
        if (column.is_spelled or roles.is_at_edge(column))
        and (column.is_text or roles.is_at_edge(column) or roles.hints[column.index].kind)
        and not column.is_fractional
        and evidence.repeats(column)
    ]
    named_labels = roles.having("label") or roles.open_columns("bag_label", "label", "outcome", "y")
    labels = named_labels + possible
    # From the strongest evidence to the weakest; a weaker kind never competes with a stronger one.
    tidy = [column for column in possible if _looks_like_ids(column)]
    labelled = [column for column in tidy if _label_within(column, labels)]
    scattered = [
        column
        for column in possible
        if column.n_values >= _FEWEST_BAGS
        and (column.index < 3 or evidence.is_dense(column))
        and (label := _label_within(column, labels))
        and evidence.is_beyond_chance(label, column)
    ]
    return _finest(labelled or scattered) or [column for column in possible if _leads(roles, column)][:1]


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
    if column.is_text or roles.hints[column.index].kind == "id":
        return column.n_values > 1
    return _looks_like_ids(column)
