"""The games that a self-play run keeps for browsing: arena games, and a sample of each step's self-play."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...engines.errors import InputError
from ...engines.files import write_whole
from ...engines.selfplay.records import Games

LIVE_TOPIC = "game"
"""Under this topic a run publishes a game in progress, for `Games.from_bytes`."""
FILE_NAME = "games.safetensors"

_GAMES_A_STEP = 64
_NUMBERS_A_STEP = 1 << 16
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def read_games(run_folder: Path) -> Games:
    """Oldest first."""
    path = run_folder / FILE_NAME
    try:
        return Games.from_bytes(path.read_bytes())
    except FileNotFoundError:
        return Games.of()
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from None


class GameStore:
    def __init__(self, run_folder: Path, most: int, earlier: Games, last_step: int) -> None:
        """It starts with those of the `earlier` games that were stored by `last_step`."""
        self._path, self._most = run_folder / FILE_NAME, most
        self._parts = [earlier.take(earlier.numbers // _NUMBERS_A_STEP <= last_step)]

    def add(self, step: int, selfplay: Games, arena: Games) -> None:
        sample = selfplay.take(np.arange(len(selfplay)) < _GAMES_A_STEP)
        games = Games.join([replace(sample, policies=sample.policies[:, :0]), arena])
        self._parts.append(replace(games, numbers=step * _NUMBERS_A_STEP + np.arange(len(games))))

    def write(self) -> None:
        games = Games.join(self._parts)
        if len(games) > self._most:
            # Each game has a fixed rank, spread evenly, so repeated thinning favours no part of the run.
            ranks = games.numbers * _GOLDEN_RATIO % 1
            ranks[-self._most // 10 :] = -1
            chosen = np.zeros(len(games), bool)
            chosen[np.argpartition(ranks, self._most)[: self._most]] = True
            games = games.take(chosen)
        self._parts = [games]
        write_whole(self._path, games.to_bytes())
