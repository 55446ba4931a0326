"""The plot that all others build on: themed, exportable, and with its legend outside the data."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QFont, QFontMetrics, QPen
from PySide6.QtWidgets import QMenu, QWidget

from mimn_gui import theme
from mimn_gui.views.legend import Legend, LegendEntry
from mimn_gui.widgets import column, framed

pg.setConfigOptions(imageAxisOrder="row-major")


class _Requests(QObject):
    """Plots only ask to be exported; the window does it."""

    export = Signal(object)
    copy = Signal(object)


requests = _Requests()


class Plot(pg.PlotWidget):
    """`caption` names the plot for screen readers and exports. Put `with_legend()` in the layout."""

    def __init__(self, caption: str, x_label: str = "", y_label: str = "", view_box: Any = None) -> None:
        super().__init__(enableMenu=False, viewBox=view_box)
        self.caption = caption
        self.legend_entries: Sequence[LegendEntry] = ()
        self._legend: Legend | None = None
        self._axis_labels = (x_label, y_label)
        self.setAccessibleName(caption)
        self.setMinimumSize(60, 50)
        self.plotItem.hideButtons()
        self.plotItem.layout.setContentsMargins(0, 6, 8, 0)
        self.plotItem.vb.setMouseEnabled(False, False)
        for side in ("left", "bottom"):
            self.plotItem.getAxis(side).enableAutoSIPrefix(False)
        self._restyle()
        theme.changes.changed.connect(self._restyle)

    def sizeHint(self) -> QSize:
        return QSize(200, 120)

    def with_legend(self) -> QWidget:
        self._legend = Legend()
        self._legend.show_entries(self.legend_entries)
        return framed(column(self._legend, self, spacing=0, grow=1))

    def set_legend(self, entries: Sequence[LegendEntry]) -> None:
        if entries != self.legend_entries:
            self.legend_entries = entries
            if self._legend is not None:
                self._legend.show_entries(entries)

    def set_axis_labels(self, x_label: str, y_label: str = "") -> None:
        """The labels are plain text."""
        if (x_label, y_label) != self._axis_labels:
            self._axis_labels = (x_label, y_label)
            self._restyle()

    def add(self, item: Any, z: float = 0) -> Any:
        """Add an item that has no say in the view's range."""
        item.setZValue(z)
        self.plotItem.addItem(item, ignoreBounds=True)
        return item

    def add_curve(self, z: float = 0, **options: Any) -> pg.PlotCurveItem:
        curve = pg.PlotCurveItem(**{"antialias": True, **options})
        curve.setSegmentedLineMode("on")  # a thick antialiased line is six times as quick this way
        return self.add(curve, z)

    def _restyle(self) -> None:
        if self.plotItem is None:  # closed
            return
        colours = theme.current()
        self.setBackground(colours.surface)
        for side, text in zip(("bottom", "left"), self._axis_labels, strict=True):
            axis = self.plotItem.getAxis(side)
            axis.setPen(colours.tint(colours.muted, 0.5))
            axis.setTextPen(colours.muted)
            axis.setStyle(tickFont=plot_font(), tickLength=-3, maxTickLevel=1)
            axis.setLabel(
                html.escape(text), color=colours.muted, **{"font-size": f"{plot_font().pixelSize()}px"}
            )
            axis.showLabel(bool(text))
        line = QFontMetrics(plot_font()).height()
        if (bottom := self.plotItem.getAxis("bottom")).isVisible():  # pyqtgraph leaves a wide gap of its own
            bottom.setHeight(line + 5 + (line + 2) * bool(self._axis_labels[0]))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Export Plot…", lambda: requests.export.emit(self))
        menu.addAction("Copy Plot", lambda: requests.copy.emit(self))
        menu.popup(event.globalPos())


def plot_font() -> QFont:
    font = QFont()
    font.setPixelSize(round((theme.FONT_PIXELS - 1) * theme.current().scale))
    return font


def pen(colour: str, width: float = 2, dashed: bool = False) -> QPen:
    """A pen that thickens for presenting."""
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    return pg.mkPen(colour, width=width * theme.current().scale, style=style)


class BarPlot(Plot):
    def __init__(self, caption: str, x_label: str = "", y_label: str = "") -> None:
        super().__init__(caption, x_label, y_label)
        self.bars = [self.add(pg.BarGraphItem(x=[0], height=[0], width=0)) for _ in range(2)]

    def show_bars(self, x: np.ndarray, heights: np.ndarray, positive: np.ndarray, width: float) -> None:
        """Bars in the colours of the negative and the positive class."""
        for k, bars in enumerate(self.bars):
            chosen = positive == k
            bars.setVisible(bool(chosen.any()))
            if chosen.any():
                brush = theme.current().series[k]
                bars.setOpts(
                    x=x[chosen], height=heights[chosen], width=width, pen=pg.mkPen(None), brush=brush
                )
        low, high = min(0.0, float(heights.min())), max(0.0, float(heights.max()))
        self.setXRange(x.min() - 0.6, x.max() + 0.6, padding=0)
        self.setYRange(*((low, high) if low < high else (-1, 1)), padding=0.1)

    def show_signed(self, heights: np.ndarray) -> None:
        self.show_bars(np.arange(len(heights)), heights, heights > 0, 0.8 if len(heights) < 50 else 1)
