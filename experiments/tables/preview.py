"""Describing a table while its settings are being chosen: at once from its first rows, then from more."""

from collections.abc import Callable, Mapping
from typing import Any

from ...engines.errors import InputError, SettingsError
from ...engines.schema import Task
from ..config import make_config
from .description import Description, describe, without_keys
from .engine import Engine
from .opening import text_size
from .reader import SMALL_BYTES, load_table, peek_table, read_table
from .settings import TableSettings
from .table import Progress, Table

_INSTANT_BYTES = 4 << 20
_MOST_CELLS = 10_000_000


def first_look(settings: TableSettings, objective: Mapping[str, Any]) -> Description | None:
    """From the first rows, or None where all of it will be as quick."""
    if text_size(settings.data) < _INSTANT_BYTES or settings.data.lower().endswith((".xlsx", ".xls", ".ods")):
        return None
    return _look(settings, objective, peek_table)


def full_look(settings: TableSettings, objective: Mapping[str, Any], progress: Progress) -> Description:
    """From all of a small file, or from as much of a large one as the window should hold."""
    if text_size(settings.data) <= SMALL_BYTES:
        return _look(settings, objective, lambda settings: load_table(settings, progress=progress))
    return _look(
        settings, objective, lambda settings: read_table(settings, most_cells=_MOST_CELLS, progress=progress)
    )


def _look(
    settings: TableSettings, objective: Mapping[str, Any], read: Callable[[TableSettings], Table]
) -> Description:
    """A setting that names no column is reported, and does not hide the table."""
    try:
        return describe(read(settings), settings, _implied(objective))
    except SettingsError as error:
        found = _look(without_keys(settings, error), objective, read)
        found.problems.insert(0, str(error))
        return found


def _implied(objective: Mapping[str, Any]) -> Task | None:
    kind = "forest" if "criterion" in objective else "boosting"
    try:
        return Engine.of(make_config(kind, {"data": "-", **objective})).implied_task() if objective else None
    except InputError:
        return None
