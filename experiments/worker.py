"""The process that runs a launched run: `python -m sapwood.experiments.worker RUN_FOLDER [--now]`.

It stays light, importing no engine, until its turn in the queue has come.
"""

import faulthandler
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from .context import RunContext
from .run import Run

COMPILING = "Compiling for this machine (first time only)…"


def _announce_compiling(context: RunContext) -> None:
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, event: Any) -> None:
            context.activity(COMPILING)

        def on_end(self, event: Any) -> None:
            pass

    event.register("numba:compile", Announcer())


def work(run: Run, *, now: bool) -> None:
    config = run.config
    context = RunContext(run, config, now=now)
    # The owner has put an exception in the run's record and log, which is where standard error goes too.
    with suppress(Exception), context:
        signal.signal(signal.SIGTERM, lambda *_: context.request_stop())
        context.take_cores()
        context.activity("Starting…")
        context.write_log(f"Started with {context.threads} thread{'s' * (context.threads != 1)}.")
        _announce_compiling(context)
        config.kind.job.run(context)


def main() -> None:
    faulthandler.enable()
    if hasattr(os, "nice"):
        os.nice(5)
    work(Run(Path(sys.argv[1])), now="--now" in sys.argv[2:])


if __name__ == "__main__":
    main()
