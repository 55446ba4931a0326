"""A table as every format delivers it, before its columns have roles."""

import re
import weakref
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from mimn_engine.data.questions import NeedsChoice, listed, quoted, role_setting
from mimn_engine.data.readers.cells import Notation, as_classes, is_missing, number_text, tidied
from mimn_engine.data.readers.reading import Preview
from mimn_engine.progress import report

_SAMPLE_ROWS = 500
_PREVIEW_ROWS = 50

Words = tuple[np.ndarray, np.ndarray]  # per row, an index into the distinct spellings; and those spellings


@dataclass
class Piece:
    """A run of rows. Big tables stay in pieces until their features are copied out, once."""

    numbers: np.ndarray  # rows × columns; NaN where a cell holds no number, and in the columns of `words`
    row_numbers: np.ndarray  # as the user counts them in the file
    words: dict[int, Words] = field(default_factory=dict)  # the columns whose spelling matters
    stray_text: dict[int, tuple[int, str]] = field(default_factory=dict)  # per column: first row and text


@dataclass
class Table:
    pieces: list[Piece]
    names: list[str] | None = None
    notation: Notation = field(default_factory=Notation)
    declared: dict[int, str] = field(default_factory=dict)  # roles that the format itself fixes
    nominal: frozenset[int] = frozenset()  # columns that describe a bag, and so are never features

    @classmethod
    def of_numbers(cls, numbers: np.ndarray, names: list[str] | None = None) -> "Table":
        return cls([Piece(numbers, np.arange(1, len(numbers) + 1))], names)

    @cached_property
    def columns(self) -> list["Column"]:
        names = self.names or [""] * self.pieces[0].numbers.shape[1]
        return [Column(self, index, name) for index, name in enumerate(names)]

    @cached_property
    def row_numbers(self) -> np.ndarray:
        return np.concatenate([piece.row_numbers for piece in self.pieces])

    @cached_property
    def by_name(self) -> dict[str, list["Column"]]:
        found: dict[str, list[Column]] = {}
        for column in self.columns:
            found.setdefault(_name_key(column.name), []).append(column)
        return found

    def find(self, key: str | int) -> list["Column"]:
        """The columns that a name, a position from 1 or a range of positions means."""
        if isinstance(key, str) and key.strip() and (named := self.by_name.get(_name_key(key))):
            return [column for column in named if column.name == key] or named
        if match := re.fullmatch(r"(?:column )?(\d{1,9})(?:-(\d{1,9}))?", str(key).strip()):
            first, last = int(match[1]), int(match[2] or match[1])
            if 1 <= first <= last <= len(self.columns):
                return self.columns[first - 1 : last]
        names = f", or one of the names {listed(map(quoted, self.names))}" if self.names else ""
        raise NeedsChoice(
            f"There is no column {key!r}.", f"Give a position from 1 to {len(self.columns):,}{names}."
        )

    def matrix(self, columns: list["Column"], order: np.ndarray | None = None) -> np.ndarray:
        """These columns' numbers, with the rows in the given order. Any other cell is an error."""
        indices = np.array([column.index for column in columns])
        run = slice(indices[0], indices[-1] + 1) if (np.diff(indices) == 1).all() else indices
        spelled = [(at, column) for at, column in enumerate(columns) if column.is_spelled]
        matrix = np.empty((len(self.row_numbers), len(columns)), self.pieces[0].numbers.dtype)
        places = None if order is None else np.argsort(order)
        stop = 0
        for piece in self.pieces:
            report(stop / len(matrix), "Gathering the bags")
            rows = slice(stop, stop := stop + len(piece.numbers))
            block = matrix[rows] if places is None else np.empty_like(matrix[rows])
            block[:] = piece.numbers[:, run]
            for at, column in spelled:
                block[:, at] = column.numbers[rows]
            if not (finite := np.isfinite(block)).all():
                row, at = divmod(int(finite.argmin()), len(columns))
                raise columns[at].not_a_number(rows.start + row)
            if places is not None:
                matrix[places[rows]] = block
        return matrix

    def preview(self) -> Preview:
        top = self.pieces[0].row_numbers[: min(_PREVIEW_ROWS, 5 + 50_000 // len(self.columns))]
        cells = [list(map(number_text, row)) for row in self.pieces[0].numbers[: len(top)].tolist()]
        for index, (codes, spellings) in self.pieces[0].words.items():
            for row, code in zip(cells, codes, strict=False):
                row[index] = spellings[code]
        for index, (at, text) in self.pieces[0].stray_text.items():
            if at < len(cells):
                cells[at][index] = text
        keys = [column.key for column in self.columns]
        return Preview(keys, cells, top.tolist(), ["feature"] * len(keys))


class Column:
    """One column, and facts about it that are worked out when first asked for."""

    def __init__(self, table: Table, index: int, name: str) -> None:
        self.table: Table = weakref.proxy(table)  # a cycle would keep a big table until the next collection
        self.index, self.name = index, name
        self.is_spelled = index in table.pieces[0].words

    @property
    def key(self) -> str:
        """What to call the column in an option."""
        is_unique = self.name and len(self.table.by_name[_name_key(self.name)]) == 1
        return self.name if is_unique else f"column {self.index + 1}"

    def __str__(self) -> str:
        return f"column {quoted(self.name)}" if self.key == self.name else self.key

    def place(self, row: int) -> str:
        return f"Row {self.table.row_numbers[row]}, {self}"

    @cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray]:
        report()
        if not self.is_spelled:
            return pd.factorize(self.numbers, use_na_sentinel=False)
        words = [piece.words[self.index] for piece in self.table.pieces]
        merged, spellings = pd.factorize(np.concatenate([_tidy_array(part) for _, part in words]))
        starts = np.cumsum([0] + [len(part) for _, part in words])
        codes = [merged[start + codes] for (codes, _), start in zip(words, starts, strict=False)]
        return np.concatenate(codes), spellings

    @property
    def codes(self) -> np.ndarray:
        """Per row, the number of its value, in order of first appearance."""
        return self._factors[0]

    @property
    def n_values(self) -> int:
        return len(self._factors[1])

    @cached_property
    def spellings(self) -> list[str]:
        values = self._factors[1].tolist()
        return values if self.is_spelled else list(map(number_text, values))

    @cached_property
    def classes(self) -> tuple[np.ndarray, list[str]]:
        """The column read as labels: per row an index, or -1 for no label, and the classes' names."""
        return as_classes(self.codes, self.spellings)

    @cached_property
    def numbers(self) -> np.ndarray:
        if self.is_spelled:
            return self.table.notation.numbers(self.spellings)[self.codes]
        return np.concatenate([piece.numbers[:, self.index] for piece in self.table.pieces])

    @cached_property
    def _sample(self) -> np.ndarray:
        """The numbers in some cells that are not missing; NaN stands for text."""
        if not self.is_spelled:
            top = self.table.pieces[0].numbers[:_SAMPLE_ROWS, self.index]
            return top[np.isfinite(top)]
        cells = self._factors[1][self.codes[:: 1 + len(self.codes) // _SAMPLE_ROWS]]
        return self.table.notation.numbers(cell for cell in cells if not is_missing(cell))

    @cached_property
    def is_text(self) -> bool:
        return 2 * np.isnan(self._sample).sum() > len(self._sample)

    @cached_property
    def is_fractional(self) -> bool:
        """Whether it holds measurements, judging by a sample, and so is neither an id nor a label."""
        numbers = self._sample[np.isfinite(self._sample)]
        return len(numbers) >= 0.8 * len(self._sample) and bool((numbers % 1).any())

    @cached_property
    def looks_two_valued(self) -> bool:
        return not self.is_text and len(np.unique(self._sample)) <= 2

    @cached_property
    def is_empty(self) -> bool:
        if len(self._sample) or any(self.index in piece.stray_text for piece in self.table.pieces):
            return False
        return all(map(is_missing, self.spellings))

    def cell(self, row: int) -> str:
        if self.is_spelled:
            return self.spellings[self.codes[row]]
        for piece in self.table.pieces:
            if row < len(piece.numbers):
                break
            row -= len(piece.numbers)
        at, text = piece.stray_text.get(self.index, (-1, ""))
        return text if at == row else number_text(piece.numbers[row, self.index])

    def not_a_number(self, row: int) -> NeedsChoice:
        cell = self.cell(row)
        if is_missing(cell):
            problem = "has a missing value. Fill it in or remove the row"
        elif np.isinf(self.table.notation.number(cell)):
            problem = "is infinite. Correct it or remove the row"
        elif self.is_text:
            problem = f"holds the text {quoted(cell)}, but features are numbers. Code it as 0/1 columns"
        else:
            mark = "comma" if self.table.notation.decimal == "," else "point"
            problem = f"holds {quoted(cell)}, which is not a number with a decimal {mark}. Correct it"
        return NeedsChoice(
            f"{self.place(row)} {problem}, or ignore the column.",
            f"To ignore it, give {role_setting(self.key, 'ignore')}.",
            {f"Ignore {self}": {"roles": {self.key: "ignore"}}},
        )


def _name_key(name: str) -> str:
    return "_".join(name.casefold().split())


def _tidy_array(spellings: np.ndarray) -> np.ndarray:
    report()
    return np.array(tidied(spellings.tolist()), dtype=object)
