"""A measure against one parameter, with its spread."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg

from mimn_engine.evaluation.search import shown
from mimn_engine.evaluation.statistics import Curve
from mimn_engine.numerics.measures import Measure
from mimn_gui.kit import theme
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import Plot, pen


class RedrawnPlot(Plot):
    """A plot of a few small items, which is simplest to draw afresh."""

    def wipe(self) -> None:
        self.plotItem.clear()

    def line(self, x: Any, y: Any, colour: str, width: float = 2, dashed: bool = False, z: float = 0) -> None:
        self.add_curve(z, x=np.asarray(x), y=np.asarray(y), pen=pen(colour, width, dashed))

    def dots(self, x: Any, y: Any, colour: str, symbol: str = "o", size: float = 7, z: float = 1) -> None:
        size *= theme.current().scale
        self.add(
            pg.ScatterPlotItem(x=x, y=y, symbol=symbol, size=size, brush=colour, pen=None, antialias=True), z
        )

    def ring(self, x: float, y: float) -> None:
        colours = theme.current()
        ring = pg.ScatterPlotItem(
            x=[x], y=[y], size=15 * colours.scale, brush=None, pen=pen(colours.text, 1.5), antialias=True
        )
        self.add(ring, 5)

    def fit_height(self, values: np.ndarray, measure: Measure) -> None:
        """Show these values of a measure, in a range so high that noise does not look like a trend."""
        usual = (50, 100) if measure.unit == "%" else (0, 1)
        low, high = (float(values.min()), float(values.max())) if values.size else usual
        least = {"%": 10, "s": 0.01, "": 0.1}.get(measure.unit, high / 10 or 1)
        self.plotItem.vb.setYRange(min(low, max(0, high - least)), max(high, least), padding=0.08)


class SweepPlot(RedrawnPlot):
    def show_curves(self, curves: Sequence[Curve], measure: Measure, chosen: Sequence[Any] = ()) -> None:
        """The curves share a parameter. The values in `chosen` are ringed."""
        self.wipe()
        colours, first, heights, unit = theme.current(), curves[0], [], measure.factor
        limits = {"%": (0, 100), "": (None, 1)}.get(measure.unit, (0, None))
        for index, curve in enumerate(curves):
            x, mean, spread = curve.points()
            mean, spread, colour = unit * mean, unit * spread, colours.colour(index)
            low, high = (mean - spread).clip(*limits), (mean + spread).clip(*limits)
            heights += [low, high]
            if len(x):
                bars = pg.ErrorBarItem(x=x, y=low, top=high - low, bottom=0 * low, beam=0)
                bars.setData(pen=pen(colours.tint(colour, 0.35), 3))
                self.add(bars, -1)
                self.line(x, mean, colour)
                self.dots(x, mean, colour, theme.SYMBOLS[index % len(theme.SYMBOLS)])
        for value, x, estimate in zip(first.values, first.positions, first.estimates, strict=True):
            if estimate and value in chosen:
                self.ring(x, unit * estimate.mean)
        self.plotItem.axes["bottom"].setTicks(
            [list(zip(first.positions, map(shown, first.values), strict=True))]
        )
        margin = 0.08 * np.ptp(first.positions) or 1
        self.plotItem.vb.setXRange(first.positions.min() - margin, first.positions.max() + margin, padding=0)
        self.fit_height(np.concatenate(heights), measure)
        self.set_axis_labels(first.parameter.label, measure.heading)
        self.set_legend(
            [LegendEntry(curve.name, colours.colour(at)) for at, curve in enumerate(curves) if curve.name]
        )
