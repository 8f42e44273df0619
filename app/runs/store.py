"""The workspace's records, kept current for the whole window."""

from collections.abc import Iterable

from PySide6.QtCore import QObject, QTimer, Signal

from ...experiments.record import RunRecord
from ...experiments.workspace import Workspace
from ..tasks import Background, error_text

_LIVE_MS, _IDLE_MS = 500, 1000


class RunStore(QObject):
    changed = Signal(list)
    """The ids of records that changed."""
    listing_changed = Signal()
    """Runs came, went, or moved to or from the trash."""
    ended = Signal(RunRecord)
    outdated = Signal(str)
    """A followed run changed on disk."""
    failed = Signal(str)

    def __init__(self, workspace: Workspace, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.workspace = workspace
        self.records: dict[str, RunRecord] = {}
        self.active: dict[str, RunRecord] = {}
        self.followed: set[str] = set()
        """Runs whose records come through `put` from their sockets, which are fresher than the catalogue."""
        self.loaded = False
        self._revision = 0
        self._again = False
        self._reading = Background(self)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.poll)

    def poll(self) -> None:
        """Look for changes now."""
        if self._reading.busy:
            self._again = True
            return
        since, workspace = self._revision, self.workspace
        self._reading.start(
            lambda task: workspace.changes(since), lambda found: self._take(since, *found), self._on_failure
        )

    def reload(self) -> None:
        """Read everything afresh, which alone shows that a run was deleted for good."""
        self._reading.cancel()
        self._revision = 0
        self.poll()

    def put(self, records: Iterable[RunRecord]) -> None:
        changed, ended, listed = [], [], False
        for record in records:
            before = self.records.get(record.id)
            if record == before:
                continue
            self.records[record.id] = record
            changed.append(record.id)
            listed |= before is None or before.trashed != record.trashed
            if record.active:
                self.active[record.id] = record
            elif self.active.pop(record.id, None):
                ended.append(record)
        if listed:
            self.listing_changed.emit()
        if changed:
            self.changed.emit(changed)
        for record in ended:
            self.ended.emit(record)

    def queue(self) -> list[str]:
        """The ids of the runs that wait for cores, next first."""
        waiting = [
            record for record in self.active.values() if record.status == "queued" and not record.sweep
        ]
        return [record.id for record in sorted(waiting, key=lambda record: (record.turn, record.id))]

    def close(self) -> None:
        self._reading.cancel()
        self._timer.stop()

    def _take(self, since: int, revision: int, records: list[RunRecord]) -> None:
        self._revision = revision
        gone = set() if since else self.records.keys() - {record.id for record in records}
        for run_id in gone:
            del self.records[run_id]
            self.active.pop(run_id, None)
        first, self.loaded = not self.loaded, True
        followed = [record.id for record in records if record.id in self.followed]
        self.put(record for record in records if record.id not in followed)
        for run_id in followed:
            self.outdated.emit(run_id)
        if gone or (first and not records):
            self.listing_changed.emit()
        self._poll_later()

    def _on_failure(self, error: Exception) -> None:
        self.failed.emit(error_text(error))
        self._poll_later()

    def _poll_later(self) -> None:
        self._timer.start(0 if self._again else _LIVE_MS if self.active else _IDLE_MS)
        self._again = False
