"""The run table: every run against its metrics and the settings that differ."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from .. import theme
from ..widgets.controls import STRETCH, Segments, column, row
from ..widgets.labels import Label
from .arrangement import telling_keys
from .model import RunModel
from .rows import RunRows
from .sidebar import arrange_button, sort_by

_MOST_COLUMNS = 60
"""Of metrics, and again of settings."""
_WIDEST = 220


class RunTable(QWidget):
    def __init__(self, runs: RunModel) -> None:
        super().__init__()
        self._runs = runs
        self._sized: list[str] = []
        self.rows = RunRows(runs, tall=False)
        self.rows.setAccessibleName("Run table")
        self.rows.setFont(theme.font(figures=True))
        header = self.rows.horizontalHeader()
        header.setSectionsClickable(True)
        header.setSectionsMovable(True)
        header.setResizeContentsPrecision(30)
        header.sectionClicked.connect(self._sort)
        self.which = Segments("Metric values", ["Best", "Last"])
        self.which.changed.connect(self._refresh)
        hint = Label(
            "Click a heading to sort. Tick runs to chart and compare them; double-click to open.",
            tone="muted",
        )
        top = row(
            Label("All runs", scale="title"),
            hint,
            STRETCH,
            self.which,
            arrange_button(runs, "Sort and group"),
            spacing=12,
        )
        self.setLayout(column(top, self.rows, margin=theme.MARGIN))
        self._later = QTimer(self, singleShot=True, interval=2000)
        self._later.timeout.connect(self._refresh)
        runs.rearranged.connect(self._refresh)
        runs.store.changed.connect(self._refresh_later)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    def _sort(self, section: int) -> None:
        sort_by(self._runs, self._runs.columns[section])

    def _refresh_later(self) -> None:
        if self.isVisible() and not self._later.isActive():
            self._later.start()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        runs = self._runs
        ids = (run_id for each in runs.rows if not each.nested for run_id in (each.key, *each.members))
        records = [record for run_id in ids if (record := runs.store.records.get(run_id))]
        metrics, settings = (keys[:_MOST_COLUMNS] for keys in telling_keys(records))
        which, leading = "last" if self.which.index else "best", {record.headline for record in records}
        runs.set_columns(
            [f"{which}/{name}" for name in metrics if name in leading]
            + [f"config/{key}" for key in settings]
            + [f"{which}/{name}" for name in metrics if name not in leading]
        )
        header = self.rows.horizontalHeader()
        if runs.columns != self._sized:
            self._sized = list(runs.columns)
            self.rows.resizeColumnsToContents()
            for section in range(1, len(runs.columns)):
                header.resizeSection(section, min(header.sectionSize(section) + 14, _WIDEST))
            header.resizeSection(0, 250)
        order = Qt.SortOrder.DescendingOrder if runs.how.descending else Qt.SortOrder.AscendingOrder
        header.setSortIndicatorShown(True)
        header.setSortIndicator(
            runs.columns.index(runs.how.sort) if runs.how.sort in runs.columns else -1, order
        )
