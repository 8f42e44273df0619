"""What a node's card says, and its colour."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from ...experiments.inspection.outline import TreeOutline
from ...experiments.inspection.wording import Split, output_names
from .. import theme
from ..inspection.inks import class_colour, count_text, percent_text, rows_text, sign_colour, signed_text
from ..widgets.lettering import CENTRE, RIGHT, Lettering
from ..widgets.numbers import number_text

WIDTH, LEAF_WIDTH, HEIGHT = 164.0, 124.0, 40.0
"""A card's size at full zoom, whatever it has to say."""
_PADDING = 7.0
_SHADES = 4


class Cards:
    """A node's tone is its hue (a sign or a class) times `_SHADES`, plus how strongly it leans that way."""

    def __init__(self, outline: TreeOutline) -> None:
        self.outline = outline
        self._names = output_names(outline.model)[int(outline.tree.output[0]) :]
        self._by_class = outline.tree.value.shape[1] > 1 and outline.model.schema.task == "classification"
        values = outline.tree.value
        if self._by_class:
            hue, strength, even = values.argmax(axis=1), values.max(axis=1), 1 / values.shape[1]
            if outline.holds_class_mix:
                strength = (strength - even) / (1 - even)
        else:
            leaning = values[:, 0] - (values[0, 0] if outline.model.average else 0)
            hue, strength = leaning > 0, np.abs(leaning)
        if not outline.holds_class_mix:
            strength = strength / (np.quantile(strength[:: len(strength) // 2000 + 1], 0.9) or 1)
        self.tones = hue * _SHADES + np.clip(strength * _SHADES, 0, _SHADES - 1).astype(np.intp)
        self._title, self._plain, self._small = Lettering(0.95, bold=True), Lettering(0.95), Lettering(0.85)
        self._large = Lettering(1.6)
        self._texts: dict[int, tuple[str, str, str, str]] = {}

    def colour(self, tone: int, least: float, most: float) -> QColor:
        """The tone's hue over the background: `least` of it for the weakest shade, `most` for the strongest."""
        hue, shade = divmod(int(tone), _SHADES)
        ink = class_colour(hue) if self._by_class else sign_colour(hue)
        return theme.blend(theme.colour("surface"), ink, least + (most - least) * shade / (_SHADES - 1))

    def value_text(self, node: int) -> str:
        values = self.outline.values(node)
        best = int(values.argmax()) if self._by_class else 0
        if self.outline.holds_class_mix:
            return f"{percent_text(values[best])} · {self._names[best]}"
        text = number_text(float(values[best])) if self.outline.model.average else signed_text(values[best])
        return f"{text} · {self._names[best]}" if len(values) > 1 else text

    def texts(self, node: int) -> tuple[str, str, str, str]:
        """Top left, top right, bottom left and bottom right."""
        if node not in self._texts:
            outline = self.outline
            carried, value = outline.carried[node], self.value_text(node)
            if outline.is_split[node]:
                split = Split(outline, node)
                value = "" if self._by_class else value
                self._texts[node] = split.feature.name, count_text(carried), split.question(), value
            else:
                size = rows_text(int(carried)) if outline.counts_rows else f"cover {count_text(carried)}"
                self._texts[node] = value, "", size, ""
        return self._texts[node]

    def paint(
        self, painter: QPainter, node: int, box: QRectF, ring: QColor | None, *, detailed: bool
    ) -> None:
        is_split, tone = self.outline.is_split[node], self.tones[node]
        painter.setPen(QPen(ring, 2.5) if ring else Qt.PenStyle.NoPen)
        if not ring:
            # Two fills are far cheaper than a stroked outline.
            painter.setBrush(self.colour(tone, 0.35, 0.7))
            painter.drawRoundedRect(box, 6, 6)
        painter.setBrush(self.colour(tone, 0.02, 0.12) if is_split else self.colour(tone, 0.12, 0.42))
        painter.drawRoundedRect(box.adjusted(1, 1, -1, -1), 5, 5)

        inner = box.adjusted(_PADDING, 3, -_PADDING, -4)
        title, count, question, value = self.texts(node)
        if not detailed:
            self._large.write(painter, inner, title)
            return
        upper = QRectF(inner.left(), inner.top(), inner.width(), inner.height() / 2)
        lower = upper.translated(0, upper.height())
        for line, lettering, main, aside in (
            (upper, self._title, title, count),
            (lower, self._plain, question, value),
        ):
            if aside:
                self._small.write(painter, line, aside, "muted", RIGHT)
            lettering.write(
                painter, line.adjusted(0, 0, -self._small.width(aside) - 4 * bool(aside), 0), main
            )
        if self.outline.holds_class_mix:
            paint_mix(
                painter, QRectF(inner.left(), box.bottom() - 5, inner.width(), 3), self.outline.values(node)
            )

    def paint_fold(self, painter: QPainter, node: int, box: QRectF, is_open: bool) -> None:
        """The handle that folds a split, which says how many nodes it hides."""
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.colour("border" if is_open else "raised"))
        painter.drawRoundedRect(box, box.height() / 2, box.height() / 2)
        text = "−" if is_open else f"+{count_text(self.outline.descendants[node])}"
        self._small.write(painter, box, text, "text" if is_open else "muted", CENTRE)


def paint_mix(painter: QPainter, box: QRectF, shares: np.ndarray) -> None:
    """A bar cut among the classes."""
    ends = box.left() + box.width() * np.cumsum(shares)
    for index in np.flatnonzero(shares * box.width() > 0.3).tolist():
        width = shares[index] * box.width()
        painter.fillRect(QRectF(ends[index] - width, box.top(), width, box.height()), class_colour(index))
