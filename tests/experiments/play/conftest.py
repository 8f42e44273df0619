import pytest

from sapwood.experiments.play.networks import open_network


@pytest.fixture
def connect4(player_run):
    return open_network(player_run("connect4"))


@pytest.fixture
def go(player_run):
    return open_network(player_run("go", 5))
