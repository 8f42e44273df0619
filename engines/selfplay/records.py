"""Games as columns of arrays: what actors send, the learner keeps and the browser reads."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import safetensors
import safetensors.numpy

from ..errors import InputError

VERSION = 1
ITSELF, RANDOM, ROLLOUTS = -1, -2, -3
"""Opponents that are not checkpoints. A checkpoint goes by its step."""
PLAYED_OUT, RESIGNED, CUT_SHORT, UNFINISHED = range(4)
"""Endings. A game that is cut short reached `max_moves`, and was scored as it stood."""
NEVER_RESIGN = -2.0
"""A threshold for resigning that no value falls below."""

_GAME_COLUMNS = {
    "lengths": np.int32,
    "openings": np.int32,
    "scores": np.float32,
    "endings": np.int8,
    "steps": np.int32,
    "opponents": np.int32,
    "colours": np.int8,
    "played_on": np.bool_,
    "numbers": np.int64,
}
_MOVE_COLUMNS = {"moves": np.int16, "values": np.float32, "policies": np.uint8}


def opponent_name(opponent: int) -> str:
    names = {ITSELF: "itself", RANDOM: "random moves", ROLLOUTS: "rollouts"}
    return names.get(opponent, f"step {opponent}")


@dataclass(frozen=True, eq=False)
class Games:
    """The first nine columns have a row for each game, and the last three one for each move, game by game."""

    lengths: np.ndarray
    openings: np.ndarray
    """How many of its first moves were random."""
    scores: np.ndarray
    """The first player's lead, whose sign is the result. 1 or -1 after a resignation."""
    endings: np.ndarray
    steps: np.ndarray
    """The checkpoint that played it (that finished it, in self-play)."""
    opponents: np.ndarray
    """ITSELF in self-play. Otherwise it is an arena game."""
    colours: np.ndarray
    """The side that `steps` played in an arena game: FIRST or SECOND."""
    played_on: np.ndarray
    """Whether resigning was off."""
    numbers: np.ndarray
    """Given when a game is stored, and never changed or used again."""
    moves: np.ndarray
    values: np.ndarray
    """The search's value of the position before the move, for the FIRST player. NaN where there was none."""
    policies: np.ndarray
    """uint8 (moves, move count): search's policy, scaled so that its peak is 255. Stored games have no columns."""

    @classmethod
    def of(cls, **columns: object) -> "Games":
        """From lists or arrays. One number fills its column, and a column left out is zeros."""
        games = len(np.asarray(columns.get("lengths", ())))
        moves = len(np.asarray(columns.get("moves", ())))
        given = {"opponents": ITSELF, "moves": (), "values": (), "policies": np.zeros((moves, 0))} | columns
        return cls(
            **{name: np.full(games, given.get(name, 0), kind) for name, kind in _GAME_COLUMNS.items()},
            **{name: np.ascontiguousarray(given[name], kind) for name, kind in _MOVE_COLUMNS.items()},
        )

    @classmethod
    def join(cls, parts: Sequence["Games"]) -> "Games":
        parts = [part for part in parts if len(part)] or [cls.of()]
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each game's moves begin."""
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def span(self, index: int) -> slice:
        """One game's rows of `moves` and `values`."""
        return slice(self.starts[index], self.starts[index] + self.lengths[index])

    def take(self, chosen: np.ndarray) -> "Games":
        """The games picked out by a mask."""
        rows = np.repeat(chosen, self.lengths)
        return Games(
            **{name: array[rows if name in _MOVE_COLUMNS else chosen] for name, array in self.columns.items()}
        )

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save(self.columns | {"version": np.array([VERSION])})

    @classmethod
    def from_bytes(cls, content: bytes) -> "Games":
        try:
            columns = safetensors.numpy.load(content)
            version = columns.pop("version").item()
            games = cls.of(**columns) if version <= VERSION else None
        except (safetensors.SafetensorError, KeyError, ValueError, TypeError) as error:
            raise InputError(f"The games are damaged: {error}") from error
        if games is None:
            raise InputError("A newer version of Sapwood wrote these games. Upgrade Sapwood.")
        sizes = {len(games.moves), len(games.values), len(games.policies), int(games.lengths.sum())}
        if len(sizes) > 1 or (games.lengths < 0).any():
            raise InputError("The games are damaged: their lengths do not add up.")
        return games
