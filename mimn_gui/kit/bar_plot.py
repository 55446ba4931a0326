"""A bar chart in the colours of the negative and the positive class."""

import numpy as np

from mimn_gui.kit import theme
from mimn_gui.kit.plot import Bars, Plot, round_span


class BarPlot(Plot):
    def __init__(self, caption: str, x_label: str = "", y_label: str = "") -> None:
        super().__init__(caption, x_label, y_label)
        self.bars = [self.add(Bars()) for _ in range(2)]

    def show_bars(
        self, x: np.ndarray, heights: np.ndarray, positive: np.ndarray, width: float, margin: float = 0.6
    ) -> None:
        for k, bars in enumerate(self.bars):
            chosen = positive == k
            bars.setVisible(bool(chosen.any()))
            if chosen.any():
                left = x[chosen] - width / 2
                bars.setOpts(x0=left, x1=left + width, y1=heights[chosen], brush=theme.current().series[k])
        span = round_span(min(0.0, float(heights.min())), max(0.0, float(heights.max())))
        self.show_range((x.min() - 0.6, x.max() + margin), span, 0.02)

    def show_signed(self, heights: np.ndarray) -> None:
        self.show_bars(np.arange(len(heights)), heights, heights > 0, 0.8 if len(heights) <= 25 else 1)
