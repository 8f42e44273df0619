"""One position under the engine's own search: think, step through it, and read the tree. There is no noise."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..games.game import Position
from ..jit import kernel
from .encoding import encode_positions, encoding_of
from .inference import CompiledEvaluator, Evaluator
from .search import Search
from .simulation import best_branch, edge_terms, parent_terms
from .tree import NEW, NONE, OPEN, PROVEN, Record, Records, make_batch, mean_value, reroot

_CHUNK = 2048
"""Simulations for which room is made at once."""

Barred = Callable[[int, int], Set[int]]
"""Given a player and how many moves below the root it is to play, the moves to leave out of the search."""


@dataclass(frozen=True)
class Children:
    """A node's moves, in the order of its edges. Values are for the player who makes the move."""

    move: np.ndarray
    node: np.ndarray
    """The child's index, or NONE if the move is untried."""
    visits: np.ndarray
    prior: np.ndarray
    value: np.ndarray
    """The mean value, exact if proven, NaN if untried."""
    proven: np.ndarray
    virtual_loss: np.ndarray
    """Simulations under way."""
    selection_value: np.ndarray
    """PUCT's Q as selection sees it now: with virtual loss, and a guess for untried moves."""
    exploration: np.ndarray
    """PUCT's U. Selection takes the first move with the greatest Q + U. Minus infinity: ruled out by a proof."""


@dataclass(frozen=True)
class Judgement:
    """What the network alone makes of a position, for the player to move."""

    priors: np.ndarray
    """(moves,): a softmax over the legal moves, 0 elsewhere."""
    value: float
    score: float | None
    ownership: np.ndarray | None
    """(rows, columns) in [-1, 1]."""


def judge(evaluator: CompiledEvaluator, positions: Sequence[Position]) -> list[Judgement]:
    design, game = evaluator.design, positions[0].game
    batch = make_batch(len(positions), encoding_of(game, design), game.move_count)
    batch.planes[:] = encode_positions(positions, design)
    evaluator.evaluate(batch, np.arange(len(positions)))
    judgements = []
    for position, outputs, owners in zip(
        positions, batch.outputs, evaluator.ownership(len(positions)), strict=True
    ):
        priors = np.zeros(game.move_count, np.float32)
        if legal := position.legal_moves:
            odds = np.exp(outputs[legal] - outputs[legal].max())
            priors[legal] = odds / odds.sum()
        points = (float(outputs[-1]), owners.reshape(position.board.shape))
        judgements.append(
            Judgement(priors, float(outputs[-2]), *(points if design.counts_points else (None, None)))
        )
    return judgements


