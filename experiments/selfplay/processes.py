"""The actor processes on the learner's own machine, replaced when they die."""

import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import msgspec

from ...engines.errors import InputError
from ...engines.selfplay.presets import Plan
from ..sockets import Address

_MOST_DEATHS, _WITHIN_SECONDS = 5, 120
"""More deaths than this for each actor, and something is wrong that another actor will not put right."""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class ActorProcesses:
    def __init__(self, address: Address, plan: Plan, say: Callable[[str], object]) -> None:
        self._greeting = msgspec.json.encode((address, plan)) + b"\n"
        self._say = say
        self._processes: list[subprocess.Popen[bytes]] = []
        self._deaths: deque[float] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            _end(process)

    def grow_to(self, count: int) -> None:
        self._processes += [self._start() for _ in range(count - len(self._processes))]

    def tend(self) -> None:
        for index, process in enumerate(self._processes):
            if (status := process.poll()) is None:
                continue
            _end(process)
            self._deaths.append(time.monotonic())
            while self._deaths[0] < self._deaths[-1] - _WITHIN_SECONDS:
                self._deaths.popleft()
            if len(self._deaths) > _MOST_DEATHS * len(self._processes):
                raise InputError(
                    f"Actors keep ending, the last with status {status}. The log has what they said."
                )
            self._say(f"An actor ended with status {status}. Another takes its place.")
            self._processes[index] = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.actor"],
            bufsize=0,
            stdin=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert process.stdin
        with suppress(OSError):
            process.stdin.write(self._greeting)
        return process


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()
