"""The run list at the side of the window."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QMenu, QToolButton, QWidget

from ...engines.metric_names import higher_is_better
from ..widgets.controls import STRETCH, attach_menu, column, row, tool_button
from ..widgets.labels import Label, as_caption
from .arrangement import telling_keys
from .model import FIXED_COLUMNS, RunModel
from .rows import RunRows

_GROUPS = {"": "Nothing", "kind": "Kind", "status": "Status", "tags": "Tags"}
_MOST_IN_A_MENU = 40


def arrange_button(runs: RunModel, text: str = "") -> QToolButton:
    """A button whose menu sorts and groups."""
    made = tool_button("sort-variant", "Sort and group", text=text)
    menu = attach_menu(made)
    menu.aboutToShow.connect(lambda: _fill_menu(menu, runs))
    return made


def sort_by(runs: RunModel, key: str) -> None:
    """Newest or best first; asking again reverses the order."""
    first = key == "created" or (key.startswith(("best/", "last/")) and higher_is_better(key))
    runs.arrange_by(sort=key, descending=not runs.how.descending if key == runs.how.sort else first)


def _fill_menu(menu: QMenu, runs: RunModel) -> None:
    def choice(parent: QMenu, text: str, key: str, *, groups: bool = False) -> None:
        action = parent.addAction(as_caption(text))
        action.setCheckable(True)
        action.setChecked(key == (runs.how.group if groups else runs.how.sort))
        action.triggered.connect(lambda: runs.arrange_by(group=key) if groups else sort_by(runs, key))

    for old in menu.findChildren(QMenu):
        old.deleteLater()
    menu.clear()
    listed = [record for record in runs.store.records.values() if record.trashed == runs.how.trash]
    metrics, settings = (keys[:_MOST_IN_A_MENU] for keys in telling_keys(listed))
    for key in ("created", "name", "status"):
        choice(menu, f"Sort by {FIXED_COLUMNS[key].lower()}", key)
    for title, prefix, keys in (
        ("best", "best", metrics),
        ("last", "last", metrics),
        ("setting", "config", settings),
    ):
        submenu = menu.addMenu(f"Sort by {title}")
        submenu.setEnabled(bool(keys))
        for key in keys:
            choice(submenu, key, f"{prefix}/{key}")
    menu.addSeparator()
    submenu = menu.addMenu("Group by")
    for key, text in (_GROUPS | {f"config/{key}": key for key in settings}).items():
        choice(submenu, text, key, groups=True)


class Sidebar(QWidget):
    def __init__(self, runs: RunModel) -> None:
        super().__init__()
        self._runs = runs
        self.list = RunRows(runs, tall=True)
        self.list.setAccessibleName("Runs")
        self.list.setObjectName("runs")
        self.list.setStyleSheet(
            "#runs, #runs::item { background: transparent; selection-background-color: transparent; border: none; }"
        )
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.horizontalHeader().hide()
        self.list.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.heading = Label("Runs", scale="heading")
        self.count = Label(tone="muted")
        self.note = Label(tone="muted", wrap=True)
        self.note.setContentsMargins(13, 4, 12, 4)
        self._untick = tool_button("", "Untick all runs", lambda: runs.set_ticked(list(runs.ticked), False))
        self.buttons = row(self.heading, self.count, STRETCH, self._untick, arrange_button(runs), spacing=6)
        self.buttons.setContentsMargins(13, 8, 6, 4)
        self.setLayout(column(self.buttons, self.note, self.list, spacing=0))
        self.setMinimumWidth(220)
        runs.rearranged.connect(self._describe)
        runs.ticks_changed.connect(self._describe)
        runs.columnsInserted.connect(self._hide_columns)
        self._hide_columns()
        self._describe()

    def _hide_columns(self) -> None:
        for place in range(1, self._runs.columnCount()):
            self.list.hideColumn(place)

    def _describe(self) -> None:
        runs = self._runs
        count = sum((row.heading is None) + len(row.members) for row in runs.rows if not row.nested)
        self.heading.setText("Trash" if runs.how.trash else "Runs")
        self.count.setText(f"{count:,}" if count else "")
        self._untick.setText(f"Untick {len(runs.ticked):,}")
        self._untick.setVisible(bool(runs.ticked))
        empty = "The trash is empty." if runs.how.trash else "Runs appear here as you start them."
        self.note.setText(
            "No run matches the filter." if runs.how.query else empty if runs.store.loaded else "Loading…"
        )
        self.note.setVisible(not count)
