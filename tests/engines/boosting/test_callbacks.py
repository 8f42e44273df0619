import math
from dataclasses import replace

import numpy as np
import pytest

from sapwood.engines import load_model
from sapwood.engines.boosting.callbacks import Every, PrintResults, RecordResults, SaveModels, Schedule
from sapwood.engines.errors import InputError
from sapwood.engines.loop import train
from sapwood.engines.metrics import logloss
from sapwood.experiments.config import make_config
from sapwood.experiments.control import launch, resume, wait
from sapwood.experiments.tables.lockstep import Lockstep

OVERFITTING = {"n_estimators": 200, "learning_rate": 0.5, "max_depth": 6, "early_stopping_rounds": 7}
EXAMPLE = "sapwood.assets.examples.group_callbacks"


@pytest.fixture
def split(table):
    schema, rows = table(classes=2)
    return schema, rows, {"valid": table(classes=2, seed=1)[1]}


def test_early_stopping_predicts_with_the_best_round_and_resumes_its_patience(split, trainer_for):
    whole, recorder = trainer_for(*split, **OVERFITTING), RecordResults()
    stop = train(whole, [*whole.callbacks(), recorder])
    losses, valid = recorder.history["valid"]["logloss"], split[2]["valid"]
    assert stop.best_step == whole.model().best_step == np.argmin(losses) + 1 == whole.step - 7
    assert logloss(valid.target, whole.model().predict_proba(valid.features)) == pytest.approx(min(losses))

    first = trainer_for(*split, **OVERFITTING | {"n_estimators": whole.step - 3})
    train(first, [stopper := first.callbacks()[0]])
    second = trainer_for(*split, **OVERFITTING)
    second.restore(first.state())
    (resumed := second.callbacks()[0]).restore(stopper.state())
    assert second.model().best_step == stop.best_step == train(second, [resumed]).best_step
    assert second.step == whole.step


def test_early_stopping_watches_only_valid_rows(split, trained):
    schema, rows, evals = split
    assert trained(schema, rows, {"test": evals["valid"]}, **OVERFITTING | {"n_estimators": 40}).step == 40


def test_nan_is_never_the_best_score(split, trained):
    scores = iter([math.nan, 3.0, math.nan, 5.0, *[math.nan] * 9])

    def oddity(target, outputs, weight):
        return next(scores)

    oddity.higher_is_better = True
    trainer = trained(*split, metrics=[oddity], eval_train=False, **OVERFITTING)
    assert (trainer.headline, trainer.best_step, trainer.step) == ("valid/oddity", 4, 11)


def test_metrics_come_every_period_for_every_set(split, trainer_for):
    schema, rows, evals = split
    trainer = trainer_for(
        schema, rows, evals | {"other": rows}, metric_period=4, n_estimators=9, metrics="aucpr, f1"
    )
    results = {step: found for step in range(1, 10) if (found := trainer.advance())}
    assert list(results) == [1, 4, 8, 9]
    assert list(results[4]) == [
        f"{name}/{metric}" for name in trainer.datasets for metric in ("average_precision", "f1")
    ]
    assert results[4]["other/f1"] == results[4]["train/f1"]


