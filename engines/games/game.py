"""A game and its positions as Python sees them: geometry, notation, and play one move at a time."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ..errors import InputError
from ..jit import kernel
from .rules import CELL_KEYS, FIRST, Rules

COLUMN_LETTERS = "ABCDEFGHJKLMNOPQRSTUVWXYZ"
"""As in GTP, which has no I."""


class Game:
    """Subclass this beside a `Rules` tuple. By default a move is a cell, `row * columns + column`."""

    name = ""
    """What the `game` setting calls it. `make_game` fills it in."""
    title = ""
    players = ("Black", "White")
    look: Literal["stones", "discs", "drop", "marks"] = "stones"
    """Stones on a grid's crossings, discs in its squares, discs dropped in a frame, or crosses and noughts."""
    symmetry: Literal["square", "mirror", "none"] = "none"
    """What leaves the rules unchanged: all eight turns and flips, or only swapping left and right."""
    can_pass = False
    """If so, passing is the last move."""
    counts_points = False
    """Whether `score` is a margin in points, and `ownership` says where they came from."""
    feature_names: tuple[str, ...] = ()
    scoring = ""
    """The rule that decides the result, in words, where players could be in doubt."""
    komi: float | None = None

    def __init__(self, rules: Any, rows: int, columns: int, *, extra_bytes: int = 0) -> None:
        self.rules: Rules = rules
        self.rows, self.columns = rows, columns
        self.cells = rows * columns
        self.state_size = self.cells + extra_bytes
        self.move_count = self.cells + self.can_pass
        self.max_moves = 2 * self.cells if self.can_pass else self.cells
        """Self-play and matches stop here and take the score as it stands."""

    @property
    def pass_move(self) -> int | None:
        return self.move_count - 1 if self.can_pass else None

    def opening_board(self) -> np.ndarray:
        return np.zeros((self.rows, self.columns), np.int8)

    def prepare(self, state: np.ndarray, player: int, earlier: np.ndarray) -> None:
        """Fill in a state's extra bytes from its board, with `player` to move. They start as zeros."""

    def start(self) -> "Position":
        return self.setup(self.opening_board(), FIRST)

    def setup(self, board: np.ndarray, player: int) -> "Position":
        """A position with no past, from a (rows, columns) board such as a handicap's."""
        state = np.zeros(self.state_size, np.int8)
        state[: self.cells] = np.ravel(board)
        keys = _with_key(np.zeros(0, np.int64), state[: self.cells])
        self.prepare(state, player, keys)
        return Position(self, state, player, keys)

    def position(self, moves: str | Iterable[int] = ()) -> "Position":
        """The position after some moves from the start, as numbers or as text such as "D4 C3"."""
        position = self.start()
        for move in self.parse_moves(moves) if isinstance(moves, str) else moves:
            position = position.play(move)
        return position

    def player_name(self, player: int) -> str:
        return self.players[player != FIRST]

    def move_cell(self, position: "Position", move: int) -> tuple[int, int] | None:
        """The (row, column) where a move made in `position` lands, or None for a pass."""
        return None if move == self.pass_move else divmod(int(move), self.columns)

    def cell_move(self, row: int, column: int) -> int:
        """The move that a click on a cell means, legal or not."""
        return row * self.columns + column

    def column_label(self, column: int) -> str:
        return COLUMN_LETTERS[column]

    def row_label(self, row: int) -> str:
        return str(self.rows - row)

    def move_text(self, move: int) -> str:
        if move == self.pass_move:
            return "pass"
        row, column = divmod(int(move), self.columns)
        return self.column_label(column) + self.row_label(row)

    def parse_move(self, text: str) -> int:
        try:
            return self._moves_by_text[text.strip().lower()]
        except KeyError:
            first, last = self.move_text(0), self.move_text(self.move_count - 1 - self.can_pass)
            raise InputError(
                f"{text[:20]!r} is not a move in {self.title}: moves run from {first} to {last}."
            ) from None

    def parse_moves(self, text: str) -> list[int]:
        return [self.parse_move(word) for word in re.findall(r"[^\s,]+", text)]

    def move_map(self, cell_map: np.ndarray) -> np.ndarray:
        """Where each move goes under a symmetry that takes each cell to `cell_map[cell]`."""
        return np.r_[cell_map, self.cells : self.move_count]

    @functools.cached_property
    def symmetries(self) -> tuple[np.ndarray, np.ndarray]:
        """Where cells and moves go: int16 (symmetries, cells) and (symmetries, moves), the identity first."""
        grids = [np.arange(self.cells).reshape(self.rows, self.columns)]
        if self.symmetry != "none":
            grids.append(grids[0][:, ::-1])
        if self.symmetry == "square":
            grids += [grid[::-1] for grid in grids]
            grids += [grid.T for grid in grids] if self.rows == self.columns else []
        cell_maps = np.array([grid.ravel() for grid in grids], np.int16)
        return cell_maps, np.array([self.move_map(cell_map) for cell_map in cell_maps], np.int16)

    @functools.cached_property
    def _moves_by_text(self) -> dict[str, int]:
        return {self.move_text(move).lower(): move for move in range(self.move_count)}


