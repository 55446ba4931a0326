"""Paragraphs of users' text in a plot whose units are pixels. Qt shapes them, in any script and direction."""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPainterPath, QTextLayout, QTextOption

from mimn_engine.data.words import isolated
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.plot import FillsView

_LONGEST = 3000  # characters of one sentence that are shown
_LINE_SPACING = 1.3
_GAP = "\u2002 "  # between sentences


class Paragraph:
    """Sentences that flow on, wrapped to a width. Places are from its top left corner."""

    def __init__(self, sentences: Sequence[str], font: QFont, width: float) -> None:
        parts = [isolated(sentence, _LONGEST) for sentence in sentences]
        self.layout, self.height = QTextLayout(_GAP.join(parts), font), 0.0
        self.layout.setCacheEnabled(True)
        option = QTextOption()
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        if 2 * sum(map(_is_right_to_left, sentences)) > len(sentences):
            option.setTextDirection(Qt.LayoutDirection.RightToLeft)
        self.layout.setTextOption(option)
        self.layout.beginLayout()
        self._leading = (_LINE_SPACING - 1) * QFontMetricsF(font).height()
        while (line := self.layout.createLine()).isValid():
            line.setLineWidth(width)
            line.setPosition(QPointF(0, round(self.height + self._leading / 2)))
            self.height += line.height() + self._leading
        self.layout.endLayout()
        lengths = [len(part.encode("utf-16-le", "surrogatepass")) // 2 for part in parts]  # as Qt counts
        starts = accumulate((length + len(_GAP) for length in lengths), initial=0)
        # Per sentence, a box on each line that it runs through.
        self.boxes = [self._boxes(start, length) for start, length in zip(starts, lengths, strict=False)]

    def _boxes(self, start: int, length: int) -> list[QRectF]:
        first, last = (self.layout.lineForTextPosition(at).lineNumber() for at in (start, start + length - 1))
        boxes, margin = [], self._leading / 4
        for line in map(self.layout.lineAt, range(first, last + 1)):
            begin = max(start, line.textStart())
            end = min(start + length, line.textStart() + line.textLength())
            runs = [box for run in line.glyphRuns(begin, end - begin) if (box := run.boundingRect()).width()]
            if runs:
                left, right = min(run.left() for run in runs), max(run.right() for run in runs)
                boxes.append(
                    QRectF(left, line.y(), right - left, line.height()).adjusted(-2, -margin, 2, margin)
                )
        return boxes

    def outline(self) -> QPainterPath:
        """The letters as shapes, for programs that could not set them as Qt has."""
        path = QPainterPath()
        for run in self.layout.glyphRuns():
            font = run.rawFont()
            for glyph, place in zip(run.glyphIndexes(), run.positions(), strict=True):
                path.addPath(font.pathForGlyph(glyph).translated(place))
        return path


def _is_right_to_left(text: str) -> bool:
    """Whether a text runs from right to left, by its first letter as Unicode has it."""
    strong = (kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL"))
    return next(strong, "L") != "L"


@guarded
class Prose(FillsView, pg.GraphicsObject):
    def __init__(self) -> None:
        super().__init__()
        self.paragraphs: Sequence[tuple[Paragraph, QPointF]] = ()
        self.colour = ""

    def show_paragraphs(self, paragraphs: Sequence[tuple[Paragraph, QPointF]], colour: str) -> None:
        """Each comes with the place of its top left corner."""
        self.paragraphs, self.colour = paragraphs, colour
        self.update()

    def paint(self, painter: QPainter, *args: Any) -> None:
        to_screen = painter.transform()
        painter.resetTransform()
        painter.setPen(QColor(self.colour))
        for paragraph, corner in self.paragraphs:
            paragraph.layout.draw(painter, to_screen.map(corner).toPoint())
