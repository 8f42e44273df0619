"""Plots with one mark per run: parallel coordinates and scatter."""

import itertools
import math
import os
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen

from ...experiments.comparison import Axis
from ...experiments.record import RunRecord
from .. import theme
from ..runs.wording import value_text
from ..widgets.figure import PaintedFigure
from ..widgets.numbers import number_text

_REACH = 10
"""How near, in pixels, the pointer must come to a run's mark."""
_MOST_TICKS = 12
_Align = Qt.AlignmentFlag


def axis_title(axis: Axis) -> str:
    return axis.key.partition("/")[2]


def setting_text(value: Any) -> str:
    """Short: a sweep's settings have many digits that mean nothing, and files differ at the end of their paths."""
    if isinstance(value, str) and os.path.isabs(value):
        return os.path.basename(value)
    return number_text(value, 3) if isinstance(value, float) else value_text(value)


class _RunPlot(PaintedFigure):
    """Runs are given best first. Few keep their own colours; many are shaded by rank."""

    picked = Signal(str)
    opened = Signal(str)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.setMouseTracking(True)
        self.setMinimumSize(220, 150)
        self.records: Sequence[RunRecord] = ()
        self.axes: Sequence[Axis] = ()
        self.current = ""
        self._hovered: int | None = None

    def show_runs(self, records: Sequence[RunRecord], axes: Sequence[Axis]) -> None:
        self.records, self.axes, self._hovered = records, axes, None
        self.update()

    def pick(self, run_id: str) -> None:
        self.current = run_id
        self.update()

    def points_of(self, run: int) -> list[QPointF]:
        """Where a run is drawn: one point, or the corners of its line."""
        raise NotImplementedError

    def _paint_axes(self, painter: QPainter) -> None:
        raise NotImplementedError

    def paint(self, painter: QPainter) -> None:
        painter.fillRect(self.rect(), theme.colour("surface"))
        if not self.axes:
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(theme.font(0.88))
        for run in reversed(range(len(self.records))):
            self._paint_run(painter, run, self._colour(run), 1.4)
        self._paint_axes(painter)
        for run, record in enumerate(self.records):
            if run == self._hovered or record.id == self.current:
                self._paint_run(painter, run, theme.colour("text"), 2.4)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        run = self._run_at(event.position())
        if run != self._hovered:
            self._hovered = run
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (run := self._run_at(event.position())) is not None:
            self.picked.emit(self.records[run].id)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (run := self._run_at(event.position())) is not None:
            self.opened.emit(self.records[run].id)

    def leaveEvent(self, event: Any) -> None:
        self._hovered = None
        self.update()

    def _colour(self, run: int) -> QColor:
        if len(self.records) <= len(theme.colours().series):
            return theme.run_colour(self.records[run])
        share = (run / len(self.records)) ** 0.5
        colour = theme.blend(theme.series_colour(0), theme.colour("faint"), share)
        colour.setAlphaF(1 - 0.65 * share)
        return colour

    def _paint_run(self, painter: QPainter, run: int, colour: QColor, width: float) -> None:
        points = self.points_of(run)
        painter.setPen(QPen(colour, width))
        painter.setBrush(colour)
        if len(points) == 1:
            painter.drawEllipse(points[0], 2 + width, 2 + width)
        elif points:
            painter.drawPolyline(points)

    def _text(
        self, painter: QPainter, box: QRectF, align: Qt.AlignmentFlag, text: str, job: str = "muted"
    ) -> None:
        shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
        painter.fillRect(painter.boundingRect(box, align, shown), theme.colour("surface", 0.8))
        painter.setPen(theme.colour(job))
        painter.drawText(box, align, shown)

    def tip_at(self, point: QPointF) -> str:
        if (run := self._run_at(point)) is None:
            return ""
        lines = (f"{axis_title(axis)}: {value_text(axis.values[run]) or '–'}" for axis in self.axes)
        return "\n".join((self.records[run].name, *lines))

    def _run_at(self, position: QPointF) -> int | None:
        distances = [
            _distance(position, self.points_of(run)) for run in range(len(self.records) if self.axes else 0)
        ]
        return distances.index(min(distances)) if distances and min(distances) <= _REACH else None


def _distance(position: QPointF, points: list[QPointF]) -> float:
    nearest = list(points)
    for start, end in itertools.pairwise(points):
        along = end - start
        share = QPointF.dotProduct(position - start, along) / (QPointF.dotProduct(along, along) or 1)
        nearest.append(start + along * min(1.0, max(0.0, share)))
    return min((QLineF(position, point).length() for point in nearest), default=math.inf)


def _ticks(axis: Axis) -> list[tuple[float, Any]]:
    return axis.ticks[:: math.ceil(len(axis.ticks) / _MOST_TICKS) or 1]


class ParallelCoordinates(_RunPlot):
    """A line for each run across all the axes. A run that lacks a value dips below that axis."""

    def __init__(self) -> None:
        super().__init__("Parallel coordinates")

    def points_of(self, run: int) -> list[QPointF]:
        return [self._point(index, axis.places[run]) for index, axis in enumerate(self.axes)]

    def _point(self, index: int, place: float | None) -> QPointF:
        top, bottom = 34, self.height() - 24
        y = bottom + 14 if place is None else bottom - place * (bottom - top)
        return QPointF((index + 0.5) * self.width() / len(self.axes), y)

    def _paint_axes(self, painter: QPainter) -> None:
        room = self.width() / len(self.axes)
        for index, axis in enumerate(self.axes):
            foot = self._point(index, 0)
            painter.setPen(theme.colour("faint"))
            painter.drawLine(foot, self._point(index, 1))
            self._text(
                painter,
                QRectF(index * room + 2, 4, room - 4, 18),
                _Align.AlignCenter,
                axis_title(axis),
                "text",
            )
            for place, value in _ticks(axis):
                box = QRectF(foot.x() + 4, self._point(index, place).y() - 8, room / 2 - 4, 16)
                self._text(painter, box, _Align.AlignVCenter, setting_text(value))


class Scatter(_RunPlot):
    """A dot for each run that has a value on both of two axes."""

    def __init__(self) -> None:
        super().__init__("Scatter")

    def points_of(self, run: int) -> list[QPointF]:
        x, y = (axis.places[run] for axis in self.axes)
        return [] if x is None or y is None else [self._point(x, y)]

    def _point(self, x: float, y: float) -> QPointF:
        return QPointF(70 + x * (self.width() - 100), self.height() - 54 - y * (self.height() - 88))

    def _paint_axes(self, painter: QPainter) -> None:
        across, up = self.axes
        corner = self._point(0, 0) + QPointF(-10, 10)
        painter.setPen(theme.colour("faint"))
        painter.drawPolyline([QPointF(corner.x(), 28), corner, QPointF(self.width() - 20, corner.y())])
        self._text(painter, QRectF(8, 4, self.width() - 16, 18), _Align.AlignVCenter, axis_title(up), "text")
        box = QRectF(corner.x(), self.height() - 22, self.width() - corner.x() - 20, 18)
        self._text(painter, box, _Align.AlignCenter, axis_title(across), "text")
        for place, value in _ticks(up):
            box = QRectF(0, self._point(0, place).y() - 8, corner.x() - 5, 16)
            self._text(painter, box, _Align.AlignRight | _Align.AlignVCenter, setting_text(value))
        room = (self.width() - 100) / max(1, len(_ticks(across)) - 0.5)
        for place, value in _ticks(across):
            box = QRectF(self._point(place, 0).x() - room / 2, corner.y() + 3, room, 16)
            self._text(painter, box, _Align.AlignCenter, setting_text(value))
