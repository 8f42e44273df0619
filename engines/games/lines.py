"""What Gomoku and tic-tac-toe share: any empty cell is a move, and the first long enough line wins.

After the board, a state has the winner, and then a byte a cell that says who would win by playing there.
"""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .game import Game
from .rules import FIRST

_STEPS = np.array([(0, 1), (1, 0), (1, 1), (1, -1), (0, -1), (-1, 0), (-1, -1), (-1, 1)])
"""Steps four apart point opposite ways."""


@kernel
def _bit(player: int) -> int:
    return 1 if player == FIRST else 2


@kernel(_nrt=False)
def _run(state: np.ndarray, size: int, cell: int, way: int, player: int) -> tuple[int, int]:
    """How many of the player's stones follow `cell` one way, and the cell after them, or -1 at the edge."""
    row, column, count = cell // size, cell % size, 0
    while True:
        row += _STEPS[way, 0]
        column += _STEPS[way, 1]
        if not (0 <= row < size and 0 <= column < size):
            return count, -1
        if state[row * size + column] != player:
            return count, row * size + column
        count += 1


@kernel(_nrt=False)
def _note_stone(state: np.ndarray, size: int, length: int, cell: int) -> None:
    """Record a win made by the stone on `cell`, and the empty cells where its lines could be completed."""
    cells, player = size * size, np.int64(state[cell])
    state[cells + 1 + cell] = 0
    for way in range(8):
        ahead, end = _run(state, size, cell, way, player)
        line = ahead + 1 + _run(state, size, cell, way ^ 4, player)[0]
        if line >= length:
            state[cells] = player
        if end >= 0 and state[end] == 0 and line + 1 + _run(state, size, end, way, player)[0] >= length:
            state[cells + 1 + end] |= _bit(player)


@kernel(_nrt=False)
def _count_wins(state: np.ndarray, cells: int, player: int) -> int:
    count = 0
    for cell in range(cells):
        count += state[cells + 1 + cell] & _bit(player) != 0
    return count


class LineRules(NamedTuple):
    size: int
    length: int

    def play(self, state: np.ndarray, player: int, move: int, earlier: np.ndarray) -> None:
        state[move] = player
        _note_stone(state, self.size, self.length, np.int64(move))

    def legal_moves(self, state: np.ndarray, player: int, moves: np.ndarray) -> int:
        count = 0
        for cell in range(self.size * self.size):
            moves[count] = cell
            count += state[cell] == 0
        return count

    def finished(self, state: np.ndarray, player: int) -> bool:
        room = False
        for cell in range(self.size * self.size):
            room |= state[cell] == 0
        return state[self.size * self.size] != 0 or not room

    def score(self, state: np.ndarray) -> float:
        return float(state[self.size * self.size])

    def sensible_moves(self, state: np.ndarray, player: int, moves: np.ndarray) -> int:
        """The wins if there are any, or else the blocks if there are any."""
        cells = self.size * self.size
        wanted = _bit(player) if _count_wins(state, cells, player) else _bit(-player)
        count = 0
        for cell in range(cells):
            moves[count] = cell
            count += state[cells + 1 + cell] & wanted != 0
        return count if count else self.legal_moves(state, player, moves)

    def foresee(self, state: np.ndarray, player: int) -> int:
        if _count_wins(state, self.size * self.size, player):
            return 1
        return -1 if _count_wins(state, self.size * self.size, -player) > 1 else 0


class LineGame(Game):
    symmetry = "square"

    def __init__(self, size: int, length: int) -> None:
        super().__init__(LineRules(size, length), size, size, extra_bytes=size * size + 1)
        self._length = length

    def prepare(self, state: np.ndarray, player: int, earlier: np.ndarray) -> None:
        for cell in np.flatnonzero(state[: self.cells]):
            _note_stone(state, self.rows, self._length, cell)
