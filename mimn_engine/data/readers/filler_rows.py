"""Rows that hold one value throughout, and whether they lie in the bags as padding does."""

import math

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.progress import in_chunks

_VALUES_PER_STEP = 1 << 21
_DEVIATIONS = 4  # by which the rows at the bags' ends must exceed chance
_TIMES_THE_OTHER_END = 3  # blank rows at both ends, as around a scanned organ, are data


def filler_at_ends(bags: Bags, fewest: int) -> tuple[float, np.ndarray] | None:
    """The value that fills up the bags at their ends, or else at their starts, and the mask of those rows.

    `fewest` blank rows are enough where no others hold that value.
    """
    for ends, step, needed in ((bags.offsets[1:] - 1, 1, fewest), (bags.starts[::-1], -1, 2)):
        for value in _filler_values(bags.instances[ends]):
            blank = Bags.from_sizes(rows_of_value(bags.instances, value)[::step], bags.sizes[::step])
            if (padding := _padding_at_ends(blank, value, needed)) is not None:
                return value, padding[::step]
    return None


def is_blank(value: float) -> bool:
    return value == 0 or math.isnan(value)


def rows_of_value(instances: np.ndarray, value: float) -> np.ndarray:
    """Per row, whether it holds only this value, which may be NaN."""

    def matches(cells: np.ndarray) -> np.ndarray:
        return np.isnan(cells) if math.isnan(value) else cells == value

    found = matches(instances[:, 0])
    likely = np.flatnonzero(found)
    for chunk in in_chunks(len(likely), _VALUES_PER_STEP // instances.shape[1]):
        found[likely[chunk]] = matches(instances[likely[chunk]]).all(axis=1)
    return found


def rows_to_the_end(marked: np.ndarray, bags: Bags) -> np.ndarray:
    """The marked rows after which their bag has only marked rows."""
    rows = np.arange(len(marked))
    return rows > bags.spread(np.maximum.reduceat(np.where(marked, -1, rows), bags.starts))


def _filler_values(lasts: np.ndarray) -> list[float]:
    """What may be padding, by the bags' last rows: NaN, zero, and the commonest other value."""
    found = [value for value in (math.nan, 0.0) if rows_of_value(lasts, value).any()]
    others = lasts[(lasts == lasts[:, :1]).all(axis=1) & (lasts[:, 0] != 0), 0]
    if len(others):
        values, counts = np.unique(others, return_counts=True)
        found.append(float(values[counts.argmax()]))
    return found


def _padding_at_ends(bags: Bags, value: float, fewest: int) -> np.ndarray | None:
    """`bags` has for each instance whether it holds only this value."""
    blank = bags.instances
    is_empty = np.logical_and.reduceat(blank, bags.starts)
    # A bag that is blank throughout tells nothing of where blank rows lie.
    telling = ~bags.spread(is_empty)
    padding = rows_to_the_end(blank, bags) & telling
    counts = np.add.reduceat(padding, bags.starts, dtype=np.int64)
    if not padding.any() or not _evens_out(bags.sizes, counts):
        return None
    inside = telling & ~padding
    if not blank[inside].any():
        is_padding = padding.sum() >= (fewest if is_blank(value) else 2)
    else:
        is_padding = _exceeds_chance(counts[~is_empty], blank[inside], (bags.sizes - counts)[~is_empty])
    if not is_padding:
        return None
    padding |= ~telling
    padding[bags.starts] = False  # a blank bag keeps one row
    return padding


def _evens_out(sizes: np.ndarray, counts: np.ndarray) -> bool:
    """Whether so many last rows bring the bags that have them to one size, or many sizes to a few."""
    padded, real = (len(np.unique(each[counts > 0])) for each in (sizes, sizes - counts))
    return np.ptp(sizes) == 0 or 2 * padded <= real


def _exceeds_chance(counts: np.ndarray, blank: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether the bags end in more blank rows than they would if cut at random, and than they start with.

    `counts` are those last rows for each bag; `blank` and `sizes` describe the bags without them.
    """
    rows, starts = np.arange(len(blank)), np.cumsum(sizes) - sizes
    runs = rows - np.maximum.accumulate(np.where(blank, -1, rows))  # of blank rows, up to each row
    at_starts = np.minimum.reduceat(np.where(blank, len(rows), rows), starts) - starts
    by_chance = len(counts) * runs.mean() + _DEVIATIONS * math.sqrt(len(counts)) * runs.std()
    return bool(counts.sum() > max(1 + by_chance, _TIMES_THE_OTHER_END * at_starts.sum()))
