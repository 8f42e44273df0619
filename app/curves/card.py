"""A chart with its title and legend."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFontMetricsF, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from .. import theme
from ..widgets.controls import column, row, tool_button
from ..widgets.labels import ElidedLabel, as_html
from .chart import Chart, reading_text
from .lines import Line
from .painting import paint_swatch
from .viewport import Viewport

_SWATCH, _GAP = 21, 14


class Legend(QWidget):
    """A swatch, a name and a value for as many lines as fit. More than two get a second row."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[tuple[Line, str, str]] = []
        self.setFont(theme.font(0.92))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.show_entries([])

    def show_entries(self, entries: list[tuple[Line, str, str]]) -> None:
        self.entries = entries
        self.setFixedHeight(self.fontMetrics().height() * (1 + (len(entries) > 2)))
        text = "\n".join(f"{name} {value}" for _, name, value in entries)
        self.setAccessibleName(text)
        self.setToolTip(as_html(text) if len(entries) > 2 else "")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics = QFontMetricsF(self.font())
        cell = QRectF(0, 0, self.width(), self.fontMetrics().height())
        rows = self.height() / cell.height()
        room = max(90, self.width() / max(1, math.ceil(len(self.entries) / rows)) - _SWATCH - _GAP - 50)
        middle = Qt.AlignmentFlag.AlignVCenter
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for number, (line, name, value) in enumerate(self.entries):
                name = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, room)
                name_width = metrics.horizontalAdvance(f"{name} " if name else "")
                width = _SWATCH + name_width + metrics.horizontalAdvance(value)
                left_out = len(self.entries) - number
                if number and width > cell.width() and cell.bottom() < self.height():
                    cell = QRectF(0, cell.bottom(), self.width(), cell.height())
                elif (
                    number
                    and cell.bottom() >= self.height()
                    and width + (left_out > 1) * 2 * _GAP > cell.width()
                ):
                    painter.setPen(theme.colour("muted"))
                    painter.drawText(cell, middle, f"+{left_out}")
                    break
                paint_swatch(painter, line, QPointF(cell.left(), cell.center().y()))
                painter.setPen(theme.colour("muted"))
                painter.drawText(cell.adjusted(_SWATCH, 0, 0, 0), middle, name)
                painter.setPen(theme.colour("text"))
                painter.drawText(cell.adjusted(_SWATCH + name_width, 0, 0, 0), middle, value)
                cell.setLeft(cell.left() + width + _GAP)


class ChartCard(QFrame):
    enlarge_requested = Signal(str)

    def __init__(self, view: Viewport) -> None:
        super().__init__()
        self.setProperty("card", True)
        self.name = ""
        self.chart = Chart(view)
        self.legend = Legend()
        self._title = ElidedLabel(scale="heading")
        self.buttons = (
            tool_button("tray-arrow-down", "Save as PNG, SVG or CSV", self.chart.save_requested.emit),
            tool_button(
                "arrow-expand",
                "Enlarge or restore this chart",
                lambda: self.enlarge_requested.emit(self.name),
            ),
        )
        for each in self.buttons:
            each.setStyleSheet("padding: 0")
        top = row(self._title, self.legend, row(*self.buttons, spacing=2), spacing=_GAP)
        top.setContentsMargins(10, 5, 4, 0)
        self.setLayout(column(top, self.chart, margin=3, spacing=0))
        view.pointed.connect(self._read_at_cursor)
        self._cursor: int | None = None

    def set_name(self, name: str, title: str = "") -> None:
        self.name = name
        self._title.setText(title or name)
        self.chart.setAccessibleName(f"Chart of {name}")

    def redraw(self) -> None:
        self.chart.redraw()
        self._show_legend()

    def _read_at_cursor(self) -> None:
        if self.chart.view.cursor != self._cursor:
            self._show_legend()

    def _show_legend(self) -> None:
        chart = self.chart
        self._cursor = chart.view.cursor
        x = chart.view.whole[1] if self._cursor is None else chart.x_of(self._cursor)
        runs: dict[str, list[Line]] = {}
        for line in chart.lines:
            runs.setdefault(line.run_name, []).append(line)
        if len({line.run_name for line in chart.lines if not line.ghost}) > 1:
            # Dashes mean the same in every run, so a run is listed once, by its solid line.
            named = [
                (min(lines, key=lambda line: line.dashes), name) for name, lines in reversed(runs.items())
            ]
        else:
            named = [(line, line.split) for line in chart.lines if not line.ghost]
            named += [(line, "parent") for line in chart.lines if line.ghost and not line.dashes][:1]
        self.legend.show_entries(
            [(line, name, reading_text(line.reading(x, chart.view.options))) for line, name in named[:8]]
            + [(line, name, "") for line, name in named[8:]]
        )
