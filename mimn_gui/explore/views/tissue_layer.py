"""The part of a slide that is in sight, as tiles of the resolution that the zoom calls for."""

import math
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF

from mimn_gui.explore.state.slide_regions import Region, SlideRegions
from mimn_gui.kit.items import SmoothImage
from mimn_gui.kit.plot import Plot

TILE = 512  # pixels
_SOFTEST = 1.3  # pixels of the screen for one of a tile, before a finer level is read


class TileGrid(NamedTuple):
    """The tiles of one level that a view touches. At level k, a tile's pixel spans 2ᵏ of the slide's."""

    origin: tuple[int, int]
    level: int
    columns: range
    rows: range

    @classmethod
    def in_sight(cls, bounds: np.ndarray, view: np.ndarray, pixel: float) -> "TileGrid":
        """`view` has the ranges of x and of y, and `pixel` is the side of one of the screen's."""
        level = max(0, min(math.floor(math.log2(pixel * _SOFTEST)), _coarsest_level(bounds)))
        spans = np.clip(view - bounds[:2, None], 0, bounds[2:, None]) / (TILE << level)
        columns, rows = (range(math.floor(low), math.ceil(high)) for low, high in spans)
        return cls((int(bounds[0]), int(bounds[1])), level, columns, rows)

    def region(self, file: str, column: int, row: int, coarser: int = 0) -> Region:
        """The tile at this place, or the one so many levels up that covers it."""
        side, (left, top) = TILE << self.level + coarser, self.origin
        return Region(file, left + (column >> coarser) * side, top + (row >> coarser) * side, side, TILE)


def _coarsest_level(bounds: np.ndarray) -> int:
    return max(0, math.ceil(math.log2(max(bounds[2:].max(), 1) / TILE)))


class TissueLayer:
    """Until a tile has been read, a coarser one that is at hand stands in for it."""

    def __init__(self, plot: Plot) -> None:
        self._plot, self.regions = plot, SlideRegions(plot)
        self.items: dict[tuple[Region, bool], SmoothImage] = {}  # those on show
        self._spare: list[SmoothImage] = []

    def show(self, file: str, bounds: np.ndarray, grid: TileGrid, is_grey: bool) -> None:
        """Nothing is shown without a `file`."""
        middle = np.mean([grid.columns.start, grid.columns.stop - 1]), np.mean(grid.rows or 0)
        places = [(column, row) for column in grid.columns for row in grid.rows] if file else []
        places.sort(key=lambda place: math.dist(place, middle))
        self.regions.want([grid.region(file, *place) for place in places])
        found = {}
        for place in places:
            for coarser in range(_coarsest_level(bounds) - grid.level + 1):
                if (pixels := self.regions.get(region := grid.region(file, *place, coarser))) is not None:
                    found[region, is_grey] = pixels
                    break
        for key in self.items.keys() - found.keys():
            self._spare.append(self.items.pop(key))
            self._spare[-1].hide()
        for key in found.keys() - self.items.keys():
            self.items[key] = self._placed(key[0], found[key][..., 1] if is_grey else found[key], bounds)

    def _placed(self, region: Region, pixels: np.ndarray, bounds: np.ndarray) -> SmoothImage:
        item = self._spare.pop() if self._spare else self._plot.add(SmoothImage())
        step = region.side / TILE
        width, height = np.ceil((bounds[:2] + bounds[2:] - region[1:3]) / step).clip(1, TILE).astype(int)
        item.setImage(np.ascontiguousarray(pixels[:height, :width]), autoLevels=False, levels=None)
        item.setRect(QRectF(region.left, region.top, width * step, height * step))
        item.setZValue(-math.log2(region.side))
        item.show()
        return item
