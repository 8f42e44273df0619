"""The summary plot: a swarm of rows for each feature, placed by contribution and coloured by value."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QLinearGradient, QMouseEvent, QPainter

from ...engines.trees.model import TableModel
from ...experiments.inspection.attribution import Attribution, swarm_offsets
from ...experiments.inspection.wording import margin_name, value_text
from .. import theme
from ..inspection.inks import class_colour, level_colour, signed_text
from ..inspection.plots import nearest_dot, paint_dots
from ..widgets.lettering import CENTRE, RIGHT, Lettering
from ..widgets.numbers import number_text
from .colouring import dot_colours
from .ladder import Ladder

_MOST_DOTS = 1500
"""For each feature. More add nothing that can be seen."""
_KEY = 64


class SummaryChart(Ladder):
    row_picked = Signal(int)

    def __init__(self) -> None:
        super().__init__("Summary of contributions")
        self._shown: tuple[TableModel, Attribution, int] | None = None
        self._tiny = Lettering(0.8, bold=True)
        self._order = np.zeros(0, np.intp)
        self._dots: list[tuple[np.ndarray, np.ndarray]] = []

    def show_attribution(self, model: TableModel, attribution: Attribution, output: int) -> None:
        self._shown, self._order = (model, attribution, output), attribution.order(output)
        self.update()

    def paint(self, painter: QPainter) -> None:
        if self._shown is None:
            return
        model, attribution, output = self._shown
        places = self._order[: max(1, (self.height() - 44) // 24)]
        self.features = attribution.features[places].tolist()
        if not len(places):
            self.plain.write(painter, QRectF(self.rect()), "No tree splits on any feature.", "muted", CENTRE)
            return
        about = [model.schema.features[feature] for feature in attribution.features[places]]
        left = min(self.width() / 4, max(self.plain.width(feature.name) for feature in about)) + 66
        self.rung = min(56.0, (self.height() - 44) / len(places))
        self.area = QRectF(left, 4, self.width() - left - _KEY, self.rung * len(places))
        shares = attribution.shares[:_MOST_DOTS, output][:, places].T
        self.set_range(min(0, shares.min()), max(0, shares.max()), 0.02)
        rest = f" ({len(self._order) - len(places):,} lesser features are not shown)" * (
            len(self._order) > len(places)
        )
        self.paint_axis(painter, f"Contribution to the {margin_name(model, output)}{rest}")
        painter.fillRect(
            QRectF(round(self.x_of(0)), self.area.top(), 1, self.area.height()), theme.colour("faint")
        )

        self._dots = []
        for line, (place, feature) in enumerate(zip(places, about, strict=True)):
            box = self.line_box(line)
            self.plain.write(painter, box.adjusted(0, 0, -54, 0), feature.name, "text", RIGHT)
            mean = float(np.abs(attribution.shares[:, output, place]).mean())
            self.small.write(painter, box, number_text(mean, 2), "muted", RIGHT)
            y = box.center().y() + swarm_offsets(shares[line], self.low, self.high) * (self.rung / 2 - 3)
            self._dots.append((self.x_of(shares[line]), y))
            inks, ink_of, legend = dot_colours(feature, attribution.values[place, :_MOST_DOTS])
            paint_dots(painter, *self._dots[-1], inks, ink_of, 4)
            if feature.categories is not None:
                self._name_categories(painter, self._dots[-1][0], box.top(), ink_of, legend)
        self._paint_key(painter)

    def _name_categories(
        self, painter: QPainter, x: np.ndarray, top: float, ink_of: np.ndarray, legend: list[tuple[int, str]]
    ) -> None:
        """Categories are neither high nor low, so the commonest are named where they lie, if there is room."""
        taken: list[QRectF] = []
        for ink, name in legend if np.ptp(x) > 40 else ():
            width = min(110, self._tiny.width(name)) + 6
            box = QRectF(np.median(x[ink_of == ink]) - width / 2, top - 2, width, 12)
            if not any(box.intersects(other) for other in taken):
                taken.append(box)
                painter.fillRect(box, theme.colour("surface", 0.75))
                self._tiny.write(painter, box, name, class_colour(ink), CENTRE)

    def _paint_key(self, painter: QPainter) -> None:
        left, top = self.width() - _KEY + 8.0, self.area.top()
        bar = QRectF(left + 25, top + 36, 6, max(10, min(110, self.height() - 150)))
        gradient = QLinearGradient(bar.bottomLeft(), bar.topLeft())
        for level in (0, 0.5, 1):
            gradient.setColorAt(level, level_colour(level))
        painter.fillRect(bar, gradient)
        painter.fillRect(QRectF(bar.left(), bar.bottom() + 28, 6, 6), theme.colour("faint"))
        for y, text in (
            (top, "Value"),
            (top + 18, "high"),
            (bar.bottom() + 2, "low"),
            (bar.bottom() + 36, "missing"),
            (bar.bottom() + 49, "or rare"),
        ):
            self.small.write(painter, QRectF(left, y, _KEY - 8, 16), text, "muted", CENTRE)

    def _dot_at(self, point: QPointF) -> int | None:
        line = self.line_at(point)
        return None if line is None else nearest_dot(*self._dots[line], point)

    def tip_at(self, point: QPointF) -> str:
        if self._shown is None or (line := self.line_at(point)) is None:
            return ""
        (model, attribution, output), place = self._shown, self._order[line]
        feature = model.schema.features[attribution.features[place]]
        if (dot := self._dot_at(point)) is None:
            return f"{feature.name}\nThe number is its mean absolute contribution. Click for its dependence plot."
        value, share = (
            value_text(feature, attribution.values[place, dot]),
            attribution.shares[dot, output, place],
        )
        return f"{feature.name} = {value}\n{signed_text(share)}. Click to explain this row."

    def mousePressEvent(self, event: QMouseEvent) -> None:
        dot = self._dot_at(event.position())
        if self._shown and dot is not None and event.button() == Qt.MouseButton.LeftButton:
            self.row_picked.emit(int(self._shown[1].rows[dot]))
        else:
            super().mousePressEvent(event)
