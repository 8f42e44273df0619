"""Logging, reading and listing beside other trackers; what tracking and sweeps add to training; surviving kills."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from measure import THREADS, at_least, at_most, interleaved, print_table
from trackers import NAMES, TRACKERS
from workspaces import fill

from sapwood.experiments import Workspace, control, track
from sapwood.experiments.config import make_config
from sapwood.experiments.run import Run
from sapwood.experiments.sweeps.plan import launch_sweep, plan_sweep, trials_of

_WINDOW = (
    "import sys; from sapwood.app.window.start import open_window; from sapwood.experiments import Workspace;"
    "open_window(Workspace(sys.argv[1]), sys.argv[2])"
)


@contextmanager
def window_on(folder: Path, run_id: str) -> Iterator[None]:
    """The real window, drawn off screen, showing a run's curves."""
    environment = {**os.environ, "QT_QPA_PLATFORM": "offscreen"}
    with subprocess.Popen([sys.executable, "-c", _WINDOW, folder, run_id], env=environment) as process:
        try:
            yield
        finally:
            process.terminate()


def logging(folder: Path, peers_python: str) -> None:
    def measure(name: str) -> dict[str, float]:
        (place := folder / name).mkdir()
        command = [
            sys.executable if name == "Sapwood" else peers_python,
            Path(__file__).with_name("trackers.py"),
        ]
        with subprocess.Popen(
            [*command, name, place], stdout=subprocess.PIPE, text=True, cwd=place
        ) as process:
            assert process.stdout
            with window_on(place, process.stdout.readline().strip()) if name == "Sapwood" else nullcontext():
                printed = process.stdout.read()
        if process.returncode:
            sys.exit(f"{name} did not run in {command[0]}.")
        return json.loads(printed.splitlines()[-1])

    found = {name: measure(name) for name in TRACKERS}
    fastest = min(times["log"] for name, times in found.items() if name != "Sapwood")

    def row(name: str, times: dict[str, float]) -> tuple:
        micro = 1e6 * times["log"]
        cost = at_most(micro, 1e6 * fastest / 2, "{:.1f}") if name == "Sapwood" else f"{micro:,.1f}"
        return name, f"{times['calls']:,}", cost, f"{times['read'] * 1e6:.3g}"

    header = ("Tracker", "Calls", "Log 4 metrics, µs", "Read back, µs a point")
    print_table(header, (row(*item) for item in found.items()))


def reading(folder: Path, _: str) -> None:
    workspace = Workspace(folder)
    with track(workspace=workspace) as run:
        for step in range(1_000_000):
            run.log(dict.fromkeys(NAMES, 0.5), step)
    fill(workspace, 999)

    def read() -> list[np.ndarray]:
        series = Workspace(folder).run(run.id).series(NAMES[0])
        return [column.copy() for column in (series.steps, series.times, series.values)]

    times = interleaved({"read": read, "list": lambda: Workspace(folder).runs()}, 7)
    rows = [
        ("Read and copy a series of 1M points", at_most(1e3 * times["read"][0], 20, "{:.0f}")),
        ("List 1,000 runs", at_most(1e3 * times["list"][0], 25, "{:.0f}")),
    ]
    print_table(("Task", "ms"), rows)


