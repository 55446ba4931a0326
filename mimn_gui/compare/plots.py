"""The plots under the table, for the selected cell's data set."""

from typing import Any

import numpy as np
from PySide6.QtCore import Signal

from mimn_engine.evaluation.cells import Cell
from mimn_engine.evaluation.table import ResultTable
from mimn_engine.numerics.measures import FOLD_MEASURES
from mimn_engine.numerics.sampling import evenly
from mimn_gui.compare.table_view import MOST_COLOURED_ROWS
from mimn_gui.kit import theme
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.tuning.plot import RedrawnPlot

_MOST_LABELLED_FOLDS = 12
_MOST_DOTS = 1000


def _coloured(table: ResultTable, row: int, column: int) -> list[tuple[Cell, str, bool]]:
    """The cells to draw, each with its colour and whether it is the selected one."""
    rows, colours = table.comparison.rows, theme.current()
    if len(rows) <= MOST_COLOURED_ROWS:
        colour_of = {index: colours.colour(index) for index in range(len(rows))}
    else:
        colour_of = ({} if table.baseline is None else {table.baseline: colours.muted}) | {
            row: colours.accent
        }
    return [(rows[index][column], colour, index == row) for index, colour in colour_of.items()]


class RocPlot(RedrawnPlot):
    def __init__(self) -> None:
        super().__init__("ROC curves", "False positive rate", "True positive rate")
        self.plotItem.vb.setRange(xRange=(0, 1), yRange=(0, 1), padding=0.03)

    def show_column(self, table: ResultTable, row: int, column: int) -> None:
        self.wipe()
        self.line([0, 1], [0, 1], theme.current().border, 1, dashed=True)
        cells = _coloured(table, row, column)
        for cell, colour, selected in cells:
            if curve := cell.roc():
                self.line(*curve, colour, 2.5 if selected else 1, z=selected)
        self.set_legend([LegendEntry(cell.name, colour) for cell, colour, _ in cells])


class OutOfFoldPlot(RedrawnPlot):
    """Plots the selected cell's predicted numbers against the true ones, in place of the ROC."""

    def __init__(self) -> None:
        super().__init__("Predicted against true", "True", "Predicted")

    def show_column(self, table: ResultTable, row: int, column: int) -> None:
        self.wipe()
        cell, colour, _ = next(each for each in _coloured(table, row, column) if each[2])
        labels = cell.column.dataset.required_labels()
        pairs = [np.column_stack([labels[test], found.decision]) for _, test, found in cell.predictions()]
        ends = (labels.min(), labels.max())
        self.line(ends, ends, theme.current().muted, 1, dashed=True, z=2)
        if pairs:
            true, predicted = evenly(np.concatenate(pairs), _MOST_DOTS).T
            self.dots(true, predicted, colour, size=4)
        self.plotItem.vb.setRange(xRange=ends, yRange=ends, padding=0.08)
        self.set_legend([LegendEntry(cell.name, colour, "o")])


class FoldPlot(RedrawnPlot):
    """Every method meets the same bags in a fold, so hard folds show as dips in all the lines."""

    fold_clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__("Results by fold")
        self._count = 0
        self.scene().sigMouseClicked.connect(self._clicked)

    def show_column(self, table: ResultTable, row: int, column: int, split: int) -> None:
        self.wipe()
        measure, protocol = FOLD_MEASURES[table.measure], table.comparison.protocol
        self._count, heights = max(1, len(table.comparison.columns[column].splits)), [np.empty(0)]
        cells = _coloured(table, row, column)
        for cell, colour, selected in cells:
            values = measure.factor * np.array([] if cell.error else cell.values(table.measure), dtype=float)
            known = np.flatnonzero(~np.isnan(values))
            heights.append(values[known])
            if len(known):
                faded = colour if selected else theme.current().tint(colour, 0.55)
                self.line(known + 1, values[known], faded, 2 if selected else 1, z=2 * selected)
                if len(known) <= 100:
                    self.dots(known + 1, values[known], faded, size=7 if selected else 4, z=2 * selected + 1)
            if selected and split in known:
                self.ring(split + 1, values[split])
        every_fold = [[(fold, str(fold)) for fold in range(1, self._count + 1)]]
        self.plotItem.axes["bottom"].setTicks(every_fold if self._count <= _MOST_LABELLED_FOLDS else None)
        self.plotItem.vb.setXRange(0.5, self._count + 0.5, padding=0)
        self.fit_height(np.concatenate(heights), measure)
        self.set_axis_labels(
            {"holdout": "Split", "groups": "Group"}.get(protocol.kind, "Fold"), measure.heading
        )
        self.set_legend([LegendEntry(cell.name, colour) for cell, colour, _ in cells])

    def _clicked(self, event: Any) -> None:
        fold = round(self.plotItem.vb.mapSceneToView(event.scenePos()).x())
        if 1 <= fold <= self._count:
            self.fold_clicked.emit(fold - 1)
