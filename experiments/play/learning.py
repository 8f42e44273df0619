"""Pinned positions, and what each of a run's checkpoints makes of one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import msgspec
import numpy as np

from ...engines.errors import InputError
from ...engines.files import write_whole
from ..selfplay.networks import Networks
from .networks import open_network
from .report import NodeReport, SearchOptions

if TYPE_CHECKING:
    from ...engines.games.game import Game, Position
    from ..run import Run

_FILE = "pinned-positions.json"


class Pin(msgspec.Struct, frozen=True):
    name: str
    board: tuple[Literal[-1, 0, 1], ...]
    """Where its moves start from, row by row."""
    moves: tuple[tuple[Literal[-1, 1], int], ...]
    """Each move with its player, since a record may let one side move twice."""
    player: Literal[-1, 1]

    @classmethod
    def of(cls, position: Position) -> Pin:
        first, moves, game = position, [], position.game
        while first.previous:
            moves.insert(0, (first.previous.player, first.moves[-1]))
            first = first.previous
        names = [game.move_text(move) for move in position.moves]
        if not np.array_equal(first.board, game.opening_board()):
            names.insert(0, f"Set up ({np.count_nonzero(first.board)})")
        name = " ".join(names) if len(names) <= 8 else f"Move {len(moves)}: … {' '.join(names[-4:])}"
        return cls(name or "The start", tuple(first.board.ravel().tolist()), tuple(moves), position.player)  # pyright: ignore[reportArgumentType]

    def position(self, game: Game) -> Position:
        if len(self.board) != game.cells:
            raise InputError(f"The pinned position {self.name!r} is for another board.")
        position = game.setup(np.array(self.board), self.moves[0][0] if self.moves else self.player)
        for player, move in self.moves:
            position = position.with_player(player).play(move)
        return position if position.player == self.player else position.with_player(self.player)


class _Pins(msgspec.Struct):
    version: Literal[1]
    pins: list[Pin]


def read_pins(run: Run) -> list[Pin]:
    path = run.folder / _FILE
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Pins).pins if path.exists() else []
    except msgspec.DecodeError as error:
        raise InputError(f"Cannot read {path}: {error}. Delete it to start afresh.") from None


def write_pins(run: Run, pins: list[Pin]) -> None:
    write_whole(run.folder / _FILE, msgspec.json.encode(_Pins(1, pins)), sync=False)


@dataclass(frozen=True)
class Question:
    """What every checkpoint is asked."""

    pin: Pin
    options: SearchOptions
    simulations: int


def opinions(run: Run, question: Question, known: dict[int, NodeReport]) -> Iterator[dict[int, NodeReport]]:
    """Each kept checkpoint's search of the position, by step. Yields what there is so far, again and again."""
    from .thinker import Thinker

    steps = Networks(run.folder).steps()
    found = {step: known[step] for step in steps if step in known}
    # The two ends come first, since they are the ones shown side by side at first.
    for step in [*steps[-1:], *steps]:
        if step not in found:
            network = open_network(run, step)
            thinker = Thinker(network, question.pin.position(network.game), question.options)
            while thinker.think_briefly(question.simulations):
                yield found
            # A live run may have thinned this step away, and then a neighbour answers.
            found = dict(sorted((found | {network.step: thinker.report()}).items()))
        yield found


def leading_moves(reports: Sequence[NodeReport], most: int = 5) -> list[int]:
    """The newest checkpoint's choice, then the moves that were chosen most often or had the highest priors."""
    merits: dict[int, float] = {}
    for report in reports:
        for row in report.rows:
            merit = row.prior + (row.move == report.best) * (
                len(reports) * 2 if report is reports[-1] else 0.5
            )
            merits[row.move] = merits.get(row.move, 0) + merit
    return sorted(merits, key=lambda move: -merits[move])[:most]
