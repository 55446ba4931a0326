"""A table of text: which column holds it, and whether each row is an instance or a document."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from mimn_engine.data.names import distinct
from mimn_engine.data.options import FEATURE_ROLES
from mimn_engine.data.questions import NeedsChoice, NoBags, listed, role_setting, setting
from mimn_engine.data.readers.column_names import LABEL_HINTS, hint_of
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.sentences import bags_of_sentences, sentences_of, split_documents
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.bag_search import find_bag
from mimn_engine.data.readers.tables.features import text_role
from mimn_engine.data.readers.tables.roles import Roles
from mimn_engine.data.readers.tables.table import Column, RawTable
from mimn_engine.data.summary import counted
from mimn_engine.data.words import are_prose
from mimn_engine.errors import MimnError

_SAMPLED = 100  # cells that speak for their column
_ID_HINTS = ("bag", "unit", "id", "index")


def with_text(table: RawTable, reading: Reading) -> RawTable:
    """The table with a row for each instance, and its text as the source of features; or else as it is.

    A column of prose is taken if it is given the role "text", or if no other describes the instances.
    """
    roles = Roles(table, reading.asked, has_second_table=True)
    prose = [column for column in roles.open_columns() if column.is_spelled and are_prose(_sample(column))]
    reading.found.text_columns = [column.key for column in prose]
    given = roles.only("text")
    if (text := given or max(prose, key=lambda column: sum(map(len, _sample(column))), default=None)) is None:
        return table
    roles.of[text.index], wanted = "text", reading.options.text_rows
    are_long = 2 * sum(len(sentences_of(cell)) > 1 for cell in _sample(text)) >= len(_sample(text))
    try:
        bag = _bag_of_rows(roles, may_be_documents=wanted == "documents" or (are_long and not wanted))
    except NoBags:
        if not given or wanted:
            return table
        bag = None
    except NeedsChoice:
        if any(not column.is_text for column in roles.open_columns()):
            return table  # the text may be a remark, and the search for roles asks again
        table.show_in(reading.preview)
        raise
    if bag is not None:
        bag.fill_down()
    has_long_bags = bag is not None and evidence.repeats(bag)
    if not (given or wanted or _is_the_data(text, roles, bag)):
        return table
    if wanted is None and are_long and bag is not None and has_long_bags:
        _ask_unless_named(bag, text, roles, reading)
    is_split = wanted == "documents" or (wanted is None and not has_long_bags)
    reading.preview.offer("text_rows")
    reading.preview.taken["text_rows"] = "documents" if is_split else "instances"
    if not given:
        reading.note(f"The text is in {text}. To take another column, give that the role 'text'.")
    if is_split:
        reading.note(
            f"Each row is a document, and its sentences are the instances. To keep rows whole, give "
            f"{setting('text_rows', 'instances')}."
        )
    return _table_of_instances(roles, text, bag, is_split, reading)


def _sample(column: Column) -> list[str]:
    rows = range(0, len(column.codes), 1 + len(column.codes) // _SAMPLED)
    return list(filter(None, map(column.cell, rows)))


def _bag_of_rows(roles: Roles, may_be_documents: bool) -> Column | None:
    """The column that names each row's bag. None if each row is a document that no column names."""
    if bag := roles.only("bag") or next(iter(roles.open_columns("bag")), None):
        return bag
    if not may_be_documents:
        return find_bag(roles)
    labels = roles.having("label") or roles.open_columns(*LABEL_HINTS[:2])
    try:
        bag = None if roles.options.text_rows else find_bag(roles)
    except NeedsChoice:
        bag = None
    # Reviews of one product differ in their labels, so the product is no bag.
    if bag and (not labels or any(map(roles.fact, labels))):
        return bag
    if bag:
        del roles.of[bag.index]
    names = [col for col in roles.open_columns("") if col.is_text and not are_prose(_sample(col))]
    names.sort(key=lambda column: column.key)  # so that the order of the columns settles no tie
    unique = (col for col in (*roles.open_columns(*_ID_HINTS), *names) if col.n_values == len(col.codes))
    return next((column for column in unique if "" not in column.spellings), None)