def overhead(folder: Path, _: str) -> None:
    """Both sides are timed from the first round to the last, which leaves out reading and binning."""
    import polars as pl
    from tables import measurements, signal

    from sapwood.engines import BoostingClassifier

    generator = np.random.default_rng(0)
    matrix = measurements(500_000, 28, generator)
    target = (signal(matrix) + generator.normal(size=len(matrix)) > 0).astype(int)
    pl.DataFrame(matrix).with_columns(y=target).write_parquet(folder / "rows.parquet")
    shared = {"n_estimators": 400, "max_depth": 8, "early_stopping_rounds": 0, "n_jobs": THREADS}
    config = make_config(
        "boosting", {"data": folder / "rows.parquet", "target": "y", "valid_fraction": 0, **shared}
    )
    workspace = Workspace(folder / "workspace")

    def plain() -> float:
        times: list[float] = []
        settings = {**shared, "eval_train": True, "callbacks": (lambda _: times.append(time.time()),)}
        BoostingClassifier(**settings).fit(matrix, target)
        return times[-1] - times[0]

    def launched(watched: bool) -> float:
        run = control.create_run(workspace, config)
        run.edit(status="stopped")
        with window_on(workspace.folder, run.id) if watched else nullcontext():
            time.sleep(2 * watched)
            control.resume(run)
            times = run.series(control.wait(run).headline).times
        return float(times[-1] - times[0])

    jobs = {
        "Estimator": plain,
        "Run": lambda: launched(False),
        "Run, window attached": lambda: launched(True),
    }
    rounds = [{name: job() for name, job in jobs.items()} for _ in range(3)]
    seconds = {name: statistics.median(each[name] for each in rounds) for name in jobs}
    bare = seconds.pop("Estimator")
    rows = [("Estimator", f"{bare:.2f}", "")]
    rows += [
        (name, f"{each:.2f}", at_most(each / bare - 1, 0.1, "{:+.1%}")) for name, each in seconds.items()
    ]
    print_table(("400 rounds on 500k×28", "Seconds", "Added"), rows)


def sweep(folder: Path, _: str) -> None:
    """Trials of one round on a small table, so that all of the time between two trials is overhead."""
    config = make_config("boosting", {"data": "example:breast-cancer", "n_estimators": 1})
    run = launch_sweep(Workspace(folder), plan_sweep(config, {"trials": 60}))
    control.wait(run)
    starts = [trial.created for trial in trials_of(run)][2:]
    each = at_most(1e3 * np.diff(starts).mean(), 50, "{:.0f}")
    print_table(("Sweep", "ms a trial"), [("60 one-round TPE trials", each)])


def kills(folder: Path, _: str, count: int = 50) -> None:
    """Kill workers at seeded moments, from start-up on, and resume until each run ends."""
    workspace, generator = Workspace(folder), random.Random(0)

    def result(run: Run) -> list[bytes]:
        curves = [run.series(name).values for name in sorted(run.metric_names())]
        return [array.tobytes() for array in (*run.model_at().trees, *curves)]

    def row(kind: str, steps: int, **settings: Any) -> tuple:
        values = {"data": "example:churn", "n_estimators": steps, "subsample": 0.7, "n_jobs": 1, **settings}
        config = make_config(kind, values)
        whole, start = control.launch(workspace, config), time.monotonic()
        control.wait(whole)
        span, killed, runs, same, lost = time.monotonic() - start, 0, 0, 0, 0
        while killed < count:
            run = control.launch(workspace, config)
            for _ in range(count - killed):
                if not control.wait(run, generator.uniform(0.05, span)).active:
                    break
                seen = len(run.frame(superseded=True))
                for child in psutil.Process().children():
                    if str(run.folder) in child.cmdline():
                        child.kill()
                killed += control.wait(run).status == "crashed"
                lost += len(run.frame(superseded=True)) < seen or not Workspace(folder).runs()
                control.resume(run)
            runs += 1
            same += control.wait(run).status == "finished" and result(run) == result(whole)
        return kind.title(), killed, at_most(lost, 0, "{}"), runs, at_least(same, runs, "{}")

    cases = (("boosting", 600, {"early_stopping_rounds": 0}), ("forest", 60, {"max_depth": 10}))
    header = ("Kind", "SIGKILLs", "Kills that lost a point", "Runs", "Runs that ended identical")
    print_table(header, (row(kind, steps, **settings) for kind, steps, settings in cases))


CASES = {case.__name__: case for case in (logging, reading, overhead, sweep, kills)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument(
        "--peers-python", default=sys.executable, help="A Python that has the other trackers."
    )
    arguments = parser.parse_args()
    for name in arguments.cases or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            CASES[name](Path(scratch), arguments.peers_python)
