"""Actor and learner take turns here, so that what is learned does not depend on the machine's speed."""

import numpy as np
import pytest
import torch

from sapwood.engines.errors import InputError, SettingsError
from sapwood.engines.selfplay.actor import Actor
from sapwood.engines.selfplay.encoding import encode_positions
from sapwood.engines.selfplay.inference import CompiledEvaluator
from sapwood.engines.selfplay.learner import Learner, scheduled_rate
from sapwood.engines.selfplay.network import Network
from sapwood.engines.selfplay.optimiser import Optimiser
from sapwood.engines.selfplay.players import SearchPlayer, match_points, play_match, varied_openings
from sapwood.engines.selfplay.replay import Replay
from sapwood.engines.selfplay.settings import SelfPlaySettings
from sapwood.engines.settings import build_settings


class Lockstep:
    def __init__(self, game, plan, design):
        self.plan, self.random = plan, np.random.default_rng(0)
        self.learner = Learner(design, plan, torch.device("cpu"))
        self.replay = Replay(game, design, 20_000, plan.td_lambda)
        self.typical = encode_positions(varied_openings(game, 16, self.random), design)
        self.actor = Actor(game, plan, self.evaluator(), games=16, seed=0)

    def evaluator(self):
        return CompiledEvaluator(self.learner.checkpoint(0, 0.0, self.typical))

    def train(self, rounds, positions=800, updates=25):
        for done in range(rounds):
            wanted = self.replay.total + positions
            while self.replay.total < wanted:
                self.replay.add(self.actor.play(batches=100))
            for _ in range(updates):
                examples = self.replay.sample(self.plan.batch_size, self.random)
                self.learner.learn(examples, scheduled_rate(self.plan.learning_rate, done / rounds))
                self.typical = examples.planes
            self.actor.search.use(self.evaluator())


SMALL = {"blocks": 2, "channels": 16, "batch_size": 64}


@pytest.mark.parametrize(
    "settings",
    [
        {"game": "connect4"},
        {"game": "go", "board_size": 5, "komi": 0.5},
        {"game": "gomoku", "board_size": 8},
        {"game": "othello", "board_size": 6},
        {"game": "go", "board_size": 5, "komi": 0.5, "recipe": "alphago-zero"},
    ],
    ids=lambda settings: f"{settings['game']}-{settings.get('recipe', 'fast')}",
)
def test_training_beats_the_untrained_network(planned, settings):
    game, plan, design = planned(**settings, **SMALL)
    lockstep = Lockstep(game, plan, design)
    before = SearchPlayer(lockstep.evaluator(), 16)
    # The classic recipe learns more slowly, and after 14 rounds some seeds have hardly begun.
    lockstep.train(rounds=14 if plan.recipe == "fast" else 28)
    games = play_match(
        SearchPlayer(lockstep.evaluator(), 16), before, varied_openings(game, 50, lockstep.random)
    )
    # Equal players would score 65 of 100 about once in 600 matches.
    assert match_points(games) >= 65


def test_tic_tac_toe_loses_to_no_line_of_play(planned):
    game, plan, design = planned(game="tictactoe", batch_size=64)
    lockstep = Lockstep(game, plan, design)
    lockstep.train(rounds=16)
    player = SearchPlayer(lockstep.evaluator(), plan.simulations)
    for side in (1, -1):
        positions = [game.start()]
        while positions:
            if positions[0].player == side:
                choices = player.choose(positions)
                positions = [each.play(move) for each, (move, _) in zip(positions, choices, strict=True)]
            else:
                positions = [each.play(move) for each in positions for move in each.legal_moves]
            assert all(position.result != -side for position in positions)
            positions = [position for position in positions if not position.finished]


def test_the_full_go_board_plays_and_learns(planned):
    game, plan, design = planned(
        game="go", board_size=19, simulations=2, blocks=1, channels=16, batch_size=16
    )
    lockstep = Lockstep(game, plan, design)
    lockstep.train(rounds=1, updates=0)
    examples = lockstep.replay.sample(16, lockstep.random)
    losses = [lockstep.learner.learn(examples, 0.01)["loss"] for _ in range(20)]
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("recipe", ["fast", "alphago-zero"])
def test_a_restored_learner_takes_the_same_next_step(planned, recipe):
    game, plan, design = planned(game="connect4", recipe=recipe, simulations=8, **SMALL)
    lockstep = Lockstep(game, plan, design)
    lockstep.train(rounds=1, positions=100, updates=5)
    first, second = lockstep.learner, Learner(design, plan, torch.device("cpu"))
    second.network.set_weights(first.network.weights())
    second.optimiser.restore(first.optimiser.state())
    examples = lockstep.replay.sample(64, lockstep.random)
    assert first.learn(examples, 0.01) == second.learn(examples, 0.01)
    weights = second.network.weights()
    assert all(np.array_equal(weights[name], array) for name, array in first.network.weights().items())


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_divergence_is_an_error_that_names_the_fix(planned):
    lockstep = Lockstep(*planned(game="connect4", **SMALL))
    lockstep.train(rounds=1, positions=100, updates=0)
    with pytest.raises(InputError, match="lower learning_rate"):
        for _ in range(50):
            lockstep.learner.learn(lockstep.replay.sample(64, lockstep.random), 1e30)


@pytest.mark.parametrize(
    ("values", "key"),
    [
        ({"game": "chess"}, "game"),
        ({"game": "go", "board_size": 4}, "board_size"),
        ({"game": "othello", "board_size": 7}, "board_size"),
        ({"game": "connect4", "board_size": 7}, "board_size"),
        ({"game": "gomoku", "komi": 1}, "komi"),
        ({"channels": 40}, "channels"),
        ({"device": "cuda", "inference": "int8"}, "inference"),
        ({"game": "connect4", "head": "pooled"}, "head"),
        ({"game": "connect4", "score_weight": 0.5}, "score_weight"),
    ],
)
def test_settings_that_do_not_fit_are_refused(planned, values, key):
    with pytest.raises(SettingsError) as refusal:
        build_settings(SelfPlaySettings, values)
        planned(**values)
    assert list(refusal.value.problems) == [key]


def test_muon_steps_the_tower_as_torch_does(planned):
    _, _, design = planned(game="connect4", **SMALL)
    network = Network(design).on(torch.device("cpu"))
    weights = network.tower[1].convolution.weight
    start = weights.detach().flatten(1).clone()
    theirs = torch.nn.Parameter(start.clone())
    reference = torch.optim.Muon([theirs], 0.01, 0.03, 0.9, adjust_lr_fn="match_rms_adamw")
    optimiser, random = Optimiser(network, "muon"), torch.Generator().manual_seed(0)
    for _ in range(3):
        theirs.grad = torch.randn(start.shape, generator=random)
        optimiser.descend((weights.flatten(1) * theirs.grad).sum(), 0.01)
        reference.step()
    # torch orthogonalises in bfloat16.
    assert (weights.flatten(1) - theirs).norm() < 0.05 * (theirs - start).norm()
