"""A table whose cells are worked out only as they come into sight."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPixmap
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from .. import theme
from .labels import as_html

Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_WIDEST = 200
_FITTED_COLUMNS, _FITTED_ROWS = 120, 16
_BAR_TEXT = 58


@dataclass(frozen=True)
class Column:
    """The functions take a row's number."""

    title: str
    text: Callable[[int], str]
    width: int | None = None
    """None fits the first rows, and 0 shares the room that is left."""
    numeric: bool = False
    tip: str = ""
    tone: Callable[[int], str] | None = None
    """The job of the text's colour in the theme."""
    link: Callable[[int], object] | None = None
    """What a click, or Enter, does."""
    bar: Callable[[int], float] | None = None
    """From 0 to 1, drawn after the text."""
    edit: Callable[[int, str], object] | None = None
    swatch: Callable[[int], QColor] | None = None
    """A colour, shown before the text."""


def listed_column(title: str, cells: Sequence[str], tone: str = "text") -> Column:
    return Column(title, cells.__getitem__, tone=lambda _: tone)


class _Cells(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.columns: Sequence[Column] = ()
        self.count = 0

    def rowCount(self, parent: object = None) -> int:
        return self.count

    def columnCount(self, parent: object = None) -> int:
        return len(self.columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        editable = index.isValid() and self.columns[index.column()].edit
        return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if editable else Qt.ItemFlag.NoItemFlags)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical or section >= len(self.columns):
            return None
        column = self.columns[section]
        if role == _Role.ToolTipRole:
            return as_html(column.tip or column.title)
        if role == _Role.TextAlignmentRole:
            return cell_alignment(numeric=column.numeric)
        return column.title if role == _Role.DisplayRole else None

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        column = self.columns[index.column()]
        if role in (_Role.DisplayRole, _Role.EditRole):
            return column.text(index.row())
        if role == _Role.ToolTipRole:
            return as_html(column.text(index.row()))
        if role == _Role.ForegroundRole and (column.tone or column.link):
            return theme.colour(column.tone(index.row()) if column.tone else "accent")
        if role == _Role.DecorationRole and column.swatch:
            swatch = QPixmap(4, 14)
            swatch.fill(column.swatch(index.row()))
            return swatch
        return cell_alignment(numeric=column.numeric) if role == _Role.TextAlignmentRole else None

    def setData(self, index: Index, value: Any, role: int = _Role.EditRole) -> bool:
        column = self.columns[index.column()]
        if column.edit and value != column.text(index.row()):
            column.edit(index.row(), value)
        return True


def cell_alignment(*, numeric: bool) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignRight if numeric else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter


class _Bars(QStyledItemDelegate):
    def __init__(self, cells: _Cells) -> None:
        super().__init__(cells)
        self._cells = cells

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if bar := self._cells.columns[index.column()].bar:
            box = QRectF(option.rect).adjusted(_BAR_TEXT + 8, 7, -6, -7)  # pyright: ignore[reportAttributeAccessIssue]
            if (share := bar(index.row())) > 0 and box.width() > 0:
                box.setWidth(max(1.0, box.width() * min(1.0, share)))
                painter.fillRect(box, theme.series_colour(0, 0.8))


class Table(QTableView):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._cells = _Cells(self)
        self._bars = _Bars(self._cells)
        self.setModel(self._cells)
        self.setAccessibleName(name)
        self.setWordWrap(False)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setMinimumHeight(70)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(22)
        self.horizontalHeader().setHighlightSections(False)
        self.clicked.connect(self._follow_link)

    def show_rows(self, columns: Sequence[Column], count: int) -> None:
        """The scroll position and the selection stay if the table keeps its shape."""
        cells = self._cells
        same_titles = [column.title for column in columns] == [column.title for column in cells.columns]
        if same_titles and count == cells.count:
            cells.columns = columns
            self.viewport().update()
            return
        cells.beginResetModel()
        cells.columns, cells.count = columns, count
        cells.endResetModel()
        measure, header = self.fontMetrics().horizontalAdvance, self.horizontalHeader()
        for at, column in enumerate(columns):
            if column.bar:
                self.setItemDelegateForColumn(at, self._bars)
            stretches = column.width == 0
            header.setSectionResizeMode(
                at, QHeaderView.ResizeMode.Stretch if stretches else QHeaderView.ResizeMode.Interactive
            )
            if not stretches and at < _FITTED_COLUMNS:
                texts = (column.title, *map(column.text, range(min(count, _FITTED_ROWS))))
                fitted = 22 + 14 * bool(column.swatch) + max(measure(text[:60]) for text in texts)
                self.setColumnWidth(at, column.width or min(_WIDEST, fitted))

    @property
    def selected_row(self) -> int | None:
        picked = self.selectionModel().selectedRows()
        return picked[0].row() if picked else None

    def replace_rows(self, columns: Sequence[Column], count: int, selected: int | None = None) -> None:
        """For rows that change while in use: the scroll position stays, and the selection follows its row."""
        scrolled = self.verticalScrollBar().value()
        self.show_rows(columns, count)
        self.updateGeometries()
        if selected is None:
            self.clearSelection()
        elif selected != self.selected_row:
            self.selectRow(selected)
        self.verticalScrollBar().setValue(scrolled)

    def texts(self, title: str) -> list[str]:
        """A column's cells, from the top."""
        column = next(column for column in self._cells.columns if column.title == title)
        return [column.text(row) for row in range(self._cells.count)]

    def keyPressEvent(self, event: QKeyEvent) -> None:
        entered = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid()
        if not entered or not self._follow_link(self.currentIndex(), or_first=True):
            super().keyPressEvent(event)

    def _follow_link(self, index: Index, *, or_first: bool = False) -> bool:
        columns = self._cells.columns
        links = [
            column.link for column in (columns[index.column()], *(columns if or_first else ())) if column.link
        ]
        if links:
            links[0](index.row())
        return bool(links)
