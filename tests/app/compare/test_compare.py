from PySide6.QtCore import Qt

from sapwood.app.compare.view import CompareView
from sapwood.app.run_state import RunState
from sapwood.app.sweeps.dialog import SweepDialog
from sapwood.app.sweeps.view import SweepView
from sapwood.experiments import control
from sapwood.experiments.config import make_config
from sapwood.experiments.record import Summary


def test_compare_ranks_runs_and_says_when_their_rows_differ(qtbot, workspace):
    runs = [
        workspace.create(
            "boosting",
            name,
            status="finished",
            headline="valid/auc",
            metrics={"valid/auc": Summary(auc, auc)},
            config={"max_depth": depth, "same": 1},
            info={"validation": rows},
        )
        for name, auc, depth, rows in (("<b>low", 0.7, 2, "a"), ("high", 0.9, 4, "a"), ("other", 0.8, 6, "b"))
    ]
    view = CompareView(workspace)
    qtbot.addWidget(view)
    view.resize(1000, 600)
    view.show()
    board = view.board
    view.show_runs([run.id for run in runs[:2]])
    qtbot.waitUntil(lambda: board.leaderboard.ids == [runs[1].id, runs[0].id])
    assert board.leaderboard.texts("Run") == ["high", "<b>low"]
    assert not board.warning.isVisible()
    heading = board.leaderboard.model().headerData
    assert [heading(at, Qt.Orientation.Horizontal) for at in (3, 4)] == ["max_depth", "Status"]

    view.show_runs([run.id for run in runs])
    qtbot.waitUntil(board.warning.isVisible)
    assert board.leaderboard.texts("Rows") == ["1", "2", "1"]
    view.grab()
    with qtbot.waitSignal(view.run_requested) as opened:
        qtbot.mouseDClick(
            board.scatter, Qt.MouseButton.LeftButton, pos=board.scatter.points_of(1)[0].toPoint()
        )
    assert opened.args == [runs[2].id]


def test_a_sweep_from_the_dialog_to_its_best_trial(qtbot, workspace):
    dialog = SweepDialog(
        workspace, make_config("boosting", {"data": "example:breast-cancer", "n_estimators": 20})
    )
    qtbot.addWidget(dialog)
    dialog.show()
    dialog.form.set_values({"trials": 6, "n_jobs": 1})
    dialog.dimensions["subsample"].editor.setText("0.5..7")
    qtbot.mouseClick(dialog.start, Qt.MouseButton.LeftButton)
    assert "at most 1" in dialog.dimensions["subsample"].problem.text()
    dialog.dimensions["subsample"].remove.click()
    with qtbot.waitSignal(dialog.accepted, timeout=60_000):
        qtbot.mouseClick(dialog.start, Qt.MouseButton.LeftButton)
    record = control.wait(dialog.run)
    assert record.status == "finished", dialog.run.log_text()

    state = RunState(dialog.run)
    view = SweepView(state)
    qtbot.addWidget(view)
    view.show()
    qtbot.waitUntil(lambda: len(view.board.leaderboard.ids) == 6, timeout=60_000)
    view.grab()
    with qtbot.waitSignal(state.run_requested) as opened:
        qtbot.mouseClick(view.open_best, Qt.MouseButton.LeftButton)
    assert opened.args == [record.info["best"]] == [view.board.leaderboard.ids[0]]
