"""Second tables joined to the bags and to each other, on whatever key they share."""

from dataclasses import dataclass, field

import numpy as np

from mimn_engine.data.classes import class_key
from mimn_engine.data.options import name_key
from mimn_engine.data.readers.bag_facts.given_split import part_in
from mimn_engine.data.readers.cells import is_numeral
from mimn_engine.data.readers.column_names import LABEL_HINTS, hint_of
from mimn_engine.data.readers.facts import Fact
from mimn_engine.data.readers.file_errors import errors_named
from mimn_engine.data.readers.reading import Findings, Reading
from mimn_engine.data.readers.second_tables.label_table import LabelTable, is_group
from mimn_engine.data.readers.second_tables.name_matching import match_beginnings, match_ids, match_names
from mimn_engine.data.readers.tables.table import Column

# How sure a key is, from the least. Numbered bags also match a column that merely counts rows or years.
_LABELS, _ROW_NUMBERS, _BEGINNINGS, _SAME_IDS, _PATIENTS, _NUMBERS, _SAME_NAME, _WORDS, _BAG_NAME = range(9)


@dataclass
class Join:
    table: LabelTable
    key: Column
    codes: np.ndarray  # per bag, its value's number in the key, or -1
    sureness: int
    through: str = ""  # the fact that the key matches, if not the bags' names
    facts: dict[str, Fact] = field(default_factory=dict)  # by column, for each value of the key
    names: dict[str, str] = field(default_factory=dict)  # by column, the name of its fact for the bags

    @property
    def count(self) -> int:
        return int((self.codes >= 0).sum())

    @property
    def merit(self) -> tuple[bool, int, int]:
        return self.count > 0, self.sureness, self.count


def joins_of(tables: list[LabelTable], bag_ids: list[str], reading: Reading) -> dict[LabelTable, Join]:
    """The surest first, since what it tells of the bags may be the key of another."""
    direct = {table: by_names(table, bag_ids, reading) for table in tables}
    joins: dict[LabelTable, Join] = {}
    while direct:
        possible = [
            each
            for table, join in direct.items()
            for each in (join, *(_by_facts(table, reading) if join.merit[:2] < (True, _WORDS) else ()))
        ]
        first = max(possible, key=lambda join: join.merit[:2]).table  # of equals, the earlier table
        best = max((join for join in possible if join.table is first), key=lambda join: join.merit)
        if not best.merit[0]:
            break
        joins[best.table] = best
        del direct[best.table]
        with errors_named(best.table.name):
            _add_facts(best, reading)
    return joins


def by_names(table: LabelTable, bag_ids: list[str], reading: Reading) -> Join:
    bag_columns = [name_key(name) for name, role in reading.found.roles.items() if role == "bag"]

    def sureness(column: Column) -> int:
        kind = hint_of(column.name).kind if table.table.names else ""
        if kind in ("bag", "unit") or name_key(column.key) in bag_columns:
            return _BAG_NAME
        if kind == "index" and not column.is_text:
            return _ROW_NUMBERS
        if kind in LABEL_HINTS:
            return _LABELS
        return _PATIENTS if is_group(column) else _WORDS if column.is_text else _NUMBERS

    joins: list[Join] = []
    for column in sorted(table.table.columns, key=sureness, reverse=True):
        joins.append(Join(table, column, match_names(bag_ids, column.spellings), sureness(column)))
        if joins[-1].count == len(bag_ids):
            break
    best = max(joins, key=lambda join: join.merit)
    if best.sureness > _BEGINNINGS and best.count:
        # A table of patients matches only those slides that are named just as their patient.
        joins = [] if best.sureness == _BAG_NAME or best.count == len(bag_ids) else [best]
    for join in joins:
        if join.sureness > _ROW_NUMBERS and 2 * join.key.n_values > table.table.n_rows:
            codes = np.where(join.codes < 0, match_beginnings(bag_ids, join.key.spellings), join.codes)
            if (codes >= 0).sum() > best.count:
                best = Join(table, join.key, codes, _BEGINNINGS)
    return best


def _by_facts(table: LabelTable, reading: Reading) -> list[Join]:
    joins = []
    for column in table.table.columns:
        if 2 * column.n_values <= table.table.n_rows and not is_group(column):
            continue  # it describes the rows, and does not name them
        for name, fact in reading.found.facts.items():
            is_same = name_key(name) == name_key(column.key) or (
                is_group(column) and hint_of(name).kind == "group"
            )
            is_same &= hint_of(name).kind not in (*LABEL_HINTS, "index", "split", "covariate")
            if is_same or (column.n_values > 2 and not any(map(is_numeral, column.spellings[:20]))):
                codes = match_ids((fact.if_filled or fact).texts, column.spellings)
                joins.append(Join(table, column, codes, _SAME_NAME if is_same else _SAME_IDS, name))
    return joins


def _add_facts(join: Join, reading: Reading) -> None:
    table, matched = join.table, join.codes[join.codes >= 0]
    is_shared = len(np.unique(matched)) < len(matched)
    join.facts = table.facts(join.key)
    key = join.facts.pop(join.key.key)
    facts = {name: fact for name, fact in join.facts.items() if hint_of(name).kind != "index"}
    facts |= {join.key.key: key} if is_shared and not join.through else {}
    if table.path and (part := part_in(table.path.stem)[0]):
        facts["table names"] = Fact.of("the names of the tables", [part] * join.key.n_values, "folder")
    for name, fact in facts.items():
        join.names[name] = _add(name, fact.at(join.codes), table, reading.found)
    shared = join.through or join.names.get(join.key.key)
    if is_shared and shared and reading.options.groups is None and not reading.found.having("group"):
        reading.found.roles.setdefault(shared, "group")  # bags that share a row share its label


def _add(name: str, fact: Fact, table: LabelTable, found: Findings) -> str:
    """Add a fact, and give its name. Tables may each tell of some bags; if they disagree, both are kept."""
    held = found.facts.get(name)
    pairs = list(zip(held.texts, fact.texts, strict=True)) if held else []
    if held and all(not (old and new) or class_key(old) == class_key(new) for old, new in pairs):
        texts = [old or new for old, new in pairs]
        found.facts[name] = held if texts == held.texts else Fact.of(held.title, texts, held.place)
        return name
    is_taken = held or name in found.feature_columns or not table.table.names
    found.facts[name := f"{name} ({table.name})" if is_taken else name] = fact
    return name
