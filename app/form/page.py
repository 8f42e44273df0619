"""The New run page."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QMenu, QStackedWidget, QWidget

from ...engines.errors import InputError, SettingsError
from ...engines.files import write_whole
from ...engines.settings import settings_of
from ...experiments.config import RunConfig, config_toml, make_config, read_config, read_toml
from ...experiments.control import launch
from ...experiments.examples import examples
from ...experiments.kinds import KINDS, TRAINABLE
from ...experiments.run import Run
from ...experiments.tables.settings import TableSettings
from ...experiments.workspace import Workspace
from .. import theme
from ..tasks import Background, error_text
from ..widgets.controls import (
    STRETCH,
    Segments,
    attach_menu,
    button,
    column,
    row,
    rule,
    scrolled,
    search_field,
    tool_button,
)
from ..widgets.dialogs import ask_open_path, ask_save_path, reporting_errors
from ..widgets.labels import Label, as_caption
from ..widgets.placeholder import Placeholder
from ..widgets.progress_bar import ProgressBar
from ..widgets.splitter import Splitter
from .example_cards import ExampleCards
from .field import Field
from .settings_form import SettingsForm

if TYPE_CHECKING:
    from ..data.panel import DataPanel

_TABLE_KEYS = frozenset(settings_of(TableSettings))


class NewRunPage(QWidget):
    started = Signal(Run)
    dismissed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._forms: dict[str, SettingsForm] = {}
        self._invitations: dict[str, QWidget] = {}
        self._columns: list[str] = []
        self.panel: DataPanel | None = None
        self._launching, self._importing = Background(self), Background(self)
        self._launching.busy_changed.connect(self._on_busy_changed)

        self._stack = QStackedWidget()
        self._stack.setMinimumWidth(400)
        self._side = QStackedWidget()
        self._side.setMinimumWidth(240)
        split = Splitter("form", self._stack, self._side, sizes=[560, 520], gap=1, grows=1)
        bar = ProgressBar(during=self._launching)
        layout = column(self._make_head(), rule(), split, bar, rule(), self._make_foot(), spacing=0)
        layout.setStretchFactor(split, 1)
        self.setLayout(layout)
        self._show_kind()
        for key, act in {
            "Ctrl+Return": self.start,
            "Ctrl+S": self._ask_and_save,
            "Esc": self.dismissed.emit,
        }.items():
            QShortcut(QKeySequence(key), self).activated.connect(act)

    @property
    def kind(self) -> str:
        return TRAINABLE[self.kinds.index]

    @property
    def form(self) -> SettingsForm:
        return self._forms[self.kind]

    def fill(self, config: RunConfig) -> None:
        self.kinds.set_index(TRAINABLE.index(config.kind.name))
        self.form.set_values(config.given, only=True)
        self._say("")
        self._preview()

    def use_table(self, path: Path) -> None:
        """Train on this file, forgetting what was said about the last one."""
        if "data" not in self.form.definitions:
            self.kinds.set_index(0)
        kept = {key: value for key, value in self.form.readable_values().items() if key not in _TABLE_KEYS}
        self.form.set_values(kept | {"data": str(path)}, only=True)
        self._preview()

    def load(self, path: Path) -> None:
        with reporting_errors(self, "The settings were not opened"):
            if path.suffix.lower() != ".conf" and "sweep" in read_toml(path):
                from ...experiments.sweeps.plan import read_sweep

                plan = read_sweep(path)
                self.fill(plan.trial)
                self._sweep(plan.sweep.given)
                return
            self.fill(read_config(path))
            if path.suffix.lower() == ".conf":
                from ...experiments.xgboost_conf import form_notices

                self._say(" ".join(form_notices(path)), "warning")

    def save(self, path: Path) -> None:
        if config := self.config():
            with reporting_errors(self, "The settings were not saved"):
                write_whole(path, config_toml(config).encode())
                self._say(f"Saved as {path}", "muted")

    def ask_and_load(self) -> None:
        if path := ask_open_path(self, "Open settings", "Settings (*.toml *.conf);;All files (*)"):
            self.load(path)

    def config(self) -> RunConfig | None:
        """The checked settings, or None once their problems are on show."""
        try:
            config = make_config(self.kind, self.form.values())
        except InputError as error:
            self._on_error(error)
            return None
        self.form.show_problems({})
        self._say("")
        return config

    def start(self, now: bool = False) -> None:
        if not self._launching.busy and (config := self.config()):
            workspace = self._workspace
            self._launching.start(
                lambda task: launch(workspace, config, now), self.started.emit, self._on_error
            )

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        # Importing the reader takes longer than a preview, so it is done while a file is being chosen.
        self._importing.start(lambda _: import_module("...experiments.tables.preview", __package__))

    def _make_head(self) -> QWidget:
        self.kinds = Segments("Kind of run", [KINDS[name].title for name in TRAINABLE])
        self.kinds.changed.connect(self._show_kind)
        self.search = search_field("Find a setting")
        self.search.textChanged.connect(lambda text: self.form.search(text))
        presets = tool_button("lightbulb-outline", "Fill the form from an example", text="Examples")
        menu = attach_menu(presets)
        menu.aboutToShow.connect(lambda: self._list_examples(menu))
        tools = row(
            presets,
            tool_button(
                "folder-open-outline",
                "Open settings from a TOML or .conf file",
                self.ask_and_load,
                text="Open",
            ),
            tool_button(
                "content-save-outline", "Save these settings as TOML", self._ask_and_save, text="Save"
            ),
            tool_button("restore", "Put every setting back to its default", self._reset, text="Reset"),
            spacing=0,
        )
        head = QWidget()
        layout = row(Label("New run", scale="title"), self.kinds, self.search, STRETCH, tools, spacing=14)
        layout.setContentsMargins(16, 10, theme.MARGIN, 10)
        head.setLayout(layout)
        return head

    def _make_foot(self) -> QWidget:
        self.message = Label(wrap=True, selectable=True)
        self.start_button = button("Start", self.start, icon="play", primary=True)
        self.start_button.setToolTip("Start as soon as cores are free (Ctrl+Enter)")
        self.now_button = button("Start now", lambda: self.start(now=True))
        self.now_button.setToolTip("Start at once, even if other runs are using every core")
        self.sweep_button = button("Sweep…", self._sweep)
        self.sweep_button.setToolTip("Search for better settings, starting from these")
        layout = row(
            self.start_button,
            self.now_button,
            self.sweep_button,
            self.message,
            button("Close", self.dismissed.emit),
        )
        layout.setContentsMargins(16, 10, theme.MARGIN, 10)
        layout.setStretchFactor(self.message, 1)
        foot = QWidget()
        foot.setLayout(layout)
        return foot

    def _list_examples(self, menu: QMenu) -> None:
        menu.clear()
        for example in examples().values():
            if example.kind == self.kind:
                action = menu.addAction(as_caption(f"{example.name}: {example.description}"))
                action.triggered.connect(lambda _=False, path=example.path: self.load(path))

    def _show_kind(self) -> None:
        before = self._stack.currentWidget()
        if self.kind not in self._forms:
            form = self._forms[self.kind] = SettingsForm(KINDS[self.kind].definitions)
            form.changed.connect(self._on_changed)
            form.field_made.connect(self._extend_field)
            self._stack.addWidget(form)
            self._invitations[self.kind] = self._make_invitation()
            self._side.addWidget(self._invitations[self.kind])
        has_table = "data" in self.form.definitions
        if has_table and isinstance(before, SettingsForm) and "data" in before.definitions:
            table = {key: value for key, value in before.readable_values().items() if key in _TABLE_KEYS}
            own = {key: value for key, value in self.form.readable_values().items() if key not in _TABLE_KEYS}
            self.form.set_values(own | table, only=True)
        self.form.offer_columns(self._columns)
        self.form.search(self.search.text())
        self._stack.setCurrentWidget(self.form)
        self._say("")
        self._preview()

    def _extend_field(self, field: Field) -> None:
        if field.setting.key == "cluster":
            from .cluster_check import add_cluster_check

            add_cluster_check(field)

    def _on_changed(self) -> None:
        self._say("")
        self._preview()

    def _preview(self) -> None:
        values = self.form.readable_values()
        if not values.get("data"):
            self._side.setCurrentWidget(self._invitations[self.kind])
            return
        if self.panel is None:
            from ..data.panel import DataPanel

            self.panel = DataPanel()
            self.panel.setContentsMargins(*[theme.MARGIN] * 4)
            self.panel.columns_read.connect(self._on_columns_read)
            self.panel.values_changed.connect(self._on_panel_edit)
            self._side.addWidget(self.panel)
        self._side.setCurrentWidget(self.panel)
        self.panel.show_table(values)

    def _make_invitation(self) -> QWidget:
        """What stands beside the form until there is a table to show."""
        words = Placeholder()
        if "data" in self.form.definitions:
            detail = "CSV, Parquet, Excel, ARFF or libsvm. You see its columns before anything is trained."
            words.show_empty("Drop a data file here", detail, ("Choose a file…", self._ask_for_table))
        else:
            detail = "A network learns a game by playing itself. While it trains you can see it think, and play it."
            words.show_empty("No data needed", detail)
        cards = ExampleCards((each for each in examples().values() if each.kind == self.kind), across=2)
        cards.chosen.connect(lambda example: self.load(example.path))
        layout = column(words, Label("Or fill the form from an example", tone="muted"), cards, margin=24)
        layout.setStretchFactor(words, 1)
        return scrolled(layout)

    def _ask_for_table(self) -> None:
        if path := ask_open_path(self, "Choose a data file"):
            self.use_table(path)

    def _on_columns_read(self, names: list[str]) -> None:
        self._columns = names
        self.form.offer_columns(names)

    def _on_panel_edit(self, values: dict[str, Any]) -> None:
        self.form.set_values(values)
        self._preview()

    def _reset(self) -> None:
        self.form.set_values({}, only=True)
        self._say("")
        self._preview()

    def _ask_and_save(self) -> None:
        if self.config() and (path := ask_save_path(self, "Save settings", self.kind, {".toml": "Settings"})):
            self.save(path)

    def _sweep(self, values: dict[str, Any] | None = None) -> None:
        if config := self.config():
            from ..sweeps.dialog import SweepDialog

            dialog = SweepDialog(self._workspace, config, self, values)
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.accepted.connect(lambda: self.started.emit(dialog.run))
            dialog.open()

    def _on_busy_changed(self, busy: bool) -> None:
        for each in (self.start_button, self.now_button, self.sweep_button):
            each.setEnabled(not busy)
        self._say("Checking…" if busy else "", "muted")

    def _on_error(self, error: Exception) -> None:
        if isinstance(error, SettingsError):
            unplaced = self.form.show_problems(error.problems)
            count = len(error.problems)
            self._say(
                str(SettingsError(unplaced))
                or f"{count} setting{' needs' if count == 1 else 's need'} a change."
            )
        else:
            self._say(error_text(error))

    def _say(self, text: str, tone: str = "bad") -> None:
        self.message.setText(text)
        self.message.set_tone(tone)
