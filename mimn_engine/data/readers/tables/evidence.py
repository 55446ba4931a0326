"""What the values of a column say about its role."""

import numpy as np

from mimn_engine.data.classes import class_key
from mimn_engine.data.names import id_key
from mimn_engine.data.questions import NeedsChoice, quoted
from mimn_engine.data.readers.cells import is_numeral, missing_among
from mimn_engine.data.readers.facts import Fact, in_order_of_appearance
from mimn_engine.data.readers.tables.table import Column
from mimn_engine.progress import report

_MOST_CLASSES = 1000
_SPELLINGS_PER_BAG = 3
_FEWEST_ROWS_TO_COUNT = 6


def class_count(column: Column) -> int:
    """How many classes the column would give as a label; 0 if it cannot be one."""
    return 0 if column.is_fractional or column.n_values > _MOST_CLASSES else len(column.classes[1])


def per_bag(codes: np.ndarray, bag: Column) -> np.ndarray:
    """The highest code in each bag. Blank labels are -1, so a label on just one of a bag's rows counts."""
    highest = np.full(bag.n_values, -1, codes.dtype)
    report()
    np.maximum.at(highest, bag.codes, codes)
    return highest


def is_constant_within(column: Column, bag: Column) -> bool:
    if column.is_fractional and not column.is_spelled:
        return False
    codes = column.classes[0] if class_count(column) else column.codes
    return bool(((codes == per_bag(codes, bag)[bag.codes]) | (codes < 0)).all())


def is_steady_at_top(column: Column, bag: Column) -> bool:
    """Whether numbers keep their value within the first rows' bags: a look before gathering them all."""
    if column.is_spelled:
        return True
    top, (earlier, later) = column.table.pieces[0].numbers[:, column.slot], bag.repeats_at_top
    return not (np.abs(top[later] - top[earlier]) > 0).any()


def may_describe(column: Column, bag: Column) -> bool:
    """Whether it has few enough spellings to have one value for each bag."""
    return column.n_values <= _SPELLINGS_PER_BAG * bag.n_values + 1


class VariesInBag(NeedsChoice):
    """A column gives one bag two values."""


def fact_of(column: Column, bag: Column) -> Fact:
    """The column's one value in each bag, however it is spelled, and on however few of the bag's rows."""
    spellings, count = column.spellings, column.n_values
    is_present = ~np.array(missing_among(spellings))
    ranks = np.arange(count, dtype=np.int32) + count * is_present.astype(np.int32)
    chosen = per_bag(ranks.take(column.codes), bag) % count
    others = np.flatnonzero(column.codes != chosen.take(bag.codes))
    pairs, firsts = np.unique(
        column.codes[others] * np.int64(count) + chosen[bag.codes[others]], return_index=True
    )
    for pair, row in sorted(
        zip(pairs.tolist(), others[firsts].tolist(), strict=True), key=lambda each: each[1]
    ):
        text, meant = spellings[pair // count], spellings[pair % count]
        is_same = class_key(text) == class_key(meant) or (
            not is_numeral(text) and id_key(text) == id_key(meant)
        )
        if is_present[pair // count] and not is_same:
            other = int(((bag.codes == bag.codes[row]) & (column.codes == pair % count)).argmax())
            first, later = sorted((row, other))
            raise VariesInBag(
                f"{column.place(later)} gives bag {quoted(bag.cell(row))} the value "
                f"{quoted(column.cell(later))}, but row {column.table.row_number(first)} gives it "
                f"{quoted(column.cell(first))}."
            )
    codes, used = in_order_of_appearance(chosen)
    return Fact(str(column), codes, [spellings[code] for code in used.tolist()]).as_column()


def are_equivalent(one: Column, other: Column) -> bool:
    """Whether the two divide the rows in the same way."""
    return is_constant_within(one, other) and is_constant_within(other, one)


def repeats(column: Column) -> bool:
    return column.n_values < len(column.codes)


def comes_in_runs(column: Column) -> bool:
    """Whether all rows with one value stand together, and chance does not explain it."""
    in_runs = np.count_nonzero(np.diff(column.codes)) + 1 == column.n_values
    return in_runs and len(column.codes) - column.n_values >= max(2, len(column.codes) / 10)


def is_dense(column: Column) -> bool:
    """Whether its values are consecutive whole numbers."""
    return not column.is_text and np.ptp(column.numbers) + 1 == column.n_values


def counts_from_start(column: Column) -> bool:
    """Whether its values are consecutive whole numbers from 0 or 1."""
    return is_dense(column) and column.numbers.min() in (0, 1)


def is_beyond_chance(label: Column, bag: Column) -> bool:
    """Whether a label that is constant within these bags would hardly be so by luck."""
    shares = np.bincount(label.codes) / len(label.codes)
    return bool((len(bag.codes) - bag.n_values) * np.log10(shares @ shares) < -3)


def is_unique_within(column: Column, bag: Column) -> bool:
    if column.is_fractional:
        return False
    return not repeats(column) or bool(
        np.diff(np.sort(bag.codes * np.int64(column.n_values) + column.codes)).all()
    )


def counts_rows(column: Column, bag: Column) -> bool:
    """Whether it numbers the rows consecutively, through the table or within each bag."""
    if len(bag.codes) < _FEWEST_ROWS_TO_COUNT or column.is_text or not is_unique_within(column, bag):
        return False
    if not repeats(column) and is_dense(column):
        return True
    lowest, highest = np.full(bag.n_values, np.inf), np.full(bag.n_values, -np.inf)
    np.fmin.at(lowest, bag.codes, column.numbers)
    np.fmax.at(highest, bag.codes, column.numbers)
    enough = len(bag.codes) - bag.n_values >= _FEWEST_ROWS_TO_COUNT and column.n_values > 2
    return enough and bool((highest - lowest + 1 == np.bincount(bag.codes)).all())


def marks_positive_instances(column: Column, label: Column, bag: Column) -> bool:
    """Whether one of its two values occurs in every bag of one class, and in no other."""
    if class_count(column) != 2 or class_count(label) != 2 or len(bag.codes) < 2 * _FEWEST_ROWS_TO_COUNT:
        return False
    labels = per_bag(label.classes[0], bag)
    found = [per_bag((column.classes[0] == value).astype(int), bag) for value in (0, 1)]
    return any((occurs == labels).all() or (occurs != labels).all() for occurs in found)
