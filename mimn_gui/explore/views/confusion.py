"""The confusion matrix as a picture. A click on a cell selects its bags."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QFontMetrics

from mimn_engine.data.summary import counted
from mimn_engine.numerics.scores import confusion_matrix
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.kit import theme
from mimn_gui.kit.items import rgb, show_boxes
from mimn_gui.kit.labels import Label, Labels
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import fitted_text, line_height, pen, plot_font

_STRONGEST = 0.62  # of a cell's colour, on which text can still be read
_NAME_PIXELS = 110
_MOST_WITH_ZEROS = 5  # classes; among more, empty cells stay empty


class Confusion(Canvas):
    """Of the bags on show, or with `at_side` of those that the model has not seen, if there are any."""

    def __init__(self, explorer: Explorer, model: ModelState, at_side: bool = False) -> None:
        super().__init__(explorer, model, "Confusion matrix", at_side)
        self._at_side = at_side
        self.view_box.invertY()
        self.view_box.setMouseEnabled(not at_side, not at_side)
        self.set_axis_labels("predicted class", "true class")
        self.image, self.numbers = self.add(pg.ImageItem()), self.add(Labels(), 2)
        self.outline = self.add_curve(1, antialias=False)
        self.counts = np.zeros((0, 0), int)
        self._bags = np.empty(0, np.intp)
        self._picked: tuple[Any, tuple[int, int]] | None = None  # what a click selected, and the cell
        for changed in (self.view_box.sigRangeChanged, self.view_box.sigResized):
            changed.connect(self.follower.invalidate)

    def fit(self) -> None:
        self.fit_to(np.array([(0, 0), self.counts.shape]), 0)

    def draw(self) -> None:
        shown, colours, labels = self.shown, theme.current(), self.shown.data.dataset.labels
        if shown.frame is None or labels is None:
            self.show_instead(self.untrained("which classes it confuses"))
            return
        part = shown.part_name if not self._at_side else "test" if "test" in shown.parts else "all"
        self._bags, count = shown.data.parts[part].bags, len(shown.data.dataset.class_names)
        self.qualifier = "cross-validated" if shown.cross_validated else shown.parts[part].lower()
        before = self.counts.shape
        self.counts = confusion_matrix(labels[self._bags], shown.frame.prediction.labels[self._bags], count)
        if self.counts.shape != before:
            self.fit()
        # By the root of its share of the row, so that a few mistakes show beside many right answers.
        strength = _STRONGEST * np.sqrt(self.counts / self.counts.sum(axis=1, keepdims=True).clip(1))
        ink = rgb([colours.error, colours.accent])[np.eye(count, dtype=int)]
        self.image.setImage(np.dstack([ink, 255 * strength]).astype(np.uint8), autoLevels=False, levels=None)
        self._write(*(1 / self.pixel_size))
        picked = self._picked[1] if self._picked and self._picked[0] is shown.selection is not None else None
        boxes = [(picked[1], picked[0], picked[1] + 1, picked[0] + 1)] if picked else []
        show_boxes(self.outline, np.array(boxes).reshape(-1, 4), pen(colours.text, 2))
        right, tested = int(self.counts.trace()), len(self._bags)
        self.set_legend(
            [
                LegendEntry(f"{right:,} right", colours.tint(colours.accent, _STRONGEST), "s"),
                LegendEntry(
                    f"{tested - right:,} wrong ({self.qualifier})", colours.tint(colours.error, 0.4), "s"
                ),
            ]
        )

    def _write(self, width: float, height: float) -> None:
        """As many names and numbers as cells of this many pixels have room for."""
        colours, names = theme.current(), [self.shown.class_name(k) for k in range(len(self.counts))]
        length = QFontMetrics(plot_font()).horizontalAdvance
        readable = height >= 0.8 * line_height() and width >= length(str(self.counts.max()))
        written = np.argwhere(self.counts >= (len(names) > _MOST_WITH_ZEROS)).tolist() if readable else []
        self.numbers.show_labels(
            [Label(str(self.counts[y, x]), x + 0.5, y + 0.5, colours.text) for y, x in written]
        )
        rows = [fitted_text(name, _NAME_PIXELS) for name in names]
        columns = [fitted_text(name, max(width / colours.scale - 4, _NAME_PIXELS / 3)) for name in names]
        # Columns too narrow for the names are numbered, and the rows say which name has which number.
        if max(map(length, columns)) > max(width, length("000")):
            columns = [str(k + 1) for k in range(len(names))]
            rows = [f"{name}  {number}" for name, number in zip(rows, columns, strict=True)]
        for side, texts, crowding in (
            ("bottom", columns, (max(map(length, columns)) + 3) / width),
            ("left", rows, 0.85 * line_height() / height),
        ):
            self.show_ticks(side, [(k + 0.5, text) for k, text in enumerate(texts)][:: math.ceil(crowding)])

    def _cell_at(self, point: np.ndarray) -> tuple[int, int] | None:
        said, true = np.floor(point).astype(int).tolist()
        return (true, said) if 0 <= min(true, said) <= max(true, said) < len(self.counts) else None

    def describe_at(self, point: np.ndarray) -> str:
        if (cell := self._cell_at(point)) is None:
            return ""
        true, said = map(self.shown.class_phrase, cell)
        return f"{counted(self.counts[cell], 'bag')} of {true} predicted as {said}. Click to select."

    def click(self, point: np.ndarray, second: bool) -> None:
        shown, look = self.shown, self.explorer.look
        if shown.frame is None or (cell := self._cell_at(point)) is None:
            return
        labels, predicted = shown.data.dataset.required_labels(), shown.frame.prediction.labels
        bags = self._bags[(labels[self._bags] == cell[0]) & (predicted[self._bags] == cell[1])]
        # The predicted class's scores are the ones that say why these bags were taken for it.
        focus = cell[1] if len(bags) and shown.many_classes else look.current.focus
        look.select_instances(shown.data.dataset.bags.rows_of(bags), focus=focus)
        self._picked = (look.current.selection, cell)
