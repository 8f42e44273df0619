import csv
import json
import signal
import subprocess
import sys

import pytest

from sapwood.experiments import track

SAPWOOD = [sys.executable, "-m", "sapwood.app.cli"]
TRAIN = ("train", "boosting", "data=example:breast-cancer", "early_stopping_rounds=0", "n_jobs=1")


def sapwood(*words):
    result = subprocess.run([*SAPWOOD, *map(str, words)], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_run_from_training_to_the_trash(workspace):
    run_id = sapwood(*TRAIN, "num_round=10", "name=first").splitlines()[-1]
    assert sapwood("resume", "first", "n_estimators=15").splitlines()[-1] == run_id
    shown = json.loads(sapwood("show", run_id[:6], "--json"))
    assert (shown["status"], shown["config"]["n_estimators"]) == ("finished", 15)
    points = [
        row
        for row in csv.DictReader(sapwood("metrics", run_id).splitlines())
        if row["name"] == shown["headline"]
    ]
    assert [int(row["step"]) for row in points] == list(range(1, 16))
    assert float(points[-1]["value"]) == shown["metrics"][shown["headline"]]["last"]

    child = sapwood("fork", run_id, "--at", 5, "max_depth=2").splitlines()[-1]
    sapwood("rename", child, "second")
    sapwood("tag", "second", "small")
    assert [run["name"] for run in json.loads(sapwood("runs", "tag:small", "--json"))] == ["second"]
    assert [run["name"] for run in json.loads(sapwood("runs", "-tag:small", "--json"))] == ["first"]
    sapwood("delete", "first")
    assert "first" not in sapwood("runs")
    sapwood("restore", "first")
    assert "max_depth" in sapwood("show", "second")
    sapwood("delete", "second", "--empty-trash")
    assert [folder.name for folder in (workspace.folder / "runs").iterdir()] == [run_id]


def test_ctrl_c_stops_at_a_checkpoint(workspace, wait_for):
    with subprocess.Popen(
        [*SAPWOOD, *TRAIN, "n_estimators=1000000"], stdout=subprocess.PIPE, text=True
    ) as process:
        wait_for(lambda: any(record.step for record in workspace.runs()))
        process.send_signal(signal.SIGINT)
        record = workspace.run(process.stdout.read().splitlines()[-1]).record
    assert (process.returncode, record.status, record.saved_step) == (130, "stopped", record.step)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((*TRAIN, "max_dept=3"), "Did you mean max_depth?"),
        ((*TRAIN, "max_depth"), "key=value"),
        (("train", "boost"), "neither a kind of run"),
        (("show", "nothing"), "There is no run"),
        (("runs", "--jsn"), "There is no option --jsn"),
        (("tag", "any", " "), "A tag cannot be empty"),
    ],
)
def test_a_mistake_gets_one_message(workspace, words, message):
    result = subprocess.run([*SAPWOOD, *words], capture_output=True, text=True)
    assert result.returncode != 0
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_the_workspace_option_may_stand_anywhere_and_names_stay_text(workspace, tmp_path):
    with track("\x1b[2Jred", workspace=tmp_path / "other") as run:
        run.log({"=cmd()": 1})
    assert "\x1b" not in sapwood("--workspace", tmp_path / "other", "runs")
    assert "\n'=cmd(),1," in sapwood("metrics", run.id, "--workspace", tmp_path / "other")
    assert json.loads(sapwood("runs", "--json")) == []


def test_listing_runs_imports_nothing_heavy():
    heavy = {"numpy", "numba", "torch", "polars", "PySide6", "sklearn", "zmq"}
    script = f"import sys, sapwood.app.cli; assert not {heavy} & set(sys.modules), {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
