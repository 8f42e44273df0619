"""The sockets of the runs on screen, joined to Qt's event loop."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QSocketNotifier, QTimer, Signal

from ...engines.errors import InputError
from ...experiments.environment import usable_cores
from ...experiments.record import RunRecord
from .store import RunStore

if TYPE_CHECKING:
    from ...experiments.feed import RunFeed, Update

_ATTACH_MS = 40
"""How often to look for the socket of a run that is starting."""
_RECORD_MS = {False: 100, True: 300}
"""How often text about a run may change, by whether training needs every core."""


class LiveRuns(QObject):
    points_arrived = Signal(str)
    record_arrived = Signal(RunRecord)
    published = Signal(str, str, bytes)
    """A run's id, a topic and its content."""

    def __init__(self, store: RunStore) -> None:
        super().__init__(store)
        self.feeds: dict[str, RunFeed] = {}
        self.problems: dict[str, str] = {}
        """Why a run that was asked for has no feed."""
        self._store = store
        self._notifiers: dict[str, QSocketNotifier] = {}
        self._untold: set[str] = set()
        self._telling = QTimer(self, singleShot=True)
        self._telling.timeout.connect(self._tell_records)
        self._attaching = QTimer(self, singleShot=True, interval=_ATTACH_MS)
        self._attaching.timeout.connect(self._attach_starting)
        store.outdated.connect(self.sync)

    @property
    def cores_are_busy(self) -> bool:
        running = (record for record in self._store.active.values() if record.status == "running")
        return sum(record.threads for record in running) >= usable_cores()

    def follow(self, ids: Iterable[str]) -> None:
        """Listen to exactly these runs."""
        wanted = dict.fromkeys(ids)
        for run_id in self.feeds.keys() - wanted.keys():
            self._stop_listening(run_id)
            self.feeds.pop(run_id).close()
        self.problems.clear()
        for run_id in wanted.keys() - self.feeds.keys():
            from ...experiments.feed import RunFeed

            try:
                self.feeds[run_id] = RunFeed(self._store.workspace.run(run_id))
            except (InputError, OSError) as error:
                self.problems[run_id] = str(error)
                continue
            self._listen(run_id)
            self._tell_soon(run_id)
        self._store.followed = set(self.feeds)

    def sync(self, run_id: str) -> None:
        """Catch up with a run's folder, and with a socket that has come or gone."""
        if feed := self.feeds.get(run_id):
            self._stop_listening(run_id)
            update = feed.sync()
            self._listen(run_id)
            # Points that came while attaching are in no update.
            update.points = True
            self._announce(run_id, update)

    def close(self) -> None:
        self.follow(())
        self._telling.stop()
        self._attaching.stop()

    def _listen(self, run_id: str) -> None:
        feed = self.feeds[run_id]
        if (descriptor := feed.fileno()) is not None:
            notifier = self._notifiers[run_id] = QSocketNotifier(descriptor, QSocketNotifier.Type.Read, self)
            notifier.activated.connect(lambda: self._announce(run_id, feed.receive()))
        elif feed.record.active and not feed.record.sweep:
            self._attaching.start()

    def _stop_listening(self, run_id: str) -> None:
        if notifier := self._notifiers.pop(run_id, None):
            notifier.setEnabled(False)
            notifier.deleteLater()

    def _attach_starting(self) -> None:
        for run_id in [run_id for run_id in self.feeds if run_id not in self._notifiers]:
            if self.feeds[run_id].record.active:
                self.sync(run_id)

    def _announce(self, run_id: str, update: Update) -> None:
        if update.points:
            self.points_arrived.emit(run_id)
        for topic, content in update.published.items():
            self.published.emit(run_id, topic, content)
        if update.record:
            self._tell_soon(run_id)

    def _tell_soon(self, run_id: str) -> None:
        self._untold.add(run_id)
        if not self._telling.isActive():
            self._telling.start(_RECORD_MS[self.cores_are_busy])

    def _tell_records(self) -> None:
        records = [self.feeds[run_id].record for run_id in self._untold if run_id in self.feeds]
        self._untold.clear()
        self._store.put(records)
        for record in records:
            self.record_arrived.emit(record)
