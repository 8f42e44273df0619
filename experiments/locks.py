"""OS file locks. The system frees them when their process dies, so neither a kill nor a reboot leaves one stale."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock


def file_lock(path: Path) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(path, thread_local=False, poll_interval=0.002, timeout=60)


def try_lock(path: Path, seconds: float = 0) -> "BaseFileLock | None":
    """The lock, now held, or None if another holds it for all of `seconds`."""
    lock = file_lock(path)
    try:
        lock.acquire(timeout=seconds)
    except TimeoutError:
        return None
    return lock
