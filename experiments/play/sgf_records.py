"""Between SGF files and records that can be replayed and analysed."""

from pathlib import Path

import numpy as np
from sgfmill.boards import Board

from ...engines.errors import InputError
from ...engines.games.game import COLUMN_LETTERS, Position
from ...engines.games.go import Go
from ...engines.games.sgf import SgfGame, SgfNode, read_sgf, write_sgf
from .positions import open_to
from .record import Turn

MOST_MOVES = 2000
MOST_TURNS = 100_000


def open_record(path: Path, usual_komi: float | None = None) -> Turn:
    """The first turn of a Go record, at whatever size it has. `usual_komi` is for one that names none."""
    source = read_sgf(path)
    if not 2 <= source.size <= len(COLUMN_LETTERS):
        raise InputError(f"{path.name} is {source.size}×{source.size}. Boards run from 2 to 25 lines.")
    game = any_go(source.size, usual_komi if source.komi is None else source.komi)
    first = Turn(game.start(), details=source.details)
    unread, count = [(source.root, first)], 0
    while unread:
        node, turn = unread.pop()
        turn = _apply(node, turn)
        unread.extend((child, turn) for child in reversed(node.children))
        count += 1
        if turn.number > MOST_MOVES or count > MOST_TURNS:
            raise InputError(
                f"{path.name} has over {MOST_MOVES:,} moves in a line or {MOST_TURNS:,} in all. "
                "Save the part that you want in a file of its own."
            )
    return first


def any_go(size: int, komi: float | None) -> Go:
    """Records come in sizes that `make_game` does not offer for training."""
    game = Go(size) if komi is None else Go(size, komi)
    game.name = "go"
    return game


def _apply(node: SgfNode, turn: Turn) -> Turn:
    game = turn.position.game
    if node.stones or (not node.mover and turn.parent is None and not turn.children):
        board = turn.position.board.copy()
        for cell, stone in node.stones.items():
            board[cell] = stone
        position = game.setup(board, _next_player(node, board))
        if turn.number == 0 and not turn.children and not turn.position.board.any():
            turn.position = position
        else:
            turn = turn.add(position)
    if node.mover:
        move = game.cells if node.cell is None else game.cell_move(*node.cell)
        turn = turn.add(_recorded_move(turn.position, node.mover, move), move)
    turn.comment = "\n".join(filter(None, [turn.comment, node.comment]))
    return turn


def _next_player(node: SgfNode, board: np.ndarray) -> int:
    """Few records say whose turn it is after a set-up. The next move shows it, or else a handicap does."""
    while not (node.mover or node.to_move) and node.children:
        node = node.children[0]
    return node.mover or node.to_move or (-1 if board.max() == 1 and board.min() == 0 else 1)


def _recorded_move(position: Position, mover: int, move: int) -> Position:
    position = open_to(position, mover)
    if move in position.legal_moves:
        return position.play(move)
    # SGF carries out any move, as other rules allow suicide and repeated boards.
    game, board = position.game, Board(position.game.rows)
    board.board = [[{1: "b", -1: "w"}.get(stone) for stone in row] for row in position.board.tolist()]
    row, column = divmod(move, game.columns)
    board.board[row][column] = None
    board.play(row, column, "b" if mover == 1 else "w")
    return game.setup(np.array([[(s == "b") - (s == "w") for s in row] for row in board.board]), -mover)


def save_record(turn: Turn, path: Path) -> None:
    """Write the whole record that a turn belongs to, with its variations."""
    first = turn.past()[0]
    game = first.position.game
    root = _node(first)
    unwritten = [(first, root)]
    while unwritten:
        turn, node = unwritten.pop()
        node.children = [_node(child) for child in turn.children]
        unwritten.extend(zip(turn.children, node.children, strict=True))
    write_sgf(SgfGame(game.rows, game.komi, root, {"rules": "Tromp-Taylor", **first.details}), path)


def _node(turn: Turn) -> SgfNode:
    position, node = turn.position, SgfNode(comment=turn.comment)
    if turn.move is not None:
        node.mover, node.cell = -position.player, position.game.move_cell(position, turn.move)
    else:
        changed = np.argwhere(position.board != (turn.parent.position.board if turn.parent else 0))
        node.stones = {(row, column): int(position.board[row, column]) for row, column in changed.tolist()}
        node.to_move = position.player if node.stones or turn.parent or position.player != 1 else 0
    return node
