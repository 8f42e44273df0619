"""One Dask worker against two, one thread each, and boosting beside xgboost.dask.

xgboost.dask listens on every interface, so on Linux run this where there is only loopback:

    unshare --net sh -c 'ip link set lo up && python benchmarks/cluster.py [boosting] [forest] [selfplay]'

Training is timed from its first step to its last, which leaves out starting the cluster and reading the rows.
"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from measure import print_table
from selfplay import set_up
from tables import measurements, signal

from sapwood.experiments import Workspace, control
from sapwood.experiments.cluster.actors import ClusterActors
from sapwood.experiments.cluster.connection import Cluster
from sapwood.experiments.config import make_config
from sapwood.experiments.run import Run
from sapwood.experiments.selfplay.hub import Hub

ROUNDS = 40


def write_table(path: Path, rows: int) -> tuple[np.ndarray, np.ndarray]:
    generator = np.random.default_rng(0)
    matrix = measurements(rows, 28, generator)
    target = (signal(matrix) + generator.normal(size=rows) > 0).astype(np.int8)
    pl.DataFrame(matrix).with_columns(y=target).write_parquet(path, compression="uncompressed")
    return matrix, target


def train(folder: Path, kind: str, workers: int, **settings: Any) -> tuple[float, Run]:
    """Seconds a step."""
    values = {"data": folder / "rows.parquet", "target": "y", "valid_fraction": 0, "cluster": "local"}
    run = control.launch(Workspace(folder), make_config(kind, values | settings | {"n_jobs": workers}))
    record = control.wait(run)
    assert record.status == "finished", record.message
    times = run.series(run.metric_names()[0]).times
    return float(times[-1] - times[0]) / (len(times) - 1), run


def xgboost_round(matrix: np.ndarray, target: np.ndarray, depth: int) -> float:
    import dask.array
    import xgboost.dask

    settings = {"objective": "binary:logistic", "max_depth": depth, "eta": 0.1, "max_bin": 255, "nthread": 1}
    tracker = xgboost.collective.Config(tracker_host_ip="127.0.0.1")
    with closing(Cluster("local", 2)) as cluster, cluster.client.as_current():
        client = cluster.client
        parts = [
            dask.array.from_array(array, (len(array) // 2, *array.shape[1:])) for array in (matrix, target)
        ]
        rows = xgboost.dask.DaskQuantileDMatrix(client, *client.persist(parts), max_bin=255)
        seconds = []
        for rounds in (1, 1, ROUNDS):
            start = time.perf_counter()
            xgboost.dask.train(client, settings, rows, rounds, coll_cfg=tracker)
            seconds.append(time.perf_counter() - start)
    return (seconds[2] - seconds[1]) / (ROUNDS - 1)


def boosting(folder: Path) -> None:
    matrix, target = write_table(folder / "rows.parquet", 2_000_000)
    settings = {"n_estimators": ROUNDS, "learning_rate": 0.1, "grow_policy": "depthwise", "eval_train": False}
    settings |= {"subsample": 1.0, "max_features": 1.0, "reg_lambda": 1.0}

    def row(depth: int) -> tuple:
        (one, _), (two, run) = (
            train(folder, "boosting", count, max_depth=depth, **settings) for count in (1, 2)
        )
        peer = xgboost_round(matrix, target, depth)
        summed = float(run.series("cluster/bytes_summed").values.mean())
        return f"2M×28, depth {depth}", one * 1e3, two * 1e3, one / two, peer * 1e3, peer / two, summed / 1e6

    header = (
        "Boosting, ms a round",
        "1 worker",
        "2 workers",
        "Gain",
        "xgboost.dask, 2",
        "Lead",
        "MB summed a round",
    )
    print_table(header, map(row, (6, 8)))


def forest(folder: Path) -> None:
    write_table(folder / "rows.parquet", 800_000)
    settings = {"n_estimators": 200, "partitions": 4, "oob_score": False}
    (one, _), (two, run) = (train(folder, "forest", workers, **settings) for workers in (1, 2))
    size = sum(array.nbytes for array in run.model_at().trees) / settings["n_estimators"]
    header = ("Forest, ms a tree", "1 worker", "2 workers", "Gain", "MB a tree")
    print_table(header, [("800k×28, 4 partitions", one * 1e3, two * 1e3, one / two, size / 1e6)])


def selfplay(_: Path) -> None:
    """Frozen random weights, and no learner."""
    _, plan, checkpoint = set_up("connect4")

    def play(workers: int) -> tuple[float, float]:
        with closing(Cluster("local", workers)) as cluster, Hub(0, cluster.host) as hub:
            hub.publish(checkpoint, -2)
            with ClusterActors(cluster, hub.address, plan) as actors:
                actors.grow_to(workers)
                while hub.count < workers:
                    time.sleep(0.1)
                time.sleep(2)
                hub.collect(0)
                time.sleep(5)
                batches = hub.collect(0).games
        games = sum(map(len, batches))
        return games / 5, sum(len(batch.to_bytes()) for batch in batches) / games

    (one, _), (two, size) = play(1), play(2)
    header = ("Self-play, games a second", "1 worker", "2 workers", "Gain", "Bytes a game", "kB of weights")
    print_table(
        header, [("Connect Four, 3×32", one, two, two / one, round(size), len(checkpoint.to_bytes()) // 1000)]
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ("boosting", "forest", "selfplay"):
        with tempfile.TemporaryDirectory() as scratch:
            globals()[name](Path(scratch))
