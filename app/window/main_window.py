"""The window: the run list beside a run's page or the welcome, or across both the form or the run table."""

from __future__ import annotations

from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QByteArray, QPoint, QSettings, QSize, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDragLeaveEvent, QDropEvent, QGuiApplication, QIcon
from PySide6.QtWidgets import QLineEdit, QMainWindow, QStackedWidget, QWidget

from ...engines.errors import InputError
from ...experiments.importing import IMPORT_SUFFIXES
from ...experiments.record import RunRecord
from ...experiments.run import Run
from ...experiments.workspace import Workspace
from .. import theme
from ..runs.live import LiveRuns
from ..runs.model import RunModel
from ..runs.rows import RunRows
from ..runs.sidebar import Sidebar
from ..runs.store import RunStore
from ..runs.table import RunTable
from ..widgets.dialogs import ask_open_path
from ..widgets.labels import as_html, restyle
from ..widgets.splitter import Splitter
from .about import FILTERS
from .actions import Actions
from .commands import Commands
from .run_page import RunPage
from .status import StatusBar

if TYPE_CHECKING:
    from ...experiments.config import RunConfig
    from ..form.page import NewRunPage
    from .welcome import Welcome


class MainWindow(QMainWindow):
    def __init__(
        self, workspace: Workspace, select: str | None = None, memory: QSettings | None = None
    ) -> None:
        """`memory` keeps the layout between uses; by default it is a file in the workspace."""
        super().__init__()
        self._memory = memory or QSettings(str(workspace.folder / "window.ini"), QSettings.Format.IniFormat)
        self._memory.setParent(self)
        self._theme: Any = self._memory.value("theme", "system")
        theme.apply(self._theme)
        self._wanted = select or str(self._memory.value("run", ""))
        self._form: NewRunPage | None = None
        self._table: RunTable | None = None
        self._welcome: Welcome | None = None

        self.store = RunStore(workspace, self)
        self.store.poll()
        self.live = LiveRuns(self.store)
        self.runs = RunModel(self.store)
        self.status = StatusBar(self.store)
        self.commands = Commands(self, self.store, self.status)
        self.sidebar = Sidebar(self.runs)
        self.run_page = RunPage(self.store, self.live)
        self.filter = self._make_filter()
        self.pages = QStackedWidget()
        self.pages.setObjectName("page")
        self.pages.addWidget(QWidget())
        self.pages.addWidget(self.run_page)
        split = Splitter("runs", self.sidebar, self.pages, sizes=[290, 990], gap=1, grows=1)
        self.acts = Actions(self)

        self.setWindowTitle("Sapwood")
        self.setWindowIcon(QIcon(str(resources.files("sapwood.assets") / "icon.svg")))
        self.setAcceptDrops(True)
        self.setCentralWidget(split)
        self.addToolBar(self.acts.make_toolbar(self.filter))
        self.setStatusBar(self.status)
        self._recall()
        self._connect()
        self.sidebar.list.setFocus()

    @property
    def form(self) -> NewRunPage:
        if self._form is None:
            from ..form.page import NewRunPage

            self._form = NewRunPage(self.store.workspace)
            self._form.started.connect(self.show_new_run)
            self._form.dismissed.connect(self.show_current)
            self.pages.addWidget(self._form)
        return self._form

    @property
    def table(self) -> RunTable:
        if self._table is None:
            self._table = RunTable(self.runs)
            self._connect_rows(self._table.rows)
            self.pages.addWidget(self._table)
        return self._table

    @property
    def welcome(self) -> Welcome:
        if self._welcome is None:
            from .welcome import Welcome

            self._welcome = Welcome()
            self._welcome.examples.chosen.connect(lambda example: self.commands.launch_example(example.name))
            self._welcome.file_wanted.connect(self.ask_and_open)
            self.pages.addWidget(self._welcome)
        return self._welcome

    def selected(self) -> list[RunRecord]:
        """The runs that commands act on. None while the form covers them."""
        if self.pages.currentWidget() is self._form:
            return []
        return self.runs.selected() or ([self.run_page.state.record] if self.run_page.state else [])

    def select(self, run_id: str) -> None:
        """Show a run, lifting any filter that hides it."""
        if (record := self.store.records.get(run_id)) is None:
            return
        if record.trashed != self.runs.how.trash:
            self.toggle_trash()
        self.runs.select(run_id)
        if not self.runs.index_of(run_id).isValid():
            self.filter.clear()
            self._apply_filter()
            self.runs.select(run_id)
        self.show_current()

    def show_new_run(self, run: Run) -> None:
        self.store.put([run.record])
        self.run_page.preferred_tab = "Curves"
        self.select(run.id)
        self.sidebar.list.setFocus()
        self.live.sync(run.id)

    def show_current(self) -> None:
        covered = self.sidebar.isHidden()
        self._show_page(self.run_page if self.run_page.state else self.welcome)
        if covered:
            self.sidebar.list.setFocus()

    def show_form(self, config: RunConfig | None = None) -> None:
        self._show_page(self.form)
        if config:
            self.form.fill(config)
        self.form.form.focus_first()

    def toggle_table(self) -> None:
        if self.pages.currentWidget() is self._table:
            self.show_current()
        else:
            self._show_page(self.table)
            self.table.rows.setFocus()

    def toggle_trash(self) -> None:
        self.runs.arrange_by(trash=not self.runs.how.trash)
        self.acts["show_trash"].setChecked(self.runs.how.trash)

    def focus_filter(self) -> None:
        self.filter.setFocus()
        self.filter.selectAll()

    def set_theme(self, mode: Any) -> None:
        self._theme = mode
        self._apply_theme()

    def open_file(self, path: Path) -> None:
        """Do what suits a file: settings and tables go to the form, and models and archives become runs."""
        suffix = path.suffix.lower()
        if suffix in (".toml", ".conf"):
            self.show_form()
            self.form.load(path)
        elif suffix in IMPORT_SUFFIXES:
            # A .txt file is either a LightGBM model or a table.
            self.commands.import_file(path, (lambda _: self._use_table(path)) if suffix == ".txt" else None)
        else:
            self._use_table(path)

    def ask_and_open(self) -> None:
        if path := ask_open_path(self, "Open data or settings"):
            self.open_file(path)

    def ask_and_import(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in IMPORT_SUFFIXES)
        if path := ask_open_path(self, "Import", f"Models and archives ({patterns});;All files (*)"):
            self.commands.import_file(path)

    def remember(self) -> None:
        state, how = self.run_page.state, self.runs.how
        values = {
            "geometry": self.saveGeometry(),
            "theme": self._theme,
            "notices": self.acts["notices"].isChecked(),
            "run": state.run.id if state else "",
            "tab": self.run_page.preferred_tab,
            "sort": how.sort,
            "descending": how.descending,
            "group": how.group,
        }
        for key, value in values.items():
            self._memory.setValue(key, value)
        self._memory.sync()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.remember()
        self.store.close()
        self.run_page.show_run(None)
        self.live.close()
        super().closeEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()
            self._show_dropping(True)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._show_dropping(False)

    def dropEvent(self, event: QDropEvent) -> None:
        self._show_dropping(False)
        for url in event.mimeData().urls():
            if url.isLocalFile():
                self.open_file(Path(url.toLocalFile()))

    def _make_filter(self) -> QLineEdit:
        line = QLineEdit(placeholderText="Filter runs: kind:boosting valid/auc>0.9", clearButtonEnabled=True)
        line.setAccessibleName("Filter runs")
        line.setToolTip(as_html("\n".join(f"{example}\t{meaning}" for example, meaning in FILTERS.items())))
        line.addAction(theme.icon("magnify"), QLineEdit.ActionPosition.LeadingPosition)
        line.setFixedWidth(300)
        typing = QTimer(line, singleShot=True, interval=150)
        typing.timeout.connect(self._apply_filter)
        line.textChanged.connect(lambda: typing.start())
        return line

    def _recall(self) -> None:
        def recalled(key: str, default: Any) -> Any:
            return self._memory.value(key, default, type(default))

        if not self.restoreGeometry(recalled("geometry", QByteArray())):
            self.resize(self.screen().availableSize().boundedTo(QSize(1360, 840)))
        self.acts["notices"].setChecked(recalled("notices", True))
        self.acts[self._theme if self._theme in ("light", "dark") else "system"].setChecked(True)
        self.run_page.preferred_tab = recalled("tab", "Curves")
        how = self.runs.how
        how.sort, how.descending, how.group = (
            recalled("sort", how.sort),
            recalled("descending", True),
            recalled("group", ""),
        )

    def _connect(self) -> None:
        self._connect_rows(self.sidebar.list)
        self.runs.selection.currentRowChanged.connect(self._on_current_changed)
        self.runs.rearranged.connect(self._keep_a_run_shown)
        self.runs.ticks_changed.connect(lambda: self.run_page.set_ticked(list(self.runs.ticked)))
        self.run_page.run_requested.connect(self.select)
        self.run_page.run_requested.connect(lambda: self.sidebar.list.setFocus())
        self.run_page.header.edit_requested.connect(self.acts["relabel"].trigger)
        self.run_page.header.resume_requested.connect(self.acts["resume"].trigger)
        self.commands.run_made.connect(self.show_new_run)
        self.commands.clone_made.connect(self.show_form)
        self.store.ended.connect(self._on_ended)
        self.store.failed.connect(lambda message: self.status.notify(message, tone="bad"))
        for signal in (
            self.runs.selection.selectionChanged,
            self.store.changed,
            self.run_page.state_changed,
            self.commands.undo_changed,
            self.pages.currentChanged,
        ):
            signal.connect(self._update_actions)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)

    def _connect_rows(self, rows: RunRows) -> None:
        def pop_up(point: QPoint) -> None:
            if self.runs.record_at(rows.indexAt(point)):
                self.acts.context_menu(rows).popup(rows.viewport().mapToGlobal(point))

        rows.customContextMenuRequested.connect(pop_up)
        rows.opened.connect(self.show_current)

    def _update_actions(self) -> None:
        self.acts.update()

    def _apply_theme(self) -> None:
        theme.apply(self._theme)

    def _apply_filter(self) -> None:
        try:
            self.runs.arrange_by(query=self.filter.text().strip())
        except InputError as error:
            self.status.notify(str(error), tone="bad")
            restyle(self.filter, "wrong", True)
        else:
            if self.filter.property("wrong"):
                self.status.clear_notice()
            restyle(self.filter, "wrong", False)

    def _show_page(self, page: QWidget) -> None:
        self.sidebar.setVisible(page not in (self._form, self._table))
        self.pages.setCurrentWidget(page)
        self.acts["table"].setChecked(page is self._table)

    def _show_dropping(self, dropping: bool) -> None:
        if self._welcome:
            self._welcome.show_dropping(dropping)

    def _use_table(self, path: Path) -> None:
        self.show_form()
        self.form.use_table(path)

    def _on_current_changed(self) -> None:
        if record := self.runs.record_at(self.runs.selection.currentIndex()):
            try:
                self.run_page.show_run(self.store.workspace.run(record.id))
            except InputError:
                self.status.notify(f"{record.name} is no longer in the workspace.", tone="bad")
                self.store.reload()
                return
            if not self.sidebar.isHidden():
                self.show_current()

    def _keep_a_run_shown(self) -> None:
        """After the rows change: stay on the run in view if it is still there, else go to the first."""
        if not self.store.loaded:
            return
        runs, state = self.runs, self.run_page.state
        wanted, self._wanted = self._wanted or (state.run.id if state else ""), ""
        record = self.store.records.get(wanted)
        if record and record.trashed == runs.how.trash:
            if not state or (runs.index_of(wanted).isValid() and not runs.selection.hasSelection()):
                runs.select(wanted)
        elif first := next((row for row in runs.rows if row.heading is None), None):
            runs.select(first.key)
        else:
            self.run_page.show_run(None)
        if not self.sidebar.isHidden():
            self.show_current()
        self.acts.update()

    def _on_ended(self, record: RunRecord) -> None:
        if not record.sweep:
            self.status.announce_end(
                record, lambda: self.select(record.id), on_desktop=self.acts["notices"].isChecked()
            )
