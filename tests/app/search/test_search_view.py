import json

import pytest
from PySide6.QtCore import Qt

from sapwood.app.run_state import RunState
from sapwood.app.search.view import LEARNING, STEP, SearchView
from sapwood.experiments.play.learning import read_pins
from sapwood.experiments.play.report import BACK_UP, EXPAND, SELECT, Moment
from sapwood.experiments.play.thinker import Thinker

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton


@pytest.fixture
def search(qtbot, until, player_run):
    """Open the tab on a new run. `view.settled()` waits for the search and returns its last frame."""

    def open_view(*game):
        view = SearchView(RunState(player_run(*game)))
        qtbot.addWidget(view, before_close_func=SearchView.shutdown)
        view.settings.simulations.setValue(200)
        view.resize(990, 520)
        view.show()
        view.settled = lambda: until(lambda: not (view.searching.busy or view.background.busy) and view.frame)

        def click(row, column, button=LEFT):
            qtbot.mouseClick(view.pane.board, button, pos=view.pane.board.grid.centre(row, column).toPoint())
            return view.settled()

        view.click = click
        view.settled()
        return view

    return open_view


def test_a_click_searches_the_new_position_and_the_table_shows_the_engines_numbers(search):
    view = search("connect4")
    view.click(0, 3)
    engine = Thinker(view.network, view.network.game.position("4"))
    engine.think(200)
    rows = engine.report().rows
    assert view.table.texts("Visits") == [str(row.visits) for row in rows]
    assert view.table.texts("Value") == [f"{row.value:+.3f}" for row in rows]
    assert view.table.texts("Explore") == [f"{row.exploration:.3f}" for row in rows]
    assert set(view.table.texts("Virtual")) == {"0"}
    assert view.heading.text().startswith("Values are for Yellow")
    assert [(mark.move, mark.detail) for mark in view.pane.board.marks] == [
        (row.move, str(row.visits)) for row in rows
    ]
    view.pane.board.pointed.emit(rows[1].move)
    assert view.pane.board.line == rows[1].line
    assert not view.grab().isNull()


def test_a_node_shows_its_position_and_opens_on_demand(search, qtbot):
    view = search("go", 5)
    branch = view.frame.tree.children[1]
    qtbot.mouseClick(view.canvas, LEFT, pos=view.canvas.box(branch).center().toPoint())
    frame = view.settled()
    assert view.pane.board.position.moves == frame.selected.path == branch.path
    assert sum(map(int, view.table.texts("Visits"))) == branch.visits - 1
    assert view.pane.board.ownership.shape == (5, 5)

    shown, hidden = len(frame.tree.children), frame.tree.hidden
    qtbot.mouseClick(view.canvas, LEFT, pos=view.canvas.badge(frame.tree).center().toPoint())
    assert len(view.settled().tree.children) == shown + min(5, hidden) > shown
    qtbot.keyClick(view.canvas, Qt.Key.Key_Left)
    view.settled()
    qtbot.keyClick(view.canvas, Qt.Key.Key_Minus)
    assert view.settled().tree.children == []


def test_forcing_searches_even_a_move_that_game_knowledge_left_out(search):
    view = search("connect4")
    for column in (0, 1, 0, 1, 0):
        view.click(0, column)
    assert view.table.texts("Move") == ["1"]
    forced = view.click(0, 6, RIGHT).root.row(6)
    assert (forced.visits, forced.proven) == (200, -1)


def test_settings_change_the_search_and_thinking_goes_on_until_stopped(search, until):
    view = search("connect4")
    before = view.table.texts("Visits")
    view.settings.exploration.setValue(40)
    view.settled()
    assert view.table.texts("Visits") != before
    view.settings.unending.click()
    until(lambda: view.frame.root.visits > 2000)
    view.settings.unending.click()
    assert not view.settled().status.endswith("a second")
    view.settings.simulations.setValue(50)
    assert view.settled().root.visits == 51


def test_any_position_can_be_set_up(search):
    view = search("tictactoe")
    view.pane.editing.click()
    view.click(0, 0)
    view.click(1, 1, RIGHT)
    view.click(1, 0)
    view.click(1, 0)
    view.pane.swap.click()
    root = view.settled().root
    assert (root.position.board.tolist(), root.position.player) == ([[1, 0, 0], [-1, -1, 0], [0, 0, 0]], -1)
    assert root.position.game.move_text(root.best) == "C2"


def test_stepping_shows_virtual_loss_and_ends_in_the_analysed_tree(search):
    view = search("connect4")
    view.settings.leaves.setValue(4)
    analysed = view.settled().root.rows
    view.mode.set_index(STEP)
    assert view.settled().step.moment == Moment(1, SELECT)
    assert view.steps.account.toPlainText().startswith(
        f"Red takes {view.table.chosen.move + 1} on exploration"
    )
    for _ in range(3):
        view.steps.forward.click()
        view.settled()
    assert view.frame.step.moment == Moment(2, EXPAND)
    assert view.table.texts("Virtual").count("1") == 2
    assert not view.grab().isNull()
    view.steps.slider.setValue(200)
    view.settled()
    view.steps.phases.set_index(BACK_UP)
    assert view.settled().root.rows == analysed
    assert not view.steps.forward.isEnabled()


def test_the_cursor_chooses_the_checkpoint(search, until):
    view = search("connect4")
    newest = view.frame.root.network_value
    view.state.move_cursor(3)
    until(lambda: view.status.text().startswith("Step 2 "))
    assert view.settled().root.network_value != newest


def test_a_pinned_position_is_followed_across_checkpoints(search, until):
    view = search("connect4")
    report = view.click(0, 2).root
    view.pin.click()
    page = view.learning
    until(lambda: not page.background.busy)
    assert (view.mode.index, list(page.reports)) == (LEARNING, [0, 2, 4])
    assert [pin.name for pin in read_pins(view.state.run)] == ["3"]
    assert (page.left.report, page.right.report.rows) == (page.reports[0], report.rows)
    priors = page.plots[0].item.listDataItems()[0].yData
    assert priors.tolist() == [100 * each.row(report.best).prior for each in page.reports.values()]
    page.right.steps.activated.emit(1)
    until(lambda: page.right.report is page.reports[2])
    page.unpin.click()
    assert read_pins(view.state.run) == []


def test_a_record_of_another_size_replays_and_says_why_it_is_not_analysed(search, until, tmp_path):
    view = search("go", 5)
    view.save_tree(tmp_path / "tree.json")
    view.settled()
    assert json.loads((tmp_path / "tree.json").read_text())["root"]["visits"] == 201

    (tmp_path / "big.sgf").write_text("(;SZ[19];B[pd](;W[dp])(;W[dd]C[<b>why</b>]))")
    view.open_sgf(tmp_path / "big.sgf")
    until(view.obstacle.isVisible)
    assert "19×19 board, and the network was trained on Go on 5×5" in view.obstacle.detail.text()
    view.pane.last.click()
    view.pane.variations.activated.emit(1)
    assert (view.pane.board.position.board[3, 3], view.pane.comment.toPlainText()) == (-1, "<b>why</b>")

    (tmp_path / "small.sgf").write_text("(;SZ[5]KM[0]AB[bb][dd];W[cc])")
    view.open_sgf(tmp_path / "small.sgf")
    assert view.settled().root.position.player == -1
    assert view.caveat.text() == "Komi is 0 here, but the network's values assume 7.5."
