"""One slide's tissue, from the whole of it down to full resolution, with its patches' colours over it."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF

from mimn_engine.numerics.decisions import highest
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.explore.views.paint import paint_for
from mimn_gui.explore.views.patch_overlay import Overlay, PatchGrid, overlay_of
from mimn_gui.explore.views.tissue_layer import TileGrid, TissueLayer
from mimn_gui.kit import theme
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.items import show_boxes, show_segments
from mimn_gui.kit.labels import Label, Labels
from mimn_gui.kit.lasso import inside_polygon
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import line_height, pen, pixel_ratio

_TOP_PATCHES = 5
_NARROWEST = 64  # pixels of the slide, across the view
_OVERLAY_PIXELS = 1400  # along the longer side of the part that is coloured
_OUTLINED, _THINNING, _THINNEST = 5, 70, 0.12  # a patch's pixels on the screen, twice, and an opacity
_INK, _PAPER, _BORDER = theme.LIGHT.text, theme.LIGHT.surface, "#8a94a3"  # glass is light in any theme
_NO_TISSUE = (150, 150, 160, 70)


class TissueSlide(Canvas):
    """One slide's tissue under its patches' colours. Its units are pixels at full resolution."""

    draws_instances = True

    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__(explorer, model, "Bag")
        self.show_axes(False)
        self.plotItem.grid.setContentsMargins(0, 0, 0, 0)
        self.view_box.invertY()
        self.view_box.setAspectLocked()
        self.view_box.setLimits(minXRange=_NARROWEST)
        self.tissue, self.heat = TissueLayer(self), self.add(pg.ImageItem(), 1)
        self.top_boxes, self.chosen, self.scale_bar = (self.add_curve(z, antialias=False) for z in (6, 7, 8))
        self.labels = self.add(Labels(), 9)
        self.labels.backing = _PAPER
        self.rows, self.corners, self.side = range(0), np.empty((0, 2)), 1.0  # of the patches on show
        self.top = np.empty(0, np.intp)  # rows
        self._file, self._bounds, self._microns = "", np.ones(4, np.int64), math.nan
        self._codes = np.empty(0, np.int32)
        self._overlay: Overlay | None = None
        self._outlines: dict[str, pg.PlotCurveItem] = {}
        self._slide: Any = None
        self._coloured: tuple[np.ndarray, float] | None = None  # the part that is, and at which zoom
        self._instance: int | None = None
        arrived = self.tissue.regions.arrived
        self._view_follower = Follower(self, self._follow_view, self.view_box.sigRangeChanged, arrived)
        self.view_box.sigResized.connect(lambda: None if self.moved else self.fit())

    @property
    def space(self) -> object:
        return self._file, *self._bounds

    @property
    def instance_pixels(self) -> float:
        return float(self.side / self.pixel_size[0])

    def fit(self) -> None:
        if len(self.corners):
            self.moved = False
            low, high = self.corners.min(axis=0), self.corners.max(axis=0) + self.side
            room = 1.5 * line_height() * (high - low)[1] / max(100, self.view_box.height())  # for the title
            self.fit_to(np.array([low - (0, room), high]), 0.03)

    def turn_page(self, by: int) -> None:
        self.explorer.look.change(selected=self.shown.bag_after(by))

    def draw(self) -> None:
        shown, dataset, bag = self.shown, self.shown.data.dataset, self.shown.selected
        if shown.view != "slide" or (tissue := dataset.tissue) is None or dataset.coordinates is None:
            return
        span, paint = dataset.bags.span(bag), paint_for(shown)
        self.rows, self.pages = range(span.start, span.stop), len(shown.listed_bags)
        self.corners, self.side = dataset.coordinates[span].astype(np.float64), shown.data.patch_side(bag)
        self._file, self._bounds, self._microns = tissue.files[bag], tissue.bounds[bag], tissue.microns[bag]
        if (slide := (self.explorer.data.n_opened, dataset.bag_ids[bag])) != self._slide:
            self._slide, self._instance = slide, shown.instance
            self.fit()
        self._bring_instance_into_view()
        self.caption, self.qualifier = f"Bag {dataset.bag_ids[bag]}: {paint.title.lower()}", paint.qualifier
        self._codes, self._overlay = paint.codes(span, shown.data.owner), overlay_of(paint)
        self._coloured = None
        count, scores = min(_TOP_PATCHES, 1 + len(self.rows) // 4), None if paint.per_bag else shown.scores
        self.top = self.top[:0] if scores is None else span.start + highest(scores[span], count)
        show_boxes(self.top_boxes, self._boxes(self.top), pen(_INK, 1.5))
        chosen = np.array([shown.instance] * (shown.instance is not None), np.intp)
        show_boxes(self.chosen, self._boxes(chosen), pen(theme.LIGHT.accent, 3))
        self._follow_view()
        top = [LegendEntry(f"top {len(self.top)}", theme.current().text, "frame")] * bool(len(self.top))
        self.set_legend([*self._overlay.legend, *top, LegendEntry("edge of the patches", _BORDER)])

    def _boxes(self, rows: np.ndarray) -> np.ndarray:
        corners = self.corners[rows - self.rows.start]
        return np.hstack([corners, corners + self.side])

    def _bring_instance_into_view(self) -> None:
        """Pan to an instance that was chosen in a list, or is asked about."""
        row, before, self._instance = self.shown.instance, self._instance, self.shown.instance
        if row is not None and row != before:
            view, box = np.array(self.view_box.viewRange()), self._boxes(np.array([row]))[0]
            if (box[2:] < view[:, 0]).any() or (box[:2] > view[:, 1]).any():
                self.moved = True
                self.view_box.translateBy(((box[:2] + box[2:]) / 2 - view.mean(axis=1)).tolist())

    def _follow_view(self) -> None:
        """All that depends on the zoom. This runs for each step of a drag."""
        if self._overlay is None or self.shown.view != "slide" or self.shown.data.dataset.tissue is None:
            return
        view, pixel = np.array(self.view_box.viewRange()), float(self.pixel_size[0])
        grid = TileGrid.in_sight(self._bounds, view, pixel / pixel_ratio())
        self.tissue.show(self._file, self._bounds, grid, self._overlay.needs_grey)
        window, zoom = self._coloured or (view, 0)
        if (
            not 0.8 < zoom / pixel < 1.25
            or (view[:, 0] < window[:, 0]).any()
            or (view[:, 1] > window[:, 1]).any()
        ):
            self._coloured = view + np.ptp(view, axis=1)[:, None] * (-0.2, 0.2), pixel
            self._colour(self._overlay, self._coloured[0])
        # Close up, it is the cells that are looked at, and the outline still tells the patch.
        self.heat.setOpacity(np.clip((_THINNING / self.instance_pixels) ** 2, _THINNEST, 1))
        self._write_labels(view, pixel)
        self._update_note()

    def _colour(self, overlay: Overlay, window: np.ndarray) -> None:
        step = float(np.ptp(window, axis=1).max() / _OVERLAY_PIXELS)
        grid, colours = PatchGrid.of(self.corners, self.side, self._codes, window, step), overlay.colours
        if not self._file:
            colours = np.where(colours[:, 3:] > 0, colours, np.array(_NO_TISSUE, np.uint8))
        self.heat.setImage(image := grid.image(colours), autoLevels=False, levels=None)
        self.heat.setRect(QRectF(window[0, 0], window[1, 0], image.shape[1] * step, image.shape[0] * step))
        inks, pixels = np.array(overlay.inks), self.instance_pixels
        insides = {_BORDER: np.ones(len(inks), bool)} | {ink: inks == ink for ink in overlay.inks if ink}
        for ink, curve in self._outlines.items():
            curve.setVisible(ink in insides and pixels >= _OUTLINED)
        for ink, is_inside in insides.items() if pixels >= _OUTLINED else ():
            if ink not in self._outlines:
                self._outlines[ink] = self.add_curve(2 + (ink != _BORDER), antialias=False)
            width = 1 if ink == _BORDER or pixels < 4 * _OUTLINED else 2.5
            show_segments(self._outlines[ink], *grid.outline(is_inside), pen(ink, width))

    def _write_labels(self, view: np.ndarray, pixel: float) -> None:
        (left, right), (top, bottom) = view + pixel * np.array([6, -6])
        labels = [Label(f" {self.shown.describe_bag(self.shown.selected)} ", left, top, _INK, (0, 0))]
        for rank, (_, y, x, _) in enumerate(self._boxes(self.top).tolist(), 1):
            if left < x < right and top < y < bottom:
                labels.append(Label(f" {rank} ", x + pixel, y, _INK, (0, 0)))
        length, words = scale_bar((right - left) / 5, self._microns)
        labels.append(Label(f" {words} ", left, bottom - 5 * pixel, _INK, (0, 1)))
        ends = np.array([[left, bottom]]), np.array([[left + length, bottom]])
        show_segments(self.scale_bar, *ends, pen(theme.LIGHT.accent, 4))
        self.labels.show_labels(labels)

    def _update_note(self) -> None:
        bags, bag, before = self.shown.listed_bags, self.shown.selected, self.note
        place = f"{int(bags.searchsorted(bag)) + 1:,} of {len(bags):,}" if bag in bags else ""
        self.note = self.tissue.regions.problem or (place if self._file else f"No slide file. {place}")
        if self.note != before and not self.drawing:
            self.noted.emit()

    def places_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        drawn = np.flatnonzero((self.rows.start <= rows) & (rows < self.rows.stop))
        return drawn, self.corners[rows[drawn] - self.rows.start] + self.side / 2

    def row_at(self, point: np.ndarray) -> int | None:
        """Where patches overlap, the one that is centred nearest."""
        near = np.flatnonzero(np.abs(self.corners[:, 0] + self.side / 2 - point[0]) <= self.side / 2)
        gaps = np.abs(self.corners[near] + self.side / 2 - point).max(axis=1)
        return self.rows[near[gaps.argmin()]] if len(near) and gaps.min() <= self.side / 2 else None

    def bag_at(self, point: np.ndarray) -> int | None:
        return None if self.row_at(point) is None else self.shown.selected

    def rows_inside(self, corners: np.ndarray) -> np.ndarray:
        return np.array(self.rows, np.intp)[inside_polygon(corners, self.corners + self.side / 2)]


def scale_bar(longest: float, microns: float) -> tuple[float, str]:
    """A round length of at most so many of the slide's pixels, and that length in words.

    >>> scale_bar(4500, 0.5), scale_bar(900, math.nan)
    ((4000.0, '2 mm'), (500.0, '500 pixels'))
    """
    unit = 1 if math.isnan(microns) else microns
    power = 10.0 ** math.floor(math.log10(max(longest * unit, 1e-3)))
    length = power * max(each for each in (1, 2, 5) if each == 1 or each * power <= longest * unit)
    metric = f"{length / 1000:g} mm" if length >= 1000 else f"{length:g} µm"
    return length / unit, f"{length:,g} pixels" if math.isnan(microns) else metric