def test_many_training_rows_are_scored_less_often_unless_a_period_is_given(
    split, trainer_for, monkeypatch, capsys
):
    monkeypatch.setattr("sapwood.engines.boosting.trainer._SCORED_ROWS_PER_ROUND", len(split[1]) // 3)
    usual, every = RecordResults(), RecordResults()
    trainer = trainer_for(*split, n_estimators=8, early_stopping_rounds=20)
    train(trainer, [*trainer.callbacks(), usual, PrintResults()])
    train(trainer_for(*split, n_estimators=8, metric_period=1), [every])
    assert usual.history["valid"] == every.history["valid"]
    losses = every.history["train"]["logloss"]
    assert usual.history["train"]["logloss"] == [losses[step - 1] for step in (1, 3, 6, 8)]
    assert usual.steps["train"]["logloss"] == [1, 3, 6, 8]
    assert len(capsys.readouterr().err.splitlines()) == len(losses) == 8


def test_folds_score_their_training_rows_in_the_round_that_stops_early(split, trainer_for, monkeypatch):
    monkeypatch.setattr("sapwood.engines.boosting.trainer._SCORED_ROWS_PER_ROUND", 1)
    trainers = [trainer_for(*split, **OVERFITTING, subsample=0.8, random_state=seed) for seed in (0, 1)]
    folds, recorder = Lockstep(trainers, lambda *_: None), RecordResults()
    assert train(folds, [*folds.callbacks(), recorder])
    assert recorder.steps["valid"]["logloss"] == list(range(1, folds.step + 1))
    scored = recorder.steps["train"]["logloss"]
    assert (scored[0], scored[-1]) == (1, folds.step) and len(scored) < folds.step / 2


def test_schedules_logging_and_saving(split, trainer_for, trained, tmp_path, capsys):
    trainer = trainer_for(*split, n_estimators=4)
    schedule = Schedule(learning_rate=lambda step: 0.3 * 0.5 ** (step - 1), gamma=[0, 0, 1e9])
    train(trainer, [schedule, PrintResults(2), SaveModels(tmp_path, 2)])
    expected = trained(*split, n_estimators=2, learning_rate_decay=0.5).margins()
    np.testing.assert_allclose(
        load_model(tmp_path / "0002.sapwood").margins(split[1].features)[:, 0], expected
    )
    assert np.diff(trainer.model().trees.starts)[2:].tolist() == [1, 1]
    assert [line.split()[:2] for line in capsys.readouterr().err.splitlines()] == [
        ["[2]", "train/logloss:"],
        ["[4]", "train/logloss:"],
    ]
    with pytest.raises(InputError, match="max_bins: cannot change between rounds"):
        Schedule(max_bins=[3])


def test_changed_weights_count_from_the_next_round_and_are_checkpointed(split, trainer_for, trained):
    schema, rows, _ = split
    weight = np.where(rows.target == 1, 5.0, 1)

    def reweigh(iteration):
        iteration.trainer.weights[rows.target == 1] *= 5

    first = trained(schema, rows, n_estimators=3, callbacks=[Every(2, reweigh)])
    resumed = trainer_for(schema, rows)
    resumed.restore(first.state())
    train(resumed)
    expected = trained(schema, replace(rows, weight=weight), start=first.model().at(2))
    np.testing.assert_allclose(resumed.margins(), expected.margins(), atol=1e-9)
    resumed.weights[0] = -1
    with pytest.raises(InputError, match="Weights must be"):
        resumed.advance()


def test_a_launched_run_charts_and_checkpoints_the_example_callbacks(workspace, table, tmp_path):
    _, rows = table(classes=2)
    columns = np.column_stack([np.nan_to_num(rows.features), np.arange(len(rows)) % 20, rows.target])
    np.savetxt(tmp_path / "rows.csv", columns, "%.4g", ",", header="a,b,c,d,e,order,label", comments="")
    values = {"data": str(tmp_path / "rows.csv"), "target": "label", "group": "order", "n_jobs": 1}
    values |= {"callbacks": [f"{EXAMPLE}:group_f1", f"{EXAMPLE}:FocusOnMistakes"], "early_stopping_rounds": 0}
    whole, broken = (
        launch(workspace, make_config("boosting", values | {"n_estimators": n, "max_depth": 2}))
        for n in (90, 35)
    )
    wait(broken)
    resume(broken, {"n_estimators": 90})
    wait(whole), wait(broken)
    assert whole.series("valid/group_f1").steps.tolist() == list(range(10, 91, 10))
    assert whole.series("train/raised_share").values[-1] > 0
    for name in ("valid/group_f1", "valid/logloss"):
        np.testing.assert_array_equal(broken.series(name).values, whole.series(name).values)
