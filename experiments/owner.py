"""Owning a run: holding its lock, writing its record and metrics, and answering its socket."""

import errno
import socket
import threading
import time
import traceback
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from types import TracebackType
from typing import Any, Self

import msgspec
import zmq

from ..engines.errors import InputError
from ..engines.files import write_whole
from .broadcast import Broadcaster
from .environment import UsageMeter, describe_environment, usable_cores
from .locks import try_lock
from .messages import Command, Progress, Published
from .metric_log import MetricWriter
from .pace import Paced
from .record import Status, encode_record
from .run import Run
from .sockets import forget_address, publish_address

_WATCHED_MS, _BUSY_MS, _UNWATCHED_MS = 15, 100, 250
"""How often the thread looks for news. Looking, not being woken, is what keeps `log` to one system call."""
_RESERVE_BYTES = 1 << 17
_MOST_NOTICES = 20


class Stopped(BaseException):
    """The user stopped the run. Like KeyboardInterrupt, it passes through `except Exception`."""


class Owner:
    """A context manager. How its block ends decides whether the run is finished, stopped or failed."""

    def __init__(self, run: Run) -> None:
        lock = try_lock(run.folder / "owner.lock", seconds=5)
        if lock is None:
            raise InputError(f"Run {run.id} is already being run by another process.")
        self.run = run
        self._lock = lock
        self._record = run.edit(launched=None, message="")
        self._unstored: dict[str, Any] = {}
        self._store_lock = threading.RLock()
        self._writer = MetricWriter(run.folder / "metrics")
        self._usage = MetricWriter(run.folder / "usage")
        self._meter = UsageMeter()
        self._summarised: list[int] = list(self._writer.rows)
        self._published: dict[str, bytes] = {}
        self._told = b""
        self._seconds, self._running_since = self._record.seconds, None
        self.step = self._record.step

        self._interrupted = False
        """Set whenever `attend` has something to do."""
        self._stop_asked = self._pause_asked = self._start_asked = False
        self._changes: deque[dict[str, str]] = deque()
        self._asked = threading.Event()

        # Freed when the disk fills, to make room for saying so.
        with suppress(OSError):
            write_whole(run.folder / "reserve", bytes(_RESERVE_BYTES), sync=False)
        self._broadcaster = Broadcaster(self._writer)
        publish_address(run.folder, self._broadcaster.listener.address)
        self._closing, self._close = socket.socketpair()
        self._thread = threading.Thread(target=self._serve, name="sapwood-owner", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, trace: TracebackType | None) -> bool:
        (self.run.folder / "reserve").unlink(missing_ok=True)
        if error is None or (isinstance(error, SystemExit) and not error.code):
            self.end("stopped" if self._stop_asked and self._record.progress < 1 else "finished")
        elif isinstance(error, Stopped | KeyboardInterrupt):
            self.end("stopped")
        else:
            message = _explain(error)
            self.write_log(
                message if isinstance(error, InputError) else "".join(traceback.format_exception(error))
            )
            self.end("failed", message)
        return isinstance(error, Stopped)

    def log(self, values: Mapping[str, float], step: int, fold: int | None = None) -> None:
        self._writer.log(values, step, fold)

    def update(self, **fields: Any) -> None:
        """Change the record. Watchers see it at once, and the disk within a second."""
        with self._store_lock:
            for key, value in fields.items():
                setattr(self._record, key, value)
            self._unstored.update(fields)

    def inform(self, **info: Any) -> None:
        """Add to the record's `info`, on disk at once."""
        self._store(info)

    def activity(self, text: str) -> None:
        """Say what is going on until the next step."""
        self.update(activity=text)

    def note(self, text: str) -> None:
        """Tell the user something, in the log and on screen."""
        self.write_log(text)
        if text not in self._record.notices:
            self.update(notices=(*self._record.notices, text)[-_MOST_NOTICES:])

    def write_log(self, text: str) -> None:
        with suppress(OSError), self.run.log_path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{time.strftime('%H:%M:%S')}  {text.rstrip()}\n")

    def publish(self, topic: str, content: bytes) -> None:
        """Show watchers something that is not kept. Only a topic's newest content is sure to be sent."""
        self._published[topic] = content

    @property
    def watched(self) -> bool:
        return bool(self._broadcaster.watchers)

    @property
    def seconds(self) -> float:
        """Time spent running."""
        since = self._running_since
        return self._seconds + (0 if since is None else time.monotonic() - since)

    def set_status(self, status: Status) -> None:
        self._seconds = self.seconds
        self._running_since = time.monotonic() if status == "running" else None
        self.update(status=status, activity="", seconds_left=None)
        self._store()

    def attend(self) -> None:
        """Obey the user: wait here while paused, and raise `Stopped` if asked to stop."""
        while self._interrupted:
            self._interrupted = False
            self.take_changes()
            if self._stop_asked:
                self._interrupted = True
                raise Stopped
            if self._pause_asked:
                self._pause()

    def take_changes(self) -> None:
        """Apply the settings that the user has sent. Only a launched run has any to change."""
        self._changes.clear()

    def request_stop(self) -> None:
        self._stop_asked = self._interrupted = True

    def end(self, status: Status, message: str = "") -> None:
        """Record how the run ended and give it up."""
        if not self._lock.is_locked:
            return
        self._close.send(b"\0")
        self._thread.join()
        try:
            (self.run.folder / "reserve").unlink(missing_ok=True)
            with suppress(OSError):
                self._write_environment()
            self.update(message=message or self._record.message, cpu=0.0, memory=0)
            if status == "finished":
                self.update(progress=1.0)
            forget_address(self.run.folder)
            self.set_status(status)
            self._tell()
        finally:
            self._lock.release()
            self._broadcaster.listener.close()
            for resource in (self._writer, self._usage, self._close, self._closing):
                resource.close()

    def _pause(self) -> None:
        self.set_status("paused")
        self._wait_while_paused()
        self.set_status("running")

    def _wait_while_paused(self) -> None:
        while self._pause_asked and not self._stop_asked:
            self._sleep(0.5)
            self.take_changes()

    def _sleep(self, seconds: float) -> None:
        """Sleep, but no longer than until the next command."""
        self._asked.wait(seconds)
        self._asked.clear()

    def _obey(self, command: Command) -> None:
        match command.order:
            case "watch":
                self._told = b""
                return
            case "stop" | "kill":
                self._stop_asked = True
            case "pause" | "resume":
                self._pause_asked = command.order == "pause"
            case "start":
                self._start_asked = True
            case "set":
                self._changes.append(command.values)
        self._interrupted = True
        self._asked.set()

    def _serve(self) -> None:
        poller = zmq.Poller()
        poller.register(self._broadcaster.listener.socket, zmq.POLLIN)
        poller.register(self._closing.fileno(), zmq.POLLIN)
        chores = [Paced(self._store, 0.5), Paced(self._sample_usage, 2), Paced(self._write_environment, 2)]
        while self._closing.fileno() not in dict(poller.poll(self._look_ms())):
            for command in self._broadcaster.commands():
                self._obey(command)
            # A full disk is for the training thread to meet and report; this one must go on answering.
            with suppress(OSError, InputError):
                self._tell()
                for chore in chores:
                    chore()

    def _look_ms(self) -> int:
        """A run that holds every core tells less often, as its watchers' time would be taken from training."""
        if not self.watched:
            return _UNWATCHED_MS
        return _BUSY_MS if self._record.threads >= usable_cores() else _WATCHED_MS

    def _tell(self) -> None:
        if not self.watched:
            return
        self._broadcaster.tell_new_points()
        while self._published:
            self._broadcaster.tell(Published(*self._published.popitem()))
        self._record.step = self.step
        if (content := encode_record(self._record)) != self._told:
            self._told = content
            self._broadcaster.tell(Progress(content))

    def _store(self, info: Mapping[str, Any] | None = None) -> None:
        with self._store_lock:
            if (rows := list(self._writer.rows)) != self._summarised or self._record.status != "running":
                self._summarised = rows
                if any(rows):
                    self._summarise()
            if not (self._unstored or info or self._running_since):
                return
            self.update(step=self.step, seconds=round(self.seconds, 3))
            with self.run.editing() as record:
                for key, value in self._unstored.items():
                    setattr(record, key, value)
                record.info.update(info or {})
            self._record, self._unstored = record, {}

    def _summarise(self) -> None:
        if (summaries := self.run.metrics().summaries()) != self._record.metrics:
            self.update(metrics=summaries)

    def _sample_usage(self) -> None:
        if self._record.status != "queued":
            cpu, memory = self._meter.sample()
            self.update(cpu=cpu, memory=memory)
            if self._running_since:
                self._usage.log({"cpu": cpu, "memory": memory}, round(self.seconds))

    def _write_environment(self) -> None:
        path = self.run.folder / "environment.json"
        if not path.exists():
            write_whole(path, msgspec.json.encode(describe_environment()), sync=False)


def _explain(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space and resume: the last checkpoint is intact."
    return f"{type(error).__name__}: {error}"
