"""The form's look at its table: what was understood, what to beware of, and each column's role."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QFrame, QStackedWidget, QWidget

from ...engines.errors import SettingsError
from ...engines.settings import settings_of
from ...experiments.tables.settings import TableSettings
from ..tasks import Background, Task, error_text
from ..widgets.controls import STRETCH, Segments, column, row, scrolled
from ..widgets.labels import ElidedLabel, Label
from ..widgets.placeholder import Placeholder
from ..widgets.progress_bar import ProgressBar
from ..widgets.table import Table, listed_column
from .columns import ColumnsView

if TYPE_CHECKING:
    from ...experiments.tables.description import Description

_SETTLE_MS = 60
_MOST_FINDINGS = 30
_FINDINGS_HEIGHT = 132


class DataPanel(QWidget):
    columns_read = Signal(list)
    values_changed = Signal(dict)
    """Settings that the user changed here, for the form to take."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.description: Description | None = None
        self._values: dict[str, Any] = {}
        self._objective: dict[str, Any] = {}
        self._background = Background(self)
        self._settle = QTimer(self, singleShot=True)
        self._settle.timeout.connect(self._read)

        self.title, self.summary = ElidedLabel(scale="heading"), ElidedLabel(tone="muted")
        self.sheets = QComboBox()
        self.sheets.setAccessibleName("Sheet")
        self.sheets.textActivated.connect(lambda name: self._change({"sheet": name}))
        self.columns, self.rows = ColumnsView(), Table("The first rows")
        self.columns.role_chosen.connect(self._give_role)
        self._tables = QStackedWidget()
        self._tables.addWidget(self.columns)
        self._tables.addWidget(self.rows)
        self.mode = Segments("Show", ["Columns", "Rows"])
        self.mode.changed.connect(self._tables.setCurrentIndex)
        self.findings: list[Label] = []
        self._notices = column(spacing=3)
        self._notice_area = scrolled(column(self._notices, STRETCH, spacing=0))
        self._notice_area.setFrameShape(QFrame.Shape.NoFrame)
        self._notice_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

        heading = row(column(self.title, self.summary, spacing=1), self.sheets, self.mode)
        heading.setStretch(0, 1)
        self._content = QWidget()
        self._bar = ProgressBar(during=self._background)
        keeping_room = self._bar.sizePolicy()
        keeping_room.setRetainSizeWhenHidden(True)
        self._bar.setSizePolicy(keeping_room)
        self._content.setLayout(column(heading, self._bar, self._notice_area, self._tables, spacing=4))
        self.placeholder = Placeholder()
        self._pages = QStackedWidget()
        self._pages.addWidget(self.placeholder)
        self._pages.addWidget(self._content)
        self.setLayout(column(self._pages))
        self._background.progressed.connect(self.placeholder.set_progress)

    def show_table(self, values: Mapping[str, Any]) -> None:
        """Describe the table that these settings name. Others' keys and unfinished values are passed over."""
        checked = {}
        for key, setting in settings_of(TableSettings).items():
            with suppress(SettingsError):
                if key in values:
                    checked[key] = setting.convert(values[key])
        objective = {key: values[key] for key in ("objective", "criterion") if values.get(key)}
        if (checked, objective) == (self._values, self._objective):
            return
        is_new = checked.get("data") != self._values.get("data")
        self._values, self._objective = checked, objective
        self._background.cancel()
        if is_new:
            self.description = None
            self.placeholder.show_loading("Reading the table…")
            self._pages.setCurrentWidget(self.placeholder)
        self._settle.start(0 if is_new else _SETTLE_MS)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_notices()

    def _read(self) -> None:
        settings, objective, is_new = TableSettings(**self._values), self._objective, self.description is None

        def work(task: Task) -> Description:
            from ...experiments.tables.preview import first_look, full_look

            if is_new and (first := first_look(settings, objective)):
                task.deliver(self._show, first)
            return full_look(settings, objective, task.progress)

        self._background.start(work, self._show, self._show_error)

    def _show(self, description: Description) -> None:
        self.description = description
        self.title.setText(description.file)
        self.summary.setText(description.summary[0].upper() + description.summary[1:])
        self.sheets.clear()
        self.sheets.addItems(description.sheets)
        self.sheets.setCurrentIndex(
            next(
                (at for at, name in enumerate(description.sheets) if description.format == f"sheet {name!r}"),
                0,
            )
        )
        self.sheets.setVisible(len(description.sheets) > 1)
        self.columns.show_description(description)
        listed = [
            listed_column(summary.name, cells, "faint" if summary.role == "ignored" else "text")
            for summary, cells in zip(description.columns, description.preview, strict=True)
        ]
        self.rows.show_rows(listed, min(map(len, description.preview), default=0))
        notices = [("✕", text, "bad") for text in description.problems]
        if description.target is None and not description.problems:
            notices.append(("→", "Choose the target: the column to predict. Click a role to change it.", ""))
        notices += [
            ("!", found.text, "warning") if found.warning else ("•", found.text, "muted")
            for found in description.findings
        ]
        self._show_notices(notices[:_MOST_FINDINGS])
        self._pages.setCurrentWidget(self._content)
        self.columns_read.emit([summary.name for summary in description.columns if summary.can_change])

    def _show_notices(self, notices: list[tuple[str, str, str]]) -> None:
        while item := self._notices.takeAt(0):
            if line := item.widget():
                line.hide()
                line.deleteLater()
        self.findings = []
        for mark, text, tone in notices:
            sign, line = Label(mark, tone=tone, scale="heading" if tone == "warning" else ""), QWidget()
            sign.setFixedWidth(12)
            sign.setAlignment(Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignHCenter)
            self.findings.append(Label(text, tone=tone, wrap=True, selectable=True))
            line.setLayout(row(sign, self.findings[-1], spacing=5))
            self._notices.addWidget(line)
        self._fit_notices()

    def _fit_notices(self) -> None:
        height = sum(label.heightForWidth(self.width() - 20) + 3 for label in self.findings)
        self._notice_area.setFixedHeight(min(height + 2, _FINDINGS_HEIGHT))
        self._notice_area.setVisible(bool(self.findings))

    def _show_error(self, error: Exception) -> None:
        self.description = None
        self.placeholder.show_error(error_text(error))
        self._pages.setCurrentWidget(self.placeholder)
        self.columns_read.emit([])

    def _give_role(self, names: list[str], role: str) -> None:
        from ...experiments.tables.declared import with_role

        if self.description and names:
            columns = [summary.name for summary in self.description.columns if summary.can_change]
            self._change(with_role(TableSettings(**self._values), columns, names, role))

    def _change(self, changes: dict[str, Any]) -> None:
        self.show_table(self._values | self._objective | changes)
        self.values_changed.emit(changes)
