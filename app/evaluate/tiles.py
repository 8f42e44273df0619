"""The headline figures, each over its baseline's."""

import math
from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from ...experiments.inspection.evaluation import Figure
from ..widgets.controls import card, column, row
from ..widgets.labels import ElidedLabel
from ..widgets.numbers import number_text

_MOST = 6


def figure_text(value: float, digits: int = 4) -> str:
    """Fractions keep the same decimals, so that they line up. A dash is what the rows cannot define."""
    if math.isnan(value):
        return "–"
    return (
        f"{round(value, digits) + 0.0:.{digits}f}"
        if value == 0 or 0.01 <= abs(value) <= 1
        else number_text(float(value), digits)
    )


class Tiles(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.figures: dict[str, Figure] = {}
        self._labels = [
            (
                ElidedLabel(tone="muted", scale="small"),
                ElidedLabel(scale="title"),
                ElidedLabel(tone="muted", scale="small"),
            )
            for _ in range(_MOST)
        ]
        self._cards = []
        layout = row()
        for labels in self._labels:
            inside = column(*labels, spacing=0)
            inside.setContentsMargins(10, 4, 6, 4)
            self._cards.append(card(inside))
            layout.addWidget(self._cards[-1], 1)
        self.setLayout(layout)

    def show_figures(self, figures: Sequence[Figure]) -> None:
        self.figures = {figure.name: figure for figure in figures}
        for at, tile in enumerate(self._cards):
            tile.setVisible(at < len(figures))
        for figure, (name, value, baseline) in zip(figures, self._labels, strict=False):
            poor = not figure.beats_baseline and not math.isnan(figure.value)
            name.setText(figure.name)
            value.setText(figure_text(figure.value))
            baseline.setText(
                f"{'No better than' if poor else 'Baseline'} {figure_text(round(figure.baseline, 12))}"
            )
            baseline.set_tone("bad" if poor else "muted")
