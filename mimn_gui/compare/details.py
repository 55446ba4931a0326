"""Under the table: the selected cell's curves, folds and misclassified bags."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from mimn_engine.evaluation.cells import Cell
from mimn_engine.evaluation.statistics import p_in_words
from mimn_engine.evaluation.table import Field, ResultTable
from mimn_engine.evaluation.tuning import in_words
from mimn_engine.numerics.measures import FOLD_MEASURES
from mimn_gui.compare.plots import FoldPlot, OutOfFoldPlot, RocPlot
from mimn_gui.compare.setup import FoldCase
from mimn_gui.compare.table_view import MOST_COLOURED_ROWS
from mimn_gui.kit.plot import OnDemand
from mimn_gui.kit.widgets import Line, button, column, describe, framed, label, row, tooltip
from mimn_gui.tuning.plot import SweepPlot

_MOST_NAMED_BAGS = 12


class CellDetails(QWidget):
    explore_requested = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[ResultTable, int, int] | None = None
        self._cell: Cell | None = None
        self._listed: list[object] = []  # the fold results that the list shows
        self._can_explore = True
        self._picked = False  # whether the user has chosen a fold of this cell
        self.roc, self.sweep, self.by_fold = RocPlot(), SweepPlot("Sweep"), FoldPlot()
        self.agreement, self._sweep_frame = OnDemand(OutOfFoldPlot, legend=False), self.sweep.with_legend()
        self.agreement.hide()
        self._left_title, self._middle_title = Line(role="strong"), Line(role="strong")
        self._title, self.summary = Line(role="strong"), label(role="muted", wrap=True)
        self.folds = QListWidget()
        self.folds.setMinimumHeight(30)
        self.folds.setUniformItemSizes(True)
        describe(self.folds, "Misclassified bags by fold")
        self.folds.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.folds.currentRowChanged.connect(self._pick)
        self.folds.itemActivated.connect(lambda: self.explore())
        self.by_fold.fold_clicked.connect(self.folds.setCurrentRow)
        self.open = button(
            "Show in Explore", "See the bags that this fold's model got most wrong", self.explore
        )
        cards = [
            column(
                self._left_title,
                row(self.roc, self.agreement, self._sweep_frame),
                margin=8,
                spacing=2,
                grow=1,
            ),
            column(self._middle_title, self.by_fold, margin=8, spacing=2, grow=1),
            column(self._title, self.summary, self.folds, self.open, margin=8, spacing=4, grow=2),
        ]
        layout = row()
        for card, share in zip(cards, (4, 5, 5), strict=True):
            layout.addWidget(framed(card, "card"), share)
        self.setLayout(layout)

    def show_cell(self, table: ResultTable, at_row: int, at_column: int, can_explore: bool = True) -> None:
        """A single label's cell cannot be explored: a model of that label alone would be another one."""
        self._can_explore = can_explore
        field = table.rows[at_row][at_column]
        if (cell := field.cell) is None:
            return
        self._shown = table, at_row, at_column
        curves, has_numbers = table.curves(at_column), cell.column.kind == "numbers"
        self.roc.setVisible(not (curves or has_numbers))
        self.agreement.setVisible(has_numbers and not curves)
        self._sweep_frame.setVisible(bool(curves))
        if curves:
            self.sweep.show_curves(curves, FOLD_MEASURES[table.measure])
        else:
            (self.agreement.plot if has_numbers else self.roc).show_column(table, at_row, at_column)
        subject = "Sweep" if curves else "Predicted against true" if has_numbers else "Mean ROC"
        self._left_title.setText(f"{subject} on {cell.column.name}")
        crowded = len(table.comparison.rows) > MOST_COLOURED_ROWS and table.baseline not in (None, at_row)
        self._middle_title.setText("Fold by fold" + (", with the baseline in grey" if crowded else ""))
        self._title.setText(f"{cell.name} on {cell.column.name}")
        self.summary.setText(_summary(table, field, cell))
        self._list_folds(cell)
        self._show_fold()

    def _list_folds(self, cell: Cell) -> None:
        self.folds.blockSignals(True)
        if cell is not self._cell:
            self._cell, self._picked, self._listed = cell, False, [self] * len(cell.folds)
            self.folds.clear()
            for _ in cell.folds:
                QListWidgetItem(self.folds)
        for split, fold in enumerate(list(cell.folds)):
            if fold is not self._listed[split]:
                self._listed[split], item = fold, self.folds.item(split)
                item.setText(_fold_text(cell, split))
                item.setToolTip(tooltip(item.text()))
        if not self._picked and cell.folds:
            scores = [2 if value is None else value for value in cell.values(cell.column.usual_measure)]
            self.folds.setCurrentRow(scores.index(min(scores)))
        self.folds.blockSignals(False)

    def _pick(self) -> None:
        self._picked = True
        self._show_fold()

    def _case(self) -> FoldCase | None:
        split = self.folds.currentRow()
        return FoldCase.of(self._cell, split) if self._cell and split >= 0 and self._can_explore else None

    def _show_fold(self) -> None:
        if self._shown:
            self.by_fold.show_column(*self._shown, self.folds.currentRow())
        self.open.setEnabled(self._case() is not None)

    def explore(self) -> None:
        if case := self._case():
            self.explore_requested.emit(case)


def _summary(table: ResultTable, field: Field, cell: Cell) -> str:
    if cell.error:
        return cell.error[:400]
    if not cell.n_done:
        return "Not run yet."
    parts = []
    for name, measure in FOLD_MEASURES.items():
        if estimate := cell.estimate(name):
            parts.append(f"{measure.title} {measure.text(estimate.mean)}" + " s" * (measure.unit == "s"))
            if (trivial := cell.trivial_score(name)) is not None:
                parts[-1] += f" ({measure.baseline} {measure.text(trivial)})"
    text = " · ".join(part.replace(" ", "\N{NO-BREAK SPACE}") for part in parts)
    if test := field.test:
        measure = FOLD_MEASURES[table.measure]
        difference = f"{100 * test.difference:+.1f}" if measure.unit == "%" else f"{test.difference:+.3g}"
        difference += " s" * (measure.unit == "s")
        text += f"\n{measure.title} against the baseline: {difference}, {p_in_words(test.p_value)}"
    return text


def _fold_text(cell: Cell, split: int) -> str:
    name, fold = cell.column.plan.names[split], cell.folds[split]
    name = name[:1].upper() + name[1:]
    if fold is None or fold.error:
        return f"{name}: {'not run' if fold is None else 'failed'}"
    if not fold.has_predictions:
        return f"{name}: its predictions were not recorded"
    wrong, ids = cell.misclassified(split), cell.column.dataset.bag_ids
    tuned = f" ({in_words(fold.settings, cell.entry.grid)})" if cell.entry.tune else ""
    names = ", ".join(ids[bag] for bag in wrong[:_MOST_NAMED_BAGS]) + ", …" * (len(wrong) > _MOST_NAMED_BAGS)
    if cell.column.kind == "numbers":
        return (
            f"{name}{tuned}: RMSE {FOLD_MEASURES['rmse'].text(fold.values['rmse'] or 0)}  ·  worst: {names}"
        )
    return f"{name}{tuned}: {len(wrong)} of {len(fold.decision)} wrong" + (f"  ·  {names}" if names else "")
