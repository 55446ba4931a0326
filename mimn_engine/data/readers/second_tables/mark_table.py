"""A second table, with a row for each marked instance."""

from collections.abc import Iterator, Mapping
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

_POSITION = "position_in_bag"  # from 1; written only where ids do not tell a bag's instances apart
_PLACES = (_POSITION, "x", "y", "page", "left", "top", "width", "height", "thumbnail_left", "thumbnail_top")
_WHOLE_PLACES = ({_POSITION}, {"x", "y"}, {"left", "top"}, {"thumbnail_left", "thumbnail_top"})
_MARK_NAMES = ("mark", "marks", "annotation", "annotations")
_TOLERANCE = 1e-6  # spreadsheets round what they save
_NOTATIONS = (Notation(".", grouped=True), Notation(",", grouped=True))


def mark_columns(data: Dataset, keys: Keys) -> dict[str, np.ndarray]:
    """The table that `read_marks` reads back as this data's marks."""
    assert data.marks is not None
    rows = np.flatnonzero(data.marks != NO_MARK)
    columns = {name: values[rows] for name, values in keys.items()}
    ids = (list(map(cell_text, own.tolist())) for own in data.bags.split(keys["instance"]))
    if data.instance_ids is not None and any(len(set(own) - {"", "nan"}) < len(own) for own in ids):
        columns[_POSITION] = _positions(data)[rows]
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
    finder = _InstanceFinder(table, data, {_POSITION: _positions(data), **keys})
    marks = np.full(data.bags.n_instances, NO_MARK, np.int8)
    first_rows: dict[int, int] = {}
    for row, bag in zip(marked, _bags(bag_column, marked, data), strict=True):
        report(row / table.n_rows, "Reading the marks")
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
    return np.arange(1, data.bags.n_instances + 1) - data.bags.spread(data.bags.starts)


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


def _bags(column: Column, rows: list[int], data: Dataset) -> Iterator[int]:
    column.fill_down()
    index = IdIndex(data.bag_ids)
    meant = [index.find(name) for name in column.spellings]
    for row in rows:
        found, name = meant[column.codes[row]], quoted(column.cell(row))
        if not found:
            raise MimnError(
                f"{column.place(row)}: the data has no bag {name}. Correct it or remove the row. "
                f"The bags are {listed(map(quoted, data.bag_ids), 5)}."
            )
        if len(found) > 1:
            alike = listed(quoted(data.bag_ids[bag]) for bag in found)
            raise MimnError(
                f"{column.place(row)}: {name} could be any of the bags {alike}. Write it in full."
            )
        yield found[0]


class _InstanceFinder:
    """A row means the one instance of its bag that agrees with all that the row says of it."""

    def __init__(self, table: RawTable, data: Dataset, keys: Keys) -> None:
        self.table, self.data, self.keys = table, data, keys
        self.ids = _only(table, "instance", "id")
        self.places = {name: found for name in _PLACES if name in keys and (found := _only(table, name))}
        if self.ids is None and not any(whole <= self.places.keys() for whole in _WHOLE_PLACES):
            raise _lacks(table, "that names this data's instances. Call it 'instance'")
        self._indices: dict[int, IdIndex] = {}

    def find(self, row: int, bag: int) -> int:
        span = self.data.bags.span(bag)
        places = {name: column for name, column in self.places.items() if not is_missing(column.cell(row))}
        said = list(places.values())
        if self.ids is not None and self.ids.cell(row):
            if bag not in self._indices:
                self._indices[bag] = IdIndex(list(map(cell_text, self.keys["instance"][span].tolist())))
            found = span.start + np.array(self._indices[bag].find(self.ids.cell(row)), np.intp)
            said.insert(0, self.ids)
        else:
            found = np.arange(span.start, span.stop)
        for name, column in places.items():
            found = found[_equals(self.keys[name][found], column.cell(row))]
        if len(found) != 1:
            raise self._fault(row, bag, said, len(found))
        return int(found[0])

    def _fault(self, row: int, bag: int, said: list[Column], count: int) -> MimnError:
        start = f"Row {self.table.row_number(row)}"
        if not said:
            return MimnError(f"{start} has a mark, but names no instance. Complete it or remove it.")
        start += f": bag {quoted(self.data.bag_ids[bag])} has"
        what = ", ".join(f"{column.name} {quoted(column.cell(row))}" for column in said)
        if count:
            return MimnError(
                f"{start} {count:,} instances with {what}. Add a column {_POSITION!r}, counted from 1."
            )
        ids = self.keys["instance"][self.data.bags.span(bag)]
        if self.data.instance_ids is None:
            known = f"Its instances have no ids, so they are numbered from 1 to {len(ids):,}."
        else:
            known = f"Its instances are {listed((quoted(cell_text(each)) for each in ids.tolist()), 5)}."
        return MimnError(f"{start} no instance with {what}. Correct it or remove the row. {known}")


def _equals(values: np.ndarray, cell: str) -> np.ndarray:
    """Under either decimal mark: a number that fits two instances is then refused, and never guessed."""
    numbers = np.array([notation.number(cell) for notation in _NOTATIONS])[:, None]
    return (np.abs(values - numbers) <= _TOLERANCE * np.abs(values)).any(axis=0)
