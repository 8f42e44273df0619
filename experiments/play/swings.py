"""The moves of a game after which its value changed most."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from .record import Turn

_LEAST_SWING = 0.2


@dataclass(frozen=True)
class Swing:
    turn: Turn
    """The turn after the move."""
    change: float
    """Since the last turn that has a value, from the first player's side."""


def biggest_swings(line: Sequence[Turn], most: int = 3) -> list[Swing]:
    judged = [(turn, turn.value) for turn in line if turn.value is not None]
    swings = [
        Swing(turn, after - before)
        for (_, before), (turn, after) in pairwise(judged)
        if turn.move is not None
    ]
    swings.sort(key=lambda swing: -abs(swing.change))
    return [swing for swing in swings[:most] if abs(swing.change) >= _LEAST_SWING]
