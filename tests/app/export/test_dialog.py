import threading

import numpy as np
import pytest
from PySide6.QtGui import QGuiApplication
from sklearn.ensemble import GradientBoostingRegressor

from sapwood.app.export import dialog as module
from sapwood.app.export.dialog import ExportDialog
from sapwood.app.run_state import RunState
from sapwood.engines import load_model
from sapwood.experiments import control
from sapwood.experiments.config import make_config
from sapwood.experiments.importing import import_model
from sapwood.experiments.sweeps.plan import launch_sweep, plan_sweep


@pytest.fixture
def state(workspace):
    rows = np.random.default_rng(0).normal(size=(50, 2))
    return RunState(
        import_model(GradientBoostingRegressor(n_estimators=5).fit(rows, rows[:, 0]), "<b>my</b> model")
    )


@pytest.fixture
def open_dialog(state, qtbot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def open_dialog():
        qtbot.addWidget(dialog := ExportDialog(state, None))
        dialog.show()
        return dialog

    return open_dialog


def export(dialog, qtbot):
    dialog.go.click()
    qtbot.waitUntil(dialog.go.isEnabled, timeout=400_000)


def test_an_export_shows_its_proof_and_lines_to_copy(open_dialog, qtbot, tmp_path):
    dialog = open_dialog()
    dialog.choose("onnx")
    export(dialog, qtbot)
    assert (tmp_path / "b-my-b-model.onnx").is_file()
    assert dialog.verdict.text() == "✓ Exported round 5 of 5"
    assert "Largest difference" in dialog.detail.text()
    dialog.copy_button.click()
    assert "onnxruntime.InferenceSession" in QGuiApplication.clipboard().text()


def test_a_moved_cursor_chooses_the_round(open_dialog, state, qtbot, tmp_path):
    state.move_cursor(2)
    dialog = open_dialog()
    export(dialog, qtbot)
    assert load_model(tmp_path / "b-my-b-model.sapwood").steps == 2
    dialog.choose("archive")
    assert not dialog.at_cursor.isVisible()
    export(dialog, qtbot)
    assert (tmp_path / "b-my-b-model.zip").is_file()


def test_a_refusal_is_shown_in_place(open_dialog, qtbot, tmp_path):
    dialog = open_dialog()
    dialog.path.setText(str(tmp_path / "absent" / "model.sapwood"))
    export(dialog, qtbot)
    assert (dialog.report, dialog.verdict.text()) == (None, "✕ Nothing was written")
    assert "There is no folder" in dialog.detail.text()


def test_a_file_is_replaced_only_if_the_user_agrees(open_dialog, qtbot, tmp_path, monkeypatch):
    (path := tmp_path / "b-my-b-model.sapwood").write_text("mine")
    dialog = open_dialog()
    monkeypatch.setattr("sapwood.app.writing_dialog.confirm", lambda *_: False)
    export(dialog, qtbot)
    assert path.read_text() == "mine"
    monkeypatch.setattr("sapwood.app.writing_dialog.confirm", lambda *_: True)
    export(dialog, qtbot)
    assert load_model(path).steps == 5


def test_cancelling_leaves_no_file(open_dialog, qtbot, tmp_path, monkeypatch):
    cancelled, ended, export_run = threading.Event(), threading.Event(), module.export_run

    saving = threading.Event()

    def hold():
        saving.set()
        cancelled.wait()

    def held_back(run, format, path, step, progress):
        try:
            return export_run(
                run, format, path, step, lambda text: (text == "Saving" and hold(), progress(text))
            )
        finally:
            ended.set()

    monkeypatch.setattr(module, "export_run", held_back)
    dialog = open_dialog()
    dialog.go.click()
    qtbot.waitUntil(saving.is_set, timeout=400_000)
    assert dialog.close_button.text() == "Cancel"
    dialog.close_button.click()
    cancelled.set()
    qtbot.waitUntil(ended.is_set, timeout=400_000)
    assert dialog.isVisible()
    assert [path.name for path in tmp_path.iterdir()] == ["workspace"]


def test_a_sweep_exports_the_final_model_of_its_best_trial(workspace, qtbot, tmp_path):
    settings = {"data": "example:iris", "folds": 2, "learning_rate": 0.9, "early_stopping_rounds": 2}
    plan = plan_sweep(make_config("boosting", settings), {"trials": 1, "space": {"max_depth": "2, 3"}})
    sweep = launch_sweep(workspace, plan)
    trial = workspace.run(control.wait(sweep).info["best"]).record
    qtbot.addWidget(dialog := ExportDialog(RunState(sweep)))
    dialog.choose("tensorboard")
    dialog.choose("sapwood")
    dialog.at_cursor.click()
    dialog.path.setText(str(tmp_path / "best.sapwood"))
    export(dialog, qtbot)
    assert trial.name in dialog.detail.text()
    assert load_model(tmp_path / "best.sapwood").steps == trial.best_step < trial.step
