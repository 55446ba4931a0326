"""The labels and groups that second tables give the bags."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimn_engine.data.classes import class_key
from mimn_engine.data.options import name_key
from mimn_engine.data.questions import NeedsChoice, listed, quoted, role_setting, setting
from mimn_engine.data.readers.bag_facts.given_split import names_parts
from mimn_engine.data.readers.bag_facts.label_choice import LabelChoice
from mimn_engine.data.readers.cells import notation_of
from mimn_engine.data.readers.column_names import Hint, hint_of
from mimn_engine.data.readers.facts import Fact
from mimn_engine.data.readers.file_errors import errors_named
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.second_tables.joining import Join, by_names, joins_of
from mimn_engine.data.readers.second_tables.label_table import LabelTable, cell_text
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.summary import counted
from mimn_engine.errors import MimnError


def join_tables(bag_ids: list[str], reading: Reading, found: list[LabelTable]) -> bool:
    """Add what the tables know to the facts, and say whether that includes the labels.

    The tables are those of the options `labels` and `groups`, and those `found` beside the bags.
    """
    labels, groups = reading.options.labels, _table_of_groups(bag_ids, reading)
    given = None if labels is None else LabelTable(_named(labels, bag_ids), reading)
    joins = joins_of([table for table in (groups, given, *found) if table], bag_ids, reading)
    reading.found.files += [table.path for table in joins if table.path]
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
    if sources:
        _take_labels(sources, reading)
    return bool(sources)


def take_lone_number(reading: Reading) -> bool:
    """Where nothing else labels the bags, a table's only column of measurements is the number to predict."""
    found = reading.found
    unnamed = (name for name in found.facts if hint_of(name).kind in ("", "numbered"))
    undecided = (name for name in unnamed if name not in (reading.options.roles or ()))
    names = [
        name for name in undecided if found.facts[name].place == "table" and found.facts[name].are_fractions
    ]
    if len(names) != 1 or reading.asked.precedent:
        return False
    found.roles[names[0]] = "label"
    reading.note(
        f"The number to predict is {found.facts[names[0]].title}. If the bags have no labels, give "
        f"{role_setting(names[0], 'ignore')}."
    )
    return True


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
    reading.found.add("given groups", Fact.of("the given groups", list(map(cell_text, groups))), "group")
    return None


def _take_groups(join: Join, links: set[str], reading: Reading) -> None:
    others = [name for name in join.names if name != join.key.key]
    likely = [name for name in others if hint_of(name).kind == "group" or name in links] or others
    if len(likely) != 1:
        raise MimnError(
            f"{join.table.name} needs one column of groups beside the bags' names. Call it `patient`."
        )
    reading.found.roles[join.names[likely[0]]] = "group"


def _label_sources(joins: list[Join], links: set[str], reading: Reading) -> list[tuple[Join, list[str]]]:
    """The tables that hold the labels, each with the names of its label columns."""
    options = reading.options
    joins = [join for join in joins if join.table.is_named_for_labels] or joins
    reading.preview.offer("label_column", (name for join in joins for name in join.facts))
    wanted = options.label_columns or [key for key, role in (options.roles or {}).items() if role == "label"]
    sources, questions = [], []
    for join in joins:
        try:
            with errors_named(join.table.name):
                sources.append((join, _label_columns(join, wanted, links, reading)))
        except NeedsChoice as question:
            questions.append((join, question))
    sources = [(join, names) for join, names in sources if names]
    opinions = {tuple(map(name_key, names)) for _, names in sources} | {each.problem for _, each in questions}
    if len(opinions) > 1:
        raise _which_table([join for join, _ in (*questions, *sources)])
    if questions:
        raise questions[0][1]
    if not sources and joins and (wanted or options.labels is not None or joins[0].table.is_named_for_labels):
        with errors_named(joins[0].table.name):
            for key in wanted:
                joins[0].table.table.find(key)
            raise NeedsChoice(
                "No column holds labels.", f"Add one, or name it with {setting('label_column')}."
            )
    return sources


