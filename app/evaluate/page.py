"""What the pages for classes, values and rankings have in common."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from ..widgets.controls import column, row
from ..widgets.splitter import Splitter
from .tiles import Tiles
from .worst import WorstRows


class Page(QWidget):
    """Figures on top, then charts over the worst rows."""

    baseline = ""
    """What the trivial model is, in words."""

    def __init__(self) -> None:
        super().__init__()
        self.tiles, self.worst = Tiles(), WorstRows()

    def arrange(self, charts: Sequence[QWidget], aside: QWidget | None = None) -> None:
        upper, layout = QWidget(), row()
        for chart in charts:
            layout.addWidget(chart, 1)
        upper.setLayout(layout)
        body = Splitter("worst_rows", upper, self.worst, sizes=[540, 460], upright=True, gap=6)
        across = Splitter("evaluation", aside, body, sizes=[3900, 6100], gap=16) if aside else body
        layout = column(self.tiles, across, spacing=10)
        layout.setStretch(1, 1)
        self.setLayout(layout)
