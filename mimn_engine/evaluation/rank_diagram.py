"""The lines and texts of a critical-difference plot, which the window and the files both draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mimn_engine.data.names import one_line
from mimn_engine.evaluation.ranks import Ranking

_TICK, _BAR_STEP, _MOST_TICKS = 0.25, 0.45, 12
_OVERHANG, _BAR_OVERHANG = 0.04, 0.008  # as shares of the axis

Line = tuple[Sequence[float], Sequence[float]]


@dataclass(frozen=True)
class Text:
    text: str
    x: float
    y: float
    side: int = 0  # it lies to the left of x (−1), around it (0) or to its right (1)


class RankDiagram:
    """x is the mean rank. y is in lines of text, and rises; the axis is at 0.

    A leader runs from each method's rank to its name, and a bar joins methods that do not differ.
    """

    def __init__(self, ranking: Ranking) -> None:
        count, spans = len(ranking.names), ranking.level_spans()
        ticks = range(1, count + 1, 1 + (count - 1) // _MOST_TICKS)
        self.left, self.right = 1 - _OVERHANG * (count - 1), count + _OVERHANG * (count - 1)
        self.scale: list[Line] = [([1, count], [0, 0]), *(([tick] * 2, [0, _TICK]) for tick in ticks)]
        self.scale_texts = [Text(str(tick), tick, 0.8) for tick in ticks]
        self.top = 1.4
        if ranking.critical_difference is not None:
            self._add_ruler(ranking.critical_difference, count)

        reach = _BAR_OVERHANG * (count - 1)
        self.bars: list[Line] = [
            ([first - reach, last + reach], [-_BAR_STEP * (at + 1.2)] * 2)
            for at, (first, last) in enumerate(spans)
        ]
        self.leaders: dict[int, Line] = {}  # by method, as are the names
        self.names: dict[int, Text] = {}
        better, worse = np.array_split(ranking.order, 2)
        for methods, side, edge in ((better, -1, self.left), (worse[::-1], 1, self.right)):
            for line, method in enumerate(methods.tolist()):
                rank, y = float(ranking.mean_ranks[method]), -_BAR_STEP * len(spans) - 1 - 1.15 * line
                self.leaders[method] = [rank, rank, edge], [0, y, y]
                text = f" {one_line(ranking.names[method])} ({rank:.2f}) "
                self.names[method] = Text(text, edge, y, side)
        self.bottom = min(name.y for name in self.names.values()) - 0.7

    def _add_ruler(self, length: float, count: int) -> None:
        """One that is longer than the axis is left out, since nothing can then differ."""
        if (end := 1 + length) <= count:
            self.scale += [([1, end], [1.8] * 2), *(([x] * 2, [1.8 - _TICK, 1.8 + _TICK]) for x in (1, end))]
            self.scale_texts.append(Text(f"Critical difference {length:.2f}", (1 + end) / 2, 2.5))
            self.top = 3.1
