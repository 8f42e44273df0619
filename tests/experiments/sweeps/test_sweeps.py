import pytest

from sapwood.engines.errors import InputError, SettingsError
from sapwood.experiments import control
from sapwood.experiments.config import make_config
from sapwood.experiments.kinds import TRAINABLE
from sapwood.experiments.sweeps.plan import launch_sweep, plan_sweep, read_sweep, trials_of
from sapwood.experiments.sweeps.space import parse_space

TABLE = {"data": "example:breast-cancer", "n_estimators": 80, "n_jobs": 1}


@pytest.mark.parametrize("kind", TRAINABLE)
def test_each_kind_has_a_default_space(kind):
    config = make_config(kind, {} if kind == "selfplay" else TABLE)
    assert len(parse_space(config, plan_sweep(config, {}).sweep.given["space"])) >= 2


def test_a_bad_space_or_metric_is_refused_by_name():
    config = make_config("boosting", TABLE)
    with pytest.raises(SettingsError) as caught:
        plan_sweep(
            config, {"space": {"subsample": "0.5..2", "max_dept": [1], "gamma": "0..1 log", "eta": ""}}
        )
    assert set(caught.value.problems) == {"subsample", "max_dept", "gamma", "learning_rate"}
    with pytest.raises(SettingsError, match="cannot be a test metric"):
        plan_sweep(config, {"metric": "test/auc"})


def test_a_grid_tries_each_combination_once(workspace, tmp_path):
    space = {"max_depth": [1, 3], "eta": [0.001, 0.1]}
    plan = plan_sweep(make_config("boosting", TABLE), {"method": "grid", "space": space})
    (tmp_path / "sweep.toml").write_text(plan.toml())
    sweep = launch_sweep(workspace, read_sweep(tmp_path / "sweep.toml", {"prune": "false"}))
    record = control.wait(sweep)
    assert record.status == "finished", sweep.log_text()
    trials = trials_of(sweep)
    tried = [(trial.config["max_depth"], trial.config["learning_rate"]) for trial in trials]
    assert tried == [(1, 0.001), (1, 0.1), (3, 0.001), (3, 0.1)]
    assert workspace.run(record.info["best"]).record.config["learning_rate"] == 0.1
    assert record.score == workspace.run(record.info["best"]).record.score
    control.trash(sweep)
    assert workspace.runs() == []


def test_a_sweep_prunes_stops_resumes_and_weighs_its_settings(workspace, wait_for):
    space = {"learning_rate": "0.0001..0.3 log", "random_state": "0..3"}
    plan = plan_sweep(make_config("boosting", TABLE), {"method": "random", "trials": 10_000, "space": space})
    sweep = launch_sweep(workspace, plan)
    wait_for(lambda: sweep.record.step >= 2 or not sweep.record.active)
    control.stop(sweep)
    stopped = control.wait(sweep)
    assert stopped.status == "stopped", sweep.log_text()
    total = stopped.step + 25
    control.resume(sweep, {"trials": total})
    record = control.wait(sweep)
    assert (record.status, record.step) == ("finished", total), sweep.log_text()
    trials = trials_of(sweep)
    assert len({trial.config["learning_rate"] for trial in trials}) == len(trials) == total
    assert any(trial.info["pruned"] and trial.step < 80 for trial in trials)
    assert max(record.info["importances"], key=record.info["importances"].get) == "learning_rate"
    assert sweep.series(record.headline).steps.tolist() == list(range(1, total + 1))


def test_a_metric_that_no_trial_logs_fails_the_sweep(workspace):
    sweep = launch_sweep(workspace, plan_sweep(make_config("boosting", TABLE), {"metric": "valid/nothing"}))
    record = control.wait(sweep)
    assert (record.status, record.step) == ("failed", 3)
    assert "no value of valid/nothing" in record.message


def test_pause_and_stop_reach_a_sweep_and_its_trial(workspace, wait_for):
    config = make_config("boosting", TABLE | {"n_estimators": 1_000_000, "early_stopping_rounds": 0})
    sweep = launch_sweep(workspace, plan_sweep(config, {}))

    def running_trial():
        found = wait_for(lambda: [t for t in trials_of(sweep) if t.status == "running" and t.step])
        return workspace.run(found[0].id)

    first = running_trial()
    with pytest.raises(InputError, match="Pause the sweep instead"):
        control.pause(first)
    control.pause(sweep)
    assert control.wait(sweep, until=("paused",)).status == "paused"
    assert (first.record.status, first.record.saved_step) == ("stopped", first.record.step)
    with pytest.raises(InputError, match="Resume the sweep instead"):
        control.resume(first)
    control.resume(sweep)
    assert running_trial().id == first.id

    control.stop(first, force=True)
    assert control.wait(first).status == "stopped"
    second = running_trial()
    control.stop(sweep, force=True)
    assert [control.wait(run).status for run in (sweep, second)] == ["stopped", "stopped"]
    assert not (sweep.folder / "address.json").exists()


def test_trials_with_different_headlines_are_scored_by_one_metric(workspace):
    config = make_config("boosting", {"data": "example:diabetes", "n_estimators": 5, "n_jobs": 1})
    space = {"objective": ["squared", "absolute"]}
    sweep = launch_sweep(workspace, plan_sweep(config, {"method": "grid", "space": space}))
    assert control.wait(sweep).status == "finished", sweep.log_text()
    first, second = trials_of(sweep)
    assert first.headline != second.headline
    assert first.info["metric"] == second.info["metric"] == first.headline


def test_a_sweep_says_when_it_scores_training_rows_or_cuts_its_grid_short(workspace):
    config = make_config("boosting", TABLE | {"booster": "linear", "valid_fraction": 0, "n_estimators": 3})
    sweep = launch_sweep(workspace, plan_sweep(config, {"method": "grid", "trials": 2}))
    grid, overfitting = control.wait(sweep).notices
    assert "125 combinations, and only the first 2" in grid
    assert "scored on their training rows" in overfitting
    assert len({trial.score for trial in trials_of(sweep)}) == 2
