from dataclasses import replace

import numpy as np
import pytest

from sapwood.engines.selfplay.arena import Arena
from sapwood.engines.selfplay.elo import Match, match_rating, ratings
from sapwood.engines.selfplay.inference import CompiledEvaluator
from sapwood.engines.selfplay.players import (
    RandomPlayer,
    SearchPlayer,
    match_points,
    play_match,
    rollout_player,
    varied_openings,
)
from sapwood.engines.selfplay.records import RANDOM, ROLLOUTS, Games


def test_elo_follows_the_logistic_curve_and_a_sweep_is_finite():
    assert match_rating(7500, 10_000).elo == pytest.approx(400 * np.log10(3), abs=0.1)
    assert match_rating(10, 20).elo == 0
    assert 0 < match_rating(20, 20).low < match_rating(20, 20).high < 2000


def test_intervals_hold_the_true_ratings_about_95_times_in_100():
    random, truth, held = np.random.default_rng(0), [0, 120, 250, 300], []
    for _ in range(300):
        pairs = (1, 0), (2, 1), (3, 2), (3, 1)
        odds = [1 / (1 + 10 ** ((truth[b] - truth[a]) / 400)) for a, b in pairs]
        matches = [Match(*pair, random.binomial(40, p), 40) for pair, p in zip(pairs, odds, strict=True)]
        rating = ratings(matches, anchor=0)[3]
        held.append(rating.low < truth[3] < rating.high)
    assert 0.91 < np.mean(held) < 0.99


def test_a_long_chain_of_sweeps_converges():
    found = ratings([Match(step + 1, step, 20, 20) for step in range(60)], anchor=0)
    assert found[60].elo == pytest.approx(60 * match_rating(20, 20).elo, rel=0.01)


def test_a_player_scores_exactly_half_against_itself_in_varied_games(untrained):
    game, _, checkpoint = untrained(game="connect4")
    player = SearchPlayer(CompiledEvaluator(checkpoint), 8)
    games = play_match(player, player, varied_openings(game, 20, np.random.default_rng(0)))
    assert match_points(games) == 20
    assert games.colours.sum() == 0
    assert len({games.moves[games.span(index)].tobytes() for index in range(40)}) == 20


def test_a_draw_is_half_a_point():
    assert match_points(Games.of(lengths=[0] * 3, scores=[0, 0, -3.5], colours=[1, -1, -1])) == 2


def test_rollouts_beat_random_moves(planned):
    game = planned(game="connect4")[0]
    openings = varied_openings(game, 10, np.random.default_rng(0))
    assert match_points(play_match(rollout_player(game, 50), RandomPlayer(), openings)) >= 18


class Shelf(dict):
    def steps(self):
        return sorted(self)

    def load(self, step):
        return self[step]


def test_checkpoints_meet_anchors_and_earlier_selves_and_a_stall_is_noticed(untrained):
    game, plan, checkpoint = untrained(game="connect4", arena_games=4)
    shelf = Shelf({step: replace(checkpoint, step=step) for step in range(1, 9)})
    arena = Arena(game, plan, shelf, CompiledEvaluator)
    assert arena.rate(shelf[1], None, lambda: True) is None
    assert not arena.matches
    metrics, games = arena.rate(shelf[1], None, lambda: False)
    assert set(games.opponents) == {RANDOM, ROLLOUTS}
    assert metrics["arena/elo_low"] < metrics["arena/elo"] < metrics["arena/elo_high"]
    assert not arena.stalled
    for step in range(2, 9):
        metrics, games = arena.rate(shelf[step], None, lambda: False)
    assert set(games.opponents) >= {7, 4}
    assert set(games.steps) == {8}
    assert metrics["arena/score_vs_previous"] == 0.5
    assert arena.stalled
