"""A client's end of a run's socket."""

import time
from contextlib import suppress

import zmq

from ..engines.errors import InputError
from .messages import Command, News, Order, Received, decode_news, encode
from .run import Run
from .sockets import Address, connect, read_address


class Watcher:
    """A DEALER socket to a run's owner. Use it from one thread."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._socket = connect(address)

    def fileno(self) -> int:
        """Signals, once, that news may be waiting: call `receive` after each signal."""
        return int(self._socket.getsockopt(zmq.FD))

    def send(self, order: Order, values: dict[str, str] | None = None) -> None:
        with suppress(zmq.Again):
            self._socket.send(encode(Command(order, values or {})), zmq.NOBLOCK)

    def receive(self, seconds: float = 0) -> list[News]:
        """All the news that has come, waiting up to `seconds` for the first."""
        news = []
        while self._socket.poll(0 if news else round(seconds * 1000)):
            news.append(decode_news(self._socket.recv()))
        return [item for item in news if item is not None]

    def close(self) -> None:
        self._socket.close()


def command(run: Run, order: Order, values: dict[str, str] | None = None, seconds: float = 30) -> bool:
    """Give a run's owner an order and wait until it has it. False if the run ended first."""
    deadline = time.monotonic() + seconds
    watcher = None
    try:
        while run.record.active:
            if time.monotonic() > deadline:
                raise InputError(f"Run {run.id} has not answered for {seconds} s.")
            address = read_address(run.folder)
            if address and (watcher is None or watcher.address != address):
                if watcher:
                    watcher.close()
                watcher = Watcher(address)
                watcher.send(order, values)
            if watcher is None:
                time.sleep(0.02)
            elif any(isinstance(item, Received) for item in watcher.receive(0.1)):
                return True
        return False
    finally:
        if watcher:
            watcher.close()
