"""Every action of the window, with its menu, its shortcut and when it applies."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolBar, QWidget

from ...experiments.kinds import KINDS, TRAINABLE
from ...experiments.record import RunRecord
from .. import theme
from ..run_state import RunState
from ..widgets.controls import button, passing_menu
from .about import show_about, show_shortcuts
from .tabs import has_table_model

if TYPE_CHECKING:
    from .main_window import MainWindow

_SEPARATOR = "-"
_MENUS = {
    "&File": "new open import examples - export predict - quit",
    "&Run": "pause resume stop kill - steer continue fork clone refit pin - start_now earlier later "
    "- relabel link folder - trash restore undo",
    "&View": "find table show_trash empty_trash - next_tab previous_tab - follow best back forward - theme notices",
    "&Help": "shortcuts about",
}
_TOOLBAR = "pause resume stop start_now steer continue - fork clone - export predict"
_CONTEXT = (
    "pause resume stop start_now earlier later - steer continue fork clone refit export - relabel "
    "- trash restore"
)


def _is_launched(record: RunRecord) -> bool:
    return record.kind in KINDS and bool(KINDS[record.kind].sections) and not record.trashed


def _can_refit(record: RunRecord) -> bool:
    held_out = record.info.get("rows", {}).get("valid") if record.kind in ("boosting", "forest") else 0
    return (
        bool(held_out)
        and record.status == "finished"
        and not record.info.get("refitted")
        and not record.trashed
    )


class Actions:
    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self.named: dict[str, QAction] = {}
        self._conditions: dict[str, Callable[[], object]] = {}
        self._selected: list[RunRecord] = []
        self._add_file_actions()
        self._add_run_actions()
        self._add_view_actions()
        for title, names in _MENUS.items():
            menu = window.menuBar().addMenu(title)
            self._fill(menu, names)
            if self["pin"] in menu.actions():
                # Pins are files, which the command line changes too.
                menu.aboutToShow.connect(self._show_pin)
        self.update()

    def __getitem__(self, name: str) -> QAction:
        return self.named[name]

    def make_toolbar(self, *trailing: QWidget) -> QToolBar:
        bar = QToolBar("Toolbar", movable=False, iconSize=QSize(16, 16))
        bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        bar.toggleViewAction().setVisible(False)
        bar.addWidget(button("New run", self["new"].trigger, icon="plus", primary=True))
        bar.addSeparator()
        self._fill(bar, _TOOLBAR)
        slack = QWidget()
        slack.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        bar.addWidget(slack)
        bar.addAction(self["table"])
        for widget in trailing:
            bar.addWidget(widget)
        return bar

    def context_menu(self, parent: QWidget) -> QMenu:
        menu = passing_menu(parent)
        self._fill(
            menu, " ".join(name for name in _CONTEXT.split() if name == _SEPARATOR or self[name].isEnabled())
        )
        return menu

    def update(self) -> None:
        self._selected = self._window.selected()
        applies = {name: bool(condition()) for name, condition in self._conditions.items()}
        for name, enabled in applies.items():
            self[name].setEnabled(enabled)
        # Each of these takes the other's place, so that the toolbar stays short and still.
        for usual, other in (("pause", "resume"), ("steer", "continue")):
            self[other].setVisible(applies[other])
            self[usual].setVisible(applies[usual] or not applies[other])
        self["start_now"].setVisible(applies["start_now"])

    def _show_pin(self) -> None:
        state, pin = self._window.run_page.state, self["pin"]
        pin.setChecked(bool(state and pin.isEnabled() and self._window.commands.is_pinned(state)))

    def _fill(self, holder: QMenu | QToolBar, names: str) -> None:
        for name in names.split():
            if name == _SEPARATOR:
                holder.addSeparator()
            else:
                holder.addAction(self[name])

    def _add(
        self,
        name: str,
        text: str,
        act: Callable[[], object],
        *,
        icon: str = "",
        key: str = "",
        tip: str = "",
        when: Callable[[], object] | None = None,
    ) -> QAction:
        action = self.named[name] = QAction(text, self._window)
        if icon:
            action.setIcon(theme.icon(icon))
        action.setShortcut(QKeySequence(key))
        shortcut = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip((tip or text.rstrip("…")) + (f" ({shortcut})" if key else ""))
        action.setIconText(text.rstrip("…"))
        action.triggered.connect(lambda: act())
        if when:
            self._conditions[name] = when
        return action

    def _for_selected(
        self,
        name: str,
        text: str,
        act: Callable[[list[RunRecord]], object],
        fits: Callable[[RunRecord], object],
        **looks: str,
    ) -> None:
        """An action on those of the selected runs that it fits."""
        self._add(
            name,
            text,
            lambda: act(list(filter(fits, self._window.selected()))),
            when=lambda: any(map(fits, self._selected)),
            **looks,
        )

    def _for_current(
        self,
        name: str,
        text: str,
        act: Callable[[RunState], object],
        fits: Callable[[RunState], object],
        **looks: str,
    ) -> None:
        page = self._window.run_page
        self._add(
            name,
            text,
            lambda: page.state and act(page.state),
            when=lambda: page.state and len(self._selected) == 1 and fits(page.state),
            **looks,
        )

    def _submenu(self, name: str, text: str) -> QMenu:
        menu = QMenu(text, self._window)
        self.named[name] = menu.menuAction()
        return menu

    def _add_file_actions(self) -> None:
        window, commands = self._window, self._window.commands
        self._add("new", "New run", window.show_form, icon="plus", key="Ctrl+N")
        self._add(
            "open", "Open data or settings…", window.ask_and_open, icon="folder-open-outline", key="Ctrl+O"
        )
        self._add("import", "Import a model or archive…", window.ask_and_import, icon="import", key="Ctrl+I")
        examples = self._submenu("examples", "Start an example")
        examples.aboutToShow.connect(lambda: self._list_examples(examples))
        self._for_current(
            "export",
            "Export…",
            commands.export,
            lambda state: state.record.step or state.record.metrics,
            icon="export-variant",
            key="Ctrl+E",
            tip="Export the model, or the whole run",
        )
        self._for_current(
            "predict",
            "Predict…",
            commands.predict,
            self._can_predict,
            icon="table-arrow-right",
            key="Ctrl+Shift+E",
            tip="Predict the rows of a file",
        )
        self._add("quit", "Quit", window.close, key="Ctrl+Q")

    def _can_predict(self, state: RunState) -> bool:
        best_trial = self._window.store.records.get(state.record.info.get("best", ""))
        return best_trial.kind != "selfplay" if best_trial else has_table_model(state)

    def _list_examples(self, menu: QMenu) -> None:
        from ...experiments.examples import examples

        menu.clear()
        for name in examples():
            menu.addAction(name).triggered.connect(
                lambda _=False, name=name: self._window.commands.launch_example(name)
            )

    def _add_run_actions(self) -> None:
        commands, store = self._window.commands, self._window.store
        each, current = self._for_selected, self._for_current

        def can_resume(record: RunRecord) -> bool:
            if record.hosted:
                return False
            return record.status == "paused" or (
                _is_launched(record) and record.status in ("stopped", "failed", "crashed")
            )

        def place(state: RunState) -> int:
            return store.queue().index(state.run.id) if state.run.id in store.queue() else -1

        each(
            "pause",
            "Pause",
            commands.pause,
            lambda r: r.status in ("running", "queued") and not r.hosted,
            icon="pause",
            key="Ctrl+P",
            tip="Pause, freeing its cores",
        )
        each("resume", "Resume", commands.resume, can_resume, icon="play", key="Ctrl+R")
        each(
            "stop",
            "Stop",
            commands.stop,
            lambda r: r.active,
            icon="stop",
            key="Ctrl+.",
            tip="Stop at a checkpoint",
        )
        each("kill", "Stop at once", lambda records: commands.stop(records, force=True), lambda r: r.active)
        each(
            "start_now",
            "Start now",
            commands.start_now,
            lambda r: r.status == "queued" and not r.launched and not r.sweep,
            icon="fast-forward",
            tip="Start even though no core is free",
        )
        each("refit", "Refit on all rows", commands.refit, _can_refit, icon="database-refresh-outline")
        current("link", "Choose the table…", commands.link_table, has_table_model, icon="link-variant")
        each(
            "relabel",
            "Name, tags and notes…",
            commands.relabel,
            lambda r: True,
            icon="pencil-outline",
            key="F2",
        )
        each(
            "trash",
            "Move to the trash",
            commands.trash,
            lambda r: not r.active and not r.trashed,
            icon="delete-outline",
            key="Del",
        )
        each(
            "restore", "Restore from the trash", commands.restore, lambda r: r.trashed, icon="delete-restore"
        )
        self._add(
            "undo",
            "Undo moving to the trash",
            commands.undo_trash,
            icon="undo",
            key="Ctrl+Z",
            when=lambda: commands.trashed,
        )
        current(
            "steer",
            "Steer…",
            lambda state: commands.change(state, "steer"),
            lambda state: _is_launched(state.record) and state.record.active,
            icon="tune-variant",
            key="Ctrl+J",
            tip="Change settings while it runs",
        )
        current(
            "continue",
            "Continue…",
            lambda state: commands.change(state, "continue"),
            lambda state: _is_launched(state.record) and not state.record.active,
            icon="tune-variant",
            key="Ctrl+Shift+R",
            tip="Train further, with changed settings if you like",
        )
        current(
            "fork",
            "Fork…",
            lambda state: commands.change(state, "fork"),
            lambda state: state.record.kind in TRAINABLE and state.record.step,
            icon="source-branch",
            key="Ctrl+K",
            tip="Start a new run from the model under the cursor",
        )
        current(
            "clone",
            "Clone",
            lambda state: commands.clone(state.record),
            lambda state: state.record.kind in TRAINABLE,
            icon="content-copy",
            key="Ctrl+D",
            tip="Open its settings in the New run form",
        )
        current(
            "pin",
            "Pin the checkpoint at the cursor",
            lambda state: commands.pin(state, self["pin"].isChecked()),
            lambda state: state.record.kind == "selfplay" and state.record.step,
        )
        self["pin"].setCheckable(True)
        current(
            "earlier",
            "Earlier in the queue",
            lambda s: commands.move_in_queue(s.record, -1),
            lambda s: place(s) > 0,
            icon="arrow-up",
            key="Alt+Up",
        )
        current(
            "later",
            "Later in the queue",
            lambda state: commands.move_in_queue(state.record, 1),
            lambda state: 0 <= place(state) < len(store.queue()) - 1,
            icon="arrow-down",
            key="Alt+Down",
        )
        current("folder", "Open its folder", commands.show_folder, lambda state: True, icon="folder-outline")

    def _add_view_actions(self) -> None:
        window, page = self._window, self._window.run_page
        bar = page.cursor_bar
        self._add("find", "Filter the runs", window.focus_filter, icon="magnify", key="Ctrl+F")
        self._add(
            "table", "Run table", window.toggle_table, icon="table", key="Ctrl+T", tip="All runs as a table"
        ).setCheckable(True)
        self._add("show_trash", "Trash", window.toggle_trash).setCheckable(True)
        self._add(
            "empty_trash",
            "Empty the trash…",
            window.commands.empty_trash,
            when=lambda: window.runs.how.trash and window.runs.rows,
        )
        self._add("next_tab", "Next tab", lambda: page.step_tab(1), key="Ctrl+PgDown")
        self._add("previous_tab", "Previous tab", lambda: page.step_tab(-1), key="Ctrl+PgUp")
        self._add("follow", "Cursor to the newest step", bar.follow, key="Ctrl+L")
        self._add("best", "Cursor to the best step", bar.go_to_best, key="Ctrl+B")
        self._add("back", "Cursor back a step", lambda: bar.nudge(-1), key="Alt+Left")
        self._add("forward", "Cursor forward a step", lambda: bar.nudge(1), key="Alt+Right")
        menu, group = self._submenu("theme", "Theme"), QActionGroup(window)
        for mode, text in (("system", "As the system"), ("light", "Light"), ("dark", "Dark")):
            action = self._add(mode, text, lambda mode=mode: window.set_theme(mode))
            action.setCheckable(True)
            menu.addAction(group.addAction(action))
        self._add("notices", "Desktop notice when a run ends", window.remember).setCheckable(True)
        self._add(
            "shortcuts", "Keys and filters", lambda: show_shortcuts(window, self.named.values()), key="F1"
        )
        self._add("about", "About Sapwood", lambda: show_about(window))
