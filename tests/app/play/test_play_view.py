import random

import numpy as np
import pytest
from PySide6.QtCore import Qt

from sapwood.app.play.view import PlayView
from sapwood.app.run_state import RunState


@pytest.fixture
def play(qtbot, until, player_run):
    def open_view(*game, run=None):
        view = PlayView(RunState(run or player_run(*game)))
        qtbot.addWidget(view, before_close_func=PlayView.shutdown)
        view.strength.setCurrentIndex(1)
        view.resize(990, 520)
        view.show()
        view.wait = lambda: until(lambda: view.contest and not view.thinking.busy)

        def click(move):
            position = view.pane.board.position
            if cell := position.game.move_cell(position, move):
                point = view.pane.board.grid.centre(*cell).toPoint()
                qtbot.mouseClick(view.pane.board, Qt.MouseButton.LeftButton, pos=point)
            else:
                qtbot.mouseClick(view.pass_button, Qt.MouseButton.LeftButton)
            view.wait()

        view.click = click
        view.wait()
        return view

    return open_view


@pytest.mark.parametrize(
    "game", [("go", 5), ("connect4",), ("gomoku", 7), ("othello", 6), ("tictactoe",)], ids=str
)
def test_a_whole_game_is_played_by_clicking(play, game):
    view, rng, clicked = play(*game), random.Random(0), []
    while not (position := view.pane.board.position).finished:
        passing = position.game.pass_move
        moves = [passing] if passing in position.legal_moves and len(clicked) > 10 else position.legal_moves
        clicked.append(rng.choice(moves[:-1] or moves))
        view.click(clicked[-1])
    assert list(position.moves[::2]) == clicked
    assert view.headline.text() == {1: "You win", 0: "A draw", -1: "You lose"}[position.result]
    if position.game.counts_points:
        assert view.detail.text().startswith(f"Black {(position.territory == 1).sum()}, White ")
    if game[0] == "go":
        assert np.array_equal(view.pane.board.ownership, position.territory)
        assert "Tromp-Taylor" in view.scoring.text()
    assert not view.resign.isEnabled()
    assert not view.grab().isNull()


def test_undo_hint_and_resign(play):
    view = play("connect4")
    view.side.setCurrentIndex(1)
    view.side.activated.emit(1)
    view.wait()
    assert (view.contest.end.number, view.undo.isEnabled()) == (1, False)
    view.click(3)
    first = view.contest.end.position.moves
    view.undo.click()
    assert view.pane.board.position.moves == first[:1]
    view.click(3)
    assert view.contest.end.position.moves == first, "no noise is added against a person"

    view.hint.click()
    view.wait()
    assert view.detail.text().startswith(f"The engine would play {view.pane.board.marks[0].move + 1}")
    view.resign.click()
    view.click(0)
    assert (view.headline.text(), view.contest.end.position.moves) == ("You resigned", first)


def test_a_move_can_be_made_from_the_keyboard_and_an_illegal_one_is_ignored(play, qtbot, until):
    view = play("tictactoe")
    board = view.pane.board
    view.activateWindow()
    until(view.isActiveWindow)
    view.resign.setFocus()
    for _ in range(20):
        if not board.hasFocus():
            qtbot.keyClick(view.focusWidget(), Qt.Key.Key_Tab)
    for key in (Qt.Key.Key_Up, Qt.Key.Key_Right, Qt.Key.Key_Return, Qt.Key.Key_Return):
        qtbot.keyClick(board, key)
        view.wait()
    assert (board.position.moves[0], len(board.position.moves)) == (2, 2)
    assert (view.detail.text(), board.accessibleDescription()) == ("C3 is taken.", "C3, X")
    for key in (Qt.Key.Key_Escape, Qt.Key.Key_Left):
        qtbot.keyClick(board, key)
    assert (view.headline.text(), view.moves.selected_row) == ("Looking back", 0)
    qtbot.keyClick(view.moves, Qt.Key.Key_Down)
    assert view.headline.text() == "Your move"


def test_a_game_outlasts_its_tab_with_its_side_strength_and_opponent(play, until, monkeypatch):
    view = play("go", 5)
    view.state.move_cursor(2)
    until(lambda: view.contest.step == 2)
    view.side.setCurrentIndex(1)
    view.side.activated.emit(1)
    view.wait()
    view.click(view.contest.end.position.legal_moves[0])
    view.close()

    again = play(run=view.state.run)
    until(lambda: again.network.step == 2)
    assert again.contest.end.position.moves == view.contest.end.position.moves
    assert again.moves.texts("Your chances") == view.moves.texts("Your chances")
    assert (again.side.currentText(), again.contest.simulations) == ("White, second", 16)
    for agreed, moves in ((False, 3), (True, 1)):
        monkeypatch.setattr("sapwood.app.play.view.confirm", lambda *_, agreed=agreed: agreed)
        again.new_game.click()
        again.wait()
        assert again.contest.end.number == moves


def test_a_position_set_up_in_search_is_played_on_and_both_survive_another_run(
    open_window, player_run, until
):
    run, other = player_run("go", 5), player_run("go", 5)
    page = open_window(run.id).run_page
    until(lambda: page.state)
    page.show_tab("Search")
    search = page.views["Search"]
    until(lambda: search.frame)
    search.pane.editing.click()
    for cell in ((1, 1), (3, 3)):
        search.pane.board.clicked.emit(*cell)
    search.pane.swap.click()
    search.play_on.trigger()
    view = page.views["Play"]
    board = until(lambda: view.contest and view.contest.end.number and view.contest).end.position.board
    assert [np.count_nonzero(board == side) for side in (1, -1)] == [2, 1]

    page.show_run(other)
    page.show_run(run)
    for tab, stones in (("Play", board), ("Search", board == 1)):
        page.show_tab(tab)
        assert np.array_equal(until(lambda tab=tab: page.views[tab].pane.turn).position.board, stones)


def test_an_imported_runs_own_game_waits_for_the_users_word(qtbot, until, player_run):
    run = player_run("sapwood.engines.games.tictactoe:TicTacToe")
    run.edit(trusted=False)
    view = PlayView(RunState(run))
    qtbot.addWidget(view, before_close_func=PlayView.shutdown)
    view.show()
    until(view.placeholder.button.isVisible)
    assert (view.network, run.record.trusted) == (None, False)
    view.placeholder.button.click()
    assert until(lambda: view.contest).end.position.game.title == "Tic-tac-toe"
