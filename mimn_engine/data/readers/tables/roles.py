"""The roles of a table's columns while they are being worked out."""

from mimn_engine.data.options import NAMES, NONE, ROLES, SHARED_ROLES, LoadOptions
from mimn_engine.data.questions import NeedsChoice, listed
from mimn_engine.data.readers.column_names import Hint, are_placeholders, hint_of
from mimn_engine.data.readers.study.given_split import names_parts, part_of
from mimn_engine.data.readers.tables.evidence import comes_in_runs
from mimn_engine.data.readers.tables.table import Column, RawTable

EDGE = 5  # columns at either end that may be ids or labels without a telling name
_MOST_FOLDS = 20


def given_roles(table: RawTable, options: LoadOptions) -> dict[int, str]:
    pairs = list((options.roles or {}).items())
    if options.bag_column is not None:
        pairs.append((options.bag_column, "bag"))
    for key, role in ((options.groups, "group"), (options.given_split, "split")):
        if isinstance(key, str | int) and key not in (NONE, NAMES) and table.places_of(key):
            pairs.append((key, role))  # otherwise it is a label table's column
    if options.label_column is not None and options.labels is None:  # else it names the other table's column
        pairs.append((options.label_column, "label"))
    roles = {column.index: role for key, role in pairs for column in table.find(key)}
    for role in ROLES.keys() - SHARED_ROLES:
        if len(holders := [table.columns[index] for index in roles if roles[index] == role]) > 1:
            raise NeedsChoice(f"Only one column can have the role {role!r}, not {listed(map(str, holders))}.")
    return roles


class Roles:
    """`of` holds the roles settled so far, by column index. Columns that never get one are features."""

    def __init__(self, table: RawTable, options: LoadOptions) -> None:
        self.table = table
        self.of = given_roles(table, options)
        self.given = set(self.of)
        for index, role in table.declared.items():
            if role == "feature" or role not in self.of.values():
                self.of.setdefault(index, role)
        named = [column.name for column in table.columns if hint_of(column.name).kind != "index"]
        self.is_anonymous = not named or are_placeholders(named)
        self.hints = [self._hint(column) for column in table.columns]
        self.guessed: list[Column] = []

    def having(self, role: str) -> list[Column]:
        return [column for column in self.table.columns if self.of.get(column.index, "feature") == role]

    def only(self, role: str) -> Column | None:
        return next((self.table.columns[index] for index, held in self.of.items() if held == role), None)

    def open_columns(self, *kinds: str) -> list[Column]:
        """The columns without a role yet; if kinds are given, those whose names hint at one of them."""
        pairs = zip(self.table.columns, self.hints, strict=True)
        return [col for col, hint in pairs if col.index not in self.of and (not kinds or hint.kind in kinds)]

    def assign(self, column: Column, role: str, by_values: bool = False) -> None:
        """Give the role if it is free. A second id or label is ignored, and so stays out of the features."""
        is_free = role in SHARED_ROLES or role not in self.of.values()
        self.of[column.index] = role if is_free else "ignore"
        if by_values and is_free:
            self.guessed.append(column)

    def _hint(self, column: Column) -> Hint:
        if (
            column.is_spelled
            and column.is_text
            and column.n_values <= _MOST_FOLDS
            and names_parts(column.spellings)
        ):
            return Hint("split", True)
        if self.is_anonymous and (not self.table.names or hint_of(column.name).kind != "index"):
            return Hint()
        hint = hint_of(column.name)
        if hint.kind == "index" and not column.name and column.index > 1:
            return Hint()
        if hint.kind == "covariate":
            return Hint("numbered")
        if hint.kind == "split" and part_of(column.name) and column.n_values > 3:  # hours of training, say
            return Hint("numbered")
        if hint.kind == "split" and not column.is_fractional and column.n_values <= _MOST_FOLDS:
            return hint
        if hint.kind in ("", "numbered", "feature", "bag", "x", "y", "label", "bag_label"):
            return hint
        is_id = column.is_spelled and (
            hint.is_sure or (hint.kind in ("unit", "group") and comes_in_runs(column))
        )
        if column.is_fractional and not is_id:
            return Hint("numbered")
        return hint if hint.is_sure or column.is_text or self.is_at_edge(column) else Hint("numbered")

    def is_at_edge(self, column: Column) -> bool:
        return min(column.index, len(self.table.columns) - 1 - column.index) < EDGE
