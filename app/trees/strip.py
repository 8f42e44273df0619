"""The whole ensemble as lanes of bars, one bar a tree. Clicking or dragging picks a tree."""

import math
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPixmap, QResizeEvent

from .. import theme
from ..widgets.figure import PaintedFigure
from ..widgets.lettering import RIGHT, Lettering
from ..widgets.numbers import number_text

_WIDEST_TITLE, _FIGURES, _LANE = 150, 62, 19


class Lane(NamedTuple):
    title: str
    values: np.ndarray
    """(trees,) NaN where unknown."""
    good_sign: int = 0
    """For values of both signs, the sign that is good news."""
    linear: bool = False
    """Other lanes draw square roots, as a booster's first trees would dwarf the rest."""


class EnsembleStrip(PaintedFigure):
    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__("Every tree")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.lanes: list[Lane] = []
        self.current = 0
        self._left = 0
        """Where the bars begin, after the titles."""
        self._picture: QPixmap | None = None
        self._lettering = Lettering(0.85)

    def show_lanes(self, lanes: list[Lane]) -> None:
        self.lanes = lanes
        self._left = 8 + math.ceil(
            min(_WIDEST_TITLE, max(self._lettering.width(lane.title) for lane in lanes))
        )
        self.setFixedHeight(_LANE * len(lanes) + 2)
        self.restyle()

    def show_current(self, tree: int) -> None:
        self.current = tree
        self.update()

    def x_of(self, tree: float) -> float:
        """The left edge of a tree's bars."""
        return self._left + tree * self._span / self._count

    @property
    def _count(self) -> int:
        return len(self.lanes[0].values) if self.lanes else 1

    @property
    def _span(self) -> int:
        return max(1, min(self.width() - self._left - _FIGURES, 28 * self._count))

    def _tree_at(self, x: float) -> int:
        return int(np.clip((x - self._left) / self._span * self._count, 0, self._count - 1))

    def restyle(self) -> None:
        self._picture = None
        self.update()

    def _figure(self, lane: Lane, tree: int) -> str:
        value = float(lane.values[min(tree, self._count - 1)])
        return "–" if np.isnan(value) else number_text(value, 3)

    def paint(self, painter: QPainter) -> None:
        self._picture = self._picture or self._draw()
        left, right = self.x_of(self.current), self.x_of(self.current + 1)
        painter.drawPixmap(0, 0, self._picture)
        painter.fillRect(QRectF(left, 0, right - left, self.height()), theme.colour("text", 0.12))
        ink = theme.colour("accent" if self.hasFocus() else "text")
        painter.fillRect(QRectF((left + right) / 2 - 1, 0, 1.5, self.height()), ink)
        for place, lane in enumerate(self.lanes):
            box = QRectF(self._left + self._span, place * _LANE, _FIGURES, _LANE)
            self._lettering.write(painter, box, self._figure(lane, self.current), "text", RIGHT)

    def _draw(self) -> QPixmap:
        picture = QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(theme.colour("surface"))
        with QPainter(picture) as painter:
            for place, lane in enumerate(self.lanes):
                self._lettering.write(
                    painter, QRectF(0, place * _LANE, self._left - 6, _LANE), lane.title, "muted"
                )
                self._draw_lane(painter, QRectF(self._left, place * _LANE + 2, self._span, _LANE - 3), lane)
        return picture

    def _draw_lane(self, painter: QPainter, box: QRectF, lane: Lane) -> None:
        values = np.nan_to_num(lane.values, posinf=0, neginf=0)
        values = values if lane.linear else np.sign(values) * np.sqrt(np.abs(values))
        # Trees that share a pixel show their extremes, so that no odd one is lost.
        bars = min(len(values), self._span)
        firsts = np.arange(bars) * len(values) // bars
        ups, downs = (
            np.maximum.reduceat(values, firsts).clip(0),
            (-np.minimum.reduceat(values, firsts)).clip(0),
        )
        scale = box.height() / (ups.max() + downs.max() or 1)
        zero, step = box.bottom() - downs.max() * scale, box.width() / bars
        width = step - 1 if step >= 4 else step
        painter.fillRect(box, theme.colour("window"))
        painter.setPen(Qt.PenStyle.NoPen)
        for sign, lengths in ((1, ups), (-1, downs)):
            job = "faint" if not lane.good_sign else "good" if sign == lane.good_sign else "bad"
            painter.setBrush(theme.colour(job, 1 if lane.good_sign else 0.6))
            drawn = np.flatnonzero(lengths)
            pairs = zip(
                (box.left() + drawn * step).tolist(), (lengths[drawn] * scale).clip(1).tolist(), strict=True
            )
            painter.drawRects([QRectF(x, zero - length * (sign > 0), width, length) for x, length in pairs])

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._picture = None

    def tip_at(self, point: QPointF) -> str:
        tree = self._tree_at(point.x())
        return "\n".join(
            [f"Tree {tree + 1:,}", *(f"{lane.title}: {self._figure(lane, tree)}" for lane in self.lanes)]
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.picked.emit(self._tree_at(event.position().x()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key
        moves = {key.Key_Left: -1, key.Key_Right: 1, key.Key_Home: -self._count, key.Key_End: self._count}
        if event.key() in moves:
            self.picked.emit(min(self._count - 1, max(0, self.current + moves[key(event.key())])))
        else:
            super().keyPressEvent(event)
