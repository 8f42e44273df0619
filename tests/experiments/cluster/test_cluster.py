"""A real scheduler and two worker processes, all on loopback."""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress

import numpy as np
import polars as pl
import psutil
import pytest

from sapwood.engines.errors import SettingsError
from sapwood.experiments import control
from sapwood.experiments.cluster.connection import Cluster, describe_cluster
from sapwood.experiments.config import make_config
from sapwood.experiments.sweeps.plan import launch_sweep, plan_sweep, trials_of

pytest.importorskip("distributed")

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Dask:
    def __init__(self, folder):
        self.file, self.workers = folder / "scheduler.json", []
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", self.file)

    def _start(self, *words, **options):
        return subprocess.Popen([*DASK, *words, *LOOPBACK], stderr=subprocess.DEVNULL, **options)

    @property
    def address(self):
        with suppress(OSError, ValueError):
            return json.loads(self.file.read_text())["address"]

    def add_worker(self, **options):
        self.workers.append(self._start("worker", self.address, "--nthreads", "1", "--no-nanny", **options))

    def kill_worker(self):
        worker = self.workers.pop()
        worker.kill()
        worker.wait()

    def facts(self):
        cluster = Cluster(self.address)
        try:
            return list(cluster.workers().values())
        finally:
            cluster.close()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    dask = Dask(tmp_path_factory.mktemp("dask"))
    yield dask
    while dask.workers:
        dask.kill_worker()
    dask.scheduler.kill()
    dask.scheduler.wait()


@pytest.fixture
def dask(scheduler, wait_for):
    wait_for(lambda: scheduler.address)
    while len(scheduler.workers) < 2:
        scheduler.add_worker()
    wait_for(lambda: len(scheduler.facts()) == 2)
    return scheduler


@pytest.fixture
def table(tmp_path):
    """Sorted by label, so that each worker reads rows of mostly one class."""
    generator = np.random.default_rng(0)
    for name, rows in (("train", 6000), ("valid", 1000)):
        x = generator.normal(size=(rows, 5))
        colour = generator.choice(["red", "green", "blue"], rows)
        y = x[:, 0] * x[:, 1] + (colour == "red") + generator.normal(size=rows) > 0
        x[generator.random(x.shape) < 0.1] = np.nan
        pl.DataFrame(x).with_columns(colour=colour, y=y).sort("y").write_csv(tmp_path / f"{name}.csv")
    return {"data": tmp_path / "train.csv", "valid": tmp_path / "valid.csv", "target": "y", "n_jobs": 1}


def finished(run):
    assert control.wait(run).status == "finished", run.log_text()
    return run


def assert_same_trees(run, other):
    ours, theirs = run.model_at().trees, other.model_at().trees
    for name in ("starts", "feature", "threshold", "flags", "set_words"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
    # Shards' float sums are added in another order.
    np.testing.assert_allclose(ours.value, theirs.value, rtol=1e-6, atol=1e-9)
    name = other.record.headline
    np.testing.assert_allclose(run.series(name).values, other.series(name).values, rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("forest", {"partitions": 3, "n_estimators": 300}),
        ("boosting", {"subsample": 0.8, "early_stopping_rounds": 0, "n_estimators": 300, "max_depth": 4}),
    ],
)
def test_the_model_is_the_local_one_even_if_a_worker_is_killed(
    workspace, dask, table, wait_for, kind, settings
):
    config = make_config(kind, table | settings)
    local = finished(control.launch(workspace, config))
    run = control.launch(workspace, config.changed({"cluster": dask.address}))
    wait_for(lambda: run.metric_names() or not run.record.active)
    assert len(run.record.info["workers"]) == 2, run.log_text()
    dask.kill_worker()
    assert_same_trees(finished(run), local)
    assert kind == "forest" or "A worker was lost" in run.log_text()


def test_stop_releases_the_workers_and_resume_carries_on(workspace, dask, table, wait_for):
    config = make_config("boosting", table | {"n_estimators": 1_000_000, "early_stopping_rounds": 0})
    run = control.launch(workspace, config.changed({"cluster": dask.address}))
    wait_for(lambda: run.metric_names() or not run.record.active)
    control.stop(run)
    steps = control.wait(run).step + 5
    wait_for(lambda: not any(worker["metrics"]["task_counts"] for worker in dask.facts()))
    control.resume(run, {"n_estimators": steps})
    assert_same_trees(
        finished(run), finished(control.launch(workspace, config.changed({"n_estimators": steps})))
    )


