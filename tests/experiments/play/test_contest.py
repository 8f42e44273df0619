import numpy as np
import pytest

from sapwood.engines.games.registry import make_game
from sapwood.experiments.play.contest import Contest, courteous_move
from sapwood.experiments.play.positions import refusal_text
from sapwood.experiments.play.record import record_of
from sapwood.experiments.play.report import MoveRow, NodeReport


def test_a_refused_move_is_explained():
    go = make_game("go", 5)
    ko = go.position("B5 C5 A4 D4 B3 C3 E1 B4 C4")
    assert [refusal_text(ko, go.parse_move(move)) for move in ("B4", "A5", "E1")] == [
        "B4 would repeat an earlier board (ko).",
        "A5 would be suicide.",
        "E1 is taken.",
    ]
    assert refusal_text(make_game("connect4").position("444444"), 3) == "Column 4 is full."


def test_a_person_is_told_what_a_pass_would_do_and_what_a_dead_stone_cost():
    contest = Contest(record_of(make_game("go", 5).position("C3 A1 B2 pass")), 1, 0, 0)
    assert contest.news() == "White passed. If you pass too, the game ends as it stands: White wins by 6.5."
    contest.play(25)
    headline, account = contest.verdict()
    assert (headline, "22 points count for neither" in account) == ("You lose", True)


@pytest.mark.parametrize(
    ("moves", "expected_owner", "value", "answer"),
    [
        ("C3 pass", 1, 0.97, "pass"),
        ("C3 pass C2", 1, -0.97, "A5"),
        ("C3 A1 B2 pass", 1, 0.9, "A5"),
        ("C3 A1 B2 pass", -1, -0.2, "A5"),
        ("C3 A1 B2 pass", -1, -0.9, "pass"),
    ],
)
def test_a_pass_is_answered_once_the_game_is_decided_and_nothing_is_left_to_capture(
    moves, expected_owner, value, answer
):
    position = make_game("go", 5).position(moves)
    rows = [MoveRow(0, 9, 0.5, value, value, value, 0, 0, None, 1, (0,))]
    report = NodeReport((), position, 10, value, value, None, rows, ownership=np.full((5, 5), expected_owner))
    assert position.game.move_text(courteous_move(report)) == answer
