"""The top of a delimited file: its separator, its header and where the data start."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from mimn_engine.data.options import SEPARATORS, LoadOptions
from mimn_engine.data.questions import NeedsChoice, setting
from mimn_engine.data.readers.bag_facts.given_split import part_of
from mimn_engine.data.readers.cells import is_missing, is_numeral, tidied
from mimn_engine.data.readers.column_names import are_placeholders, hint_of, names_a_role
from mimn_engine.data.readers.limits import check_columns
from mimn_engine.progress import report

_COMMENT_MARKS = ("#", "%", "```")
_PROFILED_ROWS = 11


@dataclass
class Layout:
    separator: str
    width: int
    names: list[str] | None
    first_line: int  # of the data, from 0
    skipped: list[int]  # lines above the data that are neither the header, a comment nor empty
    body: list[list[str]]  # the first rows of data, padded to the width


@dataclass
class _Row:
    line: int
    cells: list[str]
    length: int  # before the cells are padded

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def is_open_ended(self) -> bool:
        """Whether its last name stands for all the further columns, as in `bag_id, [features]`."""
        return self.length > 1 and re.fullmatch(r"\[\D+\]", self.cells[self.length - 1]) is not None

    @property
    def is_comment(self) -> bool:
        """A row of data may start with an id such as `#12`."""
        is_id = len(self.cells) > 1 and re.fullmatch(r"[#%][^\s:=]+", first := self.cells[0])
        is_data = (
            is_id and any(map(is_numeral, [first[1:], *self.cells[1:3]])) and not names_a_role(first[1:])
        )
        return self.cells[0].startswith(_COMMENT_MARKS) and not is_data


def find_layout(lines: list[str], options: LoadOptions) -> Layout:
    separator = SEPARATORS[options.separator] if options.separator else _find_separator(lines)
    rows = _without_repeated_header(_split(lines, separator))
    if not rows:
        raise NeedsChoice("The file holds no data. Export it again.")
    sample = _plain_rows(rows)
    width = _usual_width(sample)
    check_columns(width)
    for row in rows:  # leaves an overlong row for the parser to report
        row.cells += [""] * (width - len(row.cells))
    profile = _Profile(rows, sample, width, separator)
    header, start = profile.header_and_start(None if options.header is None else options.header == "yes")
    names = None if header is None else _names(header, sample, separator, width)
    width = max(width, len(names or ()))
    skipped = [row.line for row in rows[:start] if row is not header and not row.is_comment]
    body = [(row.cells + [""] * width)[:width] for row in rows[start:]]
    return Layout(separator, width, names, rows[start].line if body else len(lines), skipped, body)


def _without_repeated_header(rows: list[_Row]) -> list[_Row]:
    """Words that recur are otherwise a sign of data."""
    seen, kept = set(), []
    for row in rows:
        cells = row.cells[:20]
        key = "\0".join(cells).casefold().replace('"', "").lstrip("\ufeff")
        if key not in seen or (any(map(is_numeral, cells)) and not any(map(names_a_role, cells))):
            kept.append(row)
        seen.add(key)
    return kept


class _Profile:
    """Tells rows of data from what stands above them, by what each column usually holds."""

    def __init__(self, rows: list[_Row], sample: list[_Row], width: int, separator: str) -> None:
        self.rows, self.width, self.separator = rows, width, separator
        columns = list(zip(*(row.cells for row in sample), strict=False))
        self.numeric = [at for at, cells in enumerate(columns) if _mostly_numerals(cells)]
        self.textual = sorted(set(range(width)) - set(self.numeric))
        self.counts = {at: Counter(row.cells[at] for row in rows) for at in self.textual}
        self.usually_filled = max(row.filled for row in sample)

    def header_and_start(self, has_header: bool | None) -> tuple[_Row | None, int]:
        start = next((at for at, row in enumerate(self.rows) if self._is_data(row)), len(self.rows))
        above = [row for row in self.rows[:start] if self._could_be_header(row)]
        if has_header is False:
            return None, self.rows.index(above[0]) if above else start
        if above:
            header = max(above, key=self._merit_as_header)
            below = range(self.rows.index(header) + 1, start)
            return header, next((at for at in below if not self._holds_units(self.rows[at], header)), start)
        return (self.rows[start], start + 1) if has_header and start < len(self.rows) else (None, start)

    def _merit_as_header(self, row: _Row) -> tuple[int, ...]:
        return (
            self._role_names(row, must_be_sure=True),
            self._role_names(row),
            row.filled,
            len(set(row.cells)),
            -row.line,
        )

    def _holds_units(self, row: _Row, header: _Row) -> bool:
        """Any other row below the header is data, however broken: bags and labels have no unit."""
        keys = [
            at for at, name in enumerate(header.cells[: self.width]) if hint_of(name).is_sure and name
        ] or [0]
        is_keyless = all(re.fullmatch(r"\W*|[(\[].*", row.cells[at]) for at in keys)
        return row.is_comment or (is_keyless and not any(map(is_numeral, row.cells)))

    def _could_be_header(self, row: _Row) -> bool:
        if row.is_comment and (row.filled > self.width + 1 or not self._role_names(row)):
            return False
        if row.is_comment and self.separator == " ":
            return row.filled == self.width + (row.cells[0] in _COMMENT_MARKS) and ":" not in "".join(
                row.cells
            )
        fewest = max(min(2, self.width), self.usually_filled - 1 - self.usually_filled // 4)
        return row.filled >= fewest or row.is_open_ended or self._role_names(row, must_be_sure=True) > 1

    def _role_names(self, row: _Row, must_be_sure: bool = False) -> int:
        """Among numbers, a mere "x" or "patient" is sooner a bag or a class than a column's name."""
        return sum(
            names_a_role(cell) and (hint_of(cell).is_sure or not must_be_sure) and not self._recurs(at, cell)
            for at, cell in enumerate(row.cells)
            if cell and not any(map(str.isdigit, cell))
        )

    def _names_parts(self, row: _Row) -> bool:
        """As `train` and `test` do above lists that stand side by side."""
        words = [
            cell for at, cell in enumerate(row.cells[:20]) if cell.isalpha() and not self._recurs(at, cell)
        ]
        return row is self.rows[0] and len(set(map(part_of, words)) - {""}) > 1

    def _recurs(self, at: int, cell: str) -> bool:
        return bool(cell) and at in self.counts and self.counts[at][cell] > 1

    def _is_data(self, row: _Row) -> bool:
        cells = [row.cells[at] for at in self.numeric]
        numbers = [cell for cell in cells if is_numeral(cell)]
        if row.is_comment and (len(numbers) < max(1, len(cells)) or row.filled > self.width):
            return False
        if self._role_names(row, must_be_sure=bool(numbers)) or self._names_parts(row):
            return False
        if any(self._recurs(at, row.cells[at]) for at in self.textual):
            return True
        if self._counts_columns(row, numbers):
            return False
        if 2 * row.filled <= self.usually_filled and not is_numeral(row.cells[0]):
            return False
        if not cells:
            return True
        return 2 * len(numbers) >= len(cells) or (row.filled > 1 and all(map(is_missing, cells)))

    def _counts_columns(self, row: _Row, numbers: list[str]) -> bool:
        """A header can be numbers: `0,1,2,3` from pandas, or rising wavelengths after a few names."""
        if row is not self.rows[0] or len(numbers) < 2 or not all(map(str.isdecimal, numbers)):
            return False
        later = [other.cells[at] for other in self.rows[1:4] for at in self.numeric[-3:]]
        if len(numbers) == row.filled:
            is_unlike_data = len(numbers) > 3 or not row.cells[0] or all(map(_is_fraction, later))
            return int(numbers[0]) < 2 and is_unlike_data and are_placeholders(numbers)
        rises = len(numbers) > 2 and all(int(left) < int(right) for left, right in pairwise(numbers))
        return rises and (len(numbers) >= 8 or not all(map(str.isdecimal, later)))


