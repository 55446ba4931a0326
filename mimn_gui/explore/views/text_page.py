"""Which passages of a long text are in sight, and where. Only those are ever laid out."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFont, QFontMetricsF

from mimn_gui.kit.prose import Paragraph

_MOST_SENTENCES = 12  # of a passage; a longer document is several
_KEPT = 200  # paragraphs that stay laid out


@dataclass(frozen=True, eq=False)
class Passages:
    """Runs of sentences, in the order of reading. Each has the rows from its start up to its stop."""

    starts: np.ndarray
    stops: np.ndarray
    has_heading: np.ndarray

    @classmethod
    def of_documents(cls, offsets: np.ndarray, bags: np.ndarray) -> "Passages":
        counts = -(-(offsets[bags + 1] - offsets[bags]) // _MOST_SENTENCES)
        owners = np.repeat(bags, counts)
        within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        starts = offsets[owners] + _MOST_SENTENCES * within
        return cls(starts, np.minimum(starts + _MOST_SENTENCES, offsets[owners + 1]), within == 0)

    @classmethod
    def of_sentences(cls, rows: np.ndarray) -> "Passages":
        return cls(rows, rows + 1, np.ones(len(rows), bool))

    def __len__(self) -> int:
        return len(self.starts)

    def holding(self, row: int) -> int | None:
        found = np.flatnonzero((self.starts <= row) & (row < self.stops))
        return int(found[0]) if len(found) else None


@dataclass(frozen=True, eq=False)
class Placed:
    """A passage on the page."""

    rows: range
    paragraph: Paragraph
    top: float  # of its heading, if it has one
    corner: QPointF  # of its paragraph

    @property
    def bottom(self) -> float:
        return self.corner.y() + self.paragraph.height

    @property
    def has_heading(self) -> bool:
        return self.top < self.corner.y()

    def boxes_of(self, row: int) -> list[QRectF]:
        return [box.translated(self.corner) for box in self.paragraph.boxes[row - self.rows.start]]


class Typesetter:
    """Sets the passages of one data set in one font and width."""

    def __init__(self, texts: np.ndarray, font: QFont, left: float, width: float) -> None:
        self._left, self.line = left, QFontMetricsF(font).height()
        self._paragraph: Callable[[range], Paragraph] = lru_cache(_KEPT)(
            lambda rows: Paragraph(texts[rows.start : rows.stop].tolist(), font, width)
        )

    def placed(self, passages: Passages, index: int, top: float) -> Placed:
        rows = range(int(passages.starts[index]), int(passages.stops[index]))
        corner = QPointF(self._left, top + round(1.1 * self.line) * bool(passages.has_heading[index]))
        return Placed(rows, self._paragraph(rows), top, corner)

    def height(self, passages: Passages, index: int) -> float:
        """A passage's height, with the gap below it."""
        return round(self.placed(passages, index, 0).bottom + 0.6 * self.line)

    def page(
        self, passages: Passages, first: int, offset: float, height: float
    ) -> tuple[int, float, list[Placed]]:
        """The page that starts `offset` pixels below the top of passage `first`, kept within the text.

        Returns the same place by the first passage that is in sight, and all those that are.
        """
        first, offset = self._settled(passages, min(first, len(passages) - 1), offset)
        placed, top = [], -offset
        for index in range(first, len(passages)):
            placed.append(self.placed(passages, index, top))
            if (top := top + self.height(passages, index)) >= height:
                return first, offset, placed
        if first == 0 and offset == 0:
            return first, offset, placed
        blank = math.ceil(height - top)  # past the end of the text
        return self.page(passages, first, offset - blank, height)

    def _settled(self, passages: Passages, first: int, offset: float) -> tuple[int, float]:
        while offset < 0 < first:
            first -= 1
            offset += self.height(passages, first)
        while first < len(passages) - 1 and offset >= (height := self.height(passages, first)):
            first, offset = first + 1, offset - height
        return first, max(offset, 0)
