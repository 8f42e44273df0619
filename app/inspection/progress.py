"""What a tab is computing behind what it shows, with a button to stop it."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

from ..tasks import Background
from ..widgets.controls import row, tool_button
from ..widgets.dialogs import show_problem
from ..widgets.labels import ElidedLabel
from ..widgets.progress_bar import ProgressBar

_PATIENCE_MS = 200
"""Quicker work does not show, so that following a live run does not flicker."""


class ProgressLine(QWidget):
    resumed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._jobs: list[Background] = []
        self.label = ElidedLabel(tone="muted", scale="small")
        self._bar = ProgressBar()
        self._bar.setFixedWidth(56)
        self.cancel_button = tool_button("close", "Cancel", self.cancel)
        self.resume_button = tool_button("refresh", "Compute again", self.resumed.emit)
        self.setLayout(row(self.label, self._bar, self.cancel_button, self.resume_button, spacing=4))
        self._timer = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._timer.timeout.connect(lambda: self._show(working=True))
        self.hide()

    @property
    def busy(self) -> bool:
        return any(job.busy for job in self._jobs)

    def watch(self, job: Background) -> None:
        self._jobs.append(job)
        job.busy_changed.connect(self._on_busy_changed)
        job.progressed.connect(self._on_progress)
        job.failed.connect(self._on_failure)

    def cancel(self) -> None:
        for job in self._jobs:
            job.cancel()
        self.label.setText("Cancelled")
        self._show(working=False)

    def _show(self, *, working: bool) -> None:
        self._bar.setVisible(working)
        self.cancel_button.setVisible(working)
        self.resume_button.setVisible(not working)
        self.show()

    def _on_busy_changed(self) -> None:
        if not self.busy:
            self._timer.stop()
            self.hide()
        elif not self._timer.isActive() and not self.cancel_button.isVisible():
            self.hide()
            self._on_progress(-1, "Working")
            self._timer.start()

    def _on_progress(self, fraction: float, text: str) -> None:
        self._bar.show_fraction(fraction)
        self.label.setText(text or self.label.text())

    def _on_failure(self, message: str) -> None:
        show_problem(self.window(), "That did not work", message)
