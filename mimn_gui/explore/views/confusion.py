"""The confusion matrix as a picture. A click on a cell selects its bags."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QFontMetrics

from mimn_engine.data.summary import counted
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.kit import theme
from mimn_gui.kit.items import rgb, show_boxes
from mimn_gui.kit.labels import Label, Labels
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import fitted_text, line_height, pen, plot_font

_STRONGEST = 0.62  # of a cell's colour, on which text can still be read
_NAME_PIXELS = 110
_MOST_WITH_ZEROS = 5  # classes; among more, empty cells stay empty
_OUTCOMES = ("found", "missed", "false alarm", "rightly absent")  # of one label in one bag


@dataclass(frozen=True, eq=False)
class Tally:
    """Bags sorted into the cells of a matrix."""

    rows: list[str]
    columns: list[str]
    is_right: np.ndarray  # per cell
    bags: np.ndarray
    cells: np.ndarray  # for each of `bags`, the flat index of its cell, or of its cell in every row

    @classmethod
    def of(cls, shown: Shown, bags: np.ndarray) -> "Tally":
        """True class × predicted class; for label sets, label × outcome."""
        assert shown.frame is not None
        true, said = shown.data.dataset.required_labels()[bags], shown.frame.prediction.labels[bags]
        names = [shown.class_name(k) for k in range(len(shown.target.names))]
        if shown.target.is_classes:
            return cls(
                names, names, np.eye(len(names), dtype=bool), bags, (true * len(names) + said)[:, None]
            )
        cells = np.arange(len(names)) * len(_OUTCOMES) + 2 * (1 - true) + 1 - said
        return cls(names, list(_OUTCOMES), np.tile([True, False, False, True], (len(names), 1)), bags, cells)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.cells.ravel(), minlength=self.is_right.size).reshape(self.is_right.shape)

    def bags_in(self, row: int, column: int) -> np.ndarray:
        return self.bags[(self.cells == row * len(self.columns) + column).any(axis=1)]


class Confusion(Canvas):
    """Of the bags on show, or with `at_side` of those that the model has not seen, if there are any."""

    def __init__(self, explorer: Explorer, model: ModelState, at_side: bool = False) -> None:
        super().__init__(explorer, model, "Confusion matrix", at_side)
        self._at_side = at_side
        self.view_box.invertY()
        self.view_box.setMouseEnabled(not at_side, not at_side)
        self.image, self.numbers = self.add(pg.ImageItem()), self.add(Labels(), 2)
        self.outline = self.add_curve(1, antialias=False)
        self.counts = np.zeros((0, 0), int)
        self.tally: Tally | None = None
        self._picked: tuple[Any, tuple[int, int]] | None = None  # what a click selected, and the cell
        for changed in (self.view_box.sigRangeChanged, self.view_box.sigResized):
            changed.connect(self.follower.invalidate)

    def fit(self) -> None:
        self.fit_to(np.array([(0, 0), self.counts.shape[::-1]]), 0)

    def draw(self) -> None:
        shown, colours, labels = self.shown, theme.current(), self.shown.data.dataset.labels
        if shown.frame is None or labels is None or shown.target.is_numbers:
            self.show_instead(self.untrained("where it goes wrong"))
            return
        part, before = shown.judged_part(self._at_side), self.counts.shape
        self.tally = tally = Tally.of(shown, shown.data.parts[part].bags)
        self.counts, self.qualifier = tally.counts, shown.part_phrase(part)
        self.set_axis_labels(
            *(("predicted class", "true class") if shown.target.is_classes else ("bags", "label"))
        )
        if self.counts.shape != before:
            self.fit()
        # By the root of its share of the row, so that a few mistakes show beside many right answers.
        strength = _STRONGEST * np.sqrt(self.counts / self.counts.sum(axis=1, keepdims=True).clip(1))
        ink = rgb([colours.error, colours.accent])[tally.is_right.astype(np.intp)]
        self.image.setImage(np.dstack([ink, 255 * strength]).astype(np.uint8), autoLevels=False, levels=None)
        self._write(tally, *(1 / self.pixel_size))
        picked = self._picked[1] if self._picked and self._picked[0] is shown.selection is not None else None
        boxes = [(picked[1], picked[0], picked[1] + 1, picked[0] + 1)] if picked else []
        show_boxes(self.outline, np.array(boxes).reshape(-1, 4), pen(colours.text, 2))
        right, tested = int(self.counts[tally.is_right].sum()), int(self.counts.sum())
        self.set_legend(
            [
                LegendEntry(f"{right:,} right", colours.tint(colours.accent, _STRONGEST), "s"),
                LegendEntry(
                    f"{tested - right:,} wrong ({self.qualifier})", colours.tint(colours.error, 0.4), "s"
                ),
            ]
        )

    def _write(self, tally: Tally, width: float, height: float) -> None:
        """As many names and numbers as cells of this many pixels have room for."""
        colours, names = theme.current(), tally.rows
        length = QFontMetrics(plot_font()).horizontalAdvance
        readable = height >= 0.8 * line_height() and width >= length(str(self.counts.max()))
        written = np.argwhere(self.counts >= (len(names) > _MOST_WITH_ZEROS)).tolist() if readable else []
        self.numbers.show_labels(
            [Label(str(self.counts[y, x]), x + 0.5, y + 0.5, colours.text) for y, x in written]
        )
        rows = [fitted_text(name, _NAME_PIXELS) for name in names]
        columns = [
            fitted_text(name, max(width / colours.scale - 4, _NAME_PIXELS / 3)) for name in tally.columns
        ]
        # Columns too narrow for the names are numbered, and the rows say which name has which number.
        if tally.columns == names and max(map(length, columns)) > max(width, length("000")):
            columns = [str(k + 1) for k in range(len(names))]
            rows = [f"{name}  {number}" for name, number in zip(rows, columns, strict=True)]
        for side, texts, crowding in (
            ("bottom", columns, (max(map(length, columns)) + 3) / width),
            ("left", rows, 0.85 * line_height() / height),
        ):
            self.show_ticks(side, [(k + 0.5, text) for k, text in enumerate(texts)][:: math.ceil(crowding)])

    def _cell_at(self, point: np.ndarray) -> tuple[int, int] | None:
        (column, row), (height, width) = np.floor(point).astype(int).tolist(), self.counts.shape
        return (row, column) if 0 <= row < height and 0 <= column < width else None

    def describe_at(self, point: np.ndarray) -> str:
        if (cell := self._cell_at(point)) is None:
            return ""
        bags, true = counted(self.counts[cell], "bag"), self.shown.class_phrase(cell[0])
        if self.shown.target.is_label_sets:
            return f"{true}, {_OUTCOMES[cell[1]]}: {bags}. Click to select."
        return f"{bags} of {true} predicted as {self.shown.class_phrase(cell[1])}. Click to select."

    def click(self, point: np.ndarray, second: bool) -> None:
        shown, look = self.shown, self.explorer.look
        if shown.frame is None or self.tally is None or (cell := self._cell_at(point)) is None:
            return
        bags = self.tally.bags_in(*cell)
        # The predicted class's scores are the ones that say why these bags were taken for it.
        focus = cell[shown.target.is_classes] if len(bags) and shown.can_focus else look.current.focus
        look.select_instances(shown.data.dataset.bags.rows_of(bags), focus=focus)
        self._picked = (look.current.selection, cell)
