"""Values far beyond all others of their feature, such as −9999 for "not measured".

What marks them is an empty gap. Long tails have none, and a rare concept beyond one has many distinct values.
Scaling closes the gap, so that they do not flatten the others. They are wild only if they are also stray.
"""

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.matrices import columns_of
from mimn_engine.progress import in_chunks

_SAMPLE_ROWS = 500
_BLOCK_VALUES = 1 << 17
_GAP, _CHASM = 10.0, 1000.0  # ratios of distances from the median. Beyond a chasm, any values are far.
_MOST_SHARE = 0.2  # of a feature's cells
_FEWEST_ORDINARY = 20  # values off the median, below which only a chasm counts
_DISTINCT, _DISTINCT_SHARE = 3, 0.002
_ROUNDING = 1e-12
_FENCE = 1.5  # times the ordinary values' reach
_NAMED = 3


@np.errstate(all="ignore")
def find_fences(instances: np.ndarray) -> np.ndarray | None:
    """2 × features: the limits beyond which values are far, infinite where none is. None if all are."""
    fences = np.tile([[-np.inf], [np.inf]], instances.shape[1])
    sample = _sample(instances)
    columns = np.vstack([sample, *_extremes(instances, sample)]).T.copy()
    columns[np.isinf(columns)] = np.nan  # which the checks of input go on to refuse
    middles = (columns == columns).sum(axis=1, keepdims=True) // 2  # NaN sorts last
    medians = np.nan_to_num(np.take_along_axis(np.sort(columns), middles, axis=1))
    suspects, is_sparse = _has_gap(_distances(columns, medians)), (columns == 0).mean(axis=1) > 0.5
    # A word's few values say little, so one is suspect only if it also lies far beyond all other words'.
    low, high = _fences_of(columns[is_sparse].ravel(), 0.0)
    suspects[is_sparse] = ((columns[is_sparse] < low) | (columns[is_sparse] > high)).any(axis=1)
    for feature, column in columns_of(instances, np.flatnonzero(suspects)):
        fences[:, feature] = _fences_of(column, medians[feature, 0])
    return fences if np.isfinite(fences).any() else None


def far_ranges(instances: np.ndarray, fences: np.ndarray) -> list[tuple[int, float, float]]:
    """Wherever the values beyond a fence differ: the feature, and the nearest and farthest of them."""
    ranges = []
    for feature, column in columns_of(instances, np.flatnonzero(np.isfinite(fences[0]))):
        low, high = fences[:, feature]
        for far, outwards in ((column[column < low], -1), (column[column > high], 1)):
            if len(far):
                least, most = _fences_of(far, float(np.median(far)))  # they may have strays of their own
                if np.ptp(far := far[(far >= least) & (far <= most)]):
                    nearest, farthest = (float(far.min()), float(far.max()))[::outwards]
                    ranges.append((feature, nearest, farthest))
    return ranges


def wild_notice(dataset: Dataset) -> str | None:
    """Names the far values that are stray: one repeated code, or values that few bags have."""
    bags = dataset.bags
    if (fences := find_fences(bags.instances)) is None:
        return None
    features = np.flatnonzero(np.isfinite(fences).any(axis=0))
    values, (low, high) = bags.instances[:, features], fences[:, features]
    is_far = (values < low) | (values > high)
    is_code = values.min(0, where=is_far, initial=np.inf) == values.max(0, where=is_far, initial=-np.inf)
    is_rare = np.logical_or.reduceat(is_far, bags.starts).sum(axis=0) <= _DISTINCT + _MOST_SHARE * len(bags)
    rows, columns = np.nonzero(is_far & (is_code | is_rare))
    if not len(rows):
        return None
    named = []
    for at in np.argsort(-np.abs(values[rows, columns]), kind="stable")[:_NAMED]:
        row, feature, bag = rows[at], features[columns[at]], bags.bag_of(rows[at])
        name = repr(dataset.feature_names[feature]) if dataset.feature_names else feature + 1
        place = f"bag {dataset.bag_ids[bag]}, instance {row - bags.starts[bag] + 1}, feature {name}"
        named.append(f"{values[row, columns[at]]:.7g} ({place})")
    more = f" and {len(rows) - _NAMED:,} more" if len(rows) > _NAMED else ""
    start = "A value lies" if len(rows) == 1 else f"{len(rows):,} values lie"
    return f"{start} far beyond all others: {', '.join(named)}{more}. Automatic scaling draws such values in."


def _sample(instances: np.ndarray) -> np.ndarray:
    # Evenly spaced rows could all fall on the same pixel of equal-sized images.
    if len(instances) <= _SAMPLE_ROWS:
        return instances[:]
    return instances[np.random.default_rng(0).choice(len(instances), _SAMPLE_ROWS, replace=False)]


def _extremes(instances: np.ndarray, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's least and greatest value, of those far enough from the sample to follow a gap."""
    low, high = np.fmin.reduce(sample), np.fmax.reduce(sample)
    with np.errstate(all="ignore"):
        margin = (_GAP / 2 - 1) * (high - low)
        floor, ceiling = (low - margin).max(), (high + margin).min()
    d = instances.shape[1]
    joined = max(1, 1024 // d)  # rows, since NumPy is slow down narrow columns
    for chunk in in_chunks(len(instances), joined * max(1, _BLOCK_VALUES // (joined * d))):
        block = instances[chunk]
        if floor <= block.min() and block.max() <= ceiling:
            continue
        block = block if len(block) % joined else block.reshape(-1, joined * d)
        low = np.fmin(low, np.fmin.reduce(np.fmin.reduce(block).reshape(-1, d)))
        high = np.fmax(high, np.fmax.reduce(np.fmax.reduce(block).reshape(-1, d)))
    return low, high


def _distances(values: np.ndarray, median: np.ndarray | float) -> np.ndarray:
    distances = np.abs(np.subtract(values, median, dtype=np.float64))
    distances[~(distances > _ROUNDING * np.maximum(1, np.abs(median)))] = 0
    return distances


def _has_gap(distances: np.ndarray) -> np.ndarray:
    """Whether there is one among the largest distances of each row."""
    top = np.sort(distances)[..., -2 - int(_MOST_SHARE * distances.shape[-1]) :]
    return (top[..., 1:] > _GAP * top[..., :-1]).any(axis=-1)


def _fences_of(values: np.ndarray, median: float) -> np.ndarray:
    distances = _distances(values, median)
    ordered = np.sort(distances[distances > 0])
    for last in np.flatnonzero(ordered[1:] > _GAP * ordered[:-1]):
        beyond = ordered[last + 1 :]
        few = len(np.unique(beyond)) <= max(_DISTINCT, _DISTINCT_SHARE * len(values))
        are_codes = few and last >= _FEWEST_ORDINARY
        # Where most of what varies lies beyond a chasm, that is the feature, and the rest is its noise.
        is_chasm = beyond[0] > _CHASM * ordered[last] and len(beyond) <= last + 1
        if (are_codes or is_chasm) and len(beyond) <= 1 + _MOST_SHARE * len(values):
            ordinary = values[distances <= ordered[last]]
            reach = (
                np.array([np.nanmin(ordinary, initial=median), np.nanmax(ordinary, initial=median)]) - median
            )
            return median + _FENCE * reach
    return np.array([-np.inf, np.inf])
