"""Any number of points, all drawn: as markers, or as a raster while too many are in view."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyqtgraph as pg

from mimn_gui.kit import theme
from mimn_gui.kit.items import Points, Style, rgb
from mimn_gui.kit.plot import Plot

MOST_MARKERS = 10_000
_MOST_RAISED = 1000  # points of the top layer that keep their markers over the raster
_CELL_PIXELS = 2
_ROOMY_PIXELS = 350  # a smaller plot has smaller markers
_BLOCK = 1 << 16  # points at a time, which stay in the processor's cache
_CODE_BITS, _LOT_BITS = 16, 13
_SHADES = 64  # a cell with this many points is as dense as it gets


class Cloud(Points):
    def __init__(self, plot: Plot) -> None:
        super().__init__()
        self._view = plot.plotItem.vb
        self.raster = plot.add(pg.ImageItem(), -1)
        self.raster.hide()
        self.size, self.in_view = 1.0, 0  # a marker's, and how many points are
        self._key: Any = None
        self._cells = np.empty(0, np.int32)
        self._points, self._codes = np.empty((0, 2)), np.empty(0, np.intp)

    def show_all(
        self,
        points: np.ndarray,
        codes: np.ndarray,
        styles: Sequence[Style],
        opacity: float,
        largest: float,
        smallest: float = 4,
    ) -> None:
        """Above `MOST_MARKERS` points, call this again when the view's range or size changes."""
        view = np.array(self._view.viewRange())
        key = (styles, opacity, largest, smallest, theme.current(), view.tobytes(), self._view.size())
        if points is self._points and key == self._key and np.array_equal(codes, self._codes):
            return
        self._points, self._key, self._codes = points, key, codes
        layers = np.array([style.layer for style in styles], np.int8)
        count = len(points)
        if count > MOST_MARKERS:
            rows, count = self._rasterize(points, codes, styles, view, opacity)
            points, codes, self.in_view = points[rows], codes[rows], count
        else:
            self.in_view = int(((points >= view[:, 0]) & (points <= view[:, 1])).all(axis=1).sum())
        self.raster.setVisible(count > MOST_MARKERS)
        side = min(self._view.width(), self._view.height()) / theme.current().scale
        size = 26 / (count + 1) ** 0.18 * min(1, side / _ROOMY_PIXELS) ** 0.6
        self.size = float(np.clip(round(size), min(smallest, largest), largest))
        order = np.argsort(layers[codes], kind="stable")
        self.show_points(points[order], codes[order], styles, self.size, opacity)

    def _rasterize(
        self, points: np.ndarray, codes: np.ndarray, styles: Sequence[Style], view: np.ndarray, opacity: float
    ) -> tuple[np.ndarray, int]:
        """Returns the points that get markers, and how many are in view.

        A cell takes the colour of one of its points, drawn by lot from the highest layer, and its strength
        from their number.
        """
        cell = _CELL_PIXELS * theme.current().scale
        across, up = (max(1, round(side / cell)) for side in (self._view.width(), self._view.height()))
        layers = np.array([style.layer + 2 for style in styles], np.int32)
        ranks = layers << (_CODE_BITS + _LOT_BITS) | np.arange(len(styles), dtype=np.int32)
        # A border of cells catches the points that are out of view.
        winners = np.zeros((up + 2, across + 2), np.int32)
        if len(self._cells) != len(points):  # fresh memory of this size costs as much as filling it
            self._cells = np.empty(len(points), np.int32)
        cells, counts = self._cells, np.zeros(winners.size, np.intp)
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(points), _BLOCK)]
        for block in blocks:
            places = _cells(points[block, 1], view[1], up) * (across + 2)
            cells[block] = places = np.add(places, _cells(points[block, 0], view[0], across), dtype=np.intp)
            claims = ranks.take(codes[block]) | _lots()[: len(places)]
            np.maximum.at(winners.ravel(), places, claims)
            np.add.at(counts, places, 1)
        counts = counts.reshape(winners.shape)[1:-1, 1:-1]
        if (count := int(counts.sum())) <= MOST_MARKERS:
            return np.flatnonzero(np.pad(counts > 0, 1).ravel()[cells]), count
        winners = winners[1:-1, 1:-1]
        palette = (rgb([style.colour for style in styles]) @ (1, 1 << 8, 1 << 16)).astype("<u4")
        image = palette.take(winners & (1 << _CODE_BITS) - 1) | _strengths(opacity).take(counts, mode="clip")
        self.raster.setImage(image.view(np.uint8).reshape(up, across, 4), autoLevels=False, levels=None)
        self.raster.setRect(view[0, 0], view[1, 0], *np.ptp(view, axis=1))
        top = winners.max() >> (_CODE_BITS + _LOT_BITS)
        if np.count_nonzero(winners >= top << (_CODE_BITS + _LOT_BITS)) > _MOST_RAISED:
            return np.empty(0, np.intp), count
        # By blocks, since indexing first copies all the codes to 64 bits.
        raised = np.flatnonzero(np.concatenate([(layers == top).take(codes[block]) for block in blocks]))
        # The points of one cell would only cover each other.
        one_per_cell = np.full((up + 2) * (across + 2), -1, np.int32)
        one_per_cell[cells[raised]] = raised
        return one_per_cell[one_per_cell >= 0][: 2 * _MOST_RAISED], count


def _cells(values: np.ndarray, span: np.ndarray, count: int) -> np.ndarray:
    """Each value's cell on a grid: from 1 to `count` inside the span."""
    low, high = span.tolist()
    places = (values - low) * (count / (high - low))
    places += 1
    return places.clip(0, count + 1, out=places).astype(np.int32)


@lru_cache
def _lots() -> np.ndarray:
    return np.random.default_rng(0).integers(1 << _LOT_BITS, size=_BLOCK, dtype=np.int32) << _CODE_BITS


@lru_cache
def _strengths(opacity: float) -> np.ndarray:
    """By the number of points in a cell, its alpha, placed as in a pixel."""
    shares = 0.55 + 0.45 * np.log(np.arange(1, _SHADES + 1)) / np.log(_SHADES)
    return np.append([0], 255 * min(1, 1.25 * opacity) * shares).astype("<u4") << 24
