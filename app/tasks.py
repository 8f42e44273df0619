"""Work done off the GUI thread, with progress and cancelling."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from shiboken6 import isValid

from ..engines.errors import InputError

_THREAD_NAME = "sapwood-task"


class Cancelled(Exception):
    """Unwinds a function whose result is no longer wanted."""


class _Courier(QObject):
    """Carries calls to the GUI thread. It outlives every view, so a late thread can always emit on it."""

    sent = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.sent.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def _deliver(self, call: Callable[[], None]) -> None:
        call()


_courier = _Courier()


def _send(call: Callable[[], object]) -> None:
    # A thread may outlast even the courier as Python exits, and then nobody is listening.
    with suppress(RuntimeError):
        _courier.sent.emit(call)


class Task:
    """What a function is handed, to report its progress and learn that it was cancelled."""

    def __init__(self, report: Callable[["Task", float, str], None]) -> None:
        self.cancelled = False
        self._report = report

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def progress(self, fraction: float | None = None, text: str = "") -> None:
        """Say how far the work is (None if unknown). Raises Cancelled if it is no longer wanted."""
        self.check()
        _send(lambda: self._report(self, -1.0 if fraction is None else fraction, text))

    def deliver(self, receiver: Callable[[Any], object], value: Any) -> None:
        """Hand a partial result to `receiver` on the GUI thread, unless cancelled by then."""
        _send(lambda: self.cancelled or receiver(value))


def error_text(error: BaseException) -> str:
    """What to show for an exception: a user's mistake speaks for itself, a bug also gives its type."""
    return str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"


class Background(QObject):
    """Runs one function at a time in a thread. The latest request wins: earlier ones are cancelled, unheard.

    A function takes a Task and touches no widget. Its callbacks run on the GUI thread, and never after this
    object's parent has been deleted.
    """

    progressed = Signal(float, str)
    """The fraction done (negative if unknown), and what is being done."""
    failed = Signal(str)
    """Emitted for a request that has no `on_error`."""
    busy_changed = Signal(bool)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._running: Task | None = None
        self._waiting: Callable[[], None] | None = None
        self._wanted: list[Task] = []
        wanted = self._wanted
        self.destroyed.connect(lambda: _cancel_all(wanted))

    @property
    def busy(self) -> bool:
        return bool(self._wanted)

    def start(
        self,
        function: Callable[[Task], Any],
        on_done: Callable[[Any], object] | None = None,
        on_error: Callable[[Exception], object] | None = None,
    ) -> None:
        was_busy = self.busy
        _cancel_all(self._wanted)
        task = Task(self._report)
        self._wanted.append(task)

        def work() -> None:
            result = error = None
            try:
                result = function(task)
            except Exception as raised:
                error = raised
                if not isinstance(raised, Cancelled | InputError | OSError):
                    logging.getLogger(__name__).exception("A background task failed")
            _send(lambda: self._finish(task, result, error, on_done, on_error))

        def begin() -> None:
            self._running = task
            threading.Thread(target=work, name=_THREAD_NAME, daemon=True).start()

        if self._running:
            self._waiting = begin
        else:
            begin()
        if not was_busy:
            self.busy_changed.emit(True)

    def cancel(self) -> None:
        self._waiting = None
        if self.busy:
            _cancel_all(self._wanted)
            self.busy_changed.emit(False)

    def _report(self, task: Task, fraction: float, text: str) -> None:
        if not task.cancelled and isValid(self):
            self.progressed.emit(fraction, text)

    def _finish(
        self,
        task: Task,
        result: Any,
        error: Exception | None,
        on_done: Callable[[Any], object] | None,
        on_error: Callable[[Exception], object] | None,
    ) -> None:
        if not isValid(self):
            return
        begin, self._running, self._waiting = self._waiting, None, None
        if begin:
            begin()
        if task.cancelled:
            return
        self._wanted.clear()
        self.busy_changed.emit(False)
        if error is None:
            if on_done:
                on_done(result)
        elif on_error:
            on_error(error)
        else:
            self.failed.emit(error_text(error))


def wait_for_tasks(seconds: float) -> bool:
    """Give the tasks at work some time to end, and say whether they all did."""
    deadline = time.monotonic() + seconds
    working = [thread for thread in threading.enumerate() if thread.name == _THREAD_NAME]
    for thread in working:
        thread.join(max(0, deadline - time.monotonic()))
    return not any(thread.is_alive() for thread in working)


def _cancel_all(tasks: list[Task]) -> None:
    while tasks:
        tasks.pop().cancelled = True
