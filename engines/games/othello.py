"""Othello. A player with no move must pass, and the game ends when neither has one.

A state has two rows of `cells + 1` bytes: discs, and who may play on each cell. The first row's spare byte
stands for everything off the board, and the second's says who may play anywhere.
"""

import re
import string
from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .game import Game
from .rules import FIRST, SECOND


@kernel
def _bit(player: int) -> int:
    return 1 if player == FIRST else 2


@kernel(_nrt=False)
def _closer(around: np.ndarray, state: np.ndarray, cell: int, way: int) -> int:
    """The player whose disc ends the row of the other's discs that starts beside `cell`, or 0."""
    cell = around[cell, way]
    held = state[cell]
    while held != 0 and state[cell] == held:
        cell = around[cell, way]
    return state[cell]


@kernel(_nrt=False)
def _mark_moves(around: np.ndarray, state: np.ndarray) -> None:
    cells, anywhere = len(around), 0
    for cell in range(cells):
        mark = 0
        if state[cell] == 0:
            for way in range(8):
                closer = _closer(around, state, cell, way)
                mark |= _bit(closer) if closer else 0
        state[cells + 1 + cell] = mark
        anywhere |= mark
    state[2 * cells + 1] = anywhere


class OthelloRules(NamedTuple):
    cells: int
    around: np.ndarray
    """int16 (cells, 8): each cell's neighbour in each direction. `cells` is off the board."""

    def play(self, state: np.ndarray, player: int, move: int, earlier: np.ndarray) -> None:
        if move == self.cells:
            return
        for way in range(8):
            if _closer(self.around, state, np.int64(move), way) == player:
                cell = self.around[move, way]
                while state[cell] != player:
                    state[cell] = player
                    cell = self.around[cell, way]
        state[move] = player
        _mark_moves(self.around, state)

    def legal_moves(self, state: np.ndarray, player: int, moves: np.ndarray) -> int:
        count = 0
        for cell in range(self.cells):
            moves[count] = cell
            count += state[self.cells + 1 + cell] & _bit(player) != 0
        moves[count] = self.cells
        return max(count, 1)

    def finished(self, state: np.ndarray, player: int) -> bool:
        return state[2 * self.cells + 1] == 0

    def score(self, state: np.ndarray) -> float:
        lead = 0
        for cell in range(self.cells):
            lead += state[cell]
        return float(lead)

    def features(self, state: np.ndarray, player: int, planes: np.ndarray) -> None:
        for cell in range(self.cells):
            planes[cell, 3] = state[self.cells + 1 + cell] & _bit(player) != 0
            planes[cell, 4] = state[self.cells + 1 + cell] & _bit(-player) != 0


class Othello(Game):
    title = "Othello"
    look = "discs"
    symmetry = "square"
    can_pass = True
    counts_points = True
    scoring = "The player with more discs wins. Empty squares count for neither."
    feature_names = ("legal moves", "the opponent's legal moves")

    def __init__(self, board_size: int = 8) -> None:
        cells = board_size * board_size
        padded = np.pad(np.arange(cells).reshape(board_size, board_size), 1, constant_values=cells)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).reshape(cells, 9)
        self._around = np.ascontiguousarray(np.delete(windows, 4, axis=1), np.int16)
        super().__init__(OthelloRules(cells, self._around), board_size, board_size, extra_bytes=cells + 2)

    def opening_board(self) -> np.ndarray:
        board, middle = super().opening_board(), slice(self.rows // 2 - 1, self.rows // 2 + 1)
        board[middle, middle] = [[SECOND, FIRST], [FIRST, SECOND]]
        return board

    def prepare(self, state: np.ndarray, player: int, earlier: np.ndarray) -> None:
        _mark_moves(self._around, state)

    def column_label(self, column: int) -> str:
        return string.ascii_lowercase[column]

    def row_label(self, row: int) -> str:
        return str(row + 1)

    def parse_moves(self, text: str) -> list[int]:
        """Transcripts have no spaces, as in f5d6c3."""
        return super().parse_moves(re.sub(r"(\d+)", r"\1 ", text))
