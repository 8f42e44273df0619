import numpy as np
import pytest

from sapwood.engines.errors import InputError
from sapwood.engines.games.registry import make_game
from sapwood.engines.selfplay.records import ITSELF, RESIGNED, ROLLOUTS, Games
from sapwood.experiments.play.browsing import GameFilter, outcome_text, stored_record
from sapwood.experiments.play.learning import Pin, read_pins, write_pins
from sapwood.experiments.play.openings import popular_openings
from sapwood.experiments.play.swings import biggest_swings


def games_of(game, lines, **columns):
    moves = [game.parse_moves(line) for line in lines]
    flat = [move for line in moves for move in line]
    columns = {"values": np.zeros(len(flat)), "numbers": range(len(lines)), **columns}
    return Games.of(lengths=list(map(len, moves)), moves=flat, **columns)


def test_filters_combine_and_the_newest_game_comes_first():
    lines, opponents = ["1", "12", "123", "1234"], [ITSELF, ROLLOUTS, ITSELF, 0]
    games = games_of(
        make_game("connect4"), lines, scores=[1, -1, 0, 1], steps=[0, 1, 1, 2], opponents=opponents
    )
    assert GameFilter().rows(games).tolist() == [3, 2, 1, 0]
    assert GameFilter(arena=True).rows(games).tolist() == [3, 1]
    assert GameFilter(winner=0).rows(games).tolist() == [2]
    assert GameFilter(winner=1, lengths=(2, 4)).rows(games).tolist() == [3]
    assert GameFilter(arena=False, steps=(1, 1)).rows(games).tolist() == [2]


def test_a_stored_game_replays_with_its_values_and_its_biggest_swings():
    game, values = make_game("go", 5), [np.nan, 0.1, 0.15, -0.6, -0.3]
    games = games_of(
        game, ["C3 B2 D4 A1 E5"], values=values, scores=-1, endings=RESIGNED, opponents=7, colours=-1
    )
    line = stored_record(games, 0, game, 0.4).past()
    assert [swing.turn.label() for swing in biggest_swings(line)] == ["3. Black D4"]
    assert [turn.value is not None for turn in line] == [False, True, False, True, False, False]
    assert line[3].value == pytest.approx(-0.82, abs=0.01)
    assert line[0].details == {"black": "step 7", "white": "step 0", "result": "W+R"}
    assert outcome_text(games, 0, game) == "White, by resignation"


def test_mirrored_openings_count_as_one_and_random_ones_not_at_all():
    game = make_game("connect4")
    lines = ["12", "76", "44"] * 10 + ["44"] * 30 + ["33"] * 5
    games = games_of(game, lines, steps=[0] * 30 + [10] * 35, openings=[0] * 60 + [1] * 5)
    found = popular_openings(games, game, 2)
    assert (found.lines, found.games, found.steps.tolist()) == ([(3, 3), (0, 1)], 60, [0, 10])
    assert found.shares == pytest.approx(np.array([[1 / 3, 1], [2 / 3, 0]]))
    assert popular_openings(games, game, 3).lines == []


def test_only_symmetries_of_the_opening_board_merge_openings():
    game = make_game("othello")
    found = popular_openings(games_of(game, ["f5d6", "c4e3", "f5f6"]), game, 2)
    assert found.counts.tolist() == [2, 1]
    assert all(game.position(line) for line in found.lines)


def test_a_pinned_position_comes_back_with_its_past(workspace):
    game, run = make_game("go", 5), workspace.create("selfplay", "pins")
    position = game.setup(np.eye(5), -1).play(1).with_player(-1).play(2)
    write_pins(run, [Pin.of(position)])
    again = read_pins(run)[0].position(game)
    assert (again.player, again.keys.tolist()) == (position.player, position.keys.tolist())
    (run.folder / "pinned-positions.json").write_text('{"version": 1, "pins": [{"board": [7]}]}')
    with pytest.raises(InputError, match="Delete it"):
        read_pins(run)
