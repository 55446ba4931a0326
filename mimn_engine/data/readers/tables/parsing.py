"""Blocks of delimited text to the pieces of a table, on several threads."""

import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mimn_engine.data.readers.cells import Notation, is_missing
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.tables.table import Piece
from mimn_engine.data.readers.threads import in_parallel
from mimn_engine.errors import MimnError


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    width: int
    spelled: frozenset[int]  # the columns whose spelling is kept
    notation: Notation


class _BadRow(Exception):
    """With the row's place in its block, from 0, and what is wrong with it."""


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
            piece.row_numbers = renumber(piece.row_numbers + first_row)
            first_row += n_rows
            check_size(size := size + 2 * piece.numbers.nbytes, "Reading the table would take more than")
            if len(piece.numbers):
                pieces.append(piece)
    except _BadRow as bad:
        raise MimnError(f"Row {renumber(np.array(first_row + bad.args[0]))} {bad.args[1]}") from None
    if not pieces:
        raise MimnError("The table has no rows of data. Export it again.")
    return pieces


def _parse(block: str, dialect: Dialect) -> tuple[Piece, int]:
    frame = _frame(block, dialect)
    rows = np.arange(len(frame) - 1)
    texts = {
        index: _factorized(frame[index].to_numpy(object)[1:])
        for index, dtype in enumerate(frame.dtypes)
        if dtype.kind not in "fiu"
    }
    for index in texts:
        frame.isetitem(index, np.full(len(frame), np.nan))
    numbers = frame.to_numpy(np.float64, copy=True)[1:]

    filled = ~np.isnan(numbers).all(axis=1)
    for codes, spellings in texts.values():
        if not filled.all():
            filled |= np.array([bool(cell.strip()) for cell in spellings])[codes]
    extra = ~np.isnan(numbers[:, -1])
    if spare := texts.pop(dialect.width, None):
        extra = np.array([bool(cell.strip()) for cell in spare[1]], bool)[spare[0]]
    if extra.any():
        raise _BadRow(int(extra.argmax()), _too_long(dialect))
    if not filled.all():
        numbers, rows = numbers[filled], rows[filled]
        texts = {index: _factorized(cells[codes[filled]]) for index, (codes, cells) in texts.items()}

    piece = Piece(numbers[:, :-1], rows, {index: texts.pop(index) for index in dialect.spelled})
    for index, (codes, spellings) in texts.items():
        values = dialect.notation.numbers(spellings)
        numbers[:, index] = values[codes]
        for code in np.flatnonzero(np.isnan(values)):
            if not is_missing(cell := spellings[code].strip()):
                piece.stray_text[index] = (int((codes == code).argmax()), cell)
                break
    return piece, len(frame) - 1


def _frame(block: str, dialect: Dialect) -> pd.DataFrame:
    """pandas takes the width from the first row, so one of zeros leads, with a spare column at its end."""
    if (at := block.find("\0")) >= 0:  # pandas would end the cell there without a word
        raise _BadRow(block.count("\n", 0, at), "holds a zero byte, so the file is damaged. Export it again.")
    # Short rows are padded to the full width, which a file of mostly empty lines must not exploit.
    if len(block) * dialect.width > 1e9 and (rows := _count_lines(block)) * dialect.width > 20 * len(block):
        check_size(64 * rows * dialect.width, "Its many empty or short rows would take")
    lead = dialect.separator.join("0" * (dialect.width + 1)) + "\n"
    try:
        return pd.read_csv(
            io.BytesIO((lead + block).encode()),
            sep=r"\s+" if dialect.separator == " " else dialect.separator,
            header=None,
            dtype=dict.fromkeys(dialect.spelled, object),
            decimal=dialect.notation.decimal if dialect.separator != "," else ".",
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except (pd.errors.ParserError, OverflowError) as error:
        if long := re.search(r"fields in line (\d+)", str(error)):
            raise _BadRow(int(long[1]) - 2, _too_long(dialect)) from error
        if unclosed := re.search(r"starting at row (\d+)", str(error)):
            raise _BadRow(int(unclosed[1]) - 1, "opens a quotation that never ends. Close it.") from error
        raise _BadRow(0, f"or a later one cannot be read ({error}). Export the table again.") from error


def _count_lines(block: str) -> int:
    return int(np.count_nonzero(np.frombuffer(block.encode(), np.uint8) == ord("\n")))


def _too_long(dialect: Dialect) -> str:
    return (
        f"has more cells than the table's {dialect.width:,} columns. Remove the extra ones, and put quotes "
        "around any cell that holds the separator."
    )


def _factorized(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    codes, values = pd.factorize(cells)
    if len(codes) and codes.min() < 0:
        codes, values = pd.factorize(np.where(codes < 0, "", cells))
    spellings: Any = values if pd.api.types.infer_dtype(values) == "string" else list(map(str, values))
    return codes, np.asarray(spellings, dtype=object)
