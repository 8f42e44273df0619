"""Monte Carlo tree search over many trees in step. Self-play, matches and analysis all run this one."""

import numpy as np

from ..errors import InputError
from ..games.game import Game, Position
from . import cache, simulation
from .encoding import encoding_of, search_state
from .inference import NOT_FINITE, Evaluator
from .tree import EDGE, NEW, NODE, NONE, TREE, Forest, make_batch

_BLANK_ROOT = np.zeros((), NODE)
_BLANK_ROOT["status"], _BLANK_ROOT["parent"], _BLANK_ROOT["move"] = NEW, NONE, NONE


class Search:
    """A step is `select`, `evaluate`, `back_up`. Each tree runs the simulations that its `remaining` asks for."""

    def __init__(
        self,
        game: Game,
        evaluator: Evaluator,
        *,
        trees: int = 1,
        capacity: int = 2,
        width: int = 1,
        exploration: float | None = None,
        cache_bytes: int = 0,
    ) -> None:
        """`capacity` is in nodes a tree, and `width` is the most leaves that a tree adds to a batch."""
        design = evaluator.design
        self.game, self.evaluator, self.width = game, evaluator, width
        self.exploration = design.exploration if exploration is None else exploration
        self.encoding = encoding_of(game, design)
        self.forest = Forest(
            np.zeros(trees, TREE),
            np.zeros((trees, capacity), NODE),
            np.zeros((trees, capacity * game.move_count), EDGE),
            np.zeros((trees, capacity, self.encoding.state_size), np.int8),
            np.zeros((trees, game.max_moves + 1), np.int64),
            np.zeros(game.move_count, np.int16),
        )
        self.batch = make_batch(trees * width, self.encoding, game.move_count)
        self.waiting = 0
        """How many of the batch's leaves are selected and not yet backed up."""
        self.evaluations = 0
        self._cache = cache.make_cache(game, self.batch, cache_bytes)
        self._misses = np.zeros(trees * width, np.int64)

    def use(self, evaluator: Evaluator) -> None:
        """Carry on with other weights of the same design."""
        self.evaluator = evaluator
        self._cache.keys[:] = 0

    def plant(self, tree: int, position: Position, simulations: int, last_ply: int | None = None) -> None:
        """Start a tree afresh. Lines are cut short at `last_ply`, by default a whole game's length ahead."""
        ply = len(position.keys) - 1
        last_ply = ply + self.game.max_moves if last_ply is None else last_ply
        self.look_ahead(tree, last_ply)
        forest = self.forest
        forest.nodes[tree, 0] = _BLANK_ROOT
        header, root = forest.trees[tree], forest.nodes[tree, 0]
        header["node_count"], header["edge_count"] = 1, self.game.move_count
        header["remaining"], header["forced"] = simulations, NONE
        root["key"], root["ply"], root["player"] = position.keys[-1], ply, position.player
        forest.states[tree, 0] = search_state(position, self.encoding)
        forest.keys[tree, : ply + 1] = position.keys

    def look_ahead(self, tree: int, last_ply: int) -> None:
        self.forest.trees["last_ply"][tree] = last_ply
        if last_ply >= self.forest.keys.shape[1]:
            self.forest = self.forest._replace(keys=_widened(self.forest.keys, last_ply + 1))

    def reserve(self, simulations: int) -> None:
        """Make room in every tree for this many more."""
        forest = self.forest
        nodes = int(forest.trees["node_count"].max()) + simulations
        edges = int(forest.trees["edge_count"].max()) + (simulations + self.waiting) * self.game.move_count
        self.forest = forest._replace(
            nodes=_widened(forest.nodes, nodes),
            states=_widened(forest.states, nodes),
            edges=_widened(forest.edges, edges),
        )

    def select(self, width: int | None = None) -> int:
        """Choose up to `width` more leaves in each tree, and return how many there were."""
        before = self.waiting
        width = min(width or self.width, self.width - before)
        self.waiting = simulation.select(
            self.forest, self.batch.leaves, before, width, float(self.exploration)
        )
        return self.waiting - before

    def evaluate(self) -> None:
        """Expand the chosen leaves, and get their priors and values from the cache or the evaluator."""
        batch = self.batch
        simulation.expand(self.game.rules, self.encoding, self.forest, batch, self.waiting)
        if missed := cache.look_up(self._cache, batch.leaves, batch.outputs, self.waiting, self._misses):
            rows = self._misses[:missed]
            self.evaluator.evaluate(batch, rows)
            cache.store(self._cache, batch.leaves, batch.outputs, rows)
            self.evaluations += missed

    def back_up(self) -> None:
        count, self.waiting = self.waiting, 0
        if not simulation.back_up(self.forest, self.batch, count):
            raise InputError(NOT_FINITE)

    def step(self) -> bool:
        """Run one batch. False if no tree wanted any more."""
        self.select()
        if not self.waiting:
            return False
        self.evaluate()
        self.back_up()
        return True


def _widened(array: np.ndarray, least: int) -> np.ndarray:
    if array.shape[1] >= least:
        return array
    wider = np.zeros((len(array), max(least, array.shape[1] * 3 // 2), *array.shape[2:]), array.dtype)
    # As bytes, since numpy copies records one field at a time.
    wider.view(np.uint8)[:, : array.view(np.uint8).shape[1]] = array.view(np.uint8)
    return wider
