"""The frame that the summary and the waterfall share: a labelled line for each feature, over one axis."""

import math
from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter

from .. import theme
from ..widgets.figure import PaintedFigure
from ..widgets.lettering import CENTRE, Lettering
from ..widgets.ticks import multiples, round_step, tick_text


class Ladder(PaintedFigure):
    """A subclass sets `area`, `low` and `high` before it paints."""

    feature_picked = Signal(int)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.setMinimumSize(320, 180)
        self.area = QRectF()
        self.low, self.high = 0.0, 1.0
        self.rung = 24.0
        """The height of a line."""
        self.features: list[int | None] = []
        """What each line is about, from the top."""
        self.plain, self.small = Lettering(), Lettering(0.88)

    def set_range(self, low: float, high: float, slack: float) -> None:
        extra = slack * (high - low) or 0.5
        self.low, self.high = low - extra, high + extra

    def x_of(self, value: Any) -> Any:
        """For a number or an array."""
        return self.area.left() + (value - self.low) / (self.high - self.low) * self.area.width()

    def line_box(self, line: int) -> QRectF:
        """Left of the area, for a line's label."""
        return QRectF(0, self.area.top() + line * self.rung, self.area.left() - 10, self.rung)

    def line_at(self, point: QPointF) -> int | None:
        line = math.floor((point.y() - self.area.top()) / self.rung)
        return line if 0 <= line < len(self.features) else None

    def paint_axis(self, painter: QPainter, title: str) -> None:
        area, step = self.area, round_step((self.high - self.low) / max(2.5, self.area.width() / 75))
        for tick in multiples(step, self.low, self.high):
            x = round(self.x_of(tick))
            painter.fillRect(QRectF(x, area.top(), 1, area.height()), theme.colour("grid"))
            self.small.write(
                painter, QRectF(x - 40, area.bottom() + 2, 80, 16), tick_text(tick, step), "muted", CENTRE
            )
        painter.fillRect(QRectF(area.left(), round(area.bottom()), area.width(), 1), theme.colour("border"))
        self.plain.write(
            painter, QRectF(area.left(), area.bottom() + 19, area.width(), 18), title, "muted", CENTRE
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        line = self.line_at(event.position())
        if (
            event.button() == Qt.MouseButton.LeftButton
            and line is not None
            and self.features[line] is not None
        ):
            self.feature_picked.emit(self.features[line])
