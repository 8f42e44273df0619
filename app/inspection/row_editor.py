"""Pick a row or type one in, change its values, and see what the model makes of it."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QValidator
from PySide6.QtWidgets import (
    QCompleter,
    QLineEdit,
    QSpinBox,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from ...engines.errors import InputError
from ...engines.trees.model import TableModel
from ...experiments.inspection.following import Row
from ..tasks import Task, error_text
from ..widgets.chooser import Chooser
from ..widgets.controls import column, row, tool_button
from ..widgets.labels import ElidedLabel, Label
from ..widgets.numbers import number_text
from ..widgets.table import Column, Index, Table
from .inks import percent_text
from .rows import split_titles, target_text
from .view import InspectionView


class _LineBox(QSpinBox):
    """Steps through a set's rows, showing each one's line in its file."""

    def __init__(self) -> None:
        self.lines = np.zeros(1, np.int64)
        super().__init__()
        self.setAccessibleName("The row's line in its file")
        self.setToolTip(self.accessibleName())
        self.setKeyboardTracking(False)
        self.setMinimumWidth(84)

    def show_line(self, lines: np.ndarray, index: int) -> None:
        self.lines = lines
        with QSignalBlocker(self):
            self.setRange(0, len(lines) - 1)
            self.setValue(index)
            self.lineEdit().setText(self.textFromValue(index))

    def textFromValue(self, value: int) -> str:
        return f"Line {self.lines[min(value, len(self.lines) - 1)]}"

    def valueFromText(self, text: str) -> int:
        """The nearest line that is in the set."""
        digits = "".join(filter(str.isdecimal, text))[:15]
        return int(np.abs(self.lines - int(digits)).argmin()) if digits else self.value()

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        return QValidator.State.Acceptable, text, position


class _ValueEditor(QStyledItemDelegate):
    """Offers a category's names as the user types."""

    def __init__(self, editor: "RowEditor") -> None:
        super().__init__(editor)
        self._editor = editor

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        field = QLineEdit(parent)
        field.setStyleSheet("padding: 0 3px; min-height: 0; border-radius: 0;")
        if names := self._editor.categories(index.row()):
            completer = QCompleter(list(names), field)
            completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
            completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
            field.setCompleter(completer)
            QTimer.singleShot(0, field, completer.complete)
        return field


