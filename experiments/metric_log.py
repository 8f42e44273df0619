"""A run's metrics on disk: fixed-width rows that numpy maps directly.

Names that are logged together form a block, stored as `N.rows`: per call, a little-endian int64 step, a float64
time and a float64 for each name. `index.json` lists the blocks. Rows are only ever appended, and a torn last row
is ignored. This module writes; `series` reads.
"""

import errno
import operator
import os
import struct
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from ..engines.errors import InputError
from ..engines.files import write_whole

FORMAT_VERSION = 1
_MOST_OPEN_FILES = 64
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


class Block(msgspec.Struct):
    names: tuple[str, ...]
    fold: int | None = None
    cuts: list[tuple[int, int]] = []
    """(rows, step) for each resume: among the first `rows` rows, those past `step` are superseded."""

    @property
    def row_size(self) -> int:
        return 8 * (2 + len(self.names))


class Index(msgspec.Struct):
    version: int = FORMAT_VERSION
    blocks: list[Block] = []


def read_index(folder: Path) -> Index:
    try:
        index = msgspec.json.decode((folder / "index.json").read_bytes(), type=Index)
    except FileNotFoundError:
        return Index()
    except msgspec.DecodeError as error:
        raise InputError(f"The metric index in {folder} is damaged: {error}") from error
    if index.version > FORMAT_VERSION:
        raise InputError(f"The metrics in {folder} were written by a newer Sapwood. Upgrade to read them.")
    return index


def rows_path(folder: Path, block: int) -> Path:
    return folder / f"{block}.rows"


def stored_rows(folder: Path, number: int, block: Block) -> int:
    try:
        return rows_path(folder, number).stat().st_size // block.row_size
    except FileNotFoundError:
        return 0


class MetricWriter:
    """Appends to a log. A point is with the operating system, safe from a kill, once `log` returns."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.index = read_index(folder)
        self.rows = [stored_rows(folder, number, block) for number, block in enumerate(self.index.blocks)]
        """How many rows each block has."""
        self._lock = threading.Lock()
        self._inherited = list(self.rows)
        self._open: dict[tuple, tuple[int, Callable[..., bytes], int]] = {}

    def log(self, values: Mapping[str, float], step: int, fold: int | None = None) -> None:
        key = (fold, *values)
        with self._lock:
            descriptor, pack, number = self._open.get(key) or self._open_block(key)
            row = pack(step, time.time(), *values.values())
            if os.write(descriptor, row) != len(row):
                self.close()
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.folder))
            self.rows[number] += 1

    def supersede(self, step: int, fold: int | None = None) -> None:
        """Hide the points past `step` that earlier owners of the run logged."""
        cut = [pair for pair in zip(self.index.blocks, self._inherited, strict=False) if pair[0].fold == fold]
        for block, rows in cut:
            block.cuts.append((rows, step))
        if cut:
            self._write_index()

    def close(self) -> None:
        while self._open:
            os.close(self._open.popitem()[1][0])

    def _open_block(self, key: tuple) -> tuple[int, Callable[..., bytes], int]:
        fold, *names = key
        if not all(isinstance(name, str) for name in names):
            raise InputError(f"Metric names must be text; got {names}.")
        if not (fold is None or hasattr(fold, "__index__")):
            raise InputError(f"A fold is a whole number; got {fold!r}.")
        if len(self._open) >= _MOST_OPEN_FILES:
            self.close()
        blocks = self.index.blocks
        number = next((n for n, block in enumerate(blocks) if (block.fold, *block.names) == key), len(blocks))
        if number == len(blocks):
            # numpy's strings and integers cannot be written as JSON.
            blocks.append(Block(tuple(map(str, names)), None if fold is None else operator.index(fold)))
            self.rows.append(0)
            self._write_index()
        descriptor = os.open(rows_path(self.folder, number), _APPEND, 0o666)
        os.ftruncate(descriptor, self.rows[number] * blocks[number].row_size)
        self._open[key] = descriptor, struct.Struct(f"<qd{len(names)}d").pack, number
        return self._open[key]

    def _write_index(self) -> None:
        write_whole(self.folder / "index.json", msgspec.json.encode(self.index))
