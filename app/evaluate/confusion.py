"""The confusion matrix. Clicking a cell picks its rows."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent, QPainter, QPen

from ...experiments.inspection.evaluation import Confusion
from .. import theme
from ..inspection.inks import count_text, percent_text
from ..widgets.figure import PaintedFigure
from ..widgets.lettering import CENTRE, RIGHT, Lettering

_LINE = 16.0


class ConfusionChart(PaintedFigure):
    """A cell's shade is its share of its actual class, so rare classes show as well as common ones."""

    cell_picked = Signal()

    def __init__(self) -> None:
        super().__init__("Confusion matrix")
        self.setMinimumSize(200, 120)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.confusion = Confusion(np.zeros((0, 0)))
        self.cell: tuple[int, int] | None = None
        """The actual and the predicted class that are picked."""
        self._names: Sequence[str] = ()
        self._small, self._large = Lettering(0.85), Lettering(1.1, bold=True)

    def show_confusion(self, confusion: Confusion, names: Sequence[str]) -> None:
        self.confusion, self._names = confusion, names
        self.update()

    def pick(self, cell: tuple[int, int] | None) -> None:
        self.cell = cell
        self.update()
        self.cell_picked.emit()

    def cell_box(self, actual: int, predicted: int) -> QRectF:
        grid, count = self._grid(), len(self._names)
        width, height = grid.width() / count, grid.height() / count
        return QRectF(grid.left() + predicted * width, grid.top() + actual * height, width, height)

    def _grid(self) -> QRectF:
        left = _LINE + 6 + min(self.width() / 4, max(map(self._small.width, self._names[:100])))
        return QRectF(left, 2 * _LINE, self.width() - left - 1, self.height() - 2 * _LINE - 1)

    def _cell_at(self, point: QPointF) -> tuple[int, int] | None:
        if not self._names or not (grid := self._grid()).contains(point):
            return None
        shares = (point.y() - grid.top()) / grid.height(), (point.x() - grid.left()) / grid.width()
        actual, predicted = (min(len(self._names) - 1, int(share * len(self._names))) for share in shares)
        return actual, predicted

    def _shares(self) -> np.ndarray:
        return self.confusion.cells / np.maximum(self.confusion.support, np.finfo(float).tiny)[:, None]

    def paint(self, painter: QPainter) -> None:
        if not self._names:
            return
        grid, count, shares = self._grid(), len(self._names), self._shares()
        right, wrong, paper = (
            np.array(ink.getRgb())
            for ink in (theme.series_colour(0), theme.series_colour(1), theme.colour("window"))
        )
        inks = np.where(np.eye(count, dtype=bool)[..., None], right, wrong)
        pixels = (paper + (inks - paper) * 0.62 * np.sqrt(shares)[..., None]).astype(np.uint8)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.drawImage(grid, QImage(pixels.data, count, count, QImage.Format.Format_RGBA8888))
        first = self.cell_box(0, 0)
        for at in range(1, count if first.height() > 5 else 0):
            corner = self.cell_box(at, at).topLeft()
            painter.fillRect(QRectF(corner.x(), grid.top(), 1, grid.height()), theme.colour("surface"))
            painter.fillRect(QRectF(grid.left(), corner.y(), grid.width(), 1), theme.colour("surface"))
        self._label_axes(painter, grid)
        if first.width() >= 20 and first.height() >= 12:
            self._label_cells(painter, shares, roomy=first.width() > 56 and first.height() > 36)
        if self.cell and max(self.cell) < count:
            painter.setPen(QPen(theme.colour("text"), 2))
            painter.drawRect(self.cell_box(*self.cell))

    def _label_axes(self, painter: QPainter, grid: QRectF) -> None:
        write, first = self._small.write, self.cell_box(0, 0)
        write(painter, QRectF(grid.left(), 0, grid.width(), _LINE), "Predicted", "muted", CENTRE)
        painter.save()
        painter.rotate(-90)
        write(painter, QRectF(-grid.bottom(), 0, grid.height(), _LINE), "Actual", "muted", CENTRE)
        painter.restore()
        # Where names would collide, every few are written.
        down = int(np.ceil(12 / first.height()))
        across = int(
            np.ceil(
                (min(40, max(map(self._small.width, self._names[:100]))) + 4 + 8 * (first.width() < 20))
                / first.width()
            )
        )
        for at, name in enumerate(self._names):
            middle = self.cell_box(at, at).center()
            if at % down == 0:
                write(
                    painter, QRectF(_LINE, middle.y() - 8, grid.left() - _LINE - 5, 16), name, "text", RIGHT
                )
            if at % across == 0:
                room = first.width() * across - 2
                if middle.x() + min(room, self._small.width(name)) / 2 <= self.width():
                    write(painter, QRectF(middle.x() - room / 2, _LINE, room, _LINE), name, "text", CENTRE)

    def _label_cells(self, painter: QPainter, shares: np.ndarray, *, roomy: bool) -> None:
        cells = self.confusion.cells
        for actual, predicted in np.argwhere(cells > (-1 if roomy else 0)).tolist():
            box, count = self.cell_box(actual, predicted), count_text(cells[actual, predicted])
            if roomy:
                count = f"{cells[actual, predicted]:,.0f}" if 100 < cells[actual, predicted] < 1e6 else count
                self._large.write(painter, box.translated(0, -8), count, "text", CENTRE)
                self._small.write(
                    painter, box.translated(0, 9), percent_text(shares[actual, predicted]), "text", CENTRE
                )
            else:
                self._small.write(painter, box, count, "text", CENTRE)

    def tip_at(self, point: QPointF) -> str:
        if (cell := self._cell_at(point)) is None:
            return ""
        actual, predicted = (self._names[at] for at in cell)
        share = percent_text(self._shares()[cell])
        rows = self.confusion.cells[cell]
        return f"Actual: {actual}\nPredicted: {predicted}\n{rows:,.10g} rows, {share} of the class"

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            cell = self._cell_at(event.position())
            self.pick(None if cell == self.cell else cell)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key
        moves = {key.Key_Up: (-1, 0), key.Key_Down: (1, 0), key.Key_Left: (0, -1), key.Key_Right: (0, 1)}
        if event.key() in moves:
            moved = np.add(self.cell, moves[key(event.key())]) if self.cell else np.zeros(2, int)
            self.pick(tuple(moved.clip(0, len(self._names) - 1).tolist()))
        elif event.key() == key.Key_Escape:
            self.pick(None)
        else:
            super().keyPressEvent(event)
