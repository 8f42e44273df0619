"""A run's stored games: choosing among them, and replaying one."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...engines.selfplay.records import CUT_SHORT, ITSELF, RESIGNED, UNFINISHED, Games, opponent_name
from .positions import result_code
from .record import Turn, record_of
from .report import expected_result

if TYPE_CHECKING:
    from ...engines.games.game import Game, Position
    from .networks import LoadedNetwork

_REVIEW_SIMULATIONS = 64


@dataclass(frozen=True)
class GameFilter:
    arena: bool | None = None
    """True for arena games alone, and False for self-play alone."""
    winner: int | None = None
    """1, -1, or 0 for draws."""
    lengths: tuple[float, float] = (0, math.inf)
    steps: tuple[float, float] = (0, math.inf)

    def rows(self, games: Games) -> np.ndarray:
        """The games that pass, the newest first."""
        passing = (self.lengths[0] <= games.lengths) & (games.lengths <= self.lengths[1])
        passing &= (self.steps[0] <= games.steps) & (games.steps <= self.steps[1])
        if self.arena is not None:
            passing &= (games.opponents != ITSELF) == self.arena
        if self.winner is not None:
            passing &= np.sign(games.scores) == self.winner
        rows = np.flatnonzero(passing)
        return rows[np.argsort(-games.numbers[rows], kind="stable")]


def opponent_text(games: Games, index: int, game: Game) -> str:
    opponent = int(games.opponents[index])
    if opponent == ITSELF:
        return "Self-play"
    return f"{game.player_name(int(games.colours[index]))}, against {opponent_name(opponent)}"


def outcome_text(games: Games, index: int, game: Game) -> str:
    score, ending = float(games.scores[index]), games.endings[index]
    if ending == UNFINISHED:
        return "In progress"
    winner = game.player_name(1 if score > 0 else -1) if score else "Draw"
    if ending == RESIGNED:
        return f"{winner}, by resignation"
    margin = f" +{abs(score):g}" if game.counts_points and score else ""
    return winner + margin + (", at the move limit" if ending == CUT_SHORT else "")


def stored_record(games: Games, index: int, game: Game, score_weight: float) -> Turn:
    """The last turn of a stored game, with the results that its checkpoint's searches expected."""
    span, score, ending = games.span(index), float(games.scores[index]), games.endings[index]
    last = record_of(game.position(games.moves[span].tolist()))
    turns = last.past()
    own, opponent = f"step {games.steps[index]}", int(games.opponents[index])
    for turn, value in zip(turns, games.values[span].tolist(), strict=False):
        # Two players' opinions would make a zigzag, and each tooth would pass for a swing.
        if not math.isnan(value) and (opponent == ITSELF or turn.position.player == games.colours[index]):
            turn.value = expected_result(value, score_weight)
    names = (own, own if opponent == ITSELF else opponent_name(opponent))[:: int(games.colours[index]) or 1]
    turns[0].details = {"black": names[0], "white": names[1]}
    if ending != UNFINISHED:
        turns[0].details["result"] = (
            result_code(score)[:2] + "R" if ending == RESIGNED else result_code(score)
        )
    return last


def review(network: LoadedNetwork, positions: Sequence[Position]) -> Iterator[float | None]:
    """The result that a short search expects of each position, from the first player's side."""
    from .thinker import Thinker

    thinker = Thinker(network, positions[0])
    for position in positions:
        thinker.restart(position)
        thinker.think(_REVIEW_SIMULATIONS)
        yield thinker.report().first_player_value
