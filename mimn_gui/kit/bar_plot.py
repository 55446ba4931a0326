"""A bar chart in a few colours, by default those of the negative and the positive class."""

from collections.abc import Sequence

import numpy as np

from mimn_gui.kit import theme
from mimn_gui.kit.plot import Bars, Plot, Span, round_span

_LEAST_PLACES = 5


class BarPlot(Plot):
    def __init__(self, caption: str, x_label: str = "", y_label: str = "") -> None:
        super().__init__(caption, x_label, y_label)
        self.bars = [self.add(Bars()) for _ in range(2)]  # one item for each colour

    def show_bars(
        self,
        x: np.ndarray,
        heights: np.ndarray,
        codes: np.ndarray,
        width: float,
        margin: float = 0.6,
        colours: Sequence[str] = (),
        least: Span = (0, 0),
    ) -> None:
        """`codes` are each bar's index in `colours`.

        The axis spans `least` at least. Bars rise from 0, or from its foot if 0 is not on it.
        """
        span = round_span(min(least[0], float(heights.min())), max(least[1], float(heights.max())))
        base = 0 if span[0] <= 0 <= span[1] else span[0]
        colours = colours or theme.current().series[:2]
        self.bars += [self.add(Bars()) for _ in range(len(self.bars), int(codes.max()) + 1)]
        for k, bars in enumerate(self.bars):
            chosen = codes == k
            bars.setVisible(bool(chosen.any()))
            if chosen.any():
                left = x[chosen] - width / 2
                bars.setOpts(x0=left, x1=left + width, y0=base, y1=heights[chosen], brush=colours[k])
        self.show_range((x.min() - 0.6, x.max() + margin), span, 0.02)

    def show_heights(
        self, heights: np.ndarray, codes: np.ndarray, colours: Sequence[str] = (), least: Span = (0, 0)
    ) -> None:
        """Bars side by side, from the left. A few of them stay slim."""
        count = len(heights)
        width, margin = 0.8 if count <= 25 else 1, 0.6 + max(0, _LEAST_PLACES - count)
        self.show_bars(np.arange(count), heights, codes, width, margin, colours, least)
