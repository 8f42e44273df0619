"""Connect Four. A move is a column; people number them 1 to 7.

Threats are found on bitboards, which give each column seven bits from the bottom up. The seventh stays empty,
so that no line wraps into the next column.
"""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .game import Game, Position
from .rules import FIRST

ROWS, COLUMNS = 6, 7
CELLS = ROWS * COLUMNS
WINNER = CELLS
"""Where the state keeps who has four in a row."""

_COLUMN = 0b111111
_BOTTOM = sum(1 << 7 * column for column in range(COLUMNS))
_BOARD = _BOTTOM * _COLUMN
_ODD_ROWS = _BOTTOM * 0b010101
_BITS = np.array([1 << 7 * column + ROWS - 1 - row for row in range(ROWS) for column in range(COLUMNS)])


@kernel(_nrt=False)
def _bitboards(state: np.ndarray, player: int) -> tuple[int, int]:
    """The player's discs, and all discs."""
    own = taken = 0
    for cell in range(CELLS):
        own += _BITS[cell] * (state[cell] == player)
        taken += _BITS[cell] * (state[cell] != 0)
    return own, taken


@kernel
def _completions(discs: int) -> int:
    """The cells, empty or not, that make four in a row with these discs."""
    found = (discs << 1) & (discs << 2) & (discs << 3)
    for step in range(6, 9):
        before = (discs << step) & (discs << 2 * step)
        after = (discs >> step) & (discs >> 2 * step)
        found |= before & ((discs << 3 * step) | (discs >> step))
        found |= after & ((discs >> 3 * step) | (discs << step))
    return found & _BOARD


@kernel(_nrt=False)
def _tactics(state: np.ndarray, player: int) -> tuple[int, int]:
    """The drops worth trying, and 1 if they win at once or -1 if every drop loses at once."""
    own, taken = _bitboards(state, player)
    drops = (taken + _BOTTOM) & _BOARD
    wins = drops & _completions(own)
    if wins:
        return wins, 1
    threats = _completions(own ^ taken) & ~taken
    blocks = drops & threats
    if blocks:
        drops = blocks
    safe = drops & ~(threats >> 1)
    if safe == 0 or blocks & (blocks - 1):
        return drops, -1
    return safe, 0


class ConnectFourRules(NamedTuple):
    columns: int = COLUMNS

    def play(self, state: np.ndarray, player: int, move: int, earlier: np.ndarray) -> None:
        cell = CELLS - COLUMNS + move
        while cell >= COLUMNS and state[cell]:
            cell -= COLUMNS
        if _completions(_bitboards(state, player)[0]) & _BITS[cell]:
            state[WINNER] = player
        state[cell] = player

    def legal_moves(self, state: np.ndarray, player: int, moves: np.ndarray) -> int:
        count = 0
        for column in range(COLUMNS):
            moves[count] = column
            count += state[column] == 0
        return count

    def finished(self, state: np.ndarray, player: int) -> bool:
        room = False
        for column in range(COLUMNS):
            room |= state[column] == 0
        return state[WINNER] != 0 or not room

    def score(self, state: np.ndarray) -> float:
        return float(state[WINNER])

    def sensible_moves(self, state: np.ndarray, player: int, moves: np.ndarray) -> int:
        drops = _tactics(state, player)[0]
        count = 0
        for column in range(COLUMNS):
            moves[count] = column
            count += (drops >> 7 * column) & _COLUMN != 0
        return count

    def foresee(self, state: np.ndarray, player: int) -> int:
        return _tactics(state, player)[1]

    def features(self, state: np.ndarray, player: int, planes: np.ndarray) -> None:
        own, taken = _bitboards(state, player)
        threats, dangers = _completions(own) & ~taken, _completions(own ^ taken) & ~taken
        drops = (taken + _BOTTOM) & _BOARD
        # When the board fills up, the odd rows fall to the first player and the even rows to the second.
        rows = _ODD_ROWS if player == FIRST else _BOARD ^ _ODD_ROWS
        for cell in range(CELLS):
            planes[cell, 3] = threats & _BITS[cell] != 0
            planes[cell, 4] = dangers & _BITS[cell] != 0
            planes[cell, 5] = drops & _BITS[cell] != 0
            planes[cell, 6] = rows & _BITS[cell] != 0
            planes[cell, 7] = player == FIRST


class ConnectFour(Game):
    title = "Connect Four"
    players = ("Red", "Yellow")
    look = "drop"
    symmetry = "mirror"
    feature_names = (
        "cells that would complete a four",
        "cells that would complete the opponent's four",
        "where a disc would land",
        "odd rows if Red is to move, else even rows",
        "Red to move",
    )

    def __init__(self) -> None:
        super().__init__(ConnectFourRules(), ROWS, COLUMNS, extra_bytes=1)
        self.move_count = COLUMNS

    def prepare(self, state: np.ndarray, player: int, earlier: np.ndarray) -> None:
        state[WINNER] = 0
        for side in (player, -player):
            discs = int(_BITS @ (state[:CELLS] == side))
            if _completions(discs) & discs:
                state[WINNER] = side

    def move_cell(self, position: Position, move: int) -> tuple[int, int]:
        return max(0, ROWS - 1 - int(np.count_nonzero(position.board[:, move]))), int(move)

    def cell_move(self, row: int, column: int) -> int:
        return column

    def column_label(self, column: int) -> str:
        return str(column + 1)

    def row_label(self, row: int) -> str:
        return ""

    def parse_moves(self, text: str) -> list[int]:
        """Solvers write a game with no spaces, as in 4453."""
        return super().parse_moves(" ".join(text))

    def move_map(self, cell_map: np.ndarray) -> np.ndarray:
        return cell_map[:COLUMNS]
