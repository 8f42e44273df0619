"""A network at one step of training, as plain arrays. Reading one needs neither torch nor numba."""

import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from ..errors import InputError
from ..files import write_whole
from ..games.registry import make_game

if TYPE_CHECKING:
    from ..games.game import Game

VERSION = 1
HEADER_KEY = "sapwood.network"
HIDDEN = 64
"""The width of the value head's hidden layer."""
POOLING_GAIN = 4.0
"""Means over a board vary less than single cells do, so pooled heads scale them up."""


class Design(msgspec.Struct, frozen=True, kw_only=True):
    """What a network is for and how it is built. It describes the game without loading it."""

    game: str
    board_size: int | None
    komi: float | None
    title: str
    rows: Annotated[int, msgspec.Meta(ge=1, le=1024)]
    columns: Annotated[int, msgspec.Meta(ge=1, le=1024)]
    moves: tuple[str, ...]
    """The name of each policy output."""
    planes: tuple[str, ...]
    """The meaning of each input plane. Row 0 of a plane is the top of the board."""
    history: bool
    """Whether the planes are AlphaGo Zero's 18."""
    blocks: Annotated[int, msgspec.Meta(ge=1, le=40)]
    channels: Annotated[int, msgspec.Meta(ge=16, le=512, multiple_of=16)]
    head: Literal["dense", "pooled"]
    counts_points: bool
    """Whether the score and ownership outputs were trained."""
    game_knowledge: bool
    score_weight: float
    exploration: float

    def __post_init__(self) -> None:
        if self.head == "pooled" and len(self.moves) - self.cells not in (0, 1):
            raise ValueError("A pooled head needs a move for each cell.")

    @property
    def cells(self) -> int:
        return self.rows * self.columns

    @property
    def head_channels(self) -> int:
        return 4 if self.head == "dense" else 16

    @property
    def convolutions(self) -> list[str]:
        """The layers' names in the order they run."""
        return ["stem", *(f"tower.{index}" for index in range(2 * self.blocks)), "head"]

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each array that a checkpoint must hold."""
        width, narrow = self.channels, self.head_channels
        kernels = [(width, len(self.planes), 3, 3), *[(width, width, 3, 3)] * 2 * self.blocks]
        shapes: dict[str, tuple[int, ...]] = {"ranges": (len(kernels),)}
        for name, shape in zip(self.convolutions, [*kernels, (narrow, width, 1, 1)], strict=True):
            shapes[f"{name}.convolution.weight"] = shape
            for part in ("weight", "bias", "running_mean", "running_var"):
                shapes[f"{name}.norm.{part}"] = shape[:1]
        inputs = narrow * self.cells if self.head == "dense" else narrow
        layers = {"cell": (2, narrow), "hidden": (HIDDEN, inputs), "summary": (3, HIDDEN)}
        if self.head == "dense":
            layers["policy"] = (len(self.moves), inputs)
        for name, shape in layers.items():
            shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
        return shapes

    def make_game(self) -> "Game":
        """This imports the module of a user's own game, so call it only for a network that is trusted."""
        game = make_game(self.game, self.board_size, self.komi)
        if (game.rows, game.columns, game.move_count) != (self.rows, self.columns, len(self.moves)):
            raise InputError(
                f"The board or moves of {self.game} have changed since this network was trained."
            )
        return game


class _Header(msgspec.Struct):
    design: Design
    step: int
    seconds: float
    crc32: int


@dataclass(frozen=True, eq=False)
class Checkpoint:
    design: Design
    step: int
    seconds: float
    """Training time up to this step."""
    weights: dict[str, np.ndarray] = field(repr=False)
    """The torch module's float32 state. `ranges` has each layer's largest activation, for quantising."""

    def to_bytes(self) -> bytes:
        header = msgspec.json.encode(_Header(self.design, self.step, self.seconds, _checksum(self.weights)))
        return safetensors.numpy.save(self.weights, {HEADER_KEY: header.decode(), "version": str(VERSION)})


def parse_checkpoint(content: bytes) -> Checkpoint:
    try:
        length = int.from_bytes(content[:8], "little")
        metadata = msgspec.json.decode(content[8 : 8 + length])["__metadata__"]
        newer = int(metadata["version"]) > VERSION
        if not newer:
            header = msgspec.json.decode(metadata[HEADER_KEY], type=_Header)
            weights = safetensors.numpy.load(content)
            found = {name: array.shape for name, array in weights.items() if array.dtype == np.float32}
            if found == header.design.shapes and _checksum(weights) == header.crc32:
                return Checkpoint(header.design, header.step, header.seconds, weights)
    except (msgspec.DecodeError, safetensors.SafetensorError, KeyError, TypeError, ValueError):
        newer = False
    if newer:
        raise InputError("a newer version of Sapwood wrote it. Upgrade Sapwood.")
    raise InputError("it is damaged, or is not a Sapwood network.")


def read_checkpoint(path: str | os.PathLike[str]) -> Checkpoint:
    """Read a network file. This runs no code that the file names."""
    try:
        return parse_checkpoint(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def write_checkpoint(checkpoint: Checkpoint, path: str | os.PathLike[str]) -> None:
    write_whole(Path(path), checkpoint.to_bytes())


def _checksum(weights: dict[str, np.ndarray]) -> int:
    checksum = 0
    for name in sorted(weights):
        checksum = zlib.crc32(weights[name].tobytes(), checksum)
    return checksum
