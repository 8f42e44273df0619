import numpy as np
import pandas as pd
import pytest
import xgboost
from PySide6.QtCore import Qt
from sklearn import metrics

from sapwood.app.evaluate.view import EvaluateView
from sapwood.app.inspection.stand_in import StandInNotice
from sapwood.engines.formats.loading import load_model
from sapwood.experiments import control
from sapwood.experiments.config import make_config
from sapwood.experiments.export import export_run


def test_a_saved_threshold_is_what_predictions_and_exports_use(show, settle, imported, customers, tmp_path):
    run = imported(customers)
    view, rows = show(EvaluateView, run), customers.iloc[:, :-1]
    chances, control = run.model_at().predict_proba(rows)[:, 1], view.page.threshold
    control.slider.setValue(900)
    assert (
        view.page.matrix.confusion.cells.tolist()
        == metrics.confusion_matrix(customers.left, chances >= 0.9).tolist()
    )
    assert view.page.tiles.figures["Kappa"].value == pytest.approx(
        metrics.cohen_kappa_score(customers.left, chances >= 0.9)
    )
    assert run.model_at().threshold is None

    control.save.click()
    export_run(run, "sapwood", tmp_path / "model.sapwood")
    for model in (run.model_at(), load_model(tmp_path / "model.sapwood")):
        np.testing.assert_array_equal(model.predict(rows), chances >= 0.9)
    assert settle(view).page.threshold.status.text() == "Predictions and exports use 0.9"
    assert show(EvaluateView, run).page.threshold.value == 0.9

    control.suggest.menu().actions()[-1].trigger()
    assert run.model_at().threshold is None
    assert settle(view).page.threshold.value == pytest.approx(0.5)


def test_figures_follow_the_cursor_and_a_cell_lists_its_rows(qtbot, show, settle, imported, customers):
    run = imported(customers)
    view = show(EvaluateView, run)
    view.state.move_cursor(2)
    page, chances = settle(view).page, run.model_at(2).predict_proba(customers.iloc[:, :-1])
    assert page.tiles.figures["Log loss"].value == pytest.approx(metrics.log_loss(customers.left, chances))
    qtbot.mouseClick(
        page.matrix, Qt.MouseButton.LeftButton, pos=page.matrix.cell_box(1, 0).center().toPoint()
    )
    lines = np.flatnonzero((customers.left == 1) & (chances[:, 1] <= 0.5)) + 2
    assert sorted(map(int, page.worst.table.texts("Line"))) == lines.tolist()


def test_a_worst_row_is_one_click_from_its_explanation_and_from_the_trees_to_blame(
    open_window, until, settle, imported, customers, click_cell
):
    page = open_window(imported(customers).id).run_page
    until(lambda: page.state)
    page.show_tab("Evaluate")
    worst = settle(until(lambda: page.views.get("Evaluate"))).page.worst

    click_cell(worst.table, 1, 0)
    explain = settle(until(lambda: page.views.get("Explain")))
    assert explain.waterfall.isVisible()
    assert explain.waterfall.waterfall.row.index == worst.rows[1]

    page.show_tab("Evaluate")
    click_cell(worst.table, 0, 1)
    until(lambda: not worst.isVisible())
    trees = settle(until(lambda: page.views.get("Trees")))
    row, model = trees.inspection.row, trees.ensemble.model
    added = np.diff([model.at(step).margins(row.values).item() for step in range(13)])
    assert row.index == worst.rows[0]
    assert trees.outline.index == (added.argmin() if row.target else added.argmax())
    assert trees.canvas.marks.path == model.path(row.values, trees.outline.index)


