"""Lines, clouds of dots and captions on the window's plots."""

from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPaintEngine, QPainter, QPixmap
from PySide6.QtWidgets import QWidget

from ..widgets.plot import Plot, pen  # isort: skip  # It loads PySide6 before pyqtgraph.

import pyqtgraph as pg

from .. import theme
from ..widgets.controls import column, row
from ..widgets.labels import ElidedLabel

_REACH = 8
"""Pixels within which a click picks a dot."""


def paint_dots(
    painter: QPainter, x: np.ndarray, y: np.ndarray, inks: Sequence[QColor], ink_of: np.ndarray, size: float
) -> None:
    """On screen, stamps one small picture for each dot, which is many times faster than drawing circles."""
    if painter.paintEngine().type() == QPaintEngine.Type.SVG:
        painter.setPen(Qt.PenStyle.NoPen)
        for index, ink in enumerate(inks):
            painter.setBrush(ink)
            for point in map(QPointF, x[ink_of == index], y[ink_of == index]):
                painter.drawEllipse(point, size / 2, size / 2)
        return
    ratio = painter.device().devicePixelRatioF()
    stamps = []
    for ink in inks:
        stamp = QPixmap(round((size + 2) * ratio), round((size + 2) * ratio))
        stamp.setDevicePixelRatio(ratio)
        stamp.fill(Qt.GlobalColor.transparent)
        with QPainter(stamp) as stamper:
            stamper.setRenderHint(QPainter.RenderHint.Antialiasing)
            stamper.setPen(Qt.PenStyle.NoPen)
            stamper.setBrush(ink)
            stamper.drawEllipse(QRectF(1, 1, size, size))
        stamps.append(stamp)
    corners = (np.round(part - size / 2 - 1).astype(np.intp).tolist() for part in (x, y))
    for left, top, ink in zip(*corners, ink_of.tolist(), strict=True):
        painter.drawPixmap(left, top, stamps[ink])


def nearest_dot(x: np.ndarray, y: np.ndarray, point: QPointF) -> int | None:
    distances = np.hypot(x - point.x(), y - point.y())
    return int(distances.argmin()) if len(x) and distances.min() <= _REACH else None


class _Dots(pg.GraphicsObject):
    def __init__(
        self, x: np.ndarray, y: np.ndarray, inks: Sequence[QColor], ink_of: np.ndarray, size: float
    ) -> None:
        super().__init__()
        self.points, self._look = (x, y), (inks, ink_of, size)

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def viewTransformChanged(self) -> None:
        self.prepareGeometryChange()
        super().viewTransformChanged()

    def paint(self, painter: QPainter, option: object, widget: QWidget | None = None) -> None:
        (x, y), to = self.points, painter.worldTransform()
        painter.setWorldMatrixEnabled(False)
        paint_dots(painter, x * to.m11() + to.dx(), y * to.m22() + to.dy(), *self._look)
        painter.setWorldMatrixEnabled(True)


class Chart(Plot):
    """A plot that is drawn by one function, which is called again when the theme changes."""

    dot_picked = Signal(int)

    def __init__(self, name: str, x_label: str = "", y_label: str = "") -> None:
        super().__init__(name, x_label=x_label, y_label=y_label)
        self.setMinimumSize(120, 90)
        self.box.disableAutoRange()
        self._draw: Callable[[Chart], object] = lambda chart: None
        self._pickable: tuple[np.ndarray, np.ndarray] = np.zeros(0), np.zeros(0)
        theme.events.changed.connect(self._redraw)

    def draw(self, function: Callable[["Chart"], object]) -> None:
        self._draw = function
        self._redraw()

    def span(
        self, x: Sequence[float] | np.ndarray, y: Sequence[float] | np.ndarray, padding: float = 0.04
    ) -> None:
        """Show all of these values."""
        self.box.setRange(xRange=_limits(x), yRange=_limits(y), padding=padding)

    def line(
        self,
        x: Sequence[float] | np.ndarray,
        y: Sequence[float] | np.ndarray,
        ink: QColor,
        *,
        width: float = 1.0,
        dashed: bool = False,
    ) -> None:
        """NaN breaks the line."""
        style = pen(ink, width=width * self.devicePixelRatioF(), dashed=dashed)
        self.item.addItem(
            pg.PlotCurveItem(
                np.asarray(x, float), np.asarray(y, float), pen=style, connect="finite", antialias=True
            )
        )

    def steps(self, edges: np.ndarray, heights: np.ndarray, ink: QColor, *, dashed: bool = False) -> None:
        """A histogram's outline, filled unless it is dashed."""
        wash = QColor(ink)
        wash.setAlphaF(0 if dashed else 0.25)
        style = pen(ink, width=self.devicePixelRatioF(), dashed=dashed)
        self.item.addItem(
            pg.PlotCurveItem(edges, heights, stepMode="center", pen=style, fillLevel=0, brush=wash)
        )

    def rule(self, value: float, *, upright: bool = False, ink: QColor | None = None) -> pg.InfiniteLine:
        """Right across the plot. Dashed and grey, as baselines are, unless given an ink."""
        style = pen(ink or theme.colour("faint"), width=self.devicePixelRatioF(), dashed=ink is None)
        made = pg.InfiniteLine(value, 90 if upright else 0, style)
        self.item.addItem(made, ignoreBounds=True)
        return made

    def dots(
        self,
        x: np.ndarray,
        y: np.ndarray,
        inks: Sequence[QColor],
        ink_of: np.ndarray | None = None,
        *,
        size: float = 4,
        pickable: bool = False,
    ) -> None:
        drawn = np.isfinite(x) & np.isfinite(y)
        ink_of = np.zeros(len(x), np.intp) if ink_of is None else ink_of
        self.item.addItem(_Dots(x[drawn], y[drawn], inks, ink_of[drawn], size), ignoreBounds=True)
        if pickable:
            self._pickable = np.where(drawn, x, np.inf), np.where(drawn, y, np.inf)

    def name_ticks(self, ticks: Sequence[tuple[float, str]] | None) -> None:
        """Words in place of the bottom axis's numbers."""
        self.item.getAxis("bottom").setTicks(None if ticks is None else [list(ticks), []])

    def _redraw(self) -> None:
        self.item.clear()
        self._pickable = np.zeros(0), np.zeros(0)
        self._draw(self)

    def mousePressEvent(self, ev: QMouseEvent) -> None:
        to, (x, y) = self.box.childGroup.sceneTransform(), self._pickable
        dot = nearest_dot(
            x * to.m11() + to.dx(), y * to.m22() + to.dy(), self.mapToScene(ev.position().toPoint())
        )
        if dot is not None and ev.button() == Qt.MouseButton.LeftButton:
            self.dot_picked.emit(dot)
        else:
            super().mousePressEvent(ev)


def _limits(values: Sequence[float] | np.ndarray) -> tuple[float, float]:
    known = np.asarray(values, float)
    known = known[np.isfinite(known)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    slack = 0 if high - low > 1e-9 * abs(high) else abs(high) / 10 or 0.5
    return low - slack, high + slack


class Captioned(QWidget):
    """A widget under a heading, with a remark beneath the heading and any controls beside it."""

    def __init__(self, title: str, body: QWidget, *controls: QWidget) -> None:
        super().__init__()
        self.title, self.remark = (
            ElidedLabel(title, scale="heading"),
            ElidedLabel(tone="muted", scale="small"),
        )
        head = row(column(self.title, self.remark, spacing=0), *controls, spacing=4)
        head.setStretch(0, 1)
        layout = column(head, body, spacing=3)
        layout.setStretch(1, 1)
        self.setLayout(layout)
