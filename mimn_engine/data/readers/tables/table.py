"""A table as every format delivers it, before its columns have roles."""

import weakref
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, count, filterfalse

import numpy as np
import pandas as pd

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import name_key, places_of
from mimn_engine.data.questions import NeedsChoice, column_title, listed, quoted, role_setting
from mimn_engine.data.readers.cells import Notation, as_classes, is_missing, number_text, tidied
from mimn_engine.data.readers.reading import Preview, TableTop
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
    lengths: np.ndarray | None = None  # the cells in each row, if some rows end early
    n_headers: int = 0  # rows that repeated the header, and were dropped


@dataclass
class RawTable:
    pieces: list[Piece]
    names: list[str] | None = None
    notation: Notation = field(default_factory=Notation)
    separator: str = ","
    declared: dict[int, str] = field(default_factory=dict)  # roles that the format itself fixes
    nominal: frozenset[int] = frozenset()  # columns that only describe, and so are no features unless asked
    # Where features lie outside the columns: given the rows in their order and the bags' sizes, those bags.
    own_bags: Callable[[np.ndarray | slice, np.ndarray], Dataset] | None = None

    @classmethod
    def of_numbers(cls, numbers: np.ndarray, names: list[str] | None = None) -> "RawTable":
        return cls([Piece(numbers, np.arange(1, len(numbers) + 1))], names)

    @classmethod
    def of_texts(cls, names: list[str], columns: list[list[str]]) -> "RawTable":
        words = {at: pd.factorize(np.array(cells, object)) for at, cells in enumerate(columns)}
        n_rows = len(columns[0])
        return cls([Piece(np.empty((n_rows, 0)), np.arange(1, n_rows + 1), words)], names)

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
            found.setdefault(name_key(column.name), []).append(column)
        return found

    def places_of(self, key: str | int) -> list[int]:
        return places_of(key, self.names or [""] * len(self.columns))

    def find(self, key: str | int) -> list["Column"]:
        """The columns that a name, a position from 1 or a range of positions means."""
        if places := self.places_of(key):
            return [self.columns[at] for at in places]
        names = f", or one of the names {listed(map(quoted, self.names))}" if self.names else ""
        raise NeedsChoice(
            f"There is no column {key!r}.", f"Give a position from 1 to {len(self.columns):,}{names}."
        )

    def matrix(
        self, columns: list["Column"], order: np.ndarray | None = None, meanings: list | None = None
    ) -> np.ndarray:
        """These columns' numbers, with the rows in the given order, and NaN for any other cell.

        `meanings` gives, for each column that keeps its spellings, the number that each stands for.
        """
        matrix = np.empty((self.n_rows, len(columns)), self.pieces[0].numbers.dtype)
        spelled = {
            at: meanings[at] if meanings else column.spelled_numbers
            for at, column in enumerate(columns)
            if column.is_spelled
        }
        last = max(column.index for column in columns)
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
            if (lengths := self.pieces[at].lengths) is not None and (short := lengths <= last).any():
                row = int(short.argmax())
                raise NeedsChoice(
                    f"Row {self.pieces[at].row_numbers[row]} has only {lengths[row]:,} of the table's "
                    f"{len(self.columns):,} cells. Complete it, with empty cells for missing values."
                )
            if (infinite := np.isinf(block)).any():
                row, target = divmod(int(infinite.argmax()), len(columns))
                raise columns[target].offer_to_ignore(
                    f"{columns[target].place(rows.start + row)} is infinite. Correct it or remove the row"
                )
            if order is not None:
                matrix[places[rows]] = block

        each = map if len(self.pieces) == 1 else in_parallel
        for done, _ in enumerate(each(gather, range(len(self.pieces)))):
            report(done / len(self.pieces), "Gathering the bags")
        return matrix

    def with_rows(self, rows: np.ndarray) -> "RawTable":
        """The table of these rising rows, which may repeat. They keep their numbers in the file."""
        piece = Piece(
            np.concatenate([piece.numbers for piece in self.pieces])[rows],
            np.concatenate([piece.row_numbers for piece in self.pieces])[rows],
        )
        for column in self.columns:
            if column.is_spelled:
                piece.words[column.index] = pd.factorize(column.cells[rows])
            elif (row := column.first_fault()) is not None:
                piece.stray_text[column.index] = (
                    min(int(rows.searchsorted(row)), len(rows) - 1),
                    column.cell(row),
                )
        return replace(self, pieces=[piece])

    def locate(self, row: int) -> tuple[Piece, int]:
        at = bisect_right(self.starts, row) - 1
        return self.pieces[at], row - self.starts[at]

    def row_number(self, row: int) -> int:
        piece, at = self.locate(row)
        return int(piece.row_numbers[at])

    def show_in(self, preview: Preview) -> TableTop | None:
        """Give the preview this table's top and return it, if one is wanted and there is none yet."""
        if not preview.wants_table or preview.table is not None:
            return None
        preview.table = self.top()
        return preview.table

    def top(self) -> TableTop:
        rows = range(min(self.n_rows, _PREVIEW_ROWS, 5 + 20_000 // len(self.columns)))
        cells = []
        for row in rows:
            report()
            cells.append([column.cell(row) for column in self.columns])
        keys = [column.key for column in self.columns]
        return TableTop(keys, cells, list(map(self.row_number, rows)), ["feature"] * len(keys))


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
        is_unique = self.name and len(self.table.by_name[name_key(self.name)]) == 1
        return self.name if is_unique else f"column {self.index + 1}"

    def __str__(self) -> str:
        return column_title(self.key)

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

    @property
    def cells(self) -> np.ndarray:
        """Per row, its text."""
        return np.array(self.spellings, object)[self.codes]

    @cached_property
    def classes(self) -> tuple[np.ndarray, list[str]]:
        """The column read as labels: per row an index, or -1 for no label, and the classes' names."""
        merged, names = as_classes(self.codes, self.spellings)
        return merged.take(self.codes), names

    @cached_property
    def spelling_levels(self) -> tuple[np.ndarray, list[str]]:
        """The column read as a category: per spelling an index, or -1 for none, and the levels' names."""
        return as_classes(self.codes, self.spellings, is_category=True)

    @cached_property
    def repeats_at_top(self) -> tuple[np.ndarray, np.ndarray]:
        """Among the first rows, pairs that have the same value: the earlier rows, and the later ones."""
        order = np.argsort(self.codes[: min(_SAMPLE_ROWS, self.table.starts[1])], kind="stable")
        is_same = np.diff(self.codes[order]) == 0
        return order[:-1][is_same], order[1:][is_same]

    def fill_down(self) -> None:
        """Where each value is written once and the rows below it are blank, give those rows the value."""
        if self.spellings[0] and "" in self.spellings:
            written = self.codes != self.spellings.index("")
            if written.sum() == self.n_values - 1:
                values = self._factors[1][self.codes[written]]
                facts = [name for name in vars(self) if isinstance(getattr(Column, name, 0), cached_property)]
                for name in facts:
                    delattr(self, name)
                self._factors = np.cumsum(written, dtype=np.int32) - 1, values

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
        counts = Counter(self._factors[1][self.codes[:: 1 + len(self.codes) // _SAMPLE_ROWS]].tolist())
        present = list(filterfalse(is_missing, counts)) or list(
            filterfalse(is_missing, self.spellings[:_SAMPLE_ROWS])
        )
        return self.table.notation.numbers(present).repeat([counts[cell] or 1 for cell in present])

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

    def first_fault(self) -> int | None:
        """The first row whose cell is neither a number nor missing."""
        if self.is_spelled:
            odd = np.flatnonzero(np.isnan(self.spelled_numbers)).tolist()
            code = next((code for code in odd if not is_missing(self.spellings[code])), None)
            return None if code is None else int((self.codes == code).argmax())
        for start, piece in zip(self.table.starts, self.table.pieces, strict=False):
            if self.index in piece.stray_text:
                return start + piece.stray_text[self.index][0]
        return None

    def offer_to_ignore(self, problem: str) -> NeedsChoice:
        return NeedsChoice(
            f"{problem}, or ignore the column.",
            f"To ignore it, give {role_setting(self.key, 'ignore')}.",
            {f"Ignore {self}": {"roles": {self.key: "ignore"}}},
        )


def _tidy_array(spellings: np.ndarray) -> np.ndarray:
    report()
    return np.array(tidied(spellings.tolist()), dtype=object)


def _as_run(indices: list[int]) -> slice | list[int]:
    """A slice where that will do, as NumPy copies one faster."""
    is_run = indices and indices == list(range(indices[0], indices[-1] + 1))
    return slice(indices[0], indices[-1] + 1) if is_run else indices
