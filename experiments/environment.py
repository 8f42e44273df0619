"""The software and the machine that a run used, and how much of the machine it is using."""

import functools
import os
import platform
import time
from contextlib import suppress
from typing import Any

_LIBRARIES = (
    "sapwood",
    "numpy",
    "numba",
    "llvmlite",
    "torch",
    "polars",
    "scikit-learn",
    "xgboost",
    "lightgbm",
)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def describe_environment() -> dict[str, Any]:
    from importlib import metadata

    import psutil

    versions = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    machine = {
        "system": f"{platform.system()} {platform.release()}",
        "architecture": platform.machine(),
        "cores": usable_cores(),
        "memory": psutil.virtual_memory().total,
    }
    return {"versions": versions, "machine": machine}


class UsageMeter:
    """Measures this process and its children."""

    def __init__(self) -> None:
        self._time = time.monotonic()
        self._busy = {os.getpid(): time.process_time()}

    def sample(self) -> tuple[float, int]:
        """Percent of one core since the last sample, and resident bytes."""
        import psutil

        own = psutil.Process()
        busy, memory = {}, 0
        for process in (own, *own.children(recursive=True)):
            with suppress(psutil.Error):
                busy[process.pid] = sum(process.cpu_times()[:2])
                memory += process.memory_info().rss
        now = time.monotonic()
        used = sum(max(0.0, seconds - self._busy.get(pid, 0.0)) for pid, seconds in busy.items())
        percent = 100 * used / max(now - self._time, 1e-3)
        self._time, self._busy = now, busy
        return round(percent, 1), memory
