import numpy as np
import pandas as pd
import pytest
import xgboost
from PySide6.QtCore import Qt

from sapwood.app.run_state import RunState
from sapwood.experiments.importing import import_model
from sapwood.experiments.tables.run_rows import attach_table


@pytest.fixture
def customers():
    """A table whose `left` depends on age, and on the town."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 70, 500).astype(float),
            "income": np.where(random.random(500) < 0.1, np.nan, random.normal(size=500).round(2)),
            "town": pd.Categorical(random.choice(["Avon", "Bree", "Cork", "Dale", "Esk"], 500)),
        }
    )
    score = (frame.age - 44) / 12 + 3 * frame.town.isin(["Avon", "Dale"]) + random.logistic(-1, 0.7, 500)
    return frame.assign(left=(score > 0).astype(int))


@pytest.fixture
def imported(workspace, tmp_path):
    """Fit an estimator to a frame's last column and import it, by default with the frame as its table."""

    def make(frame, estimator=None, *, attach=True):
        if estimator is None:
            estimator = xgboost.XGBClassifier(n_estimators=12, max_depth=5, enable_categorical=True, n_jobs=1)
        run = import_model(estimator.fit(frame.iloc[:, :-1], frame.iloc[:, -1]), workspace=workspace)
        frame.to_csv(tmp_path / "table.csv", index=False)
        if attach:
            attach_table(run, tmp_path / "table.csv", frame.columns[-1])
        return run

    return make


@pytest.fixture
def settle(qtbot, until):
    """Wait until a view has nothing left to compute, and paint it."""
    from PySide6.QtCore import QTimer

    def wait(view):
        def resting():
            return not view.progress.busy and not any(timer.isActive() for timer in view.findChildren(QTimer))

        qtbot.wait(1)
        until(resting)
        view.grab()
        return view

    return wait


@pytest.fixture
def show(qtbot, settle):
    """Open one view on a run, at its size in the smallest window."""
    states = []

    def open_view(view_class, run):
        states.append(RunState(run))
        view = view_class(states[-1])
        qtbot.addWidget(view, before_close_func=view_class.shutdown)
        view.resize(990, 495)
        view.show()
        return settle(view)

    return open_view


@pytest.fixture
def click_cell(qtbot):
    def click(table, row, column):
        centre = table.visualRect(table.model().index(row, column)).center()
        qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=centre)

    return click
