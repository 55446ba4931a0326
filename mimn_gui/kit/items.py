"""Graphics items that are quick enough to redraw for every frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QColor, QPainter

from mimn_gui.kit import theme
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.plot import FillsView, pen

_THIN_SYMBOLS = {"t1": 1.25, "t": 1.25, "d": 1.3, "star": 1.35, "s": 0.9}  # for equal weight to the eye


@dataclass(frozen=True)
class Style:
    name: str
    colour: str
    symbol: str = "o"
    size: float = 1.0
    # In pictures the colours are the data, so there a style is a brightness and an outline.
    brightness: float = 1.0
    outlined: bool = False
    lift: int = 0  # -1 for the faded, and 1 for what is rare but not outlined

    @property
    def layer(self) -> int:
        """Positives and errors are rare, so they go on top. Classes of equal standing stay mixed."""
        return self.lift + self.outlined


@guarded
class Points(FillsView, pg.ScatterPlotItem):
    """Markers from a small palette of styles."""

    data: np.ndarray

    def __init__(self) -> None:
        super().__init__(antialias=True)
        self._palette_key: Any = None
        self._palette = self.data
        self._shown: Any = None

    def show_points(
        self,
        points: np.ndarray,
        codes: np.ndarray,
        styles: Sequence[Style],
        size: float,
        opacity: float = 1,
        edge: str = "",
    ) -> None:
        self._shown, scale = (points, codes, styles, size, opacity, edge), theme.current().scale
        if (key := (styles, size, opacity, edge, scale)) != self._palette_key:
            colours = [QColor(style.colour) for style in styles]
            for colour in colours:
                colour.setAlphaF(opacity)
            self.setData(
                pos=np.zeros((len(styles), 2)),
                brush=[pg.mkBrush(colour) for colour in colours],
                pen=pen(edge, 1.3) if edge else pg.mkPen(None),
                symbol=[style.symbol for style in styles],
                size=[
                    round(size * scale * style.size * _THIN_SYMBOLS.get(style.symbol, 1)) for style in styles
                ],
            )
            self._palette_key, self._palette = key, self.data
        # `setData` looks up every point's style in Python. Copying the palette's finished records does not.
        self.data = self._palette[codes]
        self.data["x"], self.data["y"] = points[:, 0], points[:, 1]
        self.bounds = [None, None]
        self.invalidate()

    def show_markers(
        self, points: np.ndarray, style: Style, size: float, opacity: float = 1, edge: str = ""
    ) -> None:
        self.show_points(points, np.zeros(len(points), np.intp), (style,), size, opacity, edge)

    def paint(self, painter: QPainter, option: Any, widget: Any) -> None:
        if len(self.data) == 0:  # pyqtgraph takes as long over none as over a hundred
            return
        # Markers are copied from small pictures, which must suit the screen, or the image of an animation.
        ratio = painter.paintEngine().paintDevice().devicePixelRatioF()
        if ratio != self.fragmentAtlas.devicePixelRatio():
            self.fragmentAtlas.setDevicePixelRatio(ratio)
            self.fragmentAtlas.clear()
            self._palette_key = None
            self.show_points(*self._shown)
        super().paint(painter, option, None)


@guarded
class SmoothImage(pg.ImageItem):
    smooth = True

    def paint(self, painter: QPainter, *args: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.smooth)
        super().paint(painter, *args)


def show_segments(curve: pg.PlotCurveItem, starts: np.ndarray, ends: np.ndarray, pen: Any) -> None:
    points = np.stack([starts, ends], axis=1).reshape(-1, 2)
    curve.setData(points[:, 0], points[:, 1], connect="pairs", pen=pen)


def show_boxes(curve: pg.PlotCurveItem, boxes: np.ndarray, pen: Any) -> None:
    """Outline rows of left, top, right, bottom."""
    corners = boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    show_segments(curve, corners.reshape(-1, 2), np.roll(corners, 1, axis=1).reshape(-1, 2), pen)


def rgb(colours: Sequence[str]) -> np.ndarray:
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], dtype=np.uint8)
