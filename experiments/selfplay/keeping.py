"""The callback that stores what a self-play run leaves for its viewers: checkpoints, games and match results."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ...engines.errors import InputError
from ...engines.files import write_whole
from ...engines.loop import Iteration
from ...engines.selfplay.elo import Match
from .games import GameStore, read_games
from .networks import Networks

if TYPE_CHECKING:
    from ...engines.selfplay.trainer import SelfPlayTrainer
    from ..context import RunContext

HEADLINE = "arena/elo"
_MATCHES = "matches.json"
_VERSION = 1


class _Matches(msgspec.Struct):
    version: int
    matches: list[Match]


def read_matches(run_folder: Path) -> list[Match]:
    path = run_folder / _MATCHES
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_Matches)
    except FileNotFoundError:
        return []
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    if stored.version > _VERSION:
        raise InputError(f"A newer version of Sapwood wrote {path}. Upgrade Sapwood.")
    return stored.matches


def write_matches(run_folder: Path, matches: Sequence[Match]) -> None:
    write_whole(run_folder / _MATCHES, msgspec.json.encode(_Matches(_VERSION, list(matches))))


class Keeper:
    def __init__(self, context: "RunContext", trainer: "SelfPlayTrainer") -> None:
        self._context, self._trainer, self._folder = context, trainer, context.run.folder
        self._networks = Networks(self._folder)
        self._games: GameStore | None = None
        self._best: int | None = None

    def __call__(self, iteration: Iteration) -> None:
        trainer = self._trainer
        self._store(trainer.step - 1).add(trainer.step, trainer.games, trainer.arena_games)
        self._networks.save(trainer.model())
        rated = trainer.arena.rated
        if len(trainer.arena_games):
            write_matches(self._folder, trainer.arena.matches)
            self._best = None
        if trainer.plan.gate:
            self._context.update(best_step=trainer.champion.step)
        if self._best is None:
            # Of the ratings already logged. The newest is spared anyway.
            summary = self._context.run.metrics().summaries().get(HEADLINE)
            self._best = (summary and summary.best_step) or 0
        opponents = [match.opponent for match in trainer.arena.matches if match.player in rated[-1:]]
        needed = [self._best, trainer.champion.step, *rated[:1], *rated[-1:], *opponents]
        self._networks.thin(trainer.settings.kept_checkpoints, needed=needed, preferred=set(rated))

    def write_games(self) -> None:
        self._store(self._trainer.step).write()

    def _store(self, resumed_at: int) -> GameStore:
        """Only once the trainer has been restored is it known which stored steps are superseded."""
        if self._games is None:
            self._networks.discard_after(resumed_at)
            write_matches(self._folder, self._trainer.arena.matches)
            most = self._trainer.settings.kept_games
            self._games = GameStore(self._folder, most, read_games(self._folder), resumed_at)
        return self._games
