"""Second tables joined to the bags and to each other, on whatever key they share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimn_engine.data.options import name_key
from mimn_engine.data.questions import NeedsChoice, listed, quoted, setting
from mimn_engine.data.readers.cells import is_numeral
from mimn_engine.data.readers.column_names import hint_of
from mimn_engine.data.readers.reading import Fact, Reading, errors_named
from mimn_engine.data.readers.rows import classes_of
from mimn_engine.data.readers.second_tables.label_table import LabelTable, cell_text, is_group, is_part_flag
from mimn_engine.data.readers.second_tables.name_matching import match_beginnings, match_ids, match_names
from mimn_engine.data.readers.study.given_split import part_in
from mimn_engine.data.readers.study.grouping import column_fact
from mimn_engine.data.readers.tables.assembly import bag_labels, bag_texts
from mimn_engine.data.readers.tables.label_search import LABEL_HINTS, one_label
from mimn_engine.data.readers.tables.table import Column
from mimn_engine.data.summary import counted
from mimn_engine.errors import MimnError

_GIVEN_GROUPS = "given groups"
# How sure a key is, from the least. Numbered bags also match a column that merely counts rows or years.
_LABELS, _ROW_NUMBERS, _BEGINNINGS, _SAME_IDS, _PATIENTS_AS_BAGS, _ANY_NAME, _SAME_NAME, _BAG_NAME = range(8)


@dataclass
class _Join:
    table: LabelTable
    key: Column
    codes: np.ndarray  # per bag, its value's number in the key, or -1
    sureness: int
    through: str = ""  # the fact that the key matches, if not the bags' names

    @property
    def merit(self) -> tuple[bool, int, int]:
        count = int((self.codes >= 0).sum())
        return count > 0, self.sureness, count


def joined_labels(bag_ids: list[str], reading: Reading, found: list[LabelTable]) -> dict[str, Any]:
    """Add what the tables know to the facts, and give the data set's fields for the labels, if any.

    The tables are those of the options `labels` and `groups`, and those `found` beside the bags.
    """
    labels, groups = reading.options.labels, _table_of_groups(bag_ids, reading)
    given = None if labels is None else LabelTable(labels, reading)
    joins = _joined([table for table in (groups, given, *found) if table], bag_ids, reading)
    required = [groups, given] + [table for table in found if table.is_named_for_labels and not given]
    for table in required:
        if table and table not in joins and (table in (groups, given) or not joins):
            first = _by_names(table, bag_ids, reading).key
            raise MimnError(
                f"No name in {table.name} matches a bag. The bags are {listed(map(quoted, bag_ids), 3)}; the "
                f"table starts with {listed(map(quoted, first.spellings), 3)}. Use the same names in both."
            )
    links = {join.through for join in joins.values()}
    if groups:
        _take_groups(joins.pop(groups), links, reading)
    sources = _label_sources([joins[given]] if given else list(joins.values()), links, reading)
    if not sources:
        return {}
    if not given:
        reading.notices.append(f"The labels come from {listed(join.table.name for join, _ in sources)}.")
    return _labels(sources, reading)


def _table_of_groups(bag_ids: list[str], reading: Reading) -> LabelTable | None:
    """Unless `groups` names a column, or lists a group for each bag."""
    groups = reading.options.groups
    if not reading.options.has_table_of_groups:
        return None
    if isinstance(groups, str | Path | Mapping | pd.Series | pd.DataFrame):
        return LabelTable(groups, reading, "group")
    if not isinstance(groups, list | tuple | np.ndarray) or np.array(groups, object).shape != (len(bag_ids),):
        raise MimnError(
            f"groups must be a column, a table, or a group for each of the {len(bag_ids):,} bags."
        )
    reading.facts[_GIVEN_GROUPS] = Fact("the given groups", list(map(cell_text, groups)))
    reading.options = replace(reading.options, groups=_GIVEN_GROUPS)
    return None


def _take_groups(join: _Join, links: set[str], reading: Reading) -> None:
    others = [
        col
        for col in join.table.others(join.key)
        if col.key in reading.facts and hint_of(col.name).kind != "index"
    ]
    likely = [column for column in others if is_group(column) or column.key in links] or others
    if len(likely) != 1:
        raise MimnError(
            f"{join.table.name} needs one column of groups beside the bags' names. Call it `patient`."
        )
    reading.options = replace(reading.options, groups=likely[0].key)


def _joined(tables: list[LabelTable], bag_ids: list[str], reading: Reading) -> dict[LabelTable, _Join]:
    """The surest first, since what it tells of the bags may be the key of another."""
    direct = {table: _by_names(table, bag_ids, reading) for table in tables}
    joins: dict[LabelTable, _Join] = {}
    while direct:
        possible = [
            each
            for table, join in direct.items()
            for each in (join, *(_by_facts(table, reading) if join.merit[:2] < (True, _BAG_NAME) else ()))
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


def _by_names(table: LabelTable, bag_ids: list[str], reading: Reading) -> _Join:
    def sureness(column: Column) -> int:
        kind = hint_of(column.name).kind if table.table.names else ""
        if kind in ("bag", "unit") or name_key(column.key) == name_key(reading.bag_column):
            return _BAG_NAME
        if kind == "index" and not column.is_text:
            return _ROW_NUMBERS
        return _LABELS if kind in LABEL_HINTS else _PATIENTS_AS_BAGS if is_group(column) else _ANY_NAME

    columns = table.table.columns
    joins = [_Join(table, col, match_names(bag_ids, col.spellings), sureness(col)) for col in columns]
    best = max(joins, key=lambda join: join.merit)
    if best.sureness > _BEGINNINGS and best.merit[2] == len(bag_ids):
        return best
    # A table of patients leaves most slides unmatched, or matches only those named just as their patient.
    for join in joins:
        is_key = join.sureness > _ROW_NUMBERS and 2 * join.key.n_values > table.table.n_rows
        if (
            is_key
            and (join is best or best.merit[:2] < (True, _BEGINNINGS))
            and not (join.merit[0] and join.sureness == _BAG_NAME)
        ):
            codes = np.where(join.codes < 0, match_beginnings(bag_ids, join.key.spellings), join.codes)
            if (codes >= 0).sum() > best.merit[2]:
                best = _Join(table, join.key, codes, _BEGINNINGS)
    return best


def _by_facts(table: LabelTable, reading: Reading) -> list[_Join]:
    joins = []
    for column in table.table.columns:
        if 2 * column.n_values <= table.table.n_rows and not is_group(column):
            continue  # it describes the rows, and does not name them
        for name, fact in reading.facts.items():
            is_same = name_key(name) == name_key(column.key) or (
                is_group(column) and hint_of(name).kind == "group"
            )
            is_same &= hint_of(name).kind not in (*LABEL_HINTS, "index", "split", "covariate")
            if is_same or (column.n_values > 2 and not any(map(is_numeral, column.spellings[:20]))):
                codes = match_ids(fact.if_filled or fact.texts, column.spellings)
                joins.append(_Join(table, column, codes, _SAME_NAME if is_same else _SAME_IDS, name))
    return joins


def _add_facts(join: _Join, reading: Reading) -> None:
    table, matched = join.table, join.codes[join.codes >= 0]
    is_shared = len(np.unique(matched)) < len(matched)
    found: dict[str, Fact] = {}
    for column in table.others(join.key) + [join.key] * (is_shared and not join.through):
        try:
            fact = column_fact(f"{column} of {table.name}", bag_texts(column, join.key, "group"))
        except NeedsChoice as question:
            if is_group(column):  # the question's advice is about roles, which only the bags' own table has
                raise NeedsChoice(question.problem) from None
            continue
        if hint_of(column.name).kind != "index" or column is join.key:
            found[column.key] = replace(fact, place="flags" if is_part_flag(column) else "label table")
    if table.path and (part := part_in(table.path.stem)[0]):
        found["table names"] = Fact("the names of the tables", [part] * join.key.n_values)
    for name, fact in found.items():
        _add(name, fact.at(join.codes.tolist()), f"{name} ({table.name})", reading)
    if is_shared and (name := join.through or join.key.key) in reading.facts:
        reading.given_roles.setdefault("group", name)  # bags that share a row share its label


def _add(name: str, fact: Fact, other_name: str, reading: Reading) -> None:
    """Tables may each tell of some of the bags. Where they disagree, as folds do, both are kept."""
    if (held := reading.facts.get(name)) is None:
        reading.facts[name] = fact
    elif all(not (old and new) or old == new for old, new in zip(held.texts, fact.texts, strict=True)):
        texts = [old or new for old, new in zip(held.texts, fact.texts, strict=True)]
        reading.facts[name] = held if texts == held.texts else Fact(held.title, texts, held.place)
    else:
        reading.facts[other_name] = fact


def _label_sources(joins: list[_Join], links: set[str], reading: Reading) -> list[tuple[_Join, Column]]:
    wanted, is_given = reading.options.label_column, reading.options.labels is not None
    joins = [join for join in joins if join.table.is_named_for_labels] or joins
    reading.label_columns = list(
        dict.fromkeys(col.key for join in joins for col in join.table.others(join.key))
    )
    if wanted is None:
        offers = [(join, join.table.label_candidates(join.key, links)) for join in joins]
    else:
        offers = [
            (join, [join.table.table.columns[at] for at in join.table.table.places_of(wanted)[:1]])
            for join in joins
        ]
    offers = [(join, columns) for join, columns in offers if columns]
    if not offers and joins and (wanted is not None or is_given or joins[0].table.is_named_for_labels):
        with errors_named(joins[0].table.name):
            if wanted is not None:
                joins[0].table.table.find(wanted)
            raise NeedsChoice(
                "No column holds labels.", f"Add one, or name it with {setting('label_column')}."
            )
    if len({tuple(name_key(column.key) for column in columns) for _, columns in offers}) > 1:
        raise _which_table([join for join, _ in offers])
    sources = []
    for join, columns in offers:
        with errors_named(join.table.name):
            sources.append((join, one_label(columns)))
    return sources


def _which_table(joins: list[_Join]) -> NeedsChoice:
    return NeedsChoice(
        f"More than one table could hold the labels: {listed(quoted(join.table.name) for join in joins)}.",
        f"Give the right one as {setting('labels')}.",
        {f"Labels are in {quoted(join.table.name)}": {"labels": str(join.table.path)} for join in joins},
    )


def _labels(sources: list[tuple[_Join, Column]], reading: Reading) -> dict[str, Any]:
    """Several tables, such as one for each class, must agree wherever they overlap."""
    texts = []
    absent: dict[str, int] = {}
    for join, label in sources:
        with errors_named(join.table.name):
            try:
                labels, names = bag_labels(label, join.key, reading)
            except NeedsChoice as question:
                raise NeedsChoice(question.problem) from None
        texts.append(np.array([*names, ""])[np.append(labels, -1)[join.codes]])
        absent |= {
            join.key.spellings[code]: 0 for code in np.setdiff1d(np.arange(join.key.n_values), join.codes)
        }
        reading.facts.pop(label.key, None)
    codes, names = classes_of(np.concatenate(texts), literal=True)
    each = codes.reshape(len(sources), -1)
    labels, tables = each.max(axis=0), listed(join.table.name for join, _ in sources)
    if ((each != labels) & (each >= 0)).any():
        raise _which_table([join for join, _ in sources])
    if (labels < 0).all():
        raise MimnError(f"{tables} names the bags but gives none a label. Fill in the labels.")
    if absent:
        reading.notices.append(
            f"In {tables} but not among the bags: {counted(len(absent), 'name')} "
            f"({listed(map(quoted, absent), 20)})."
        )
    return {"labels": labels, "class_names": tuple(names)}
