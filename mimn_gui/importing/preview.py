"""The import dialog's table: the first rows of a file, with each column's role in its heading."""

from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QPoint, Qt
from PySide6.QtGui import QColor, QCursor, QStandardItemModel
from PySide6.QtWidgets import QMenu, QTableView, QWidget

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import FEATURE_ROLES, ROLES, SHARED_ROLES
from mimn_engine.data.questions import listed
from mimn_engine.data.readers.reading import TableTop
from mimn_engine.data.summary import counted
from mimn_engine.data.target import Target
from mimn_gui.kit import theme
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.widgets import STRETCH, Chooser, Line, button, column, label, row, tooltip

_BAGS_SHOWN = 500
_LONGEST_CELL, _LONGEST_NAME = 60, 17
# Places in the theme's series. The blues would pass for a selection.
_COLOURS = {"bag": 2, "label": 1, "instance": 4, "instance_label": 3, "group": 8, "split": 5, "x": 7, "y": 7}
_NO_PREVIEW = TableTop([], [], [], [])
_TOP = QModelIndex()

Index = QModelIndex | QPersistentModelIndex


def preview_of_bags(dataset: Dataset) -> TableTop:
    """A preview with one row per bag, for sources that are no table."""
    count = min(_BAGS_SHOWN, len(dataset.bags))
    columns = {"Bag": dataset.bag_ids[:count]}
    if dataset.labels is not None:
        columns["Label"] = [_label_text(label, dataset.target) for label in dataset.labels[:count]]
    if dataset.groups is not None:
        columns["Group"] = list(map(str, dataset.groups[:count]))
    if dataset.split is not None:
        columns["Split"] = list(map(str, dataset.split[:count]))
    columns["Instances"] = [f"{size:,}" for size in dataset.bags.sizes[:count]]
    rows = [list(cells) for cells in zip(*columns.values(), strict=True)]
    return TableTop(list(columns), rows, list(range(1, count + 1)), roles=[])


def _label_text(label: Any, target: Target) -> str:
    if target.is_label_sets:
        return "; ".join(compress(target.names, label))
    return f"{label:g}" if target.is_numbers else target.names[label]


@guarded
class _PreviewModel(QAbstractTableModel):
    preview = _NO_PREVIEW

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.preview.rows)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self.preview.columns)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return self.preview.rows[index.row()][index.column()][:_LONGEST_CELL]
        held = self.preview.roles[index.column()] if self.preview.roles else "feature"
        colours = theme.current()
        if role == Qt.ItemDataRole.BackgroundRole and held in _COLOURS:
            return QColor(colours.tint(colours.colour(_COLOURS[held]), 0.18))
        if role == Qt.ItemDataRole.ForegroundRole and held == "ignore":
            return QColor(colours.tint(colours.muted, 0.55))
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation == Qt.Orientation.Vertical:
            is_shown = role == Qt.ItemDataRole.DisplayRole and section < len(self.preview.rows)
            return str(self.preview.row_numbers[section]) if is_shown else None
        if (
            role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole)
            or section >= self.columnCount()
        ):
            return None
        name = " ".join(self.preview.columns[section].split())
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(name)
        name = name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
        return f"{name}\n{ROLES[self.preview.roles[section]]}" if self.preview.roles else name


class PreviewPane(QWidget):
    """`on_role(columns, role)` hears the role that the user gives the selected columns."""

    def __init__(self, on_role: Callable[[list[str], str], object], on_reset: Callable[[], object]) -> None:
        super().__init__()
        self._on_role = on_role
        self._model = _PreviewModel(self)
        self.table = QTableView(showGrid=False, wordWrap=False)
        self.table.setAccessibleName("Preview")
        self.table.setModel(self._model)
        self.table.setTabKeyNavigation(False)
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectColumns)
        self.table.verticalHeader().setDefaultSectionSize(22)
        headings = self.table.horizontalHeader()
        headings.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        # To embolden a heading, Qt would ask the model about every cell of its column, at each paint.
        headings.setHighlightSections(False)
        for part in (self.table, headings):
            part.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            part.customContextMenuRequested.connect(self._show_menu)
        self.table.selectionModel().selectionChanged.connect(self._show_selection)

        self._selected = label()
        self.role_chooser = Chooser("Role", "The role of the selected columns", ROLES, self._give)
        self.role_chooser.setPlaceholderText("Role")
        self.reset_button = button("Reset roles", "Work the roles out from the file again", on_reset)
        self._roles = Line(role="muted")
        self._tools = QWidget()
        self._tools.setLayout(
            column(row(self.role_chooser, self._selected, STRETCH, self.reset_button), self._roles)
        )
        self.setLayout(column(self._tools, self.table, grow=1))
        self.show_preview(None)

    @property
    def preview(self) -> TableTop:
        return self._model.preview

    def selected_columns(self) -> list[int]:
        spans = self.table.selectionModel().selection()
        return sorted(
            {
                at
                for span in map(spans.at, range(spans.count()))
                for at in range(span.left(), span.right() + 1)
            }
        )

    def show_preview(self, preview: TableTop | None) -> None:
        """While the table keeps its shape, the selection and the scroll position stay."""
        preview, old = preview or _NO_PREVIEW, self.preview
        if (preview.columns, preview.row_numbers) == (old.columns, old.row_numbers):
            self._model.preview = preview
            self.table.horizontalHeader().viewport().update()
            self.table.viewport().update()
        else:
            self._model.beginResetModel()
            self._model.preview = preview
            self._model.endResetModel()
        self.table.horizontalHeader().setDefaultSectionSize(128 if preview.roles else 180)
        self._tools.setVisible(bool(preview.roles))
        parts = [
            f"{title}: {listed(compress(preview.columns, map(role.__eq__, preview.roles)), 3)}"
            for role, title in ROLES.items()
            if role in preview.roles and role not in (*FEATURE_ROLES, "ignore")
        ]
        if n_features := preview.roles.count("feature"):
            parts.append(counted(n_features, "feature"))
        self._roles.setText("   ·   ".join(parts))
        self._show_selection()

    def _show_selection(self) -> None:
        chosen = self.selected_columns() if self.preview.roles else []
        held = {self.preview.roles[at] for at in chosen}
        self.role_chooser.setEnabled(bool(chosen))
        self.role_chooser.show_value(held.pop() if len(held) == 1 else "")
        items = self.role_chooser.model()
        assert isinstance(items, QStandardItemModel)
        for at, role in enumerate(ROLES):
            items.item(at).setEnabled(len(chosen) == 1 or role in SHARED_ROLES)
        hint = "Click a column to change its role; Shift or Ctrl adds more."
        self._selected.setText(f"for {counted(len(chosen), 'selected column')}" if chosen else hint)

    def _give(self, role: str) -> None:
        self._on_role([self.preview.columns[at] for at in self.selected_columns()], role)

    def _show_menu(self, place: QPoint) -> None:
        if not self.preview.roles or (at := self.table.columnAt(place.x())) < 0:
            return
        if at not in self.selected_columns():
            self.table.selectColumn(at)
        menu, count = QMenu(self), len(self.selected_columns())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for role, title in ROLES.items():
            if count == 1 or role in SHARED_ROLES:
                menu.addAction(title, partial(self._give, role))
        menu.popup(QCursor.pos())