@dataclass(frozen=True, eq=False)
class Position:
    """A moment in a game, with its past. Playing a move makes a new one."""

    game: Game
    state: np.ndarray
    player: int
    """Who moves next: FIRST (1) or SECOND (-1)."""
    keys: np.ndarray
    """The `board_key` of every position so far, this one last."""
    moves: tuple[int, ...] = ()
    """The moves since the start or the set-up."""
    previous: "Position | None" = field(default=None, repr=False)

    @property
    def board(self) -> np.ndarray:
        """int8 (rows, columns), row 0 at the top: FIRST, SECOND or 0."""
        return self.state[: self.game.cells].reshape(self.game.rows, self.game.columns)

    @property
    def finished(self) -> bool:
        return not self.legal_moves

    @property
    def legal_moves(self) -> list[int]:
        """Empty once the game is over."""
        return self._facts[0]

    @property
    def score(self) -> float:
        """The first player's lead if the game ended here, komi included."""
        return self._facts[1]

    @property
    def territory(self) -> np.ndarray:
        """int8 (rows, columns): for whom each cell counts in `score`, in games that count points."""
        return self._facts[2].reshape(self.board.shape)

    @property
    def result(self) -> int | None:
        """The winner (FIRST or SECOND), 0 for a draw, or None while the game goes on."""
        return int(np.sign(self.score)) if self.finished else None

    def play(self, move: int, *, check: bool = True) -> "Position":
        """`check=False` is for records made under other rules, such as play on after two passes."""
        game, move = self.game, int(move)
        if not 0 <= move < game.move_count:
            raise InputError(f"{game.title} has no move numbered {move}.")
        if check and move not in self.legal_moves:
            reason = "comes after the end of the game" if self.finished else "is not legal there"
            raise InputError(f"Move {len(self.moves) + 1}, {game.move_text(move)}, {reason}.")
        state = self.state.copy()
        _play(game.rules, state, self.player, move, self.keys)
        keys = _with_key(self.keys, state[: game.cells])
        return Position(game, state, -self.player, keys, (*self.moves, move), self)

    def with_player(self, player: int) -> "Position":
        """The same board and past, open for play with `player` to move, as GTP and SGF may demand."""
        state = self.state.copy()
        self.game.prepare(state, player, self.keys)
        return Position(self.game, state, player, self.keys, self.moves, self.previous)

    @functools.cached_property
    def _facts(self) -> tuple[list[int], float, np.ndarray]:
        moves, owners = np.empty(self.game.move_count, np.int16), np.empty(self.game.cells, np.int8)
        count, score = _examine(self.game.rules, self.state, self.player, moves, owners)
        return sorted(moves[:count].tolist()), float(score), owners


def _with_key(keys: np.ndarray, board: np.ndarray) -> np.ndarray:
    return np.append(keys, board @ CELL_KEYS[: len(board)])


@kernel
def _play(rules: Rules, state: np.ndarray, player: int, move: int, earlier: np.ndarray) -> None:
    rules.play(state, player, move, earlier)


@kernel
def _examine(
    rules: Rules, state: np.ndarray, player: int, moves: np.ndarray, owners: np.ndarray
) -> tuple[int, float]:
    rules.ownership(state, owners)
    count = 0 if rules.finished(state, player) else rules.legal_moves(state, player, moves)
    return count, rules.score(state)
