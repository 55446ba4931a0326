"""The details that are tables: all bags, the nearest bags, and the scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from mimn_engine.dissimilarity.metrics import METRIC
from mimn_engine.numerics.measures import MEASURES
from mimn_gui.explore.state.distances import Distances
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.shown import Shown
from mimn_gui.kit import theme
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.widgets import Line, button, column, describe, label

_NEAREST = 30
_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


@dataclass(frozen=True, eq=False)
class Column:
    title: str
    values: np.ndarray  # what it is sorted by
    text: Callable[[Any], str] = str


@guarded
class _ColumnModel(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.columns: list[Column] = []
        self.order = np.empty(0, np.intp)
        self.colour: Callable[[int, int], str | None] = lambda item, column: None

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return self.columns[section].title
        return None

    def data(self, index: _Index, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            shown = self.columns[index.column()]
            return shown.text(shown.values[self.order[index.row()]])
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignCenter
        if role == Qt.ItemDataRole.BackgroundRole:
            colour = self.colour(self.order[index.row()], index.column())
            return QColor(colour) if colour else None
        return None


class ColumnTable(QTableView):
    """Columns of arrays. Only the rows on screen are ever turned into text."""

    picked = Signal(int)  # an index into the columns' values

    def __init__(self, name: str) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)  # ids differ at their ends
        self.setAccessibleName(name)
        self.rows = _ColumnModel(self)
        self.setModel(self.rows)
        self.verticalHeader().hide()
        self.horizontalHeader().setHighlightSections(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self._filling = False
        self.selectionModel().selectionChanged.connect(self._selected)

    def show_columns(self, columns: list[Column], order: np.ndarray, current: int | None = None) -> None:
        rows, self._filling = self.rows, True
        reshaped = [each.title for each in columns] != [each.title for each in rows.columns] or len(
            order
        ) != len(rows.order)
        if reshaped:
            rows.beginResetModel()
        rows.columns, rows.order = columns, order
        if reshaped:
            rows.endResetModel()
        modes = QHeaderView.ResizeMode
        self.horizontalHeader().setSectionResizeMode(modes.Stretch if len(columns) < 8 else modes.Interactive)
        self.horizontalHeader().setDefaultSectionSize(3 * self.fontMetrics().height())
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        self.setAutoScroll(False)  # the list stays where the user put it while the rows change order
        places = np.flatnonzero(order == (-1 if current is None else current))
        self.selectRow(int(places[0])) if len(places) else self.clearSelection()
        self.setAutoScroll(True)
        self.viewport().update()
        self._filling = False

    def _selected(self) -> None:
        if not self._filling and (rows := self.selectionModel().selectedRows()):
            self.picked.emit(int(self.rows.order[rows[0].row()]))


def _bag_columns(shown: Shown, bags: np.ndarray) -> list[Column]:
    dataset = shown.data.dataset
    columns = [Column("Bag", bags, dataset.bag_ids.__getitem__)]
    if dataset.labels is not None:
        columns.append(Column("Label", dataset.labels[bags], shown.class_name))
    if len(shown.parts) > 1:
        columns.append(
            Column("Set", shown.data.held_out[bags], lambda held_out: "held out" if held_out else "train")
        )
    return columns


class BagList(ColumnTable):
    """Every bag, the worst classified first unless another column is clicked."""

    def __init__(self, model: ModelState) -> None:
        super().__init__("All bags")
        self._model = model
        self._sorted_by, self._descending = "Margin", False
        self._listed: Any = None
        self._bags = np.empty(0, np.intp)
        self.horizontalHeader().setSortIndicatorShown(True)
        self.horizontalHeader().sectionClicked.connect(self._sort)
        self.picked.connect(lambda item: self._model.look.change(selected=int(self._bags[item])))
        Follower(self, self.draw, self._model.shown_changed)

    def _sort(self, section: int) -> None:
        title = self.rows.columns[section].title
        self._sorted_by, self._descending = title, title == self._sorted_by and not self._descending
        self.draw()

    def draw(self) -> None:
        shown = self._model.shown
        key = (
            shown.part,
            shown.frame and shown.frame.prediction,
            self._sorted_by,
            self._descending,
            theme.current(),
        )
        if key != self._listed:
            self._listed = key
            self._list(shown)
        place = np.flatnonzero(self._bags == shown.selected)
        self.show_columns(self._columns, self._order, int(place[0]) if len(place) else None)
        self.horizontalHeader().setSortIndicator(self._by, Qt.SortOrder(int(self._descending)))

    def _list(self, shown: Shown) -> None:
        colours = theme.current()
        self._bags = bags = shown.part.bags
        labels, columns = shown.data.dataset.labels, _bag_columns(shown, bags)
        wrong = np.zeros(len(bags), bool)
        if shown.frame is None:
            columns.append(Column("Size", shown.data.dataset.bags.sizes[bags], "{:,}".format))
        else:
            prediction = shown.frame.prediction
            columns.append(Column("Predicted", prediction.labels[bags], shown.class_name))
            if labels is None:
                decision = prediction.decision.reshape(len(prediction.decision), -1).max(axis=1)
                columns.append(Column("Decision", decision[bags], "{:+.2f}".format))
            else:
                wrong = columns[-1].values != labels[bags]
                columns.append(Column("Margin", prediction.margins(labels)[bags], "{:+.2f}".format))
        self.rows.colour = lambda item, _: colours.tint(colours.error, 0.16) if wrong[item] else None
        by = next((index for index, each in enumerate(columns) if each.title == self._sorted_by), 0)
        values = columns[by].values
        order = np.argsort(values, kind="quicksort" if values.dtype.kind == "f" else "stable")
        self._columns, self._order, self._by = columns, order[:: -1 if self._descending else 1], by


class NearestBags(QWidget):
    def __init__(self, model: ModelState, distances: Distances) -> None:
        super().__init__()
        self._model, self._distances = model, distances
        self.title, self.table = Line(role="strong"), ColumnTable("Nearest bags")
        describe(self.table, "Nearest bags", "Choose a row to draw the links that make its distance.")
        self._bags = np.empty(0, np.intp)
        self.table.picked.connect(lambda item: self._model.look.change(partner=int(self._bags[item])))
        self.compute = button(
            "Compute", "Compute the dissimilarities, however long it takes", self._distances.compute_anyway
        )
        self.setLayout(column(self.title, self.compute, self.table, spacing=4, grow=2))
        Follower(self, self.draw, self._model.shown_changed, self._distances.changed)

    def draw(self) -> None:
        shown = self._model.shown
        matrix = self._distances.matrix(shown)
        self.compute.setVisible(self._distances.awaits_consent)
        row = None if matrix is None else matrix.row_of(shown.selected)
        if matrix is None or row is None:
            self.title.setText(self._distances.status or "This bag is not in the sample of bags.")
            self.table.show_columns([], np.empty(0, np.intp))
            return
        near = matrix.nearest(shown.selected, _NEAREST)
        self._bags = matrix.bags[near]
        self.title.setText(
            f"Nearest to bag {shown.data.dataset.bag_ids[shown.selected]}, by {METRIC.titles[shown.metric]}"
        )
        columns = [
            *_bag_columns(shown, self._bags),
            Column("Distance", matrix.values[row, near], "{:.4g}".format),
        ]
        place = np.flatnonzero(self._bags == shown.partner)
        self.table.show_columns(columns, np.arange(len(near)), int(place[0]) if len(place) else None)


class ScoreTables(QWidget):
    def __init__(self, model: ModelState) -> None:
        super().__init__()
        self._model = model
        self.measures, self.confusion = ColumnTable("Measures"), ColumnTable("Confusion matrix")
        self.title = label(role="muted", wrap=True)
        for table in (self.measures, self.confusion):
            table.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setLayout(column(self.measures, self.title, self.confusion, spacing=4, grow=2))
        Follower(self, self.draw, self._model.shown_changed)

    def draw(self) -> None:
        shown, colours = self._model.shown, theme.current()
        parts = {"training": shown.frame.train, shown.test_name: shown.frame.test} if shown.frame else {}
        scores = {name: each for name, each in parts.items() if each is not None}
        self.measures.setVisible(bool(scores))
        self.confusion.setVisible(bool(scores))
        if not scores:
            self.title.setText("Scores need a trained model and labelled bags.")
            return
        names = [
            name for name in MEASURES if any(getattr(each, name) is not None for each in scores.values())
        ]
        names = [name for name in names if name != "instance_f1" or shown.truth is not None]
        columns = [Column("", np.array([MEASURES[name] for name in names]))] + [
            Column(
                part.capitalize(),
                np.array([getattr(each, name) for name in names]),
                lambda v: "–" if v is None else f"{v:.3f}",
            )
            for part, each in scores.items()
        ]
        self.measures.show_columns(columns, np.arange(len(names)))
        self.measures.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        self.measures.setFixedHeight(
            self.measures.horizontalHeader().sizeHint().height() + self.measures.verticalHeader().length() + 4
        )
        part, counts = list(scores)[-1], list(scores.values())[-1].confusion
        self.title.setText(f"True by predicted class ({part})")
        classes = np.arange(len(counts))
        shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
        self.confusion.rows.colour = lambda true, column: (
            colours.tint(
                colours.accent if column - 1 == true else colours.error, 0.4 * shares[true, column - 1] ** 0.5
            )
            if column
            else None
        )
        cells = [Column(shown.class_name(k), counts[:, k], "{:,}".format) for k in classes.tolist()]
        self.confusion.show_columns([Column("True", classes, shown.class_name), *cells], classes)
