"""What the values of a column say about its role."""

import numpy as np

from mimn_engine.data.readers.study.id_evidence import Sharing, log_chance_of_agreement
from mimn_engine.data.readers.tables.table import Column
from mimn_engine.progress import report

_MOST_CLASSES = 1000
_TOP_ROWS = 2000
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


def is_constant_at_top(column: Column, bag: Column) -> bool:
    """A quick look at neighbouring rows, before a whole column is gathered."""
    if column.is_spelled:
        return True
    top = column.table.pieces[0].numbers[:_TOP_ROWS, column.slot]
    return not ((np.abs(np.diff(top)) > 0) & (np.diff(bag.codes[: len(top)]) == 0)).any()


def are_equivalent(one: Column, other: Column) -> bool:
    """Whether the two divide the rows in the same way."""
    return is_constant_within(one, other) and is_constant_within(other, one)


def names_patients(column: Column, bag: Column) -> bool:
    texts = [column.spellings[code] for code in per_bag(column.codes, bag).tolist()]
    return Sharing(texts, None).are_no_classes


def repeats(column: Column) -> bool:
    return column.n_values < len(column.codes)


def comes_in_runs(column: Column) -> bool:
    """Whether all rows with one value stand together, and chance does not explain it."""
    in_runs = np.count_nonzero(np.diff(column.codes)) + 1 == column.n_values
    return in_runs and len(column.codes) - column.n_values >= max(2, len(column.codes) / 10)


def is_dense(column: Column) -> bool:
    """Whether its values are consecutive whole numbers."""
    return not column.is_text and np.ptp(column.numbers) + 1 == column.n_values


def is_beyond_chance(label: Column, bag: Column) -> bool:
    """Whether a label that is constant within these bags would hardly be so by luck."""
    return log_chance_of_agreement(label.codes, len(bag.codes) - bag.n_values) < -3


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
