"""The engine's search as an interactive program needs it: in short slices, bounded, and read as reports."""

import dataclasses
import math
import time

import numpy as np

from ...engines.errors import InputError
from ...engines.games.game import Position
from ...engines.selfplay.analysis import Analysis, Barred, judge
from ...engines.selfplay.inference import CompiledEvaluator
from ...engines.selfplay.tree import EDGE, NODE, NONE, PROVEN
from .networks import LoadedNetwork
from .report import MoveRow, Moves, NodeReport, SearchOptions, expected_result

SLICE = 32
"""Searches pause only at multiples of this, so that batches, and hence trees, do not depend on timing."""

_TREE_BYTES = 600 << 20
_BRIEFLY = 0.02
_LONGEST_LINE = 24
_MOST_LINES = 30
"""Following the line of each of a large board's moves would take longer than a frame may."""


class Thinker:
    """One tree. Use it from one thread at a time."""

    def __init__(
        self, network: LoadedNetwork, position: Position, options: SearchOptions | None = None
    ) -> None:
        self.network, self.options = network, options or SearchOptions()
        self._evaluator = CompiledEvaluator(network.checkpoint)
        self.restart(position)

    def restart(self, position: Position, barred: Barred | None = None) -> None:
        if refusal := self.network.refusal(position.game):
            raise InputError(refusal)
        leaves, exploration = self.options.leaves, self.options.exploration
        self.analysis = Analysis(
            self._evaluator, position, leaves=leaves, exploration=exploration, barred=barred
        )

    def follow(self, position: Position) -> None:
        """Turn to a position, keeping what is known of it if it is this one or comes a move or two later."""
        if self.analysis.barred:
            return self.restart(position)
        moves, earlier = [], position
        while not _alike(earlier, self.position):
            if earlier.previous is None or earlier.previous.player == earlier.player or len(moves) == 2:
                return self.restart(position)
            moves.insert(0, earlier.moves[-1])
            earlier = earlier.previous
        for move in moves:
            if self.position.finished:
                break
            self.analysis.advance(move)
        if not _alike(position, self.position):
            self.restart(position)

    @property
    def position(self) -> Position:
        return self.analysis.position

    @property
    def simulations(self) -> int:
        return self.analysis.simulations

    @property
    def capacity(self) -> int:
        """The most simulations whose tree fits in memory."""
        forest, moves = self.analysis.search.forest, self.position.game.move_count
        return _TREE_BYTES // (NODE.itemsize + forest.states.shape[2] + moves * EDGE.itemsize)

    @property
    def solved(self) -> bool:
        return bool(self.analysis.nodes["status"][0] >= PROVEN)

    def check_room(self, simulations: int) -> None:
        if simulations > self.capacity:
            raise InputError(
                f"A tree for this game holds {self.capacity:,} simulations at most. Ask for fewer."
            )

    def think(self, simulations: int) -> None:
        """Search until the tree has this many simulations."""
        self.check_room(simulations)
        while self.think_briefly(simulations):
            pass

    def think_briefly(self, goal: float, force: int | None = None) -> bool:
        """Search for a moment, toward `goal` simulations in all. False if there was nothing left to do."""
        goal, before = min(goal, self.capacity), self.simulations
        if self.position.finished or before >= goal:
            return False
        deadline = time.monotonic() + _BRIEFLY
        while (done := self.simulations) < goal and (done == before or time.monotonic() < deadline):
            self.analysis.think(int(min(SLICE - done % SLICE, goal - done)), force)
        return True

    def rows(self, node: int, *, visited_only: bool = False) -> list[MoveRow]:
        """A node's moves, the best first, with lines that stop at the move."""
        children = self.analysis.children(node)
        if not len(children.move):
            return []
        order = np.lexsort(
            (-children.prior, -children.visits, children.move != self.analysis.best_move(node))
        )
        if visited_only:
            order = order[children.visits[order] > 0]
        values = np.where(np.isnan(children.value), children.selection_value, children.value)
        return [
            MoveRow(
                move=int(children.move[at]),
                visits=int(children.visits[at]),
                prior=float(children.prior[at]),
                value=float(values[at]),
                result=self._result(float(values[at]), bool(children.proven[at])),
                selection_value=float(children.selection_value[at]),
                exploration=float(children.exploration[at]),
                virtual_loss=int(children.virtual_loss[at]),
                proven=_sign(float(values[at])) if children.proven[at] else None,
                node=None if children.node[at] == NONE else int(children.node[at]),
                line=(int(children.move[at]),),
            )
            for at in order.tolist()
        ]

    def report(self, path: Moves = ()) -> NodeReport:
        """The node that these moves lead to, which need not have been searched."""
        analysis, position, node = self.analysis, self.position, 0
        for move in path:
            position = position.play(move)
            if node != NONE:
                children = analysis.children(node)
                node = int(next(iter(children.node[children.move == move]), NONE))
        visits = 0 if node == NONE else int(analysis.nodes["visits"][node])
        if position.finished:
            result = _sign(position.score) * position.player
            value = analysis.value(node) if visits else result
            return NodeReport(path, position, visits, value, result, proven=result, rows=[])
        if not visits:
            return NodeReport(path, position, 0, math.nan, math.nan, proven=None, rows=[])
        rows, proven = self.rows(node), bool(analysis.nodes["status"][node] >= PROVEN)
        value, judgement = analysis.value(node), judge(self._evaluator, [position])[0]
        return NodeReport(
            path,
            position,
            visits,
            value,
            self._result(value, proven),
            _sign(value) if proven else None,
            [dataclasses.replace(row, line=self._line(row)) for row in rows[:_MOST_LINES]]
            + rows[_MOST_LINES:],
            judgement.value,
            None if judgement.score is None else judgement.score * position.player,
            None if judgement.ownership is None else judgement.ownership * position.player,
        )

    def _result(self, value: float, proven: bool) -> float:
        return _sign(value) if proven else expected_result(value, self.network.checkpoint.design.score_weight)

    def _line(self, row: MoveRow) -> Moves:
        replies = [] if row.node is None else self.analysis.best_line(row.node)[: _LONGEST_LINE - 1]
        return (row.move, *self.analysis.nodes["move"][replies].tolist())


def _alike(one: Position, other: Position) -> bool:
    return (
        one.game is other.game
        and one.player == other.player
        and np.array_equal(one.keys, other.keys)
        and np.array_equal(one.state, other.state)
    )


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)
