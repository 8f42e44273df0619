"""Positions as the network sees them, and results as it is taught to value them.

Planes are uint8 (cells, planes), padded to a multiple of four. For AlphaGo Zero's planes the search's states
carry two more bytes a cell, whose bit k says whether each player held the cell k moves ago.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..games.game import Game, Position
from ..games.rules import FIRST, Rules, as_int
from ..jit import kernel
from .checkpoint import Design

HISTORY = 8


class Encoding(NamedTuple):
    cells: int
    state_size: int
    """With the history, if there is one."""
    history: bool
    planes: int
    """Padding included."""
    knowledge: bool
    score_weight: float
    score_scale: float


def padded_planes(count: int) -> int:
    return 4 * math.ceil(count / 4)


def score_scale(cells: int) -> float:
    """A lead that counts as large: 12 points on a 9x9 board."""
    return 4 / 3 * math.sqrt(cells)


def plane_names(game: Game, history: bool) -> tuple[str, ...]:
    if not history:
        return ("own pieces", "the opponent's pieces", "ones", *game.feature_names)
    ages = ["now", *(f"{age} moves ago" for age in range(1, HISTORY))]
    boards = [f"{whose} pieces {age}" for age in ages for whose in ("own", "the opponent's")]
    return (*boards, *(f"{player} to move" for player in game.players))


def require_fit(game: Game, design: Design) -> None:
    """Refuse a network that was made for another board, or before the game's features changed."""
    if (game.rows, game.columns, game.move_count) != (design.rows, design.columns, len(design.moves)):
        raise InputError(
            f"This network plays {design.title} on a {design.columns}x{design.rows} board, "
            f"not {game.title} on {game.columns}x{game.rows}."
        )
    if len(plane_names(game, design.history)) != len(design.planes):
        raise InputError(f"The features of {game.title} have changed since this network was trained.")


def encoding_of(game: Game, design: Design) -> Encoding:
    # Kernels do not check their indices.
    require_fit(game, design)
    return Encoding(
        game.cells,
        game.state_size + 2 * game.cells * design.history,
        design.history,
        padded_planes(len(design.planes)),
        design.game_knowledge,
        float(design.score_weight),
        score_scale(game.cells),
    )


def search_state(position: Position, encoding: Encoding) -> np.ndarray:
    if not encoding.history:
        return position.state
    bits = np.zeros((2, encoding.cells), np.uint8)
    past: Position | None = position
    for age in range(HISTORY):
        if past is not None:
            bits |= (past.board.ravel() == [[FIRST], [-FIRST]]).astype(np.uint8) << age
            past = past.previous
    return np.concatenate([position.state, bits.ravel().view(np.int8)])


def encode_states(game: Game, encoding: Encoding, states: np.ndarray, players: np.ndarray) -> np.ndarray:
    planes = np.zeros((len(states), encoding.cells, encoding.planes), np.uint8)
    _write_many(game.rules, encoding, states, players, planes)
    return planes


def encode_positions(positions: Sequence[Position], design: Design) -> np.ndarray:
    """The planes as the search holds them."""
    game = positions[0].game
    encoding = encoding_of(game, design)
    states = np.array([search_state(position, encoding) for position in positions])
    return encode_states(
        game, encoding, states, np.array([position.player for position in positions], np.int8)
    )


def input_planes(positions: Sequence[Position], design: Design) -> np.ndarray:
    """float32 (positions, planes, rows, columns): the input of the torch module and of its exports."""
    planes = encode_positions(positions, design)[..., : len(design.planes)].transpose(0, 2, 1)
    return np.ascontiguousarray(planes, np.float32).reshape(len(positions), -1, design.rows, design.columns)


@kernel
def utility(score: float, encoding: Encoding) -> float:
    """What ending with this lead is worth, in [-1, 1]. A draw is 0."""
    margin = score / (abs(score) + encoding.score_scale)
    return (1 - encoding.score_weight) * ((score > 0) - (score < 0)) + encoding.score_weight * margin


@kernel(_nrt=False)
def copy_state(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@kernel(_nrt=False)
def remember_board(encoding: Encoding, state: np.ndarray) -> None:
    """Bring the history up to date after a move."""
    if encoding.history:
        bits = state[encoding.state_size - 2 * encoding.cells :]
        for cell in range(encoding.cells):
            bits[cell] = bits[cell] << 1 | (state[cell] == FIRST)
            bits[encoding.cells + cell] = bits[encoding.cells + cell] << 1 | (state[cell] == -FIRST)


@kernel(_nrt=False)
def write_boards(encoding: Encoding, state: np.ndarray, player: int, planes: np.ndarray) -> None:
    """Write the planes that all games share. Without history, `rules.features` writes the rest."""
    cells = encoding.cells
    if encoding.history:
        own = encoding.state_size - cells * (1 + (player == FIRST))
        other = encoding.state_size - cells * (1 + (player != FIRST))
        for cell in range(cells):
            for age in range(HISTORY):
                planes[cell, 2 * age] = state[own + cell] >> age & 1
                planes[cell, 2 * age + 1] = state[other + cell] >> age & 1
            planes[cell, 2 * HISTORY] = player == FIRST
            planes[cell, 2 * HISTORY + 1] = player != FIRST
    else:
        flat = planes.flat
        for index in range(planes.size):
            flat[index] = 0
        for cell in range(cells):
            planes[cell, 0] = state[cell] == player
            planes[cell, 1] = state[cell] == -player
            planes[cell, 2] = 1


@kernel(_nrt=False)
def _write_many(
    rules: Rules, encoding: Encoding, states: np.ndarray, players: np.ndarray, planes: np.ndarray
) -> None:
    for index in range(len(states)):
        player = as_int(players[index])
        write_boards(encoding, states[index], player, planes[index])
        if not encoding.history:
            rules.features(states[index], player, planes[index])
