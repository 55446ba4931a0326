"""The table of results."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QKeyEvent, QKeySequence, QPainter, QPixmap
from PySide6.QtWidgets import QApplication, QHeaderView, QStyle, QStyledItemDelegate, QTableView

from mimn_engine.evaluation.table import COUNTS, MEAN, MEAN_RANK, Field, ResultTable
from mimn_engine.numerics.measures import FOLD_MEASURES
from mimn_gui.kit import theme
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.widgets import tooltip

Index = QModelIndex | QPersistentModelIndex
MOST_COLOURED_ROWS = 8  # beyond this the plots tell only the selected row and the baseline apart
_PADDING = 10
_SUMMARY_HELP = {
    MEAN: "The mean over the data sets.",
    COUNTS: "On how many data sets the method is significantly above, level with and below the baseline.",
    MEAN_RANK: "The method's place among the others, as a mean over the data sets. 1 is the best.",
}


@guarded
class ResultsModel(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.table: ResultTable | None = None

    def show_table(self, table: ResultTable | None) -> None:
        same_shape = (
            table
            and self.table
            and (table.header, table.row_names) == (self.table.header, self.table.row_names)
        )
        if same_shape:
            self.table = table
            self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, self.columnCount() - 1))
        else:
            self.beginResetModel()
            self.table = table
            self.endResetModel()

    def field(self, index: Index) -> Field:
        return self.table.rows[index.row()][index.column()] if self.table and index.isValid() else Field()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.table.rows) if self.table else 0

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.table.header) if self.table else 0

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) if self.field(index).cell else Qt.ItemFlag.NoItemFlags

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return "".join(text for text, _, _ in _pieces(self.field(index)))
        if role == Qt.ItemDataRole.ToolTipRole and (cell := self.field(index).cell):
            return tooltip(
                cell.error or ("Double-click to see its worst fold in Explore." if cell.n_done else "")
            )
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        down = orientation == Qt.Orientation.Vertical
        names = [] if self.table is None else self.table.row_names if down else self.table.header
        if self.table is None or not 0 <= section < len(names):
            return None
        if role == Qt.ItemDataRole.DisplayRole:
            return names[section]
        if role == Qt.ItemDataRole.ToolTipRole:
            is_summary = not down and section >= len(self.table.comparison.columns)
            return tooltip(_SUMMARY_HELP[names[section]] if is_summary else names[section])
        if (
            role == Qt.ItemDataRole.DecorationRole
            and down
            and section < len(self.table.comparison.rows) <= MOST_COLOURED_ROWS
        ):
            return _swatch(theme.current().colour(section))
        return None


def _swatch(colour: str) -> QPixmap:
    pixmap = QPixmap(10, 10)
    pixmap.fill(QColor(colour))
    return pixmap


def _pieces(field: Field, sign: int = 1) -> list[tuple[str, str, bool]]:
    """The field's text in parts, each with its colour and whether it is bold. `sign` is the measure's."""
    colours, cell = theme.current(), field.cell
    if cell and cell.error:
        pieces = [(field.text, colours.error, False)]
    elif field.estimate is None:
        pieces = [("·" if cell and not cell.n_done else field.text, colours.muted, False)]
    else:
        mean, spread = field.mean_text, field.text[len(field.mean_text) :]
        pieces = [(mean, colours.text, field.best), (spread, colours.muted, False)]
    if field.test and field.mark:
        is_better = field.test.verdict * sign > 0
        pieces.append((f" {field.mark}", colours.series[2] if is_better else colours.error, False))
    return [*pieces, (f"  ({field.published})" if field.published else "", colours.series[0], False)]


def _font(base: QFont, bold: bool) -> QFont:
    font = QFont(base)
    font.setBold(bold)
    return font


@guarded
class _FieldPainter(QStyledItemDelegate):
    def sizeHint(self, option: Any, index: Index) -> QSize:
        width = QFontMetrics(option.font).horizontalAdvance(index.data()) + 2 * _PADDING + 6
        return QSize(width, option.fontMetrics.height() + 10)

    def paint(self, painter: QPainter, option: Any, index: Index) -> None:
        model = index.model()
        assert isinstance(model, ResultsModel)
        field, colours, box = model.field(index), theme.current(), QRectF(option.rect)
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(box, QColor(colours.tint(colours.accent, 0.18)))
        if (cell := field.cell) and not cell.error and 0 < cell.n_done < len(cell.folds):
            length = (box.width() - 2 * _PADDING) * cell.n_done / len(cell.folds)
            painter.fillRect(
                QRectF(box.left() + _PADDING, box.bottom() - 3, length, 2), QColor(colours.accent)
            )
        box.adjust(_PADDING, 0, 0, 0)
        for text, colour, bold in _pieces(
            field, FOLD_MEASURES[model.table.measure].sign if model.table else 1
        ):
            painter.setFont(_font(option.font, bold))
            painter.setPen(QColor(colour))
            painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, text)
            box.adjust(painter.fontMetrics().horizontalAdvance(text), 0, 0, 0)
        painter.restore()


@guarded
class ResultsView(QTableView):
    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False, cornerButtonEnabled=False)
        self.results = ResultsModel(self)
        self.setModel(self.results)
        self.setItemDelegate(_FieldPainter(self))
        self.setAccessibleName("Results")
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
            header.setTextElideMode(Qt.TextElideMode.ElideRight)
            header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
            header.setSectionsClickable(False)

    def show_table(self, table: ResultTable | None) -> None:
        """The selection stays where it was, as far as the new table reaches."""
        row, column = max(0, self.currentIndex().row()), max(0, self.currentIndex().column())
        self.results.show_table(table)
        if table is None:
            return
        self._fit(table)
        if not self.currentIndex().isValid():
            last_row, last_column = len(table.comparison.rows) - 1, len(table.comparison.columns) - 1
            self.setCurrentIndex(self.results.index(min(row, last_row), min(column, last_column)))

    def _fit(self, table: ResultTable) -> None:
        """Widths come from the widest text that a column can come to, so that it stays still as it fills."""
        colours, metrics = theme.current(), self.fontMetrics()
        style = (
            "QTableView, QAbstractScrollArea::corner { border: none; }"
            f"QHeaderView::section {{ color: {colours.text}; padding-left: {_PADDING}px; }}"
            "QHeaderView::section:horizontal { font-weight: bold; }"
            "QHeaderView::section:vertical { border-bottom: none; }"
        )
        if style != self.styleSheet():
            self.setStyleSheet(style)
        self.verticalHeader().setDefaultSectionSize(metrics.height() + 10)
        self.verticalHeader().setMaximumWidth(round(300 * colours.scale))
        for at, title in enumerate(table.header):
            widest = "100.0 ± 10.0 ▲" if at < len(table.comparison.columns) else "baseline"
            widest = max(
                widest, *(f"{row[at].text} ▲" for row in table.rows), key=len
            )  # a number can be wider
            published = max((row[at].published for row in table.rows), key=len)
            width = metrics.horizontalAdvance(widest + (f"  ({published})" if published else ""))
            title_width = QFontMetrics(_font(self.font(), True)).horizontalAdvance(title) + 6
            self.setColumnWidth(at, max(width, min(title_width, round(320 * colours.scale))) + 2 * _PADDING)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy) and self.results.table:
            QApplication.clipboard().setText(str(self.results.table))
        else:
            super().keyPressEvent(event)
