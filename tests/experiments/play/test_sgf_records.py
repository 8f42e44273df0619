import numpy as np
import pytest

from sapwood.engines.errors import InputError
from sapwood.engines.games.registry import make_game
from sapwood.experiments.play.positions import edited, winning_line
from sapwood.experiments.play.record import Turn
from sapwood.experiments.play.sgf_records import open_record, save_record


@pytest.fixture
def record(tmp_path):
    def open_text(text):
        (tmp_path / "game.sgf").write_text(text)
        return open_record(tmp_path / "game.sgf")

    return open_text


def shape(turn):
    position = turn.position
    return (
        turn.move,
        position.player,
        position.board.tolist(),
        turn.comment,
        [shape(child) for child in turn.children],
    )


@pytest.mark.parametrize("start", ["AB[cc][gg]", ";AB[cc][gg]", "C[hello];AB[cc][gg]HA[2]"])
def test_white_moves_first_after_a_handicap_wherever_it_is_set(record, start):
    first = record(f"(;SZ[9]KM[0.5]{start};W[ee])")
    assert (first.position.player, first.position.board.sum(), first.position.game.komi) == (-1, 2, 0.5)
    assert [turn.label() for turn in first.line()] == ["Start", "1. White E5"]


def test_a_record_may_go_on_after_two_passes_and_let_one_side_move_twice(record):
    last = record("(;SZ[5];B[];W[];B[aa];B[bb];W[cc])").line()[-1]
    assert (last.number, last.position.board.diagonal().tolist()) == (5, [1, 1, -1, 0, 0])
    assert not last.position.finished


def test_moves_that_other_rules_allow_are_carried_out(record):
    suicide = record("(;SZ[5]AB[ca][bb][ab]AW[aa];W[ba])").line()[-1].position
    assert (suicide.board == -1).sum() == 0
    ko = record("(;SZ[5]AB[ba][ab][bc]AW[ca][db][cc][bb];B[cb];W[bb])").line()
    assert np.array_equal(ko[-1].position.board, ko[0].position.board)


def test_variations_set_ups_and_comments_survive_saving(record, tmp_path):
    first = record("(;SZ[7]PB[A \\] B]AB[aa]C[root];W[bb](;B[cc]C[main];W[])(;AE[aa]AW[dd]PL[W];W[ee]))")
    save_record(first.line()[-1], tmp_path / "copy.sgf")
    again = open_record(tmp_path / "copy.sgf")
    assert shape(again) == shape(first) == shape(first.copy())
    assert again.details["black"] == "A ] B"


@pytest.mark.parametrize(
    ("text", "cause"), [("(;SZ[26])", "2 to 25"), ("(;SZ[3]" + ";B[];W[]" * 1001 + ")", "2,000")]
)
def test_a_record_past_the_limits_is_refused(record, text, cause):
    with pytest.raises(InputError, match=cause):
        record(text)


def test_edits_make_one_turn_and_leave_no_disc_floating():
    turn = start = Turn(make_game("connect4").position("4 4 4"))
    turn = turn.set_up(edited(turn.position, (0, 0), -1))
    turn = turn.set_up(edited(turn.position, (4, 3), -1))
    assert start.children == [turn]
    assert np.argwhere(turn.position.board).tolist() == [[5, 0], [5, 3]]


def test_the_winning_line_is_found_whole():
    game = make_game("connect4")
    assert winning_line(game.position("112244553")) == [(5, column) for column in range(5)]
    assert winning_line(game.position("11224455")) == []
    assert winning_line(make_game("tictactoe").position("A3 C3 A2 B2 B1 A1")) == [(0, 2), (1, 1), (2, 0)]
