"""The replay buffer: the positions of recent games, with what the network should say about each."""

from collections import deque
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..games.game import Game
from ..games.rules import FIRST, Rules, as_int, board_key
from ..jit import kernel
from .checkpoint import Design
from .encoding import Encoding, copy_state, encode_states, encoding_of, remember_board, search_state, utility
from .records import RESIGNED, Games

_WINDOW_SHARE = 0.375
"""The window is this share of all positions so far: early games are soon worth less than their room."""
_LEAST_WINDOW = 8000


class Examples(NamedTuple):
    """Positions and their targets, each for the player to move."""

    planes: np.ndarray
    """uint8 (rows, cells, planes)"""
    policies: np.ndarray
    """float32 (rows, moves): each sums to 1, or to 0 if it is not a target."""
    values: np.ndarray
    scores: np.ndarray
    """NaN after a resignation, when `owners` means nothing either."""
    owners: np.ndarray
    """int8 (rows, cells), or (rows, 0) where points are not counted."""


class _Ring(NamedTuple):
    states: np.ndarray
    players: np.ndarray
    policies: np.ndarray
    values: np.ndarray
    scores: np.ndarray
    owners: np.ndarray


class Replay:
    def __init__(self, game: Game, design: Design, capacity: int, td_lambda: float) -> None:
        self.total = 0
        """Positions ever added."""
        self._game, self._capacity, self._td_lambda = game, capacity, float(td_lambda)
        self._encoding = encoding_of(game, design)
        self._start = search_state(game.start(), self._encoding)
        self._held = 0
        self._games: deque[Games] = deque()
        self._ring = _Ring(
            np.zeros((capacity, self._encoding.state_size), np.int8),
            np.zeros(capacity, np.int8),
            np.zeros((capacity, game.move_count), np.uint8),
            np.zeros(capacity, np.float32),
            np.zeros(capacity, np.float32),
            np.zeros((capacity, game.cells * design.counts_points), np.int8),
        )
        self._line = np.zeros((game.max_moves + 2, self._encoding.state_size), np.int8)
        self._keys = np.zeros(game.max_moves, np.int64)
        # Compile now, before the run's clock starts.
        self.add(Games.of())

    def __len__(self) -> int:
        """The positions that are drawn from."""
        return min(self._held, self._capacity, max(_LEAST_WINDOW, int(self.total * _WINDOW_SHARE)))

    def add(self, games: Games) -> None:
        if len(games) and not self._fits(games):
            raise InputError(f"These games are damaged, or are not games of this run's {self._game.title}.")
        self._line[0] = self._start
        columns = games.lengths, games.openings, games.scores, games.endings, games.moves, games.values
        options = self._game.rules, self._encoding, self._td_lambda
        _unroll(*options, *columns, games.policies, self._line, self._keys, self._ring, self.total)
        self.total += _positions(games)
        self._held += _positions(games)
        self._games.append(games)
        while self._games and self._held - _positions(self._games[0]) >= len(self):
            self._held -= _positions(self._games.popleft())

    def _fits(self, games: Games) -> bool:
        """Kernels do not check their indices."""
        moves = self._game.move_count
        in_order = (
            (games.openings >= 0) & (games.openings <= games.lengths) & (games.lengths <= len(self._keys))
        )
        return bool(
            in_order.all()
            and games.policies.shape == (games.lengths.sum(), moves)
            and games.moves.shape == games.values.shape == games.policies.shape[:1]
            and ((games.moves >= 0) & (games.moves < moves)).all()
        )

    def sample(self, count: int, random: np.random.Generator) -> Examples:
        """Positions from the window, each under one of the board's symmetries."""
        ring, (cell_maps, move_maps) = self._ring, self._game.symmetries
        rows = (self.total - 1 - random.integers(len(self), size=count)) % self._capacity
        turns = random.integers(len(cell_maps), size=count)
        cells = cell_maps[turns] + self._game.cells * np.arange(count)[:, None]
        planes = encode_states(self._game, self._encoding, ring.states[rows], ring.players[rows])
        policies = np.take_along_axis(ring.policies[rows], move_maps[turns], 1).astype(np.float32)
        owners = ring.owners[rows]
        return Examples(
            planes.reshape(-1, planes.shape[2]).take(cells, axis=0),
            policies / np.maximum(policies.sum(1, keepdims=True), 1),
            ring.values[rows],
            ring.scores[rows],
            owners.take(cells) if owners.size else owners,
        )

    def state(self) -> dict[str, np.ndarray]:
        """The window as games, which take a fraction of the room that their positions do."""
        return Games.join(self._games).columns | {"total": np.array(self.total)}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        games = Games.of(**state)
        self.total, self._held = int(state["total"]) - _positions(games), 0
        self._games.clear()
        # In parts, so that the oldest can leave before the newest.
        for part in np.array_split(np.arange(len(games)), 16):
            self.add(games.take(np.isin(np.arange(len(games)), part)))


def _positions(games: Games) -> int:
    return int((games.lengths - games.openings).sum())


# fmt: off
@kernel(_nrt=False)
def _unroll(
    rules: Rules, encoding: Encoding, td_lambda: float,
    lengths: np.ndarray, openings: np.ndarray, scores: np.ndarray, endings: np.ndarray,
    moves: np.ndarray, values: np.ndarray, policies: np.ndarray,
    line: np.ndarray, keys: np.ndarray, ring: _Ring, total: int,
) -> None:
    # fmt: on
    """Replay each game from `line[0]`, then walk back from its result, writing a row for each searched move."""
    start = 0
    for game in range(len(lengths)):
        length, player = lengths[game], as_int(FIRST)
        for ply in range(length):
            keys[ply] = board_key(line[ply], encoding.cells)
            copy_state(line[ply], line[ply + 1])
            rules.play(line[ply + 1], player, as_int(moves[start + ply]), keys[: ply + 1])
            remember_board(encoding, line[ply + 1])
            player = -player
        # `line` has a spare row after the longest game.
        owners = line[length + 1, : ring.owners.shape[1]]
        if len(owners):
            rules.ownership(line[length], owners)
        resigned = endings[game] == RESIGNED
        target = np.float64(scores[game]) if resigned else utility(np.float64(scores[game]), encoding)
        for ply in range(length - 1, openings[game] - 1, -1):
            player = -player
            row = (total + ply - openings[game]) % len(ring.players)
            target = td_lambda * target + (1 - td_lambda) * values[start + ply]
            copy_state(line[ply], ring.states[row])
            ring.players[row], ring.values[row] = player, player * target
            ring.scores[row] = np.nan if resigned else player * scores[game]
            for move in range(policies.shape[1]):
                ring.policies[row, move] = policies[start + ply, move]
            for cell in range(len(owners)):
                ring.owners[row, cell] = player * owners[cell]
        start += length
        total += length - openings[game]
