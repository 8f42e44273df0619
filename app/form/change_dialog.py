"""Changing settings of a run that has begun: steering it, continuing it, or forking it."""

from collections.abc import Callable
from typing import Any, Literal

from PySide6.QtWidgets import QDialog, QWidget

from ...engines.errors import SettingsError
from ...experiments import control
from ...experiments.run import Run
from ..run_state import RunState
from ..runs.wording import automatic_texts
from ..tasks import Background, error_text
from ..widgets.controls import button, column, row, rule
from ..widgets.dialogs import confirm_code
from ..widgets.labels import Label
from ..widgets.progress_bar import ProgressBar
from .settings_form import SettingsForm

Purpose = Literal["steer", "continue", "fork"]


class ChangeDialog(QDialog):
    """Offers only the settings that may change at this point. Once accepted, `run` is the run to look at."""

    def __init__(self, state: RunState, purpose: Purpose, parent: QWidget) -> None:
        super().__init__(parent)
        self.run = state.run
        self._purpose, self._step = purpose, state.cursor
        record, config = state.record, state.run.config
        kind = config.kind
        allowed = ("live",) if purpose == "steer" else ("live", "resume")
        definitions = {
            key: setting
            for key, setting in kind.definitions.items()
            if (setting.about.change in allowed or (key == "n_jobs" and purpose != "steer"))
            and key != "tags"
            and (key != "name" or purpose == "fork")
        }
        common = [key for key, setting in definitions.items() if setting.about.common or len(definitions) < 7]
        self.form = SettingsForm(
            definitions,
            common=common,
            baseline=config.resolved | {"name": None},
            automatic=automatic_texts(record),
        )
        if (
            purpose != "steer"
            and record.status == "finished"
            and self._step >= record.step * (purpose == "fork")
        ):
            self.form.set_values(_larger_budget(kind.budget, config.resolved, record.step, record.end))

        unit = kind.step_name
        detail = {
            "steer": f"Changes apply from the next {unit}, and are marked on the charts.",
            "continue": f"It carries on from its last checkpoint, at {unit} {record.saved_step:,}.",
            "fork": f"A new run carries on from the model at {unit} {self._step:,}. This one is left as it is.",
        }[purpose]
        self.setWindowTitle(f"{purpose.capitalize()} {record.name}")
        self.problem = Label(tone="bad", wrap=True, selectable=True)
        self.go = button("Apply" if purpose == "steer" else purpose.capitalize(), self._submit, primary=True)
        self.go.setDefault(True)
        self._background = Background(self)
        self._background.busy_changed.connect(self.go.setDisabled)
        bar = ProgressBar(during=self._background)
        head = column(
            Label(self.windowTitle(), scale="title", wrap=True),
            Label(detail, tone="muted", wrap=True),
            margin=16,
            spacing=2,
        )
        foot = row(self.problem, button("Cancel", self.reject), self.go, margin=12)
        foot.setStretch(0, 1)
        self.setLayout(column(head, rule(), self.form, bar, rule(), foot, spacing=0))
        self.resize(580, min(600, 230 + 58 * len(common) + 140 * (len(common) < len(definitions))))

    def _submit(self) -> None:
        self.problem.setText("")
        try:
            act = self._action(self.form.values())
        except SettingsError as error:
            self._on_error(error)
        else:
            self._background.start(lambda task: act(), self._on_done, self._on_error)

    def _action(self, changes: dict[str, Any]) -> Callable[[], Run | None]:
        run, step = self.run, self._step
        return {
            "steer": lambda: control.steer(run, changes),
            "continue": lambda: control.resume(run, changes),
            "fork": lambda: control.fork(run, step, changes),
        }[self._purpose]

    def _on_done(self, made: Run | None) -> None:
        self.run = made or self.run
        self.accept()

    def _on_error(self, error: Exception) -> None:
        if isinstance(error, control.UntrustedCodeError):
            if confirm_code(self, str(error)):
                self.run.edit(trusted=True)
                self._submit()
        elif isinstance(error, SettingsError):
            self.problem.setText(str(SettingsError(self.form.show_problems(error.problems))))
        else:
            self.problem.setText(error_text(error))


def _larger_budget(key: str, values: dict[str, Any], step: int, end: int | None) -> dict[str, Any]:
    """Twice the budget for a run that used all of it. One that stopped early has some left."""
    return {key: 2 * values[key]} if values[key] and (end is None or step >= end) else {}
