"""Predict for a file: choose it, the columns to keep and where to save, then see the first rows."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QRadioButton,
    QWidget,
)

from ..run_state import RunState
from ..tasks import Background, Task, error_text
from ..widgets.controls import STRETCH, button, column, row, rule
from ..widgets.dialogs import ask_open_path, ask_save_path, confirm
from ..widgets.labels import Label
from ..widgets.placeholder import Placeholder
from .grid import Grid

if TYPE_CHECKING:
    from collections.abc import Callable

    from ...experiments.tables.prediction import Prediction, Report


class PredictDialog(QDialog):
    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Predict with {state.record.name}")
        self.setAcceptDrops(True)
        self.resize(720, 560)
        self.report: Report | None = None
        self._run, self._cursor = state.run, state.cursor
        self._agreed: Path | None = None
        """A file that the user has already agreed to replace."""
        self._background, self._checking = Background(self), Background(self)

        self.data, self.output = QLineEdit(placeholderText="Drop a file here"), QLineEdit()
        self.reading = QLineEdit(
            placeholderText="Worked out from the file. Or, for example: decimal=comma sheet=2"
        )
        self.keep = QListWidget()
        self.keep.setFixedHeight(96)
        self.keep.setFlow(QListWidget.Flow.LeftToRight)
        self.keep.setWrapping(True)
        self.keep.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.explain = QCheckBox("Add each column's contribution")
        unit, best = state.run.kind.step_name, state.record.best_step
        self.at_best = QRadioButton(f"Best {unit} ({best:,})" if best else f"Latest {unit}")
        self.at_cursor = QRadioButton(f"At the cursor ({self._cursor:,})")
        (self.at_best if state.following else self.at_cursor).setChecked(True)
        for widget, name in ((self.data, "Data"), (self.output, "Save to")):
            widget.setAccessibleName(name)
        fields = QFormLayout()
        fields.setContentsMargins(0, 0, 0, 0)
        fields.addRow("Data", row(self.data, button("Browse…", self._browse_data)))
        fields.addRow("Reading", self.reading)
        fields.addRow("Keep columns", self.keep)
        fields.addRow("Model", row(self.at_best, self.at_cursor, STRETCH, self.explain, spacing=16))
        fields.addRow("Save to", row(self.output, button("Browse…", self._browse_output)))
        self._choices = QWidget()
        self._choices.setLayout(fields)

        self.verdict, self.detail = Label(scale="heading", wrap=True), Label(wrap=True, selectable=True)
        self._bar, self.first_rows = Placeholder.bar(), Grid("The first predictions")
        self.close_button = button("Close", self._cancel_or_close)
        self.predict_button = button("Predict", self.predict, primary=True)
        self.predict_button.setDefault(True)
        layout = column(self._choices, rule(), self.verdict, self._bar, self.detail, margin=16, spacing=10)
        layout.addWidget(self.first_rows, 100)
        layout.addStretch(1)
        layout.addLayout(row(STRETCH, self.close_button, self.predict_button))
        self.setLayout(layout)

        self.data.textChanged.connect(self._on_data_changed)
        self.reading.textChanged.connect(self._check)
        self._background.progressed.connect(self._on_progress)
        self._background.busy_changed.connect(self._on_busy_changed)
        self.finished.connect(lambda: self._background.cancel())
        self._on_busy_changed(False)
        self._check()

    def predict(self) -> None:
        path = Path(self.output.text().strip()).expanduser()
        if (
            os.path.isfile(path)
            and path != self._agreed
            and not confirm(self, "Predict", f"{path.name} exists already.", "Replace")
        ):
            return
        prepare = self._preparer(self._kept())
        self.report = None
        self._checking.cancel()
        self._say("Predicting")
        self._background.start(
            lambda task: prepare().save(path, task.progress),
            lambda report: self._on_done(report, path),
            lambda error: self._say("✕ Nothing was written", error_text(error), "bad"),
        )

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(
            any(url.isLocalFile() for url in event.mimeData().urls()) and not self._background.busy
        )

    def dropEvent(self, event: QDropEvent) -> None:
        self.data.setText(next(url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()))

    def _preparer(self, keep: list[str]) -> Callable[[], Prediction]:
        """A function for another thread, holding the choices as they now stand."""
        run, data, reading, explain = (
            self._run,
            self.data.text().strip(),
            self.reading.text(),
            self.explain.isChecked(),
        )
        step = self._cursor if self.at_cursor.isChecked() else None

        def prepare() -> Prediction:
            from ...experiments.tables.prediction import Prediction, settings_for_predicting

            settings = settings_for_predicting(
                data, re.split(r"\s+(?=\w+=)", reading.strip()) if reading.strip() else []
            )
            return Prediction(run.model_at(step).best(), settings, keep, explain)

        return prepare

    def _kept(self) -> list[str]:
        items = map(self.keep.item, range(self.keep.count()))
        return [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]

    def _on_data_changed(self, text: str) -> None:
        path = Path(text.strip() or "table")
        self.output.setText(
            str(path.parent / f"{path.name.partition('.')[0].replace(':', '-')}-predictions.csv")
        )
        self._check()

    def _check(self) -> None:
        self.predict_button.setEnabled(False)
        if not self.data.text().strip():
            self._checking.cancel()
            self._say(
                "", "Choose a file with the columns that the model was trained on, in any order.", "muted"
            )
            return
        prepare = self._preparer([])

        def work(_: Task) -> tuple[list[str], set[int]]:
            file = prepare().file
            return file.names, set(file.features.values())

        self._checking.start(work, self._on_checked, lambda error: self._say("", error_text(error), "bad"))

    def _on_checked(self, columns: tuple[list[str], set[int]]) -> None:
        kept, (names, features) = self._kept(), columns
        self.keep.clear()
        # Columns that the model does not use come first: an id is among them.
        for at in sorted(range(len(names)), key=features.__contains__)[:2000]:
            item = QListWidgetItem(names[at], self.keep)
            item.setCheckState(Qt.CheckState.Checked if names[at] in kept else Qt.CheckState.Unchecked)
        self.predict_button.setEnabled(True)
        self._say("", "The file has every column that the model needs.", "muted")

    def _browse_data(self) -> None:
        if path := ask_open_path(self, "Predict for"):
            self.data.setText(str(path))

    def _browse_output(self) -> None:
        name = Path(self.output.text()).stem or "predictions"
        if path := ask_save_path(self, "Save predictions", name, {".csv": "CSV", ".tsv": "TSV"}):
            self._agreed = path
            self.output.setText(str(path))

    def _on_progress(self, share: float) -> None:
        self._bar.setRange(0, 1000)
        self._bar.setValue(round(1000 * share))

    def _on_done(self, report: Report, path: Path) -> None:
        self.report = report
        self._say(f"✓ Wrote {report.rows:,} rows to {path.name}", "\n".join(report.notes), "good")
        columns = report.first_rows.get_columns()[:200]
        cells = [[_cell(value) for value in column] for column in columns]
        self.first_rows.show_cells([column.name for column in columns], cells)
        self.first_rows.show()

    def _say(self, verdict: str, detail: str = "", tone: str = "") -> None:
        self.verdict.setText(verdict)
        self.verdict.set_tone(tone)
        self.verdict.setVisible(bool(verdict))
        self.detail.setText(detail)
        self.detail.set_tone("" if verdict else tone)
        self.detail.setVisible(bool(detail))
        self.first_rows.hide()

    def _on_busy_changed(self, busy: bool) -> None:
        self._bar.setRange(0, 0)
        self._bar.setVisible(busy)
        self.close_button.setText("Cancel" if busy else "Close")
        self._choices.setEnabled(not busy)
        self.predict_button.setEnabled(not busy)

    def _cancel_or_close(self) -> None:
        if self._background.busy:
            self._background.cancel()
            self._say("Cancelled")
        else:
            self.reject()


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
