"""The dialog that turns the form's run into a sweep."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QComboBox, QDialog, QFrame, QLineEdit, QWidget

from ...engines.errors import InputError, SettingsError
from ...engines.files import write_whole
from ...engines.settings import settings_of
from ...experiments.config import RunConfig
from ...experiments.run import Run
from ...experiments.sweeps.plan import SweepPlan, launch_sweep, plan_sweep
from ...experiments.sweeps.settings import SweepSettings
from ...experiments.sweeps.space import default_space, sweepable
from ...experiments.workspace import Workspace
from .. import theme
from ..form.settings_form import SettingsForm
from ..tasks import Background, error_text
from ..widgets.controls import STRETCH, button, column, row, rule, scrolled, tool_button
from ..widgets.dialogs import ask_save_path, reporting_errors
from ..widgets.labels import ElidedLabel, Label, as_html
from ..widgets.progress_bar import ProgressBar


class _Dimension(QWidget):
    """One setting's range or choices, with room for what is wrong with them."""

    def __init__(self, config: RunConfig, key: str, text: str) -> None:
        super().__init__()
        about = config.kind.definitions[key].about
        label = ElidedLabel(about.label)
        label.setFixedWidth(170)
        self.editor = QLineEdit(text, placeholderText="low..high, or a, b, c")
        self.editor.setAccessibleName(f"{about.label}: values to try")
        self.editor.setToolTip(as_html(f"{key}\n{about.help}"))
        self.remove = tool_button("close", f"Do not vary {about.label}")
        self.problem = Label(tone="bad", scale="small", wrap=True)
        self.problem.hide()
        self.setLayout(column(row(label, self.editor, self.remove), self.problem, spacing=2))


class SweepDialog(QDialog):
    def __init__(
        self,
        workspace: Workspace,
        config: RunConfig,
        parent: QWidget | None = None,
        values: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Sweep")
        self.resize(980, 420)
        self.run: Run | None = None
        """The sweep, once it has been launched."""
        self._workspace, self._config = workspace, config
        self._background = Background(self)
        self.dimensions: dict[str, _Dimension] = {}

        definitions = {key: setting for key, setting in settings_of(SweepSettings).items() if key != "space"}
        self.form = SettingsForm(definitions, common=definitions)
        self.form.set_values(values or {})
        self._rows = column(spacing=6)
        self.adder = QComboBox(placeholderText="Vary another setting…")
        self.adder.setAccessibleName("Vary another setting")
        for key, setting in sweepable(config).items():
            self.adder.addItem(setting.about.label, key)
        self.adder.activated.connect(self._add_chosen)
        for key, text in ((values or {}).get("space") or default_space(config)).items():
            self.vary(key, text)

        hint = Label(
            "A range such as 0.01..0.3, with log after it for a log scale, or choices such as 4, 6, 8.",
            tone="muted",
            wrap=True,
        )
        space = scrolled(
            column(
                Label("Settings to vary", scale="heading"),
                hint,
                self._rows,
                row(self.adder, STRETCH),
                STRETCH,
                margin=theme.MARGIN,
            )
        )
        space.setFrameShape(QFrame.Shape.NoFrame)
        self.message = Label(tone="bad", wrap=True)
        self.start = button("Start sweep", self._start, primary=True)
        self.start.setDefault(True)
        buttons = row(button("Save as TOML…", self._save), margin=theme.MARGIN)
        buttons.addWidget(self.message, 1)
        buttons.addLayout(row(button("Cancel", self.reject), self.start))
        bar = ProgressBar(during=self._background)
        self._background.busy_changed.connect(self.start.setDisabled)
        self.setLayout(column(row(space, self.form), bar, rule(), buttons, spacing=0))

    def vary(self, key: str, text: str) -> None:
        if key not in self.dimensions:
            self.dimensions[key] = _Dimension(self._config, key, text)
            self.dimensions[key].remove.clicked.connect(lambda: self.dimensions.pop(key).deleteLater())
            self._rows.addWidget(self.dimensions[key])

    def _add_chosen(self, index: int) -> None:
        key = self.adder.itemData(index)
        setting = self._config.kind.definitions[key]
        self.vary(key, "true, false" if bool in setting.forms else ", ".join(map(str, setting.choices)))
        self.dimensions[key].editor.setFocus()
        self.adder.setCurrentIndex(-1)

    def _plan(self) -> SweepPlan | None:
        try:
            if not self.dimensions:
                raise InputError("Choose at least one setting to vary.")
            space = {key: dimension.editor.text() for key, dimension in self.dimensions.items()}
            plan = plan_sweep(self._config, self.form.values() | {"space": space})
        except InputError as error:
            self._show_error(error)
            return None
        self._show_error(SettingsError({}))
        return plan

    def _show_error(self, error: Exception) -> None:
        problems = dict(error.problems) if isinstance(error, SettingsError) else None
        for key, dimension in self.dimensions.items():
            dimension.problem.setText(f"This {problems.pop(key)}" if problems and key in problems else "")
            dimension.problem.setVisible(bool(dimension.problem.text()))
        self.message.setText(
            error_text(error if problems is None else SettingsError(self.form.show_problems(problems)))
        )

    def _start(self) -> None:
        if plan := self._plan():
            self._background.start(
                lambda _: launch_sweep(self._workspace, plan), self._started, self._show_error
            )

    def _started(self, run: Run) -> None:
        self.run = run
        self.accept()

    def _save(self) -> None:
        if (plan := self._plan()) and (
            path := ask_save_path(self, "Save the sweep", "sweep", {".toml": "TOML"})
        ):
            with reporting_errors(self, "The sweep could not be saved"):
                write_whole(path, plan.toml().encode())
