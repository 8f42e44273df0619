import numpy as np
import pytest

from sapwood.engines.errors import InputError
from sapwood.engines.games.registry import make_game
from sapwood.engines.selfplay.checkpoint import Checkpoint
from sapwood.engines.selfplay.presets import design_for, plan_for
from sapwood.engines.selfplay.records import Games
from sapwood.engines.selfplay.settings import SelfPlaySettings
from sapwood.experiments.selfplay.games import GameStore, read_games
from sapwood.experiments.selfplay.networks import Networks


def test_thinning_spreads_checkpoints_and_spares_the_pinned_and_needed(tmp_path):
    game, networks = make_game("connect4"), Networks(tmp_path)
    design = design_for(plan_for(SelfPlaySettings(blocks=1, channels=16), game), game)
    weights = {name: np.zeros(shape, np.float32) for name, shape in design.shapes.items()}
    with pytest.raises(InputError, match="no network yet"):
        networks.load()
    for step in range(101):
        networks.save(Checkpoint(design, step, 0.0, weights))
        if step == 33:
            assert networks.pin() == 33
        networks.thin(10, needed=[34], preferred=[35])
    steps = networks.steps()
    assert len(steps) == 10
    assert {0, 33, 34, 35, 100} <= set(steps)
    assert np.diff(steps).max() < 45
    assert networks.load(36).step == 35
    networks.discard_after(32)
    assert max(networks.steps()) <= 32
    assert not networks.pinned()


def games_of(step):
    return Games.of(lengths=[2] * 50, steps=step, moves=np.full(100, step), values=np.zeros(100))


def test_stored_games_are_bounded_spread_over_the_run_and_keep_their_numbers(tmp_path):
    store = GameStore(tmp_path, 400, read_games(tmp_path), 0)
    for step in range(1, 101):
        store.add(step, games_of(step), Games.of())
        if step % 5 == 0:
            store.write()
    games = read_games(tmp_path)
    assert len(games) == len(set(games.numbers)) == 400
    assert np.array_equal(games.moves[games.starts], games.steps)
    assert np.histogram(games.steps, 4)[0].min() > 60
    assert (games.steps == 100).sum() >= 40
    GameStore(tmp_path, 400, games, 60).write()
    assert np.array_equal(read_games(tmp_path).numbers, games.numbers[games.steps <= 60])