class RowEditor(QWidget):
    """The view that owns it lays out `values` where it likes, and calls `show_prediction`."""

    def __init__(self, view: InspectionView) -> None:
        super().__init__()
        self._view, self._inspection, self._job = view, view.inspection, view.side_job()
        self._features: list[int] = []
        """For each of the table's columns, the feature that shows its value."""
        self.split = Chooser("Rows to pick from", 7)
        self.split.activated.connect(lambda: self.split.chosen and self.pick(self.split.chosen, 0))
        self.line = _LineBox()
        self.line.valueChanged.connect(lambda index: self.pick(self.split.chosen, index))
        self.blank = tool_button("pencil-plus-outline", "Type in a new row", self._start_blank)
        self.undo = tool_button("undo", "Undo the edits", self._undo)
        self.prediction = ElidedLabel(scale="title")
        self.detail = Label(tone="muted", scale="small", wrap=True)
        self.values = Table("The row's values")
        self.values.setItemDelegateForColumn(1, _ValueEditor(self))
        self.values.setEditTriggers(Table.EditTrigger.AllEditTriggers & ~Table.EditTrigger.CurrentChanged)
        self.values.clicked.connect(lambda index: self.values.edit(index.siblingAtColumn(1)))
        picker = row(self.split, self.line, self.blank, self.undo, spacing=4)
        picker.setStretch(1, 1)
        self.setLayout(column(picker, column(self.prediction, self.detail, spacing=0), spacing=6))
        self._inspection.row_changed.connect(self._show_row)
        self._show_row()

    def start(self, model: TableModel) -> None:
        """Follow the first row unless one is followed, and pick that again if this model has other categories."""
        followed = self._inspection.row
        if not self._job.busy and (followed is None or followed.schema != model.schema):
            self.pick(*((followed.split, followed.index) if followed else ("", 0)))

    def pick(self, split: str, index: int) -> None:
        subject = self._inspection.subject

        def find(task: Task) -> Row:
            task.progress(None, "Reading the rows")
            model, chosen = subject.model(), split or subject.splits()[0]
            try:
                return Row.picked(model, subject.rows(chosen, model.schema), chosen, index)
            except InputError:
                # With no table to pick from, a row can still be typed in.
                return Row.blank(model.schema)

        self._job.start(find, self._inspection.follow, self._show_problem)

    def edit(self, place: int, text: str) -> None:
        """Set the value of the table's column at `place`."""
        if (followed := self._inspection.row) is not None:
            try:
                self._inspection.follow(followed.edited(followed.schema.columns[place], text))
            except InputError as error:
                self._show_problem(error)

    def categories(self, place: int) -> tuple[str, ...] | None:
        followed = self._inspection.row
        return followed.schema.features[self._features[place]].categories if followed else None

    def show_prediction(
        self, model: TableModel, followed: Row, outputs: np.ndarray, before: np.ndarray | None
    ) -> None:
        """`before` is the outputs without the user's edits."""
        self.prediction.setText(_prediction_text(model, outputs))
        facts = [f"Predicted at {self._view.step_text(model.steps)}"]
        if before is not None:
            facts.append(f"Before the edits: {_prediction_text(model, before)}")
        if followed.target is not None:
            facts.append(f"Actual: {target_text(model.schema, followed.target)}")
        self.detail.setText(". ".join(facts))
        self.detail.set_tone("muted")

    def _show_problem(self, error: Exception) -> None:
        self.detail.setText(error_text(error))
        self.detail.set_tone("bad")

    def _start_blank(self) -> None:
        if (followed := self._inspection.row) is not None:
            self._inspection.follow(Row.blank(followed.schema))
            self.values.setCurrentIndex(self.values.model().index(0, 1))
            self.values.setFocus()

    def _undo(self) -> None:
        if (followed := self._inspection.row) is not None and followed.unedited:
            self._inspection.follow(followed.unedited)

    def _show_row(self) -> None:
        followed = self._inspection.row
        self.undo.setEnabled(followed is not None and followed.unedited is not None)
        if followed is None:
            return
        schema = followed.schema
        titles = split_titles(self._inspection.subject.splits(), self._view.state.record)
        self.split.offer(titles if followed.split else {**titles, "": "Typed in"})
        self.split.choose(followed.split)
        self.line.setVisible(followed.lines is not None)
        if followed.lines is not None:
            self.line.show_line(followed.lines, followed.index)
        shown: dict[str, int] = {}
        for index, feature in enumerate(schema.features):
            if feature.column not in shown or feature.part == "days":
                shown[feature.column] = index
        self._features = features = list(shown.values())

        def tone(place: int) -> str:
            missing = np.isnan(followed.values[0, features[place]])
            return "accent" if schema.columns[place] in followed.typed else "faint" if missing else "text"

        columns = [
            Column("Column", schema.columns.__getitem__, 0, tone=lambda _: "muted"),
            Column(
                "Value (click to edit)",
                lambda place: followed.text(features[place]),
                0,
                tone=tone,
                edit=self.edit,
            ),
        ]
        self.values.show_rows(columns, len(features))


def _prediction_text(model: TableModel, outputs: np.ndarray) -> str:
    if model.schema.task != "classification":
        return ", ".join(number_text(float(value), 5) for value in outputs)
    chosen = int(model.decide(outputs[None])[0])
    return f"{percent_text(model.probabilities(outputs[None])[0, chosen])} · {model.schema.classes[chosen]}"
