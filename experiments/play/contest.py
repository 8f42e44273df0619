"""A person's game against a checkpoint."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .positions import result_code, result_text
from .record import Turn
from .report import NodeReport

if TYPE_CHECKING:
    from ...engines.games.game import Position
    from .networks import LoadedNetwork

STRENGTHS = {"Instinct": 0, "Quick": 16, "Steady": 200, "Strong": 1600, "Deep": 12_800}
"""Simulations a move. With none, it plays the move with the highest prior."""

_LOST = -0.6


@dataclass
class Contest:
    end: Turn
    person: int
    """1 if the person moves first, or -1."""
    step: int
    """The opponent's checkpoint."""
    simulations: int
    resigned: bool = False

    @property
    def over(self) -> bool:
        return self.resigned or self.end.position.finished

    @property
    def persons_turn(self) -> bool:
        return not self.over and self.end.position.player == self.person

    @property
    def persons_last_turn(self) -> Turn | None:
        return next((turn for turn in self.end.past()[-2::-1] if turn.position.player == self.person), None)

    @property
    def under_way(self) -> bool:
        return not self.over and self.persons_last_turn is not None

    def play(self, move: int) -> None:
        self.end = self.end.play(move)

    def undo(self) -> None:
        """Take back a resignation, or else the person's last move and any reply."""
        if self.resigned:
            self.resigned = False
        elif turn := self.persons_last_turn:
            self.end = turn
            turn.children.clear()

    def note_details(self, run_name: str) -> None:
        """Put the players and any result on the record, for saving."""
        black, white = ("You", f"{run_name}@{self.step}")[:: self.person]
        self.end.past()[0].details = details = {"black": black, "white": white}
        if self.over:
            loser = "W+R" if self.person == 1 else "B+R"
            details["result"] = loser if self.resigned else result_code(self.end.position.score)

    def verdict(self) -> tuple[str, str]:
        """The result from the person's side, and how it was reached."""
        position, game = self.end.position, self.end.position.game
        if self.resigned:
            return "You resigned", f"{game.player_name(-self.person)} wins."
        headline = ("A draw", "You win", "You lose")[(position.result or 0) * self.person]
        if not game.counts_points:
            return headline, f"{result_text(position)}."
        first, second = (f"{game.player_name(side)} {(position.territory == side).sum()}" for side in (1, -1))
        komi = f" and {game.komi:g} komi" if game.komi else ""
        account = f"{first}, {second}{komi}. {result_text(position)}."
        if game.name == "go" and headline != "You win" and (neutral := (position.territory == 0).sum()) > 1:
            account += f" {neutral} points count for neither. If dead stones are why, Undo and capture them."
        return headline, account

    def news(self) -> str:
        """What a person whose turn it is should know."""
        position = self.end.position
        game, passing = position.game, position.game.pass_move
        if position.legal_moves == [passing]:
            return "You have no move, so you must pass."
        if self.end.move is None:
            return ""
        opponent = game.player_name(-self.person)
        if self.end.move != passing:
            return f"{opponent} played {game.move_text(self.end.move)}."
        if passing in position.legal_moves and (ending := position.play(passing)).finished:
            return f"{opponent} passed. If you pass too, the game ends as it stands: {result_text(ending)}."
        return f"{opponent} passed."


def courteous_move(report: NodeReport) -> int | None:
    """The best move, or a pass in answer to a pass once the result is clear and no point is left to gain.

    The search alone would go on filling the board, because the network's guess at a won game can be a little
    above the worth of ending it.
    """
    position, passing = report.position, report.position.game.pass_move
    if report.ownership is None or passing is None or passing not in position.legal_moves:
        return report.best
    result, hoped = position.play(passing).result, report.ownership * position.player > 0.5
    decided = result == position.player or (result == -position.player and report.value < _LOST)
    return passing if decided and (position.territory[hoped] == position.player).all() else report.best


def consider(
    network: LoadedNetwork, position: Position, simulations: int, progress: Callable[[int], object]
) -> NodeReport:
    """A search with no noise. `progress` is often told the simulations done, and may raise to give up."""
    from .thinker import Thinker

    thinker = Thinker(network, position)
    while thinker.think_briefly(simulations):
        progress(thinker.simulations)
    return thinker.report()
