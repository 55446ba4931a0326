"""Inference for very many small bags, on which NumPy's work per bag would outweigh the matrix products.

Bags of one size stand side by side as the columns of a matrix. Every operation then runs along whole rows,
and every count is simply tried.
"""

from functools import cached_property

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.markov.potentials import Potential
from mimn_engine.progress import in_chunks

_FEWEST_BAGS = 5000
_BAGS_PER_ROW = 30  # with fewer, the calls cost more than they save
_MOST_PAIRS = 150  # of instances in the mean bag, for all are compared
_BLOCK_SCORES = 1 << 17  # these stay in the processor's cache


def are_many_and_small(sizes: np.ndarray) -> bool:
    return (
        len(sizes) >= _FEWEST_BAGS
        and sizes @ sizes <= _MOST_PAIRS * len(sizes)
        and _BAGS_PER_ROW * np.flatnonzero(np.bincount(sizes)).sum() <= len(sizes)
    )


class Block:
    """Bags of one size. `bags` and `span` are its stretches of the bags and the instances, in block order."""

    def __init__(self, size: int, bags: slice, first_row: int, potential: Potential) -> None:
        self.size, self.bags = size, bags
        self.span = slice(first_row, first_row + size * (bags.stop - bags.start))
        self.count_type = np.min_scalar_type(self.size)
        self._factor = potential.factors(np.array([self.size]))[0]
        low, high = (edge[:, :, 0] for edge in potential.ranges(np.array([self.size])))
        counts = np.arange(self.size + 1)
        self._allowed = [slice(a, b + 1) for a, b in zip(low[:, 0], high[:, -1], strict=True)]
        self._bins = np.array([np.searchsorted(ends, counts) for ends in high])  # bag label × count
        self._earliness = counts[::-1, None].astype(self.count_type)

    def columns(self, values: np.ndarray) -> np.ndarray:
        """A view, instance × bag, of one value per instance in block order."""
        return values[self.span].reshape(self.size, -1)

    def best(self, columns: np.ndarray, weights: np.ndarray, out: list[np.ndarray]) -> None:
        """Write the best labellings' totals, counts and bins. Among equals, the lowest count is taken."""
        ordered = columns.copy()
        for turn in range(self.size):  # the odd-even transposition sort
            upper, lower = ordered[turn % 2 : -1 : 2], ordered[turn % 2 + 1 :: 2]
            higher = np.maximum(upper, lower)
            np.minimum(upper, lower, out=lower)
            upper[:] = higher
        sums = np.empty((self.size + 1, ordered.shape[1]))
        sums[0], sums[1:] = 0, ordered
        for count in range(2, self.size + 1):
            sums[count] += sums[count - 1]
        if self._factor != 1:
            sums *= self._factor
        for label, (allowed, bins) in enumerate(zip(self._allowed, self._bins, strict=True)):
            totals = sums[allowed] + weights[label, bins[allowed], None]
            best = totals.max(axis=0)
            counts = self.size - ((totals == best).view(np.uint8) * self._earliness[allowed]).max(axis=0)
            found = best, counts, bins[: allowed.stop].take(counts, mode="clip")
            for target, values in zip(out, found, strict=True):
                target[label, self.bags] = values

    def ranks(self, columns: np.ndarray) -> np.ndarray:
        """Instance × bag: 0 for the highest score. Among equals, the earlier ones come first."""
        ranks = np.empty(columns.shape, self.count_type)
        ranks[:] = self._earliness[1:]
        for gap in range(1, self.size):
            wins = (columns[:-gap] >= columns[gap:]).view(np.uint8)
            ranks[gap:] += wins
            ranks[:-gap] -= wins
        return ranks


class Blocks:
    """All the blocks. `members` and `rows` put the bags and the instances in block order."""

    def __init__(self, bags: Bags, potential: Potential) -> None:
        self.members = np.argsort(bags.sizes, kind="stable")
        self.rows = np.empty(bags.n_instances, np.intp)
        self.each: list[Block] = []
        first = row = 0
        for size, count in enumerate(np.bincount(bags.sizes).tolist()):
            for part in in_chunks(count, _BLOCK_SCORES // max(1, size)):
                block = Block(size, slice(first + part.start, first + part.stop), row, potential)
                block.columns(self.rows)[:] = bags.starts[self.members[block.bags]] + np.arange(size)[:, None]
                self.each.append(block)
                row = block.span.stop
            first += count
        self.places = np.argsort(self.members)  # gathering is quicker than scattering


class BlockRanking:
    """Says which instances hold a bag's highest scores, as `Ranking` does."""

    def __init__(self, scores: np.ndarray, blocks: Blocks) -> None:
        self.scores, self._blocks = scores, blocks
        self._ordered = scores.take(blocks.rows, mode="wrap")  # the quickest mode; no index is out of range

    def best(self, weights: np.ndarray) -> list[np.ndarray]:
        """The totals, counts and bins of an `Inference`, under these cardinality weights."""
        places = self._blocks.places
        found = [np.empty((2, len(places)), kind) for kind in (np.float64, np.int32, np.int32)]
        for block in self._blocks.each:
            block.best(block.columns(self._ordered), weights, found)
        return [each.take(places, axis=1, mode="wrap") for each in found]

    @cached_property
    def _ranks(self) -> list[np.ndarray]:
        return [block.ranks(block.columns(self._ordered)) for block in self._blocks.each]

    def _top_in_order(self, counts: np.ndarray) -> np.ndarray:
        counts, chosen = counts.take(self._blocks.members, mode="wrap"), np.empty(len(self.scores), bool)
        for block, ranks in zip(self._blocks.each, self._ranks, strict=True):
            np.less(ranks, counts[block.bags].astype(ranks.dtype), out=block.columns(chosen))
        return chosen

    def top(self, counts: np.ndarray) -> np.ndarray:
        chosen = np.empty(len(self.scores), bool)
        chosen[self._blocks.rows] = self._top_in_order(counts)
        return chosen

    def differences(self, counts: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are in just one of `top(counts[0])` and `top(counts[1])`, and their bags' values."""
        values = values.take(self._blocks.members, mode="wrap")
        shares = np.empty(len(self.scores), values.dtype)
        for block in self._blocks.each:
            block.columns(shares)[:] = values[block.bags]
        differing = np.flatnonzero(self._top_in_order(counts[0]) ^ self._top_in_order(counts[1]))
        return self._blocks.rows.take(differing), shares.take(differing)
