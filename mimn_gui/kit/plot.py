"""The plot that all others build on: themed, exportable, and with its legend outside the data."""

import html
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QFont,
    QFontMetrics,
    QGuiApplication,
    QMouseEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QApplication, QMenu, QSizePolicy, QWidget

from mimn_gui.kit import theme
from mimn_gui.kit.frame_priority import frame_priority
from mimn_gui.kit.graph import Graph
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.legend import Legend, LegendEntry
from mimn_gui.kit.widgets import column, framed

pg.setConfigOptions(imageAxisOrder="row-major")

Span = tuple[float, float]


class _Requests(QObject):
    """Plots only ask to be exported; the window does it."""

    export = Signal(object)
    copy = Signal(object)
    settle = Signal()  # the other way round


requests = _Requests()
_LAYOUT_LEVELS = 6


def settle_before_painting() -> None:
    """Qt would paint after each level of a nested layout, and again for each plot that has changed."""
    for _ in range(_LAYOUT_LEVELS):
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    requests.settle.emit()


class FillsView:
    """Makes an item claim the whole view, since working out its true bounds costs more than drawing it."""

    def boundingRect(self: Any) -> QRectF:
        return self.viewRect() or QRectF()

    def viewTransformChanged(self: Any) -> None:
        self.prepareGeometryChange()
        # This clears the cached `viewRect`. A curve's own method does not, and so would not be repainted.
        pg.GraphicsItem.viewTransformChanged(self)


@guarded
class Curve(FillsView, pg.PlotCurveItem):
    pass


@guarded
class Bars(FillsView, pg.BarGraphItem):
    def __init__(self) -> None:
        super().__init__(x0=[0], x1=[0], y0=0, y1=0, pen=pg.mkPen(None))


@guarded
class Plot(pg.GraphicsView):
    """`caption` names the plot for screen readers and exports. Put `with_legend()` in the layout."""

    legend_changed = Signal()

    def __init__(self, caption: str, x_label: str = "", y_label: str = "") -> None:
        frame_priority.expect_stall()
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.plotItem = Graph()
        self.setCentralItem(self.plotItem)
        self.caption, self.qualifier = caption, ""
        self.legend_entries: Sequence[LegendEntry] = ()
        self._legend: Legend | None = None
        self._left_out: Sequence[LegendEntry] = ()
        self._axis_labels, self._labelled = (x_label, y_label), True
        self.setAccessibleName(caption)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # a plot has no keys of its own, and shows no focus
        self.setMinimumSize(60, 50)
        self.plotItem.grid.setContentsMargins(0, 6, 8, 0)
        self.plotItem.vb.setMouseEnabled(False, False)
        self.whole_ticks: dict[str, list[tuple[float, str]]] = {}
        self._ticks: dict[str, list[tuple[float, str]]] = {}
        self._range: tuple[Span, Span] | None = None
        self._has_axes = True
        self._written: dict[str, str] = {}
        self._restyle()
        self.plotItem.vb.sigResized.connect(self._write_axis_labels)
        theme.changes.changed.connect(self._restyle)
        requests.settle.connect(self._settle)

    @property
    def full_caption(self) -> str:
        return f"{self.caption}, {self.qualifier}" if self.qualifier else self.caption

    def axis_label(self, side: str) -> str:
        return self._axis_labels[side == "left"]

    def sizeHint(self) -> QSize:
        return QSize(200, 120)

    def with_legend(self) -> QWidget:
        self._legend = Legend()
        self._show_legend()
        return framed(column(self._legend, self, spacing=0, grow=1))

    def set_legend(self, entries: Sequence[LegendEntry]) -> None:
        if entries != self.legend_entries:
            self.legend_entries = entries
            self._show_legend()
            self.legend_changed.emit()

    def leave_out_of_legend(self, entries: Sequence[LegendEntry]) -> Legend:
        """On screen, where a legend that several plots share has them. Gives its own legend."""
        self._left_out = entries
        self._show_legend()
        assert self._legend is not None
        return self._legend

    def _show_legend(self) -> None:
        """Entries that can be picked are exported with the plot, but on screen have a legend of their own."""
        if self._legend is not None:
            own = (entry for entry in self.legend_entries if entry not in self._left_out)
            self._legend.show_entries([entry for entry in own if entry.pick is None])

    def show_axes(self, shown: bool) -> None:
        if shown != self._has_axes:
            self._has_axes = shown
            for axis in self.plotItem.axes.values():
                axis.show() if shown else axis.hide()  # unlike `setVisible`, these also settle its room
            self._restyle()

    def set_axis_labels(self, x_label: str, y_label: str = "", *, on_screen: bool = True) -> None:
        """The labels are plain text. An exported figure always has them."""
        if ((x_label, y_label), on_screen) != (self._axis_labels, self._labelled):
            self._axis_labels, self._labelled = (x_label, y_label), on_screen
            self._restyle()

    def show_range(self, x: Span, y: Span, padding: float = 0) -> None:
        """Laying out the axes is the dearest part of a frame, so an unchanged range is left alone."""
        if (x, y) != self._range:
            self._range = (x, y)
            self.plotItem.vb.setRange(xRange=x, yRange=y, padding=padding)
            self.plotItem.vb.updateMatrix()  # left until painting, this asks for a second painting

    def forget_range(self) -> None:
        """Forget the range last shown, since it has been set in some other way."""
        self._range = None

    def show_ticks(self, side: str, ticks: list[tuple[float, str]], room: int | None = None) -> None:
        """Label an axis. On screen each label is cut to `room`, and an exported figure has it whole."""
        shown = ticks if room is None else [(at, fitted_text(text, room)) for at, text in ticks]
        self.whole_ticks[side] = ticks
        if shown != self._ticks.get(side):
            self._ticks[side] = shown
            self.plotItem.axes[side].setTicks([shown])

    def point_of(self, event: QMouseEvent) -> QPointF:
        """The place of a mouse event, in the data's units."""
        return self.plotItem.vb.mapSceneToView(self.mapToScene(event.position().toPoint()))

    def add(self, item: Any, z: float = 0) -> Any:
        """Add an item that has no say in the view's range."""
        item.setZValue(z)
        self.plotItem.add(item)
        return item

    def add_curve(self, z: float = 0, **options: Any) -> pg.PlotCurveItem:
        curve = Curve(**{"antialias": True, **options})
        curve.setSegmentedLineMode("on")  # a thick antialiased line is six times as quick this way
        return self.add(curve, z)

    def _restyle(self) -> None:
        if self.closed:
            return
        colours = theme.current()
        self.setBackground(colours.surface)
        for side in ("bottom", "left"):
            axis = self.plotItem.axes[side]
            axis.setPen(colours.tint(colours.muted, 0.5))
            axis.setTextPen(colours.muted)
            axis.setStyle(tickFont=plot_font(), tickLength=-3, maxTickLevel=1)
            # An axis that may shrink can flip between two widths for ever, as its ticks change with each.
            axis.setStyle(autoReduceTextSpace=False)
            axis.textWidth = QFontMetrics(plot_font()).horizontalAdvance("-0.0")  # or it is laid out twice
        self._written = {}
        self._write_axis_labels()
        line = line_height()
        # pyqtgraph leaves a wide gap of its own.
        height = line + 5 + (line + 2) * bool(self._axis_labels[0] and self._labelled)
        self.plotItem.axes["bottom"].setHeight(height * self._has_axes)

    def _write_axis_labels(self) -> None:
        """Each is cut short where the plot is too small for it."""
        font, line = plot_font(), line_height()
        rooms = {"bottom": self.width() - 3 * line, "left": self.height() - 2 * line}
        for (side, room), text in zip(rooms.items(), self._axis_labels, strict=True):
            short = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, max(room, 5 * line))
            if short != self._written.get(side):
                self._written[side], axis = short, self.plotItem.axes[side]
                style = {"color": theme.current().muted, "font-size": f"{font.pixelSize()}px"}
                axis.setLabel(html.escape(short), **style)
                axis.showLabel(bool(text) and self._labelled)

    def resizeEvent(self, event: QResizeEvent) -> None:
        frame_priority.expect_stall()
        super().resizeEvent(event)
        self.scene().prepareForPaint()  # for the same reason as in `show_range`

    def _settle(self) -> None:
        if self.isVisible():
            QApplication.sendPostedEvents(self.scene(), QEvent.Type.MetaCall)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Export Plot…", lambda: requests.export.emit(self))
        menu.addAction("Copy Plot", lambda: requests.copy.emit(self))
        menu.popup(event.globalPos())


