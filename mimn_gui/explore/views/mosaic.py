"""Bags side by side: as images with their pixels' labels, or as maps of their patches."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics

from mimn_engine.data import editing
from mimn_engine.stains import OVERLAY
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.look import BRUSHES
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.explore.views.paint import bag_paint, mistake_name, paint_for
from mimn_gui.explore.views.palette import Paint
from mimn_gui.explore.views.sheet import (
    MOST_TITLES,
    Sheet,
    bags_per_page,
    blended,
    lay_out,
    outline,
    with_opacity,
)
from mimn_gui.kit import theme
from mimn_gui.kit.items import Points, SmoothImage, Style, rgb, show_boxes, show_segments
from mimn_gui.kit.labels import Label, Labels
from mimn_gui.kit.lasso import inside_polygon
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import pen, plot_font

_HOTTEST = 215  # the opacity of a heat map's top level
_WASH = 170  # that of the brightest of the colours which lie over a whole picture


class Mosaic(Canvas):
    draws_instances = True

    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__(explorer, model, "Bags")
        self.show_axes(False)
        self.plotItem.grid.setContentsMargins(0, 0, 0, 0)
        self.view_box.invertY()
        self.view_box.setAspectLocked()
        self.image, self.heat = self.add(SmoothImage()), self.add(pg.ImageItem(), 1)
        self.image.smooth = False
        self.heat.hide()
        self.mistakes, self.titles = self.add(Points(), 8), self.add(Labels(), 9)
        self.sheet: Sheet | None = None
        self.page, self.pages, self._per_page = 0, 1, 1
        self._lines: dict[Any, pg.PlotCurveItem] = {}
        self._laid_out: Any = None
        self._painted: Any = None
        self._stroke_began = False
        self._last_row: int | None = None
        self.view_box.sigResized.connect(self.follower.invalidate)

    @property
    def of_patches(self) -> bool:
        return self.shown.view == "patches" or self.shown.data.dataset.pictures is None

    @property
    def space(self) -> object:
        return self.sheet and self.sheet.place.shape

    @property
    def instance_pixels(self) -> float:
        if self.sheet is None:
            return super().instance_pixels
        left, _, right, _ = self.sheet.instance_boxes[0]
        return float((right - left) / self.pixel_size[0])

    def places_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.sheet is None or not len(rows):
            return super().places_of(rows)
        drawn = np.isin(self.sheet.rows, rows)
        boxes = self.sheet.instance_boxes[drawn]
        return rows.searchsorted(self.sheet.rows[drawn]), (boxes[:, :2] + boxes[:, 2:]) / 2

    def fit(self) -> None:
        if self.sheet is not None:
            self.moved = False
            self.fit_to(
                np.array([(0, -self.sheet.gap / 2 * _has_titles(self.sheet)), self.sheet.place.shape[::-1]]),
                0.005,
            )

    def turn_page(self, by: int) -> None:
        bags = self.shown.listed_bags
        self.explorer.look.change(
            selected=int(bags[min((self.page + by) % self.pages * self._per_page, len(bags) - 1)])
        )

    def draw(self) -> None:
        shown, before = self.shown, self.sheet
        if shown.view not in ("pictures", "patches", "slide", "gallery"):
            return
        self.sheet = sheet = self.lay_out(
            round(self.view_box.width() / max(1, self.view_box.height()), 1) or 1
        )
        reshaped = before is None or before.place.shape != sheet.place.shape
        # A new size of the view, as when the marks' controls open, leaves the user's zoom alone.
        zoomed_in = self.moved and before is not None and np.array_equal(before.bags, sheet.bags)
        if reshaped or (
            sheet is not before and not zoomed_in and shown.tool in ("select", "lasso", *BRUSHES)
        ):
            self.fit()
        self.titles.show_labels(self.titles_of(sheet))
        frames = bag_paint(shown, "predicted" if shown.colour == "predicted" else "bag")
        legend = self.paint_instances(sheet)
        if frames.ramp_ends and legend != frames.legend():
            frames = replace(frames, score_name=f"frame: {frames.score_name}")
        legend += frames.legend("frame") + self._frame_bags(sheet, frames)
        self.set_legend(list(dict.fromkeys(legend)))

    def bags_on_page(self) -> np.ndarray:
        """The page that holds the selected bag, of the selection's bags or else of all on show."""
        shown, bags = self.shown, self.shown.listed_bags
        shares = max(len(self.explorer.models), min(len(self.explorer.spotlight.subject), 2))  # of the screen
        self._per_page = bags_per_page(shown.data.dataset, self.of_patches, shares)
        self.pages = -(-len(bags) // self._per_page)
        self.page = min(int(np.searchsorted(bags, shown.selected)) // self._per_page, self.pages - 1)
        first = self.page * self._per_page
        on_page = bags[first : first + self._per_page]
        self.note = f"Bags {first + 1:,}–{first + len(on_page):,} of {len(bags):,}" if self.pages > 1 else ""
        return on_page

    def lay_out(self, aspect: float) -> Sheet:
        bags, data = self.bags_on_page(), self.shown.data
        key = (data, self.of_patches, bags.tobytes(), aspect, self.view_box.width() // 100, theme.current())
        if self.sheet is not None and key == self._laid_out:
            return self.sheet
        self._laid_out = key
        return lay_out(data.dataset, bags, self.of_patches, aspect)

    def titles_of(self, sheet: Sheet) -> list[Label]:
        if not _has_titles(sheet) or self.explorer.spotlight:
            return []
        zoom = min(self.view_box.width() / sheet.place.shape[1], self.view_box.height() / len(sheet.place))
        room = round(zoom * (np.max(sheet.boxes[:, 2] - sheet.boxes[:, 0]) + sheet.gap / 2))
        metrics, ids, colour = (
            QFontMetrics(plot_font()),
            self.shown.data.dataset.bag_ids,
            theme.current().muted,
        )
        names = (metrics.elidedText(ids[bag], Qt.TextElideMode.ElideLeft, room) for bag in sheet.bags)
        return [
            Label(name, (left + right) / 2, top, colour, (0.5, 1))
            for name, (left, top, right, _) in zip(names, self.frames_of(sheet).tolist(), strict=True)
        ]

    def frames_of(self, sheet: Sheet) -> np.ndarray:
        return sheet.boxes + np.array([-1, -1, 1, 1]) * sheet.gap / (16 if _has_titles(sheet) else 5)

    def is_chosen(self, sheet: Sheet) -> np.ndarray:
        return np.isin(sheet.bags, self.shown.highlighted)

    def paint_instances(self, sheet: Sheet) -> list[LegendEntry]:
        shown, paint, colours = self.shown, paint_for(self.shown), theme.current()
        self.caption, self.qualifier = paint.title, paint.qualifier
        codes = paint.codes(sheet.rows, shown.data.owner)
        if (key := (sheet, paint.all_styles, colours, codes.tobytes())) != self._painted:
            self._painted = key
            self._clear_lines("outline")
            self.heat.hide()
            if sheet.picture is None:
                self._paint_patches(sheet, paint, codes)
            elif paint.is_wash:
                self._paint_wash(sheet, paint, codes)
            elif self._heat_levels(sheet, paint):
                self._paint_heat(sheet, paint, codes)
            else:
                self._paint_pictures(sheet, paint, codes)
        chosen = sheet.instance_boxes[sheet.rows == (-1 if shown.instance is None else shown.instance)]
        show_boxes(self._line("instance", "selected"), chosen, pen(colours.accent, 3))
        return self._instance_legend(sheet, paint)

    def _paint_patches(self, sheet: Sheet, paint: Paint, codes: np.ndarray) -> None:
        assert sheet.pixel is not None
        cells = np.zeros(sheet.place.size, codes.dtype)
        np.maximum.at(cells, sheet.pixel, codes[sheet.covered_by] + 1)  # of several, a positive one shows
        palette = np.zeros((len(paint.all_styles) + 1, 4), np.uint8)
        palette[1:, :3], palette[1:, 3] = (
            rgb([self._patch_colour(style, paint) for style in paint.all_styles]),
            255,
        )
        self.image.setImage(palette[cells.reshape(sheet.place.shape)], autoLevels=False, levels=None)

    def _patch_colour(self, style: Style, paint: Paint) -> str:
        faded = style.brightness < 1 and style.lift >= 0 and paint.ramp_ends is None
        return theme.current().tint(style.colour, 0.3) if faded else style.colour

    def _paint_pictures(self, sheet: Sheet, paint: Paint, codes: np.ndarray) -> None:
        assert sheet.picture is not None
        styles = paint.all_styles
        opacity = np.array([round(255 * style.brightness) for style in styles], np.uint8)[codes]
        image = with_opacity(sheet.picture, np.append(opacity, np.uint8(0))[sheet.place])
        self.image.setImage(image, autoLevels=False, levels=None)
        ink = [self._outline_colour(style, paint) if style.outlined else "" for style in styles]
        for colour in set(ink) - {""}:
            inside = np.append((np.array(ink) == colour)[codes], False)
            width = 1.5 if colour == theme.current().text else 3  # a colour needs more to be told
            if inside.any():
                show_segments(
                    self._line("outline", colour), *outline(inside[sheet.place]), pen(colour, width)
                )

    def _heat_levels(self, sheet: Sheet, paint: Paint) -> list[Style]:
        """Dimming by degrees would hide a photograph, so a scale is laid over it: its part above zero."""
        if (
            sheet.picture is None
            or not paint.ramp_ends
            or "tiles" not in (self.shown.data.dataset.recipe or {})
        ):
            return []
        return [style for style in paint.styles if style.outlined] or list(paint.styles[1:])

    def _paint_heat(self, sheet: Sheet, paint: Paint, codes: np.ndarray) -> None:
        assert sheet.picture is not None
        levels = self._heat_levels(sheet, paint)
        heat = (codes - (len(paint.all_styles) - len(levels) - 1)).clip(0) / len(levels)
        opacity = np.where(codes < len(paint.all_styles) - len(paint.styles), np.uint8(40), np.uint8(255))
        image = with_opacity(sheet.picture, np.append(opacity, np.uint8(0))[sheet.place])
        self.image.setImage(image, autoLevels=False, levels=None)
        glow = with_opacity(
            rgb([_glow_colour(sheet, levels)]), blended(sheet, (_HOTTEST * heat).astype(np.uint8))
        )
        self.heat.setImage(glow, autoLevels=False, levels=None)
        self.heat.show()

    def _paint_wash(self, sheet: Sheet, paint: Paint, codes: np.ndarray) -> None:
        """The picture turns grey, so that every colour in it is the paint's."""
        assert sheet.picture is not None
        opacity = np.where(sheet.place < 0, np.uint8(0), np.uint8(255))
        self.image.setImage(with_opacity(sheet.grey, opacity), autoLevels=False, levels=None)
        palette = np.zeros((len(paint.all_styles) + 1, 4), np.uint8)  # the last is for the gaps
        palette[:-1, :3] = rgb([style.colour for style in paint.all_styles])
        palette[:-1, 3] = [_WASH * (0.4 + 0.6 * style.brightness) for style in paint.all_styles]
        pixels = palette.view(np.uint32).ravel()[np.append(codes, [-1])][sheet.place]
        self.heat.setImage(pixels[..., None].view(np.uint8), autoLevels=False, levels=None)
        self.heat.show()

    def _outline_colour(self, style: Style, paint: Paint) -> str:
        """With one kind of outline it is plain ink, which no picture's colours can be taken for."""
        several = paint.ramp_ends is None and sum(each.outlined for each in paint.styles) > 1
        return style.colour if several else theme.current().text

    def _instance_legend(self, sheet: Sheet, paint: Paint) -> list[LegendEntry]:
        colours = theme.current()
        if paint.is_wash:
            return paint.legend("s")
        if paint.per_bag and self.shown.colour != "errors":
            return []
        if sheet.picture is None and paint.ramp_ends is not None:
            return paint.legend()
        if sheet.picture is None:
            faint = replace(
                paint,
                styles=tuple(replace(each, colour=self._patch_colour(each, paint)) for each in paint.styles),
            )
            return faint.legend("s")
        if paint.per_bag:  # the crosses have an entry already
            return [LegendEntry("faded: right", colours.border, "s")]
        if paint.ramp_ends is not None:
            if levels := self._heat_levels(sheet, paint):
                ramp = (colours.surface, _glow_colour(sheet, levels))
                return [
                    LegendEntry(paint.score_name, ramp=ramp, ends=(paint.ramp_middle, paint.ramp_ends[1]))
                ]
            if not paint.styles[-1].outlined:
                return [LegendEntry(f"faded: little {paint.score_name}", colours.border, "s")]
            return [LegendEntry(f"{paint.score_name} above 0; stronger is higher", colours.text, "frame")]
        if len(paint.styles) > 3:
            return [LegendEntry("faded: background", colours.border, "s")]
        return [
            LegendEntry(each.name, self._outline_colour(each, paint), "frame")
            if each.outlined
            else LegendEntry(f"faded: {each.name}", colours.border, "s")
            for each in paint.styles[::-1]
        ]

    def _frame_bags(self, sheet: Sheet, frames: Paint) -> list[LegendEntry]:
        shown, colours, boxes = self.shown, theme.current(), self.frames_of(sheet)
        self._clear_lines("frame")
        classes = frames.own_codes(sheet.bags)
        for k in np.unique(classes).tolist():
            width = (1 if k == 0 and len(frames.styles) == 2 else 2) + _has_titles(sheet)
            show_boxes(self._line("frame", k), boxes[classes == k], pen(frames.styles[k].colour, width))
        margin = np.array([-1, -1, 1, 1]) * sheet.gap / (-16 if _has_titles(sheet) else 4)
        show_boxes(
            self._line("frame", "selected"), boxes[self.is_chosen(sheet)] + margin, pen(colours.text, 2)
        )
        misclassified = shown.misclassified
        wrong = np.zeros(len(boxes), bool) if misclassified is None else misclassified[sheet.bags]
        self.mistakes.show_markers(
            boxes[wrong][:, [2, 1]], Style("", colours.error, "x"), 14, edge=colours.surface
        )
        name = mistake_name(shown) if shown.target.is_label_sets else "misclassified"
        return [LegendEntry(name, colours.error, "x")] * (misclassified is not None)

    def _line(self, kind: str, key: Any) -> pg.PlotCurveItem:
        if (kind, key) not in self._lines:
            self._lines[kind, key] = self.add_curve(6 if key == "selected" else 5, antialias=False)
        self._lines[kind, key].show()
        return self._lines[kind, key]

    def _clear_lines(self, kind: str) -> None:
        for (line_kind, _), curve in self._lines.items():
            if line_kind == kind:
                curve.hide()

    def row_at(self, point: np.ndarray) -> int | None:
        sheet, (x, y) = self.sheet, np.floor(point).astype(int)
        if sheet is None or not (0 <= y < len(sheet.place) and 0 <= x < sheet.place.shape[1]):
            return None
        return None if sheet.place[y, x] < 0 else int(sheet.rows[sheet.place[y, x]])

    def bag_at(self, point: np.ndarray) -> int | None:
        if self.sheet is None:
            return None
        boxes = self.frames_of(self.sheet)
        inside = np.flatnonzero(((boxes[:, :2] <= point) & (point <= boxes[:, 2:])).all(axis=1))
        return int(self.sheet.bags[inside[0]]) if len(inside) else None

    def rows_inside(self, corners: np.ndarray) -> np.ndarray:
        assert self.sheet is not None
        boxes = self.sheet.instance_boxes
        return self.sheet.rows[inside_polygon(corners, (boxes[:, :2] + boxes[:, 2:]) / 2)]

    def use_tool(self, phase: str, point: np.ndarray) -> None:
        tool, drawing = self.shown.tool, self.explorer.drawing
        if phase == "press":
            self._stroke_began, self._last_row = False, None
            if (bag := self.bag_at(point)) is not None:
                self.explorer.look.change(selected=bag)
                if tool == "flip":
                    drawing.edit(lambda dataset: editing.flip_label(dataset, bag))
        row = self.row_at(point)
        if tool in ("paint", "erase") and phase != "release" and row not in (None, self._last_row):
            drawing.edit(
                lambda dataset: editing.paint_pixels(dataset, np.array([row]), tool == "paint"),
                self._stroke_began,
            )
            self._stroke_began, self._last_row = True, row


def _glow_colour(sheet: Sheet, levels: list[Style]) -> str:
    """On stained tissue, the scale's own colour could pass for the stain."""
    return OVERLAY[1] if sheet.is_stained else levels[-1].colour


def _has_titles(sheet: Sheet) -> bool:
    return len(sheet.bags) <= MOST_TITLES
