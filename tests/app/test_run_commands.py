"""Whole stories through the command line: an awkward table, steering a live run, a crash and a full disk."""

import csv
import json
import subprocess
import sys

import numpy as np
import polars as pl

TRAIN = ("train", "boosting", "data=example:breast-cancer", "early_stopping_rounds=0", "n_jobs=1")
CALLBACKS = """
import os, pathlib, time

def slow(iteration):
    time.sleep(0.01)

def die(iteration):
    if iteration.step == 3:
        os._exit(1)

def fill_disk(iteration):
    if iteration.step == 8 and pathlib.Path("full").exists():
        raise OSError(28, "No space left on device")
"""


def sapwood(*words, fails=False):
    command = [sys.executable, "-m", "sapwood.app.cli", *map(str, words)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert bool(result.returncode) == fails, result.stderr
    return result


def write_callbacks(folder, monkeypatch):
    (folder / "mine.py").write_text(CALLBACKS)
    monkeypatch.chdir(folder)


def test_an_awkward_table_is_predicted_in_its_own_labels_at_the_best_round(workspace, tmp_path):
    random = np.random.default_rng(0)
    size = random.normal(size=300)
    grades = pl.Series(np.clip(np.rint(3 + size + random.normal(size=300)), 1, 5).astype(int))
    table = pl.DataFrame(
        {"大小, [cm]": size, "same": 1, "grade": grades.scatter([0, 1, 2], None).scatter(3, 6)}
    )
    table.write_csv(data := tmp_path / "grades.csv")
    settings = "target=grade", "learning_rate=0.5", "early_stopping_rounds=3", "n_jobs=1", "name=grades"
    said = sapwood("train", "boosting", f"data={data}", *settings).stderr
    record = workspace.run("grades").record
    assert "no target: 3" in said
    assert "'same'" in said
    assert sum(record.info["rows"].values()) == 297

    table.select("grade", extra=0, **{"大小, [cm]": "大小, [cm]"}).write_csv(data)
    result = sapwood("predict", "grades", data, "--explain")
    found = pl.read_csv(result.stdout.encode())
    chances = [f"probability_{grade}" for grade in range(1, 7)]
    assert found.columns == ["prediction", *chances, "contribution_大小, [cm]", "contribution_baseline"]
    assert found["prediction"].to_list() == (found[chances].to_numpy().argmax(axis=1) + 1).tolist()
    best = workspace.run("grades").model_at(record.best_step)
    np.testing.assert_allclose(found[chances], best.predict_proba(table), atol=1e-5)
    assert f"round {record.best_step} of {record.step}" in result.stderr


def test_a_detached_run_is_paused_steered_and_stopped(workspace, tmp_path, monkeypatch, wait_for):
    write_callbacks(tmp_path, monkeypatch)
    run = workspace.run(
        sapwood(*TRAIN, "n_estimators=100000", "callbacks=mine:slow", "--detach").stdout.strip()
    )
    wait_for(lambda: run.record.step)
    sapwood("pause", run.id)
    paused = run.record
    sapwood("set", run.id, "eta=0.01")
    sapwood("resume", run.id, "--detach")
    wait_for(lambda: run.record.step > paused.step)
    sapwood("stop", run.id)
    shown = json.loads(sapwood("show", run.id, "--json").stdout)
    assert (paused.status, shown["status"]) == ("paused", "stopped")
    assert shown["changes"] == [{"step": paused.step, "values": {"learning_rate": 0.01}}]


def test_a_crashed_run_can_be_deleted(workspace, tmp_path, monkeypatch):
    write_callbacks(tmp_path, monkeypatch)
    sapwood(*TRAIN, "callbacks=mine:die", "name=doomed", fails=True)
    assert [run["status"] for run in json.loads(sapwood("runs", "--json").stdout)] == ["crashed"]
    sapwood("delete", "doomed")
    assert workspace.runs() == []


def test_a_run_that_filled_the_disk_resumes_with_no_doubled_points(workspace, tmp_path, monkeypatch):
    def steps(*options):
        points = csv.DictReader(sapwood("metrics", "full", *options).stdout.splitlines())
        return [int(point["step"]) for point in points if point["name"] == "valid/logloss"]

    write_callbacks(tmp_path, monkeypatch)
    (tmp_path / "full").touch()
    sapwood(*TRAIN, "n_estimators=5", "callbacks=mine:fill_disk", "name=full")
    assert "disk is full" in sapwood("resume", "full", "n_estimators=10", fails=True).stderr
    saved = workspace.run("full").record.saved_step
    (tmp_path / "full").unlink()
    sapwood("resume", "full")
    assert saved >= 5
    assert steps() == list(range(1, 11))
    assert steps("--all") == [*range(1, 8), *range(saved + 1, 11)]
