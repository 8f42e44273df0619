"""The base of every tab that shows a run."""

import time
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedLayout, QWidget

from .run_state import RunState
from .tasks import Background, Task, error_text
from .widgets.placeholder import Placeholder
from .widgets.progress_bar import ProgressBar


class RunView(QWidget):
    """A subclass lays its widgets out in `self.content` and overrides `refresh`.

    `refresh` is called only while the view is visible: when first shown, at once when the user moves the
    cursor or the run's status changes, and at a gentle pace while the cursor follows a live run.
    """

    live_interval = 1.0
    """The least seconds between refreshes that follow a live run. Slow loads stretch it."""

    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.state = state
        self.content = QWidget()
        self.placeholder = Placeholder()
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.content)
        self._pages.addWidget(self.placeholder)
        self.background = Background(self)
        self.background.progressed.connect(self.placeholder.set_progress)
        self.background.busy_changed.connect(self._on_busy_changed)

        self._stale = True
        self._loaded = False
        self._seen = (state.pinned, state.record.status)
        self._refreshed_at = self._next_live_refresh = 0.0
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._refresh_now)
        self._slow = QTimer(self, singleShot=True, interval=200)
        self._slow.timeout.connect(self._show_busy_bar)
        self._busy_bar = ProgressBar(self)
        state.cursor_moved.connect(self._on_cursor_moved)
        state.record_changed.connect(self._on_record_changed)

    def refresh(self) -> None:
        """Bring the view up to date with `state`, usually by calling `load`."""

    def handle(self, request: Any) -> None:
        """Act on what another tab passed to `RunState.show_tab`."""

    def shutdown(self) -> None:
        """Called before the view is deleted. A view that owns threads or processes extends it to end them."""
        self._timer.stop()
        self.background.cancel()

    def invalidate(self) -> None:
        """Refresh now, or when next shown."""
        self._stale = True
        if self.isVisible():
            self._timer.start(0)

    def load(
        self, function: Callable[[Task], Any], on_done: Callable[[Any], object], text: str = "Loading…"
    ) -> None:
        """Run `function` off the GUI thread, then show the content and call `on_done` with the result.

        What was loaded before stays on screen meanwhile. `on_done` may call `show_empty` instead of drawing.
        """

        def done(result: Any) -> None:
            self._loaded = True
            self.show_content()
            on_done(result)

        def failed(error: Exception) -> None:
            self._loaded = True
            if self.state.record.step == 0 and self.state.record.status in ("queued", "running", "paused"):
                self.show_empty("Nothing to show yet", "This view fills in once the run has a model.")
            else:
                self.show_error(error_text(error))

        if not self._loaded:
            self.show_loading(text)
        self.background.start(function, done, failed)

    def show_content(self) -> None:
        self._pages.setCurrentWidget(self.content)

    def show_empty(
        self, title: str, detail: str = "", action: tuple[str, Callable[[], object]] | None = None
    ) -> None:
        self.placeholder.show_empty(title, detail, action)
        self._pages.setCurrentWidget(self.placeholder)

    def show_loading(self, text: str = "Loading…") -> None:
        self.placeholder.show_loading(text)
        self._pages.setCurrentWidget(self.placeholder)

    def show_error(self, message: str, action: tuple[str, Callable[[], object]] | None = None) -> None:
        self.placeholder.show_error(message, action or ("Try again", self._retry))
        self._pages.setCurrentWidget(self.placeholder)

    @property
    def showing_content(self) -> bool:
        return self._pages.currentWidget() is self.content

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._stale:
            self._timer.start(0)

    def _retry(self) -> None:
        self._loaded = False
        self.invalidate()

    def _on_record_changed(self) -> None:
        if self.state.record.status != self._seen[1]:
            self.invalidate()

    def _on_cursor_moved(self) -> None:
        if self.state.pinned != self._seen[0]:
            self.invalidate()
        else:
            self._stale = True
            self._follow()

    def _follow(self) -> None:
        # A load in flight is left to finish: a fast run would otherwise cancel every one.
        if self._stale and self.isVisible() and not self.background.busy and not self._timer.isActive():
            self._timer.start(max(0, round(1000 * (self._next_live_refresh - time.monotonic()))))

    def _refresh_now(self) -> None:
        if not self.isVisible():
            return
        self._stale = False
        self._seen = (self.state.pinned, self.state.record.status)
        self._refreshed_at = time.monotonic()
        self._next_live_refresh = self._refreshed_at + self.live_interval
        self.refresh()

    def _on_busy_changed(self, busy: bool) -> None:
        if busy:
            self._slow.start()
            return
        self._slow.stop()
        self._busy_bar.hide()
        # Following may take a third of the time at most, and leaves the rest to training.
        now = time.monotonic()
        self._next_live_refresh = max(self._next_live_refresh, now + min(2 * (now - self._refreshed_at), 5.0))
        self._follow()

    def _show_busy_bar(self) -> None:
        if self.showing_content:
            self._busy_bar.setGeometry(0, 0, self.width(), 2)
            self._busy_bar.show()
            self._busy_bar.raise_()
