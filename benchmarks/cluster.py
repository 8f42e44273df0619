"""One Dask worker against two, one thread each, and boosting beside xgboost.dask.

xgboost.dask listens on every interface, so run `boosting` on a machine that strangers cannot reach.

Training is timed from its first step to its last, which leaves out starting the cluster and reading the rows.
"""

import statistics
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from measure import at_least, print_table, run_cases
from selfplay import set_up
from tables import measurements, signal

from sapwood.experiments import Workspace, control
from sapwood.experiments.cluster.actors import ClusterActors
from sapwood.experiments.cluster.connection import Cluster
from sapwood.experiments.config import make_config
from sapwood.experiments.run import Run
from sapwood.experiments.selfplay.hub import Hub

ROUNDS = 40
PROJECTED_WORKERS, LINK_BYTES_A_SECOND, HOP_SECONDS = 100, 10e9 / 8, 1e-4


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


def one_and_two(folder: Path, kind: str, **settings: Any) -> tuple[float, float, Run]:
    """Median seconds a step with one worker and with two, which take turns, and the last run."""
    trials = [train(folder, kind, workers, **settings) for _ in range(3) for workers in (1, 2)]
    one, two = (statistics.median(seconds for seconds, _ in trials[first::2]) for first in (0, 1))
    return one, two, trials[-1][1]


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
        one, two, run = one_and_two(folder, "boosting", max_depth=depth, **settings)
        peer = xgboost_round(matrix, target, depth)
        summed = float(run.series("cluster/bytes_summed").values.mean())
        # A ring passes twice round the workers, and each sends about twice what is summed.
        hops = (depth + 2) * 2 * (PROJECTED_WORKERS - 1)
        projected = (
            f"{2e3 * summed / LINK_BYTES_A_SECOND:.0f} ms sending, {1e3 * hops * HOP_SECONDS:.0f} ms in hops"
        )
        gain, lead = at_least(one / two, 1.5, "{:.2f}×"), at_least(peer / two, 2, "{:.1f}×")
        ms = [f"{1e3 * seconds:.1f}" for seconds in (one, two, peer)]
        return f"2M×28, depth {depth}", *ms[:2], gain, ms[2], lead, f"{summed / 1e6:.1f}", projected

    header = ["Boosting, ms a round", "1 worker", "2 workers", "Gain", "`xgboost.dask` on 2", "Against it"]
    print_table([*header, "MB summed a round", "Projected for 100 workers"], map(row, (6, 8)))


def forest(folder: Path) -> None:
    write_table(folder / "rows.parquet", 800_000)

    def row(leaf: int) -> tuple:
        settings = {"n_estimators": 200, "partitions": 4, "oob_score": False, "min_samples_leaf": leaf}
        one, two, run = one_and_two(folder, "forest", **settings)
        size = sum(array.nbytes for array in run.model_at().trees) / settings["n_estimators"]
        rate = PROJECTED_WORKERS / 2 / two
        cells = (
            f"{1e3 * one:.1f}",
            f"{1e3 * two:.1f}",
            at_least(one / two, 1.7, "{:.2f}×"),
            f"{size / 1e6:.1f}",
        )
        projected = f"{round(rate, -2):,.0f} trees a second, {rate * size / 1e9:.1f} GB/s"
        return f"800k×28, 4 partitions, `min_samples_leaf={leaf}`", *cells, projected

    header = ("Forest, ms a tree", "1 worker", "2 workers", "Gain", "MB a tree", "Projected for 100 workers")
    print_table(header, map(row, (1, 10)))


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
    rate, weights = PROJECTED_WORKERS / 2 * two, len(checkpoint.to_bytes())
    cells = f"{one:,.0f}", f"{two:,.0f}", at_least(two / one, 1.7, "{:.2f}×"), round(size), weights // 1000
    projected = (
        f"{round(rate, -3):,.0f} games a second, {rate * size / 1e6:.0f} MB/s up; "
        f"{PROJECTED_WORKERS * weights / 1e6:.0f} MB down for each version of the weights"
    )
    header = ["Self-play, games a second", "1 worker", "2 workers", "Gain", "Bytes a game", "kB of weights"]
    print_table([*header, "Projected for 100 workers"], [("Connect Four, 3×32", *cells, projected)])


if __name__ == "__main__":
    run_cases(boosting, forest, selfplay)
