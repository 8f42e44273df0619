"""The Settings tab."""

from collections.abc import Iterator
from typing import NamedTuple

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QCheckBox, QHeaderView, QTreeWidget, QTreeWidgetItem

from ...experiments.config import config_toml
from ...experiments.kinds import KINDS
from .. import theme
from ..run_state import RunState
from ..runs.wording import automatic_texts, date_text, step_name, value_text
from ..view import RunView
from ..widgets.controls import STRETCH, column, row, search_field, tool_button
from ..widgets.dialogs import reporting_errors
from ..widgets.labels import as_html
from ..widgets.numbers import duration_text, size_text


class Entry(NamedTuple):
    section: str
    label: str
    value: str
    key: str = ""
    help: str = ""
    default: bool | None = None
    """Whether a setting has its default value. None for what is not a setting."""


def entries_of(state: RunState) -> Iterator[Entry]:
    record = state.record
    definitions = KINDS[record.kind].definitions if record.kind in KINDS else {}
    automatic = automatic_texts(record)
    for key, value in record.config.items():
        if key in ("name", "tags"):
            continue
        if setting := definitions.get(key):
            text, about = value_text(value), setting.about
            is_default = text == value_text(setting.default)
            yield Entry(about.section, about.label, automatic.get(key, text), key, about.help, is_default)
        else:
            yield Entry("Settings", key, value_text(value))
    for change in record.changes:
        yield Entry("Changes", f"After {step_name(record)} {change.step:,}", value_text(change.values))
    facts = {
        "Id": record.id,
        "Tags": value_text(record.tags),
        "Notes": record.notes,
        "Created": date_text(record.created),
        "Time running": duration_text(record.seconds) if record.seconds else "",
        "Threads": value_text(record.threads or None),
        "Forked from": f"{record.parent} at {step_name(record)} {record.parent_step:,}"
        if record.parent
        else "",
        "Folder": str(state.run.folder),
    }
    yield from (Entry("This run", label, text) for label, text in facts.items() if text)
    environment = state.run.environment
    for name, value in environment.get("machine", {}).items():
        yield Entry("Machine", name.capitalize(), size_text(value) if name == "memory" else str(value))
    for name, version in environment.get("versions", {}).items():
        yield Entry("Versions", name, str(version))


class SettingsView(RunView):
    def __init__(self, state: RunState) -> None:
        super().__init__(state)
        self._shown: list[Entry] = []
        self.search = search_field("Find a setting")
        self.defaults = QCheckBox("Show defaults")
        self.copy = tool_button("content-copy", "Copy every setting as TOML", self._copy, text="Copy as TOML")
        self.tree = QTreeWidget(columnCount=3)
        self.tree.setIndentation(0)
        self.tree.setItemsExpandable(False)
        self.tree.setHeaderLabels(["Setting", "Value", "Key"])
        self.tree.setAccessibleName("Settings of this run")
        header = self.tree.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(0, 240)
        header.resizeSection(2, 220)
        top = row(self.search, self.defaults, STRETCH, self.copy, spacing=12)
        self.content.setLayout(column(top, self.tree, margin=theme.MARGIN))
        if not (state.record.kind in KINDS and KINDS[state.record.kind].sections):
            self.copy.hide()
            self.defaults.hide()
        for signal in (self.search.textChanged, self.defaults.toggled):
            signal.connect(self.refresh)
        theme.events.changed.connect(self._recolour)
        self._labels = self._labels_now()
        state.record_changed.connect(self._on_edited)

    def refresh(self) -> None:
        wanted = self.search.text().casefold()
        entries = [
            entry
            for entry in entries_of(self.state)
            if (wanted or self.defaults.isChecked() or not entry.default)
            and wanted in f"{entry.label} {entry.key} {entry.value}".casefold()
        ]
        if entries != self._shown:
            self._shown = entries
            self._recolour()

    def _recolour(self) -> None:
        scroll = self.tree.verticalScrollBar().value()
        self.tree.clear()
        sections: dict[str, QTreeWidgetItem] = {}
        for entry in self._shown:
            if entry.section not in sections:
                heading = sections[entry.section] = QTreeWidgetItem(self.tree, [entry.section])
                heading.setFont(0, theme.font(bold=True))
                heading.setExpanded(True)
            value = entry.value.replace("\n", " ") or "–"
            item = QTreeWidgetItem(sections[entry.section], [f"    {entry.label}", value, entry.key])
            item.setToolTip(0, as_html(entry.help))
            item.setToolTip(1, as_html(entry.value))
            for place in (1, 2) if entry.default else (2,):
                item.setForeground(place, theme.colour("muted"))
        self.tree.verticalScrollBar().setValue(scroll)

    def _labels_now(self) -> tuple:
        record = self.state.record
        return record.tags, record.notes, record.changes

    def _on_edited(self) -> None:
        if self._labels != self._labels_now():
            self._labels = self._labels_now()
            self.invalidate()

    def _copy(self) -> None:
        with reporting_errors(self, "The settings were not copied"):
            QGuiApplication.clipboard().setText(config_toml(self.state.run.config, resolved=True))
