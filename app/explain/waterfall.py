"""One row's contributions as bars that lead from the baseline, at the bottom, up to its score."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from ...experiments.inspection.attribution import Step, Waterfall
from ...experiments.inspection.wording import margin_name
from .. import theme
from ..inspection.inks import percent_text, sign_colour, signed_text
from ..widgets.lettering import CENTRE, LEFT, RIGHT, Lettering
from ..widgets.numbers import number_text
from .ladder import Ladder

_CAPTION, _AXIS = 22, 40


class WaterfallChart(Ladder):
    def __init__(self) -> None:
        super().__init__("One row's contributions")
        self.waterfall: Waterfall | None = None
        self.output = 0
        self.steps: list[Step] = []
        self._bold = Lettering(bold=True)

    def show_waterfall(self, waterfall: Waterfall, output: int) -> None:
        self.waterfall, self.output = waterfall, output
        self.update()

    def paint(self, painter: QPainter) -> None:
        if (waterfall := self.waterfall) is None:
            return
        room = self.height() - 2 * _CAPTION - _AXIS
        self.steps = steps = waterfall.steps(self.output, max(2, room // 25))
        self.features = [int(step.features[0]) if len(step.features) == 1 else None for step in steps]
        labels = [self._label(step) for step in steps]
        left = min(
            self.width() * 0.4, max((self.plain.width(" ".join(label)) for label in labels), default=0) + 18
        )
        self.rung = min(34.0, room / max(1, len(steps)))
        self.area = QRectF(left, _CAPTION, self.width() - left - 8, self.rung * len(steps) + _CAPTION)
        start, end = waterfall.baseline[self.output], waterfall.margins[self.output]
        reached = [start, *(step.end for step in steps)]
        self.set_range(min(reached), max(reached), 54 / max(60, self.area.width() - 108))
        self.paint_axis(painter, f"Contributions to the {margin_name(waterfall.model, self.output)}")

        for line, (step, (name, value)) in enumerate(zip(steps, labels, strict=True)):
            box = self.line_box(line)
            width = min(
                self.plain.width(value), max(box.width() * 0.45, box.width() - self.plain.width(name) - 5)
            )
            self.plain.write(
                painter, QRectF(box.right() - width, box.top(), width, box.height()), value, "muted", RIGHT
            )
            self.plain.write(painter, box.adjusted(0, 0, -width - 4 * bool(value), 0), name, "text", RIGHT)
            self._paint_step(painter, step, box.center().y())
        outputs = waterfall.model.outputs(waterfall.margins[None])[0]
        self._paint_caption(
            painter, end, 0, f"This row {number_text(float(end))}{self._meaning(outputs)}", self._bold
        )
        painter.fillRect(QRectF(self.x_of(end), _CAPTION - 2, 1, 8), theme.colour("text"))
        self._paint_caption(
            painter, start, self.area.bottom() - _CAPTION, f"Baseline {number_text(float(start))}", self.plain
        )

    def _label(self, step: Step) -> tuple[str, str]:
        assert self.waterfall
        if len(step.features) > 1:
            return f"{len(step.features):,} other features", ""
        feature, followed = int(step.features[0]), self.waterfall.row
        return followed.schema.names[feature], f"= {followed.text(feature)}"

    def _meaning(self, outputs: np.ndarray) -> str:
        """What the link makes of the margin."""
        assert self.waterfall
        link, value = self.waterfall.model.link, float(outputs[self.output])
        return (
            ""
            if link == "identity"
            else f", which is {number_text(value) if link == 'exp' else percent_text(value)}"
        )

    def _paint_caption(
        self, painter: QPainter, value: float, top: float, text: str, lettering: Lettering
    ) -> None:
        width = lettering.width(text) + 2
        left = max(0, min(self.width() - width, self.x_of(value) - width / 2))
        lettering.write(painter, QRectF(left, top, width, _CAPTION), text, "text", CENTRE)

    def _paint_step(self, painter: QPainter, step: Step, y: float) -> None:
        start, end, half = self.x_of(step.start), self.x_of(step.end), self.rung * 0.34
        sign = 1 if step.end > step.start else -1
        end = start + sign * max(1.5, abs(end - start))
        shoulder = end - sign * min(6, abs(end - start) / 2)
        painter.fillRect(QRectF(start - 0.5, y + half, 1, self.rung - 2 * half), theme.colour("faint"))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(sign_colour(sign))
        corners = ((start, y - half), (shoulder, y - half), (end, y), (shoulder, y + half), (start, y + half))
        painter.drawPolygon([QPointF(*corner) for corner in corners])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        box = QRectF(end + 4 if sign > 0 else end - 74, y - 8, 70, 16)
        self.small.write(
            painter, box, signed_text(step.end - step.start), "text", LEFT if sign > 0 else RIGHT
        )

    def tip_at(self, point: QPointF) -> str:
        if (line := self.line_at(point)) is None:
            return ""
        step = self.steps[line]
        return f"{' '.join(self._label(step))}\n{signed_text(step.end - step.start, 5)}"
