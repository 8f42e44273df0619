"""The whole tree in a corner, with a frame round the part in sight."""

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap
from PySide6.QtWidgets import QWidget

from .. import theme
from . import cards
from .drawing import COLUMN, ROW, TreeDrawing

_BORDER = 6


class Minimap(QWidget):
    moved_to = Signal(QPointF)
    """A point of the drawing."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAccessibleName("Minimap")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._drawing: TreeDrawing | None = None
        self._picture: QPixmap | None = None
        self._seen = QRectF()
        theme.events.changed.connect(self._forget_picture)

    def show_view(self, drawing: TreeDrawing, seen: QRectF, corner: QPoint) -> None:
        if drawing is not self._drawing:
            self._drawing, self._picture = drawing, None
            shape = drawing.size.scaled(QSizeF(124, 124), Qt.AspectRatioMode.KeepAspectRatio)
            self.setFixedSize(shape.expandedTo(QSizeF(84, 52)).toSize())
        self._seen = seen
        self.move(corner - QPoint(0, self.height()))
        self.setVisible(not seen.contains(QRectF(QPointF(), drawing.size)))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._drawing is None:
            return
        self._picture = self._picture or self._draw(self._drawing)
        across, down = self._scales(self._drawing)
        seen = self._seen
        frame = QRectF(
            seen.x() * across, seen.y() * down, seen.width() * across, max(3, seen.height() * down)
        )
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setPen(QPen(theme.colour("accent"), 1))
            painter.setBrush(theme.colour("accent", 0.12))
            painter.drawRect(frame.translated(_BORDER, _BORDER) & QRectF(self.rect()).adjusted(1, 1, -2, -2))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drawing:
            across, down = self._scales(self._drawing)
            x = np.clip(event.position().x(), 0, self.width()) - _BORDER
            y = np.clip(event.position().y(), 0, self.height()) - _BORDER
            self.moved_to.emit(QPointF(x / across, y / down))

    def _forget_picture(self) -> None:
        self._picture = None

    def _scales(self, drawing: TreeDrawing) -> tuple[float, float]:
        width, height = self.width() - 2 * _BORDER, self.height() - 2 * _BORDER
        return width / drawing.size.width(), height / drawing.size.height()

    def _draw(self, drawing: TreeDrawing) -> QPixmap:
        picture = QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(theme.colour("window"))
        across, down = self._scales(drawing)
        width, height = max(1.0, cards.WIDTH * across), max(1.0, cards.HEIGHT * down)
        nodes = np.concatenate(drawing.layout.levels)
        taken = np.zeros((self.width(), self.height()), bool)
        columns, rows = (
            drawing.outline.depth[nodes] * COLUMN * across,
            drawing.layout.place[nodes] * ROW * down,
        )
        taken[columns.astype(np.intp) + _BORDER, rows.astype(np.intp) + _BORDER] = True
        with QPainter(picture) as painter:
            painter.setPen(theme.colour("border"))
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour("faint"))
            painter.drawRects([QRectF(x, y, width, height) for x, y in np.argwhere(taken).tolist()])
        return picture
