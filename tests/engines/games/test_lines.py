import random

import numpy as np
import pytest

from sapwood.engines.games.registry import make_game
from sapwood.engines.jit import kernel


@kernel
def tactics(rules, state, player, moves):
    return rules.sensible_moves(state, player, moves), rules.foresee(state, player)


def winning_moves(position):
    return [move for move in position.legal_moves if position.play(move).result == position.player]


@pytest.mark.parametrize(("name", "size"), [("tictactoe", None), ("gomoku", 6)])
def test_tactics_are_what_trying_every_move_finds(name, size):
    game, rng, foreseen = make_game(name, size), random.Random(1), set()
    for _ in range(25):
        position = game.start()
        while not position.finished:
            wins, blocks = winning_moves(position), winning_moves(position.with_player(-position.player))
            moves = np.empty(game.move_count, np.int16)
            count, outcome = tactics(game.rules, position.state, position.player, moves)
            assert moves[:count].tolist() == (wins or blocks or position.legal_moves)
            assert outcome == (1 if wins else -1 if len(blocks) > 1 else 0)
            foreseen.add(outcome)
            position = position.play(rng.choice(position.legal_moves))
            assert np.array_equal(game.setup(position.board, position.player).state, position.state)
    assert foreseen == {-1, 0, 1}


def test_six_in_a_row_win_and_lines_do_not_wrap():
    game = make_game("gomoku", 9)
    assert game.position("A1 A9 B1 C9 C1 E9 E1 G9 F1 J9 D1").result == 1
    assert not game.position("G5 A9 H5 C9 J5 E9 A4 G9 B4").finished
