"""The way in for a whole table: from memory, from the workspace's cache, or from its file."""

import hashlib
import sys
import threading
from pathlib import Path

from ...engines.settings import values_of
from .cache import TableCache
from .declared import declared_kinds, named_columns
from .examples import PREFIX
from .opening import fingerprint, open_table
from .settings import ReadSettings, TableSettings
from .source import Span
from .table import Progress, Table, read_rows

SMALL_BYTES = 48 << 20
"""Text of this size is read whole while the user waits."""

_last: dict[str, Table] = {}
"""The latest whole table by its key, for a sweep's trials, which share one process."""


def read_table(
    settings: TableSettings, *, most_cells: int | None = None, progress: Progress | None = None
) -> Table:
    """Parse the `data` file: all of it, or with `most_cells` about that much from its start."""
    opened = open_table(settings.data, settings, named_columns(settings))
    kinds = declared_kinds(opened.names, settings)
    return read_rows(opened, settings, kinds, most_cells=most_cells, progress=progress)


def peek_table(settings: TableSettings) -> Table:
    """The first batch of a large file, without reading on to learn whether it is also the last."""
    opened = open_table(settings.data, settings, named_columns(settings))
    opened.span = Span(1, sys.maxsize)
    return read_rows(opened, settings, declared_kinds(opened.names, settings), most_cells=1)


def load_table(
    settings: TableSettings,
    workspace_folder: Path | None = None,
    progress: Progress | None = None,
) -> Table:
    """The whole `data` table, parsed only if it has not been before."""
    found = fingerprint(settings.data)
    reading = (
        values_of(settings, ReadSettings),
        settings.numbers,
        settings.categories,
        settings.dates,
        settings.descriptor,
    )
    # The file's name is in its notes, and the named columns can decide which row is the header.
    described = found, Path(settings.data).name, reading, named_columns(settings)
    key = hashlib.sha256(repr(described).encode(errors="replace")).hexdigest()[:32]
    if (table := _last.get(key)) is None:
        _last.clear()
        cache = (
            TableCache(workspace_folder)
            if workspace_folder and not settings.data.startswith(PREFIX)
            else None
        )
        table = cache.get(key, Path(settings.data)) if cache else None
        if table is None:
            table = read_table(settings, progress=progress)
            if cache:
                threading.Thread(target=cache.put, args=(key, table), name="sapwood-table-cache").start()
        _last[key] = table
    return table
