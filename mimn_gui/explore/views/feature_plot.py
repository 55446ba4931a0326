"""One signed number for each feature: the largest as named bars, or all as a picture if they are pixels."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyqtgraph as pg

from mimn_engine.numerics.decisions import highest
from mimn_engine.numerics.feature_space import FeatureSpace
from mimn_gui.kit import theme
from mimn_gui.kit.items import rgb
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import Bars, Plot, line_height, round_span

_NAME_PIXELS = 120


class FeaturePlot(Plot):
    def __init__(self, caption: str) -> None:
        super().__init__(caption)
        self.plotItem.vb.invertY()
        self.bars, self.image = [self.add(Bars()) for _ in range(2)], self.add(pg.ImageItem())
        self.features = np.empty(0, np.intp)  # those that have bars, from the top down
        self._draw: Callable[[], None] = lambda: None
        self.plotItem.vb.sigResized.connect(lambda: self._draw())

    def show_values(self, values: np.ndarray, space: FeatureSpace, unit: str) -> None:
        """NaN is for a feature that was not measured."""
        if space.pixel_grid is None:
            self.show_named(values, space.name, unit)
        else:
            self._show(
                partial(self._draw_picture, np.nan_to_num(values).reshape(space.pixel_grid), unit), True
            )

    def show_named(self, values: np.ndarray, name_of: Callable[[int], str], unit: str) -> None:
        """Show named values as bars."""
        self._show(partial(self._draw_bars, values, name_of, unit), False)

    def _show(self, draw: Callable[[], None], is_picture: bool) -> None:
        self._draw = draw
        self.show_axes(not is_picture)
        self.plotItem.vb.setAspectLocked(is_picture)
        self.image.setVisible(is_picture)
        draw()

    def _draw_bars(self, values: np.ndarray, name_of: Callable[[int], str], unit: str) -> None:
        room, colours = max(2, int(self.plotItem.vb.height() / line_height())), theme.current()
        measured = np.flatnonzero(~np.isnan(values))
        kept = measured if len(values) <= room else measured[highest(np.abs(values[measured]), room)]
        self.features, lengths, places = kept, values[kept], np.arange(len(kept))
        for k, bars in enumerate(self.bars):
            chosen = (lengths > 0) == k
            bars.setVisible(bool(chosen.any()))
            if chosen.any():
                top = places[chosen] - 0.38
                bars.setOpts(x0=0, x1=lengths[chosen], y0=top, y1=top + 0.76, brush=colours.series[k])
        spare = max(0, room // 3 - len(kept)) / 2  # a few bars stay slim
        span = round_span(min(0.0, float(lengths.min())), max(0.0, float(lengths.max())))
        self.show_range(span, (-0.5 - spare, len(kept) - 0.5 + spare), 0.02)
        self.show_ticks("left", [(at, name_of(k)) for at, k in enumerate(kept.tolist())], _NAME_PIXELS)
        self.set_axis_labels(unit + f" (largest {len(kept)} of {len(values):,})" * (len(kept) < len(values)))
        self.set_legend([])

    def _draw_picture(self, values: np.ndarray, unit: str) -> None:
        colours, size = theme.current(), float(f"{np.abs(values).max():.2g}") or 1.0
        for bars in self.bars:
            bars.hide()
        ink, plain = rgb(colours.series[:2])[(values > 0).astype(np.intp)], rgb([colours.window])[0]
        pixels = plain + np.minimum(1, np.abs(values) / size)[..., None] * (ink.astype(float) - plain)
        self.image.setImage(pixels.round().astype(np.uint8), autoLevels=False, levels=None)
        self.plotItem.vb.setRange(xRange=(0, values.shape[1]), yRange=(0, len(values)), padding=0.01)
        self.forget_range()
        ramp = (colours.negative, colours.window, colours.positive)
        self.set_legend([LegendEntry(unit, ramp=ramp, ends=(f"−{size:g}", f"+{size:g}"))])
