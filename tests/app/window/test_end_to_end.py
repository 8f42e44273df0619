"""The main job with nothing faked: the form, a worker, its socket, the chart, the inspector and an export."""

import numpy as np
import pytest
from PySide6.QtWidgets import QComboBox

from sapwood.app.export.dialog import ExportDialog
from sapwood.app.form.change_dialog import ChangeDialog
from sapwood.engines import load_model
from sapwood.experiments import control
from sapwood.experiments.config import make_config
from sapwood.experiments.environment import usable_cores

ENDLESS = {"n_estimators": 1_000_000}
ENDLESS_BOOSTING = ENDLESS | {"early_stopping_rounds": 0, "max_depth": 2, "learning_rate": 0.01}


@pytest.fixture
def table(tmp_path):
    rows = np.random.default_rng(0).normal(size=(2000, 3))
    path = tmp_path / "table.csv"
    path.write_text(
        "a,b,label\n" + "".join(f"{a:.3f},{b:.3f},{'yes' if a + c > b else 'no'}\n" for a, b, c in rows)
    )
    return path


def type_in(qtbot, form, values):
    for key, value in values.items():
        editor = form.field(key).editor
        if isinstance(editor, QComboBox) and not editor.isEditable():
            editor.setCurrentText(value)
        else:
            line = editor.lineEdit() if isinstance(editor, QComboBox) else editor
            line.selectAll()
            qtbot.keyClicks(line, str(value))


@pytest.fixture
def start_from_form(qtbot, open_window, until):
    def start(kind, values):
        window = open_window()
        window.acts["new"].trigger()
        window.form.kinds.set_index(kind)
        type_in(qtbot, window.form.form, values)
        window.form.start_button.click()
        until(window.form.start_button.isEnabled)
        assert window.run_page.state, window.form.message.text()
        return window, window.run_page.state

    return start


def watch_points_arrive(window, state, until):
    """Wait until a chart has grown by points that came over the socket."""
    curves = until(lambda: window.run_page.views.get("Curves"))

    def drawn():
        assert state.record.active, state.record.message
        return sum(
            len(track)
            for card in curves.grid.cards.values()
            for line in card.chart.lines
            for track in line.tracks
        )

    first, feed = until(drawn), window.live.feeds[state.run.id]
    messages = feed.messages
    until(lambda: drawn() > first and feed.messages > messages)


def export(window, path, until):
    window.acts["export"].trigger()
    dialog = window.findChild(ExportDialog)
    dialog.choose("sapwood")
    dialog.path.setText(str(path))
    dialog.go.click()
    until(dialog.go.isEnabled)
    assert dialog.report, dialog.detail.text()
    dialog.close()
    return load_model(path)


def reach(window, action, status, until):
    until(window.acts[action].isEnabled)
    window.acts[action].trigger()
    until(lambda: window.run_page.state.record.status == status)


@pytest.mark.parametrize(
    ("kind", "settings"), [(0, ENDLESS_BOOSTING), (1, ENDLESS)], ids=["boosting", "forest"]
)
def test_a_table_run_from_the_form_to_an_export(start_from_form, until, table, tmp_path, kind, settings):
    window, state = start_from_form(kind, {"data": table, "target": "label", "n_jobs": 1, **settings})
    watch_points_arrive(window, state, until)
    until(lambda: state.record.step >= 3)
    reach(window, "pause", "paused", until)
    assert window.status.summary.text().startswith("1 paused")

    window.run_page.cursor_bar.step.setValue(1)
    window.run_page.show_tab("Trees")
    trees = window.run_page.views["Trees"]
    until(lambda: trees.showing_content and trees.outline)

    reach(window, "resume", "running", until)
    reach(window, "stop", "stopped", until)
    window.run_page.cursor_bar.step.setValue(2)
    model = export(window, tmp_path / "model.sapwood", until)
    rows = np.array([[2.0, -2.0], [-2.0, 2.0]])
    assert model.steps == 2
    assert model.predict(rows).tolist() == ["yes", "no"]
    np.testing.assert_array_equal(model.predict_proba(rows), state.run.model_at(2).predict_proba(rows))


def test_a_self_play_run_from_the_form_to_an_export(start_from_form, until, tmp_path):
    window, state = start_from_form(2, {"game": "connect4", "minutes": 60, "simulations": 8, "n_jobs": 1})
    watch_points_arrive(window, state, until)
    reach(window, "stop", "stopped", until)

    window.run_page.show_tab("Search")
    search = window.run_page.views["Search"]
    until(lambda: search.frame and search.table.model().rowCount() == 7)
    assert type(export(window, tmp_path / "player.sapwood", until)) is type(state.run.model_at())


