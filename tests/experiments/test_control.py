"""Real workers, controlled as the window and the command line control them."""

import random
import textwrap
import threading

import numpy as np
import psutil
import pytest
import safetensors.numpy

from sapwood.engines.errors import InputError, SettingsError
from sapwood.experiments import control
from sapwood.experiments.config import config_toml, make_config, read_config
from sapwood.experiments.environment import usable_cores
from sapwood.experiments.locks import try_lock

CALLBACKS = """
    import time

    def slow(iteration):
        time.sleep(0.01)

    def broken(iteration):
        if iteration.step == 5:
            raise RuntimeError("the sky fell")

    def fill_disk(iteration):
        if iteration.step == 25:
            raise OSError(28, "No space left on device")
"""


@pytest.fixture
def config(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(textwrap.dedent(CALLBACKS))
    monkeypatch.chdir(tmp_path)

    def make(kind="boosting", **values):
        common = {"data": "example:breast-cancer", "n_jobs": 1, "n_estimators": 60}
        if kind == "boosting":
            common |= {"early_stopping_rounds": 0, "subsample": 0.7, "callbacks": ["mine:slow"]}
        return make_config(kind, common | values)

    return make


def finished(run):
    record = control.wait(run)
    assert record.status == "finished", run.log_text()
    return run


def assert_same_result(run, other):
    for ours, theirs in zip(run.model_at().trees, other.model_at().trees, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    for name in other.metric_names():
        np.testing.assert_array_equal(run.series(name).steps, other.series(name).steps)
        np.testing.assert_array_equal(run.series(name).values, other.series(name).values)


def worker_of(run):
    (worker,) = [child for child in psutil.Process().children() if str(run.folder) in child.cmdline()]
    return worker


def test_a_steered_run_is_repeated_by_its_settings(workspace, config, wait_for, tmp_path):
    run = control.launch(workspace, config(n_estimators=100_000))
    wait_for(lambda: run.record.step)
    control.pause(run)
    step = control.wait(run, until=("paused",)).step
    assert run.model_at().steps == step
    with pytest.raises(SettingsError, match="max_depth: cannot change while the run is live"):
        control.steer(run, {"max_depth": 2})
    control.resume(run, {"eta": "0.5", "n_estimators": step + 10})
    record = finished(run).record
    assert (record.step, record.config["learning_rate"]) == (step + 10, 0.5)
    assert [(change.step, change.values["learning_rate"]) for change in record.changes] == [(step, 0.5)]

    (tmp_path / "again.toml").write_text(config_toml(run.config))
    assert_same_result(finished(control.launch(workspace, read_config(tmp_path / "again.toml"))), run)


@pytest.mark.parametrize("kind", ["boosting", "forest"])
def test_stopping_and_killing_change_nothing_in_the_end(workspace, config, wait_for, kind):
    run = control.launch(workspace, config(kind, n_estimators=1_000_000))
    wait_for(lambda: run.metric_names())
    control.stop(run)
    stopped = control.wait(run)
    assert (stopped.status, stopped.saved_step) == ("stopped", stopped.step)

    control.resume(run)
    beyond = stopped.step + random.Random(kind).randrange(5, 20)
    wait_for(lambda: run.series(stopped.headline).steps[-1] > beyond)
    worker_of(run).kill()
    wait_for(lambda: "SIGKILL" in run.record.message)
    assert run.record.status == "crashed"

    steps = int(run.series(stopped.headline).steps[-1]) + 30
    (draft := run.folder / ".0123abcd.checkpoint.safetensors").touch()
    control.resume(run, {"n_estimators": steps})
    assert_same_result(finished(run), finished(control.launch(workspace, config(kind, n_estimators=steps))))
    assert len(run.frame(superseded=True)) > len(run.frame())
    assert not draft.exists()


def test_a_crashs_cause_is_kept_when_a_reader_notices_the_crash_first(workspace, config):
    run = control.create_run(workspace, config())
    readers_lock = try_lock(run.folder / "owner.lock")
    threading.Timer(0.1, readers_lock.release).start()
    run.notice_crash("The worker was ended by SIGKILL.")
    assert (run.record.status, run.record.message) == ("crashed", "The worker was ended by SIGKILL.")


def test_a_fork_carries_on_from_the_cursor(workspace, config):
    parent = finished(control.launch(workspace, config()))
    same = finished(control.fork(parent, 20))
    assert (same.record.parent, same.record.parent_step) == (parent.id, 20)
    name = parent.record.headline
    assert same.series(name).steps[0] == 21
    np.testing.assert_allclose(same.series(name).values, parent.series(name).values[20:], rtol=1e-4)
    with pytest.raises(SettingsError, match="target: cannot change"):
        control.fork(parent, 20, {"target": "mean radius"})
    with pytest.raises(InputError, match="has 60 steps"):
        control.fork(parent, 61)


def test_the_queue_keeps_its_order_and_survives_a_killed_worker(workspace, config, wait_for):
    def launch():
        return control.launch(workspace, config(n_estimators=100_000, n_jobs=usable_cores()))

    first = launch()
    wait_for(lambda: first.record.status == "running")
    second, third = launch(), launch()
    control.move_in_queue(third, 0)
    assert [record.id for record in workspace.queue()] == [third.id, second.id]
    worker_of(first).kill()
    wait_for(lambda: third.record.status == "running")
    assert (first.record.status, second.record.status) == ("crashed", "queued")
    control.pause(third)
    wait_for(lambda: second.record.status == "running")
    control.stop(third)
    control.stop(second, force=True)
    assert [control.wait(run).status for run in (second, third)] == ["stopped", "stopped"]


@pytest.mark.parametrize(
    ("callback", "message", "points"),
    [("broken", "RuntimeError: the sky fell", 4), ("fill_disk", "disk is full", 24)],
)
def test_an_exception_fails_the_run_and_keeps_what_was_logged(workspace, config, callback, message, points):
    run = control.launch(workspace, config(callbacks=[f"mine:{callback}"]))
    record = control.wait(run)
    assert record.status == "failed"
    assert message in record.message
    assert len(run.series(record.headline)) >= points
    assert "Traceback" in run.log_text()


def test_an_imported_runs_code_needs_consent(workspace, config):
    run = control.create_run(workspace, config())
    run.edit(status="stopped", trusted=False)
    with pytest.raises(control.UntrustedCodeError, match="mine:slow"):
        control.resume(run)


def test_mistakes_are_refused_before_anything_starts(workspace, config):
    with pytest.raises(InputError, match=r"absent\.csv"):
        control.launch(workspace, config(data="absent.csv", target="y"))
    assert workspace.runs() == []


def test_a_budget_below_the_steps_already_done_is_refused(workspace, config):
    run = control.create_run(workspace, config())
    run.edit(status="finished", step=60, saved_step=60)
    with pytest.raises(SettingsError, match="n_estimators: is the total, so it must be at least 60"):
        control.resume(run, {"n_estimators": 20})
    with pytest.raises(SettingsError, match="at least 40"):
        control.fork(run, 40, {"n_estimators": 20})


def test_a_resume_drops_notices_that_no_longer_hold(workspace, config):
    run = finished(control.launch(workspace, config(n_estimators=3, refit=True)))
    assert "trained on all" in str(run.record.notices)
    control.resume(run, {"refit": False})
    assert "trained on all" not in str(finished(run).record.notices)


@pytest.mark.parametrize(("kind", "folds"), [("forest", 0), ("boosting", 2)])
def test_a_checkpoints_indices_are_checked_before_any_kernel_sees_them(workspace, config, kind, folds):
    run = finished(control.launch(workspace, config(kind, n_estimators=3, folds=folds)))
    control.resume(run, {"n_estimators": 4})
    path = finished(run).folder / "checkpoint.safetensors"
    with safetensors.safe_open(path, "numpy") as file:
        arrays, metadata = safetensors.numpy.load_file(path), file.metadata()
    if kind == "forest":
        arrays["trainer/left"] = run.model_at().trees.left.copy()
    arrays[max(name for name in arrays if name.endswith("/left"))][0] = 10**9
    safetensors.numpy.save_file(arrays, path, metadata)
    control.resume(run, {"n_estimators": 5})
    record = control.wait(run)
    assert record.status == "failed"
    assert "is damaged: a child is outside its tree" in record.message


@pytest.mark.parametrize("validation", [{}, {"refit": True}, {"folds": 2}])
def test_a_forest_resumes_from_its_model_files_without_a_second_copy(workspace, config, validation):
    run = finished(control.launch(workspace, config("forest", n_estimators=20, **validation)))
    sizes = [(run.folder / name).stat().st_size for name in ("checkpoint.safetensors", "model.sapwood")]
    assert sizes[0] < sizes[1] / 10
    control.resume(run, {"n_estimators": 25})
    whole = finished(control.launch(workspace, config("forest", n_estimators=25, **validation)))
    assert_same_result(finished(run), whole)


def test_a_boosting_run_says_what_its_empty_settings_became(workspace, config):
    plan = finished(control.launch(workspace, config(n_estimators=1, max_depth=3))).record.info["plan"]
    assert plan["learning_rate"] == "0.1, falling toward 0.012"
    assert (plan["max_depth"], plan["max_leaves"], plan["subsample"]) == (3, "no limit", 0.7)


def test_force_ends_a_worker_that_does_not_answer(workspace, config, wait_for, monkeypatch):
    monkeypatch.setattr(control, "_STUCK_SECONDS", 0.5)
    run = control.launch(workspace, config(n_estimators=100_000))
    wait_for(lambda: run.record.status == "running")
    worker = worker_of(run)
    worker.suspend()
    wait_for(lambda: worker.status() == psutil.STATUS_STOPPED)
    control.stop(run, force=True)
    wait_for(lambda: not worker.is_running())
    assert run.record.status == "stopped"
