"""Painting a chart's shapes, marks and readout, in pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt  # isort: skip  # Before pyqtgraph, which prefers PyQt.
from pyqtgraph import functions
from PySide6.QtGui import QColor, QFontMetricsF, QPaintEngine, QPainter, QPen, QPolygonF

from .. import theme
from ..widgets.plot import pen
from .lines import Line, Shape

_BOLD = 1.7
_BOLD_INK = 9000
"""Pixels of line that a frame may draw with a wide pen, which costs twenty times what a thin one does."""
_SMOOTH_INK = 150_000
"""Pixels of line beyond which a frame is not antialiased. Lines that dense look the same either way."""
_FAR = 1e5
_DOTTED_BELOW = 25
"""A line with fewer points in sight than this shows each as a dot."""


@dataclass(frozen=True)
class Frame:
    """Where a range of data lies on screen."""

    area: QRectF
    left: float
    right: float
    bottom: float
    top: float

    def x(self, x: np.ndarray | float) -> np.ndarray:
        return np.clip(
            self.area.left() + (x - self.left) / (self.right - self.left) * self.area.width(), -_FAR, _FAR
        )

    def y(self, y: np.ndarray | float) -> np.ndarray:
        share = (y - self.bottom) / (self.top - self.bottom)
        return np.clip(self.area.bottom() - share * self.area.height(), -_FAR, _FAR)

    def point(self, x: float, y: float) -> QPointF:
        return QPointF(float(self.x(x)), float(self.y(y)))

    def x_under(self, pixel: float) -> float:
        return self.left + (pixel - self.area.left()) / self.area.width() * (self.right - self.left)


def line_colour(line: Line, alpha: float = 1.0) -> QColor:
    return theme.colour("faint", alpha * 0.8) if line.ghost else theme.series_colour(line.colour, alpha)


def line_pen(line: Line, width: float = _BOLD) -> QPen:
    made = QPen(line_colour(line, 0.75 if line.dashes else 1.0), width)
    made.setCapStyle(Qt.PenCapStyle.FlatCap)
    if line.dashes:
        made.setDashPattern([length / width for length in line.dashes])
    return made


def paint_shapes(painter: QPainter, frame: Frame, shapes: Sequence[Shape]) -> None:
    placed = [(frame.x(shape.points[0]), frame.y(shape.points[1])) for shape in shapes]
    raws = [(shape.line, frame.x(shape.raw[0]), frame.y(shape.raw[1])) for shape in shapes if shape.raw]
    ink = sum(_ink(x, y) for x, y in placed)
    on_screen = painter.paintEngine().type() == QPaintEngine.Type.Raster

    painter.setRenderHint(QPainter.RenderHint.Antialiasing, sum(_ink(x, y) for _, x, y in raws) < _SMOOTH_INK)
    for line, x, y in raws:
        painter.setPen(pen(line_colour(line, 0.22 if len(raws) < 6 else 0.1)))
        _polyline(painter, x, y)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, ink < _SMOOTH_INK)
    for shape, (x, y) in zip(shapes, placed, strict=True):
        if shape.band:
            _band(painter, line_colour(shape.line, 0.14), x, frame.y(shape.band[0]), frame.y(shape.band[1]))
        bold = ink < _BOLD_INK or not on_screen
        stroke = line_pen(shape.line, _BOLD if ink < _BOLD_INK else 1.0)
        stroke.setCosmetic(not bold)
        painter.setPen(stroke)
        _polyline(painter, x, y)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for shape, (x, y) in zip(shapes, placed, strict=True):
        _markers(painter, frame, shape, x, y)


def paint_dot(painter: QPainter, centre: QPointF, colour: QColor, radius: float = 3.5) -> None:
    painter.setPen(QPen(theme.colour("surface"), 1.2))
    painter.setBrush(colour)
    painter.drawEllipse(centre, radius, radius)


def paint_rule(painter: QPainter, frame: Frame, x: float, colour: QColor, *, dashed: bool = False) -> float:
    """A line from top to bottom. Returns its pixel."""
    pixel = round(float(frame.x(x)) - 0.5) + 0.5
    painter.setPen(pen(colour, dashed=dashed))
    painter.drawLine(QLineF(pixel, frame.area.top(), pixel, frame.area.bottom()))
    return pixel


def paint_mark(painter: QPainter, frame: Frame, x: float, text: str, level: int) -> None:
    """A change of settings. Each is written a line lower than the last, so that close ones stay legible."""
    pixel = paint_rule(painter, frame, x, theme.colour("warning", 0.8), dashed=True)
    painter.setFont(theme.font(0.85))
    metrics = QFontMetricsF(painter.font())
    width = metrics.horizontalAdvance(text)
    start = pixel + 4 if pixel + 4 + width < frame.area.right() else pixel - 4 - width
    painter.setPen(theme.colour("warning"))
    painter.drawText(QPointF(start, frame.area.top() + metrics.height() * (1 + level % 4)), text)


def paint_readout(
    painter: QPainter, bounds: QRectF, pixel: float, title: str, rows: Sequence[tuple[Line, str, str]]
) -> None:
    """A box beside the crosshair, with a name and a value for each line."""
    painter.setFont(theme.font(0.92))
    metrics = QFontMetricsF(painter.font())
    height = metrics.height() + 2
    room = max(1, int((bounds.height() - 12) // height) - 1)
    if len(rows) > room:
        title, rows = f"{title} · first {room} of {len(rows)}", rows[:room]
    values = max((metrics.horizontalAdvance(value) for _, _, value in rows), default=0)
    names = min(
        max((metrics.horizontalAdvance(name) for _, name, _ in rows), default=0) + 1, bounds.width() * 0.4
    )
    width = max(names + values + 34, metrics.horizontalAdvance(title)) + 16
    start = pixel + 12 if pixel + 12 + width < bounds.right() else max(bounds.left() + 1, pixel - 12 - width)
    box = QRectF(round(start) + 0.5, bounds.top() + 2.5, round(width), round(height * (len(rows) + 1) + 8))
    painter.setPen(pen(theme.colour("border")))
    painter.setBrush(theme.colour("surface", 0.95))
    painter.drawRoundedRect(box, 5, 5)
    cell = QRectF(box.left() + 8, box.top() + 4, width - 16, height)
    middle = Qt.AlignmentFlag.AlignVCenter
    painter.setPen(theme.colour("muted"))
    painter.drawText(cell, middle, title)
    for line, name, value in rows:
        cell.translate(0, height)
        paint_swatch(painter, line, QPointF(cell.left(), cell.center().y()))
        painter.setPen(theme.colour("text"))
        painter.drawText(
            cell.adjusted(22, 0, 0, 0), middle, metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, names)
        )
        painter.drawText(cell, middle | Qt.AlignmentFlag.AlignRight, value)


def paint_swatch(painter: QPainter, line: Line, start: QPointF) -> None:
    painter.setPen(line_pen(line, 2.0))
    painter.drawLine(start, start + QPointF(16, 0))


def _ink(x: np.ndarray, y: np.ndarray) -> float:
    return float(np.nansum(np.abs(np.diff(y)))) + len(x)


def _stretches(known: np.ndarray) -> list[list[int]]:
    """The (start, stop) of each unbroken stretch of true values."""
    return np.flatnonzero(np.diff(known, prepend=False, append=False)).reshape(-1, 2).tolist()


def _polygon(x: np.ndarray, y: np.ndarray) -> QPolygonF:
    polygon = functions.create_qpolygonf(len(x))
    corners = functions.ndarray_from_qpolygonf(polygon)
    corners[:, 0], corners[:, 1] = x, y
    return polygon


def _polyline(painter: QPainter, x: np.ndarray, y: np.ndarray) -> None:
    for start, stop in _stretches(np.isfinite(y)):
        if stop - start > 1:
            painter.drawPolyline(_polygon(x[start:stop], y[start:stop]))
        else:
            painter.drawLine(QLineF(x[start] - 1, y[start], x[start] + 1, y[start]))


def _band(painter: QPainter, colour: QColor, x: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    for start, stop in _stretches(np.isfinite(low + high)):
        part = slice(start, stop)
        painter.drawPolygon(
            _polygon(np.append(x[part], x[part][::-1]), np.append(low[part], high[part][::-1]))
        )


def _markers(painter: QPainter, frame: Frame, shape: Shape, x: np.ndarray, y: np.ndarray) -> None:
    colour = line_colour(shape.line)
    if len(x) < _DOTTED_BELOW:
        for each_x, each_y in zip(x[np.isfinite(y)], y[np.isfinite(y)], strict=True):
            paint_dot(painter, QPointF(each_x, each_y), colour, 2.8)
    if shape.branch and np.isfinite(shape.branch[1]):
        painter.setPen(QPen(colour, 1.5))
        painter.setBrush(theme.colour("surface"))
        painter.drawEllipse(frame.point(*shape.branch), 3.5, 3.5)
    if shape.best and np.isfinite(shape.best[1]):
        centre = frame.point(*shape.best)
        painter.setPen(QPen(theme.colour("surface"), 1.2))
        painter.setBrush(colour)
        painter.drawPolygon([centre + QPointF(*corner) for corner in ((0, -6), (6, 0), (0, 6), (-6, 0))])
    painter.setPen(QPen(theme.colour("bad"), 1.5))
    top = frame.area.top() + 2
    for pixel in np.unique(frame.x(shape.broken) // 4) * 4 + 2:
        painter.drawLines(
            [QLineF(pixel - 3, top, pixel + 3, top + 6), QLineF(pixel + 3, top, pixel - 3, top + 6)]
        )
