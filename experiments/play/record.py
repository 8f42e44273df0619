"""A game with its variations, as a tree of turns that a person walks through and adds to."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import count, product, takewhile
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ...engines.games.game import Position

_LINE_LENGTHS = {"connect4": 4, "gomoku": 5, "tictactoe": 3}


@dataclass(eq=False, repr=False)
class Turn:
    """A position in a record. A turn with no `move` is the start, or a board that was set up."""

    position: Position
    move: int | None = None
    parent: Turn | None = None
    number: int = 0
    """How many moves led here."""
    children: list[Turn] = field(default_factory=list)
    """The main line comes first."""
    comment: str = ""
    value: float | None = None
    """What a search made of this position, from the first player's side."""
    details: dict[str, str] = field(default_factory=dict)
    """On the first turn: the players, result and so on, as `SgfGame.details` has them."""

    def play(self, move: int) -> Turn:
        """The turn after a legal move, which starts a variation if the record goes on otherwise."""
        position = self.position.play(move)
        for child in self.children:
            if child.move == move and child.position.player == position.player:
                return child
        return self.add(position, move)

    def add(self, position: Position, move: int | None = None) -> Turn:
        child = Turn(position, move, self, self.number + (move is not None))
        self.children.append(child)
        return child

    def set_up(self, position: Position) -> Turn:
        """A turn with this board. A run of edits makes one turn, not one each."""
        if self.move is None and self.parent and not self.children:
            self.parent.children.remove(self)
            return self.parent.add(position)
        return self.add(position)

    def copy(self) -> Turn:
        """This turn in a copy of its whole record, which can be changed while the original stays."""
        first = self.past()[0]
        copies, uncopied = {first: replace(first, children=[])}, [first]
        for turn in uncopied:
            for child in turn.children:
                copies[child] = replace(child, parent=copies[turn], children=[])
                copies[turn].children.append(copies[child])
                uncopied.append(child)
        return copies[self]

    def past(self) -> list[Turn]:
        """The turns from the first to this one."""
        turns: list[Turn] = [self]
        while parent := turns[-1].parent:
            turns.append(parent)
        return turns[::-1]

    def line(self) -> list[Turn]:
        """The turns from the first, through this one, to the end of its main line."""
        turns = self.past()
        while turns[-1].children:
            turns.append(turns[-1].children[0])
        return turns

    def label(self) -> str:
        if self.move is None:
            return "Set up" if self.parent else "Start"
        game = self.position.game
        return f"{self.number}. {game.player_name(-self.position.player)} {game.move_text(self.move)}"


def record_of(position: Position) -> Turn:
    """The last turn of a record of how a position came about."""
    positions = [position]
    while previous := positions[-1].previous:
        positions.append(previous)
    turn = Turn(positions.pop())
    while positions:
        later = positions.pop()
        turn = turn.add(later, later.moves[-1])
    return turn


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
