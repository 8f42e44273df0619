"""A run's checkpoints, loaded with their game and ready to think."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...engines.errors import InputError

if TYPE_CHECKING:
    from ...engines.games.game import Game
    from ...engines.selfplay.checkpoint import Checkpoint, Design
    from ..run import Run


@dataclass(frozen=True, eq=False)
class LoadedNetwork:
    checkpoint: Checkpoint
    game: Game

    @property
    def step(self) -> int:
        return self.checkpoint.step

    def same_as(self, other: LoadedNetwork) -> bool:
        """A resumed run may reach a step twice, though not in the same time."""
        return (self.step, self.checkpoint.seconds) == (other.step, other.checkpoint.seconds)

    def refusal(self, game: Game) -> str:
        """Why it cannot judge positions of this game, or nothing if it can."""
        own = self.game
        if (game.name, game.rows, game.columns) == (own.name, own.rows, own.columns):
            return ""
        return (
            f"This is {game.title} on a {game.columns}×{game.rows} board, and the network was trained on "
            f"{own.title} on {own.columns}×{own.rows}. A network can analyse only its own game and board size."
        )

    def caveat(self, game: Game) -> str:
        """Why its values for this game deserve doubt, if they do."""
        if game.komi == self.game.komi:
            return ""
        return f"Komi is {game.komi:g} here, but the network's values assume {self.game.komi:g}."


def open_network(run: Run, step: int | None = None) -> LoadedNetwork:
    """The kept checkpoint at a step, or the newest."""
    if run.record.kind != "selfplay":
        raise InputError(f"{run.record.name} is not a self-play run, so it has no player.")
    checkpoint: Checkpoint = run.model_at(step)
    return LoadedNetwork(checkpoint, _game_of(checkpoint.design))


def warm_up(network: LoadedNetwork) -> LoadedNetwork:
    """Load or compile the search now, while the user is told to wait."""
    from .thinker import Thinker

    thinker = Thinker(network, network.game.start())
    thinker.think(2)
    thinker.report()
    return network


@functools.lru_cache(maxsize=8)
def _game_of(design: Design) -> Game:
    game = design.make_game()
    # The rules compile on first use, which must not fall to the thread that draws.
    start = game.start()
    game.setup(start.play(start.legal_moves[0]).board, start.player)
    return game
