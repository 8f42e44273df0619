import os
import time

import pytest
from hypothesis import settings

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty workspace that `Workspace()` and the command line use too. Its workers end with the test."""
    import psutil

    from sapwood.experiments import Workspace

    folder = tmp_path / "workspace"
    monkeypatch.setenv("SAPWOOD_WORKSPACE", str(folder))
    yield Workspace()
    for process in psutil.process_iter(["cmdline"]):
        if any(word.startswith(str(folder)) for word in process.info["cmdline"] or ()):
            try:
                for member in [*process.children(recursive=True), process]:
                    member.kill()
            except psutil.NoSuchProcess:
                pass


@pytest.fixture
def wait_for():
    """Poll until a condition is truthy, and return its value. The long limit allows for compiling."""

    def wait(condition, seconds=400):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "timed out"
            time.sleep(0.02)
        return value

    return wait


@pytest.fixture
def player_run(workspace):
    """Make a finished self-play run without training: tiny random networks at steps 0, 2 and 4, and their games."""
    from dataclasses import replace

    import numpy as np

    from sapwood.engines.games.registry import make_game
    from sapwood.engines.selfplay import players, presets, records
    from sapwood.engines.selfplay.checkpoint import Checkpoint
    from sapwood.engines.selfplay.inference import CompiledEvaluator
    from sapwood.engines.selfplay.settings import SelfPlaySettings
    from sapwood.experiments.config import make_config
    from sapwood.experiments.control import create_run
    from sapwood.experiments.selfplay.games import GameStore
    from sapwood.experiments.selfplay.networks import Networks

    def make(name="connect4", board_size=None):
        config = make_config(
            "selfplay", {"game": name, "board_size": board_size, "blocks": 1, "channels": 16}
        )
        game, run, rng = make_game(name, board_size), create_run(workspace, config), np.random.default_rng(0)
        design = presets.design_for(presets.plan_for(config.section(SelfPlaySettings), game), game)
        store = GameStore(run.folder, 100, records.Games.of(), 0)
        for step in (0, 2, 4):
            weights = {
                key: np.float32(
                    rng.normal(0, np.prod(shape[1:]) ** -0.5, shape) if shape[1:] else np.ones(shape)
                )
                * (0.1 if key.endswith(("bias", "mean")) else 4 if key == "ranges" else 1)
                for key, shape in design.shapes.items()
            }
            Networks(run.folder).save(checkpoint := Checkpoint(design, step, float(step), weights))
            player = players.SearchPlayer(CompiledEvaluator(checkpoint), 4)
            own, arena = (
                players.play_match(player, players.RandomPlayer(step), [game.start()]) for _ in range(2)
            )
            own, arena = (replace(games, steps=np.full(2, step, np.int32)) for games in (own, arena))
            store.add(step, own, replace(arena, opponents=np.full(2, records.RANDOM, np.int32)))
        store.write()
        run.edit(status="finished", step=4)
        return run

    return make
