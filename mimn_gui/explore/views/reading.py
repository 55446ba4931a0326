"""Documents to read, with their sentences tinted; and the sentences that score highest."""

from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFontMetrics, QPainterPath, QPen, QWheelEvent
from PySide6.QtWidgets import QScrollBar, QWidget

from mimn_engine.numerics.decisions import highest
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.explore.views.paint import bag_paint, paint_for
from mimn_gui.explore.views.palette import Paint
from mimn_gui.explore.views.text_page import Passages, Placed, Typesetter
from mimn_gui.kit import theme
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.labels import Label, Labels
from mimn_gui.kit.lasso import inside_polygon
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import pen, plot_font
from mimn_gui.kit.prose import Prose
from mimn_gui.kit.sketch import Sketch, Stroked
from mimn_gui.kit.widgets import framed, named, row

_ZOOM = 1.17  # of the plots' font
_MARGIN, _WIDEST = 18, 900  # pixels, which grow for presenting
_STRONG, _FAINT = 0.4, 0.1  # tints under which the words can still be read
_WHEEL_STEP = 120 / 3  # Qt's units for a line
_MOST_TOP = 100


@guarded
class Reading(Canvas):
    """Its units are pixels, from the top left corner of the page in sight."""

    draws_instances = True
    view_name = "reading"

    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__(explorer, model, "Sentences")
        self.show_axes(False)
        self.plotItem.grid.setContentsMargins(0, 0, 0, 0)
        self.view_box.invertY()
        self.view_box.setMouseEnabled(False, False)
        self.tints = self.add(Sketch())
        self.prose = self.add(Prose(), 1)
        self.headings = self.add(Labels(), 2)
        self.mark_layer.question.hide()  # the sentence in question is selected, and so has a frame
        self.scroll_bar = named(QScrollBar(Qt.Orientation.Vertical), "Place in the text")
        self.scroll_bar.valueChanged.connect(lambda first: self._scroll_to(first, 0))
        self.page: list[Placed] = []
        self._first = 0  # the passage at the top
        self._offset = 0.0  # how far below that passage's top the page starts
        self._kept: dict[str, tuple[Any, Any]] = {}
        self._followed: tuple[int, int | None] | None = None
        self.view_box.sigResized.connect(self.follower.invalidate)

    def with_legend(self) -> QWidget:
        return framed(row(super().with_legend(), self.scroll_bar, spacing=0, grow=0))

    def fit(self) -> None:
        """Text has no zoom."""

    def zoom_like(self, leader: Any) -> None:
        self._first, self._offset = leader._first, leader._offset
        self.follower.invalidate()

    def turn_page(self, by: int) -> None:
        self._scroll_to(self._first, self._offset + by * round(0.9 * self.view_box.height()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        lines = event.angleDelta().y() / _WHEEL_STEP
        pixels = event.pixelDelta().y() or lines * plot_font(_ZOOM).pixelSize() * 1.5
        self._scroll_to(self._first, self._offset - round(pixels))

    def _scroll_to(self, first: int, offset: float) -> None:
        self._first, self._offset = first, offset
        self.follower.invalidate()
        self.view_box.sigRangeChangedManually.emit([False, True])  # the other panes follow

    def passages(self) -> Passages:
        shown = self.shown
        return self._remembered(
            "passages",
            (shown.part, shown.selection),
            lambda: Passages.of_documents(shown.data.dataset.bags.offsets, shown.listed_bags),
        )

    def heading(self, row: int) -> str:
        """The heading of the passage that starts with this sentence."""
        return self.shown.describe_bag(int(self.shown.data.owner[row]))

    def draw(self) -> None:
        shown, colours = self.shown, theme.current()
        if shown.view != self.view_name:
            return
        (width, height), margin = self.view_box.size().toTuple(), round(_MARGIN * colours.scale)
        room = max(margin, min(width - 2 * margin, _WIDEST * colours.scale))
        texts, passages, paint = shown.data.dataset.sentences, self.passages(), paint_for(shown)
        assert texts is not None
        typesetter = self._remembered(
            "typesetter",
            (shown.data, room, margin),
            lambda: Typesetter(texts, plot_font(_ZOOM), margin, room),
        )
        self.show_range((0, max(width, 1)), (0, max(height, 1)))
        self._turn_to_place(typesetter, passages, height)
        self.caption, self.qualifier = paint.title, paint.qualifier
        self.prose.show_paragraphs([(each.paragraph, each.corner) for each in self.page], colours.text)
        self.headings.show_labels([self._heading(each, room) for each in self.page if each.has_heading])
        of_bags = bag_paint(shown, "predicted" if shown.colour == "predicted" else "bag")
        tinted = _tinted(paint)
        self.tints.show_shapes([*self._bars(of_bags), *self._tints(tinted), *self._selected_outline()])
        legend = [] if paint.per_bag and paint.title == of_bags.title else tinted.legend("s")
        self.set_legend(legend + [_in_the_margin(entry) for entry in of_bags.legend("s")])

    def _remembered(self, name: str, key: Any, make: Any) -> Any:
        if name not in self._kept or self._kept[name][0] != key:
            self._kept[name] = key, make()
        return self._kept[name][1]

    def _turn_to_place(self, typesetter: Typesetter, passages: Passages, height: float) -> None:
        """Where the user has scrolled to, unless something out of sight has just been selected."""
        self._first, self._offset, self.page = typesetter.page(passages, self._first, self._offset, height)
        wanted, followed = self.sought(), self._followed
        self._followed = wanted
        if wanted is not None and wanted != followed:
            bag, instance = wanted
            rows = np.r_[self.shown.data.dataset.bags.span(bag)] if instance is None else np.array([instance])
            is_in_sight = len(self.places_of(rows)[0]) > 0
            if not is_in_sight and (index := passages.holding(rows[0])) is not None:
                boxes = typesetter.placed(passages, index, 0).boxes_of(rows[0])
                offset = max([0, *(round(box.top() - height / 2) for box in boxes[:1])])
                self._first, self._offset, self.page = typesetter.page(passages, index, offset, height)
        is_whole = len(self.page) == len(passages) and self._offset == 0 and self.page[-1].bottom <= height
        self.scroll_bar.blockSignals(True)
        self.scroll_bar.setRange(0, 0 if is_whole else len(passages) - 1)
        self.scroll_bar.setPageStep(max(1, len(self.page) - 1))
        if not self.scroll_bar.isSliderDown():
            self.scroll_bar.setValue(self._first)
        self.scroll_bar.blockSignals(False)

    def sought(self) -> tuple[int, int | None] | None:
        """The bag and the instance to bring into sight whenever they change."""
        return self.shown.selected, self.shown.instance

    def _heading(self, placed: Placed, room: float) -> Label:
        shown, colours = self.shown, theme.current()
        bag = shown.data.owner[placed.rows.start]
        is_wrong = (wrong := shown.misclassified) is not None and wrong[bag]
        colour = colours.error if is_wrong else colours.text if bag == shown.selected else colours.muted
        text = "✕ " * bool(is_wrong) + self.heading(placed.rows.start)
        text = QFontMetrics(plot_font()).elidedText(text, Qt.TextElideMode.ElideRight, round(room))
        return Label(text, placed.corner.x(), placed.corner.y(), colour, (0, 1))

    def _bars(self, of_bags: Paint) -> list[Stroked]:
        """In the margin, each passage has a bar of its bag's colour; the selected bag's is wider."""
        shown, scale, bars = self.shown, theme.current().scale, []
        bags = shown.data.owner[[each.rows.start for each in self.page]]
        for placed, bag, code in zip(self.page, bags, of_bags.own_codes(bags), strict=True):
            width = scale * (7 if bag == shown.selected else 3)
            box = QRectF(
                placed.corner.x() - 9 * scale - width, placed.top + 3, width, placed.bottom - placed.top - 4
            )
            bars.append(_filled([box], of_bags.styles[code].colour))
        return bars

    def _tints(self, paint: Paint) -> list[Stroked]:
        rows, boxes = self._sentences()
        by_style: dict[int, list[QRectF]] = {}
        for code, own in zip(paint.codes(rows, self.shown.data.owner).tolist(), boxes, strict=True):
            by_style.setdefault(code, []).extend(own)
        styles = paint.all_styles
        return [_filled(own, styles[code].colour) for code, own in by_style.items() if styles[code].lift >= 0]

    def _selected_outline(self) -> list[Stroked]:
        chosen = self.shown.instance
        boxes = [
            box
            for each in self.page
            if chosen is not None and chosen in each.rows
            for box in each.boxes_of(chosen)
        ]
        return [(_rounded(boxes), pen(theme.current().accent, 2), QBrush())] if boxes else []

    def _sentences(self) -> tuple[np.ndarray, list[list[QRectF]]]:
        """The rows of those on the page, and the boxes of each."""
        rows = np.array([row for placed in self.page for row in placed.rows], np.intp)
        return rows, [placed.boxes_of(row) for placed in self.page for row in placed.rows]

    def places_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A sentence's place is where it begins, above its words."""
        on_page, boxes = self._sentences()
        corners = {
            at: boxes[at][0].topLeft() for at in np.flatnonzero(np.isin(on_page, rows)).tolist() if boxes[at]
        }
        height = self.view_box.height()
        seen = [at for at, corner in corners.items() if 0 < corner.y() < height - boxes[at][0].height()]
        places = np.array([corners[at].toTuple() for at in seen]).reshape(-1, 2)
        return rows.searchsorted(on_page[seen]), places

    @property
    def instance_pixels(self) -> float:
        return 12

    def row_at(self, point: np.ndarray) -> int | None:
        found = (
            row
            for row, own in zip(*self._sentences(), strict=True)
            if any(box.contains(*point) for box in own)
        )
        return next(map(int, found), None)

    def bag_at(self, point: np.ndarray) -> int | None:
        starts = [each.rows.start for each in self.page if each.top <= point[1] <= each.bottom]
        return int(self.shown.data.owner[starts[0]]) if starts else None

    def rows_inside(self, corners: np.ndarray) -> np.ndarray:
        rows, boxes = self._sentences()
        centres = np.array([box.center().toTuple() for own in boxes for box in own]).reshape(-1, 2)
        return np.unique(np.repeat(rows, list(map(len, boxes)))[inside_polygon(corners, centres)])


class TopSentences(Reading):
    """The highest scoring of the selected sentences, or else of all on show."""

    view_name = "quotes"

    def draw(self) -> None:
        shown = self.shown
        if shown.view == self.view_name and shown.scores is None:
            self.page = []
            self.show_instead(self.why_no_top_instances())
            return
        super().draw()
        self.caption, self.qualifier = "Top instances", f"by {shown.score_name}"

    def passages(self) -> Passages:
        shown, rows = self.shown, self.shown.listed_rows
        assert shown.scores is not None
        top = rows[highest(shown.scores[rows], _MOST_TOP)]
        self.note = f"The top {len(top)} of {len(rows):,}, by {shown.score_name}"
        return Passages.of_sentences(top)

    def heading(self, row: int) -> str:
        assert self.shown.scores is not None
        return f"{self.shown.score_text(self.shown.scores[row])}  ·  {super().heading(row)}"

    def sought(self) -> tuple[int, int | None] | None:
        return None if self.shown.instance is None else super().sought()


def _tinted(paint: Paint) -> Paint:
    """The paint in colours pale enough to lie under text. A scale's steps differ in strength already."""
    styles = []
    for style in paint.styles:
        stands_out = not paint.per_bag and (paint.ramp_ends or style.brightness == 1)
        styles.append(
            replace(style, colour=theme.current().tint(style.colour, _STRONG if stands_out else _FAINT))
        )
    return replace(paint, styles=tuple(styles))


def _in_the_margin(entry: LegendEntry) -> LegendEntry:
    return replace(entry, text=f"margin: {entry.text}") if entry.ramp else entry


def _rounded(boxes: list[QRectF]) -> QPainterPath:
    path = QPainterPath()
    path.setFillRule(Qt.FillRule.WindingFill)
    for box in boxes:
        path.addRoundedRect(box, 3, 3)
    return path


def _filled(boxes: list[QRectF], colour: str) -> Stroked:
    return _rounded(boxes), QPen(Qt.PenStyle.NoPen), QBrush(QColor(colour))
