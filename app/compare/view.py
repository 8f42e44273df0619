"""The Compare tab."""

from collections.abc import Sequence

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedLayout, QWidget

from ...experiments.record import RunRecord
from ...experiments.workspace import Workspace
from .. import theme
from ..tasks import Background
from ..widgets.placeholder import Placeholder
from .board import Board


class CompareView(QWidget):
    run_requested = Signal(str)

    def __init__(self, workspace: Workspace, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._ids: list[str] = []
        self.board, self.placeholder = Board(), Placeholder()
        self.board.run_requested.connect(self.run_requested)
        self.board.setContentsMargins(*[theme.MARGIN] * 4)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.placeholder)
        self._pages.addWidget(self.board)
        self.placeholder.show_loading()
        self._background = Background(self)
        self._background.failed.connect(self._show_error)
        self._again = QTimer(self, singleShot=True, interval=1000)
        self._again.timeout.connect(self._refresh)

    def show_runs(self, ids: Sequence[str]) -> None:
        self._ids = list(ids)
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    def _refresh(self) -> None:
        if self.isVisible():
            workspace, ids = self._workspace, self._ids
            self._background.start(lambda _: [workspace.run(run_id).record for run_id in ids], self._show)

    def _show(self, records: list[RunRecord]) -> None:
        if len(records) < 2:
            self.placeholder.show_empty("Nothing to compare yet", "Tick two or more runs in the list.")
        else:
            self.board.show_runs(records)
        self._pages.setCurrentWidget(self.placeholder if len(records) < 2 else self.board)
        if any(record.active for record in records):
            self._again.start()

    def _show_error(self, message: str) -> None:
        self.placeholder.show_error(message, ("Try again", self._refresh))
        self._pages.setCurrentWidget(self.placeholder)
