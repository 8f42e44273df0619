import random

import numpy as np
import pytest
from PySide6.QtCore import Qt

from sapwood.app.play.view import PlayView
from sapwood.app.run_state import RunState


@pytest.fixture
def play(qtbot, until, player_run):
    def open_view(*game):
        view = PlayView(RunState(player_run(*game)))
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
    view.new_game.click()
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
    board.clearFocus()
    board.setFocus(Qt.FocusReason.TabFocusReason)
    for key in (Qt.Key.Key_Up, Qt.Key.Key_Right, Qt.Key.Key_Return, Qt.Key.Key_Return):
        qtbot.keyClick(board, key)
        view.wait()
    assert (board.position.moves[0], len(board.position.moves)) == (2, 2)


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
