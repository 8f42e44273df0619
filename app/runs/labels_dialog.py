"""Naming, tagging and annotating runs."""

from typing import Any

from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from ...experiments.record import RunRecord
from ..widgets.controls import STRETCH, button, column, row


class LabelsDialog(QDialog):
    """For several runs it offers only the tags that they share, and leaves each one's others alone."""

    def __init__(self, records: list[RunRecord], parent: QWidget) -> None:
        super().__init__(parent)
        first = records[0]
        self._single = len(records) == 1
        self._shared = [tag for tag in first.tags if all(tag in record.tags for record in records)]
        self.setWindowTitle("Name, tags and notes" if self._single else f"Tags of {len(records):,} runs")
        self.name = QLineEdit(first.name)
        self.name.selectAll()
        self.tags = QLineEdit(", ".join(self._shared), placeholderText="Separated by commas")
        self.notes = QPlainTextEdit(first.notes, tabChangesFocus=True)
        form = QFormLayout()
        fields = {"Name": self.name, "Tags": self.tags, "Notes": self.notes}
        for label, editor in fields.items() if self._single else [("Tags", self.tags)]:
            editor.setAccessibleName(label)
            form.addRow(label, editor)
        save = button("Save", self.accept, primary=True)
        save.setDefault(True)
        self.name.textChanged.connect(lambda text: save.setEnabled(bool(text.strip())))
        self.setLayout(column(form, row(STRETCH, button("Cancel", self.reject), save), margin=16, spacing=12))
        self.setMinimumWidth(440)

    def fields_for(self, record: RunRecord) -> dict[str, Any]:
        """What to store in one of the runs."""
        typed = [tag.strip() for tag in self.tags.text().split(",") if tag.strip()]
        tags = tuple(dict.fromkeys([tag for tag in record.tags if tag not in self._shared] + typed))
        if not self._single:
            return {"tags": tags}
        return {"name": self.name.text().strip(), "tags": tags, "notes": self.notes.toPlainText()}
