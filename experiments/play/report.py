"""What a search knows about one of its nodes, copied out of the tree so that any thread may read it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import numpy as np

    from ...engines.games.game import Position

Moves = tuple[int, ...]
"""A path down a search tree, or a line of play."""

PROOFS = {1: "win", 0: "draw", -1: "loss"}
PHASES = ("Select", "Expand", "Evaluate", "Back up")
SELECT, EXPAND, EVALUATE, BACK_UP = range(4)


@dataclass(frozen=True)
class SearchOptions:
    exploration: float | None = None
    """PUCT's c. None: what the network was trained with."""
    leaves: int = 1
    """Simulations that share a batch, kept apart by virtual loss."""


class Moment(NamedTuple):
    """A point in a search. A batch is evaluated and backed up under its last simulation's number."""

    simulation: int
    phase: int


@dataclass(frozen=True)
class Step:
    moment: Moment
    previous: Moment | None
    next: Moment | None
    simulations: int
    """How many the whole search has."""
    trails: tuple[Moves, ...]
    """The paths of this batch so far, the newest last."""
    explanation: list[str]


@dataclass(frozen=True, slots=True)
class MoveRow:
    """One move at a node. Values run from -1 to 1, for the player who makes the move."""

    move: int
    visits: int
    prior: float
    value: float
    """The mean value of its visits. With none, what the search assumes."""
    result: float
    """The `expected_result` of `value`, or the proven one."""
    selection_value: float
    """The value that selection uses, which counts virtual losses too."""
    exploration: float
    virtual_loss: int
    proven: int | None
    """1, 0 or -1 once the result is certain."""
    node: int | None
    """Where it leads in the engine's tree, if anywhere yet."""
    line: Moves
    """The best line, which starts with this move. For all but the leading moves, it ends there too."""

    @property
    def score(self) -> float:
        """The next simulation takes the move with the highest."""
        return self.selection_value + self.exploration


@dataclass(frozen=True)
class NodeReport:
    """Values are for the player to move in `position`."""

    path: Moves
    position: Position
    visits: int
    value: float
    """NaN until it has been searched."""
    result: float
    """The `expected_result` of `value`, or the proven one."""
    proven: int | None
    rows: list[MoveRow]
    """The best move first, then by visits, then by prior."""
    network_value: float | None = None
    lead: float | None = None
    """The network's guess at the first player's final lead in points."""
    ownership: np.ndarray | None = None
    """The network's guess, (rows, columns): 1 for the first player's cells and -1 for the second's."""

    @property
    def best(self) -> int | None:
        return self.rows[0].move if self.rows else None

    @property
    def first_player_value(self) -> float | None:
        """`result` from the first player's side, as `Turn.value` has it."""
        return None if math.isnan(self.result) else self.result * self.position.player

    @property
    def line(self) -> Moves:
        return self.rows[0].line if self.rows else ()

    def row(self, move: int | None) -> MoveRow | None:
        return next((row for row in self.rows if row.move == move), None)


def expected_result(value: float, score_weight: float) -> float:
    """What a value says of winning alone, from -1 to 1, when `score_weight` of it rewards the margin.

    A close game has almost no margin, so its value is `1 - score_weight` of its expected result. Undoing that in
    log odds keeps the slope there, and leaves some doubt in every game that is not proven.
    """
    if not score_weight or abs(value) >= 1:
        return value
    return math.tanh(math.atanh(value) / (1 - score_weight))


def win_share(result: float) -> float:
    """An expected result as a score from 0 to 1, a draw being a half."""
    return (result + 1) / 2


def count_text(count: int) -> str:
    """At most four characters, to fit on a stone."""
    for unit, suffix in ((1_000_000, "M"), (1000, "k")):
        if count >= 0.9995 * unit:
            return f"{count / unit:.{int(count < 9.95 * unit)}f}{suffix}"
    return str(count)


def report_facts(report: NodeReport) -> dict[str, Any]:
    """The report as plain data, with moves in the game's notation."""
    game = report.position.game
    return {
        "moves": " ".join(map(game.move_text, report.position.moves)),
        "to_move": game.player_name(report.position.player),
        "best": None if report.best is None else game.move_text(report.best),
        "value": round(report.value, 5),
        "proven": None if report.proven is None else PROOFS[report.proven],
        "visits": report.visits,
        "candidates": [
            {
                "move": game.move_text(row.move),
                "visits": row.visits,
                "prior": round(row.prior, 5),
                "value": round(row.value, 5) if row.visits else None,
                "line": [game.move_text(move) for move in row.line],
            }
            for row in report.rows
        ],
    }