def change(qtbot, window, action, values, until):
    until(window.acts[action].isEnabled)
    window.acts[action].trigger()
    dialog = window.findChildren(ChangeDialog)[-1]
    type_in(qtbot, dialog.form, values)
    with qtbot.waitSignal(dialog.accepted, timeout=400_000):
        dialog.go.click()


def test_steering_forking_continuing_and_cloning(qtbot, workspace, open_window, chart_of, until, table):
    config = make_config("boosting", {"data": table, "target": "label", "n_jobs": 1, **ENDLESS_BOOSTING})
    parent = control.launch(workspace, config)
    window = open_window()
    chart, state = chart_of(window, "logloss"), window.run_page.state
    until(lambda: state.record.step > 5)
    change(qtbot, window, "steer", {"learning_rate": 0.02}, until)
    assert until(lambda: chart.marks) == [(parent.record.changes[0].step, "learning_rate → 0.02")]
    reach(window, "stop", "stopped", until)

    state.move_cursor(5)
    change(qtbot, window, "fork", {"learning_rate": 0.5, "n_estimators": 9}, until)
    until(lambda: window.run_page.state.record.status == "finished")
    fork = window.run_page.state
    assert (fork.record.parent, fork.record.parent_step) == (parent.id, 5)
    shape = until(lambda: (top := chart_of(window, "logloss").shapes[-1]).points[0][-1] == 9 and top)
    assert shape.branch == (5, parent.series(shape.line.metric).values[4])

    change(qtbot, window, "continue", {}, until)
    until(lambda: (fork.record.status, fork.record.step) == ("finished", 18))

    window.acts["clone"].trigger()
    until(window.sidebar.isHidden)
    assert (
        window.form.form.values().items()
        >= {"learning_rate": 0.5, "n_estimators": 18, "target": "label"}.items()
    )


def test_the_queue_can_be_reordered_and_jumped(workspace, open_window, until, table):
    values = {"data": table, "target": "label", "n_jobs": usable_cores(), **ENDLESS_BOOSTING}
    holder, first, second = (control.launch(workspace, make_config("boosting", values)) for _ in range(3))
    window = open_window(second.id)
    until(lambda: holder.record.status == "running" and "1 ahead" in window.run_page.header.facts.text())
    window.acts["earlier"].trigger()
    until(lambda: window.store.queue() == [second.id, first.id])
    reach(window, "start_now", "running", until)
    assert first.record.status == "queued"


def test_a_failed_run_shows_its_cause_and_keeps_its_curve(
    workspace, open_window, chart_of, until, table, tmp_path, monkeypatch
):
    (tmp_path / "faulty.py").write_text(
        "def explode(iteration):\n    assert iteration.step < 4, 'Out of cheese'\n"
    )
    monkeypatch.chdir(tmp_path)
    control.launch(
        workspace, make_config("boosting", {"data": table, "target": "label", "callbacks": "faulty:explode"})
    )
    window = open_window()
    until(window.run_page.header.trouble.isVisible)
    assert "Out of cheese" in window.run_page.header.message.text()
    until(lambda: chart_of(window, "logloss").shapes[0].points[0][:3].tolist() == [1, 2, 3])


def test_a_model_file_that_is_opened_becomes_a_run_with_trees(open_window, until, tmp_path):
    import lightgbm

    rows = np.random.default_rng(0).normal(size=(200, 2))
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(rows, rows[:, 0]), 3)
    booster.save_model(tmp_path / "theirs.txt")
    window = open_window()
    window.open_file(tmp_path / "theirs.txt")
    until(lambda: "Trees" in window.run_page.views and window.run_page.views["Trees"].outline)
    assert (window.run_page.state.record.name, window.run_page.state.cursor) == ("theirs", 3)


def test_one_click_trains_an_example_which_can_then_be_refitted(open_window, until):
    window = open_window()
    window.welcome.examples.buttons["digits"].click()
    state = until(lambda: window.run_page.state)
    until(lambda: not state.record.active)
    assert (state.record.name, state.record.status) == ("digits", "finished")
    window.acts["refit"].trigger()
    until(lambda: state.record.info.get("refitted") and state.record.status == "finished")
    assert not window.acts["refit"].isEnabled()