P = TypeVar("P", bound=Plot)


class OnDemand(QWidget, Generic[P]):
    """A place for a plot and its legend. Plots are slow to build, and most are not seen at launch."""

    def __init__(self, make: Callable[[], P], legend: bool = True) -> None:
        super().__init__()
        self._make, self._with_legend = make, legend

    @cached_property
    def plot(self) -> P:
        plot = self._make()
        self.setLayout(column(plot.with_legend() if self._with_legend else plot))
        return plot


def round_span(low: float, high: float) -> Span:
    """The span widened to round numbers, so that it holds still while the values in it move."""
    if not low < high:
        return (low - 1, low + 1)
    step = 2.0 ** math.floor(math.log2((high - low) / 3))
    return (step * math.floor(low / step), step * math.ceil(high / step))


def score_floor(scores: np.ndarray) -> float:
    """The foot of an axis for scores of at most 1, where one wild R² must not flatten the rest."""
    return math.floor(10 * max(-0.5, np.nanmin([*scores, 0.5]))) / 10


def plot_font(zoom: float = 1) -> QFont:
    font = QFont()
    font.setPixelSize(round((theme.FONT_PIXELS - 1) * theme.current().scale * zoom))
    return font


def line_height() -> int:
    return QFontMetrics(plot_font()).height()


def fitted_text(text: str, pixels: float) -> str:
    """Shortened in the middle, since names often differ at their ends. `pixels` grow for presenting."""
    room = round(pixels * theme.current().scale)
    return QFontMetrics(plot_font()).elidedText(text, Qt.TextElideMode.ElideMiddle, room)


def pen(colour: str, width: float = 2, dashed: bool = False) -> QPen:
    """A pen that thickens for presenting."""
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    return pg.mkPen(colour, width=width * theme.current().scale * pixel_ratio(), style=style)


def pixel_ratio() -> float:
    """Qt measures the pens of plots in the screen's own pixels, whatever its scale factor."""
    return QGuiApplication.primaryScreen().devicePixelRatio()
