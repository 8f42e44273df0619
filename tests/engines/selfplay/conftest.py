import numpy as np
import pytest
import torch

from sapwood.engines.games.registry import make_game
from sapwood.engines.selfplay.checkpoint import Checkpoint
from sapwood.engines.selfplay.encoding import input_planes
from sapwood.engines.selfplay.network import Network
from sapwood.engines.selfplay.presets import design_for, plan_for
from sapwood.engines.selfplay.settings import SelfPlaySettings


@pytest.fixture(autouse=True)
def one_torch_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def planned():
    """The game, plan and design for some settings."""

    def plan(**values):
        settings = SelfPlaySettings(**values)
        game = make_game(settings.game, settings.board_size, settings.komi)
        plan = plan_for(settings, game)
        return game, plan, design_for(plan, game)

    return plan


@pytest.fixture
def random_positions():
    def positions(game, count, seed=0):
        random, found, position = np.random.default_rng(seed), [], game.start()
        while len(found) < count:
            found.append(position)
            position = position.play(random.choice(position.legal_moves))
            position = game.start() if position.finished else position
        return found

    return positions


@pytest.fixture
def untrained(planned, random_positions):
    """The game, plan and a checkpoint of random weights, whose norms and ranges fit real positions."""

    def make(**values):
        game, plan, design = planned(**values)
        torch.manual_seed(0)
        network = Network(design)
        planes = torch.tensor(input_planes(random_positions(game, 48), design))
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
                torch.nn.init.normal_(module.bias, std=0.2)
        with torch.no_grad():
            network(planes)
        network.calibrate(planes)
        return game, plan, Checkpoint(design, 0, 0.0, network.weights())

    return make
