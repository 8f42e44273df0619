"""Some rows of a table, as plain text."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QTableView

from .. import theme
from ..widgets.labels import as_html

_WIDEST = 220
_FITTED_COLUMNS = 60


class _GridModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.names: Sequence[str] = ()
        self.cells: Sequence[Sequence[str]] = ()
        self.muted: set[str] = set()

    def rowCount(self, parent: object = None) -> int:
        return len(self.cells[0]) if self.cells else 0

    def columnCount(self, parent: object = None) -> int:
        return len(self.names)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return section + 1 if role == Qt.ItemDataRole.DisplayRole else None
        if role == Qt.ItemDataRole.ToolTipRole:
            return as_html(self.names[section])
        return self.names[section] if role == Qt.ItemDataRole.DisplayRole else None

    def data(
        self, index: QModelIndex | QPersistentModelIndex, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return self.cells[index.column()][index.row()]
        if role == Qt.ItemDataRole.ForegroundRole and self.names[index.column()] in self.muted:
            return theme.colour("faint")
        return None


class Grid(QTableView):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._grid = _GridModel()
        self.setModel(self._grid)
        self.setAccessibleName(name)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().setDefaultSectionSize(24)
        self.horizontalHeader().setDefaultAlignment(
            Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
        )
        self.horizontalHeader().setHighlightSections(False)

    def show_cells(
        self, names: Sequence[str], cells: Sequence[Sequence[str]], muted: Sequence[str] = ()
    ) -> None:
        """`cells` has a list for each column."""
        self._grid.beginResetModel()
        self._grid.names, self._grid.cells, self._grid.muted = names, cells, set(muted)
        self._grid.endResetModel()
        width = self.fontMetrics().horizontalAdvance
        for at, (name, column) in enumerate(zip(names[:_FITTED_COLUMNS], cells, strict=False)):
            self.setColumnWidth(
                at, min(_WIDEST, 24 + max(width(name), width(max(column, key=len, default=""))))
            )
