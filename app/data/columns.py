"""A table's columns as a list: each with its role, which can be changed, its gaps and its histogram."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractTableModel, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QHeaderView, QMenu, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from .. import theme
from ..widgets.labels import as_html
from ..widgets.table import Index, cell_alignment

if TYPE_CHECKING:
    from ...experiments.tables.description import ColumnSummary, Description

ROLES = {
    "number": ("Number", "numeric"),
    "category": ("Category", "shape-outline"),
    "date": ("Date", "calendar-blank-outline"),
    "ignored": ("Ignored", "eye-off-outline"),
    "target": ("Target", "bullseye-arrow"),
    "weight": ("Weight", "weight"),
    "group": ("Group", "select-group"),
    "base_margin": ("Base margin", "ray-start-arrow"),
}
"""Each role's word and icon."""

_NAME, _ROLE, _MISSING, _HISTOGRAM, _VALUES = range(5)
_HEADINGS = ("Column", "Role", "Missing", "Histogram", "Values")
_ROW_HEIGHT = 26


class ColumnsModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.columns: list[ColumnSummary] = []
        self._warnings: dict[str, str] = {}

    def show(self, description: Description) -> None:
        """The same columns keep their selection and their place on screen."""
        is_new = [column.name for column in self.columns] != [column.name for column in description.columns]
        if is_new:
            self.beginResetModel()
        self.columns = description.columns
        self._warnings = {
            name: found.text for found in description.findings if found.warning for name in found.columns
        }
        if is_new:
            self.endResetModel()
        else:
            self.dataChanged.emit(self.index(0, 0), self.index(len(self.columns) - 1, _VALUES))

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.columns)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(_HEADINGS)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return cell_alignment(numeric=section == _MISSING)
        return (
            _HEADINGS[section]
            if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
            else None
        )

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        column, place = self.columns[index.row()], index.column()
        word, icon = ROLES[column.role]
        match role:
            case Qt.ItemDataRole.DisplayRole:
                missing = (
                    "" if not column.missing else "<1%" if column.missing < 0.01 else f"{column.missing:.0%}"
                )
                return (column.name, column.reason.capitalize() or word, missing, "", column.values)[place]
            case Qt.ItemDataRole.DecorationRole if place == _ROLE:
                return theme.icon(icon, "accent" if column.role == "target" else "muted")
            case Qt.ItemDataRole.DecorationRole if place == _NAME and column.name in self._warnings:
                return theme.icon("alert-outline", "warning")
            case Qt.ItemDataRole.ToolTipRole if place == _ROLE and column.can_change:
                return as_html(
                    (f"Left out: {column.reason}. " if column.reason else "") + "Click to change the role."
                )
            case Qt.ItemDataRole.ToolTipRole:
                return as_html(
                    "\n".join(filter(None, (column.name, column.values, self._warnings.get(column.name))))
                )
            case Qt.ItemDataRole.ForegroundRole if column.role == "ignored" or place in (_MISSING, _VALUES):
                return theme.colour("muted")
            case Qt.ItemDataRole.FontRole if column.role == "target" and place <= _ROLE:
                return theme.font(bold=True)
            case Qt.ItemDataRole.TextAlignmentRole:
                return cell_alignment(numeric=place == _MISSING)
        return None


class _Cells(QStyledItemDelegate):
    def __init__(self, model: ColumnsModel) -> None:
        super().__init__(model)
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        column, box = self._model.columns[index.row()], option.rect
        if index.column() == _ROLE and column.can_change:
            theme.icon("menu-down", "faint").paint(painter, box.right() - 16, box.center().y() - 7, 16, 16)
        elif index.column() == _HISTOGRAM and column.bars:
            area = QRectF(box).adjusted(8, 5, -8, -5)
            step, tallest = min(area.width() / len(column.bars), 14), max(column.bars)
            ink = theme.series_colour(0, 0.75)
            ink = {"ignored": theme.colour("faint", 0.6), "target": theme.colour("accent")}.get(
                column.role, ink
            )
            for at, count in enumerate(column.bars):
                height = max(1, area.height() * count / tallest) if count else 0
                painter.fillRect(
                    QRectF(area.left() + at * step, area.bottom() - height, step - 1, height), ink
                )


class ColumnsView(QTableView):
    role_chosen = Signal(list, str)
    """The names of some columns, and their new role."""

    def __init__(self) -> None:
        super().__init__()
        self.columns = ColumnsModel()
        self.setModel(self.columns)
        self.setItemDelegate(_Cells(self.columns))
        self.setAccessibleName("Columns")
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSectionResizeMode(_VALUES, QHeaderView.ResizeMode.Stretch)
        for place, width in ((_NAME, 165), (_ROLE, 118), (_MISSING, 64), (_HISTOGRAM, 112)):
            self.setColumnWidth(place, width)
        self.menu = QMenu(self)
        for role, (word, icon) in ROLES.items():
            action = self.menu.addAction(theme.icon(icon), word)
            action.setData(role)
            if role == "ignored":
                self.menu.addSeparator()
        self.menu.triggered.connect(lambda action: self.role_chosen.emit(self._selected(), action.data()))
        self.clicked.connect(lambda index: index.column() == _ROLE and self._offer_roles())
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._offer_roles)

    def show_description(self, description: Description) -> None:
        """A new target is brought into sight."""
        before = [column.name for column in self.columns.columns if column.role == "target"]
        self.columns.show(description)
        for place, column in enumerate(description.columns):
            if column.role == "target" and column.name not in before:
                # The view may have yet to be laid out.
                QTimer.singleShot(0, self, lambda at=place: self.scrollTo(self.columns.index(at, _NAME)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if not self.selectionModel().hasSelection():
                self.selectRow(max(0, self.currentIndex().row()))
            self._offer_roles()
        else:
            super().keyPressEvent(event)

    def _selected(self) -> list[str]:
        chosen = (self.columns.columns[index.row()] for index in self.selectionModel().selectedRows())
        return [column.name for column in chosen if column.can_change]

    def _offer_roles(self) -> None:
        if names := self._selected():
            for action in self.menu.actions():
                action.setEnabled(len(names) == 1 or action.data() not in ("target", "weight", "group"))
            cell = self.visualRect(self.currentIndex().siblingAtColumn(_ROLE))
            self.menu.popup(self.viewport().mapToGlobal(cell.bottomLeft()))
