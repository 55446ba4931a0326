"""The t highest scores of every bag at once: their sum, and which instances hold them."""

from functools import cached_property

import numpy as np

from mimn_engine.data.bags import Bags

_LARGE_BAG = 400  # from this mean size, one call per bag costs less than padding
_SCORES_PER_COUNT = 2  # in bags with fewer, a running sum of all scores is the quicker


class Layout:
    """Where each bag lies in a buffer of 2-D blocks, whose rows NumPy sorts with vector instructions."""

    def __init__(self, bags: Bags) -> None:
        self.sizes, self.starts, self.length = bags.sizes, bags.starts, bags.n_instances

    @cached_property
    def padding(self) -> tuple[list[tuple[int, int, int]], np.ndarray, np.ndarray | None]:
        """The blocks as (start, stop, width), each bag's first slot, and each instance's slot if it moves."""
        sizes, starts = self.sizes, self.starts
        if (sizes == sizes[0]).all():
            return [(0, self.length, int(sizes[0]))], starts, None
        if self.length >= _LARGE_BAG * len(sizes):
            return [(a, a + m, m) for a, m in zip(starts.tolist(), sizes.tolist(), strict=True)], starts, None
        # Bags of similar size share a block. With few instances, calls cost more than padding does.
        kinds = np.ceil(np.log2(np.maximum(sizes, 8)) * (1 if self.length < 50_000 else 3))
        blocks, firsts, stop = [], np.empty_like(starts), 0
        for kind in np.unique(kinds):
            members = np.flatnonzero(kinds == kind)
            width = int(sizes[members].max())
            firsts[members] = stop + width * np.arange(len(members))
            blocks.append((stop, stop := stop + width * len(members), width))
        return blocks, firsts, np.repeat(firsts - starts, sizes) + np.arange(self.length)

    @cached_property
    def order(self) -> np.ndarray:
        """The bags as they follow each other in the buffer."""
        return np.argsort(self.padding[1], kind="stable")


class Ranking:
    """Answers for the counts 0, 1 and `n_positive` only, which need no sort. That is all MIMN asks."""

    def __init__(self, scores: np.ndarray, layout: Layout) -> None:
        self.scores, self.layout = scores, layout
        self.n_positive = np.add.reduceat((scores > 0).view(np.int8), layout.starts, dtype=np.int32)

    def sums(self, counts: np.ndarray) -> np.ndarray:
        """The sum of each bag's highest scores. The last axis of `counts` runs over the bags."""
        positive = np.add.reduceat(np.maximum(self.scores, 0), self.layout.starts)
        return (counts > 0) * np.add(positive, np.minimum(self.peaks, 0), dtype=np.float64)

    @cached_property
    def peaks(self) -> np.ndarray:
        """Each bag's highest score."""
        return np.maximum.reduceat(self.scores, self.layout.starts)

    def cutoffs(self, counts: np.ndarray) -> np.ndarray:
        """Per bag, a value that its `count` highest scores reach and only their ties share."""
        return np.minimum(self.peaks, np.finfo(self.scores.dtype).smallest_subnormal)

    def top(self, counts: np.ndarray) -> np.ndarray:
        """A mask of each bag's `count` highest instances. Among equals, the earlier ones are taken."""
        cutoffs = np.where(counts > 0, self.cutoffs(counts), np.inf).repeat(self.layout.sizes)
        chosen = self.scores >= cutoffs
        if np.count_nonzero(chosen) > counts.sum():
            starts = self.layout.starts
            excess = np.add.reduceat(chosen.view(np.int8), starts, dtype=np.int32) - counts
            tied = np.flatnonzero(self.scores == cutoffs)
            ends = np.searchsorted(tied, starts + self.layout.sizes)
            chosen[tied[np.repeat(ends - np.cumsum(excess), excess) + np.arange(excess.sum())]] = False
        return chosen


class SortedRanking(Ranking):
    """Answers for any count."""

    def __init__(self, scores: np.ndarray, layout: Layout) -> None:
        super().__init__(scores, layout)
        blocks, self._firsts, slots = layout.padding
        # Negated, so that an ascending sort puts the highest score first and the padding last.
        # One slot more, because `reduceat` takes no index past the end.
        self._negated = np.empty(blocks[-1][1] + 1, scores.dtype)
        if slots is None:
            np.negative(scores, out=self._negated[:-1])
            self._negated[-1] = np.inf
        else:
            self._negated.fill(np.inf)
            self._negated[slots] = -scores
        for start, stop, width in blocks:
            self._negated[start:stop].reshape(-1, width).sort()

    def sums(self, counts: np.ndarray) -> np.ndarray:
        """`counts` is bag label × bin × bag, and does not fall from bin to bin."""
        if _SCORES_PER_COUNT * counts.size > len(self._negated):
            running = np.empty(len(self._negated))
            for start, stop, width in self.layout.padding[0]:
                rows = self._negated[start:stop].reshape(-1, width)
                rows.cumsum(axis=1, dtype=np.float64, out=running[start:stop].reshape(rows.shape))
            return np.where(counts > 0, -running.take(self._firsts - 1 + counts, mode="clip"), 0)
        # In larger bags, summing the stretches between counts is many times quicker than a running sum.
        order, sums = self.layout.order, np.empty(counts.shape)
        cuts = np.zeros((counts.shape[1] + 1, len(order)), np.intp)
        for label, by_bin in enumerate(counts):
            cuts[1:] = by_bin.take(order, axis=1)
            places = (cuts + self._firsts[order]).T
            stretches = np.add.reduceat(self._negated, places.ravel()).reshape(places.shape).T[:-1]
            stretches = np.where(cuts[1:] > cuts[:-1], stretches, 0)
            sums[label][:, order] = -stretches.cumsum(axis=0, dtype=np.float64)
        return sums

    def cutoffs(self, counts: np.ndarray) -> np.ndarray:
        return -self._negated[self._firsts - 1 + counts]
