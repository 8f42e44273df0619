"""Each tracker's way to log, read a series and list runs. `python trackers.py NAME FOLDER` prints its times as JSON.

Each runs in a process of its own, so the peers can live in another environment.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

for _switch in ("DO_NOT_TRACK", "MLFLOW_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_OFFLINE"):
    os.environ[_switch] = "1"
os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"

NAMES = ("train/loss", "train/auc", "valid/loss", "valid/auc")
Log = Callable[[dict[str, float], int], Any]
Opened = tuple[Log, Callable[[], Any], Callable[[], Any]]
"""Functions to log, to end the run, and to read one series back."""


def open_sapwood(folder: Path) -> Opened:
    from sapwood.experiments import Workspace, track

    run = track(workspace=folder)
    print(run.id, file=sys.__stdout__, flush=True)
    while not run.watched:
        run.log(dict.fromkeys(NAMES, 0.5), 0)
        time.sleep(0.05)
    return run.log, run.finish, lambda: Workspace(folder).run(run.id).series(NAMES[0]).values.copy()


def open_trackio(folder: Path) -> Opened:
    os.environ["TRACKIO_DIR"] = str(folder)
    import trackio
    from trackio.sqlite_storage import SQLiteStorage

    run = trackio.init(project="bench", name="run", embed=False, auto_log_gpu=False)
    return run.log, trackio.finish, lambda: SQLiteStorage.get_metric_values("bench", "run", NAMES[0])


def open_aim(folder: Path) -> Opened:
    import aim
    from aim.storage.context import Context

    run = aim.Run(repo=str(folder), system_tracking_interval=None, capture_terminal_logs=False)

    def read() -> Any:
        return aim.Run(run.hash, repo=str(folder)).get_metric(NAMES[0], Context({})).values.sparse_numpy()[1]

    return lambda values, step: run.track(values, step=step), run.close, read


def open_mlflow(folder: Path) -> Opened:
    import mlflow

    mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
    run_id = mlflow.start_run().info.run_id
    return (
        mlflow.log_metrics,
        mlflow.end_run,
        lambda: mlflow.MlflowClient().get_metric_history(run_id, NAMES[0]),
    )


def open_tensorboardx(folder: Path) -> Opened:
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboardX import SummaryWriter

    writer = SummaryWriter(str(folder))

    def log(values: dict[str, float], step: int) -> None:
        for name, value in values.items():
            writer.add_scalar(name, value, step)

    return log, writer.close, lambda: EventAccumulator(str(folder), {"scalars": 0}).Reload().Scalars(NAMES[0])


TRACKERS = {
    "Sapwood": (open_sapwood, 100_000),
    "Trackio": (open_trackio, 20_000),
    "Aim": (open_aim, 5_000),
    "MLflow": (open_mlflow, 500),
    "tensorboardX": (open_tensorboardx, 5_000),
}
"""With how many calls each is timed over: as many as take a second or two."""


def measure(name: str, folder: Path) -> dict[str, float]:
    opener, calls = TRACKERS[name]
    log, finish, read = opener(folder)
    start = time.perf_counter()
    for step in range(1, calls + 1):
        log({"train/loss": 1 / step, "train/auc": 0.5, "valid/loss": 2 / step, "valid/auc": 0.5}, step)
    logging = time.perf_counter() - start
    finish()
    start = time.perf_counter()
    points = len(read())
    return {"calls": calls, "log": logging / calls, "read": (time.perf_counter() - start) / points}


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        times = measure(sys.argv[1], Path(sys.argv[2]))
    print(json.dumps(times))
