"""The engine's side of the Go Text Protocol, version 2: reading commands and framing answers."""

import inspect
import queue
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import IO

from ...engines.errors import InputError

Stream = Callable[[Callable[[], bool]], Iterator[str]]
"""An answer that comes a line at a time. It is handed a test of whether another command is waiting."""
Command = Callable[..., str | Stream | None]
"""Takes a command's arguments as words, and raises InputError to refuse them."""

_LONGEST_LINE = 65_536


def serve(commands: Mapping[str, Command], source: IO[bytes], sink: IO[str]) -> None:
    """Answer commands until `quit` or the end of the input."""
    table: dict[str, Command] = {
        "protocol_version": lambda: "2",
        "known_command": lambda name: str(name in table).lower(),
        "list_commands": lambda: "\n".join(table),
        "quit": lambda: None,
        **commands,
    }
    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    threading.Thread(target=_read_lines, args=[source, lines], daemon=True).start()
    while (line := lines.get()) is not None:
        words = re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", line).partition("#")[0].split()
        if not words:
            continue
        number = words.pop(0) if re.fullmatch("[0-9]+", words[0]) else ""
        try:
            answer = _call(table, words)
        except InputError as error:
            print(f"?{number} {' '.join(str(error).split())}\n", file=sink, flush=True)
            continue
        if callable(answer):
            print(f"={number}", file=sink, flush=True)
            for text in answer(lambda: not lines.empty()):
                print(text, file=sink, flush=True)
            print(file=sink, flush=True)
        else:
            print(f"={number} {answer or ''}\n", file=sink, flush=True)
        if words[0].lower() == "quit":
            break


def _read_lines(source: IO[bytes], lines: queue.SimpleQueue[str | None]) -> None:
    while line := source.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            while line and not line.endswith(b"\n"):
                line = source.readline(_LONGEST_LINE)
            line = b"overlong"
        lines.put(line.decode(errors="replace"))
    lines.put(None)


def _call(table: Mapping[str, Command], words: list[str]) -> str | Stream | None:
    if not words or words[0].lower() not in table:
        raise InputError("unknown command")
    command = table[words[0].lower()]
    try:
        inspect.signature(command).bind(*words[1:])
    except TypeError as error:
        raise InputError(f"syntax error: {error}") from None
    return command(*words[1:])
