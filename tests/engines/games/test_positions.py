import numpy as np
import pytest

from sapwood.engines.errors import InputError
from sapwood.engines.games.registry import make_game


def test_stones_left_on_the_board_after_two_passes_count_as_alive():
    game = make_game("go", 5, komi=0.5)
    end = game.position("C1 D1 C2 D2 C3 D3 C4 D4 C5 D5 pass A3 pass pass")
    assert end.finished
    assert end.territory[2].tolist() == [-1, 0, 1, -1, -1]
    assert (end.score, end.result) == (5 - 11 - 0.5, -1)
    assert "alive" in game.scoring


def test_a_ko_cannot_be_retaken_at_once_but_can_after_a_threat():
    game = make_game("go", 5)
    ko = game.position("B4 C4 A3 D3 B2 C2 E1 B3 C3")
    assert ko.board[2, 1:3].tolist() == [0, 1]
    with pytest.raises(InputError, match="Move 10, B3, is not legal"):
        ko.play(game.parse_move("B3"))
    later = game.position([*ko.moves, *game.parse_moves("E5 A5 B3")])
    assert later.board[2, 1:3].tolist() == [-1, 0]


def test_a_position_that_is_set_up_matches_the_one_that_was_played():
    for name, moves in (("connect4", "1212121"), ("connect4", "444444"), ("go", "A2 A1 E5 J9 H9")):
        played = make_game(name).position(moves)
        placed = played.game.setup(played.board, played.player)
        assert (placed.legal_moves, placed.result) == (played.legal_moves, played.result)


@pytest.mark.parametrize(("name", "first", "wrong"), [("connect4", "1", "8"), ("go", "A9", "I5")])
def test_move_text_reads_back_and_a_mistake_is_explained(name, first, wrong):
    game = make_game(name)
    texts = [game.move_text(move) for move in range(game.move_count)]
    assert texts[0] == first
    assert np.array_equal(game.parse_moves(", ".join(texts).lower()), range(game.move_count))
    with pytest.raises(InputError, match=f"moves run from {first}"):
        game.parse_move(wrong)
