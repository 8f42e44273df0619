"""Table runs, each worked in the test's own process exactly as a worker would."""

import io
import shutil

import numpy as np
import polars as pl
import pytest

from sapwood.engines.errors import InputError
from sapwood.engines.metrics import logloss, pinball
from sapwood.experiments import control
from sapwood.experiments.config import make_config
from sapwood.experiments.context import RunContext
from sapwood.experiments.tables.prediction import Prediction
from sapwood.experiments.tables.run_files import DataChangedError
from sapwood.experiments.tables.run_rows import (
    attach_table,
    run_rows,
    splits_of,
    validation_outputs,
)
from sapwood.experiments.tables.settings import TableSettings


@pytest.fixture
def table():
    random = np.random.RandomState(0)
    x, kind = random.randn(400, 3), random.randint(3, size=400)
    y = np.where(x[:, 0] + kind + random.randn(400) > 1, "yes", "no")
    return pl.DataFrame(
        {"a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "kind": np.array(list("pqr"))[kind], "y": y}
    )


@pytest.fixture
def data(table, tmp_path):
    table.write_csv(tmp_path / "table.csv")
    return tmp_path / "table.csv"


@pytest.fixture
def worker(monkeypatch):
    """Runs are worked at once in this process. `worker.stop_at` is a loop's number and a step."""

    def work(run, now=False):
        config = run.config
        with RunContext(run, config) as context:
            passed = []

            def stop(iteration):
                passed.extend([None] * (iteration.step == iteration.begin + 1))
                if work.stop_at == (len(passed), iteration.step):
                    context.request_stop()

            context.callbacks.append(stop)
            context.start(1)
            config.kind.job.run(context)

    work.stop_at = None
    monkeypatch.setattr(control, "spawn_worker", work)
    return work


@pytest.fixture
def train(workspace, worker, data):
    def train(kind="boosting", **values):
        quick = (
            {"n_estimators": 200, "learning_rate": 0.2, "early_stopping_rounds": 5}
            if kind == "boosting"
            else {}
        )
        return control.launch(workspace, make_config(kind, {"data": data, "target": "y", **quick, **values}))

    return train


def test_a_holdout_run_keeps_its_best_round_and_its_validation_outputs(train):
    run = train()
    record, outputs, rows = run.record, validation_outputs(run), run_rows(run)
    assert (record.status, record.step, record.info["rows"]) == (
        "finished",
        record.best_step + 5,
        {"train": 320, "valid": 80, "test": 0},
    )
    assert f"the best, round {record.best_step}" in record.message
    assert logloss(outputs.target, outputs.outputs) == pytest.approx(
        record.metrics["valid/logloss"].best, rel=1e-5
    )
    np.testing.assert_allclose(run.model_at().predict_proba(rows.frame)[:, 1], outputs.outputs[:, 0])
    assert (rows.lines.tolist(), rows.seen) == (outputs.lines.tolist(), False)
    assert train(random_state=5, max_depth=2).record.info["validation"] == record.info["validation"]
    assert train(split_seed=1).record.info["validation"] != record.info["validation"]


def test_test_rows_have_no_effect_on_the_model(train, table, data):
    run = train(test_fraction=0.2)
    held = run_rows(run, "test")
    assert splits_of(run) == ["valid", "train", "test"]
    assert run.series("test/logloss").steps.tolist() == [run.record.best_step]
    expected = logloss(held.dataset.target, run.model_at().predict_proba(held.frame)[:, 1:])
    assert run.record.metrics["test/logloss"].last == pytest.approx(expected)
    table.with_columns(
        table["a"].scatter(held.lines - 2, 1e6), table["kind"].scatter(held.lines - 2, "s")
    ).write_csv(data)
    changed = train(test_fraction=0.2).model_at()
    np.testing.assert_array_equal(changed.trees.value, run.model_at().trees.value)
    assert changed.schema == run.model_at().schema


def test_a_large_file_is_not_refused_for_what_its_later_rows_settle(train, table, data, monkeypatch):
    monkeypatch.setattr("sapwood.experiments.tables.checking.SMALL_BYTES", 100)
    monkeypatch.setattr("sapwood.experiments.tables.text.FIRST_BLOCK_BYTES", 700)
    table.with_columns(day=pl.Series([f"{1 + row // 30:02}/02/2024" for row in range(400)])).write_csv(data)
    assert train(n_estimators=2).model_at().schema.reading.conventions == (("day", "day-first"),)


def test_the_test_rows_are_scored_with_the_runs_own_quantile(train):
    run = train(target="a", objective="quantile", quantile=0.9, test_fraction=0.2)
    held = run_rows(run, "test")
    expected = pinball(held.dataset.target, run.model_at().predict(held.frame), quantile=0.9)
    assert run.record.metrics["test/pinball"].last == pytest.approx(expected)


def test_folds_give_a_mean_curve_honest_outputs_and_a_model_of_all_rows(train):
    run = train(folds=4)
    mean, best = run.series("valid/logloss"), run.record.best_step
    np.testing.assert_allclose(
        np.mean([run.series("valid/logloss", fold).values for fold in (1, 2, 3, 4)], 0), mean.values
    )
    assert (mean.values.argmin() + 1, run.record.step) == (best, best + 5)
    outputs, written = validation_outputs(run), pl.read_csv(run.folder / "out-of-fold.csv")
    assert logloss(outputs.target, outputs.outputs) == pytest.approx(mean.values.min(), rel=1e-5)
    assert written["line"].to_list() == list(range(2, 402))
    np.testing.assert_allclose(written["probability_yes"], outputs.outputs[:, 0])
    early = validation_outputs(run, 1)
    assert logloss(early.target, early.outputs) == pytest.approx(mean.values[0], rel=1e-5)
    everything = train(valid_fraction=0, n_estimators=best).model_at()
    np.testing.assert_array_equal(run.model_at().trees.value, everything.trees.value)


@pytest.mark.parametrize("stop_at", [(1, 3), (2, 2)], ids=["in the folds", "in the final model"])
def test_stopping_and_resuming_folds_changes_nothing(stop_at, train, worker):
    unbroken = train(folds=3, subsample=0.7)
    worker.stop_at = stop_at
    run = train(folds=3, subsample=0.7)
    assert (run.record.status, "first fold" in run.record.message) == ("stopped", True)
    worker.stop_at = None
    control.resume(run)
    for fold in (None, 2):
        assert (
            run.series("valid/logloss", fold).values.tolist()
            == unbroken.series("valid/logloss", fold).values.tolist()
        )
    np.testing.assert_array_equal(run.model_at().trees.value, unbroken.model_at().trees.value)


def test_refitting_a_finished_run_trains_on_all_rows_and_keeps_evaluation_honest(train):
    run = train(subsample=1)
    before, best = validation_outputs(run, 2), run.record.best_step
    control.resume(run, {"refit": True})
    model = run.model_at()
    assert (model.steps, model.trees.rows[0], run_rows(run).seen) == (best, 400, True)
    np.testing.assert_array_equal(validation_outputs(run, 2).outputs, before.outputs)


@pytest.mark.parametrize("budget", [3, 30])
def test_a_new_budget_does_not_move_a_refit_under_way(budget, train, monkeypatch):
    def attend(context, attend=RunContext.attend):
        if (context.run.folder / "validation.safetensors").exists() and context.step == 2:
            context.config = context.config.changed({"n_estimators": budget})
        steps.append(context.step)
        attend(context)

    steps = []
    monkeypatch.setattr(RunContext, "attend", attend)
    run = train("forest", n_estimators=10, refit=True)
    assert (run.model_at().steps, max(steps)) == (10, 10)


@pytest.mark.parametrize("values", [{}, {"folds": 2}, {"refit": True}])
def test_a_fork_carries_on_from_its_parents_step(values, train):
    parent = train(**values)
    child = control.fork(parent, 3, {"learning_rate": 0.05})
    assert child.series("valid/logloss").steps[0] == 4
    np.testing.assert_array_equal(child.model_at(3).trees.value, parent.model_at(3).trees.value)
    assert validation_outputs(child).step == child.record.best_step


def test_changed_data_is_refused_and_a_moved_file_is_relinked(train, table, data, tmp_path):
    run, moved = train(), tmp_path / "moved.csv"
    shutil.move(data, moved)
    assert len(validation_outputs(run).target) == 80
    with pytest.raises(DataChangedError, match="no longer at"):
        run_rows(run)
    table.reverse().write_csv(data)
    for attempt in (lambda: run_rows(run), lambda: control.resume(run), lambda: control.fork(run)):
        with pytest.raises(DataChangedError, match="has changed since the run read it"):
            attempt()
    with pytest.raises(InputError, match="none of the files"):
        attach_table(run, data)
    attach_table(run, moved)
    control.resume(run, {"early_stopping_rounds": 9})
    assert (run.record.status, len(run_rows(run).lines)) == ("finished", 80)


def test_other_files_are_scored_by_name_and_unseen_categories_are_counted(train, table, tmp_path):
    table.head(50).with_columns(kind=pl.lit("z"))[:, ::-1].write_csv(tmp_path / "new.csv", separator=";")
    table.tail(60).write_parquet(tmp_path / "valid.parquet")
    run = train(valid=tmp_path / "valid.parquet", evals={"new": str(tmp_path / "new.csv")}, n_estimators=3)
    assert {"train/logloss", "valid/logloss", "new/logloss"} <= set(run.metric_names())
    assert run.record.info["rows"] == {"train": 400, "valid": 60, "test": 0}
    assert any(note.startswith("new: ") and "50, in 'kind'" in note for note in run.record.notices)


def test_a_saved_model_can_be_given_more_rounds(train):
    first = train(n_estimators=3)
    longer = train(n_estimators=5, start_model=first.folder / "model.sapwood")
    assert longer.series("valid/logloss").values == pytest.approx(
        train(n_estimators=5).series("valid/logloss").values[3:]
    )


def test_a_chosen_threshold_reaches_predictions(train, table):
    run = train()
    run.inform(threshold=0.0)
    assert set(run.model_at().predict(table)) == {"yes"}


def test_a_target_outside_the_objective_is_refused_before_a_run_exists(train, workspace):
    with pytest.raises(InputError, match="poisson objective needs a target that is at least 0"):
        train(target="a", objective="poisson")
    assert workspace.runs() == []


def test_a_partitioned_forest_of_a_sorted_file_learns_and_can_be_looked_at(train, table, data):
    table.sort("y").write_csv(data)
    run = train("forest", partitions=3, n_estimators=30, min_samples_leaf=5)
    rows = run_rows(run)
    assert sum(run.record.info["rows"].values()) == 400
    assert np.mean(run.model_at().predict(rows.frame) == rows.frame["y"].to_numpy()) > 0.7
    assert rows.lines.tolist() == validation_outputs(run).lines.tolist()


def test_a_regression_forest_is_cross_validated_and_predicts_intervals(train, data):
    run, output = train("forest", target="a", folds=2, n_estimators=20), io.BytesIO()
    Prediction(run.model_at(), TableSettings(data=str(data)), interval=0.8).write(output)
    assert pl.read_csv(output.getvalue()).select((pl.col("lower") < pl.col("upper")).all()).item()
    assert (run.model_at().steps, len(validation_outputs(run).target)) == (20, 400)
