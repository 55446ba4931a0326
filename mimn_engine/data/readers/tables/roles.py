"""The roles of a table's columns while they are being worked out."""

from collections import Counter
from contextlib import suppress
from functools import cached_property

from mimn_engine.data.options import FEATURE_ROLES, NAMES, NONE, ROLES, SHARED_ROLES, name_key
from mimn_engine.data.questions import NeedsChoice, listed, role_setting
from mimn_engine.data.readers.bag_facts.given_split import names_parts, part_of
from mimn_engine.data.readers.column_names import Hint, are_placeholders, hint_of
from mimn_engine.data.readers.facts import Fact
from mimn_engine.data.readers.reading import Request
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.table import Column, RawTable

EDGE = 5  # columns at either end that may be ids or labels without a telling name
_FEW_WHOLE = 24  # columns of whole numbers; more are counts, as of words or genes
_MOST_FOLDS = 20
_FEWEST_OF_A_SERIES = 3


def given_roles(table: RawTable, asked: Request, has_second_table: bool = False) -> dict[int, str]:
    """The roles that the options give, and else those of the precedent, by column index."""
    options = asked.options
    pairs = [  # those that the table lacks may be a second table's
        (key, role)
        for key, role in ((options.groups, "group"), (options.given_split, "split"))
        if isinstance(key, str | int) and key not in (NONE, NAMES) and table.places_of(key)
    ]
    pairs += [
        pair for pair in (options.roles or {}).items() if not has_second_table or table.places_of(pair[0])
    ]
    pairs += [(options.bag_column, "bag")] if options.bag_column is not None else []
    pairs += [(key, "label") for key in options.label_columns] if options.labels is None else []
    roles = {column.index: role for key, role in pairs for column in table.find(key)}
    for role in ROLES.keys() - SHARED_ROLES:
        if len(holders := [table.columns[index] for index in roles if roles[index] == role]) > 1:
            raise NeedsChoice(f"Only one column can have the role {role!r}, not {listed(map(str, holders))}.")
    taken = set(roles.values()) - set(FEATURE_ROLES) | ({"group"} if options.groups is not None else set())
    earlier = {name_key(key): role for key, role in asked.recipe.get("columns", {}).items()}
    is_alike = asked.recipe.get("n_columns") == len(table.columns)
    for column in table.columns if earlier else ():
        # Without a name of its own, a column is known only by its place in a table of the same width.
        if (role := earlier.get(name_key(column.key), "")) and (is_alike or column.key == column.name):
            roles.setdefault(column.index, "ignore" if role in taken else role)
    return roles


class Roles:
    """`of` holds the roles settled so far, by column index. Columns that never get one are features."""

    def __init__(self, table: RawTable, asked: Request, has_second_table: bool) -> None:
        self.table, self.asked, self.options = table, asked, asked.options
        self.of = given_roles(table, asked, has_second_table)
        self.given = set(self.of)
        for index, role in table.declared.items():
            if role == "feature" or role not in self.of.values():
                self.of.setdefault(index, role)
        named = [column.name for column in table.columns if hint_of(column.name).kind != "index"]
        self.is_anonymous = not named or are_placeholders(named)
        self._stems = Counter(name.rstrip("0123456789") for name in named)
        self.hints = [self._hint(column) for column in table.columns]
        self.guessed: list[Column] = []
        self._facts: dict[int, Fact | None] = {}

    def having(self, role: str) -> list[Column]:
        return [column for column in self.table.columns if self.of.get(column.index, "feature") == role]

    def only(self, role: str) -> Column | None:
        return next((self.table.columns[index] for index, held in self.of.items() if held == role), None)

    def column_named(self, key: str) -> Column:
        return self.table.find(key)[0]

    def open_columns(self, *kinds: str) -> list[Column]:
        """The columns without a role yet; if kinds are given, those whose names hint at one of them."""
        pairs = zip(self.table.columns, self.hints, strict=True)
        return [col for col, hint in pairs if col.index not in self.of and (not kinds or hint.kind in kinds)]

    def assign(self, column: Column, role: str, by_values: bool = False) -> None:
        """Give the role if it is free. A second id is ignored, and so stays out of the features."""
        is_free = role in SHARED_ROLES or role not in self.of.values()
        self.of[column.index] = role if is_free else "ignore"
        if by_values and is_free:
            self.guessed.append(column)

    def fact(self, column: Column) -> Fact | None:
        """What the column says of each bag; None if it varies within one, or there are no bags."""
        if column.index not in self._facts:
            self._facts[column.index], bag = None, self.only("bag")
            if bag and evidence.may_describe(column, bag):
                with suppress(evidence.VariesInBag):
                    self._facts[column.index] = evidence.fact_of(column, bag)
        return self._facts[column.index]

    def stands_apart(self, column: Column) -> bool:
        """Whether a column of numbers may be an id or a label. Only among many does its place count."""
        return min(column.index, len(self.table.columns) - 1 - column.index) < EDGE or self._has_few_whole

    @cached_property
    def _has_few_whole(self) -> bool:
        plain = (col for col in self.table.columns if not self._is_of_a_series(col) and not col.is_fractional)
        return not self.is_anonymous and sum(not column.is_text for column in plain) <= _FEW_WHOLE

    def _is_of_a_series(self, column: Column) -> bool:
        return (
            column.name[-1:].isdigit()
            and self._stems[column.name.rstrip("0123456789")] >= _FEWEST_OF_A_SERIES
        )

    def _hint(self, column: Column) -> Hint:
        """What a column's name suggests, if its values bear that out. "numbered" is any plain feature."""
        is_few_words = column.is_spelled and column.is_text and column.n_values <= _MOST_FOLDS
        if is_few_words and names_parts(column.spellings):
            return Hint("split", True)
        hint = hint_of(column.name)
        if hint.kind == "index":  # pandas and R leave the first column of row numbers without a name
            is_nameless = not column.name and (column.index > 1 or not self.table.names)
        else:
            is_nameless = self.is_anonymous or (hint.kind == "numbered" and not self._is_of_a_series(column))
        if is_nameless:
            return Hint()
        return hint if self._bears_out(hint, column) else Hint("numbered")

    def _bears_out(self, hint: Hint, column: Column) -> bool:
        if hint.kind in ("", "numbered", "feature", "bag", "x", "y", "label", "bag_label", "instance_label"):
            return True
        if hint.kind == "split":  # and not hours of training, or a fold change
            most = 3 if part_of(column.name) else _MOST_FOLDS
            return not column.is_fractional and column.n_values <= most
        if column.is_fractional and hint.kind != "outcome":  # ids such as 1.10 pass for measurements
            names_bags = (
                column.is_spelled and hint.kind in ("unit", "group") and evidence.comes_in_runs(column)
            )
            return column.is_spelled and (hint.is_sure or names_bags)
        return hint.kind != "covariate" and (hint.is_sure or column.is_text or self.stands_apart(column))


def which_role(column: Column, finding: str, role: str) -> NeedsChoice:
    name = ROLES[role].lower()
    answers = {f"It is the {name}": role, "It is a feature": "feature", "Ignore it": "ignore"}
    return NeedsChoice(
        f"{str(column)[0].upper()}{str(column)[1:]} {finding}, so it could be the {name} or a feature.",
        f"Give {role_setting(column.key, role)}, or the role 'feature' or 'ignore'.",
        {text: {"roles": {column.key: answer}} for text, answer in answers.items()},
    )
