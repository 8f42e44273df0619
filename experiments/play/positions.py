"""A position as people edit and read it."""

from __future__ import annotations

from itertools import count, product, takewhile
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ...engines.games.game import Position

_LINE_LENGTHS = {"connect4": 4, "gomoku": 5, "tictactoe": 3}


def open_to(position: Position, player: int) -> Position:
    """GTP and SGF let either colour move at any time, even after two passes."""
    return position if position.player == player and not position.finished else position.with_player(player)


def edited(position: Position, cell: tuple[int, int], stone: int) -> Position:
    """The position with a stone put on a cell, or taken off it if it is there already."""
    game, board = position.game, position.board.copy()
    if game.look == "drop":
        # Nothing may float, so an edit acts on the top of the column.
        landing = game.move_cell(position, game.cell_move(*cell)) or cell
        if board[cell] == 0:
            cell = landing
        elif board[cell] == stone:
            board[: cell[0], cell[1]] = 0
    board[cell] = 0 if board[cell] == stone else stone
    return game.setup(board, position.player)


def refusal_text(position: Position, move: int) -> str:
    """Why a move is not legal, as far as can be told."""
    game = position.game
    cell, name = game.move_cell(position, move), game.move_text(move)
    if cell and position.board[cell]:
        return f"Column {name} is full." if game.look == "drop" else f"{name} is taken."
    if cell and game.name == "go":
        # With no past there is no ko, which leaves suicide.
        repeats = move in game.setup(position.board, position.player).legal_moves
        return f"{name} would repeat an earlier board (ko)." if repeats else f"{name} would be suicide."
    return f"{name} is not legal here." if cell else "You cannot pass while you have a move."


def result_text(position: Position) -> str:
    """Who won a game that ends here, and by how much where points are counted."""
    game, score = position.game, position.score
    if score == 0:
        return "Draw"
    winner = game.player_name(1 if score > 0 else -1)
    return f"{winner} wins by {abs(score):g}" if game.counts_points else f"{winner} wins"


def winning_line(position: Position) -> list[tuple[int, int]]:
    """The cells of the line that won a finished game, in the built-in games that are won by one."""
    game, winner = position.game, position.result
    if not winner or game.name not in _LINE_LENGTHS:
        return []
    stones = {(row, column) for row, column in np.argwhere(position.board == winner).tolist()}
    for (row, column), (down, across) in product(sorted(stones), ((0, 1), (1, 0), (1, 1), (1, -1))):
        line = list(
            takewhile(stones.__contains__, zip(count(row, down), count(column, across), strict=False))
        )
        if len(line) >= _LINE_LENGTHS[game.name]:
            return line
    return []


def board_text(position: Position) -> str:
    """The board for a terminal: X for the first player and O for the second."""
    game = position.game
    lines = ["   " + " ".join(game.column_label(column) for column in range(game.columns))]
    for row, stones in enumerate(position.board.tolist()):
        lines.append(f"{game.row_label(row):>2} " + " ".join(".XO"[stone] for stone in stones))
    return "\n".join(lines)


def result_code(lead: float) -> str:
    """The first player's lead as SGF and GTP write it."""
    return f"{'B' if lead > 0 else 'W'}+{abs(lead):g}" if lead else "0"
