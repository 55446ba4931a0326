"""A second table, with a row for each bag or patient: its labels, and what else it knows."""

import csv
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimn_engine.data.options import LoadOptions
from mimn_engine.data.questions import NeedsChoice
from mimn_engine.data.readers.bag_facts.given_split import part_in
from mimn_engine.data.readers.cells import is_missing, words_of
from mimn_engine.data.readers.column_names import LABEL_HINTS, hint_of
from mimn_engine.data.readers.delimited import read_delimited
from mimn_engine.data.readers.facts import Fact
from mimn_engine.data.readers.file_errors import damage_reported, errors_named
from mimn_engine.data.readers.formats import format_of
from mimn_engine.data.readers.reading import Reading, Request
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.table import Column, RawTable
from mimn_engine.data.readers.text import next_line, open_text
from mimn_engine.errors import MimnError

_TOP_LINES = 20


class LabelTable:
    """Read before the bags, so that a mistake in it shows at once and unlabelled slides are never loaded."""

    def __init__(self, source: Any, reading: Reading, holds: str = "label") -> None:
        """`source` is a path, a DataFrame, or a Series or dict of what it `holds`."""
        self.path = Path(source).expanduser() if isinstance(source, str | Path) else None
        self.name = self.path.name if self.path else f"the {holds} table"
        with errors_named(self.name):
            self.table = _stacked(read_second_table(self.path or source, reading.options.encoding, holds))

    @property
    def is_named_for_labels(self) -> bool:
        return self.path is not None and "label" in self.name.casefold()

    @property
    def holds_predictions(self) -> bool:
        return any(hint_of(column.name).kind == "prediction" for column in self.table.columns)

    def others(self, key: Column) -> list[Column]:
        return [column for column in self.table.columns if column is not key and not column.is_empty]

    def facts(self, key: Column) -> dict[str, Fact]:
        """By name, what each column says of each value of the key. Those that give one two are left out."""
        found = {}
        for column in [*self.others(key), key]:
            try:
                fact = evidence.fact_of(column, key)
            except evidence.VariesInBag as conflict:
                if is_group(column) or hint_of(column.name).kind in LABEL_HINTS[:2]:
                    raise NeedsChoice(f"{conflict} Correct it.") from None
                continue
            place: Any = "flags" if is_part_flag(column) else "table"
            found[column.key] = replace(fact, title=f"{column} of {self.name}", place=place)
        return found


def is_group(column: Column) -> bool:
    hint = hint_of(column.name)
    return hint.kind == "group" and (hint.is_sure or column.name.casefold() != "group" or column.n_values > 2)


def is_part_flag(column: Column) -> bool:
    """One of the columns `train`, `val` and `test` that say yes or no for each bag."""
    flags = [other for other in column.table.columns if part_in(other.name)[0] and not part_in(other.name)[1]]
    return len(flags) > 1 and column in flags and evidence.class_count(column) <= 2


def read_second_table(source: Any, encoding: str | None, holds: str) -> RawTable:
    """Read a table of labels, groups or marks, with every cell as it is written."""
    if isinstance(source, Mapping | pd.Series):
        source = pd.Series(source).rename(holds).rename_axis("bag").reset_index()
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    if not isinstance(source, Path):
        raise MimnError(f"{holds}s must be a table's path, a DataFrame, or a dict from bag ids to {holds}s.")
    reading = Reading(Request(LoadOptions(encoding=encoding)))
    if (kind := format_of(source)) == "workbook":
        from mimn_engine.data.readers.workbook import read_workbook  # openpyxl is slow to import

        return read_workbook(source, reading, keep_spelling=True)
    if kind != "delimited":
        raise MimnError(f"A table of {holds}s must be a .csv or .xlsx file. Save it as one.")
    return _ragged(source, reading) or read_delimited(source, reading, keep_spelling=True)


def _ragged(path: Path, reading: Reading) -> RawTable | None:
    """Lines of an id and any number of labels: below a header such as `bag_id, [labels]`, or all numbers."""
    with open_text(path, reading) as file:
        lines = list(filter(str.strip, iter(partial(next_line, file), "")))
    separator = max(",;\t ", key="".join(lines[:_TOP_LINES]).count)
    with damage_reported("table"):
        rows = [list(filter(None, map(str.strip, row))) for row in csv.reader(lines, delimiter=separator)]
    rows = list(filter(None, rows)) or [[""]]
    has_header = len(rows[0]) == 2 and words_of(rows[0][1])[-1:] == ["labels"]
    key, body = (rows[0][0], rows[1:]) if has_header else ("bag", rows)
    lengths, separators = set(map(len, body)), {line.strip().count(separator) for line in lines}
    is_ragged = has_header or (len(separators) > 1 and all(map(str.isdecimal, chain(*body))))
    if not is_ragged or max(lengths, default=0) <= 2 or len(lines[0].split(separator)) > len(rows[0]):
        return None
    lists = [";".join(row[1:]) or "none" for row in body]
    return RawTable.of_texts([key, "labels"], [[row[0] for row in body], lists])


def _from_frame(frame: pd.DataFrame) -> RawTable:
    if not isinstance(frame.index, pd.RangeIndex) or frame.shape[1] == 1:
        frame = frame.reset_index(allow_duplicates=True)
    if frame.empty:
        raise MimnError("It has no rows.")
    cells = frame.astype(object).where(frame.notna(), "").map(cell_text).to_numpy(object)
    return RawTable.of_texts([str(name) for name in frame.columns], cells.T.tolist())


def cell_text(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _stacked(table: RawTable) -> RawTable:
    """Lists side by side, such as `train`, `train_label`, `test` and `test_label`, as one with a split."""
    lists: dict[str, dict[str, Column]] = {}
    for column in table.columns:
        if (found := part_in(column.name))[0]:
            lists.setdefault(found[0], {})[found[1] or "bag"] = column
    rest = [col for col in table.columns if not part_in(col.name)[0] and hint_of(col.name).kind != "index"]
    if len(lists) < 2 or rest or (_has_row_names(table) and any(map(is_part_flag, table.columns))):
        return table
    names = list(dict.fromkeys(name for columns in lists.values() for name in columns))
    rows = [
        [*cells, part]
        for part, columns in lists.items()
        for row in range(table.n_rows)
        if not all(
            map(is_missing, cells := [columns[name].cell(row) if name in columns else "" for name in names])
        )
    ]
    if not rows:
        return table
    columns = [[cell.removesuffix(".0") for cell in cells] for cells in zip(*rows, strict=True)]
    return RawTable.of_texts([*names, "split"], columns)


def _has_row_names(table: RawTable) -> bool:
    first = table.columns[0]
    return not part_in(first.name)[0] and not np.array_equal(first.numbers, np.arange(table.n_rows))
