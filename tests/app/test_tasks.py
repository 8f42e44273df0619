import subprocess
import sys
import threading

from PySide6.QtCore import QObject
from shiboken6 import delete

from sapwood.app.tasks import Background
from sapwood.engines.errors import InputError


def test_work_is_off_the_gui_thread_and_its_result_on_it(qtbot, until):
    background, seen = Background(), []
    background.start(
        lambda task: threading.current_thread(), lambda t: seen.extend([t, threading.current_thread()])
    )
    until(lambda: seen)
    assert seen[0] is not threading.main_thread()
    assert seen[1] is threading.main_thread()
    assert not background.busy


def test_only_the_latest_request_is_heard(qtbot, until):
    background, gate, ran, heard = Background(), threading.Event(), [], []
    for number in range(3):
        background.start(
            lambda task, number=number: (gate.wait(), ran.append(number), number)[-1], heard.append
        )
    gate.set()
    until(lambda: heard)
    assert (ran, heard) == ([0, 2], [2])


def test_progress_arrives_and_cancelling_unwinds_the_function(qtbot, until):
    background, gate, log = Background(), threading.Event(), []

    def work(task):
        try:
            task.progress(0.5, "half")
            gate.wait()
            task.progress(0.9)
            log.append("went on")
        finally:
            log.append("unwound")

    with qtbot.waitSignal(background.progressed, timeout=60_000) as progress:
        background.start(work, log.append)
    background.cancel()
    gate.set()
    until(lambda: log)
    assert (progress.args, log) == ([0.5, "half"], ["unwound"])


def test_a_users_mistake_is_reported_as_worded(qtbot):
    def work(task):
        raise InputError("No such column.")

    background = Background()
    with qtbot.waitSignal(background.failed, timeout=60_000) as failure:
        background.start(work)
    assert failure.args == ["No such column."]


def test_deleting_the_owner_cancels_its_task(qtbot, until):
    owner, gate, log = QObject(), threading.Event(), []
    Background(owner).start(lambda task: (gate.wait(), log.append(task.cancelled)), log.append)
    delete(owner)
    gate.set()
    until(lambda: log)
    qtbot.wait(10)
    assert log == [True]


def test_a_task_that_outlasts_the_window_ends_quietly():
    script = """
import threading
from shiboken6 import delete
from sapwood.app import tasks
gate, job = threading.Event(), tasks.Background()
job.start(lambda task: (gate.wait(), task.progress(0.5)))
delete(tasks._courier)
gate.set()
assert tasks.wait_for_tasks(60)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b""
