"""Go with area scoring, komi and positional superko. Suicide is illegal, and two passes end the game.

A state has three rows of `cells + 1` bytes: stones, their chains' liberties (up to 4), and marks. The spare
byte of each row stands for everything off the board; among the marks it counts consecutive passes.
"""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .game import Game
from .rules import CELL_KEYS, FIRST, as_int, board_key

_OFF_BOARD = 2
_USED, _LAST, _LEGAL, _REPEATS, _OWN_EYE = 1, 2, 4, 8, 16
"""Marks: has ever held a stone; the last move; then, for the player to move, what playing there would be."""
_CROWDED = 0.3
"""Passing first is sensible once fewer than this share of the points are worth playing."""


@kernel(_nrt=False)
def _flood(around: np.ndarray, state: np.ndarray, start: int, members: np.ndarray, seen: np.ndarray) -> tuple:
    """List the points joined to `start` that hold what it holds.

    Returns their number, the empty points beside them, and the sum and count of the stones beside them.
    `seen` is left holding `start + 1` for each member and each point beside one.
    """
    colour, stamp = state[start], start + 1
    members[0] = start
    seen[start] = stamp
    size, done, empty, balance, stones = 1, 0, 0, 0, 0
    while done < size:
        for side in range(4):
            point = around[members[done], side]
            held = state[point]
            if seen[point] != stamp and held != _OFF_BOARD:
                seen[point] = stamp
                if held == colour:
                    members[size] = point
                    size += 1
                else:
                    empty += held == 0
                    balance += held
                    stones += held != 0
        done += 1
    return size, empty, balance, stones


@kernel(_nrt=False)
def _is_own_eye(around: np.ndarray, state: np.ndarray, point: int, player: int) -> bool:
    """Whether the opponent holds too few diagonals to make a surrounded point a false eye."""
    hostile, on_edge = 0, False
    for corner in range(4, 8):
        hostile += state[around[point, corner]] == -player
        on_edge |= state[around[point, corner]] == _OFF_BOARD
    return hostile + on_edge < 2


@kernel(_nrt=False)
def _repeats(
    around: np.ndarray, state: np.ndarray, point: int, player: int, chains: np.ndarray, earlier: np.ndarray
) -> bool:
    """Whether a stone at `point` would bring back an earlier board. `chains` has each stone's chain's key."""
    cells = len(around)
    key = board_key(state, cells) + player * CELL_KEYS[point]
    for side in range(4):
        beside = around[point, side]
        captured = state[beside] == -player and state[cells + 1 + beside] == 1
        for other in range(side):
            captured &= chains[around[point, other]] != chains[beside]
        if captured:
            key += player * chains[beside]
    found = False
    for ply in range(len(earlier)):
        found |= earlier[ply] == key
    return found


@kernel(_nrt=False)
def _survey(
    around: np.ndarray, state: np.ndarray, player: int, earlier: np.ndarray, work: np.ndarray
) -> None:
    """Count liberties, and mark what `player` may play. `work` is zeroed int64 (3, cells + 1)."""
    cells = len(around)
    liberties, marks = state[cells + 1 :], state[2 * cells + 2 :]
    members, seen, chains = work[0], work[1], work[2]
    for point in range(cells):
        if state[point] == 0:
            liberties[point] = 0
        elif chains[point] == 0:
            size, empty, _, _ = _flood(around, state, point, members, seen)
            key = 0
            for index in range(size):
                key += CELL_KEYS[members[index]]
            for index in range(size):
                chains[members[index]] = key
                liberties[members[index]] = min(empty, 4)
    for point in range(cells):
        mark = marks[point] & (_USED | _LAST)
        if state[point] == 0:
            breathes, surrounded = False, True
            for side in range(4):
                held, free = state[around[point, side]], liberties[around[point, side]]
                safe_friend = (held == player) & (free > 1)
                breathes |= (held == 0) | safe_friend | ((held == -player) & (free == 1))
                surrounded &= safe_friend | (held == _OFF_BOARD)
            # Only a point that has held a stone before can be part of a board seen before.
            if breathes and mark & _USED and _repeats(around, state, point, player, chains, earlier):
                mark |= _REPEATS
            elif breathes:
                mark |= _LEGAL
                if surrounded and _is_own_eye(around, state, point, player):
                    mark |= _OWN_EYE
        marks[point] = mark


@kernel(_nrt=False)
def _count_area(around: np.ndarray, state: np.ndarray, work: np.ndarray) -> int:
    """Black's area less White's, leaving each point's owner in `work[2]`."""
    members, seen, owners = work[0], work[1], work[2]
    lead = 0
    for point in range(len(around)):
        if state[point]:
            owners[point] = state[point]
        elif seen[point] == 0:
            size, _, balance, stones = _flood(around, state, point, members, seen)
            for index in range(size):
                owners[members[index]] = (balance == stones) - (balance == -stones)
        lead += owners[point]
    return lead


