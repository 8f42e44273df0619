"""Exporting in a process of its own.

onnx and torch hold the interpreter's lock for tenths of a second as they load, which in a thread would freeze the
window. The runtimes that check a file also leave with the process, and take their memory with them.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import msgspec

from ...engines.errors import InputError
from ...experiments.export import export_run
from ...experiments.run import Run
from ...experiments.workspace import Workspace


class _Stage(msgspec.Struct, tag=True):
    """The process goes on once it is sent a line. If its input ends instead, it leaves the path as it was."""

    text: str


class _Refusal(msgspec.Struct, tag=True):
    message: str


class Exported(msgspec.Struct, tag=True):
    contents: str
    remarks: list[str]
    """The proof, if the format has one, and then any notes."""
    usage: str


def export_apart(
    run: Run, format: str, path: Path, step: int | None, progress: Callable[[str], object]
) -> Exported:
    """As `export_run`, whose `progress` may likewise raise to cancel."""
    order = [run.workspace.folder, run.id, format, path, *([] if step is None else [str(step)])]
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *order],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as process:
        assert process.stdin
        assert process.stdout
        for line in process.stdout:
            match msgspec.json.decode(line, type=_Stage | _Refusal | Exported):
                case _Stage(text):
                    progress(text)
                    os.write(process.stdin.fileno(), b"\n")
                case _Refusal(message):
                    raise InputError(message)
                case exported:
                    return exported
    raise ChildProcessError(f"The export ended with status {process.returncode}.")


def _serve(workspace: str, run_id: str, format: str, path: str, step: str = "") -> None:
    # Whatever the runtimes print must not pass for an answer.
    answers = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    def answer(message: msgspec.Struct) -> None:
        with open(answers, "wb", closefd=False) as pipe:
            pipe.write(msgspec.json.encode(message) + b"\n")

    def progress(text: str) -> None:
        answer(_Stage(text))
        if not sys.stdin.buffer.readline():
            sys.exit()

    try:
        run = Workspace(workspace).run(run_id)
        report = export_run(run, format, Path(path), int(step) if step else None, progress)
    except InputError as error:
        answer(_Refusal(str(error)))
    except Exception as error:
        answer(_Refusal(f"{type(error).__name__}: {error}"))
        raise
    else:
        proof = [str(report.proof)] if report.proof else []
        answer(Exported(report.contents, proof + report.notes, report.usage))
        # Unloading numba and torch would keep the user waiting for nothing.
        os._exit(0)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
