import numpy as np
import pytest

from sapwood.engines.errors import InputError
from sapwood.engines.selfplay.actor import Actor
from sapwood.engines.selfplay.analysis import Analysis, judge
from sapwood.engines.selfplay.encoding import encode_positions
from sapwood.engines.selfplay.inference import CompiledEvaluator
from sapwood.engines.selfplay.players import RandomPlayer, SearchPlayer, play_match
from sapwood.engines.selfplay.records import CUT_SHORT, NEVER_RESIGN, PLAYED_OUT, RESIGNED, UNFINISHED, Games
from sapwood.engines.selfplay.replay import Replay
from sapwood.engines.selfplay.statistics import GameStatistics

CONNECT4 = {"game": "connect4", "simulations": 8}
GO = {"game": "go", "board_size": 5, "simulations": 8}


@pytest.fixture
def actor_for(untrained):
    def make(seed=0, **settings):
        game, plan, checkpoint = untrained(**settings)
        return game, checkpoint.design, Actor(game, plan, CompiledEvaluator(checkpoint), games=16, seed=seed)

    return make


@pytest.mark.parametrize(
    "settings", [CONNECT4, GO, GO | {"recipe": "alphago-zero"}, CONNECT4 | {"reuse_subtree": True}], ids=str
)
def test_games_are_legal_scored_rightly_and_teach_only_legal_moves(actor_for, settings):
    game, _, actor = actor_for(**settings)
    games = Games.from_bytes(actor.play(batches=1000).to_bytes())
    assert len(games) > 20
    assert len({games.moves[games.span(index)].tobytes() for index in range(len(games))}) > 0.9 * len(games)
    for index in range(len(games)):
        position, span = game.start(), games.span(index)
        for ply, (move, value, policy) in enumerate(
            zip(games.moves[span], games.values[span], games.policies[span], strict=True)
        ):
            searched = ply >= games.openings[index]
            assert policy.max() == 255 * searched
            assert abs(value) <= 1 if searched else np.isnan(value)
            assert set(np.flatnonzero(policy)) <= set(position.legal_moves)
            position = position.play(move)
        assert games.scores[index] == position.score
        assert games.endings[index] == (PLAYED_OUT if position.finished else CUT_SHORT)
        assert position.finished or len(position.moves) == game.max_moves


def test_a_seed_fixes_the_games(actor_for):
    moves = [actor_for(seed, **CONNECT4)[2].play(batches=400).moves.tolist() for seed in (1, 1, 2)]
    assert moves[0] == moves[1] != moves[2]


def test_sequential_halving_spends_the_budget_on_fewer_and_fewer_moves(actor_for):
    _, _, actor = actor_for(game="go", board_size=5, simulations=24, root_moves=8)
    actor.play(batches=25)
    nodes = actor.search.forest.nodes[0, :25]
    assert sorted(nodes["visits"][nodes["parent"] == 0]) == [1, 1, 1, 1, 3, 3, 7, 7]


def test_only_full_searches_teach_the_policy(actor_for):
    _, _, actor = actor_for(**CONNECT4, random_opening=0, full_search_share=0.25)
    assert actor.play(batches=600).policies.any(axis=1).mean() == pytest.approx(0.25, abs=0.04)


def test_the_side_that_resigns_loses_and_some_games_play_on(actor_for):
    _, _, actor = actor_for(**CONNECT4, resign=True)
    actor.resign_below = -0.9
    games = actor.play(batches=2500)
    resigned = games.take(games.endings == RESIGNED)
    assert len(resigned) > 50
    assert not resigned.played_on.any()
    assert np.array_equal(resigned.scores, np.where(resigned.lengths % 2, 1, -1))
    assert games.played_on[32:].mean() == pytest.approx(0.1, abs=0.06)


def test_the_resign_threshold_allows_five_percent_of_false_resignations():
    """The first player wins every game, having been at worst between -1 and 0."""
    statistics, lows = GameStatistics(resign=True), np.linspace(-1, 0, 201)
    assert statistics.resign_below == NEVER_RESIGN
    values = np.column_stack([lows, np.ones(201)]).ravel()
    statistics.add(Games.of(lengths=[2] * 201, scores=1, played_on=True, moves=[0] * 402, values=values))
    assert statistics.resign_below == pytest.approx(-0.95)


def test_duplicate_games_count_as_a_collapse():
    for kinds, collapsed in ((2, True), (400, False)):
        statistics = GameStatistics(resign=False)
        statistics.add(Games.of(lengths=[1] * 500, moves=np.arange(500) % kinds, values=np.zeros(500)))
        assert statistics.collapsed == collapsed


def test_the_featured_game_is_one_that_was_played(actor_for):
    game, _, actor = actor_for(**CONNECT4)
    actor.play(batches=600)
    featured = actor.featured_game()
    assert game.position(featured.moves).finished == (featured.endings[0] != UNFINISHED)


def test_games_whose_lengths_do_not_add_up_are_refused():
    for content in (b"", Games.of(lengths=[3], moves=[1], values=[0]).to_bytes()):
        with pytest.raises(InputError, match="damaged"):
            Games.from_bytes(content)


