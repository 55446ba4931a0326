"""Decision stumps on instances: a sum of them, and the search for the next one."""

from dataclasses import dataclass

import numpy as np

from mimn_engine.numerics.sampling import evenly
from mimn_engine.progress import in_chunks, report
from mimn_engine.schema import saved

_BINS = 64
_CUT_SAMPLE = 10_000  # instances from which the possible cuts are taken
_BLOCK_VALUES = 1 << 16
_PRIOR = 1e-3  # a share of the total weight, which keeps a split from resting on next to nothing


@saved("stumps")
@dataclass(frozen=True, eq=False)
class Stumps:
    features: np.ndarray
    cuts: np.ndarray
    jumps: np.ndarray  # what each stump adds to the log-odds of an instance above its cut
    bias: float

    def log_odds(self, instances: np.ndarray) -> np.ndarray:
        scores = np.full(len(instances), self.bias)
        for feature, cut, jump in zip(self.features, self.cuts, self.jumps, strict=True):
            report()
            scores += jump * (instances[:, feature] > cut)
        return scores


@dataclass(frozen=True, eq=False)
class Split:
    feature: int
    cut: float
    above: np.ndarray  # per instance
    leaves: np.ndarray  # the weighted mean of the labels, as ±1, below and above the cut


class SplitSearch:
    """Features are cut into bins once, so that a search is one weighted histogram and no sort."""

    def __init__(self, instances: np.ndarray, labels: np.ndarray) -> None:
        n, d = instances.shape
        self._cuts = np.full((d, _BINS), np.inf)
        self._cells = np.empty((d, n), np.uint8)  # 2 × bin + label
        for feature in range(d):
            report()
            column = instances[:, feature]
            values = np.unique(evenly(column, _CUT_SAMPLE)).astype(float)
            cuts = (values[1:] + values[:-1]) / 2
            if len(cuts) >= _BINS:
                cuts = cuts[np.arange(1, _BINS) * len(cuts) // _BINS]
            self._cuts[feature, : len(cuts)] = cuts
            self._cells[feature] = 2 * np.searchsorted(cuts, column) + labels

    def best_splits(self, weights: np.ndarray) -> list[Split]:
        """The split with the least weighted error, which is broad, and that with the least squared error."""
        below = self._histograms(weights).cumsum(axis=1)
        sides = np.stack([below, below[:, -1:] - below])
        balance, mass = sides[..., 1] - sides[..., 0], sides[..., 1] + sides[..., 0]
        leaves = balance / (mass + _PRIOR * weights.sum() + 1e-300)
        gains = np.abs(balance).sum(axis=0), (balance * leaves).sum(axis=0)
        return [
            Split(
                feature,
                self._cuts[feature, last],
                self._cells[feature] > 2 * last + 1,
                leaves[:, feature, last],
            )
            for feature, last in sorted({divmod(int(gain.argmax()), _BINS) for gain in gains})
        ]

    def _histograms(self, weights: np.ndarray) -> np.ndarray:
        """Features × bins × labels."""
        d, n = self._cells.shape
        step = min(d, max(1, _BLOCK_VALUES // n))
        tiled, shift = np.tile(weights, step), 2 * _BINS * np.arange(step)[:, None]
        sums = []
        for features in in_chunks(d, step):
            cells = self._cells[features]
            flat = (cells + shift[: len(cells)]).ravel()
            sums.append(np.bincount(flat, tiled[: len(flat)], len(cells) * 2 * _BINS))
        return np.concatenate(sums).reshape(d, _BINS, 2)
