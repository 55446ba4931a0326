"""A second table, with a row for each marked instance."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.marks import NO_MARK
from mimn_engine.data.questions import NeedsChoice, listed, quoted
from mimn_engine.data.readers.cells import Notation, is_missing, words_of
from mimn_engine.data.readers.column_names import hint_of
from mimn_engine.data.readers.second_tables.label_table import cell_text, read_second_table
from mimn_engine.data.readers.second_tables.mark_words import marks_in, plain_words
from mimn_engine.data.readers.second_tables.name_matching import IdIndex
from mimn_engine.data.readers.tables.table import Column, RawTable
from mimn_engine.errors import MimnError
from mimn_engine.progress import report

Keys = Mapping[str, np.ndarray]  # per instance: `bag`, `instance` and any of `_PLACES`

_FROM_1, _FROM_0 = "instance_from_1", "instance_from_0"  # an instance's number within its bag
_WHOLE_PLACES = ({_FROM_1}, {_FROM_0}, {"x", "y"}, {"left", "top"}, {"thumbnail_left", "thumbnail_top"})
_PLACES = (*sorted(name for whole in _WHOLE_PLACES for name in whole), "page", "width", "height")
_MARK_NAMES = ("mark", "marks", "annotation", "annotations")
_TOLERANCE = 1e-6  # spreadsheets round what they save
_NOTATIONS = (Notation(".", grouped=True), Notation(",", grouped=True))


def mark_columns(data: Dataset, keys: Keys) -> dict[str, np.ndarray]:
    """The table that `read_marks` reads back as this data's marks."""
    assert data.marks is not None
    rows = np.flatnonzero(data.marks != NO_MARK)
    columns = {name: values[rows] for name, values in keys.items()}
    ids = (list(map(cell_text, own.tolist())) for own in data.bags.split(keys["instance"]))
    if data.instance_ids is None or any(len(set(own) - {"", "nan"}) < len(own) for own in ids):
        columns[_FROM_1] = _positions(data)[rows] + 1
    return columns | {"mark": np.array(plain_words(data.class_names), object)[data.marks[rows]]}


def read_marks(path: Path, data: Dataset, keys: Keys) -> np.ndarray:
    """One mark for each of the data's instances. A row without a mark is not looked at further."""
    try:
        table = read_second_table(path, None, "mark")
    except NeedsChoice as error:  # its remedy is an option of `load`
        raise MimnError(f"{error.problem} Save the marks alone, as a UTF-8 .csv file.") from error
    bag_column = _only(table, "bag", "unit")
    if bag_column is None:
        raise _lacks(table, "that names the bags. Call it 'bag'")
    mark_column = _mark_column(table)
    given = marks_in(mark_column, data.class_names)
    marked = np.flatnonzero(given != NO_MARK).tolist()
    if not marked:
        raise MimnError(f"It holds no marks: {mark_column} is empty. Fill in 1 or 0 for some instances.")
    bag_column.fill_down()
    index = IdIndex(data.bag_ids)
    meanings = [index.find(name) for name in bag_column.spellings]
    bags = np.array([found[0] if len(found) == 1 else -1 for found in meanings])[bag_column.codes]
    finder = _InstanceFinder(table, data, keys, bags)
    marks = np.full(data.bags.n_instances, NO_MARK, np.int8)
    first_rows: dict[int, int] = {}
    for row in marked:
        report(row / table.n_rows, "Reading the marks")
        if (bag := bags[row]) < 0:
            raise _unknown_bag(bag_column, row, meanings[bag_column.codes[row]], data)
        instance = finder.find(row, bag)
        if given[first := first_rows.setdefault(instance, row)] != given[row]:
            raise MimnError(
                f"Rows {table.row_number(first)} and {table.row_number(row)} give one instance of bag "
                f"{quoted(data.bag_ids[bag])} opposite marks. Remove one of them."
            )
        marks[instance] = given[row]
    _refuse_bag_labels(mark_column, marks, data)
    return marks


def _positions(data: Dataset) -> np.ndarray:
    """Each instance's number within its bag, from 0."""
    return np.arange(data.bags.n_instances) - data.bags.spread(data.bags.starts)


def _kind(column: Column) -> str:
    name = "_".join(words_of(column.name))
    if name in _MARK_NAMES:
        return "mark"
    return name if name in _PLACES else hint_of(column.name).kind


def _only(table: RawTable, *kinds: str) -> Column | None:
    """The column of the first of these kinds that the table has."""
    for kind in kinds:
        found = [column for column in table.columns if _kind(column) == kind]
        if len(found) > 1:
            raise MimnError(f"Keep only one of {listed(map(str, found))}: they could mean the same.")
        if found:
            return found[0]
    return None


def _lacks(table: RawTable, what: str) -> MimnError:
    if not table.names:
        return MimnError("It has no header. Start it with a row that names the columns: bag, instance, mark.")
    return MimnError(f"It has no column {what}. Its columns are {listed(map(quoted, table.names), 12)}.")


def _mark_column(table: RawTable) -> Column:
    """The labels beside predictions are the data's true ones, which are never trained on unasked."""
    is_export = any(_kind(column) == "prediction" for column in table.columns)
    others = () if is_export else ("instance_label", "label", "outcome")
    if (column := _only(table, "mark", *others)) is None:
        raise _lacks(table, "of marks. Add one called 'mark'")
    return column


