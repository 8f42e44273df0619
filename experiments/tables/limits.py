"""The sizes past which a file is refused, before it can use up the machine's memory."""

from pathlib import Path

import psutil

from ...engines.errors import InputError

MAX_COLUMNS = 100_000
MAX_SPARSE_COLUMNS = 5_000_000
MAX_LINE_BYTES = 32 << 20
MAX_SHEET_CELLS = 200_000_000

_MAX_EXPANSION = 500
_ALWAYS_UNPACKED = 32 << 20


def check_columns(path: Path, count: int, limit: int = MAX_COLUMNS) -> None:
    if count > limit:
        raise InputError(f"{path.name} has {count:,} columns, and the limit is {limit:,}.")


def check_expansion(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > max(_ALWAYS_UNPACKED, _MAX_EXPANSION * packed):
        raise InputError(
            f"{path.name} unpacks to more than {_MAX_EXPANSION} times its size, which is the limit. "
            "If it really is a table, unpack it first."
        )


def check_memory(path: Path, needed: float) -> None:
    total = psutil.virtual_memory().total
    if needed > total:
        raise InputError(
            f"{path.name} would take about {needed / 1e9:,.0f} GB of memory, and this machine has "
            f"{total / 1e9:,.0f} GB. A forest with partitions=N trains on it a part at a time."
        )