def _label_columns(join: Join, wanted: list[str | int], links: set[str], reading: Reading) -> list[str]:
    """As asked, else as in the precedent, else by their names or values. `links` join tables to others."""
    table = join.table.table
    earlier = [name for name, role in reading.asked.recipe.get("columns", {}).items() if role == "label"]
    if columns := [table.columns[at] for key in wanted or earlier for at in table.places_of(key)]:
        join.facts |= {
            column.key: evidence.fact_of(column, join.key)
            for column in columns
            if column.key not in join.facts
        }
    if columns or wanted:
        return [column.key for column in columns]
    settled = {*links, *(reading.options.roles or ())}
    facts = {
        name: fact
        for name, fact in join.facts.items()
        if name not in settled and fact.place != "flags" and not names_parts(fact.spellings)
    }
    hints = {name: Hint() if hint_of(name).kind == "numbered" else hint_of(name) for name in facts}
    choice = LabelChoice(facts, hints, reading.options.target_kind == "labels")
    if (names := choice.by_name()) or join.table.holds_predictions:
        return names
    is_meant = reading.options.labels is not None or join.table.is_named_for_labels
    few = [
        name for name in choice.unnamed if len(facts[name].class_names) <= 2 or name in choice.of_many_classes
    ]
    lone = [name for name in facts if len(facts) == 1 and hints[name].kind not in ("split", "id", "group")]
    return choice.one_target(few if few or not is_meant else choice.of_numbers or lone)


def _which_table(joins: list[Join]) -> NeedsChoice:
    return NeedsChoice(
        f"More than one table could hold the labels: {listed(quoted(join.table.name) for join in joins)}.",
        f"Give the right one as {setting('labels')}.",
        {f"Labels are in {quoted(join.table.name)}": {"labels": str(join.table.path)} for join in joins},
    )


def _take_labels(sources: list[tuple[Join, list[str]]], reading: Reading) -> None:
    """Several tables, such as one for each class, must agree wherever they overlap."""
    found, options, tables = reading.found, reading.options, listed(join.table.name for join, _ in sources)
    for name in [
        *found.having("label"),
        *(join.names.get(name) for join, names in sources for name in names),
    ]:
        found.facts.pop(str(name), None)
    for at, name in enumerate(sources[0][1]):
        facts = [_for_the_bags(join, names[at], reading) for join, names in sources]
        texts = [
            list(filter(None, each)) or [""] for each in zip(*(fact.texts for fact in facts), strict=True)
        ]
        if any(len(each) > 1 and len(set(map(class_key, each))) > 1 for each in texts):
            raise _which_table([join for join, _ in sources])
        name = name if sources[0][0].table.table.names else f"{name} ({tables})"
        found.add(name, Fact.of(facts[0].title, [each[0] for each in texts], "table"), "label")
    if not any(
        found.facts[name].as_classes(options.unlabelled == "class")[1] for name in found.having("label")
    ):
        raise MimnError(f"{tables} names the bags but gives none a label. Fill in the labels.")
    if options.labels is None:
        reading.note(f"The labels come from {tables}.")
    unmatched = (
        join.key.spellings[code]
        for join, _ in sources
        for code in np.setdiff1d(np.arange(join.key.n_values), join.codes)
    )
    if absent := list(dict.fromkeys(unmatched)):
        reading.note(
            f"In {tables} but not among the bags: {counted(len(absent), 'name')} "
            f"({listed(map(quoted, absent), 20)})."
        )


def _for_the_bags(join: Join, name: str, reading: Reading) -> Fact:
    fact = join.facts[name]
    if fact.are_numbers and reading.options.target_kind != "labels":
        fact = fact.in_plain_numbers(
            notation_of([fact.spellings], join.table.table.separator, reading.options.decimal)
        )
    return fact.at(join.codes)