def _is_the_data(text: Column, roles: Roles, bag: Column | None) -> bool:
    """Whether the text is what the table is about, and no remark beside its features."""
    if 2 * np.count_nonzero(text.cells != "") <= len(text.codes):
        return False
    if bag is None or (bag.index not in roles.of and hint_of(bag.name).kind != "bag"):
        return True  # without the text, nothing would make bags of the rows
    plain = roles.open_columns("", "numbered", "feature", "covariate", "x", "y")
    features = [column for column in plain if column is not bag and _could_be_feature(column)]
    features += [roles.table.columns[index] for index, role in roles.of.items() if role in FEATURE_ROLES]
    if not evidence.repeats(bag):
        return not any(column.is_fractional for column in features)
    varying = (col for col in features if not _describes_bags(col, bag))
    return not _describes_bags(text, bag) and all(evidence.counts_rows(column, bag) for column in varying)


def _could_be_feature(column: Column) -> bool:
    return not column.is_empty and (not column.is_text or text_role(column) != "ignore")


def _describes_bags(column: Column, bag: Column) -> bool:
    """Whether it has one value in each bag."""
    try:
        return evidence.may_describe(column, bag) and bool(evidence.fact_of(column, bag))
    except evidence.VariesInBag:
        return False


def _ask_unless_named(bag: Column, text: Column, roles: Roles, reading: Reading) -> None:
    """Long texts by one author may be a bag's instances, or else bags of their own."""
    if bag.index in roles.given or hint_of(bag.name).kind in ("bag", "unit"):
        return
    roles.table.show_in(reading.preview)
    raise NeedsChoice(
        f"Most rows hold several sentences in {text}, and {bag} could group the rows into bags.",
        f"Give {setting('text_rows', 'documents')} or {setting('text_rows', 'instances')}.",
        {
            "Each row is a bag of its sentences": {"text_rows": "documents"},
            f"Rows are instances, in bags by {bag}": {"text_rows": "instances"},
        },
    )


def _table_of_instances(
    roles: Roles, text: Column, bag: Column | None, is_split: bool, reading: Reading
) -> RawTable:
    """Rows without text are left out, and a document's row is repeated for each of its sentences."""
    old, cells = roles.table, text.cells.tolist()
    pieces = split_documents(cells) if is_split else [[" ".join(cell.split())] * bool(cell) for cell in cells]
    counts = np.array(list(map(len, pieces)))
    if not counts.any():
        raise MimnError(
            f"There is no text in {text}. Give {role_setting(text.key, 'ignore')}, or fill it in."
        )
    if len(empty := np.flatnonzero(counts == 0).tolist()):
        numbers = listed(str(old.row_number(row)) for row in empty)
        reading.note(f"Left out, with no text: {counted(len(empty), 'row')} ({numbers}).")
    table = old.with_rows(rows := np.repeat(np.arange(len(counts)), counts))
    texts, piece = np.array(list(chain.from_iterable(pieces)), object), table.pieces[0]
    piece.words[text.index] = pd.factorize(texts)
    declared = {text.index: "text", len(old.columns) if bag is None else bag.index: "bag"}
    if bag is None:
        piece.words[len(old.columns)] = pd.factorize((rows + 1).astype(str).astype(object))
        table = replace(table, names=old.names and distinct([*old.names, "document"]))
    elif not is_split and bag in roles.guessed:
        del declared[bag.index]  # the search finds it again, and says that it was a guess
    others = [column for column in roles.open_columns() if column is not bag]
    if bag is not None and not is_split:
        counters = [col for col in others if not col.is_text and evidence.counts_rows(col, bag)]
        declared |= {column.index: "instance" for column in counters[:1]}
        others = [column for column in others if column in counters or _describes_bags(column, bag)]
    return replace(
        table,
        declared=declared,
        nominal=frozenset(column.index for column in others),
        own_bags=lambda order, sizes: bags_of_sentences(texts[order], sizes, reading),
    )
