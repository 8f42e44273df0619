"""The base of the dialogs that write a file from a run's model."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QBoxLayout, QDialog, QLineEdit, QRadioButton, QWidget

from .run_state import RunState
from .tasks import Background, Task, error_text
from .widgets.controls import STRETCH, button, column, row, rule
from .widgets.dialogs import ask_save_path, confirm
from .widgets.labels import Label
from .widgets.progress_bar import ProgressBar


class WritingDialog(QDialog):
    """A subclass fills `choices`, calls `lay_out`, and overrides `write` and `browse`."""

    def __init__(self, state: RunState, verb: str, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.run, self._verb = state.run, verb
        if state.record.kind == "sweep" and (trial := state.record.info.get("best")):
            state = RunState(state.run.workspace.run(trial), self)
        self.model_run = state.run
        """Whose model is used: the run itself, or a sweep's best trial."""
        # A final model ends at the best step, though the curves go on.
        last = state.record.best_step if state.record.info.get("refitted") else None
        self._cursor = min(state.cursor, last or state.cursor)
        self._agreed: Path | None = None
        """A file that the user has already agreed to replace."""
        self.background = Background(self)
        self.choices, self.outcome = QWidget(), QWidget()

        unit, best = state.run.kind.step_name, state.record.best_step
        self.at_best = QRadioButton(f"Best {unit} ({best:,})" if best else "The newest")
        self.at_cursor = QRadioButton(f"At the cursor ({self._cursor:,})")
        (self.at_best if state.following else self.at_cursor).setChecked(True)
        self.step_row = row(self.at_best, self.at_cursor, STRETCH, spacing=16)
        self.path = QLineEdit()
        self.path.setAccessibleName("Save to")
        self.path_row = row(self.path, button("Browse…", self.browse))

        self.verdict, self.detail = Label(scale="heading", wrap=True), Label(wrap=True, selectable=True)
        self.bar = ProgressBar(during=self.background)
        self.close_button = button("Close", self._cancel_or_close)
        self.go = button(verb, self.write, primary=True)
        self.go.setDefault(True)
        self.background.progressed.connect(self._on_progress)
        self.background.busy_changed.connect(self.show_busy)
        self.finished.connect(lambda: self.background.cancel())

    @property
    def step(self) -> int | None:
        return self._cursor if self.at_cursor.isChecked() else None

    def write(self) -> None:
        raise NotImplementedError

    def browse(self) -> None:
        raise NotImplementedError

    def lay_out(self, outcome: QBoxLayout) -> QBoxLayout:
        """The choices, over what came of them. `outcome` is shown only after a success."""
        self.outcome.setLayout(outcome)
        layout = column(self.choices, rule(), self.verdict, self.bar, self.detail, spacing=10)
        layout.addWidget(self.outcome, 100)
        layout.addStretch(1)
        layout.addLayout(row(STRETCH, self.close_button, self.go))
        return layout

    def ask_for_path(self, types: Mapping[str, str]) -> None:
        suggestion = Path(self.path.text().strip() or self._verb.lower())
        if path := ask_save_path(self, self._verb, suggestion.stem, types, suggestion.parent):
            self._agreed = path
            self.path.setText(str(path))

    def start(self, work: Callable[[Task, Path], Any], on_done: Callable[[Any], object]) -> None:
        """Run `work` on the chosen path, once the user agrees to lose what is there."""
        path = Path(self.path.text().strip()).expanduser().absolute()
        exists = os.path.isfile(path) and path != self._agreed
        if exists and not confirm(self, self._verb, f"{path.name} exists already.", "Replace"):
            return
        self.say(f"{self._verb}ing")
        self.background.start(
            lambda task: work(task, path),
            on_done,
            lambda error: self.say("✕ Nothing was written", error_text(error), "bad"),
        )

    def say(self, verdict: str, detail: str = "", tone: str = "muted") -> None:
        """The tone is the verdict's, or without one the detail's."""
        self.verdict.setText(verdict)
        self.verdict.set_tone(tone)
        self.verdict.setVisible(bool(verdict))
        self.detail.setText(detail)
        self.detail.set_tone("" if verdict else tone)
        self.detail.setVisible(bool(detail))
        self.outcome.setVisible(tone == "good")

    def show_busy(self, busy: bool) -> None:
        self.bar.show_fraction()
        self.close_button.setText("Cancel" if busy else "Close")
        self.choices.setEnabled(not busy)
        self.go.setEnabled(not busy)

    def _on_progress(self, share: float, text: str) -> None:
        self.bar.show_fraction(share)
        if text:
            self.say(self.verdict.text(), f"{text}…")

    def _cancel_or_close(self) -> None:
        if self.background.busy:
            self.background.cancel()
            self.say("Cancelled")
        else:
            self.reject()
