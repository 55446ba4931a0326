"""Blocks of delimited text to the pieces of a table, on several threads."""

import csv
import io
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from packaging.version import Version

from mimn_engine.data.readers.cells import Notation, is_missing, is_numeral
from mimn_engine.data.readers.file_errors import damage_reported
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.tables.table import Piece, Words
from mimn_engine.data.readers.threads import in_parallel
from mimn_engine.errors import MimnError

_SAMPLING = 101
_STEP = 1 << 18


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    width: int
    spelled: frozenset[int]  # the columns whose spelling is kept
    notation: Notation
    names: list[str] | None = None  # a row that repeats them is dropped


class _BadRow(Exception):
    """With the row's place in its block, from 0, and what is wrong with it."""


class _Text(io.TextIOBase):
    """A line and a block as one file. pandas reads it in small steps, so the block is never copied whole."""

    def __init__(self, line: str, block: str) -> None:
        self.parts = chain([line], (block[at : at + _STEP] for at in range(0, len(block), _STEP)))

    def read(self, size: int | None = -1) -> str:
        return next(self.parts, "")


def parse_blocks(
    blocks: Iterable[str],
    dialect: Dialect,
    first_row: int,
    renumber: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> list[Piece]:
    """Each block is a run of whole rows. Empty rows are counted, then dropped.

    `renumber` turns the rows' numbers into the file's, where the blocks are not the file's own text.
    """
    pieces, size = [], 0
    try:
        for piece, n_rows in in_parallel(lambda block: _parse(block, dialect), filter(None, blocks)):
            piece.row_numbers = renumber(piece.row_numbers + first_row).astype(np.uint32)
            first_row += n_rows
            check_size(size := size + 2 * piece.numbers.nbytes, "Reading the table would take more than")
            if len(piece.row_numbers):
                pieces.append(piece)
    except _BadRow as bad:
        raise MimnError(f"Row {renumber(np.array(first_row + bad.args[0]))} {bad.args[1]}") from None
    if not pieces:
        raise MimnError("The table has no rows of data. Export it again.")
    return pieces


def _parse(block: str, dialect: Dialect) -> tuple[Piece, int]:
    frame = _frame(block, dialect)
    # Beside the spelled columns, `mixed` has those of numbers in which pandas met something else.
    mixed = {index: _factorized(frame[index]) for index, kind in frame.dtypes.items() if kind != np.float64}
    for index in mixed:
        frame.isetitem(index, np.full(len(frame), np.nan))
    words = {index: mixed.pop(index) for index in dialect.spelled}
    plain = [index for index in range(dialect.width) if index not in words]
    numbers = frame.to_numpy(np.float64).T[plain, 1:].T

    n_rows, filled = len(numbers), ~np.isnan(numbers).all(axis=1)
    for codes, spellings in (*words.values(), *mixed.values()):
        if not filled.all():
            filled |= _has_text(spellings)[codes]
    headers = _repeated_headers(words | mixed, dialect.names, n_rows)
    filled[headers] = False
    last = (words | mixed).get(dialect.width - 1)
    ends_blank = ~_has_text(last[1])[last[0]] if last else np.isnan(numbers[:, -1])
    lengths = _lengths(block, dialect, n_rows) if (ends_blank & filled).any() else None
    if not filled.all():
        numbers = numbers[filled]
        words, mixed = (
            {at: _of_rows(column, filled) for at, column in part.items()} for part in (words, mixed)
        )

    piece = Piece(numbers, np.flatnonzero(filled), words, n_headers=len(headers))
    piece.lengths = None if lengths is None else lengths[filled]
    for index, (codes, spellings) in mixed.items():
        values = dialect.notation.numbers(spellings)
        numbers[:, bisect_left(plain, index)] = values[codes]
        for code in np.flatnonzero(np.isnan(values)):
            if not is_missing(cell := spellings[code].strip()):
                piece.stray_text[index] = (int((codes == code).argmax()), cell)
                break
    return piece, n_rows


def _repeated_headers(texts: dict[int, Words], names: list[str] | None, n_rows: int) -> list[int]:
    """The rows that repeat the header, as where two files were joined."""
    worded = {at: name.casefold() for at, name in enumerate(names or ()) if name and not is_numeral(name)}
    if not worded or not worded.keys() <= texts.keys():
        return []
    same = np.ones(n_rows, bool)
    for at, name in worded.items():
        codes, spellings = texts[at]
        same &= np.array([cell.strip('\ufeff" ').casefold() == name for cell in spellings], bool)[codes]
    return np.flatnonzero(same).tolist()


def _lengths(block: str, dialect: Dialect, n_rows: int) -> np.ndarray | None:
    """pandas pads a row that ends early, so that a file cut short would pass for one with missing values."""
    if dialect.separator == " ":
        lengths = [len(line.split()) for line in block.split("\n")]
    elif '"' not in block:
        if block.count(dialect.separator) == n_rows * (dialect.width - 1):
            return None
        lengths = [line.count(dialect.separator) + 1 for line in block.split("\n")]
    else:
        with damage_reported("table"):
            lengths = list(map(len, csv.reader(io.StringIO(block), delimiter=dialect.separator)))
    return np.array(lengths[:n_rows], np.int32) if len(lengths) >= n_rows else None


def _frame(block: str, dialect: Dialect) -> pd.DataFrame:
    if (at := block.find("\0")) >= 0:  # pandas would end the cell there without a word
        raise _BadRow(block.count("\n", 0, at), "holds a zero byte, so the file is damaged. Export it again.")
    # Short rows are padded to the full width, so a block of mostly empty lines can be huge once parsed.
    if _SAMPLING * block[::_SAMPLING].count("\n") * dialect.width > 20 * len(block):
        check_size(64 * block.count("\n") * dialect.width, "Its many empty or short rows would take")
    try:
        return _read_csv(block, dialect, spare=0)
    except _BadRow:
        frame = _read_csv(block, dialect, spare=1)  # rows may end in a separator
    codes, spellings = _factorized(frame.pop(dialect.width))
    if (is_extra := _has_text(spellings)[codes]).any():
        raise _BadRow(int(is_extra.argmax()), _too_long(dialect))
    return frame


def safe_precision(text: str) -> dict[str, Any]:
    """Options with which `read_csv` survives this text. Before 3.0, an id such as 4e4924939249 crashes it."""
    is_fragile = Version(pd.__version__).major < 3
    has_long_exponent = is_fragile and any(re.search(letter + r"[-+]?\d{10}", text) for letter in "eE")
    return {"float_precision": "round_trip"} if has_long_exponent else {}


def _read_csv(block: str, dialect: Dialect, spare: int) -> pd.DataFrame:
    """A made-up first row fixes the width and the columns' types, at less cost than `dtype` does."""
    lead = ["x" if index in dialect.spelled else "0e0" for index in range(dialect.width)] + ["x"] * spare
    try:
        return pd.read_csv(
            _Text(dialect.separator.join(lead) + "\n", block),
            sep=r"\s+" if dialect.separator == " " else dialect.separator,
            header=None,
            decimal=dialect.notation.decimal,
            skipinitialspace='"' in block,  # only quotation marks need it, and it slows the parser
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            **safe_precision(block),
        )
    except pd.errors.ParserError as error:
        if long := re.search(r"fields in line (\d+)", str(error)):
            raise _BadRow(int(long[1]) - 2, _too_long(dialect)) from error
        if unclosed := re.search(r"starting at row (\d+)", str(error)):
            raise _BadRow(int(unclosed[1]) - 1, "opens a quotation that never ends. Close it.") from error
        raise _BadRow(0, f"or a later one cannot be read ({error}). Export the table again.") from error


def _too_long(dialect: Dialect) -> str:
    return (
        f"has more cells than the table's {dialect.width:,} columns. Remove the extra ones, and put quotes "
        "around any cell that holds the separator."
    )


def _factorized(column: pd.Series) -> Words:
    """A text column's codes and spellings, without the made-up first row."""
    cells = np.asarray(column.array, object)[1:]
    # Ids and labels come in runs, and comparing neighbours costs less than hashing them.
    starts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1])[: len(cells)])
    codes, values = pd.factorize(cells[starts])
    if codes.min(initial=0) < 0:  # empty cells
        codes, values = pd.factorize(np.append(values, "")[codes])
    return _compact(np.repeat(codes, np.diff(starts, append=len(cells))), values)


def _of_rows(words: Words, rows: np.ndarray) -> Words:
    return _compact(*pd.factorize(words[1][words[0][rows]]))


def _compact(codes: np.ndarray, spellings: np.ndarray) -> Words:
    return codes.astype(np.min_scalar_type(len(spellings))), spellings


def _has_text(spellings: np.ndarray) -> np.ndarray:
    return np.array([bool(cell.strip()) for cell in spellings], bool)