def _is_fraction(cell: str) -> bool:
    return "." in cell or "," in cell


def _names(header: _Row, sample: list[_Row], separator: str, width: int) -> list[str]:
    cells = header.cells[: header.length]
    if header.is_comment and (separator == " " or cells[0] not in _COMMENT_MARKS):  # as numpy.savetxt writes
        cells = [cell for cell in [cells[0].lstrip("#% "), *cells[1:]] if cell]
    elif header.is_open_ended and width > len(cells):
        cells[-1:] = [f"feature_{at + 1}" for at in range(width - len(cells) + 1)]
    elif all(any(row.cells[len(cells) :]) for row in sample if row is not header) and sample != [header]:
        firsts = [row.cells[0] for row in sample]
        if len(cells) + 1 < width or len(set(firsts)) < len(firsts) or len(sample) < 3:
            raise NeedsChoice(
                f"Row {header.line + 1} names {len(cells):,} columns, but the rows below have {width:,} "
                "cells. Name every column, and put quotes around any cell that holds the separator."
            )
        cells = ["", *cells]  # R gives its row names no heading
    while len(cells) > width and not cells[-1]:
        cells = cells[:-1]
    check_columns(len(cells))
    return list(tidied(cells + [""] * (width - len(cells))))


def _find_separator(lines: list[str]) -> str:
    """The mark that cuts most rows to one width and leaves the most numbers. Spaces are the last resort."""
    lines = [line for line in lines if line.strip()]
    lines = ([line for line in lines if not line.startswith(_COMMENT_MARKS)] or lines)[-_PROFILED_ROWS:]
    scores = {}
    for separator in SEPARATORS.values():
        if rows := _split(lines, separator) if separator == " " or separator in "".join(lines) else []:
            width = _usual_width(rows)
            usual = [row for row in rows if len(row.cells) == width]
            if width > 1 and 2 * sum(len(row.cells) > 1 for row in rows) >= len(rows):
                scores[separator] = sum(map(is_numeral, usual[-1].cells[:200])), len(usual)
    spaced = scores.pop(" ", None)
    cells = lines[-1].split() if lines else []
    commas_are_decimal = len(cells) > 2 and all(is_numeral(cell) for cell in cells if "," in cell)
    if spaced and (not scores or (list(scores) == [","] and commas_are_decimal and spaced[0] > 1)):
        return " "
    return max(scores, key=scores.__getitem__, default=",")


def _split(lines: list[str], separator: str) -> list[_Row]:
    if separator == " ":
        lines = [re.sub(r"[ \t]+", " ", line.strip()) + "\n" for line in lines]
    reader, rows, line = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " "), [], 0
    try:
        for cells in reader:
            report()
            if any(cells := [cell.strip() for cell in cells]):
                rows.append(_Row(line, cells, len(cells)))
            line = reader.line_num
    except csv.Error as error:
        if separator == " ":  # a long row that another separator divides
            return []
        raise NeedsChoice(
            f"Row {line + 1} cannot be split into cells ({error}). Check its quotation marks.",
            f"Or give the {setting('separator')}.",
        ) from error
    return rows


def _mostly_numerals(cells: tuple[str, ...]) -> bool:
    report()
    return 2 * sum(map(is_numeral, cells)) > len(cells)


def _plain_rows(rows: list[_Row]) -> list[_Row]:
    """The rows least likely to be a title or a header."""
    plain = [row for row in rows if not row.is_comment] or rows
    return plain[len(plain) // 2 :][-_PROFILED_ROWS:]


def _usual_width(rows: list[_Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width))
