"""Each kind of plot item as layers of a figure."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QBrush, QFontInfo, QImage, QPainter, QPainterPath, QPen, QTransform
from PySide6.QtWidgets import (
    QGraphicsEllipseItem,
    QGraphicsItem,
    QGraphicsLineItem,
    QGraphicsPathItem,
    QGraphicsRectItem,
    QStyleOptionGraphicsItem,
)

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
from mimn_gui.kit.guard import guarded

_PAINTED_SHARPNESS = 3  # image pixels to a screen pixel, for items that can only paint themselves


@dataclass(frozen=True)
class _Placed:
    """An item, with the way from its own coordinates to the view's."""

    item: Any
    view: pg.ViewBox
    to_view: QTransform
    opacity: float

    @property
    def to_screen(self) -> QTransform:
        return self.to_view * self.view.childGroup.sceneTransform()

    @property
    def pixels_per_unit(self) -> float:
        return math.sqrt(abs(self.to_screen.determinant()))

    def shape(self, path: QPainterPath, pen: QPen | None = None, brush: QBrush | None = None) -> Shape:
        stroke = stroke_of(pen, self.opacity, self.pixels_per_unit)
        return Shape(outline_of(path, self.to_view), stroke, fill_of(brush, self.opacity))


def layers_of(item: QGraphicsItem, view: pg.ViewBox) -> Iterator[Layer]:
    """The item and its children, from the back to the front."""
    if not item.isVisible() or not getattr(item, "exported", True):
        return
    if not item.flags() & QGraphicsItem.GraphicsItemFlag.ItemHasNoContents:
        to_view = item.itemTransform(view.childGroup)[0]
        if item.flags() & QGraphicsItem.GraphicsItemFlag.ItemIgnoresTransformations:
            to_screen = QGraphicsItem.deviceTransform(item, QTransform())
            to_view = to_screen * pg.invertQTransform(view.childGroup.sceneTransform())
        describe = next((how for kind, how in _KINDS if isinstance(item, kind)), _painted)
        yield from describe(_Placed(item, view, to_view, item.effectiveOpacity()))
    if not isinstance(item, pg.TextItem):
        for child in item.childItems():
            yield from layers_of(child, view)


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
    strokes = [stroke_of(pen, placed.opacity) for pen in pens]
    sizes = np.where(data["size"][shown] < 0, item.opts["size"], data["size"][shown])
    yield Points(
        places[shown],
        [marker_of(symbol) for symbol in symbols],
        symbol_at,
        sizes * (1 if item.opts["pxMode"] else placed.pixels_per_unit),
        np.array([fill_of(brush, placed.opacity) for brush in brushes], np.uint8)[brush_at],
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
    curve, options = placed.item, placed.item.opts
    if curve.xData is None or len(curve.xData) == 0:
        return
    if options["fillLevel"] is not None:
        outline = options["pen"] if options["fillOutline"] else None
        yield placed.shape(curve._getFillPath(), outline, options["brush"])
    for pen in (options["shadowPen"], options["pen"]):
        if pen is not None:
            yield placed.shape(curve.getPath(), pen)


def _image(placed: _Placed) -> Iterator[Layer]:
    item = placed.item
    if item.image is None or item.image.size == 0:
        return
    item.render()
    if item.qimage is None:
        return
    pixels = pixels_of(item.qimage)
    if placed.opacity < 1:
        pixels[..., 3] = pixels[..., 3] * placed.opacity
    # A downsampled image has fewer pixels than the item has units.
    stretch = QTransform.fromScale(item.width() / pixels.shape[1], item.height() / pixels.shape[0])
    yield Raster(pixels, matrix_of(stretch * placed.to_view), getattr(item, "smooth", False))


def _infinite_line(placed: _Placed) -> Iterator[Layer]:
    reach = placed.item.boundingRect()
    path = QPainterPath(QPointF(reach.left(), 0))
    path.lineTo(reach.right(), 0)
    yield placed.shape(path, placed.item.pen)


def _bars(placed: _Placed) -> Iterator[Layer]:
    options = placed.item.opts
    lefts, bottoms, rights, tops = np.broadcast_arrays(
        *map(np.atleast_1d, placed.item._getNormalizedCoords())
    )
    styles = []
    for one, many, make in (("pen", "pens", pg.mkPen), ("brush", "brushes", pg.mkBrush)):
        column = [options[one]] * len(lefts) if options[many] is None else options[many]
        distinct, index = _distinct(np.fromiter(column, object), None)
        styles.append(([make(style) for style in distinct], index))
    (pens, pen_at), (brushes, brush_at) = styles
    paths: dict[tuple[int, int], QPainterPath] = {}
    for pen, brush, *corners in zip(pen_at, brush_at, lefts, bottoms, rights, tops, strict=False):
        path = paths.setdefault((pen, brush), QPainterPath())
        path.addRect(QRectF(QPointF(*corners[:2]), QPointF(*corners[2:])))
    for (pen, brush), path in paths.items():
        yield placed.shape(path, pens[pen], brushes[brush])


def _error_bars(placed: _Placed) -> Iterator[Layer]:
    item = placed.item
    item.drawPath()
    yield placed.shape(item.path, pg.mkPen(item.opts["pen"] or pg.getConfigOption("foreground")))


def _region(placed: _Placed) -> Iterator[Layer]:
    path = QPainterPath()
    path.addRect(placed.item.boundingRect())
    yield placed.shape(path, brush=placed.item.brush)


def _qt_shape(placed: _Placed) -> Iterator[Layer]:
    item, path = placed.item, QPainterPath()
    if isinstance(item, QGraphicsLineItem):
        path.moveTo(item.line().p1())
        path.lineTo(item.line().p2())
        yield placed.shape(path, item.pen())
        return
    if isinstance(item, QGraphicsPathItem):
        path = QGraphicsPathItem.path(item)  # some of pyqtgraph's items hide the method
    else:
        (path.addRect if isinstance(item, QGraphicsRectItem) else path.addEllipse)(item.rect())
    yield placed.shape(path, item.pen(), item.brush())


def _text(placed: _Placed) -> Iterator[Layer]:
    item, words = placed.item, placed.item.textItem
    if not words.toPlainText():
        return
    item.updateTransform()
    box, margin, on_screen = words.boundingRect(), words.document().documentMargin(), item.sceneTransform()
    across, down = (round(2 * min(max(share, 0), 1)) / 2 for share in (item.anchor.x(), item.anchor.y()))
    # Where that part of the letters themselves, inside their margin, lies on the screen.
    spot = QPointF(margin + across * (box.width() - 2 * margin), margin + down * (box.height() - 2 * margin))
    offset = words.mapToScene(spot) - on_screen.map(QPointF())
    place = placed.to_view.map(QPointF())
    yield Text(
        words.toPlainText(),
        (place.x(), place.y()),
        (offset.x(), -offset.y()),
        (across, down),
        -math.degrees(math.atan2(on_screen.m12(), on_screen.m11())),
        QFontInfo(words.font()).pixelSize(),
        words.font().bold(),
        colour_of(words.defaultTextColor(), placed.opacity),
        fill_of(item.fill, placed.opacity),
        stroke_of(item.border, placed.opacity),
    )


@guarded
class _SharpPainter(QPainter):
    """Qt never scales a cosmetic pen, which would leave hairlines in an enlarged picture."""

    def setPen(self, pen: Any) -> None:
        if isinstance(pen, QPen) and pen.isCosmetic():
            pen = QPen(pen)
            pen.setWidthF((pen.widthF() or 1) * _PAINTED_SHARPNESS)
        super().setPen(pen)


def _painted(placed: _Placed) -> Iterator[Layer]:
    """An item of any other kind paints itself into a sharp picture, so that nothing is left out."""
    item, view = placed.item, placed.view
    # Bounds often leave out the width of the pen.
    area = placed.to_screen.mapRect(item.boundingRect()).adjusted(-8, -8, 8, 8) & view.sceneBoundingRect()
    if area.isEmpty():
        return
    image = QImage((area.size() * _PAINTED_SHARPNESS).toSize(), QImage.Format.Format_ARGB32_Premultiplied)
    if image.isNull():
        return
    image.fill(0)
    to_image = QTransform.fromScale(_PAINTED_SHARPNESS, _PAINTED_SHARPNESS).translate(-area.x(), -area.y())
    with _SharpPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setOpacity(placed.opacity)
        painter.setTransform(placed.to_screen * to_image)
        item.paint(painter, QStyleOptionGraphicsItem(), None)
    to_view = pg.invertQTransform(view.childGroup.sceneTransform() * to_image)
    yield Raster(pixels_of(image), matrix_of(to_view), smooth=True)


_KINDS: tuple[tuple[Any, Callable[[_Placed], Iterator[Layer]]], ...] = (
    ((pg.PlotDataItem, pg.ItemGroup), lambda _: iter(())),  # their children do the drawing
    (pg.ScatterPlotItem, _scatter),
    (pg.PlotCurveItem, _curve),
    (pg.ImageItem, _image),
    (pg.InfiniteLine, _infinite_line),
    (pg.BarGraphItem, _bars),
    (pg.ErrorBarItem, _error_bars),
    (pg.LinearRegionItem, _region),
    (pg.TextItem, _text),
    ((QGraphicsPathItem, QGraphicsRectItem, QGraphicsEllipseItem, QGraphicsLineItem), _qt_shape),
)
