import itertools
from dataclasses import replace

import numpy as np
import pytest

from sapwood.engines.errors import InputError
from sapwood.engines.games.registry import make_game
from sapwood.engines.selfplay import trainer as trainer_module
from sapwood.engines.selfplay.actor import Actor
from sapwood.engines.selfplay.harvest import Harvest
from sapwood.engines.selfplay.inference import CompiledEvaluator
from sapwood.engines.selfplay.presets import plan_for
from sapwood.engines.selfplay.settings import SelfPlaySettings
from sapwood.engines.selfplay.trainer import SelfPlayTrainer


class InProcess:
    """One actor that plays when the learner asks for games, and the shelf of checkpoints."""

    count = 1

    def __init__(self, **values):
        small = {"blocks": 1, "channels": 16, "simulations": 4, "batch_size": 32, "arena_games": 4}
        self.settings, self.game = SelfPlaySettings(**small | values), make_game("connect4")
        self.actor, self.published, self.kept, self.said = None, [], {}, []
        self.trainer = SelfPlayTrainer(self.settings, self.game, self, self, say=self.said.append)
        self.kept[0] = self.trainer.model()
        self.stamp = None

    def publish(self, checkpoint, resign_below):
        self.published.append(checkpoint.step)
        evaluator = CompiledEvaluator(checkpoint)
        self.actor = self.actor or Actor(
            self.game, plan_for(self.settings, self.game), evaluator, games=16, seed=0
        )
        self.actor.search.use(evaluator)
        self.actor.step = checkpoint.step if self.stamp is None else self.stamp

    def collect(self, patience):
        return Harvest([self.actor.play(batches=40)])

    def steps(self):
        return sorted(self.kept)

    def load(self, step=None):
        return self.kept[max(self.kept) if step is None else step]

    def run(self, steps):
        results = []
        while len(results) < steps and self.trainer.progress < 1:
            results.append(self.trainer.advance())
            self.kept[self.trainer.step] = self.trainer.model()
        return results


@pytest.fixture(autouse=True)
def steady_clock(monkeypatch):
    """Each look at the trainer's clock takes 20 ms."""
    ticks = itertools.count(0, 0.02)
    monkeypatch.setattr(trainer_module, "monotonic", lambda: next(ticks))


def test_minutes_bound_the_run_and_the_final_checkpoint_is_rated():
    team = InProcess(minutes=0.25)
    results = team.run(1000)
    assert team.trainer.progress >= 1
    assert team.trainer.seconds < 15.5
    assert "arena/elo" in results[-1]
    assert team.published == list(range(len(results) + 1))


@pytest.mark.parametrize(("score", "promoted"), [(0.54, False), (0.55, True)])
def test_the_gate_admits_only_a_network_that_scores_55_percent(monkeypatch, score, promoted):
    team = InProcess(recipe="alphago-zero")
    rate = team.trainer.arena.rate

    def rigged(*arguments):
        metrics, games = rate(*arguments)
        assert 0 in games.opponents or promoted
        return metrics | {"arena/score_vs_best": score}, games

    monkeypatch.setattr(team.trainer.arena, "rate", rigged)
    team.run(6)
    assert team.trainer.arena.matches
    assert (max(team.published) > 0) == promoted


def test_games_from_old_networks_are_counted_and_left_out():
    team = InProcess(arena_games=2)
    team.stamp = 0
    results = team.run(10)
    assert results[5]["games/stale"] == 0 < results[-1]["games/stale"]
    assert results[-1]["games/played"] == results[-2]["games/played"]


def test_the_learner_waits_rather_than_reuse_positions_too_often():
    team = InProcess(max_reuse=0.05)
    team.run(5)
    assert 0 < 32 * team.trainer.learner.optimiser.updates <= 0.05 * team.trainer.replay.total + 32


def test_state_restores_the_network_optimiser_buffer_and_clock():
    first, second = InProcess(), InProcess(random_state=1)
    first.run(4)
    state = first.trainer.state()
    second.trainer.restore(state)
    again = second.trainer.state()
    assert state.keys() == again.keys()
    assert all(
        np.array_equal(state[k], again[k], equal_nan=True)
        for k in state
        if k not in ("checkpoint", "champion")
    )
    weights = second.trainer.learner.network.weights()
    assert all(np.array_equal(weights[name], array) for name, array in first.trainer.model().weights.items())
    assert second.trainer.step == 4


def test_a_collapse_is_said_once(monkeypatch):
    team = InProcess()
    team.run(3)
    game = team.actor.play(batches=200)
    game = game.take(np.arange(len(game)) == 0)
    monkeypatch.setattr(team, "collect", lambda _: Harvest([replace(game, steps=np.int32([3]))] * 30))
    team.run(3)
    assert len(team.said) == 1
    assert "collapsed" in team.said[0]


def test_a_run_too_short_to_learn_says_so():
    team = InProcess(minutes=0.001)
    assert len(team.run(5)) == 1
    assert "has not changed" in team.said[0]


def test_a_run_does_not_carry_on_once_its_games_features_have_changed(monkeypatch):
    team = InProcess()
    monkeypatch.setattr(team.game, "feature_names", (*team.game.feature_names, "another"))
    with pytest.raises(InputError, match="features of Connect Four have changed"):
        SelfPlayTrainer(team.settings, team.game, team, team)
