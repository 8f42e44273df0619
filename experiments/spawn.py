"""Starting a run's worker: fresh (a fork hangs after OpenMP), detached, and at lowered priority."""

import signal
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..engines.errors import InputError
from .run import Run

_WORKER = f"{__package__}.worker"


def spawn_worker(run: Run, *, now: bool) -> None:
    # -P keeps the working folder off the import path, where a user's own random.py would shadow Python's.
    command = [sys.executable, "-P", "-u", "-m", _WORKER, str(run.folder), *(["--now"] * now)]
    detached: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        detached = {"creationflags": flags | subprocess.BELOW_NORMAL_PRIORITY_CLASS}
    folder = Path(run.record.working_folder or ".")
    with run.log_path.open("ab") as log:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=folder if folder.is_dir() else None,
            **detached,
        )
    threading.Thread(target=_report_exit, args=(run, process), name="sapwood-reaper", daemon=True).start()


def kill_worker(run: Run) -> bool:
    """False if the run has no worker on this machine. It is known by its command line, as process ids are reused."""
    import psutil

    for process in psutil.process_iter(["cmdline"]):
        for module, folder in pairwise(process.info["cmdline"] or ()):
            if module == _WORKER and Path(folder).resolve() == run.folder.resolve():
                with suppress(psutil.Error):
                    process.kill()
                    return True
    return False


def _report_exit(run: Run, process: subprocess.Popen) -> None:
    """Only a parent learns how its child died, so the signal is known while the launcher lives."""
    code = process.wait()
    if code == 0 or not run.folder.exists():
        return
    cause = f"The worker exited with status {code}."
    if code < 0:
        names = {member.value: member.name for member in signal.Signals}
        cause = f"The worker was ended by {names.get(-code, f'signal {-code}')}."
    with suppress(InputError):
        run.notice_crash(cause)
