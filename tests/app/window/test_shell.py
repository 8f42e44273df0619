import signal
import subprocess
import sys

from msgspec.structs import replace
from PySide6.QtCore import Qt

from sapwood.app import theme
from sapwood.app.form.change_dialog import ChangeDialog
from sapwood.app.widgets.splitter import Splitter
from sapwood.experiments.examples import examples
from sapwood.experiments.selfplay.networks import Networks


def test_opening_loads_no_heavy_library(workspace):
    script = """
import sys
from PySide6.QtWidgets import QApplication
from sapwood.app.window.start import MainWindow, Workspace
application = QApplication([])
window = MainWindow(Workspace())
window.show()
print(sorted({"numba", "numpy", "polars", "pyqtgraph", "scipy", "sklearn", "torch"} & set(sys.modules)))
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        == "[]\n"
    )


def test_an_empty_workspace_offers_every_example(open_window):
    window = open_window()
    assert window.pages.currentWidget() is window.welcome
    assert set(window.welcome.examples.buttons) == set(examples())


def test_the_layout_is_remembered(logged_run, open_window):
    old, _ = logged_run("old"), logged_run("new")
    first = open_window(old.id)
    first.run_page.show_tab("Settings")
    first.acts["dark"].trigger()
    first.runs.arrange_by(sort="name", descending=False, group="kind")
    first.centralWidget().moveSplitter(350, 1)
    first.close()
    theme.apply("light")

    second = open_window()
    assert (second.run_page.state.run.id, second.run_page.tab) == (old.id, "Settings")
    assert (second.runs.how.sort, second.runs.how.descending, second.runs.how.group) == (
        "name",
        False,
        "kind",
    )
    assert second.sidebar.width() == 350
    assert theme.colours().dark


def test_shortcuts_are_distinct_and_work(qtbot, logged_run, open_window, until):
    logged_run("run", {"valid/loss": [3.0, 1.0, 2.0, 4.0]})
    window = open_window()
    keys = [key for action in window.acts.named.values() if (key := action.shortcut().toString())]
    assert len(keys) == len(set(keys))
    until(window.isActiveWindow)
    state = window.run_page.state
    for key, cursor in (("Ctrl+B", 2), ("Alt+Right", 3), ("Ctrl+L", 4)):
        qtbot.keySequence(window, key)
        assert state.cursor == cursor
    assert state.following


def test_a_killed_run_shows_as_crashed_with_the_end_of_its_log(workspace, open_window, until):
    script = """
import time
from sapwood.experiments import track
tracker = track("doomed")
tracker.write_log("Last words")
tracker.log({"loss": 1.0})
time.sleep(600)
"""
    window = open_window()
    with subprocess.Popen([sys.executable, "-c", script, str(workspace.folder)]) as process:
        until(lambda: window.run_page.state and window.run_page.state.record.step == 1)
        process.send_signal(signal.SIGTERM)
    header = window.run_page.header
    until(header.trouble.isVisible)
    assert header.message.text().startswith("Crashed")
    assert "Last words" in header.log_end.text()
    window.run_page.show_tab("Log")
    until(lambda: "Last words" in window.run_page.views["Log"].text.toPlainText())


def test_the_settings_tab_shows_settings_and_versions(logged_run, open_window, until):
    logged_run("run", rate=0.25)
    window = open_window()
    window.run_page.show_tab("Settings")
    tree = window.run_page.views["Settings"].tree
    until(tree.topLevelItemCount)
    rows = {
        item.text(0).strip(): item.text(1)
        for item in tree.findItems("", Qt.MatchContains | Qt.MatchRecursive)
    }
    assert rows["rate"] == "0.25"
    assert rows["python"] == sys.version.split()[0]


def test_the_header_sums_a_clusters_workers(logged_run, open_window):
    logged_run("run")
    page = open_window().run_page
    workers = [
        {"name": f"node:{at}", "tasks": at, "threads": 4, "cpu": 150.0, "memory": 1e9} for at in (1, 2)
    ]
    page.state.set_record(replace(page.state.record, status="running", info={"workers": workers}))
    assert page.header.workers.text() == "2 workers · 3 of 8 threads busy · CPU 300% · 2.0 GB"
    assert "node:2 · 2 of 4 threads busy" in page.header.workers.toolTip()


def test_a_divider_inside_a_view_stays_where_it_was_left(workspace, open_window, until):
    runs = [workspace.create("tracked", name, status="finished") for name in "abc"]
    first = open_window(runs[0].id)
    first.runs.set_ticked([run.id for run in runs], True)
    first.run_page.show_tab("Compare")
    until((divider := first.run_page.views["Compare"].findChild(Splitter)).isVisible)
    divider.moveSplitter(120, 1)
    first.close()

    second = open_window(runs[0].id)
    second.runs.set_ticked([run.id for run in runs], True)
    second.run_page.show_tab("Compare")
    until((recalled := second.run_page.views["Compare"].findChild(Splitter)).isVisible)
    assert recalled.sizes()[0] == 120


def test_a_click_on_a_tab_lights_up_no_control_of_its_view(qtbot, logged_run, open_window, chart_of, until):
    logged_run("run")
    window = open_window()
    chart_of(window, "loss")
    page = window.run_page
    page.views["Curves"].log.setFocus()
    qtbot.mouseClick(page.tabs, Qt.MouseButton.LeftButton, pos=page.tabs.tabRect(1).center())
    until(lambda: "Settings" in page.views)
    assert window.focusWidget() is page


def test_a_change_dialog_shows_what_an_empty_setting_came_to(qtbot, player_run, open_window):
    run = player_run()
    run.inform(plan={"learning_rate": 0.006})
    window = open_window(run.id)
    window.acts["fork"].trigger()
    dialog = window.findChild(ChangeDialog)
    assert dialog.form.field("learning_rate").editor.placeholderText() == "0.006 (automatic)"
    dialog.close()


def test_the_run_menu_pins_and_unpins_the_checkpoint_at_the_cursor(player_run, open_window, until):
    run = player_run()
    window, networks = open_window(run.id), Networks(run.folder)
    pin, menu = window.acts["pin"], window.menuBar().actions()[1].menu()

    def is_ticked_at(step):
        window.run_page.state.move_cursor(step)
        menu.aboutToShow.emit()
        return pin.isChecked()

    assert not is_ticked_at(3)
    pin.trigger()
    until(lambda: window.status.notice.text() == "The checkpoint at step 2 will be kept.")
    assert networks.pinned() == [2]
    assert [is_ticked_at(step) for step in (None, 2)] == [False, True]
    pin.trigger()
    until(lambda: not networks.pinned())
