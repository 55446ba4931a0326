"""A second table, with a row for each bag or patient: its labels, and what else it knows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimn_engine.data.options import LoadOptions
from mimn_engine.data.readers.cells import is_missing
from mimn_engine.data.readers.column_names import hint_of
from mimn_engine.data.readers.delimited import read_delimited
from mimn_engine.data.readers.formats import format_of
from mimn_engine.data.readers.reading import Reading, errors_named
from mimn_engine.data.readers.study.given_split import names_parts, part_in
from mimn_engine.data.readers.study.id_evidence import Sharing
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.label_search import LABEL_HINTS
from mimn_engine.data.readers.tables.table import Column, RawTable
from mimn_engine.errors import MimnError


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

    def label_candidates(self, key: Column, links: set[str], is_meant: bool) -> list[Column]:
        """`links` are the names of the columns that join this table to others.

        In a table that `is_meant` for labels, a lone column holds them however many values it has.
        """
        others = [
            column
            for column in self.others(key)
            if column.key not in links and not names_parts(column.spellings) and not is_part_flag(column)
        ]
        unnamed = [
            col for col in others if not self.table.names or hint_of(col.name).kind in ("", "numbered")
        ]
        for kind in (*LABEL_HINTS, "y"):
            if named := [column for column in others if hint_of(column.name).kind == kind]:
                is_vague = kind == "outcome" and not any(hint_of(column.name).is_sure for column in named)
                return named + [
                    column for column in unnamed if is_vague and evidence.class_count(column) == 2
                ]
        if self.holds_predictions:
            return []
        few = [column for column in unnamed if 0 < evidence.class_count(column) < max(3, key.n_values)]
        if likely := [column for column in few if not _looks_like_ids(column)]:
            return likely
        is_plain = (
            len(others) == 1
            and not is_group(others[0])
            and hint_of(others[0].name).kind not in ("split", "id")
        )
        return others if is_meant and is_plain and not _looks_like_ids(others[0]) else []


def is_group(column: Column) -> bool:
    hint = hint_of(column.name)
    return hint.kind == "group" and (hint.is_sure or column.name.casefold() != "group" or column.n_values > 2)


def is_part_flag(column: Column) -> bool:
    """One of the columns `train`, `val` and `test` that say yes or no for each bag."""
    flags = [other for other in column.table.columns if part_in(other.name)[0] and not part_in(other.name)[1]]
    return len(flags) > 1 and column in flags and evidence.class_count(column) <= 2


def _looks_like_ids(column: Column) -> bool:
    return Sharing([column.spellings[code] for code in column.codes.tolist()], None).are_no_classes


def read_second_table(source: Any, encoding: str | None, holds: str) -> RawTable:
    """With every cell as it is written."""
    if isinstance(source, Mapping | pd.Series):
        source = pd.Series(source).rename(holds).rename_axis("bag").reset_index()
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    if not isinstance(source, Path):
        raise MimnError(f"{holds}s must be a table's path, a DataFrame, or a dict from bag ids to {holds}s.")
    reading = Reading(LoadOptions(encoding=encoding))
    if (kind := format_of(source)) == "workbook":
        from mimn_engine.data.readers.workbook import read_workbook  # openpyxl is slow to import

        return read_workbook(source, reading, keep_spelling=True)
    if kind != "delimited":
        raise MimnError(f"A table of {holds}s must be a .csv or .xlsx file. Save it as one.")
    return read_delimited(source, reading, keep_spelling=True)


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
