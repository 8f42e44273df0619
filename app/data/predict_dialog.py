"""Predict for a file: choose it, the columns to write and where to save, then see the first rows."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QListWidget, QListWidgetItem, QWidget

from ..run_state import RunState
from ..tasks import Background, Task, error_text
from ..widgets.chooser import Chooser
from ..widgets.controls import button, column, row
from ..widgets.dialogs import ask_open_path
from ..widgets.table import Table, listed_column
from ..writing_dialog import WritingDialog

if TYPE_CHECKING:
    from collections.abc import Callable

    from ...experiments.tables.prediction import Prediction, Report

_MOST_OFFERED, _MOST_SHOWN = 2000, 200
_EVERYTHING = {None: "Every output"}


class _Fit(NamedTuple):
    """What a file that fits the model has to offer."""

    columns: list[str]
    outputs: list[str]
    target: str | None


class PredictDialog(WritingDialog):
    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(state, "Predict", parent)
        self.setWindowTitle(f"Predict with {self.model_run.record.name}")
        self.setAcceptDrops(True)
        self.resize(720, 580)
        self.report: Report | None = None
        self._checking = Background(self)

        self.data = QLineEdit(placeholderText="Drop a file here")
        self.data.setAccessibleName("Data")
        self.reading = QLineEdit(
            placeholderText="Worked out from the file. Or, for example: decimal=comma sheet=2"
        )
        self.reading.setAccessibleName("Reading")
        self.keep = QListWidget()
        self.keep.setAccessibleName("Keep columns")
        self.keep.setToolTip("Ticked columns, such as an id, are copied in front of the predictions")
        self.keep.setFixedHeight(84)
        self.keep.setFlow(QListWidget.Flow.LeftToRight)
        self.keep.setWrapping(True)
        self.keep.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.only = Chooser("What to write")
        self.only.offer(_EVERYTHING)
        self.explain = QCheckBox("Add each column's contribution")
        writing = row(self.only, self.explain, spacing=16)
        writing.setStretch(0, 1)
        fields = QFormLayout(self.choices)
        fields.setContentsMargins(0, 0, 0, 0)
        fields.addRow("Data", row(self.data, button("Browse…", self._browse_data)))
        fields.addRow("Reading", self.reading)
        fields.addRow("Keep columns", self.keep)
        fields.addRow("Write", writing)
        fields.addRow("Model", self.step_row)
        fields.addRow("Save to", self.path_row)
        self.first_rows = Table("The first predictions")
        self.setLayout(column(self.lay_out(column(self.first_rows)), margin=16))

        self.data.textChanged.connect(self._on_data_changed)
        self.reading.textChanged.connect(self._check)
        self.only.currentIndexChanged.connect(lambda index: self.explain.setDisabled(index > 0))
        self._checking.busy_changed.connect(self.bar.setVisible)
        self._check()
        self.data.setFocus()

    def write(self) -> None:
        only = self.only.chosen
        prepare = self._preparer(self._kept(), self.explain.isChecked() and not only, only)
        self.report = None
        self.start(lambda task, path: (prepare().save(path, task.progress), path), self._on_done)

    def browse(self) -> None:
        self.ask_for_path({".csv": "CSV", ".tsv": "TSV"})

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(
            any(url.isLocalFile() for url in event.mimeData().urls()) and not self.background.busy
        )

    def dropEvent(self, event: QDropEvent) -> None:
        self.data.setText(next(url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()))

    def _preparer(self, keep: list[str], explain: bool, only: str | None) -> Callable[[], Prediction]:
        """A function for another thread, holding the choices as they now stand."""
        run, step = self.model_run, self.step
        data, reading = self.data.text().strip(), self.reading.text().strip()

        def prepare() -> Prediction:
            from ...experiments.tables.prediction import Prediction, settings_for_predicting

            settings = settings_for_predicting(data, re.split(r"\s+(?=\w+=)", reading) if reading else [])
            return Prediction(run.model_at(step).best(), settings, keep, explain, only=only)

        return prepare

    def _kept(self) -> list[str]:
        items = map(self.keep.item, range(self.keep.count()))
        return [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]

    def _on_data_changed(self, text: str) -> None:
        path = Path(text.strip() or "table")
        self.path.setText(
            str(path.parent / f"{path.name.partition('.')[0].replace(':', '-')}-predictions.csv")
        )
        self._check()

    def _check(self) -> None:
        self.go.setEnabled(False)
        if not self.data.text().strip():
            self._checking.cancel()
            self.say("", "Choose a file with the columns that the model was trained on, in any order.")
            return
        prepare = self._preparer([], False, None)

        def work(_: Task) -> _Fit:
            prediction = prepare()
            names, used = prediction.file.names, set(prediction.file.features.values())
            # Columns that the model does not use come first: an id is among them.
            places = sorted(range(len(names)), key=used.__contains__)[:_MOST_OFFERED]
            return _Fit([names[at] for at in places], prediction.output_names, prediction.model.schema.target)

        self.say("", "Checking the file…")
        self._checking.start(work, self._on_checked, lambda error: self.say("", error_text(error), "bad"))

    def _on_checked(self, fit: _Fit) -> None:
        kept = self._kept()
        self.keep.clear()
        for name in fit.columns:
            item = QListWidgetItem(name, self.keep)
            item.setCheckState(Qt.CheckState.Checked if name in kept else Qt.CheckState.Unchecked)
        headed = f", headed {fit.target}" if fit.target else ""
        self.only.offer(_EVERYTHING | {name: f"Only {name}{headed}" for name in fit.outputs})
        self.go.setEnabled(True)
        self.say("", "The file has every column that the model needs.")

    def _browse_data(self) -> None:
        if path := ask_open_path(self, "Predict for"):
            self.data.setText(str(path))

    def _on_done(self, done: tuple[Report, Path]) -> None:
        report, path = done
        self.report = report
        self.say(f"✓ Wrote {report.rows:,} rows to {path.name}", "\n".join(report.notes), "good")
        columns = report.first_rows.get_columns()[:_MOST_SHOWN]
        listed = [listed_column(each.name, [_cell(value) for value in each]) for each in columns]
        self.first_rows.show_rows(listed, len(report.first_rows))


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