def test_after_folds_a_worst_row_opens_in_the_model_that_got_it_wrong(
    workspace, open_window, until, settle, customers, tmp_path, click_cell
):
    # Each fold lacks some of these, and so numbers the towns in its own way.
    customers["town"] = [*(f"Aa {number}" for number in range(9)), *customers.town[9:]]
    customers.to_csv(tmp_path / "customers.csv", index=False)
    settings = {
        "data": str(tmp_path / "customers.csv"),
        "target": "left",
        "folds": 2,
        "n_estimators": 20,
        "n_jobs": 1,
    }
    run = control.launch(workspace, make_config("boosting", settings), now=True)
    control.wait(run)
    page = open_window(run.id).run_page
    until(lambda: page.state)
    page.show_tab("Evaluate")
    view = settle(until(lambda: page.views.get("Evaluate")))
    index = view.page.worst.rows[0]
    click_cell(view.page.worst.table, 0, 1)
    trees = settle(until(lambda: page.views.get("Trees")))
    scored = view.result.scoring
    assert trees.follow.trace.outputs_at(scored.step)[0] == pytest.approx(scored.scored.outputs[index, 1])
    assert trees.outline.index == trees.follow.blamed[0]
    stand_in = trees.subject.stand_in.model
    assert stand_in.schema != run.model_at().schema
    features = trees.subject.rows("valid", stand_in.schema).dataset.features
    np.testing.assert_array_equal(features, stand_in.schema.encode(customers))

    trees.findChild(StandInNotice).button.click()
    final = run.model_at().predict_proba(customers.iloc[[index]])[0, 1]
    assert settle(trees).follow.trace.outputs_at(scored.step)[0] == pytest.approx(final)


def test_a_regression_lists_its_largest_residuals(show, imported, customers):
    frame = customers[["income", "left", "age"]]
    run = imported(frame, xgboost.XGBRegressor(n_estimators=3, n_jobs=1))
    page, residuals = show(EvaluateView, run).page, frame.age - run.model_at().predict(frame)
    assert page.tiles.figures["RMSE"][1:3] == pytest.approx(
        (np.sqrt((residuals**2).mean()), frame.age.std(ddof=0))
    )
    assert page.worst.rows[0] == residuals.abs().argmax()


def test_a_ranker_shows_ndcg_by_query_even_once_its_table_is_gone(show, workspace, tmp_path, click_cell):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"query": np.arange(600) // 15, "match": random.normal(size=600)})
    frame["relevance"] = np.digitize(frame.match + random.normal(size=600), [0, 1])
    frame.to_csv(path := tmp_path / "queries.csv", index=False)
    settings = {
        "data": str(path),
        "target": "relevance",
        "group": "query",
        "objective": "lambdarank",
        "n_estimators": 5,
    }
    run = control.launch(
        workspace, make_config("boosting", settings | {"refit": True, "n_jobs": 1}), now=True
    )
    record = control.wait(run)

    view = show(EvaluateView, run)
    ndcg = view.page.tiles.figures["NDCG@10"]
    assert ndcg.value == pytest.approx(record.metrics["valid/ndcg@10"].best)
    assert ndcg.beats_baseline
    assert "scored while held out" in view.summary.text()
    click_cell(view.page.queries, 0, 0)
    assert view.page.worst.table.texts("Rank") == [str(rank) for rank in range(1, 16)]

    path.unlink()
    view = show(EvaluateView, run)
    assert view.page.tiles.figures["NDCG@10"] == ndcg
    assert view.caution.text() == "The table is out of reach."


def test_an_imported_model_asks_for_its_table(show, settle, imported, customers, tmp_path, monkeypatch):
    view = show(EvaluateView, imported(customers, attach=False))
    assert view.placeholder.title.text() == "This needs the table"
    monkeypatch.setattr("sapwood.app.data.linking.ask_open_path", lambda *_: tmp_path / "table.csv")
    view.placeholder.button.click()
    assert settle(view).page.tiles.figures["Accuracy"].beats_baseline


def test_a_table_with_two_spare_columns_is_asked_for_its_target(
    show, settle, imported, customers, tmp_path, monkeypatch
):
    view = show(EvaluateView, imported(customers, attach=False))
    customers.rename(columns={"left": "answer"}).assign(ticket=customers.index).to_csv(
        tmp_path / "new.csv", index=False
    )
    offered = []
    monkeypatch.setattr("sapwood.app.data.linking.ask_open_path", lambda *_: tmp_path / "new.csv")
    monkeypatch.setattr(
        "sapwood.app.data.linking.QInputDialog.getItem",
        lambda *asked, **_: (offered.extend(asked[-1]), ("answer", True))[1],
    )
    view.placeholder.button.click()
    assert settle(view).page.tiles.figures["Accuracy"].beats_baseline
    assert offered == ["answer", "ticket"]
