"""The labels and groups that second tables give the bags."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimn_engine.data.options import name_key
from mimn_engine.data.questions import NeedsChoice, listed, quoted, setting
from mimn_engine.data.readers.column_names import hint_of
from mimn_engine.data.readers.reading import Fact, Reading, errors_named
from mimn_engine.data.readers.rows import classes_of
from mimn_engine.data.readers.second_tables.joining import Join, by_names, joins_of
from mimn_engine.data.readers.second_tables.label_table import LabelTable, cell_text, is_group
from mimn_engine.data.readers.tables.assembly import bag_labels
from mimn_engine.data.readers.tables.label_search import one_label
from mimn_engine.data.readers.tables.table import Column
from mimn_engine.data.summary import counted
from mimn_engine.errors import MimnError

_GIVEN_GROUPS = "given groups"


def joined_labels(bag_ids: list[str], reading: Reading, found: list[LabelTable]) -> dict[str, Any]:
    """Add what the tables know to the facts, and give the data set's fields for the labels, if any.

    The tables are those of the options `labels` and `groups`, and those `found` beside the bags.
    """
    labels, groups = reading.options.labels, _table_of_groups(bag_ids, reading)
    given = None if labels is None else LabelTable(_named(labels, bag_ids), reading)
    joins = joins_of([table for table in (groups, given, *found) if table], bag_ids, reading)
    reading.second_tables += [table.path for table in joins if table.path]
    named = [table for table in found if table.is_named_for_labels and not given]
    for table in (groups, given, *(named if joins.keys().isdisjoint(named) else ())):
        if table and table not in joins:
            first = by_names(table, bag_ids, reading).key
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


def _named(values: Any, bag_ids: list[str]) -> Any:
    """A Series without names counts from 0, and would miss bags that count from 1 by one place."""
    is_plain = isinstance(values, pd.Series) and values.index.equals(pd.RangeIndex(len(bag_ids)))
    if is_plain and set(map(str, values.index)) != {name.lstrip("0") or "0" for name in bag_ids}:
        return values.set_axis(bag_ids)
    return values


def _table_of_groups(bag_ids: list[str], reading: Reading) -> LabelTable | None:
    """Unless `groups` names a column, or lists a group for each bag."""
    groups = reading.options.groups
    if not reading.options.has_table_of_groups:
        return None
    if isinstance(groups, str | Path | Mapping | pd.Series | pd.DataFrame):
        return LabelTable(_named(groups, bag_ids), reading, "group")
    if not isinstance(groups, list | tuple | np.ndarray) or np.array(groups, object).shape != (len(bag_ids),):
        raise MimnError(
            f"groups must be a column, a table, or a group for each of the {len(bag_ids):,} bags."
        )
    reading.facts[_GIVEN_GROUPS] = Fact("the given groups", list(map(cell_text, groups)))
    reading.options = replace(reading.options, groups=_GIVEN_GROUPS)
    return None


def _take_groups(join: Join, links: set[str], reading: Reading) -> None:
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


def _label_sources(joins: list[Join], links: set[str], reading: Reading) -> list[tuple[Join, Column]]:
    wanted, is_given = reading.options.label_column, reading.options.labels is not None
    joins = [join for join in joins if join.table.is_named_for_labels] or joins
    reading.label_columns = list(
        dict.fromkeys(col.key for join in joins for col in join.table.others(join.key))
    )
    if wanted is None:
        offers = [
            (join, join.table.label_candidates(join.key, links, is_given or join.table.is_named_for_labels))
            for join in joins
        ]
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


def _which_table(joins: list[Join]) -> NeedsChoice:
    return NeedsChoice(
        f"More than one table could hold the labels: {listed(quoted(join.table.name) for join in joins)}.",
        f"Give the right one as {setting('labels')}.",
        {f"Labels are in {quoted(join.table.name)}": {"labels": str(join.table.path)} for join in joins},
    )


def _labels(sources: list[tuple[Join, Column]], reading: Reading) -> dict[str, Any]:
    """Several tables, such as one for each class, must agree wherever they overlap."""
    texts = []
    absent: list[str] = []
    for join, label in sources:
        with errors_named(join.table.name):
            try:
                labels, names = bag_labels(label, join.key, reading)
            except NeedsChoice as question:
                raise NeedsChoice(question.problem) from None
        texts.append(np.array([*names, ""])[np.append(labels, [-1])[join.codes]])
        absent += [
            join.key.spellings[code] for code in np.setdiff1d(np.arange(join.key.n_values), join.codes)
        ]
        reading.facts.pop(label.key, None)
    codes, names = classes_of(np.concatenate(texts), literal=True)
    each = codes.reshape(len(sources), -1)
    labels, tables = each.max(axis=0), listed(join.table.name for join, _ in sources)
    if ((each != labels) & (each >= 0)).any():
        raise _which_table([join for join, _ in sources])
    if (labels < 0).all():
        raise MimnError(f"{tables} names the bags but gives none a label. Fill in the labels.")
    if absent := list(dict.fromkeys(absent)):
        reading.notices.append(
            f"In {tables} but not among the bags: {counted(len(absent), 'name')} "
            f"({listed(map(quoted, absent), 20)})."
        )
    return {"labels": labels, "class_names": tuple(names)}
