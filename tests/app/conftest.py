import gc
import weakref

import pytest


@pytest.fixture(autouse=True)
def no_qt_leaks(request):
    """Theme each test that uses Qt, and fail it if it leaves a window open, a timer running or a task at work."""
    if "qtbot" not in request.fixturenames:
        yield
        return
    from PySide6.QtCore import QEvent, QTimer
    from shiboken6 import isValid

    from sapwood.app import tasks, theme

    application = request.getfixturevalue("qapp")
    theme.apply("light")
    # As in the real window, cycles are collected on the GUI thread alone.
    gc.disable()
    request.addfinalizer(gc.enable)
    timers, start = weakref.WeakSet(), QTimer.start
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            QTimer, "start", lambda timer, *interval: (timers.add(timer), start(timer, *interval))[1]
        )
        yield
    application.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    ended = tasks.wait_for_tasks(200)
    application.processEvents()
    application.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(0)

    left_open = [widget for widget in application.topLevelWidgets() if widget.isVisible()]
    left_running = [timer for timer in timers if isValid(timer) and timer.isActive()]
    report = [*map(repr, left_open), *(f"a timer of {timer.parent()!r}" for timer in left_running)]
    report += [] if ended else ["a task"]
    for widget in left_open:
        widget.close()
    for timer in left_running:
        timer.stop()
    assert not report, f"The test left behind: {', '.join(report)}"


@pytest.fixture
def until(qtbot):
    """Run the event loop until a condition is truthy, and return its value. The long limit allows for compiling."""

    def wait(condition, seconds=400):
        qtbot.waitUntil(lambda: bool(condition()), timeout=seconds * 1000)
        return condition()

    return wait


@pytest.fixture
def open_window(qtbot, workspace, until):
    """Open the real window on the test's workspace, at 1280x720."""
    from sapwood.app.window.main_window import MainWindow

    def open_one(select=None):
        window = MainWindow(workspace, select)
        qtbot.addWidget(window)
        window.resize(1280, 720)
        window.show()
        window.activateWindow()
        until(lambda: window.store.loaded)
        return window

    return open_one


@pytest.fixture
def logged_run(workspace):
    """Make a finished run from lists of values by metric name, logged at steps 1, 2 and so on."""
    from sapwood.experiments import track

    def make(name, metrics=None, **config):
        metrics = metrics or {"valid/loss": [3.0, 1.0, 2.0]}
        with track(name, config, workspace=workspace) as tracker:
            for values in zip(*metrics.values(), strict=True):
                tracker.log(dict(zip(metrics, values, strict=True)))
        return tracker.run

    return make


@pytest.fixture
def chart_of(until):
    """Wait for a window to draw the chart of this name, and return it."""

    def find(window, name):
        curves = until(lambda: window.run_page.views.get("Curves"))
        until(lambda: name in curves.grid.cards and curves.grid.cards[name].chart.shapes)
        return curves.grid.cards[name].chart

    return find