class Analysis:
    """A tree that grows on demand. The same calls always build the same tree. Use it from one thread at a time."""

    def __init__(
        self,
        evaluator: Evaluator,
        position: Position,
        *,
        leaves: int = 1,
        exploration: float | None = None,
        barred: Barred | None = None,
    ) -> None:
        """`leaves` is how many simulations share a batch, kept apart by virtual loss."""
        self.search = Search(position.game, evaluator, width=leaves, exploration=exploration)
        self.barred = barred
        self._plant(position)

    @property
    def nodes(self) -> np.ndarray:
        """A view of the tree's NODE records, the root first. It goes stale when the tree grows."""
        forest = self.search.forest
        return forest.nodes[0, : forest.trees["node_count"][0]]

    @property
    def edges(self) -> np.ndarray:
        forest = self.search.forest
        return forest.edges[0, : forest.trees["edge_count"][0]]

    @property
    def simulations(self) -> int:
        return max(0, int(self.nodes["visits"][0]) - 1)

    def think(self, simulations: int, force: int | None = None) -> None:
        """Run exactly this many more simulations, all through the root move `force` if one is given."""
        while simulations > 0:
            self._ask(min(simulations, _CHUNK), force)
            simulations -= _CHUNK
            self._run_batches()

    def select(self, force: int | None = None) -> list[int] | None:
        """Add one leaf to the batch and return the nodes from the root to it.

        None if the batch is full, or the search came to a leaf that is in it already. Follow with more of these,
        then `evaluate` and `back_up`.
        """
        search = self.search
        self._ask(1, force)
        if not search.select(1):
            return None
        return self.path(int(search.batch.leaves["node"][search.waiting - 1]))

    def evaluate(self) -> None:
        self.search.evaluate()
        if self.barred:
            leaves = self.search.batch.leaves[: self.search.waiting]
            for node in leaves["node"][leaves["needs_value"]].tolist():
                self._drop_barred_edges(node, self.barred)

    def back_up(self) -> None:
        self.search.back_up()

    def advance(self, move: int) -> None:
        """Play a move, keeping what was learned about it."""
        position = self.position.play(move)
        children = self.children()
        kept = children.node[children.move == move]
        if len(kept) == 0 or kept[0] == NONE or self.nodes["edge_count"][kept[0]] == 0 or self.search.waiting:
            return self._plant(position)
        self.position = position
        self.search.look_ahead(0, len(position.keys) - 1 + position.game.max_moves)
        reroot(self.search.forest, 0, int(kept[0]))

    def value(self, node: int = 0) -> float:
        """For the player to move there. NaN until it has been evaluated."""
        record = self.nodes[node]
        return float(mean_value(record)) if record["visits"] else np.nan

    def children(self, node: int = 0) -> Children:
        nodes, record = self.nodes, self.nodes[node]
        count = 0 if record["status"] == NEW else int(record["edge_count"])
        edges = self.edges[record["first_edge"] :][:count].copy()
        terms = np.zeros((2, count))
        if count:
            _selection_terms(nodes, record, edges, float(self.search.exploration), terms)
        tried, below = edges["child"] != NONE, nodes[edges["child"]]
        visits, proven = below["visits"] * tried, tried & (below["status"] >= PROVEN)
        means = np.divide(below["total"], visits, out=np.full(count, np.nan), where=visits > 0)
        values = 0 - np.where(proven, below["exact"], means)
        pending = below["pending"] * tried
        return Children(
            edges["move"], edges["child"], visits, edges["prior"], values, proven, pending, *terms
        )

    def best_move(self, node: int = 0) -> int:
        """A proven win if there is one, else the most visited move that is not a proven loss."""
        record = self.nodes[node]
        return int(self.edges["move"][record["first_edge"] + best_branch(self.nodes, self.edges, record)])

    def best_line(self, node: int = 0) -> list[int]:
        """The nodes after `node` along the principal variation."""
        line, nodes, edges = [], self.nodes, self.edges
        while nodes["status"][node] != NEW and nodes["edge_count"][node]:
            node = int(edges["child"][nodes["first_edge"][node] + best_branch(nodes, edges, nodes[node])])
            if node == NONE:
                break
            line.append(node)
        return line

    def path(self, node: int) -> list[int]:
        """The nodes from the root to this one."""
        parents, path = self.nodes["parent"], [node]
        while path[-1]:
            path.append(int(parents[path[-1]]))
        return path[::-1]

    def position_at(self, node: int) -> Position:
        position = self.position
        for move in self.nodes["move"][self.path(node)[1:]]:
            position = position.play(move)
        return position

    def _plant(self, position: Position) -> None:
        self.position = position
        self.search.waiting = 0
        self.search.plant(0, position, 1)
        if not position.finished:
            self.search.select()
            self.evaluate()
            self.back_up()

    def _run_batches(self) -> None:
        while self.search.select() or self.search.waiting:
            self.evaluate()
            self.back_up()

    def _drop_barred_edges(self, node: int, barred: Barred) -> None:
        """Call before the node's priors are set. If every legal move is barred, none is."""
        record = self.nodes[node]
        unwanted = barred(int(record["player"]), int(record["ply"] - self.nodes["ply"][0]))
        moves = self.edges["move"][record["first_edge"] :][: record["edge_count"]]
        kept = [move for move in moves.tolist() if move not in unwanted]
        # What game knowledge left out may be all that is allowed.
        kept = kept or [move for move in self.position_at(node).legal_moves if move not in unwanted]
        if kept := kept[: len(moves)]:
            moves[: len(kept)], record["edge_count"] = kept, len(kept)

    def _ask(self, simulations: int, force: int | None) -> None:
        if self.position.finished:
            raise InputError("The game is over, so there is nothing to search.")
        self.search.reserve(simulations)
        trees = self.search.forest.trees
        trees["remaining"], trees["forced"] = simulations, NONE if force is None else self._root_branch(force)

    def _root_branch(self, move: int) -> int:
        """The root's edge for a legal move. One that game knowledge left out is added, with no prior."""
        root, edges = self.nodes[0], self.edges
        moves = edges["move"][: root["edge_count"]].tolist()
        if move not in moves:
            self.position.play(move)
            edges[len(moves)] = 0, NONE, move
            root["edge_count"] += 1
            if root["exact"] < 1:
                root["status"] = OPEN
            moves.append(move)
        return moves.index(move)


@kernel(_nrt=False)
def _selection_terms(
    nodes: Records, node: Record, edges: Records, exploration: float, terms: np.ndarray
) -> None:
    untried, factor = parent_terms(node, exploration)
    for branch in range(len(edges)):
        terms[0, branch], terms[1, branch] = edge_terms(nodes, node, edges[branch], untried, factor)
