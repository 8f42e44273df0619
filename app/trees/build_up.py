"""A followed row's prediction after each step. Clicking or dragging moves the cursor."""

from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPen

from ...engines.trees.model import TreeModel
from ...experiments.inspection.following import Trace
from ...experiments.inspection.wording import output_names
from .. import theme
from ..inspection.inks import class_colour, percent_text
from ..widgets.figure import PaintedFigure
from ..widgets.lettering import RIGHT, Lettering
from ..widgets.numbers import number_text

_MOST_LINES, _MOST_POINTS = 4, 250
_LEFT, _LINE = 38, 14


class Curve(NamedTuple):
    name: str
    ink: int
    values: np.ndarray
    unedited: np.ndarray | None


class BuildUpChart(PaintedFigure):
    """Dashed lines are the row before it was edited and, in regression, its actual value."""

    step_picked = Signal(int)

    def __init__(self) -> None:
        super().__init__("The row's prediction at each step")
        self.setFixedHeight(92)
        self.curves: list[Curve] = []
        self._steps = np.ones(1)
        self._cursor = 0
        self._range, self._target, self._text = (0.0, 1.0), None, percent_text
        self._lettering = Lettering(0.85)

    def show_traces(self, trace: Trace, unedited: Trace | None) -> None:
        model, target, names = trace.model, trace.row.target, output_names(trace.model)
        classifies = model.schema.task == "classification"
        outputs = np.argsort(-trace.outputs[-1], kind="stable")[:_MOST_LINES].tolist()
        if classifies and len(names) == 2:
            outputs = [1]
        elif classifies and len(names) > 2 and target is not None and int(target) not in outputs:
            outputs[-1] = int(target)
        # A forest has no prediction before its first tree.
        first = int(isinstance(model, TreeModel) and model.average)
        kept = np.unique(np.linspace(first, len(trace.steps) - 1, _MOST_POINTS).astype(np.intp))
        self._steps = trace.steps[kept]
        self.curves = [
            Curve(
                names[output],
                output + (classifies and len(names) == 1),
                trace.outputs[kept, output],
                unedited and unedited.outputs[kept, output],
            )
            for output in outputs
        ]
        self._target = target if model.schema.task == "regression" else None
        if classifies:
            self._range, self._text = (0.0, 1.0), percent_text
        else:
            parts = [part for curve in self.curves for part in (curve.values, curve.unedited, self._target)]
            heights = np.hstack([part for part in parts if part is not None])
            self._range, self._text = (
                (float(heights.min()), float(heights.max())),
                partial(number_text, digits=3),
            )
        self.update()

    def show_step(self, step: int) -> None:
        self._cursor = step
        self.update()

    @property
    def _area(self) -> QRectF:
        return QRectF(_LEFT, _LINE / 2, self.width() - _LEFT - 2, self.height() - 1.5 * _LINE - 2)

    def _points(self, steps: np.ndarray, values: np.ndarray) -> list[QPointF]:
        area = self._area
        x = np.interp(steps, self._steps[[0, -1]], (area.left(), area.right()))
        return list(map(QPointF, x, np.interp(values, self._range, (area.bottom(), area.top()))))

    def _step_at(self, point: QPointF) -> int:
        return round(np.interp(point.x(), (self._area.left(), self._area.right()), self._steps[[0, -1]]))

    def paint(self, painter: QPainter) -> None:
        if not self.curves:
            return
        area, write = self._area, self._lettering.write
        for y in (area.bottom(), area.center().y(), area.top()):
            painter.fillRect(QRectF(area.left(), round(y), area.width(), 1), theme.colour("grid"))
        for y, value in zip((area.bottom(), area.top()), self._range, strict=True):
            write(painter, QRectF(0, y - _LINE / 2, _LEFT - 3, _LINE), self._text(value), "muted", RIGHT)
        foot = QRectF(area.left(), area.bottom() + 2, area.width(), _LINE)
        write(painter, foot, f"{self._steps[0]:,}", "muted")
        write(painter, foot, f"{self._steps[-1]:,}", "muted", RIGHT)
        x = np.interp(self._cursor, self._steps[[0, -1]], (area.left(), area.right()))
        painter.fillRect(QRectF(round(x), area.top(), 1, area.height()), theme.colour("text"))

        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self._target is not None:
            painter.setPen(QPen(theme.colour("faint"), 1, Qt.PenStyle.DashLine))
            painter.drawPolyline(self._points(self._steps[[0, -1]], np.full(2, self._target)))
        for curve in self.curves[::-1]:
            if curve.unedited is not None:
                painter.setPen(QPen(class_colour(curve.ink, 0.7), 1, Qt.PenStyle.DashLine))
                painter.drawPolyline(self._points(self._steps, curve.unedited))
            painter.setPen(QPen(class_colour(curve.ink), 1.6))
            painter.drawPolyline(self._points(self._steps, curve.values))

    def tip_at(self, point: QPointF) -> str:
        at = min(np.searchsorted(self._steps, self._step_at(point)), len(self._steps) - 1)
        lines = [f"{curve.name}: {self._text(float(curve.values[at]))}" for curve in self.curves]
        return "\n".join([f"After step {self._steps[at]:,}", *lines]) if lines else ""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.curves and event.buttons() & Qt.MouseButton.LeftButton:
            self.step_picked.emit(max(1, self._step_at(event.position())))
