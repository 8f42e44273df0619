"""The learner's end of the transport. A thread answers actors, so that they play on whatever the learner does."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import msgspec
import zmq

from ...engines.errors import InputError
from ...engines.selfplay.checkpoint import Checkpoint
from ...engines.selfplay.harvest import Harvest
from ...engines.selfplay.records import Games
from ..sockets import Listener
from .protocol import Orders, Report

BACKLOG_BYTES = 64 << 20
_SILENCE_SECONDS = 10
"""An actor that has not reported for this long is no longer counted."""


@dataclass
class _Member:
    number: int
    heard: float = 0.0


class Hub:
    """Actors may join and leave at any time. `host` opens it to other machines, over TCP with CURVE."""

    def __init__(
        self, seed: int, host: str | None = None, show: Callable[[bytes], object] | None = None
    ) -> None:
        self.duty = 1.0
        self.gpu = False
        self.reports = 0
        self.tend: Callable[[], object] = lambda: None
        """Called by `collect`, to replace actors that have died."""
        self._seed, self._show = seed, show
        self._listener = Listener(host, most_bytes=BACKLOG_BYTES, backlog=16)
        self.address = self._listener.address
        self._news = threading.Condition()
        self._orders = Orders()
        self._members: dict[bytes, _Member] = {}
        self._joined = self._backlog_bytes = 0
        self._backlog: deque[tuple[Games, int]] = deque()
        self._harvest = Harvest()
        self._failure: Exception | None = None
        self._closing = False
        self._thread = threading.Thread(target=self._serve, name="sapwood-hub", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._thread.join()
        for identity in self._members:
            self._listener.socket.send_multipart([identity, msgspec.msgpack.encode(Orders(leave=True))])
        self._listener.close()

    @property
    def count(self) -> int:
        with self._news:
            return len(self._members)

    def publish(self, checkpoint: Checkpoint, resign_below: float) -> None:
        orders = Orders(version=checkpoint.step, weights=checkpoint.to_bytes(), resign_below=resign_below)
        with self._news:
            self._orders = orders

    def collect(self, patience: float) -> Harvest:
        self.tend()
        with self._news:
            if patience and not self._backlog:
                self._news.wait(patience)
            if self._failure:
                raise self._failure
            harvest, self._harvest = self._harvest, Harvest()
            harvest.games = [games for games, _ in self._backlog]
            self._backlog.clear()
            self._backlog_bytes = 0
        return harvest

    def _serve(self) -> None:
        socket = self._listener.socket
        try:
            while not self._closing:
                if socket.poll(50, zmq.POLLIN):
                    identity, content = socket.recv_multipart()
                    orders = self._answer(identity, msgspec.msgpack.decode(content, type=Report))
                    socket.send_multipart([identity, msgspec.msgpack.encode(orders)])
                with self._news:
                    since = time.monotonic() - _SILENCE_SECONDS
                    self._members = {name: each for name, each in self._members.items() if each.heard > since}
        except Exception as error:
            self._failure = error

    def _answer(self, identity: bytes, report: Report) -> Orders:
        arrivals = [(Games.from_bytes(content), len(content)) for content in report.games]
        with self._news:
            if identity not in self._members:
                self._members[identity] = _Member(self._joined)
                self._joined += 1
            member = self._members[identity]
            member.heard = time.monotonic()
            self.reports += 1
            if report.mistake:
                self._failure = InputError(report.mistake)
            if report.featured and self._show and member is max(self._members.values(), key=_seniority):
                self._show(report.featured)
            self._harvest.simulations += report.simulations
            self._harvest.evaluations += report.evaluations
            self._backlog += arrivals
            self._backlog_bytes += sum(size for _, size in arrivals)
            while self._backlog_bytes > BACKLOG_BYTES:
                games, size = self._backlog.popleft()
                self._backlog_bytes -= size
                self._harvest.dropped += len(games)
            self._news.notify()
            orders = self._orders
        return msgspec.structs.replace(
            orders,
            duty=self.duty,
            weights=b"" if report.version == orders.version else orders.weights,
            gpu=self.gpu,
            seed=(self._seed, max(0, orders.version), member.number),
        )


def _seniority(member: _Member) -> tuple[bool, int]:
    """The featured game comes from the first actor to have joined that is still reporting."""
    return member.heard > time.monotonic() - 1, -member.number
