"""An evaluator with no network: every move is equally likely, and a value is one random game's result."""

import numpy as np

from ..games.game import Game
from ..games.rules import Rules, as_int, board_key
from ..jit import kernel
from .presets import design_for, plan_for
from .settings import SelfPlaySettings
from .tree import Batch


class RolloutEvaluator:
    def __init__(self, game: Game, seed: int = 0) -> None:
        settings = SelfPlaySettings(game=game.name, game_knowledge=True, score_weight=0.0, exploration=3.0)
        self.design = design_for(plan_for(settings, game), game)
        self._game, self._random = game, np.random.default_rng(seed)
        self._moves = np.zeros(game.move_count, np.int16)
        self._keys = np.zeros(game.max_moves, np.int64)

    def evaluate(self, batch: Batch, rows: np.ndarray) -> None:
        game = self._game
        draws = self._random.random((len(rows), game.max_moves))
        # The search tries equal priors in order, which would favour one corner of the board.
        batch.outputs[rows, :-2] = 0.01 * self._random.random((len(rows), game.move_count))
        _play_out(game.rules, game.cells, batch, rows, draws, self._moves, self._keys)


@kernel(_nrt=False)
def _play_out(
    rules: Rules,
    cells: int,
    batch: Batch,
    rows: np.ndarray,
    draws: np.ndarray,
    moves: np.ndarray,
    keys: np.ndarray,
) -> None:
    for index in range(len(rows)):
        row = rows[index]
        state, player = batch.states[row], as_int(batch.leaves[row].player)
        for ply in range(len(keys)):
            keys[ply] = board_key(state, cells)
            choice = int(draws[index, ply] * rules.sensible_moves(state, player, moves))
            rules.play(state, player, as_int(moves[choice]), keys[: ply + 1])
            player = -player
            if rules.finished(state, player):
                break
        score = rules.score(state)
        batch.outputs[row, -2] = batch.leaves[row].player * ((score > 0) - (score < 0))