def test_a_sweep_spreads_its_trials_and_survives_a_killed_worker(workspace, dask, table, wait_for):
    config = make_config("boosting", table | {"n_estimators": 40, "cluster": dask.address})
    sweep = launch_sweep(workspace, plan_sweep(config, {"trials": 8}))
    wait_for(
        lambda: sum(trial.status == "running" for trial in trials_of(sweep)) == 2 or not sweep.record.active
    )
    dask.kill_worker()
    trials = trials_of(finished(sweep))
    assert len(trials) == 8
    assert all(trial.info["score"] is not None for trial in trials)
    assert sweep.model_at().steps > 0


def test_self_play_learns_from_cluster_actors_and_survives_a_killed_worker(workspace, dask, wait_for):
    config = make_config(
        "selfplay", {"game": "connect4", "minutes": 60, "n_jobs": 1, "cluster": dask.address}
    )
    run = control.launch(workspace, config)

    def points(name):
        assert run.record.active, run.log_text()
        return run.series(name).values.tolist() if name in run.metric_names() else []

    wait_for(lambda: 2 in points("speed/actors"))
    dask.kill_worker()
    wait_for(lambda: points("speed/actors")[-1] == 1)
    wait_for(lambda: (losses := points("train/policy_loss"))[-1] < 0.9 * losses[0])
    control.steer(run, {"minutes": 0.01})
    assert finished(run).model_at() is not None


def test_a_local_cluster_listens_on_loopback_only_and_ends_with_its_run(workspace, table, wait_for):
    config = make_config("boosting", table | {"n_estimators": 1_000_000, "early_stopping_rounds": 0})
    run = control.launch(workspace, config.changed({"cluster": "local", "n_jobs": 2}), now=True)
    wait_for(lambda: run.metric_names() or not run.record.active)
    (worker,) = [child for child in psutil.Process().children() if str(run.folder) in child.cmdline()]
    family = [worker, *worker.children(recursive=True)]
    sockets = [found for process in family for found in process.net_connections() if found.status == "LISTEN"]
    assert {found.laddr.ip for found in sockets} == {"127.0.0.1"}
    control.stop(run)
    assert control.wait(run).status == "stopped"
    wait_for(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))


def test_an_unreachable_scheduler_and_unshardable_settings_are_refused(workspace, table):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(SettingsError, match="no Dask scheduler answers"):
            control.launch(workspace, make_config("boosting", table | {"cluster": address}))
    for key, value in (("sampling", "goss"), ("callbacks", "builtins:print"), ("booster", "linear")):
        with pytest.raises(SettingsError, match=f"{key}: "):
            control.launch(workspace, make_config("boosting", table | {"cluster": "local", key: value}))
    assert workspace.runs() == []


def test_a_worker_that_cannot_do_the_work_is_named(dask, tmp_path, wait_for, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "only-here.csv").write_text("a,b\n")
    with pytest.raises(SettingsError, match=r"cannot read only-here\.csv"):
        describe_cluster(dask.address, ["only-here.csv"])
    (info := tmp_path / "sapwood-0.0.1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: sapwood\nVersion: 0.0.1\n")
    dask.add_worker(env=os.environ | {"PYTHONPATH": str(tmp_path)})
    wait_for(lambda: len(dask.facts()) == 3)
    with pytest.raises(SettingsError, match=r"has Sapwood 0\.0\.1"):
        describe_cluster(dask.address)
    dask.kill_worker()


def test_a_lost_scheduler_fails_the_run_and_frees_the_workers(workspace, table, tmp_path, wait_for):
    dask = Dask(tmp_path)
    try:
        wait_for(lambda: dask.address)
        dask.add_worker()
        wait_for(dask.facts)
        endless = {"n_estimators": 1_000_000, "early_stopping_rounds": 0, "cluster": dask.address}
        run = control.launch(workspace, make_config("boosting", table | endless))
        wait_for(lambda: run.metric_names() or not run.record.active)
        dask.scheduler.kill()
        record = control.wait(run, 120)
        assert (record.status, record.message.startswith("The Dask scheduler at")) == ("failed", True)
        dask.workers[0].wait(120)
    finally:
        dask.scheduler.kill()
        dask.scheduler.wait()
        while dask.workers:
            dask.kill_worker()
