"""One row for each bag, grouped by class and ordered by decision, for drawing."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class BagRows:
    """Heights run from 0 at the top to 1."""

    bags: np.ndarray  # from the top down
    tops: np.ndarray  # per row
    bottoms: np.ndarray
    classes: np.ndarray  # per group, from the top down
    starts: np.ndarray  # per group its first row, and last the number of rows

    @classmethod
    def of(cls, bags: np.ndarray, labels: np.ndarray, decision: np.ndarray, gap: float) -> "BagRows":
        """`labels` and `decision` are those of `bags`. Above each group is a `gap`.

        Of two classes, the positive one is on top. A group's height goes with the root of its size, so that
        a rare class can still be read.
        """
        groups = (1 - labels if labels.max() == 1 else labels).astype(np.int16)
        order = np.argsort(-decision)
        order = order[np.argsort(groups[order], kind="stable")]
        sizes = np.bincount(groups)
        sizes = sizes[sizes > 0]
        heights = np.sqrt(sizes) / np.sqrt(sizes).sum() * (1 - gap * len(sizes)) / sizes
        each = np.repeat(heights, sizes)
        bottoms = np.cumsum(each) + gap * np.repeat(np.arange(1, len(sizes) + 1), sizes)
        starts = np.append([0], np.cumsum(sizes))
        return cls(bags[order], bottoms - each, bottoms, labels[order[starts[:-1]]], starts)

    @property
    def middles(self) -> np.ndarray:
        return (self.tops + self.bottoms) / 2

    def row_at(self, height: float) -> int | None:
        row = int(self.bottoms.searchsorted(height))
        return row if row < len(self.bags) and self.tops[row] <= height else None

    def runs(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The top and the bottom of each run of chosen rows within a group."""
        joined = np.append(chosen[:-1] & chosen[1:], False)  # to the row below
        joined[self.starts[1:] - 1] = False
        return self.tops[chosen & ~np.roll(joined, 1)], self.bottoms[chosen & ~joined]
