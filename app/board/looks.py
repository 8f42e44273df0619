"""How an empty board and its pieces are drawn, for each of a game's possible looks."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QLinearGradient, QPainter, QPen, QPixmap, QRadialGradient

from .. import theme

if TYPE_CHECKING:
    from ...engines.games.game import Game

_LABEL_ROOM = 18
_DISCS = {1: "#d6403a", -1: "#f6c833"}


@dataclass(frozen=True)
class Grid:
    """Where a board's cells lie in a widget. Cells are a whole number of pixels, to keep lines sharp."""

    rows: int
    columns: int
    unit: int
    left: int
    top: int
    border: int

    @classmethod
    def fitting(cls, game: Game, size: QSize) -> Grid:
        border = _LABEL_ROOM if min(size.width(), size.height()) >= 200 else 4
        width, height = size.width() - 2 * border, size.height() - 2 * border
        unit = max(2, min(width // game.columns, height // game.rows))
        left, top = (size.width() - unit * game.columns) // 2, (size.height() - unit * game.rows) // 2
        return cls(game.rows, game.columns, unit, left, top, border)

    @property
    def cells(self) -> QRectF:
        return QRectF(self.left, self.top, self.unit * self.columns, self.unit * self.rows)

    @property
    def frame(self) -> QRectF:
        return self.cells.adjusted(-self.border, -self.border, self.border, self.border)

    def centre(self, row: float, column: float) -> QPointF:
        return QPointF(self.left + (column + 0.5) * self.unit, self.top + (row + 0.5) * self.unit)

    def square(self, row: int, column: int, share: float = 1.0) -> QRectF:
        side = self.unit * share
        return QRectF(self.centre(row, column) - QPointF(side / 2, side / 2), QSize(1, 1).toSizeF() * side)

    def cell_at(self, point: QPointF) -> tuple[int, int] | None:
        row, column = int((point.y() - self.top) // self.unit), int((point.x() - self.left) // self.unit)
        return (row, column) if 0 <= row < self.rows and 0 <= column < self.columns else None


def side_colour(look: str, player: int) -> QColor:
    """A player's flat colour, for bars, dots and ownership."""
    if look == "drop":
        return QColor(_DISCS[player])
    if look == "marks":
        return theme.series_colour(player != 1)
    return QColor("#17191b" if player == 1 else "#f7f7f4")


def ink_on(look: str, player: int) -> QColor:
    """A colour that can be read on a player's piece."""
    if look == "marks":
        return theme.colour("text")
    return QColor("#ffffff" if player == 1 else "#17191b")


def pixel_font(size: float, *, bold: bool = False) -> QFont:
    made = theme.font(bold=bold)
    made.setPixelSize(max(6, round(size)))
    return made


def paint_empty_board(painter: QPainter, game: Game, grid: Grid) -> None:
    paint = {"stones": _paint_wood, "discs": _paint_felt, "drop": _paint_frame, "marks": _paint_paper}
    painter.setPen(paint[game.look](painter, grid))
    if grid.border < _LABEL_ROOM:
        return
    painter.setFont(pixel_font(min(11, grid.unit * 0.55)))
    cells, middle = grid.cells, Qt.AlignmentFlag.AlignCenter
    for column in range(grid.columns):
        for top in (cells.top() - grid.border, cells.bottom()):
            place = QRectF(cells.left() + column * grid.unit, top, grid.unit, grid.border)
            painter.drawText(place, middle, game.column_label(column))
    for row in range(grid.rows):
        for left in (cells.left() - grid.border, cells.right()):
            place = QRectF(left, cells.top() + row * grid.unit, grid.border, grid.unit)
            painter.drawText(place, middle, game.row_label(row))


def _paint_slab(painter: QPainter, grid: Grid, light: str, deep: str) -> None:
    dimming = 112 if theme.colours().dark else 100
    shading = QLinearGradient(grid.frame.topLeft(), grid.frame.bottomRight())
    shading.setColorAt(0, QColor(light).darker(dimming))
    shading.setColorAt(1, QColor(deep).darker(dimming))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(shading)
    painter.drawRoundedRect(grid.frame, 7, 7)


def _paint_lines(painter: QPainter, area: QRectF, unit: int, ink: QColor) -> None:
    left, top = math.floor(area.left()) + 0.5, math.floor(area.top()) + 0.5
    painter.setPen(QPen(ink, 1))
    for offset in range(0, round(area.width()) + 1, unit):
        painter.drawLine(QLineF(left + offset, top, left + offset, top + area.height()))
    for offset in range(0, round(area.height()) + 1, unit):
        painter.drawLine(QLineF(left, top + offset, left + area.width(), top + offset))


def _paint_dots(painter: QPainter, grid: Grid, places: Sequence[tuple[float, float]], ink: QColor) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(ink)
    radius = min(3.5, max(2.2, grid.unit * 0.1))
    for place in places:
        centre = grid.centre(*place)
        painter.drawEllipse(
            QPointF(math.floor(centre.x()) + 0.5, math.floor(centre.y()) + 0.5), radius, radius
        )


def _star_points(size: int) -> list[tuple[int, int]]:
    near, middle = 3 if size > 11 else 2, size // 2
    lines = [near, size - 1 - near] if size >= 7 else []
    lines += [middle] if size % 2 and size >= 17 else []
    return [(row, column) for row in lines for column in lines] + [(middle, middle)] * (size % 2)


def _paint_wood(painter: QPainter, grid: Grid) -> QColor:
    _paint_slab(painter, grid, "#e9c88b", "#dbb068")
    frame = grid.frame.adjusted(6, 1, -6, -1)
    for streak in range(70):
        # Multiples of irrational numbers scatter the grain, and the same way at every size.
        across, strength = streak * 0.618034 % 1, streak * 0.414214 % 1
        painter.setPen(QPen(QColor(140, 90, 20, round(4 + 11 * strength)), 1 + 3 * (1 - strength)))
        x = frame.left() + across * frame.width()
        painter.drawLine(QLineF(x, frame.top() + 2, x + 6 * (strength - 0.5), frame.bottom() - 2))
    ink, half = QColor("#5b4420"), grid.unit / 2
    _paint_lines(painter, grid.cells.adjusted(half, half, -half, -half), grid.unit, ink)
    _paint_dots(painter, grid, _star_points(grid.rows) if grid.rows == grid.columns else [], ink)
    return ink


def _paint_felt(painter: QPainter, grid: Grid) -> QColor:
    _paint_slab(painter, grid, "#24483a", "#1c3a2f")
    painter.fillRect(grid.cells, QColor("#2f8a5f").darker(110 if theme.colours().dark else 100))
    ink = QColor("#1c4a35")
    _paint_lines(painter, grid.cells, grid.unit, ink)
    dots = [(row, column) for row in (1.5, grid.rows - 2.5) for column in (1.5, grid.columns - 2.5)]
    _paint_dots(painter, grid, dots if grid.rows > 4 else [], ink)
    return QColor("#b9d8c9")


def _paint_frame(painter: QPainter, grid: Grid) -> QColor:
    _paint_slab(painter, grid, "#2f6cc4", "#2353a3")
    painter.setPen(QPen(QColor("#1b4283"), max(1.0, grid.unit * 0.035)))
    painter.setBrush(theme.colour("surface"))
    for row in range(grid.rows):
        for column in range(grid.columns):
            painter.drawEllipse(grid.square(row, column, 0.84))
    return QColor("#d5e3fa")


def _paint_paper(painter: QPainter, grid: Grid) -> QColor:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(theme.colour("raised"))
    painter.drawRoundedRect(grid.frame, 7, 7)
    painter.setBrush(theme.colour("surface"))
    for row in range(grid.rows):
        for column in range(grid.columns):
            painter.drawRoundedRect(grid.square(row, column, 0.95), grid.unit * 0.06, grid.unit * 0.06)
    return theme.colour("muted")


def piece(look: str, player: int, unit: int, pixel_ratio: float) -> QPixmap:
    """A piece centred in a square of `2 * unit` pixels, which leaves room for its shadow."""
    return _piece(look, player, side_colour(look, player).name(), unit, pixel_ratio)


@functools.lru_cache(maxsize=32)
def _piece(look: str, player: int, colour: str, unit: int, pixel_ratio: float) -> QPixmap:
    picture = QPixmap(QSize(2 * unit, 2 * unit) * pixel_ratio)
    picture.setDevicePixelRatio(pixel_ratio)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(unit, unit)
        painter.scale(unit, unit)
        painter.setPen(Qt.PenStyle.NoPen)
        if look == "marks":
            _paint_mark(painter, player, QColor(colour))
        elif look == "drop":
            _paint_counter(painter, QColor(colour))
        else:
            _paint_stone(painter, player, 0.475 if look == "stones" else 0.41)
    return picture


def _paint_stone(painter: QPainter, player: int, radius: float) -> None:
    shadow = QRadialGradient(0.03, 0.05, radius + 0.05)
    shadow.setColorAt(0.8, QColor(0, 0, 0, 110))
    shadow.setColorAt(1, QColor(0, 0, 0, 0))
    painter.setBrush(shadow)
    painter.drawEllipse(shadow.center(), shadow.radius(), shadow.radius())
    shine = QRadialGradient(-0.16, -0.19, radius * 1.6)
    shades = ("#62676c", "#24272a", "#0b0c0d") if player == 1 else ("#ffffff", "#f1f1ed", "#c3c4c0")
    for stop, shade in zip((0, 0.45, 1), shades, strict=True):
        shine.setColorAt(stop, QColor(shade))
    painter.setBrush(shine)
    painter.drawEllipse(QPointF(), radius, radius)


def _paint_counter(painter: QPainter, colour: QColor) -> None:
    for radius, top, bottom in ((0.405, 112, 90), (0.3, 90, 106)):
        shading = QLinearGradient(0, -radius, 0, radius)
        shading.setColorAt(0, colour.lighter(top))
        shading.setColorAt(1, colour.lighter(bottom))
        painter.setBrush(shading)
        painter.drawEllipse(QPointF(), radius, radius)


def _paint_mark(painter: QPainter, player: int, colour: QColor) -> None:
    painter.setPen(QPen(colour, 0.09, c=Qt.PenCapStyle.RoundCap))
    if player == 1:
        painter.drawLines([QLineF(-0.24, -0.24, 0.24, 0.24), QLineF(-0.24, 0.24, 0.24, -0.24)])
    else:
        painter.drawEllipse(QPointF(), 0.26, 0.26)
