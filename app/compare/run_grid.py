"""A read-only table with a row per run."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QTableView

from ...experiments.record import RunRecord
from .. import theme
from ..widgets.labels import as_html

Index = QModelIndex | QPersistentModelIndex
Column = tuple[str, Callable[[RunRecord], str]]
"""A heading, and the text of a run's cell."""

_WIDEST = 240


class _Rows(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.records: Sequence[RunRecord] = ()
        self.columns: Sequence[Column] = ()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.records)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        return self.columns[section][0] if orientation == Qt.Orientation.Horizontal else section + 1

    def data(self, index: Index, role: int = 0) -> Any:
        record, cell = self.records[index.row()], self.columns[index.column()][1]
        if role == Qt.ItemDataRole.DisplayRole:
            return cell(record)
        if role == Qt.ItemDataRole.ToolTipRole:
            return as_html(cell(record))
        if role == Qt.ItemDataRole.DecorationRole and index.column() == 0:
            swatch = QPixmap(4, 14)
            swatch.fill(theme.run_colour(record))
            return swatch
        return None


class RunGrid(QTableView):
    opened = Signal(str)
    """A run's id, on a double click or Enter."""
    picked = Signal(str)
    """The id of the run that became current."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.rows = _Rows(self)
        self.setModel(self.rows)
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 9)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setResizeContentsPrecision(40)
        header.setStretchLastSection(True)
        self.activated.connect(lambda index: self.opened.emit(self.rows.records[index.row()].id))
        self.selectionModel().currentRowChanged.connect(self._on_current_changed)

    def show_runs(self, records: Sequence[RunRecord], columns: Sequence[Column]) -> None:
        """Keeps the current run and the scroll position."""
        row, scrolled = self.currentIndex().row(), self.verticalScrollBar().value()
        current = self.rows.records[row].id if row >= 0 else ""
        self.rows.beginResetModel()
        self.rows.records, self.rows.columns = records, columns
        self.rows.endResetModel()
        for section in range(len(columns)):
            self.resizeColumnToContents(section)
            self.setColumnWidth(section, min(self.columnWidth(section) + 12, _WIDEST))
        self.pick(current)
        self.verticalScrollBar().setValue(scrolled)

    def pick(self, run_id: str) -> None:
        for row, record in enumerate(self.rows.records):
            if record.id == run_id:
                self.selectRow(row)

    def _on_current_changed(self, index: QModelIndex) -> None:
        if index.isValid():
            self.picked.emit(self.rows.records[index.row()].id)
