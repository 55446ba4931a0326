"""CSV and its kin: text with commas, semicolons, tabs, bars or spaces between the cells."""

import re
from collections.abc import Iterator
from itertools import filterfalse, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from mimn_engine.data.questions import listed
from mimn_engine.data.readers.cells import Notation, is_missing, is_numeral, notation_of
from mimn_engine.data.readers.column_names import hint_of, names_a_role
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.tables.layout import Layout, find_layout
from mimn_engine.data.readers.tables.parsing import Dialect, parse_blocks
from mimn_engine.data.readers.tables.roles import EDGE, given_roles
from mimn_engine.data.readers.tables.table import Piece, RawTable
from mimn_engine.data.readers.text import BLOCK, next_line, open_text, text_blocks
from mimn_engine.data.summary import counted

_HEAD_ROWS = 100
_HEAD_CHARACTERS = 50_000
_FEWEST_HEAD_ROWS = 12
_ID_HINTS = ("bag", "unit", "group")
_TOTALS = re.compile(r"\W*(grand total|totals?|summ?e?|gesamt)\b", re.IGNORECASE)


def read_delimited(path: Path, reading: Reading, keep_spelling: bool = False) -> RawTable:
    """`keep_spelling` keeps every cell as it is written, which suits a small table of labels."""
    for option in ("header", "separator", "decimal"):
        reading.preview.offer(option)
    with open_text(path, reading) as file:
        lines = _head(file)
        layout = find_layout(lines, reading.options)
        if layout.skipped:
            rows = listed(str(line + 1) for line in layout.skipped)
            reading.note(f"Skipped as a title or units above the data: row {rows}.")
        head = "".join(lines[layout.first_line :])
        if layout.body:
            rows_in_all = len(layout.body) * path.stat().st_size / len(head.encode())
            check_size(16 * layout.width * rows_in_all, "Reading the table would take")
        top = list(islice(zip(*layout.body, strict=True), 200))
        if layout.names:  # ids such as 1.100 say nothing of numbers
            top = [
                cells
                for cells, name in zip(top, layout.names, strict=False)
                if hint_of(name).kind not in _ID_HINTS
            ]
        notation = (
            Notation() if keep_spelling else notation_of(top, layout.separator, reading.options.decimal)
        )
        spelled = range(layout.width) if keep_spelling else _spelled_columns(layout, reading)
        dialect = Dialect(layout.separator, layout.width, frozenset(spelled), notation, layout.names)
        # pandas spends some microseconds on each column of each block, so wide tables get long blocks.
        blocks = text_blocks(file, head, BLOCK * min(6, 1 + (layout.width + 200) // 256))
        footer: list[str] = []
        pieces = parse_blocks(_footer_apart(blocks, footer), dialect, layout.first_line + 1)
    if footer and _sums_the_rest(pieces):
        reading.note(f"Row {pieces.pop().row_numbers[0]} was skipped, as it holds the totals.")
    if repeats := sum(piece.n_headers for piece in pieces):
        reading.note(
            f"The header is repeated in {counted(repeats, 'row')}, as where files are joined. Rows with "
            "one bag id are one bag, whichever file they came from."
        )
    return RawTable(pieces, layout.names, notation, layout.separator)


def _head(file: TextIO) -> list[str]:
    lines: list[str] = []
    rows = characters = 0
    while rows < _HEAD_ROWS and (characters < _HEAD_CHARACTERS or rows < _FEWEST_HEAD_ROWS):
        if not (line := next_line(file)) or len(lines) > 100_000:
            return [*lines, line]
        lines.append(line)
        if line.strip(",;|\t\n ") and not re.match(r"[#%](?!\d)", line):
            rows, characters = rows + 1, characters + len(line)
    return lines


def _spelled_columns(layout: Layout, reading: Reading) -> Iterator[int]:
    """Text, and whatever may name bags or classes: to them `007` and `7` differ."""
    given = given_roles(RawTable.of_numbers(np.empty((0, layout.width)), layout.names), reading.asked, True)
    known = {name.casefold() for name in reading.asked.recipe.get("categories", ())}
    for index, cells in enumerate(zip(*layout.body, strict=True)):
        name = layout.names[index] if layout.names else ""
        is_at_edge = min(index, layout.width - 1 - index) < EDGE
        present = list(islice(filterfalse(is_missing, cells), 20 if is_at_edge else 3))
        is_given = (
            given.get(index) in ("bag", "label", "group", "split", "category") or name.casefold() in known
        )
        if is_given or 2 * sum(map(is_numeral, present)) < len(present):
            yield index
        elif names_a_role(name) or is_at_edge:
            whole = all(re.fullmatch(r"[-+]?\d*\.?", cell) for cell in present)
            is_odd = bool(re.search(r"\0(0\d+|\d{16,})\0", "\0".join(["", *cells, ""])))
            kind = hint_of(name).kind
            may_be_bag = kind in _ID_HINTS or (
                (whole or (index < 2 and 2 * len(set(cells)) <= len(cells)))
                and kind != "numbered"
                and len(set(cells)) < len(cells)
            )
            if is_odd or may_be_bag or (not present and names_a_role(name)):
                yield index


def _footer_apart(blocks: Iterator[str], footer: list[str]) -> Iterator[str]:
    """A last row that starts with "Total" becomes a block of its own, and is added to `footer`."""
    last = next(blocks, "")
    for block in blocks:
        yield last
        last = block
    above, _, final = last.rstrip(",;|\t\n ").rpartition("\n")
    if above and _TOTALS.match(final):
        footer.append(final)
        yield from (above + "\n", final)
    else:
        yield above if final == "```" else last  # as copied from a chat or a README


def _sums_the_rest(pieces: list[Piece]) -> bool:
    sums = sum(np.nansum(piece.numbers, axis=0) for piece in pieces[:-1])
    return len(pieces) > 1 and bool((np.isclose(pieces[-1].numbers[0], sums, rtol=1e-3) & (sums != 0)).any())
