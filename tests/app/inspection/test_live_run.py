import pytest

from sapwood.app.explain.view import ONE_ROW
from sapwood.app.trees.view import FOLLOW
from sapwood.app.view import RunView
from sapwood.experiments import control
from sapwood.experiments.config import make_config


def test_each_tab_keeps_up_with_a_run_while_it_trains(
    workspace, open_window, until, settle, customers, tmp_path, monkeypatch
):
    monkeypatch.setattr(RunView, "live_interval", 0.1)
    monkeypatch.chdir(tmp_path)
    customers.to_csv("customers.csv", index=False)
    (tmp_path / "unhurried.py").write_text("import time\n\ndef nap(iteration):\n    time.sleep(0.05)\n")
    settings = {
        "data": "customers.csv",
        "target": "left",
        "n_estimators": 100_000,
        "early_stopping_rounds": 0,
    }
    settings |= {"callbacks": ["unhurried:nap"], "refit": False, "n_jobs": 1}
    run = control.launch(workspace, make_config("boosting", settings), now=True)
    page = open_window(run.id).run_page
    until(lambda: page.state)

    def tab(title):
        page.show_tab(title)
        return until(lambda: page.views.get(title))

    def keeps_rising(measure):
        first = until(measure)
        until(lambda: measure() > first)
        assert page.state.record.status == "running"

    trees = tab("Trees")
    keeps_rising(lambda: trees.outline and trees.outline.index + 1)
    assert trees.strip.lanes[2].title.startswith("Δ valid/")
    trees.pages.set_index(FOLLOW)
    keeps_rising(lambda: trees.follow.trace and trees.follow.trace.model.steps)
    trees.canvas.select(0)
    held = trees.outline
    keeps_rising(lambda: len(trees.ensemble))
    assert (trees.outline, trees.canvas.marks.selected, page.state.pinned) == (held, 0, held.index + 1)
    page.state.move_cursor(None)

    evaluate = tab("Evaluate")
    until(lambda: evaluate.page).threshold.slider.setValue(300)
    keeps_rising(lambda: evaluate.result.scoring.step)
    evaluate.page.threshold.save.click()

    explain = tab("Explain")
    keeps_rising(lambda: explain.findings and explain.findings.explanation.model.steps)
    explain.pages.set_index(ONE_ROW)
    keeps_rising(lambda: explain.waterfall.waterfall and explain.waterfall.waterfall.model.steps)

    control.stop(run)
    until(lambda: page.state.record.status == "stopped")
    assert run.model_at().threshold == 0.3
    page.state.move_cursor(3)
    logged = run.series("valid/logloss").values[2]
    assert settle(tab("Evaluate")).page.tiles.figures["Log loss"].value == pytest.approx(logged, rel=1e-5)
