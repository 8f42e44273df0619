"""What the views of one run share: its latest record, its cursor and what its worker publishes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

if TYPE_CHECKING:
    from ..experiments.record import RunRecord
    from ..experiments.run import Run


class RunState(QObject):
    """One run as the window shows it. The window keeps it current; a test calls `set_record` or `reload`."""

    record_changed = Signal()
    cursor_moved = Signal()
    """The cursor's step changed: the user moved it, or it followed a new step."""
    published = Signal(str, bytes)
    """A topic and its content, from `RunContext.publish`."""
    table_linked = Signal()
    """The run was given a table, or found one that had moved."""
    tab_requested = Signal(str, object)
    run_requested = Signal(str)

    def __init__(self, run: Run, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.run = run
        self.record: RunRecord = run.record
        self.pinned: int | None = None
        """Where the user put the cursor, or None while it follows the run. This is what `model_at` takes."""

    @property
    def following(self) -> bool:
        return self.pinned is None

    @property
    def cursor(self) -> int:
        """The step under the cursor."""
        return self.record.step if self.pinned is None else min(self.pinned, self.record.step)

    def move_cursor(self, step: int | None) -> None:
        """Put the cursor on a step, or with None let it follow the newest again."""
        if step is not None:
            step = max(0, min(step, self.record.step))
        if step != self.pinned:
            self.pinned = step
            self.cursor_moved.emit()

    def set_record(self, record: RunRecord) -> None:
        if record == self.record:
            return
        before = self.cursor
        self.record = record
        self.record_changed.emit()
        if self.cursor != before:
            self.cursor_moved.emit()

    def reload(self) -> None:
        self.set_record(self.run.record)

    def show_tab(self, name: str, request: Any = None) -> None:
        """Open the tab with this title, such as "Trees", and pass `request` to its view's `handle`."""
        self.tab_requested.emit(name, request)

    def show_run(self, run_id: str) -> None:
        """Have the window select another run."""
        self.run_requested.emit(run_id)
