"""A table with a row per run."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, Qt, Signal

from ...experiments.record import RunRecord
from ..widgets.table import Column, Table


class Leaderboard(Table):
    opened = Signal(str)
    """A run's id, on a double click or Enter."""
    picked = Signal(str)
    """The id of the run that became current."""

    def __init__(self) -> None:
        super().__init__("Leaderboard")
        self.ids: list[str] = []
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.horizontalHeader().setStretchLastSection(True)
        self.activated.connect(lambda index: self.opened.emit(self.ids[index.row()]))
        self.selectionModel().currentRowChanged.connect(self._on_current_changed)

    def show_runs(self, records: Sequence[RunRecord], columns: Sequence[Column]) -> None:
        picked = None if self.selected_row is None else self.ids[self.selected_row]
        self.ids = [record.id for record in records]
        self.replace_rows(columns, len(records), self.ids.index(picked) if picked in self.ids else None)

    def pick(self, run_id: str) -> None:
        self.selectRow(self.ids.index(run_id))

    def _on_current_changed(self, index: QModelIndex) -> None:
        if index.isValid():
            self.picked.emit(self.ids[index.row()])
