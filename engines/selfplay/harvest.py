"""What the trainer needs of whatever carries games up from actors and weights down to them."""

from dataclasses import dataclass, field
from typing import Protocol

from .checkpoint import Checkpoint
from .records import Games


@dataclass
class Harvest:
    """What the actors have done since they were last asked."""

    games: list[Games] = field(default_factory=list)
    simulations: int = 0
    evaluations: int = 0
    dropped: int = 0
    """Games thrown away because the backlog was full."""


class Actors(Protocol):
    @property
    def count(self) -> int: ...

    def publish(self, checkpoint: Checkpoint, resign_below: float) -> None: ...

    def collect(self, patience: float) -> Harvest:
        """Wait up to `patience` seconds if there are no games yet."""
        ...
