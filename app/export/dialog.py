"""Choose a format, a step and a file; then see the proof, and the lines that load the file."""

import os
import re
from pathlib import Path

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QPlainTextEdit,
    QRadioButton,
    QWidget,
)

from ...engines.formats.report import ExportReport
from ...experiments.export import Format, export_run, formats_for
from .. import theme
from ..run_state import RunState
from ..tasks import Background, Task, error_text
from ..widgets.controls import STRETCH, button, column, row, rule
from ..widgets.dialogs import ask_save_path, confirm
from ..widgets.labels import Label
from ..widgets.placeholder import Placeholder


class ExportDialog(QDialog):
    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Export {state.record.name}")
        self.resize(920, 470)
        self.report: ExportReport | None = None
        self._run, self._formats = state.run, formats_for(state.run)
        self._cursor = state.cursor
        self._agreed: Path | None = None
        """A file that the user has already agreed to replace."""
        self._background = Background(self)

        self.formats = QListWidget()
        self.formats.setAccessibleName("Format")
        self.formats.setFixedWidth(160)
        self.formats.setStyleSheet("QListWidget::item { padding: 5px 6px; }")
        self.formats.addItems([format.title for format in self._formats])
        self._title, self._description = Label(scale="title"), Label(tone="muted", wrap=True)
        unit, best = state.run.kind.step_name, state.record.best_step
        self.at_best = QRadioButton(f"Best {unit} ({best:,})" if best else f"Latest {unit}")
        self.at_cursor = QRadioButton(f"At the cursor ({self._cursor:,})")
        (self.at_best if state.following else self.at_cursor).setChecked(True)
        stem = re.sub(r"[^\w-]+", "-", state.record.name).strip("-") or state.run.id
        folder = Path.cwd() if os.access(Path.cwd(), os.W_OK) else Path.home()
        self.path = QLineEdit(str(folder / stem))
        self.path.setAccessibleName("File")
        self._suffix = ""

        self._fields = QFormLayout()
        self._step_row = row(self.at_best, self.at_cursor, STRETCH, spacing=16)
        self._fields.addRow("Model", self._step_row)
        self._fields.addRow("Save to", row(self.path, button("Browse…", self._browse)))
        self._choices = QWidget()
        self._choices.setLayout(column(self._title, self._description, self._fields))

        self._bar = Placeholder.bar()
        self.verdict = Label(scale="heading", wrap=True)
        self.detail = Label(wrap=True, selectable=True)
        self.usage = QPlainTextEdit(readOnly=True)
        self.usage.setAccessibleName("Lines that load the file")
        self.usage.setFont(theme.mono_font())
        self.usage.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.copy_button = button(
            "Copy these lines", lambda: QGuiApplication.clipboard().setText(self.usage.toPlainText())
        )
        self.close_button = button("Close", self._cancel_or_close)
        self.export_button = button("Export", self.export, primary=True)
        self.export_button.setDefault(True)

        right = column(self._choices, rule(), self.verdict, self._bar, self.detail, spacing=10)
        right.addWidget(self.usage, 100)
        right.addStretch(1)
        right.addLayout(row(self.copy_button, STRETCH, self.close_button, self.export_button))
        self.setLayout(row(self.formats, right, margin=16, spacing=16))

        self._background.progressed.connect(lambda _, text: self.detail.setText(f"{text}…"))
        self._background.busy_changed.connect(self._on_busy_changed)
        self.formats.currentRowChanged.connect(self._on_format_changed)
        self.finished.connect(lambda: self._background.cancel())
        self._on_busy_changed(False)
        self.formats.setCurrentRow(0)

    @property
    def format(self) -> Format:
        return self._formats[self.formats.currentRow()]

    def choose(self, name: str) -> None:
        self.formats.setCurrentRow([format.name for format in self._formats].index(name))

    def export(self) -> None:
        run, format, path = self._run, self.format, Path(self.path.text().strip()).expanduser()
        step = self._cursor if format.holds_model and self.at_cursor.isChecked() else None
        exists = os.path.isfile(path) and path != self._agreed
        if exists and not confirm(self, "Export", f"{path.name} exists already.", "Replace"):
            return

        def work(task: Task) -> ExportReport:
            return export_run(run, format.name, path.absolute(), step, lambda text: task.progress(None, text))

        self.report = None
        self._say("Exporting")
        self._background.start(
            work, self._on_done, lambda error: self._say("✕ Not exported", error_text(error), "bad")
        )

    def _on_format_changed(self) -> None:
        format = self.format
        self._title.setText(format.title)
        self._description.setText(format.description)
        self._fields.setRowVisible(self._step_row, format.holds_model)
        self.path.setText(self.path.text().removesuffix(self._suffix) + format.suffix)
        self._suffix = format.suffix
        promise = (
            "Sapwood loads the file again and compares its predictions with the model's before keeping it."
        )
        self._say("", promise if format.is_proved else "", "muted")

    def _browse(self) -> None:
        format, path = self.format, Path(self.path.text())
        if format.suffix:
            chosen = ask_save_path(self, "Export", path.stem, {format.suffix: format.title})
        else:
            chosen = Path(text) if (text := QFileDialog.getExistingDirectory(self, "Export")) else None
        if chosen is not None:
            self._agreed = chosen
            self.path.setText(str(chosen))

    def _on_done(self, report: ExportReport) -> None:
        self.report = report
        lines = [str(report.proof)] if report.proof else []
        self._say(f"✓ Exported {report.contents}", "\n".join(lines + report.notes), "good", report.usage)

    def _say(self, verdict: str, detail: str = "", tone: str = "", usage: str = "") -> None:
        self.verdict.setText(verdict)
        self.verdict.set_tone(tone)
        self.verdict.setVisible(bool(verdict))
        self.detail.setText(detail)
        self.detail.set_tone("" if tone in ("good", "bad") else "muted")
        self.usage.setPlainText(usage)
        self.usage.setVisible(bool(usage))
        self.copy_button.setVisible(bool(usage))

    def _on_busy_changed(self, busy: bool) -> None:
        self._bar.setVisible(busy)
        self.close_button.setText("Cancel" if busy else "Close")
        for widget in (self.formats, self._choices, self.export_button):
            widget.setEnabled(not busy)

    def _cancel_or_close(self) -> None:
        if self._background.busy:
            self._background.cancel()
            self._say("Cancelled")
        else:
            self.reject()
