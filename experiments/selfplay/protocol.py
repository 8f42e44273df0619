"""What an actor's DEALER and the learner's ROUTER say: a report goes up, and orders come back."""

import msgspec

from ...engines.selfplay.records import NEVER_RESIGN


class Report(msgspec.Struct):
    version: int = -1
    """That of the weights which the actor holds."""
    simulations: int = 0
    evaluations: int = 0
    games: list[bytes] = []
    featured: bytes = b""
    """A game in progress, to watch."""
    mistake: str = ""
    """An error that the user can put right. Replacing the actor would not help."""


class Orders(msgspec.Struct):
    duty: float = 0.0
    """The share of the time to play: 0 to idle."""
    version: int = -1
    weights: bytes = b""
    """A checkpoint, sent only when the actor's version is out of date."""
    resign_below: float = NEVER_RESIGN
    gpu: bool = False
    """Whether to play on a GPU if there is one. If not, actors need not import torch to look."""
    seed: tuple[int, ...] = ()
    leave: bool = False
