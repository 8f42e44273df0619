"""A run as a client sees it: the stored record and metrics, kept current from its socket."""

from dataclasses import dataclass, field

import msgspec

from .link import Watcher
from .messages import Points, Progress, Published, Received
from .record import decode_record
from .run import Run
from .sockets import read_address


@dataclass
class Update:
    """What changed in a feed."""

    points: bool = False
    record: bool = False
    published: dict[str, bytes] = field(default_factory=dict)
    """The newest content of each topic."""


class RunFeed:
    """Call `receive` when `fileno()` signals or on a short timer, and `sync` a few times a second while live."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.record = run.record
        self.metrics = run.metrics()
        self.messages = 0
        """How many batches of points have come over the socket."""
        self._watcher: Watcher | None = None
        self._attach()

    def fileno(self) -> int | None:
        """None while there is no owner to listen to. It may change with each `sync`."""
        return self._watcher.fileno() if self._watcher else None

    def receive(self, seconds: float = 0) -> Update:
        """Take in what the socket holds, waiting up to `seconds` for it."""
        update = Update()
        for news in self._watcher.receive(seconds) if self._watcher else ():
            if isinstance(news, Points):
                self.metrics.accept(news.block, news.first, news.cuts, news.content)
                self.messages += 1
                update.points = True
            elif isinstance(news, Received):
                # The owner sends only what is logged from now on.
                update.points |= self.metrics.refresh()
            elif isinstance(news, Published):
                update.published[news.topic] = news.content
            elif isinstance(news, Progress):
                try:
                    self.record, update.record = decode_record(news.record), True
                except msgspec.DecodeError:
                    continue
        return update

    def sync(self) -> Update:
        """Check the folder for what no socket tells: a crash, a resume, another client's edit."""
        update = self.receive()
        stored = self.run.record
        if (
            self._watcher
            and stored.status == self.record.status == "running"
            and stored.step <= self.record.step
        ):
            for key in ("step", "progress", "seconds", "seconds_left", "activity"):
                setattr(stored, key, getattr(self.record, key))
        update.record |= stored != self.record
        self.record = stored
        self._attach()
        if self._watcher is None:
            update.points |= self.metrics.refresh()
        return update

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
            self._watcher = None

    def _attach(self) -> None:
        address = read_address(self.run.folder) if self.record.active else None
        if self._watcher and self._watcher.address != address:
            self.close()
        if address and self._watcher is None:
            self._watcher = Watcher(address)
            self._watcher.send("watch")
            # zmq's descriptor signals only once the socket has been found empty.
            self.receive()
