"""Excel workbooks. A sheet is written out as text, so that it is read by the same rules as a CSV file."""

import csv
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries

from mimn_engine.data.readers.archives import check_unpacked_size
from mimn_engine.data.readers.cells import is_numeral
from mimn_engine.data.readers.delimited import read_delimited
from mimn_engine.data.readers.file_errors import damage_reported
from mimn_engine.data.readers.reading import Preview, Reading
from mimn_engine.data.readers.tables.table import RawTable
from mimn_engine.progress import report

_MOST_ROWS = 1 << 20  # Excel's own limit
_TOP_ROWS = 100
_MERGED = re.compile(rb"mergeCell ref=\"([A-Z]+\d+:[A-Z]+\d+)\"")


def read_workbook(path: Path, reading: Reading, keep_spelling: bool = False) -> RawTable:
    check_unpacked_size(path)
    with TemporaryDirectory() as folder:
        text = Path(folder) / path.name
        # Given a path, openpyxl would judge it by its suffix.
        with damage_reported("workbook"), warnings.catch_warnings(), path.open("rb") as file:
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which are not read
            book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            filled = [
                name
                for name, sheet in sheets.items()
                if len(sheets) == 1 or _holds_table(sheet, keep_spelling)
            ]
            if keep_spelling:  # the labels may share a workbook with the bags
                filled = [name for name in filled if "label" in name.casefold()] or filled
            _write_text(sheets[reading.choose_sheet(list(sheets), filled, "sheet")], text)
        reading.preview.offer("header")
        # The text's separator and encoding are ours, and nothing for the dialog to offer.
        as_text = replace(reading.with_options(separator=",", encoding="utf-8"), preview=Preview())
        return read_delimited(text, as_text, keep_spelling)


def _rows(sheet: Any) -> Iterator[list]:
    sheet.reset_dimensions()  # some programs state a wrong size, and openpyxl would stop there
    for row in islice(sheet.iter_rows(values_only=True), _MOST_ROWS):
        cells = list(row)
        while cells and cells[-1] is None:
            cells.pop()
        yield cells


def _unmerged(sheet: Any) -> Iterator[list]:
    """The rows, with a cell that is merged downwards repeated in each that holds anything else."""
    spans, held = _merged_downwards(sheet), {}
    for number, row in enumerate(_rows(sheet), 1):
        for column, last in spans.get(number, ()):
            held[column] = last, row[column] if column < len(row) else None
        held = {column: span for column, span in held.items() if number <= span[0]}
        for column, (_, value) in held.items() if row else ():
            row += [None] * (column + 1 - len(row))
            row[column] = value
        yield row


def _merged_downwards(sheet: Any) -> dict[int, set[tuple[int, int]]]:
    """The sheet's merged cells by first row, as column and last row. Read-only openpyxl lists none."""
    spans: dict[int, set[tuple[int, int]]] = {}
    with sheet._get_source() as source:
        text = b""
        while part := source.read(1 << 20):
            report()
            text = text[-64:] + part
            for left, top, _, bottom in (range_boundaries(found.decode()) for found in _MERGED.findall(text)):
                if bottom > top:
                    spans.setdefault(top, set()).add((left - 1, bottom))
    return spans


def _holds_table(sheet: Any, is_label_table: bool) -> bool:
    """Unlike a sheet of notes, data has several rows of several cells, with numbers among them."""
    rows = [row for row in islice(_rows(sheet), _TOP_ROWS) if len(row) - row.count(None) > 1]
    numeric = [row for row in rows if is_label_table or any(is_numeral(str(cell)) for cell in row)]
    return len(numeric) > 1 and sheet.sheet_state == "visible"


def _write_text(sheet: Any, path: Path) -> None:
    stated_rows, width = sheet.max_row, 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for number, row in enumerate(_unmerged(sheet)):
            report(min(1, number / stated_rows) if stated_rows else None, "Reading the sheet")
            width = max(width, len(row))
            writer.writerow(row and row + [None] * (width - len(row)))
