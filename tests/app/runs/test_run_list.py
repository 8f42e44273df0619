import shutil

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextDocumentFragment

from sapwood.app.runs.labels_dialog import LabelsDialog
from sapwood.app.window import commands


def names(window):
    return [window.runs.index(row, 0).data() for row in range(window.runs.rowCount())]


def click(qtbot, rows, place, x):
    y = rows.visualRect(rows.model().index(place, 0)).center().y()
    qtbot.mouseClick(rows.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(x, y))


def test_a_click_opens_a_run_and_its_box_ticks_it(qtbot, logged_run, open_window):
    old, _ = logged_run("old"), logged_run("new")
    window = open_window()
    click(qtbot, window.sidebar.list, 1, 19)
    assert (list(window.runs.ticked), window.run_page.header.name.text()) == ([old.id], "new")
    assert window.run_page.tabs.tabText(1) == "Compare"
    click(qtbot, window.sidebar.list, 1, 120)
    assert window.run_page.header.name.text() == "old"
    qtbot.keyClick(window.sidebar.list, Qt.Key.Key_Space)
    assert not window.runs.ticked


def test_a_run_made_elsewhere_appears_without_taking_the_selection(logged_run, open_window, until):
    logged_run("first")
    window = open_window()
    logged_run("second")
    until(lambda: names(window) == ["second", "first"])
    assert [record.name for record in window.selected()] == ["first"]


def test_filtering_narrows_the_list_and_a_bad_filter_says_why(logged_run, open_window, until):
    logged_run("shallow", depth=2), logged_run("deep", depth=9)
    window = open_window()
    window.filter.setText("depth<4")
    until(lambda: names(window) == ["shallow"])
    window.filter.setText("depth<x")
    until(lambda: "needs a number" in window.status.notice.text())
    assert names(window) == ["shallow"]


def test_the_table_sorts_by_a_clicked_metric_best_first(logged_run, open_window):
    for name, values in {"a": [1.0, 9.0], "b": [3.0, 3.0], "c": [2.0, 5.0]}.items():
        logged_run(name, {"valid/loss": values}, rate=ord(name), same=1)
    window = open_window()
    window.acts["table"].trigger()
    assert window.runs.columns[-2:] == ["best/valid/loss", "config/rate"]
    press = window.table.rows.horizontalHeader().sectionClicked.emit
    press(len(window.runs.columns) - 2)
    assert names(window) == ["a", "c", "b"]
    window.table.which.set_index(1)
    press(len(window.runs.columns) - 2)
    assert names(window) == ["b", "c", "a"]


def test_names_tags_and_notes_are_stored_and_stay_plain_text(logged_run, open_window, until):
    run = logged_run("plain")
    window = open_window()
    window.acts["relabel"].trigger()
    dialog = window.findChild(LabelsDialog)
    dialog.name.setText("<b>bold</b> & co")
    dialog.tags.setText("one, two")
    dialog.notes.setPlainText("Looks good.")
    dialog.accept()
    until(lambda: window.run_page.header.name.text() == "<b>bold</b> & co")
    assert (run.record.tags, run.record.notes) == (("one", "two"), "Looks good.")
    tooltip = window.runs.index(0, 0).data(Qt.ItemDataRole.ToolTipRole)
    assert QTextDocumentFragment.fromHtml(tooltip).toPlainText().startswith("<b>bold</b> & co")


def test_tagging_several_runs_keeps_the_tags_they_do_not_share(logged_run, open_window, until):
    a, b = logged_run("a"), logged_run("b")
    a.edit(tags=("both", "mine")), b.edit(tags=("both",))
    window = open_window()
    window.sidebar.list.selectAll()
    window.acts["relabel"].trigger()
    dialog = window.findChild(LabelsDialog)
    dialog.tags.setText("new")
    dialog.accept()
    until(lambda: (a.record.tags, b.record.tags) == (("mine", "new"), ("new",)))


def test_deleting_can_be_undone_until_the_trash_is_emptied(logged_run, open_window, until, monkeypatch):
    _, doomed = logged_run("kept"), logged_run("doomed")
    window = open_window()
    window.acts["trash"].trigger()
    until(lambda: names(window) == ["kept"] and window.acts["undo"].isEnabled())
    assert window.run_page.header.name.text() == "kept"
    window.status.action.click()
    until(lambda: names(window) == ["doomed", "kept"])

    window.select(doomed.id)
    window.acts["trash"].trigger()
    until(lambda: names(window) == ["kept"])
    window.acts["show_trash"].trigger()
    assert names(window) == ["doomed"]
    monkeypatch.setattr(commands, "confirm", lambda *_: True)
    window.acts["empty_trash"].trigger()
    until(lambda: not names(window))
    assert not doomed.folder.exists()


def test_a_run_whose_folder_was_removed_leaves_the_list(logged_run, open_window, until):
    removed, _ = logged_run("removed"), logged_run("kept")
    window = open_window()
    shutil.rmtree(removed.folder)
    window.select(removed.id)
    until(lambda: names(window) == ["kept"])
    assert window.run_page.header.name.text() == "kept"
