"""The owner's end of a run's socket: live records out, commands in. A slow client misses news and slows nothing."""

from collections.abc import Iterator

import zmq

from .messages import Command, News, Points, Received, decode_command, encode
from .metric_log import MetricWriter, rows_path
from .sockets import Listener

_MOST_BYTES_A_MESSAGE = 1 << 16


class Broadcaster:
    """Use it from one thread."""

    def __init__(self, writer: MetricWriter) -> None:
        self.listener = Listener(backlog=200)
        self.listener.socket.router_mandatory = True
        self.watchers: set[bytes] = set()
        self._writer = writer
        self._sent: list[int] = []

    def commands(self) -> Iterator[Command]:
        """The commands that are waiting. Each is acknowledged once the caller has dealt with it."""
        socket = self.listener.socket
        for _ in range(100):
            if not socket.poll(0):
                return
            client, *frames = socket.recv_multipart()
            if len(frames) == 1 and (command := decode_command(frames[0])):
                if command.order == "watch":
                    if not self.watchers:
                        self._sent = list(self._writer.rows)
                    self.watchers.add(client)
                yield command
                self._send(client, encode(Received()))

    def tell(self, news: News) -> None:
        frame = encode(news)
        for client in list(self.watchers):
            self._send(client, frame)

    def tell_new_points(self) -> None:
        counts = list(self._writer.rows)
        for number, count in enumerate(counts):
            first = self._sent[number] if number < len(self._sent) else 0
            if count > first:
                block = self._writer.index.blocks[number]
                size, content = (count - first) * block.row_size, b""
                if size <= _MOST_BYTES_A_MESSAGE:
                    with rows_path(self._writer.folder, number).open("rb", buffering=0) as file:
                        file.seek(first * block.row_size)
                        content = file.read(size)
                self.tell(Points(number, first, len(block.cuts), content))
        self._sent = counts

    def _send(self, client: bytes, frame: bytes) -> None:
        try:
            self.listener.socket.send_multipart([client, frame], zmq.NOBLOCK)
        except zmq.Again:
            pass
        except zmq.ZMQError:
            self.watchers.discard(client)