def one_game(game, text, values=None):
    moves = game.parse_moves(text)
    policies = 255 * np.eye(game.move_count)[moves]
    values = np.zeros(len(moves)) if values is None else values
    score = game.position(moves).score
    return Games.of(lengths=[len(moves)], scores=score, moves=moves, values=values, policies=policies)


def test_value_targets_fade_from_the_result_into_the_searches(planned):
    game, _, design = planned(game="connect4")
    replay, values = Replay(game, design, 100, td_lambda=0.5), np.linspace(-0.3, 0.3, 7)
    replay.add(one_game(game, "1212121", values))
    expected, target = {}, 1.0
    for ply in reversed(range(7)):
        target = (target + values[ply]) / 2
        expected[ply] = target * (-1) ** ply
    examples = replay.sample(100, np.random.default_rng(0))
    plies = examples.planes[..., :2].sum((1, 2))
    assert examples.values == pytest.approx([expected[ply] for ply in plies])


def test_a_draw_is_a_target_of_zero_for_both_sides(planned):
    game, _, design = planned(game="go", board_size=5, komi=0)
    replay = Replay(game, design, 100, td_lambda=1)
    replay.add(one_game(game, "B2 D4 pass pass"))
    assert not replay.sample(20, np.random.default_rng(0)).values.any()


def test_planes_policy_and_ownership_turn_together(planned):
    game, _, design = planned(game="go", board_size=5)
    replay, games = Replay(game, design, 100, td_lambda=1), one_game(game, "B1 C4 A2 E2 pass pass")
    replay.add(games)
    expected = set()
    for move_map in game.symmetries[1]:
        moves = move_map[games.moves].tolist()
        end = game.position(moves)
        for ply, move in enumerate(moves):
            position = game.position(moves[:ply])
            owners, planes = end.territory * position.player, encode_positions([position], design)
            expected.add((planes.tobytes(), move, owners.tobytes(), end.score * position.player))
    examples = replay.sample(600, np.random.default_rng(0))
    found = {
        (planes.tobytes(), policy.argmax(), owners.tobytes(), score)
        for planes, policy, _, score, owners in zip(*examples, strict=True)
    }
    assert found == expected


def test_a_full_replay_buffer_is_bounded_and_restores_exactly(actor_for):
    game, design, actor = actor_for(**CONNECT4)
    replay, again = (Replay(game, design, 500, td_lambda=0.7) for _ in range(2))
    for _ in range(30):
        replay.add(actor.play(batches=60))
    state = replay.state()
    assert len(replay) == 500 < replay.total / 4
    assert len(state["moves"]) < 1200
    again.restore(state)
    samples = [each.sample(300, np.random.default_rng(0)) for each in (replay, again)]
    assert all(np.array_equal(*pair) for pair in zip(*samples, strict=True))


def test_the_replay_buffer_refuses_games_that_do_not_fit(planned):
    game, _, design = planned(game="connect4")
    good = one_game(game, "1212121").columns
    for damage in ({"moves": [0] * 6 + [7]}, {"openings": 8}, {"policies": np.zeros((7, 6))}):
        with pytest.raises(InputError, match="damaged"):
            Replay(game, design, 100, td_lambda=1).add(Games.of(**good | damage))


def test_tiny_searches_that_prove_only_losses_still_play_legal_games(actor_for):
    game, _, actor = actor_for(game="tictactoe", recipe="alphago-zero", simulations=2, sampled_moves=0)
    games = actor.play(batches=1500)
    assert len(games) > 500
    assert all(game.position(games.moves[games.span(index)]).finished for index in range(len(games)))


def test_root_noise_is_for_self_play_alone(untrained):
    game, plan, checkpoint = untrained(**GO, recipe="alphago-zero")
    evaluator, start = CompiledEvaluator(checkpoint), game.start()
    own = judge(evaluator, [start])[0].priors
    actor = Actor(game, plan, evaluator, games=1, seed=0)
    actor.play(batches=2)
    assert actor.search.forest.edges["prior"][0, : game.move_count] != pytest.approx(own, abs=1e-3)

    analysis = Analysis(evaluator, start)
    analysis.think(50)
    assert analysis.children().prior == pytest.approx(own, abs=1e-6)
    assert SearchPlayer(evaluator, 50).choose([start] * 4) == [(analysis.best_move(), analysis.value())] * 4


def test_a_game_that_reaches_the_move_cap_is_scored_as_it_stands(untrained):
    game, plan, checkpoint = untrained(**GO)
    game.max_moves = 6
    own = Actor(game, plan, CompiledEvaluator(checkpoint), games=4, seed=0).play(batches=100)
    for games in (own, play_match(RandomPlayer(0), RandomPlayer(1), [game.start()])):
        assert (set(games.lengths), set(games.endings)) == ({6}, {CUT_SHORT})
        assert games.scores[0] == game.position(games.moves[games.span(0)]).score
