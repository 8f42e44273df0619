"""The page of the current run: its header, its tabs and its cursor."""

from typing import Any

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from ...engines.metric_names import higher_is_better
from ...experiments.record import RunRecord
from ...experiments.run import Run
from ..run_state import RunState
from ..runs.live import LiveRuns
from ..runs.store import RunStore
from ..view import RunView
from ..widgets.controls import STRETCH, column, row, rule
from ..widgets.labels import Label
from ..widgets.placeholder import Placeholder
from .cursor_bar import CursorBar
from .header import Header
from .tabs import WITH_CURSOR, tabs_of, view_class

_MOST_CHARTED = 50
_SHARED = ("Curves", "Compare")
"""Views of several runs, which outlast a change of the current one."""


class RunPage(QWidget):
    run_requested = Signal(str)
    state_changed = Signal()
    """Another run is shown, or the record of this one changed."""

    def __init__(self, store: RunStore, live: LiveRuns) -> None:
        super().__init__()
        self.state: RunState | None = None
        self.views: dict[str, Any] = {}
        self.preferred_tab = "Curves"
        self._store, self._live = store, live
        self._ticked: list[str] = []
        self._titles: list[str] = []
        self._request: Any = None
        self._was_clicked = False
        self._compared: list[str] = []

        self.header = Header(store)
        self.tabs = QTabBar(expanding=False, usesScrollButtons=False)
        self.tabs.setAccessibleName("Views")
        self._overlay_note = Label(tone="muted", scale="small")
        self._stack = QStackedWidget()
        self._loading = Placeholder()
        self._loading.show_loading()
        self._stack.addWidget(self._loading)
        self.cursor_bar = CursorBar()
        self._foot = QWidget()
        self._foot.setLayout(column(rule(), self.cursor_bar, spacing=0))
        tabs = row(self.tabs, STRETCH, self._overlay_note)
        tabs.setContentsMargins(4, 0, 16, 0)
        layout = column(self.header, tabs, rule(), self._stack, self._foot, spacing=0)
        layout.setStretchFactor(self._stack, 1)
        self.setLayout(layout)

        self._opening = QTimer(self, singleShot=True)
        self._opening.timeout.connect(self._open_view)
        self.tabs.currentChanged.connect(self._on_tab_chosen)
        self.tabs.tabBarClicked.connect(self._on_tab_clicked)
        live.published.connect(self._on_published)
        store.changed.connect(self._on_records_changed)

    @property
    def tab(self) -> str:
        return self._titles[self.tabs.currentIndex()] if self._titles else ""

    def show_run(self, run: Run | None) -> None:
        if (run and run.id) == (self.state and self.state.run.id):
            return
        for title in [title for title in self.views if title not in _SHARED]:
            view = self.views.pop(title)
            view.shutdown()
            view.hide()
            view.deleteLater()
        if self.state:
            self.state.blockSignals(True)
            self.state.deleteLater()
        self.state = RunState(run, self) if run else None
        if self.state:
            self.state.tab_requested.connect(self.show_tab)
            self.state.run_requested.connect(self.run_requested)
            self.state.record_changed.connect(self.state_changed)
        self.header.set_state(self.state)
        self.cursor_bar.set_state(self.state)
        self._titles = []
        self._arrange()
        self.state_changed.emit()

    def set_ticked(self, ids: list[str]) -> None:
        self._ticked = ids
        self._arrange()

    def show_tab(self, title: str, request: Any = None) -> None:
        if title in self._titles:
            self._request = request
            self.tabs.setCurrentIndex(self._titles.index(title))
            self._open_view()

    def step_tab(self, steps: int) -> None:
        if self._titles:
            self.tabs.setCurrentIndex((self.tabs.currentIndex() + steps) % len(self._titles))

    def paintEvent(self, event: QPaintEvent) -> None:
        # A view is made only once the page is on screen, because importing it can take a moment. That is done on
        # the GUI thread, as PySide builds its classes on first use, and two threads there risk a crash.
        if self._stack.currentWidget() is self._loading:
            self._opening.start(1)

    def _arrange(self) -> None:
        """Bring the tabs and the followed runs into line with the current and the ticked runs."""
        if (state := self.state) is None:
            self._live.follow(())
            if curves := self.views.get("Curves"):
                curves.show_runs(None, [])
            return
        self._compared = self._runs_to_compare(state.record)
        self._overlay_note.setText(
            f"Charting {_MOST_CHARTED} of {len(self._compared):,} runs"
            if len(self._compared) > _MOST_CHARTED
            else ""
        )
        self._set_titles(tabs_of(state, compared=self._is_compared(state)))
        if "Curves" in self.views:
            self._chart()
        if self.tab == "Compare" and "Compare" in self.views:
            self.views["Compare"].show_runs(self._compared)

    def _is_compared(self, state: RunState) -> bool:
        return any(run_id != state.run.id for run_id in self._ticked)

    def _runs_to_compare(self, record: RunRecord) -> list[str]:
        records = self._store.records
        own = [record.id]
        if record.kind == "sweep":
            trials = [each for each in records.values() if each.sweep == record.id]
            own = [trial.id for trial in sorted(trials, key=_live_then_best)]
        return list(dict.fromkeys(own + self._ticked))

    def _chart(self) -> None:
        assert self.state
        charted, parent = self._compared[:_MOST_CHARTED], self.state.record.parent
        ghost = parent if parent in self._store.records and parent not in charted else None
        self._live.follow([self.state.run.id, *charted, *([ghost] if ghost else [])])
        self.views["Curves"].show_runs(self.state, charted, ghost)

    def _set_titles(self, titles: list[str]) -> None:
        if titles == self._titles:
            return
        wanted = next(title for title in (self.tab, self.preferred_tab, titles[0]) if title in titles)
        if not self._titles and titles[0] == "Sweep":
            wanted = "Sweep"
        self._titles = titles
        with QSignalBlocker(self.tabs):
            while self.tabs.count():
                self.tabs.removeTab(0)
            for title in titles:
                self.tabs.addTab(title)
            self.tabs.setCurrentIndex(titles.index(wanted))
        self._show_current_tab()

    def _on_tab_clicked(self, index: int) -> None:
        """A view with a board or a tree takes the keys at once. Someone going through the tabs by key keeps them."""
        self._was_clicked = True
        # Otherwise the view that is hidden would pass the focus to some control of the next, and light it up.
        self.setFocus()
        if index == self.tabs.currentIndex():
            self._show_current_tab()

    def _on_tab_chosen(self) -> None:
        self.preferred_tab = self.tab
        self._show_current_tab()

    def _show_current_tab(self) -> None:
        assert self.state
        self._foot.setVisible(self.tab in WITH_CURSOR and self.state.record.kind != "sweep")
        if self.tab in self.views:
            self._open_view()
        else:
            self._stack.setCurrentWidget(self._loading)
            self.update()

    def _open_view(self) -> None:
        self._opening.stop()
        if (state := self.state) is None:
            return
        title = self.tab
        if "Curves" not in self.views:
            self._live.follow([state.run.id])
        if title not in self.views:
            self.views[title] = self._make_view(title, state)
            self._stack.addWidget(self.views[title])
        view = self.views[title]
        if title == "Curves":
            self._chart()
        elif title == "Compare":
            view.show_runs(self._compared)
        self._stack.setCurrentWidget(view)
        if self._was_clicked and view.focusProxy():
            view.setFocus()
        self._was_clicked = False
        request, self._request = self._request, None
        if request is not None and isinstance(view, RunView):
            view.handle(request)

    def _make_view(self, title: str, state: RunState) -> QWidget:
        if title == "Compare":
            view = view_class(title)(self._store.workspace, self)
            view.run_requested.connect(self.run_requested)
            return view
        return view_class(title)(self._live if title == "Curves" else state)

    def _on_records_changed(self, ids: list[str]) -> None:
        if (state := self.state) is None:
            return
        records = self._store.records
        if state.run.id in ids:
            state.set_record(records[state.run.id])
            # A script may hand over its model at any time.
            if state.record.kind == "tracked" and "Trees" not in self._titles:
                self._set_titles(tabs_of(state, compared=self._is_compared(state)))
        trials = (records[run_id] for run_id in ids if records[run_id].sweep == state.run.id)
        if any(trial.id not in self._compared or not trial.active for trial in trials):
            self._arrange()

    def _on_published(self, run_id: str, topic: str, content: bytes) -> None:
        if self.state and run_id == self.state.run.id:
            self.state.published.emit(topic, content)


def _live_then_best(record: RunRecord) -> tuple:
    sign = -1 if higher_is_better(record.headline) else 1
    return not record.active, record.score is None, sign * (record.score or 0)
