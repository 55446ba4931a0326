"""A table as every format delivers it, before its columns have roles."""

import re
import weakref
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, count

import numpy as np
import pandas as pd

from mimn_engine.data.questions import NeedsChoice, listed, quoted, role_setting, setting
from mimn_engine.data.readers.cells import Notation, as_classes, is_missing, number_text, tidied
from mimn_engine.data.readers.reading import Preview
from mimn_engine.data.readers.threads import in_parallel
from mimn_engine.progress import report

_SAMPLE_ROWS = 500
_PREVIEW_ROWS = 50

Words = tuple[np.ndarray, np.ndarray]  # per row, an index into the distinct spellings; and those spellings


@dataclass
class Piece:
    """A run of rows. Big tables stay in pieces until their features are copied out, once."""

    numbers: np.ndarray  # of the columns that are not in `words`; NaN where a cell holds no number
    row_numbers: np.ndarray  # as the user counts them in the file
    words: dict[int, Words] = field(default_factory=dict)  # the columns whose spelling matters
    stray_text: dict[int, tuple[int, str]] = field(default_factory=dict)  # per column: first row and text


@dataclass
class RawTable:
    pieces: list[Piece]
    names: list[str] | None = None
    notation: Notation = field(default_factory=Notation)
    declared: dict[int, str] = field(default_factory=dict)  # roles that the format itself fixes
    nominal: frozenset[int] = frozenset()  # columns that describe a bag, and so are never features

    @classmethod
    def of_numbers(cls, numbers: np.ndarray, names: list[str] | None = None) -> "RawTable":
        return cls([Piece(numbers, np.arange(1, len(numbers) + 1))], names)

    @cached_property
    def columns(self) -> list["Column"]:
        words, slots = self.pieces[0].words, count()
        names = self.names or [""] * (self.pieces[0].numbers.shape[1] + len(words))
        return [Column(self, at, name, -1 if at in words else next(slots)) for at, name in enumerate(names)]

    @cached_property
    def starts(self) -> list[int]:
        """Each piece's first row, and then the number of rows."""
        return [0, *accumulate(len(piece.row_numbers) for piece in self.pieces)]

    @property
    def n_rows(self) -> int:
        return self.starts[-1]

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
        matrix = np.empty((self.n_rows, len(columns)), self.pieces[0].numbers.dtype)
        spelled = {at: column.spelled_numbers for at, column in enumerate(columns) if column.is_spelled}
        targets = _as_run([at for at in range(len(columns)) if at not in spelled])
        slots = _as_run([column.slot for column in columns if not column.is_spelled])
        if order is not None:
            places = np.empty_like(order)
            places[order] = np.arange(len(order))

        def gather(at: int) -> None:
            rows = slice(self.starts[at], self.starts[at + 1])
            block = matrix[rows] if order is None else np.empty_like(matrix[rows])
            block[:, targets] = self.pieces[at].numbers[:, slots]
            for target, numbers in spelled.items():
                block[:, target] = numbers[columns[target].codes[rows]]
            if not (finite := np.isfinite(block)).all():
                row, target = divmod(int(finite.argmin()), len(columns))
                raise columns[target].not_a_number(rows.start + row, columns)
            if order is not None:
                matrix[places[rows]] = block

        for done, _ in enumerate(in_parallel(gather, range(len(self.pieces)))):
            report(done / len(self.pieces), "Gathering the bags")
        return matrix

    def locate(self, row: int) -> tuple[Piece, int]:
        at = bisect_right(self.starts, row) - 1
        return self.pieces[at], row - self.starts[at]

    def row_number(self, row: int) -> int:
        piece, at = self.locate(row)
        return int(piece.row_numbers[at])

    def preview(self) -> Preview:
        rows = range(min(self.n_rows, _PREVIEW_ROWS, 5 + 20_000 // len(self.columns)))
        cells = []
        for row in rows:
            report()
            cells.append([column.cell(row) for column in self.columns])
        keys = [column.key for column in self.columns]
        return Preview(keys, cells, list(map(self.row_number, rows)), ["feature"] * len(keys))


class Column:
    """One column, and facts about it that are worked out when first asked for."""

    def __init__(self, table: RawTable, index: int, name: str, slot: int) -> None:
        self.table: RawTable = weakref.proxy(
            table
        )  # a cycle would keep a big table until the next collection
        self.index, self.name = index, name
        self.slot = slot  # its place in the pieces' `numbers`
        self.is_spelled = slot < 0

    @property
    def key(self) -> str:
        """What to call the column in an option."""
        is_unique = self.name and len(self.table.by_name[_name_key(self.name)]) == 1
        return self.name if is_unique else f"column {self.index + 1}"

    def __str__(self) -> str:
        return f"column {quoted(self.name)}" if self.key == self.name else self.key

    def place(self, row: int) -> str:
        return f"Row {self.table.row_number(row)}, {self}"

    @cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray]:
        report()
        if not self.is_spelled:
            return pd.factorize(self.numbers, use_na_sentinel=False)
        words = [piece.words[self.index] for piece in self.table.pieces]
        merged, spellings = pd.factorize(np.concatenate([_tidy_array(part) for _, part in words]))
        starts = np.cumsum([0] + [len(part) for _, part in words])
        merged = merged.astype(np.int32)
        codes = [merged[start:].take(codes) for (codes, _), start in zip(words, starts, strict=False)]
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
    def spelled_numbers(self) -> np.ndarray:
        return self.table.notation.numbers(self.spellings)

    @property
    def numbers(self) -> np.ndarray:
        if self.is_spelled:
            return self.spelled_numbers[self.codes]
        return np.concatenate([piece.numbers[:, self.slot] for piece in self.table.pieces])

    @cached_property
    def _sample(self) -> np.ndarray:
        """The numbers in some cells that are not missing; NaN stands for text."""
        if not self.is_spelled:
            top = self.table.pieces[0].numbers[:_SAMPLE_ROWS, self.slot]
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
        piece, row = self.table.locate(row)
        at, text = piece.stray_text.get(self.index, (-1, ""))
        return text if at == row else number_text(piece.numbers[row, self.slot].item())

    def not_a_number(self, row: int, features: list["Column"]) -> NeedsChoice:
        cell = self.cell(row)
        if is_missing(cell):
            problem = "has a missing value. Fill it in or remove the row"
        elif np.isinf(self.table.notation.number(cell)):
            problem = "is infinite. Correct it or remove the row"
        elif np.isfinite(replace(self.table.notation, grouped=True).number(cell)):
            mark = self.table.notation.decimal
            return NeedsChoice(
                f"{self.place(row)} holds {quoted(cell)}, but other numbers have the decimal mark {mark!r}.",
                f"If it groups thousands, give {setting('decimal', mark)}; otherwise correct it.",
                {"It groups thousands": {"decimal": mark}},
            )
        elif self.is_text and re.search(r"\d", cell) and not cell[0].isalpha():
            problem = f"holds {quoted(cell)}, which is not a plain number. Remove any unit or sign"
        elif self.is_text:
            problem = f"holds the text {quoted(cell)}, but features are numbers. Code it as 0/1 columns"
        else:
            mark = "comma" if self.table.notation.decimal == "," else "point"
            problem = f"holds {quoted(cell)}, which is not a number with a decimal {mark}. Correct it"
        question = self.offer_to_ignore(f"{self.place(row)} {problem}")
        texts = [column.key for column in features if column.is_spelled and column.is_text]
        if self.is_text and len(texts) > 1:
            question.choices[f"Ignore all {len(texts)} text columns"] = {
                "roles": dict.fromkeys(texts, "ignore")
            }
        return question

    def offer_to_ignore(self, problem: str) -> NeedsChoice:
        return NeedsChoice(
            f"{problem}, or ignore the column.",
            f"To ignore it, give {role_setting(self.key, 'ignore')}.",
            {f"Ignore {self}": {"roles": {self.key: "ignore"}}},
        )


def _name_key(name: str) -> str:
    return "_".join(name.casefold().split())


def _tidy_array(spellings: np.ndarray) -> np.ndarray:
    report()
    return np.array(tidied(spellings.tolist()), dtype=object)


def _as_run(indices: list[int]) -> slice | list[int]:
    """A slice where that will do, as NumPy copies one faster."""
    is_run = indices and indices[-1] - indices[0] + 1 == len(indices)
    return slice(indices[0], indices[-1] + 1) if is_run else indices
