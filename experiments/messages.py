"""What a run's owner and its clients say to each other, as MessagePack."""

from typing import Literal

import msgspec

Order = Literal["watch", "pause", "resume", "start", "stop", "kill", "set"]


class Command(msgspec.Struct, tag=True):
    """From a client. The owner answers each with `Received`, and after `watch` sends all that happens."""

    order: Order
    values: dict[str, str] = {}
    """For `set`, settings as text."""


class Received(msgspec.Struct, tag=True):
    pass


class Points(msgspec.Struct, tag=True):
    """New rows of a block of the metric log. With no content, there were too many: read the disk."""

    block: int
    first: int
    cuts: int
    content: bytes


class Progress(msgspec.Struct, tag=True):
    """The run's record as JSON, fresher than the stored one."""

    record: bytes


class Published(msgspec.Struct, tag=True):
    """Something to show live and not keep, such as a game in progress."""

    topic: str
    content: bytes


News = Received | Points | Progress | Published

encode = msgspec.msgpack.encode


def decode_command(frame: bytes) -> Command | None:
    """None for garbage."""
    try:
        return msgspec.msgpack.decode(frame, type=Command)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def decode_news(frame: bytes) -> News | None:
    """None for garbage."""
    try:
        return msgspec.msgpack.decode(frame, type=News)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
