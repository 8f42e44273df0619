import threading

import msgspec
import numpy as np
import pytest

from sapwood.engines.errors import InputError
from sapwood.engines.games.registry import make_game
from sapwood.engines.selfplay.checkpoint import Checkpoint
from sapwood.engines.selfplay.presets import design_for, plan_for
from sapwood.engines.selfplay.records import Games
from sapwood.engines.selfplay.settings import SelfPlaySettings
from sapwood.experiments.selfplay import hub as hub_module
from sapwood.experiments.selfplay.actor import run_actor
from sapwood.experiments.selfplay.hub import Hub
from sapwood.experiments.selfplay.protocol import Orders, Report
from sapwood.experiments.sockets import connect


@pytest.fixture
def plan():
    return plan_for(SelfPlaySettings(blocks=1, channels=16, simulations=4), make_game("connect4"))


def blank(plan, step, fill=0.0):
    design = design_for(plan, make_game("connect4"))
    return Checkpoint(
        design, step, 0.0, {k: np.full(shape, fill, np.float32) for k, shape in design.shapes.items()}
    )


def ask(socket, report):
    socket.send(msgspec.msgpack.encode(report))
    return msgspec.msgpack.decode(socket.recv(), type=Orders)


@pytest.mark.parametrize("host", [None, "127.0.0.1"], ids=["ipc", "curve"])
def test_games_go_up_and_new_weights_come_down(plan, wait_for, host):
    shown = []
    with Hub(0, host, shown.append) as hub:
        actor = threading.Thread(target=run_actor, args=(hub.address, plan), daemon=True)
        actor.start()
        for step in (3, 4):
            hub.publish(blank(plan, step), -2.0)
            wait_for(lambda step=step: step in Games.join(hub.collect(0.1).games).steps)
        assert hub.count == 1
        assert len(Games.from_bytes(shown[-1])) == 1
    wait_for(lambda: not actor.is_alive())


def test_weights_travel_only_when_out_of_date_and_each_actor_has_its_own_seed(plan):
    with Hub(0) as hub, connect(hub.address) as first, connect(hub.address) as second:
        hub.publish(blank(plan, 5), -0.9)
        orders = ask(first, Report(version=4)), ask(second, Report(version=5))
    assert [bool(each.weights) for each in orders] == [True, False]
    assert orders[0].seed != orders[1].seed
    assert orders[1].resign_below == -0.9


def test_a_full_backlog_drops_the_oldest_games_and_counts_them(monkeypatch):
    monkeypatch.setattr(hub_module, "BACKLOG_BYTES", 10_000)
    with Hub(0) as hub, connect(hub.address) as socket:
        for step in range(50):
            ask(socket, Report(games=[Games.of(lengths=[1], steps=step, moves=[0], values=[0]).to_bytes()]))
        harvest = hub.collect(0)
    assert 25 < harvest.dropped < 50
    assert Games.join(harvest.games).steps.tolist() == list(range(harvest.dropped, 50))


def test_nan_in_an_actor_reaches_the_learner_as_a_message(plan):
    with Hub(0) as hub:
        hub.publish(blank(plan, 1, np.nan), -2.0)
        run_actor(hub.address, plan)
        with pytest.raises(InputError, match="not numbers"):
            while True:
                hub.collect(0.1)


def test_an_actor_gives_up_on_a_learner_that_has_gone(plan, wait_for):
    with Hub(0) as hub:
        address = hub.address
    actor = threading.Thread(target=run_actor, args=(address, plan, 0.2), daemon=True)
    actor.start()
    wait_for(lambda: not actor.is_alive())