def _refuse_bag_labels(column: Column, marks: np.ndarray, data: Dataset) -> None:
    bags, labels = data.bags, data.required_labels()
    repeats_labels = ((marks == NO_MARK) | (marks == bags.spread(labels))).all()
    fills_a_bag = (np.logical_and.reduceat(marks == 1, bags.starts) & (bags.sizes > 1)).any()
    if _kind(column) in ("label", "outcome") and repeats_labels and fills_a_bag:
        raise MimnError(f"Its {column} only repeats the bags' labels. If those are marks, call it 'mark'.")


def _unknown_bag(column: Column, row: int, candidates: list[int], data: Dataset) -> MimnError:
    name = quoted(column.cell(row))
    if candidates:
        alike = listed(quoted(data.bag_ids[bag]) for bag in candidates)
        return MimnError(f"{column.place(row)}: {name} could be any of the bags {alike}. Write it in full.")
    return MimnError(
        f"{column.place(row)}: the data has no bag {name}. Correct it or remove the row. "
        f"The bags are {listed(map(quoted, data.bag_ids), 5)}."
    )


def _whole_number(cell: str) -> float:
    """NaN if it is none. A column with gaps often gains a decimal, as in 3.0 or 3,0."""
    found = re.fullmatch(r"(\d+)([.,]0)?", cell.strip())
    return float(found[1]) if found else np.nan


def _first_numbers(column: Column, bags: np.ndarray, data: Dataset) -> list[int]:
    """Which of 0 and 1 a column of instance numbers may count from. `bags` is -1 in a row of no known bag.

    A 0 rules out counting from 1, and a number as large as its bag rules out counting from 0.
    """
    numbers = np.array([_whole_number(cell) for cell in column.spellings])[column.codes]
    sizes = np.where(bags < 0, np.nan, data.bags.sizes[bags])
    zeros, lasts = np.flatnonzero((numbers == 0) & (bags >= 0)), np.flatnonzero(numbers == sizes)
    if len(zeros) and len(lasts):
        zero, last = (column.table.row_number(rows[0]) for rows in (zeros, lasts))
        raise MimnError(f"Its {column} counts from 0 in row {zero}, but from 1 in row {last}. Correct one.")
    return [0] if len(zeros) else [1] if len(lasts) else [0, 1]


class _InstanceFinder:
    """A row means the one instance of its bag that agrees with all that the row says of it."""

    def __init__(self, table: RawTable, data: Dataset, keys: Keys, bags: np.ndarray) -> None:
        self.table, self.data, self.ids = table, data, _only(table, "instance", "id")
        self.keys = keys = {_FROM_0: _positions(data), _FROM_1: _positions(data) + 1, **keys}
        self.places = {name: found for name in _PLACES if name in keys and (found := _only(table, name))}
        self.first_numbers: list[int] = []  # stays empty where the instances go by ids
        if self.ids is not None and data.instance_ids is None:
            self.first_numbers = _first_numbers(self.ids, bags, data)
        if self.ids is None and not any(whole <= self.places.keys() for whole in _WHOLE_PLACES):
            raise _lacks(table, "that names this data's instances. Call it 'instance'")
        self._indices: dict[int, IdIndex] = {}

    def find(self, row: int, bag: int) -> int:
        span = self.data.bags.span(bag)
        places = {name: column for name, column in self.places.items() if not is_missing(column.cell(row))}
        said = list(places.values())
        if self.ids is not None and self.ids.cell(row):
            found = span.start + np.array(self._named(self.ids.cell(row), bag), np.intp)
            said.insert(0, self.ids)
        else:
            found = np.arange(span.start, span.stop)
        for name, column in places.items():
            found = found[_equals(self.keys[name][found], column.cell(row))]
        if len(found) != 1:
            raise self._fault(row, bag, said, len(found))
        return int(found[0])

    def _named(self, name: str, bag: int) -> list[int]:
        """The places in the bag, from 0, that this id or number may mean."""
        if self.first_numbers:
            places = (_whole_number(name) - first for first in self.first_numbers)
            return [int(place) for place in places if 0 <= place < self.data.bags.sizes[bag]]
        if bag not in self._indices:
            ids = self.keys["instance"][self.data.bags.span(bag)]
            self._indices[bag] = IdIndex(list(map(cell_text, ids.tolist())))
        return self._indices[bag].find(name)

    def _fault(self, row: int, bag: int, said: list[Column], count: int) -> MimnError:
        start = f"Row {self.table.row_number(row)}"
        if not said:
            return MimnError(f"{start} has a mark, but names no instance. Complete it or remove it.")
        start += f": bag {quoted(self.data.bag_ids[bag])} has"
        what = ", ".join(f"{column.name} {quoted(column.cell(row))}" for column in said)
        if count and len(self.first_numbers) > 1 and self.ids in said:
            return MimnError(
                f"Its {self.ids} could count from 0 or from 1, and the data has no instance ids to tell. "
                f"Call it {_FROM_0!r} or {_FROM_1!r}."
            )
        if count:
            return MimnError(
                f"{start} {count:,} instances with {what}. Add a column {_FROM_1!r} of their numbers."
            )
        ids = self.keys["instance"][self.data.bags.span(bag)]
        if self.data.instance_ids is None:
            known = f"Its instances have no ids, so they go by number. It has {len(ids):,}."
        else:
            known = f"Its instances are {listed((quoted(cell_text(each)) for each in ids.tolist()), 5)}."
        return MimnError(f"{start} no instance with {what}. Correct it or remove the row. {known}")


def _equals(values: np.ndarray, cell: str) -> np.ndarray:
    """Under either decimal mark: a number that fits two instances is then refused, and never guessed."""
    numbers = np.array([notation.number(cell) for notation in _NOTATIONS])[:, None]
    return (np.abs(values - numbers) <= _TOLERANCE * np.abs(values)).any(axis=0)
