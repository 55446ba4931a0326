"""A legend that sits outside the data, and wraps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QLinearGradient, QMouseEvent, QPainter, QPaintEvent, QPen, QTransform
from PySide6.QtWidgets import QSizePolicy, QWidget

from mimn_gui.kit import theme
from mimn_gui.kit.guard import guarded


@dataclass(frozen=True)
class LegendEntry:
    text: str
    colour: str = ""
    symbol: str = "line"  # or "dash", the empty "frame" and "ring", or one of pyqtgraph's markers; or none
    ramp: tuple[str, ...] = ()  # a colour scale in place of the symbol, from `ends[0]` to `ends[1]`
    ends: tuple[str, str] = ("", "")
    pick: int | None = None  # what a click on it stands for


@guarded
class Legend(QWidget):
    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._entries: Sequence[LegendEntry] = ()
        self._heights: dict[tuple[int, int], int] = {}
        self._chosen: int | None = None
        self.setMouseTracking(True)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def show_entries(self, entries: Sequence[LegendEntry], chosen: int | None = None) -> None:
        """`chosen` is the `pick` of the entry to light up."""
        if (entries, chosen) == (self._entries, self._chosen):
            return
        before = self.heightForWidth(self.width())
        self._entries, self._chosen, self._heights = entries, chosen, {}
        self.setAccessibleName("Legend: " + ", ".join(entry.text for entry in entries))
        if self.heightForWidth(self.width()) != before:
            self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(100, self.heightForWidth(10_000))

    def heightForWidth(self, width: int) -> int:
        if (key := (width, self.font().pixelSize())) not in self._heights:  # layouts ask many times a frame
            self._heights[key] = round(max((box.bottom() for _, box in self.places(width)), default=0))
        return self._heights[key]

    def _key_width(self, entry: LegendEntry) -> float:
        metrics = self.fontMetrics()
        if entry.ramp:
            return 6.2 * metrics.height() + sum(metrics.horizontalAdvance(end) + 4 for end in entry.ends)
        return metrics.height() if entry.symbol else 0

    def _text(self, entry: LegendEntry) -> str:
        longest = 19 * self.fontMetrics().height()
        return self.fontMetrics().elidedText(entry.text, Qt.TextElideMode.ElideMiddle, longest)

    def places(self, width: int) -> Iterator[tuple[LegendEntry, QRectF]]:
        height = self.fontMetrics().height() + 2
        left = top = 0.0
        for entry in self._entries:
            needed = self._key_width(entry) + 4 + self.fontMetrics().horizontalAdvance(self._text(entry))
            if left and left + needed > width:
                left, top = 0.0, top + height
            yield entry, QRectF(left, top, needed + 4, height)
            left += needed + (0.5 if entry.symbol else 0.4) * height

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for entry, box in self.places(self.width()):
                colours = theme.current()
                if entry.pick is not None and entry.pick == self._chosen:
                    painter.setPen(QColor(colours.accent))
                    painter.setBrush(QColor(colours.tint(colours.accent, 0.22)))
                    painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 3, 3)
                    painter.setBrush(Qt.BrushStyle.NoBrush)
                key = QRectF(box.left(), box.top(), self._key_width(entry), box.height())
                if entry.symbol:
                    (self._draw_ramp if entry.ramp else self._draw_symbol)(painter, entry, key)
                heading = not entry.symbol and entry.pick is None
                painter.setPen(QColor(colours.muted if heading else colours.text))
                text_box = box.adjusted(key.width() + 4, 0, 0, 0)
                painter.drawText(text_box, Qt.AlignmentFlag.AlignVCenter, self._text(entry))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        pickable = self._pick_at(event.position()) is not None
        self.setCursor(Qt.CursorShape.PointingHandCursor if pickable else Qt.CursorShape.ArrowCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (
            event.button() == Qt.MouseButton.LeftButton
            and (pick := self._pick_at(event.position())) is not None
        ):
            self.picked.emit(pick)

    def _pick_at(self, place: QPointF) -> int | None:
        near = (
            entry for entry, box in self.places(self.width()) if box.adjusted(-2, 0, 2, 0).contains(place)
        )
        return next((entry.pick for entry in near), None)

    def _draw_symbol(self, painter: QPainter, entry: LegendEntry, key: QRectF) -> None:
        colour, middle, size = QColor(entry.colour), key.center(), 0.66 * key.width()
        pen = QPen(colour, 2 * theme.current().scale, c=Qt.PenCapStyle.FlatCap)
        if entry.symbol == "dash":
            pen.setDashPattern([2, 1])
        painter.setPen(pen)
        if entry.symbol in ("line", "dash"):
            painter.drawLine(QPointF(key.left(), middle.y()), QPointF(key.right(), middle.y()))
        elif entry.symbol == "ring":
            painter.drawEllipse(middle, size / 2, size / 2)
        elif entry.symbol == "frame":
            painter.drawRect(QRectF(middle.x() - size / 2, middle.y() - size / 2, size, size))
        else:
            placed = QTransform().translate(middle.x(), middle.y()).scale(size, size)
            painter.fillPath(placed.map(Symbols[entry.symbol]), colour)

    def _draw_ramp(self, painter: QPainter, entry: LegendEntry, key: QRectF) -> None:
        key = key.adjusted(0, 0, -0.2 * key.height(), 0)  # a gap before its text
        before, after = (self.fontMetrics().horizontalAdvance(end) + 4 for end in entry.ends)
        bar = key.adjusted(before, key.height() / 4, -after, -key.height() / 4)
        gradient = QLinearGradient(bar.topLeft(), bar.topRight())
        for index, colour in enumerate(entry.ramp):
            gradient.setColorAt(index / (len(entry.ramp) - 1), QColor(colour))
        painter.fillRect(bar, gradient)
        painter.setPen(QColor(theme.current().muted))
        for end, side in zip(
            entry.ends, (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight), strict=True
        ):
            painter.drawText(key, side | Qt.AlignmentFlag.AlignVCenter, end)
