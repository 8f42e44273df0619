import threading

import pytest
from msgspec.structs import replace

from sapwood.app.run_state import RunState
from sapwood.app.view import RunView
from sapwood.engines.errors import InputError


class StepView(RunView):
    live_interval = 0.0

    def __init__(self, state):
        super().__init__(state)
        self.gate, self.shown = threading.Event(), []
        self.gate.set()

    def refresh(self):
        step = self.state.cursor

        def read(task):
            self.gate.wait()
            if step == 2:
                raise InputError("No model at step 2.")
            return step

        self.load(read, self.shown.append)


@pytest.fixture
def view(qtbot, logged_run):
    view = StepView(RunState(logged_run("run")))
    qtbot.addWidget(view)
    return view


def test_the_cursor_follows_until_moved(view):
    state = view.state
    state.set_record(replace(state.record, step=10))
    assert (state.cursor, state.following) == (10, True)
    state.move_cursor(4)
    state.set_record(replace(state.record, step=20))
    assert (state.cursor, state.following) == (4, False)
    state.move_cursor(None)
    assert state.cursor == 20


def test_a_hidden_view_waits_to_be_shown(qtbot, view, until):
    view.state.move_cursor(1)
    qtbot.wait(10)
    assert not view.background.busy and not view.shown
    view.show()
    assert until(lambda: view.shown) == [1]


def test_new_steps_do_not_cancel_a_load_in_flight(view, until):
    view.gate.clear()
    view.show()
    until(lambda: view.background.busy)
    for step in range(4, 9):
        view.state.set_record(replace(view.state.record, step=step))
    view.gate.set()
    until(lambda: len(view.shown) == 2)
    assert view.shown == [3, 8]


def test_an_error_takes_the_place_of_the_content_until_a_load_succeeds(view, until):
    view.state.move_cursor(2)
    view.show()
    until(lambda: view.placeholder.detail.text() == "No model at step 2.")
    assert not view.showing_content
    view.state.move_cursor(1)
    until(lambda: view.showing_content)
