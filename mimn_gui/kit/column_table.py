"""A table whose columns are arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from mimn_gui.kit.guard import guarded
from mimn_gui.kit.widgets import tooltip

_MOST_STRETCHED = 5  # columns; more of them scroll
_PROSE_LINES = 20  # the width of a column of prose, in heights of a line
_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


@dataclass(frozen=True, eq=False)
class Column:
    title: str
    values: np.ndarray  # what it is sorted by
    text: Callable[[Any], str] = str
    is_long: bool = False  # so that its texts may be cut short, and get a tooltip
    can_sort: bool = True
    is_prose: bool = False  # wide, and read from its start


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
        if role == Qt.ItemDataRole.ToolTipRole and self.columns[index.column()].is_long:
            return tooltip(self.data(index))
        if role == Qt.ItemDataRole.TextAlignmentRole:
            sides = Qt.AlignmentFlag
            return (
                sides.AlignLeft | sides.AlignVCenter
                if self.columns[index.column()].is_prose
                else sides.AlignCenter
            )
        if role == Qt.ItemDataRole.BackgroundRole:
            colour = self.colour(self.order[index.row()], index.column())
            return QColor(colour) if colour else None
        return None


class ColumnTable(QTableView):
    """Columns of arrays. Only the rows on screen are ever turned into text."""

    picked = Signal(int)  # an index into the columns' values

    def __init__(self, name: str, padding: int = 7) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self._padding = padding  # of a row
        self.verticalHeader().setMinimumSectionSize(1)
        self.setTabKeyNavigation(False)
        self.setAccessibleName(name)
        self.rows = _ColumnModel(self)
        self.setModel(self.rows)
        self.verticalHeader().hide()
        self.horizontalHeader().setHighlightSections(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self._filling = False
        self._shape: Any = None
        self.sorting = ("", False)  # the column's title, and whether it descends
        self.selectionModel().selectionChanged.connect(self._selected)

    def show_columns(self, columns: list[Column], order: np.ndarray, current: int | None = None) -> None:
        rows, self._filling, line = self.rows, True, self.fontMetrics().height()
        shape = ([each.title for each in columns], len(order), line)
        prose, had_prose = (any(each.is_prose for each in some) for some in (columns, rows.columns))
        if reshaped := shape != self._shape:
            self._shape, modes, header = shape, QHeaderView.ResizeMode, self.horizontalHeader()
            is_stretched = len(columns) <= _MOST_STRETCHED and not prose
            header.setSectionResizeMode(modes.Stretch if is_stretched else modes.Interactive)
            # Ids differ at their ends.
            self.setTextElideMode(Qt.TextElideMode.ElideRight if prose else Qt.TextElideMode.ElideLeft)
            header.setDefaultSectionSize(round(5.5 * line))
            self.verticalHeader().setDefaultSectionSize(line + self._padding)
            rows.beginResetModel()
        rows.columns, rows.order = columns, order
        if reshaped:
            rows.endResetModel()
            for at, each in enumerate(columns if prose or had_prose else ()):
                self.setColumnWidth(at, _PROSE_LINES * line if each.is_prose else header.defaultSectionSize())
        if self.horizontalHeader().isSortIndicatorShown() and columns:
            by, descending = self.sorted_column(columns)
            self.horizontalHeader().setSortIndicator(columns.index(by), Qt.SortOrder(int(descending)))
        self.setAutoScroll(False)  # the list stays where the user put it while the rows change order
        places = np.flatnonzero(order == (-1 if current is None else current))
        self.selectRow(int(places[0])) if len(places) else self.clearSelection()
        self.setAutoScroll(True)
        self.viewport().update()
        self._filling = False

    def offer_sorting(self, title: str, descending: bool, on_change: Callable[[], object]) -> None:
        """A click on a heading changes `sorting`, which starts as given. The caller orders the rows."""

        def sort(section: int) -> None:
            by, was_descending = self.sorted_column(self.rows.columns)
            if (clicked := self.rows.columns[section]).can_sort:
                self.sorting = (clicked.title, not was_descending if clicked is by else descending)
            on_change()

        self.sorting = (title, descending)
        self.horizontalHeader().setSortIndicatorShown(True)
        self.horizontalHeader().sectionClicked.connect(sort)

    def sorted_column(self, columns: list[Column]) -> tuple[Column, bool]:
        """The column to sort by, and whether it descends; the first column if the chosen one has gone."""
        title, descending = self.sorting
        chosen = ((each, descending) for each in columns if each.title == title and each.can_sort)
        return next(chosen, (columns[0], False))

    def scroll_to_current(self) -> None:
        across = self.horizontalScrollBar().value()
        self.scrollTo(self.currentIndex())
        self.horizontalScrollBar().setValue(across)

    def _selected(self) -> None:
        if not self._filling and (rows := self.selectionModel().selectedRows()):
            self.picked.emit(int(self.rows.order[rows[0].row()]))
