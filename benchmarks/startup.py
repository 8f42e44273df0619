"""How soon the command line answers, and a first-ever run shows a point."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from measure import at_most, interleaved, print_table, run_cases
from workspaces import fill

from sapwood.experiments import Workspace, control

FIRST_RUNS = {
    "Boosting": ("boosting", "data=example:churn"),
    "Forest": ("forest", "data=example:churn"),
    "Connect Four": ("selfplay", "game=connect4"),
    "Go 9×9": ("selfplay", "game=go"),
}


def sapwood(folder: Path, *words: str, **environment: str) -> str:
    command = [sys.executable, "-m", "sapwood.app.cli", "--workspace", folder, *words]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def commands(folder: Path) -> None:
    fill(Workspace(folder), 1000)
    titles = {"`sapwood --help`": "--help", "`sapwood runs`, with 1,000 runs": "runs"}
    times = interleaved({title: partial(sapwood, folder, word) for title, word in titles.items()}, 7)
    rows = ((title, at_most(seconds, 0.3, "{:.2f}")) for title, (seconds, _) in times.items())
    print_table(("Command", "Seconds"), rows)


def first(folder: Path) -> None:
    def row(title: str) -> tuple[str, str]:
        begun, cache = time.time(), str(folder / title)
        started = sapwood(folder, "train", *FIRST_RUNS[title], "--detach", NUMBA_CACHE_DIR=cache)
        run = Workspace(folder).run(started.strip())
        try:
            while not any(len(run.series(name)) for name in run.metric_names()):
                assert control.wait(run, 0.1).active, run.record.message
            return title, at_most(time.time() - begun, 20, "{:.1f}")
        finally:
            control.stop(run, force=True)
            control.wait(run)

    print_table(("First-ever run", "Seconds to its first point"), map(row, FIRST_RUNS))


if __name__ == "__main__":
    run_cases(commands, first)
