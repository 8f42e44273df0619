"""Choose a format, a step and a file; then see the proof, and the lines that load the file."""

import os
import re
from pathlib import Path

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QFormLayout, QListWidget, QPlainTextEdit, QWidget

from ...engines.formats.report import ExportReport
from ...experiments.export import Format, export_run, formats_for
from .. import theme
from ..run_state import RunState
from ..tasks import Task
from ..widgets.controls import STRETCH, button, column, row
from ..widgets.labels import Label
from ..writing_dialog import WritingDialog

_PROMISE = "Sapwood loads the file again and compares its predictions with the model's before keeping it."


class ExportDialog(WritingDialog):
    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(state, "Export", parent)
        self.setWindowTitle(f"Export {state.record.name}")
        self.resize(920, 500)
        self.report: ExportReport | None = None
        of_model = [format for format in formats_for(self.model_run) if format.holds_model]
        self._formats, self._suffix = list(dict.fromkeys(of_model + formats_for(state.run))), ""

        self.formats = QListWidget()
        self.formats.setAccessibleName("Format")
        self.formats.setFixedWidth(160)
        self.formats.setStyleSheet("QListWidget::item { padding: 5px 6px; }")
        self.formats.addItems([format.title for format in self._formats])
        self._title, self._description = Label(scale="title"), Label(tone="muted", wrap=True)
        stem = re.sub(r"[^\w-]+", "-", state.record.name).strip("-") or state.run.id
        folder = Path.cwd() if os.access(Path.cwd(), os.W_OK) else Path.home()
        self.path.setText(str(folder / stem))
        self._fields = QFormLayout()
        self._fields.addRow("Model", self.step_row)
        self._fields.addRow("Save to", self.path_row)
        self.choices.setLayout(column(self._title, self._description, self._fields))

        self.usage = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.usage.setAccessibleName("Lines that load the file")
        self.usage.setFont(theme.mono_font())
        self.usage.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.copy_button = button(
            "Copy these lines", lambda: QGuiApplication.clipboard().setText(self.usage.toPlainText())
        )
        right = self.lay_out(column(self.usage, row(self.copy_button, STRETCH)))
        self.setLayout(row(self.formats, right, margin=16, spacing=16))

        self.background.busy_changed.connect(self.formats.setDisabled)
        self.formats.currentRowChanged.connect(self._on_format_changed)
        self.formats.setCurrentRow(0)

    @property
    def format(self) -> Format:
        return self._formats[self.formats.currentRow()]

    def choose(self, name: str) -> None:
        self.formats.setCurrentRow([format.name for format in self._formats].index(name))

    def write(self) -> None:
        run, name, step = self.run, self.format.name, self.step if self.format.holds_model else None

        def work(task: Task, path: Path) -> ExportReport:
            return export_run(run, name, path, step, lambda text: task.progress(None, text))

        self.report = None
        self.start(work, self._on_done)

    def browse(self) -> None:
        if self.format.suffix:
            self.ask_for_path({self.format.suffix: self.format.title})
        elif folder := QFileDialog.getExistingDirectory(self, "Export"):
            self.path.setText(folder)

    def _on_format_changed(self) -> None:
        format = self.format
        self._title.setText(format.title)
        self._description.setText(format.description)
        self._fields.setRowVisible(self.step_row, format.holds_model)
        self.path.setText(self.path.text().removesuffix(self._suffix) + format.suffix)
        self._suffix = format.suffix
        self.say("", _PROMISE if format.is_proved else "")

    def _on_done(self, report: ExportReport) -> None:
        self.report = report
        lines = [str(report.proof)] if report.proof else []
        self.say(f"✓ Exported {report.contents}", "\n".join(lines + report.notes), "good")
        self.usage.setPlainText(report.usage)
        self.outcome.setVisible(bool(report.usage))
