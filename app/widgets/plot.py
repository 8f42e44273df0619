"""A pyqtgraph plot in the window's theme. Importing this loads pyqtgraph, so start-up code does not."""

from typing import Any, Literal

from PySide6.QtCore import QRectF, Qt  # isort: skip  # pyqtgraph prefers PyQt unless PySide6 is loaded first.

import pyqtgraph as pg
from PySide6.QtGui import QColor, QContextMenuEvent, QPainter, QPen
from PySide6.QtWidgets import QMenu

from .. import theme
from .controls import passing_menu
from .labels import as_html
from .pictures import ask_and_save_picture
from .ticks import clock_text, log_ticks, round_duration, round_step, tick_text


def pen(colour: QColor | str, *, dashed: bool = False, width: float = 1.0) -> QPen:
    """A pen whose width is in the screen's own pixels. Qt draws long lines twenty times slower when it is over 1."""
    made = QPen(QColor(colour), width)
    made.setCosmetic(True)
    if dashed:
        made.setDashPattern([4, 3])
    return made


class _Axis(pg.AxisItem):
    """Draws its grid in the theme's grid colour, and only at the labelled ticks."""

    def __init__(self, side: str) -> None:
        super().__init__(side, maxTickLength=0)
        self.unit = ""
        self.enableAutoSIPrefix(False)
        self.setStyle(
            tickFont=theme.font(0.88), maxTickLevel=0, maxTextLevel=0, tickTextOffset=6, tickAlpha=255
        )
        self.setStyle(hideOverlappingLabels=False)
        self.label.setFont(theme.font(0.9))  # pyright: ignore[reportOptionalMemberAccess]

    def boundingRect(self) -> QRectF:
        # A label is dropped unless it fits, and those at the ends overhang the axis.
        return super().boundingRect().adjusted(-20, -8, 12, 8)

    def _most_ticks(self, size: float) -> float:
        return max(3, min(size / 22, 4 + size / 65) if self.orientation == "left" else size / 55)

    def tickSpacing(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, float]]:
        if maxVal == minVal:
            return []
        least = abs(maxVal - minVal) / self._most_ticks(size)
        if self.unit == "seconds":
            return [(round_duration(least), 0)]
        return [(round_step(max(least, 1) if self.unit == "whole" else least), 0)]

    def logTickValues(self, minVal: float, maxVal: float, size: float, stdTicks: list) -> list:
        return [(1.0, log_ticks(max(minVal, -307), min(maxVal, 307), self._most_ticks(size)))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if self.logMode:
            return [f"{10**value:,.8g}" if -4.5 < value < 6 else f"{10**value:.4g}" for value in values]
        if self.unit == "seconds":
            return [clock_text(value, spacing) for value in values]
        return [tick_text(value, spacing) for value in values]


class Plot(pg.PlotWidget):
    """Axes, grid and background follow the theme. Redraw your own items on `theme.events.changed`.

    `name` is the accessible name, and the file name suggested by the context menu's "Save picture".
    """

    def __init__(
        self, name: str, *, x_label: str = "", y_label: str = "", zoomable: bool = False, **options: Any
    ) -> None:
        super().__init__(
            axisItems={side: _Axis(side) for side in ("left", "bottom")}, enableMenu=False, **options
        )
        self.setAccessibleName(name)
        self.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.item: pg.PlotItem = self.getPlotItem()  # pyright: ignore[reportAttributeAccessIssue]
        self.box: pg.ViewBox = self.item.getViewBox()  # pyright: ignore[reportAttributeAccessIssue]
        self.item.hideButtons()
        self.item.showGrid(x=True, y=True, alpha=1.0)
        for side in ("left", "bottom"):
            # The axes draw the grid, which belongs under the data.
            self.item.getAxis(side).setZValue(-1000)
        self.item.setContentsMargins(0, 8, 12, 0)
        self.box.setMouseEnabled(zoomable, zoomable)
        self.set_labels(x_label, y_label)
        self._restyle()
        theme.events.changed.connect(self._restyle)

    def set_labels(self, x_label: str = "", y_label: str = "") -> None:
        """Name the axes, in plain text."""
        for side, text in (("bottom", x_label), ("left", y_label)):
            self.item.getAxis(side).setLabel(as_html(text))
            self.item.getAxis(side).showLabel(bool(text))

    def set_x_unit(self, unit: Literal["", "whole", "seconds"]) -> None:
        """Keep the bottom axis's ticks to whole numbers, or write them as durations."""
        axis = self.item.getAxis("bottom")
        if axis.unit != unit:
            axis.unit, axis.picture = unit, None

    def fill_menu(self, menu: QMenu) -> None:
        menu.addAction("Save picture…", lambda: ask_and_save_picture(self, self.accessibleName()))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = passing_menu(self)
        self.fill_menu(menu)
        menu.popup(event.globalPos())

    def _restyle(self) -> None:
        self.setBackground(theme.colour("surface"))
        for side in ("left", "bottom"):
            axis = self.item.getAxis(side)
            axis.setPen(pen(theme.colour("border")))
            axis.setTickPen(pen(theme.colour("grid")))
            axis.setTextPen(pen(theme.colour("muted")))
