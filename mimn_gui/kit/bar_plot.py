"""A bar chart in a few colours, by default those of the negative and the positive class."""

from collections.abc import Sequence

import numpy as np

from mimn_gui.kit import theme
from mimn_gui.kit.plot import Bars, Plot, round_span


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
    ) -> None:
        """`codes` are each bar's index in `colours`."""
        colours = colours or theme.current().series[:2]
        self.bars += [self.add(Bars()) for _ in range(len(self.bars), int(codes.max()) + 1)]
        for k, bars in enumerate(self.bars):
            chosen = codes == k
            bars.setVisible(bool(chosen.any()))
            if chosen.any():
                left = x[chosen] - width / 2
                bars.setOpts(x0=left, x1=left + width, y1=heights[chosen], brush=colours[k])
        span = round_span(min(0.0, float(heights.min())), max(0.0, float(heights.max())))
        self.show_range((x.min() - 0.6, x.max() + margin), span, 0.02)

    def show_heights(self, heights: np.ndarray, codes: np.ndarray, colours: Sequence[str] = ()) -> None:
        """Bars side by side, from the left."""
        self.show_bars(
            np.arange(len(heights)), heights, codes, 0.8 if len(heights) <= 25 else 1, colours=colours
        )
