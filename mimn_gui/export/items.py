"""Each kind of item that the app draws, as layers of a figure."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QBrush, QColor, QPainterPath, QPen, QTransform

from mimn_gui.export.conversions import (
    colour_of,
    fill_of,
    mapped,
    marker_of,
    matrix_of,
    outline_of,
    pixels_of,
    stroke_of,
)
from mimn_gui.export.figure import Layer, Points, Raster, Shape, Text
from mimn_gui.kit.labels import Labels
from mimn_gui.kit.plot import plot_font
from mimn_gui.kit.prose import Prose
from mimn_gui.kit.sketch import Sketch


@dataclass(frozen=True)
class _Placed:
    """An item, with the way from its own coordinates to the view's."""

    item: Any
    view: pg.ViewBox
    to_view: QTransform

    def shape(self, path: QPainterPath, pen: QPen | None = None, brush: QBrush | None = None) -> Shape:
        return Shape(outline_of(path, self.to_view), stroke_of(pen), fill_of(brush))


def layers_of(view: pg.ViewBox) -> Iterator[Layer]:
    """The view's items as layers, from the back to the front."""
    for item in view.childGroup.childItems():
        if item.isVisible() and getattr(item, "exported", True):
            describe = next((how for kind, how in _KINDS.items() if isinstance(item, kind)), None)
            if describe is None:  # a figure must not silently lack what the screen shows
                raise TypeError(f"There is no way to export a {type(item).__name__}.")
            yield from describe(_Placed(item, view, item.itemTransform(view.childGroup)[0]))


def _scatter(placed: _Placed) -> Iterator[Layer]:
    item, data = placed.item, placed.item.data
    places = mapped(np.column_stack([data["x"], data["y"]]), placed.to_view)
    low, high = np.transpose(placed.view.viewRange())
    near = np.abs(places - (low + high) / 2) <= 0.6 * (high - low)  # a marker may reach in from outside
    shown = np.flatnonzero(data["visible"] & near.all(axis=1))
    if not len(shown):
        return
    symbols, symbol_at = _distinct(data["symbol"][shown], item.opts["symbol"])
    brushes, brush_at = _distinct(data["brush"][shown], item.opts["brush"])
    pens, pen_at = _distinct(data["pen"][shown], item.opts["pen"])
    strokes = [stroke_of(pen) for pen in pens]
    sizes = np.where(data["size"][shown] < 0, item.opts["size"], data["size"][shown])
    yield Points(
        places[shown],
        [marker_of(symbol) for symbol in symbols],
        symbol_at,
        sizes,
        np.array([fill_of(brush) for brush in brushes], np.uint8)[brush_at],
        np.array([stroke.colour for stroke in strokes], np.uint8)[pen_at],
        np.array([stroke.width for stroke in strokes])[pen_at],
    )


def _distinct(column: np.ndarray, default: Any) -> tuple[list[Any], np.ndarray]:
    """The different objects in a column of styles, and each row's index among them."""
    keys = (value if isinstance(value, str) else id(value) for value in column)
    _, first, index = np.unique(
        np.fromiter(map(hash, keys), np.int64), return_index=True, return_inverse=True
    )
    return [default if value is None else value for value in column[first]], index


def _curve(placed: _Placed) -> Iterator[Layer]:
    curve = placed.item
    if curve.xData is not None and len(curve.xData):
        yield placed.shape(curve.getPath(), curve.opts["pen"])


def _image(placed: _Placed) -> Iterator[Layer]:
    item = placed.item
    if item.image is None or item.image.size == 0:
        return
    item.render()
    if item.qimage is None:
        return
    yield Raster(pixels_of(item.qimage), matrix_of(placed.to_view), getattr(item, "smooth", False))


def _bars(placed: _Placed) -> Iterator[Layer]:
    item, path = placed.item, QPainterPath()
    for corners in zip(*np.broadcast_arrays(*map(np.atleast_1d, item._getNormalizedCoords())), strict=True):
        path.addRect(QRectF(QPointF(*corners[:2]), QPointF(*corners[2:])))
    yield placed.shape(path, pg.mkPen(item.opts["pen"]), pg.mkBrush(item.opts["brush"]))


def _error_bars(placed: _Placed) -> Iterator[Layer]:
    item = placed.item
    item.drawPath()
    yield placed.shape(item.path, pg.mkPen(item.opts["pen"]))


def _labels(placed: _Placed) -> Iterator[Layer]:
    size = plot_font(placed.item.zoom).pixelSize()
    for label in placed.item.labels:
        yield Text(label.text, (label.x, label.y), label.anchor, size, colour_of(QColor(label.colour)))


def _prose(placed: _Placed) -> Iterator[Layer]:
    for paragraph, corner in placed.item.paragraphs:
        yield placed.shape(paragraph.outline().translated(corner), brush=QBrush(QColor(placed.item.colour)))


_KINDS: dict[type, Callable[[_Placed], Iterator[Layer]]] = {
    pg.ScatterPlotItem: _scatter,
    pg.PlotCurveItem: _curve,
    pg.ImageItem: _image,
    pg.BarGraphItem: _bars,
    pg.ErrorBarItem: _error_bars,
    Labels: _labels,
    Prose: _prose,
    Sketch: lambda placed: (placed.shape(*shape) for shape in placed.item.shapes),
}