@kernel(_nrt=False)
def _marked(marks: np.ndarray, cells: int, looked_at: int, moves: np.ndarray) -> int:
    """List the points that are legal and have none of the other marks in `looked_at`."""
    count = 0
    for point in range(cells):
        moves[count] = point
        count += marks[point] & looked_at == _LEGAL
    return count


class GoRules(NamedTuple):
    cells: int
    komi: float
    around: np.ndarray
    """int16 (cells, 8): each point's four neighbours, then its four diagonals. `cells` is off the board."""

    def play(self, state: np.ndarray, player: int, move: int, earlier: np.ndarray) -> None:
        cells = self.cells
        marks = state[2 * cells + 2 :]
        work = np.zeros((3, cells + 1), np.int64)
        for point in range(cells):
            marks[point] &= _USED
        if move == cells:
            marks[cells] = min(marks[cells] + 1, 2)
        else:
            marks[cells] = 0
            marks[move] = _USED | _LAST
            state[move] = player
            for side in range(4):
                beside = as_int(self.around[move, side])
                if state[beside] == -player and state[cells + 1 + beside] == 1:
                    for index in range(_flood(self.around, state, beside, work[0], work[1])[0]):
                        state[work[0, index]] = 0
        _survey(self.around, state, -player, earlier, work)

    def legal_moves(self, state: np.ndarray, player: int, moves: np.ndarray) -> int:
        count = _marked(state[2 * self.cells + 2 :], self.cells, as_int(_LEGAL), moves)
        moves[count] = self.cells
        return count + 1

    def finished(self, state: np.ndarray, player: int) -> bool:
        return state[3 * self.cells + 2] == 2

    def score(self, state: np.ndarray) -> float:
        return _count_area(self.around, state, np.zeros((3, self.cells + 1), np.int64)) - self.komi

    def sensible_moves(self, state: np.ndarray, player: int, moves: np.ndarray) -> int:
        marks = state[2 * self.cells + 2 :]
        count = _marked(marks, self.cells, _LEGAL | _OWN_EYE, moves)
        moves[count] = self.cells
        return count + (count < _CROWDED * self.cells or marks[self.cells] > 0)

    def features(self, state: np.ndarray, player: int, planes: np.ndarray) -> None:
        liberties, marks = state[self.cells + 1 :], state[2 * self.cells + 2 :]
        for point in range(self.cells):
            planes[point, 3] = liberties[point] == 1
            planes[point, 4] = liberties[point] == 2
            planes[point, 5] = liberties[point] == 3
            planes[point, 6] = marks[point] & (_LEGAL | _OWN_EYE) == _LEGAL
            planes[point, 7] = marks[point] & _REPEATS != 0
            planes[point, 8] = marks[point] & _LAST != 0
            planes[point, 9] = marks[self.cells] != 0
            planes[point, 10] = player == FIRST
            planes[point, 11] = player != FIRST

    def ownership(self, state: np.ndarray, owners: np.ndarray) -> None:
        work = np.zeros((3, self.cells + 1), np.int64)
        _count_area(self.around, state, work)
        for point in range(self.cells):
            owners[point] = work[2, point]


class Go(Game):
    title = "Go"
    symmetry = "square"
    can_pass = True
    counts_points = True
    scoring = "Area scoring (Tromp-Taylor): every stone left on the board counts as alive."
    feature_names = (
        "stones with one liberty",
        "stones with two liberties",
        "stones with three liberties",
        "legal points, own eyes left out",
        "points barred by ko",
        "the last move",
        "the opponent has just passed",
        "Black to move",
        "White to move",
    )

    def __init__(self, board_size: int = 9, komi: float = 7.5) -> None:
        cells = board_size * board_size
        padded = np.pad(np.arange(cells).reshape(board_size, board_size), 1, constant_values=cells)
        steps = ((0, 1), (1, 0), (1, 2), (2, 1), (0, 0), (0, 2), (2, 0), (2, 2))
        shifted = [padded[row : row + board_size, column : column + board_size] for row, column in steps]
        self._around = np.stack(shifted, axis=-1).reshape(cells, 8).astype(np.int16)
        self.komi = float(komi)
        rules = GoRules(cells, self.komi, self._around)
        super().__init__(rules, board_size, board_size, extra_bytes=2 * cells + 3)
        self.max_moves = round(2.25 * cells)

    def prepare(self, state: np.ndarray, player: int, earlier: np.ndarray) -> None:
        cells = self.cells
        marks = state[2 * cells + 2 :]
        marks[:cells] |= state[:cells] != 0
        marks[cells] = min(marks[cells], 1)
        state[cells] = _OFF_BOARD
        _survey(self._around, state, player, earlier, np.zeros((3, cells + 1), np.int64))
