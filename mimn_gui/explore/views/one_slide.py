"""One slide or picture, large."""

import math

import numpy as np

from mimn_engine.numerics.decisions import highest
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.mosaic import Mosaic
from mimn_gui.explore.views.sheet import Sheet
from mimn_gui.kit import theme
from mimn_gui.kit.items import Points, Style, show_boxes, show_segments
from mimn_gui.kit.labels import Label, Labels
from mimn_gui.kit.plot import line_height, pen

_TOP_PATCHES = 5


class OneSlide(Mosaic):
    """The selected bag, with its name, its coordinates, and its top patches called out at its side."""

    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__(explorer, model)
        self.leaders, self.boxes = self.add_curve(9), self.add_curve(10, antialias=False)
        self.dots, self.callouts = self.add(Points(), 10), self.add(Labels(), 11)
        self.top = np.empty(0, np.intp)  # rows
        self.view_box.sigRangeChanged.connect(self.follower.invalidate)

    def fit(self) -> None:
        if self.sheet is not None:
            self.moved = False
            left, top, right, bottom = self.sheet.boxes[0]
            width, height = max(1.0, self.view_box.width()), max(1.0, self.view_box.height())
            side = min(9 * line_height(), width / 2), min(2 * line_height(), height / 2)  # for the texts
            cell = 1.04 * max((right - left) / (width - side[0]), (bottom - top) / (height - side[1]))
            self.fit_to(np.array([(left, top - cell * side[1]), (right + cell * side[0], bottom)]), 0.015)

    def draw(self) -> None:
        shown = self.shown
        if shown.view != "slide":
            return
        self.show_axes(self.of_patches)
        super().draw()
        self.caption = f"Bag {shown.data.dataset.bag_ids[shown.selected]}: {self.caption.lower()}"
        self._show_coordinates()
        self._call_out()

    def bags_on_page(self) -> np.ndarray:
        bags = self.shown.listed_bags
        self.pages, place = len(bags), int(bags.searchsorted(self.shown.selected))
        self.note = f"{place + 1:,} of {len(bags):,}" if self.shown.selected in bags else ""
        return np.array([self.shown.selected])

    def turn_page(self, by: int) -> None:
        self.explorer.look.change(selected=self.shown.bag_after(by))

    def titles_of(self, sheet: Sheet) -> list[Label]:
        left, top = self.frames_of(sheet)[0, :2]
        return [Label(self.shown.describe_bag(sheet.bags[0]), left, top, theme.current().text, (0, 1))]

    def frames_of(self, sheet: Sheet) -> np.ndarray:
        return sheet.boxes + np.array([-1, -1, 1, 1]) * sheet.gap / 16

    def is_chosen(self, sheet: Sheet) -> np.ndarray:
        return np.zeros(1, bool)

    def _show_coordinates(self) -> None:
        if self.sheet is None or self.sheet.cell_sizes is None:
            return
        coordinates = self.shown.data.dataset.coordinates
        assert coordinates is not None
        places, box = coordinates[self.sheet.rows].astype(np.float64), self.sheet.boxes[0]
        step = self.sheet.cell_sizes[0]
        # With a stated size, coordinates are corners. Others may be centres, or count the patches.
        inset = 0.5 * np.isnan(self.shown.data.dataset.patch_sizes_or_nan[self.sheet.bags[0]])
        for axis, side in enumerate(("bottom", "left")):
            zero = box[axis] + inset - places[:, axis].min() / step
            low, high = (box[axis::2] - zero) * step
            span = np.clip((np.array(self.view_box.viewRange()[axis]) - zero) * step, low, high)
            values = _round_values(span[0], span[1], step)
            self.show_ticks(side, [(zero + value / step, f"{value:.7g}") for value in values])
        self.set_axis_labels("x", "y")

    def _call_out(self) -> None:
        shown, sheet, ink = self.shown, self.sheet, theme.current().text
        assert sheet is not None
        count = min(_TOP_PATCHES, 1 + len(sheet.rows) // 4)
        best = np.empty(0, np.intp) if shown.scores is None else highest(shown.scores[sheet.rows], count)
        self.top, boxes = sheet.rows[best], sheet.instance_boxes[best]
        _, top, right, bottom = self.frames_of(sheet)[0]
        # The texts stand level with their patches and in the order of their heights, so lines seldom cross.
        slots, spacing = np.argsort(np.argsort(boxes[:, 1], kind="stable")), 2.5 * line_height()
        spacing *= self.pixel_size[1]
        reach = min(len(best) * spacing, bottom - top) / 2
        middle = np.clip(boxes[:, 1].sum() / max(1, len(best)), top + reach, bottom - reach)
        heights = middle + (slots - (len(best) - 1) / 2) * spacing
        ends = np.column_stack([np.full(len(best), right + sheet.gap / 5), heights])
        starts = (boxes[:, :2] + boxes[:, 2:]) / 2
        # In a picture, an outline would read as a positive label.
        show_boxes(self.boxes, boxes if self.of_patches else boxes[:0], pen(ink, 2))
        show_segments(self.leaders, starts, ends, pen(ink, 1 if self.of_patches else 1.5))
        self.dots.show_markers(np.vstack([starts, ends]), Style("", ink), 5)
        texts = []
        for rank, (row, (x, y)) in enumerate(zip(self.top.tolist(), ends.tolist(), strict=True), 1):
            assert shown.scores is not None
            which = shown.place_of(row) if self.of_patches else f"instance {shown.instance_name(row)}"
            score = f"{shown.score_noun} {shown.score_text(shown.scores[row])}"
            texts.append(Label(f"  {rank}. {score}\n  {which}", x, y, ink, (0, 0.5)))
        self.callouts.show_labels(texts)


def _round_values(low: float, high: float, least_span: float) -> np.ndarray:
    """About four, for ticks."""
    rough = max(high - low, least_span) / 4
    spacings = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(rough))
    spacing = spacings[spacings.searchsorted(rough)]
    return spacing * np.arange(math.ceil(low / spacing), math.floor(high / spacing) + 1)
