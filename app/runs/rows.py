"""Drawing and handling rows of runs: two lines each in the list, one in the table."""

from PySide6.QtCore import QModelIndex, QPoint, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QFontMetrics, QKeyEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from ...experiments.record import RunRecord
from .. import theme
from ..widgets.numbers import counted
from .arrangement import Row
from .model import Index, RunModel
from .wording import (
    STATUS_SIGNS,
    joined,
    kind_title,
    score_text,
    status_text,
    step_text,
    time_text,
    trial_title,
)

_INDENT, _TICK, _SIGN = 14, 32, 21
"""Pixels taken by nesting, by the tick box and by an icon."""
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class _RowPainter(QStyledItemDelegate):
    def __init__(self, view: "RunRows") -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        model, tall = self._view.runs, self._view.tall
        row, record = model.rows[index.row()], model.record_at(index)
        area = QRect(option.rect)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        if tall and (selected or option.state & QStyle.StateFlag.State_MouseOver):
            painter.setBrush(theme.colour("selection" if selected else "raised"))
            if option.state & QStyle.StateFlag.State_HasFocus and self._view.keyboard_used:
                painter.setPen(theme.colour("accent"))
            painter.drawRoundedRect(QRectF(area).adjusted(4.5, 1.5, -3.5, -1.5), 6, 6)
        elif selected:
            painter.fillRect(area, theme.colour("selection"))

        area.adjust(_INDENT * row.nested, 0, -12, 0)
        line = (
            QRect(area.left(), area.top() + 5, area.width(), area.height() // 2 - 4) if tall else QRect(area)
        )
        self._paint_tick(painter, QPoint(line.left() + 19, line.center().y() + 1), row, record)
        line.setLeft(line.left() + _TICK)
        below = line.translated(0, line.height() - 2)
        if row.members:
            self._paint_sign(painter, line, "chevron-down" if row.open else "chevron-right", "muted")
        elif record:
            self._paint_sign(painter, line, *STATUS_SIGNS[record.status])
        if record and tall:
            painter.setFont(theme.font(figures=True))
            painter.setPen(theme.colour("text"))
            used = painter.drawText(
                line, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, score_text(record)
            )
            line.setRight(line.right() - used.width() - 8)
        painter.setFont(theme.font(bold=record is None))
        _paint_text(painter, line, self._title(row, record), "text", Qt.TextElideMode.ElideMiddle)
        if tall:
            below.setLeft(line.left())
            self._paint_details(painter, below, row, record)
        painter.restore()

    def _title(self, row: Row, record: RunRecord | None) -> str:
        if record is None:
            return row.heading or ""
        runs = self._view.runs
        sweep = runs.store.records.get(record.sweep or "") if row.nested and not runs.how.group else None
        return trial_title(record, sweep) if sweep else record.name

    def _paint_tick(self, painter: QPainter, centre: QPoint, row: Row, record: RunRecord | None) -> None:
        colour = theme.run_colour(record) if record else theme.colour("muted")
        ticked = self._view.runs.is_ticked(row)
        painter.setPen(QPen(colour, 1.5))
        painter.setBrush(colour if ticked else Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(QRectF(centre.x() - 6, centre.y() - 6, 12, 12), 3, 3)
        if ticked:
            painter.setPen(QPen(theme.colour("surface"), 1.8, c=Qt.PenCapStyle.RoundCap))
            painter.drawPolyline([centre + QPoint(*corner) for corner in ((-3, 0), (-1, 2), (3, -2))])

    def _paint_sign(self, painter: QPainter, line: QRect, icon: str, job: str) -> None:
        theme.icon(icon, job).paint(painter, QRect(line.left(), line.center().y() - 7, 16, 16))
        line.setLeft(line.left() + _SIGN)

    def _paint_details(self, painter: QPainter, line: QRect, row: Row, record: RunRecord | None) -> None:
        painter.setFont(theme.font(0.88, figures=bool(record and record.active)))
        if record is None:
            _paint_text(painter, line, counted(len(row.members), "run"), "muted")
            return
        status = status_text(record, self._view.runs.queue)
        if record.status == "running":
            text = record.activity or joined(step_text(record), time_text(record)) or status
        else:
            text = joined(
                kind_title(record), step_text(record) if status == "finished" else status, *record.tags
            )
        _paint_text(painter, line, text, "bad" if record.status in ("failed", "crashed") else "muted")
        if record.active and record.progress:
            track = QRectF(line.left(), line.bottom() + 1, line.width(), 2)
            painter.fillRect(track, theme.colour("border"))
            track.setWidth(track.width() * min(record.progress, 1))
            painter.fillRect(track, theme.run_colour(record))


def _paint_text(
    painter: QPainter, line: QRect, text: str, job: str, elide: Qt.TextElideMode = Qt.TextElideMode.ElideRight
) -> None:
    painter.setPen(theme.colour(job))
    painter.drawText(
        line, _LEFT, QFontMetrics(painter.font()).elidedText(text.replace("\n", " "), elide, line.width())
    )


class RunRows(QTableView):
    """A table even as a list, because a table's cost does not grow with its length."""

    opened = Signal()
    """The user asked to go into the current run."""

    def __init__(self, runs: RunModel, *, tall: bool) -> None:
        super().__init__()
        self.runs, self.tall = runs, tall
        self.keyboard_used = False
        self.setModel(runs)
        self.setSelectionModel(runs.selection)
        self.setItemDelegateForColumn(0, _RowPainter(self))
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setMouseTracking(True)
        rows = self.verticalHeader()
        rows.hide()
        rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        height = self.fontMetrics().height()
        rows.setDefaultSectionSize(2 * height + 16 if tall else height + 12)
        self.horizontalHeader().setHighlightSections(False)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.keyboard_used = False
        if not self._press_sign(event):
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self._press_sign(event):
            self._activate(self.indexAt(event.position().toPoint()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.keyboard_used = True
        index, key = self.currentIndex(), event.key()
        row = self.runs.rows[index.row()] if index.isValid() else None
        if row and key == Qt.Key.Key_Space:
            self.runs.toggle_tick(row)
        elif row and key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._activate(index)
        elif row and row.members and key == (Qt.Key.Key_Left if row.open else Qt.Key.Key_Right):
            self.runs.toggle_fold(row)
        else:
            super().keyPressEvent(event)

    def _activate(self, index: QModelIndex) -> None:
        if self.runs.record_at(index) and not (self.tall and self.runs.rows[index.row()].members):
            self.opened.emit()
        elif index.isValid():
            self.runs.toggle_fold(self.runs.rows[index.row()])

    def _press_sign(self, event: QMouseEvent) -> bool:
        """Tick or fold, if that is what was pressed, leaving the selection alone."""
        index = self.indexAt(event.position().toPoint())
        if not index.isValid() or index.column() or event.button() != Qt.MouseButton.LeftButton:
            return False
        row = self.runs.rows[index.row()]
        x = event.position().x() - self.visualRect(index).left() - _INDENT * row.nested
        if x < _TICK:
            self.runs.toggle_tick(row)
        elif row.members and (x < _TICK + _SIGN or row.heading):
            self.runs.toggle_fold(row)
        else:
            return False
        return True
