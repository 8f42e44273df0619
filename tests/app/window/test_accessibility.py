"""Every view and dialog fits a small screen, and tells a screen reader what each of its controls is."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QDialog,
    QLabel,
    QLineEdit,
    QMenu,
    QScrollArea,
    QWidget,
)

from sapwood.app.form.change_dialog import ChangeDialog
from sapwood.app.tasks import Background
from sapwood.app.widgets.figure import PaintedFigure
from sapwood.experiments import control
from sapwood.experiments.config import make_config
from sapwood.experiments.sweeps.plan import launch_sweep, plan_sweep

_COMPOUND = (QAbstractItemView, QAbstractSpinBox, QComboBox, QLineEdit, QMenu)
"""Their parts, such as a spin box's text field, go by their name."""


def is_part(widget):
    parent = widget.parentWidget()
    return parent is not None and (isinstance(parent, _COMPOUND) or is_part(parent))


def unnamed(root):
    return [
        f"{type(widget).__name__} in {type(widget.parent()).__name__}"
        for widget in root.findChildren(QWidget)
        if (widget.focusPolicy() & Qt.FocusPolicy.TabFocus or isinstance(widget, PaintedFigure))
        and not (isinstance(widget, QLabel | QScrollArea) or widget.focusProxy() or is_part(widget))
        and not widget.accessibleName()
        and not (isinstance(widget, QAbstractButton) and (widget.text().strip() or widget.isHidden()))
    ]


@pytest.fixture
def check(qtbot, until):
    def check_top(top):
        qtbot.wait(20)
        until(lambda: not any(job.busy for job in top.findChildren(Background)))
        assert not unnamed(top)
        assert top.minimumSizeHint().width() <= 1280 and top.minimumSizeHint().height() <= 680

    return check_top


@pytest.fixture
def check_run(check):
    def check_tabs_and_dialogs(window, *actions):
        tabs = window.run_page.tabs
        for title in [tabs.tabText(at) for at in range(tabs.count())]:
            window.run_page.show_tab(title)
            check(window)
        for action in actions:
            window.acts[action].trigger()
            (dialog,) = (each for each in window.findChildren(QDialog) if each.isVisible())
            check(dialog)
            dialog.close()

    return check_tabs_and_dialogs


def test_a_table_run(workspace, tmp_path, logged_run, open_window, check_run):
    rows = np.random.default_rng(0).normal(size=(200, 2))
    (tmp_path / "t.csv").write_text("a,b,y\n" + "".join(f"{a:.2f},{b:.2f},{a > b}\n" for a, b in rows))
    settings = {"data": tmp_path / "t.csv", "target": "y", "n_estimators": 5, "name": "a long name " * 9}
    run = control.launch(workspace, make_config("boosting", settings), now=True)
    other = logged_run("other")
    control.wait(run)
    window = open_window(run.id)
    window.runs.set_ticked([other.id], True)
    check_run(window, "export", "predict", "continue", "fork", "relabel", "shortcuts", "about")
    assert {"Compare", "Trees", "Evaluate", "Explain"} < window.run_page.views.keys()


def test_steering(workspace, open_window, until, check):
    settings = {"data": "example:iris", "n_estimators": 1_000_000, "early_stopping_rounds": 0, "n_jobs": 1}
    run = control.launch(workspace, make_config("boosting", settings), now=True)
    control.pause(run)
    window = open_window(run.id)
    until(window.acts["steer"].isEnabled)
    window.acts["steer"].trigger()
    dialog = window.findChild(ChangeDialog)
    dialog.form.search("e")
    check(dialog)
    dialog.close()
    control.stop(run, force=True)


def test_a_sweep(workspace, open_window, check_run):
    config = make_config("boosting", {"data": "example:iris", "n_estimators": 5})
    run = launch_sweep(workspace, plan_sweep(config, {"trials": 3, "n_jobs": 1}))
    control.wait(run)
    window = open_window(run.id)
    check_run(window, "export", "predict", "continue")
    assert len(window.run_page.views["Sweep"].board.leaderboard.ids) == 3


def test_a_player(player_run, open_window, check_run):
    window = open_window(player_run().id)
    check_run(window, "export")
    assert {"Search", "Games", "Play"} < window.run_page.views.keys()


def test_the_welcome_the_run_table_and_the_form(open_window, check):
    window = open_window()
    window.toggle_table()
    window.show_form()
    for kind in (2, 1, 0):
        window.form.kinds.set_index(kind)
        window.form.search.setText("e")
        window.form.search.clear()
    window.show_form(make_config("boosting", {"data": "example:iris"}))
    check(window)
    window.form.sweep_button.click()
    check(dialog := window.findChild(QDialog))
    dialog.close()
