import lightgbm
import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from sapwood.engines.errors import InputError
from sapwood.experiments.export import export_run, formats_for
from sapwood.experiments.importing import import_file, import_model
from sapwood.experiments.tables.run_rows import attach_table


def test_an_imported_model_is_a_run_with_a_cursor_a_table_and_exports(workspace, trained, rows, tmp_path):
    features = rows[["age", "plan"]].astype({"plan": "category"})
    booster = lightgbm.train(
        {"verbose": -1, "num_threads": 1}, lightgbm.Dataset(features, rows["age"] % 7), 6
    )
    booster.save_model(tmp_path / "ages.txt")
    run = import_file(workspace, tmp_path / "ages.txt")
    record = run.record
    assert (record.name, record.kind, record.status, record.step) == ("ages", "imported", "finished", 6)
    np.testing.assert_allclose(run.model_at(2).predict(rows), booster.predict(features, num_iteration=2))
    assert import_file(workspace, tmp_path / "ages.txt").record.name == "ages-2"

    rows.assign(score=rows["age"] % 7).to_csv(tmp_path / "ages.csv", index=False)
    attach_table(run, tmp_path / "ages.csv", "score")
    assert "tensorboard" not in [format.name for format in formats_for(run)]
    assert export_run(run, "onnx", tmp_path / "ages.onnx").proof.tested_on.startswith("300 rows of the table")


def test_a_table_whose_target_is_in_doubt_gives_the_columns_to_choose_from(workspace, rows, tmp_path):
    table, path = rows[["left", "age"]], tmp_path / "rows.csv"
    named, bare = (
        import_model(RandomForestClassifier(2).fit(features, rows["left"]))
        for features in (rows[["age"]], rows[["age"]].to_numpy())
    )
    table.to_csv(path, index_label="id")
    assert (attach_table(named, path), attach_table(named, path, "left")) == (["id", "left"], [])
    table.to_csv(path, index=False, header=False)
    assert (attach_table(bare, path), bare.record.info.get("attached")) == (["column_1", "column_2"], None)
    assert attach_table(bare, path, "column_1") == []


def test_a_sweep_exports_its_best_trial(workspace, trained, tmp_path):
    sweep = workspace.create("sweep", "search", status="finished")
    with pytest.raises(InputError, match="No trial"):
        export_run(sweep, "python", tmp_path / "model.py")
    sweep.inform(best=trained.id)
    assert f"best trial, {trained.record.name}" in str(export_run(sweep, "python", tmp_path / "model.py"))


def test_a_fitted_scikit_learn_model_keeps_its_labels(workspace, rows):
    forest = RandomForestClassifier(3, random_state=0).fit(rows[["age"]], rows["left"])
    run = import_model(forest)
    assert workspace.run("RandomForestClassifier").id == run.id
    assert (run.model_at().predict(rows) == forest.predict(rows[["age"]])).all()


def test_a_file_that_cannot_be_imported_adds_no_run(workspace, tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="not a Sapwood model"):
        import_file(workspace, tmp_path / "table.csv")
    assert not workspace.runs()
