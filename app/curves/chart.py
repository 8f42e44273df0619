"""One chart: pyqtgraph's axes around lines that are thinned afresh for each range and width."""

import math
from typing import Literal

from PySide6.QtCore import QEvent, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QMenu

from .. import theme
from ..widgets.numbers import duration_text, number_text
from ..widgets.plot import Plot
from .lines import Line, Reading, Shape, height_range, scaled, shape_of
from .painting import Frame, line_colour, paint_dot, paint_mark, paint_readout, paint_rule, paint_shapes
from .viewport import Viewport

_GRIP = 5
"""Pixels within which a press takes hold of the cursor, and beyond which a click becomes a drag."""


def reading_text(reading: Reading) -> str:
    return number_text(reading.value) + (f" ± {number_text(reading.spread, 2)}" if reading.spread else "")


class Chart(Plot):
    """A click moves the cursor. A drag zooms to a range, or pans once zoomed. A double click shows everything."""

    save_requested = Signal()

    def __init__(self, view: Viewport) -> None:
        super().__init__("")
        self.view = view
        self.lines: list[Line] = []
        self.marks: list[tuple[int, str]] = []
        self.shapes: list[Shape] = []
        self.wheel_zooms = True
        """False while the page needs the wheel for scrolling. Ctrl with the wheel always zooms."""
        self._ranges = (0.0, 1.0, 0.0, 1.0)
        self._drag: Literal["", "click", "cursor", "pan", "select"] = ""
        self._pressed_at = self._dragged_to = 0.0
        self._cursor_before_click: int | None = None
        self._hovered = False
        self.item.getAxis("left").setWidth(50)
        self.box.disableAutoRange()
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        view.pointed.connect(self._repaint)

    def redraw(self) -> None:
        left, right = self.view.range
        options = self.view.options
        pixels = max(50, round(self.box.width() * self.devicePixelRatioF()))
        self.shapes = [shape_of(line, options, left, right, pixels) for line in self.lines]
        bottom, top = height_range(self.shapes, left, right)
        self._ranges = (left, right, bottom, top)
        axis = self.item.getAxis("left")
        if axis.logMode != options.log:
            # AxisItem.setLogMode would check the old, linear range as if it held exponents.
            axis.logMode, axis.picture = options.log, None
        self.set_x_unit("seconds" if options.axis == "time" else "whole")
        self.box.setRange(xRange=(left, right), yRange=(bottom, top), padding=0)
        self._repaint()

    @property
    def frame(self) -> Frame:
        return Frame(self.box.mapRectToScene(self.box.rect()), *self._ranges)

    def x_of(self, step: int) -> float:
        """Where a step of the first line lies on the current axis."""
        if self.view.options.axis == "step" or not self.lines:
            return step
        track = self._leading_line().tracks[0]
        return track.x_at(track.index_of(step))

    def fill_menu(self, menu: QMenu) -> None:
        menu.addAction("Show everything", self.view.reset_zoom).setEnabled(self.view.zoom is not None)
        menu.addAction("Save as PNG, SVG or CSV…", self.save_requested.emit)

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        frame = self.frame
        painter.save()
        painter.setClipRect(frame.area.adjusted(0, -4, 4, 0))
        paint_shapes(painter, frame, self.shapes)
        for level, (step, text) in enumerate(self.marks):
            if frame.left <= self.x_of(step) <= frame.right:
                paint_mark(painter, frame, self.x_of(step), text, level)
        if self.view.cursor is not None:
            pixel = paint_rule(painter, frame, self.x_of(self.view.cursor), theme.colour("accent"))
            painter.fillRect(QRectF(pixel - 3.5, frame.area.top() - 4, 7, 5), theme.colour("accent"))
        if self._drag == "select":
            start, end = sorted((self._pressed_at, self._dragged_to))
            painter.fillRect(
                QRectF(start, frame.area.top(), end - start, frame.area.height()),
                theme.colour("accent", 0.12),
            )
        elif self.view.crosshair is not None and self.lines:
            self._paint_crosshair(painter, frame, self.view.crosshair)
        painter.restore()

    def _paint_crosshair(self, painter: QPainter, frame: Frame, x: float) -> None:
        options = self.view.options
        readings = [(line, line.reading(x, options)) for line in self.lines]
        closest = min((reading for _, reading in readings), key=lambda reading: abs(reading.x - x))
        slack = (frame.right - frame.left) / 100
        readings = [
            (line, reading)
            for line, reading in readings
            if line.span[0] - slack <= closest.x <= line.span[1] + slack
        ]
        pixel = paint_rule(painter, frame, closest.x, theme.colour("faint"))
        for line, reading in readings:
            if math.isfinite(height := float(scaled(reading.drawn, options.log))):
                paint_dot(painter, frame.point(reading.x, height), line_colour(line))
        if self._hovered:
            readings.sort(key=lambda pair: -pair[1].drawn if math.isfinite(pair[1].drawn) else math.inf)
            several = len({line.run_name for line in self.lines}) > 1
            rows = [
                (
                    line,
                    f"{line.run_name}  {line.split}" if several else line.split or line.metric,
                    reading_text(reading),
                )
                for line, reading in readings
            ]
            title = f"{self.view.step_name.capitalize()} {closest.step:,}"
            painter.setClipping(False)
            paint_readout(
                painter,
                QRectF(self.rect()),
                pixel,
                title if options.axis == "step" else duration_text(closest.x),
                rows,
            )

    def resizeEvent(self, ev: QResizeEvent | None) -> None:
        super().resizeEvent(ev)
        # pyqtgraph calls this from its constructor, before there are lines.
        if self.__dict__.get("lines"):
            self.item.layout.activate()  # pyright: ignore[reportAttributeAccessIssue]
            self.redraw()

    def mousePressEvent(self, ev: QMouseEvent) -> None:
        if ev.button() != Qt.MouseButton.LeftButton or not self.lines:
            return
        self._pressed_at = self._dragged_to = ev.position().x()
        self._cursor_before_click = self.view.cursor
        self._drag = "cursor" if self._is_on_cursor(self._pressed_at) else "click"

    def mouseMoveEvent(self, ev: QMouseEvent) -> None:
        pixel, frame = ev.position().x(), self.frame
        if self._drag == "click" and abs(pixel - self._pressed_at) > _GRIP:
            selects = self.view.zoom is None or ev.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self._drag = "select" if selects else "pan"
        if self._drag == "pan":
            self.view.pan(frame.x_under(self._dragged_to) - frame.x_under(pixel))
        elif self._drag == "cursor":
            self._request_cursor(pixel)
        self._dragged_to, self._hovered = pixel, True
        grips = self._drag == "cursor" or self._is_on_cursor(pixel)
        self.viewport().setCursor(Qt.CursorShape.SplitHCursor if grips else Qt.CursorShape.ArrowCursor)
        inside = frame.area.left() <= pixel <= frame.area.right()
        self.view.set_crosshair(frame.x_under(pixel) if inside and self._drag != "pan" else None)

    def mouseReleaseEvent(self, ev: QMouseEvent) -> None:
        drag, self._drag = self._drag, ""
        if drag == "click":
            self._request_cursor(ev.position().x())
        elif drag == "select":
            self.view.zoom_to(
                *sorted(self.frame.x_under(pixel) for pixel in (self._pressed_at, self._dragged_to))
            )

    def mouseDoubleClickEvent(self, ev: QMouseEvent) -> None:
        self.view.cursor_requested.emit(self._cursor_before_click)
        self.view.reset_zoom()

    def wheelEvent(self, ev: QWheelEvent) -> None:
        if self.wheel_zooms or ev.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.view.zoom_by(1.002 ** ev.angleDelta().y(), self.frame.x_under(ev.position().x()))
        else:
            ev.ignore()

    def leaveEvent(self, ev: QEvent) -> None:
        self._hovered = False
        self.view.set_crosshair(None)

    def _repaint(self) -> None:
        self.viewport().update()

    def _leading_line(self) -> Line:
        return next((line for line in self.lines if not line.ghost), self.lines[0])

    def _is_on_cursor(self, pixel: float) -> bool:
        return (
            self.view.cursor is not None
            and abs(float(self.frame.x(self.x_of(self.view.cursor))) - pixel) <= _GRIP
        )

    def _request_cursor(self, pixel: float) -> None:
        x, options = self.frame.x_under(pixel), self.view.options
        self.view.cursor_requested.emit(
            round(x) if options.axis == "step" else self._leading_line().reading(x, options).step
        )
