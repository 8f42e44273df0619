"""The controller's side of the Go Text Protocol: start a program and send it commands."""

import os
import queue
import shlex
import subprocess
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Self

from ...engines.errors import InputError


class GtpRefusal(InputError):
    """The program answered a command with an error."""


class GtpClient:
    """A GTP program in a child process. No shell reads `command`."""

    def __init__(self, command: str | Sequence[str], *, patience: float = 600) -> None:
        """`patience` is the most seconds to wait for any line of an answer."""
        try:
            words = shlex.split(command, posix=os.name != "nt") if isinstance(command, str) else list(command)
            self._process = subprocess.Popen(
                words or [""],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            )
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot start the GTP program {command!r}: {error}") from error
        self.program = os.path.basename(words[0])
        self._patience = patience
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._complaints: deque[str] = deque(maxlen=3)
        self._readers = [
            threading.Thread(target=self._read_answers, args=[self._process.stdout], daemon=True),
            threading.Thread(target=self._read_complaints, args=[self._process.stderr], daemon=True),
        ]
        for reader in self._readers:
            reader.start()

    def ask(self, command: str) -> str:
        """The answer's text, without its leading `=`."""
        assert self._process.stdin
        # A program that has ended is reported below, with what it said.
        with suppress(OSError):
            self._process.stdin.write(command + "\n")
            self._process.stdin.flush()
        # Some programs print a banner before their first answer.
        while not (first := self._next_line(command)).startswith(("=", "?")):
            pass
        lines = [first[1:]]
        while line := self._next_line(command):
            lines.append(line)
        text = "\n".join(lines).strip()
        if first[0] == "?":
            raise GtpRefusal(f"{self.program} refused {command!r}: {text}")
        return text

    def close(self) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError), self._process.stdin as commands:
            commands.write("quit\n")
        try:
            self._process.wait(2)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _next_line(self, command: str) -> str:
        try:
            line = self._lines.get(timeout=self._patience)
        except queue.Empty:
            raise InputError(
                f"{self.program} did not answer {command!r} within {self._patience:g} s. "
                "Check that its command line puts it in GTP mode."
            ) from None
        if line is None:
            self._lines.put(None)
            self._readers[1].join(1)
            said = "".join(self._complaints).strip()
            raise InputError(f"{self.program} ended without answering {command!r}. {said}".strip())
        return line.rstrip()

    def _read_answers(self, stream: IO[str]) -> None:
        with stream:
            for line in stream:
                self._lines.put(line)
        self._lines.put(None)

    def _read_complaints(self, stream: IO[str]) -> None:
        with stream:
            for line in stream:
                self._complaints.append(line)
