import numpy as np

from sapwood.engines.games.registry import make_game


def test_the_shortest_game_is_read_from_a_transcript():
    end = make_game("othello").position("e6f4e3f6g5d6e7f5c5")
    assert (end.result, end.score) == (1, 13)


def test_a_player_with_no_move_must_pass_on_any_board():
    game = make_game("othello", 4)
    board = np.zeros((4, 4), np.int8)
    board[0, :3] = [-1, 1, 1]
    stuck = game.setup(board, 1)
    assert stuck.legal_moves == [game.pass_move]
    reply = stuck.play(game.pass_move)
    assert [game.move_text(move) for move in reply.legal_moves] == ["d1"]
    assert reply.play(game.parse_move("d1")).score == -4
