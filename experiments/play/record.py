"""A game with its variations, as a tree of turns that a person walks through and adds to."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ...engines.games.game import Position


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
    """The result that a search expected here, from -1 to 1, from the first player's side."""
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
