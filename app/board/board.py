"""A board that shows a position of any game, with a search's candidates, ownership and a line on top."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from ...experiments.play.positions import winning_line
from .. import theme
from . import looks
from .looks import Grid

if TYPE_CHECKING:
    from ...engines.games.game import Position

Cell = tuple[int, int]

FAR = 1_000_000
"""A step that reaches either end of any game."""

_STEPS = {
    Qt.Key.Key_Left: -1,
    Qt.Key.Key_Right: 1,
    Qt.Key.Key_PageUp: -10,
    Qt.Key.Key_PageDown: 10,
    Qt.Key.Key_Home: -FAR,
    Qt.Key.Key_End: FAR,
}
_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
_ARROWS = {
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
}
_MARK_INK, _WON_INK = QColor("#10181c"), QColor("#d6403a")


@dataclass(frozen=True)
class Mark:
    """A label on a move. One with no text is a small dot."""

    move: int
    colour: QColor
    text: str = ""
    detail: str = ""
    ringed: bool = False


class Board(QWidget):
    """The wheel and arrow keys step through the game. After Tab or Enter, and until Escape, arrows choose a cell."""

    clicked = Signal(int, int)
    """A row and a column."""
    right_clicked = Signal(int, int)
    pointed = Signal(object)
    """The move under the pointer, or None."""
    stepped = Signal(int)
    passed = Signal()

    def __init__(self, name: str = "Board") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(140, 140)
        self.position: Position | None = None
        self.marks: Sequence[Mark] = ()
        self.ownership: np.ndarray | None = None
        self.line: Sequence[int] = ()
        self.accepts_moves = False
        """Whether to show where a click would play."""
        self.has_cursor = True
        """Whether there is any use in choosing a cell with the keys."""
        self._cell: Cell | None = None
        self._typing = False
        self._wheel = 0
        self._empty: tuple[object, QPixmap] | None = None
        theme.events.changed.connect(self.update)

    def show_position(
        self, position: Position, marks: Sequence[Mark] = (), ownership: np.ndarray | None = None
    ) -> None:
        """`ownership` is (rows, columns), 1 for the first player's cells. A finished game draws its own."""
        if position is not self.position:
            self.line = ()
            game = position.game
            if self._cell and (self._cell[0] >= game.rows or self._cell[1] >= game.columns):
                self._cell = None
        if position.finished and position.game.counts_points and position.game.look == "stones":
            ownership = position.territory
        self.position, self.marks, self.ownership = position, marks, ownership
        self._describe_cell()
        self.update()

    def show_line(self, moves: Sequence[int]) -> None:
        """Play some moves out, numbered, in place of the marks. No moves bring the marks back."""
        if moves != self.line:
            self.line = moves
            self.update()

    @property
    def grid(self) -> Grid:
        assert self.position
        return Grid.fitting(self.position.game, self.size())

    @property
    def pointed_move(self) -> int | None:
        return self.position.game.cell_move(*self._cell) if self.position and self._cell else None

    def sizeHint(self) -> QSize:
        return QSize(420, 420)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.position is None:
            return
        position, grid, numbers = self.position, self.grid, {}
        for number, move in enumerate(self.line, 1):
            numbers[position.game.move_cell(position, move)] = number
            position = position.play(move, check=False)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._empty_board(position, grid))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for row, column in np.argwhere(position.board).tolist():
                self._paint_piece(painter, grid, (row, column), int(position.board[row, column]))
            if self.line:
                self._paint_numbers(painter, grid, position, numbers)
            else:
                if self.ownership is not None:
                    self._paint_ownership(painter, grid, position, self.ownership)
                self._paint_last_move(painter, grid, position)
                if won := winning_line(position):
                    look = position.game.look
                    # A dark line over white stones would pass for one of the board's own.
                    ink = _WON_INK if look == "stones" else looks.ink_on(look, int(position.board[won[0]]))
                    painter.setPen(QPen(ink, min(5.0, grid.unit * 0.14), c=Qt.PenCapStyle.RoundCap))
                    painter.drawLine(grid.centre(*won[0]), grid.centre(*won[-1]))
                self._paint_choices(painter, grid, position)
                for mark in self.marks:
                    self._paint_mark(painter, grid, position, mark)
            if self._typing:
                self._paint_focus(painter, grid)

    def _paint_focus(self, painter: QPainter, grid: Grid) -> None:
        """Dark on light, because no one colour stands out on wood, felt and a blue frame."""
        area = (
            grid.square(*self._cell) if self.has_cursor and self._cell else grid.frame.adjusted(2, 2, -2, -2)
        )
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for ink, width in ((QColor("#ffffff"), 4), (_MARK_INK, 2)):
            painter.setPen(QPen(ink, width))
            painter.drawRoundedRect(area, 4, 4)

    def _empty_board(self, position: Position, grid: Grid) -> QPixmap:
        ratio = self.devicePixelRatioF()
        key = (type(position.game), grid, self.size(), ratio, theme.colours())
        if self._empty is None or self._empty[0] != key:
            picture = QPixmap(self.size() * ratio)
            picture.setDevicePixelRatio(ratio)
            picture.fill(Qt.GlobalColor.transparent)
            with QPainter(picture) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                looks.paint_empty_board(painter, position.game, grid)
            self._empty = key, picture
        return self._empty[1]

    def _paint_piece(self, painter: QPainter, grid: Grid, cell: Cell, player: int) -> None:
        assert self.position
        picture = looks.piece(self.position.game.look, player, grid.unit, self.devicePixelRatioF())
        painter.drawPixmap(grid.centre(*cell) - QPointF(grid.unit, grid.unit), picture)

    def _paint_numbers(
        self, painter: QPainter, grid: Grid, position: Position, numbers: dict[Cell | None, int]
    ) -> None:
        look = position.game.look
        painter.setFont(looks.pixel_font(grid.unit * (0.16 if look == "marks" else 0.46), bold=True))
        corner = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom
        for cell, number in numbers.items():
            if cell and position.board[cell]:
                painter.setPen(looks.ink_on(look, int(position.board[cell])))
                place = corner if look == "marks" else Qt.AlignmentFlag.AlignCenter
                painter.drawText(grid.square(*cell, 0.86), place, str(number))

    def _paint_ownership(self, painter: QPainter, grid: Grid, position: Position, owners: np.ndarray) -> None:
        # A stone that is expected to live needs no mark, so the marks on stones are the doomed ones.
        worth_marking = (np.abs(owners) > 0.12) & (owners * position.board <= 0)
        for row, column in np.argwhere(worth_marking).tolist():
            share = float(owners[row, column])
            colour = looks.side_colour(position.game.look, 1 if share > 0 else -1)
            colour.setAlphaF(0.35 + 0.5 * min(1, abs(share)))
            painter.fillRect(grid.square(row, column, 0.44 * abs(share) ** 0.5), colour)

    def _paint_last_move(self, painter: QPainter, grid: Grid, position: Position) -> None:
        game = position.game
        cell = _last_cell(position)
        if not cell or not position.board[cell]:
            return
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if game.look == "marks":
            painter.setPen(QPen(theme.colour("faint"), 1.5))
            painter.drawRoundedRect(grid.square(*cell, 0.95), grid.unit * 0.06, grid.unit * 0.06)
        else:
            painter.setPen(
                QPen(looks.ink_on(game.look, int(position.board[cell])), max(1.2, grid.unit * 0.05))
            )
            painter.drawEllipse(grid.square(*cell, 0.42 if game.look == "stones" else 0.3))

    def _paint_choices(self, painter: QPainter, grid: Grid, position: Position) -> None:
        if not self.accepts_moves:
            return
        game = position.game
        if game.look == "discs":
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(0, 0, 0, 60))
            for move in position.legal_moves:
                if cell := game.move_cell(position, move):
                    painter.drawEllipse(grid.square(*cell, 0.2))
        move = self.pointed_move
        if move is not None and move in position.legal_moves and (cell := game.move_cell(position, move)):
            painter.setOpacity(0.45)
            self._paint_piece(painter, grid, cell, position.player)
            painter.setOpacity(1)

    def _paint_mark(self, painter: QPainter, grid: Grid, position: Position, mark: Mark) -> None:
        cell = position.game.move_cell(position, mark.move)
        if cell is None:
            return
        look = position.game.look
        share = {"stones": 0.93, "drop": 0.74}.get(look, min(0.76, 72 / grid.unit))
        area = grid.square(*cell, share if mark.text else share / 3)
        side = area.width()
        edge = QPen(_MARK_INK, max(1.5, side * 0.05)) if mark.ringed else QPen(QColor(0, 0, 0, 60), 1)
        painter.setPen(edge)
        painter.setBrush(mark.colour)
        radius = side / 2 if look in ("stones", "drop") else side / 5
        painter.drawRoundedRect(area, radius, radius)
        painter.setPen(_MARK_INK)
        middle = Qt.AlignmentFlag.AlignCenter
        if mark.text and mark.detail and side >= 27:
            painter.setFont(looks.pixel_font(side * 0.33, bold=True))
            painter.drawText(
                QRectF(area.left(), area.top() + side * 0.13, side, side * 0.44), middle, mark.text
            )
            painter.setFont(looks.pixel_font(side * 0.25))
            painter.drawText(
                QRectF(area.left(), area.top() + side * 0.52, side, side * 0.32), middle, mark.detail
            )
        else:
            painter.setFont(looks.pixel_font(side * min(0.5, 1.15 / max(1, len(mark.text))), bold=True))
            painter.drawText(area, middle, mark.text)

    def _point_at(self, cell: Cell | None) -> None:
        if cell != self._cell:
            self._cell = cell
            self.pointed.emit(self.pointed_move)
            self.update()
        self._describe_cell()

    def _describe_cell(self) -> None:
        if self._typing and (cell := self._cell) and self.position:
            game, stone = self.position.game, int(self.position.board[cell])
            held = game.player_name(stone) if stone else "empty"
            self.setAccessibleDescription(f"{game.column_label(cell[1])}{game.row_label(cell[0])}, {held}")

    def _set_typing(self, typing: bool) -> None:
        """The cursor starts at the last move, near which the next is likely to be."""
        self._typing, position = typing, self.position
        if typing and self.has_cursor and position:
            self._point_at(_last_cell(position) or (self.grid.rows // 2, self.grid.columns // 2))
        elif not self.underMouse():
            self._point_at(None)
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.position:
            self._point_at(self.grid.cell_at(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        if not self._typing:
            self._point_at(None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._set_typing(False)
        signals = {Qt.MouseButton.LeftButton: self.clicked, Qt.MouseButton.RightButton: self.right_clicked}
        if self.position and event.button() in signals and (cell := self.grid.cell_at(event.position())):
            signals[event.button()].emit(*cell)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._wheel -= event.angleDelta().y()
        if notches := int(self._wheel / 120):
            self._wheel -= 120 * notches
            self.stepped.emit(notches)

    def focusInEvent(self, event: QFocusEvent) -> None:
        # A stack of pages gives these reasons too when it turns, so the window must also have seen the Tab key.
        tabbed = event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason)
        self._set_typing(tabbed and self.window().testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange))

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._set_typing(False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, cell = Qt.Key(event.key()), self._cell if self._typing and self.has_cursor else None
        if cell and key in _ARROWS:
            down, across = _ARROWS[key]
            self._point_at(((cell[0] + down) % self.grid.rows, (cell[1] + across) % self.grid.columns))
        elif cell and key in _ENTER:
            shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            (self.right_clicked if shifted else self.clicked).emit(*cell)
        elif key in _ENTER or (cell and key == Qt.Key.Key_Escape):
            self._set_typing(key in _ENTER)
        elif event.text().lower() == "p":
            self.passed.emit()
        elif key in _STEPS:
            self.stepped.emit(_STEPS[key])
        else:
            super().keyPressEvent(event)


def _last_cell(position: Position) -> Cell | None:
    return position.previous and position.game.move_cell(position.previous, position.moves[-1])
