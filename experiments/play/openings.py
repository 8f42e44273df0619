"""How a run's openings change over training."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...engines.selfplay.records import ITSELF, Games
from .report import Moves

if TYPE_CHECKING:
    from ...engines.games.game import Game

_PERIODS = 24
_GAMES_A_PERIOD = 30


@dataclass(frozen=True)
class Openings:
    """The most played openings, with those that mirror each other counted as one."""

    lines: list[Moves]
    steps: np.ndarray
    """The mean step of each period of training. Periods have equal numbers of games."""
    shares: np.ndarray
    """(lines, periods), from 0 to 1."""
    counts: np.ndarray
    games: int
    """How many were counted: self-play games whose first moves were not random."""


def popular_openings(games: Games, game: Game, depth: int, most: int = 6) -> Openings:
    rows = np.flatnonzero((games.opponents == ITSELF) & (games.openings == 0) & (games.lengths >= depth))
    rows = rows[np.argsort(games.steps[rows], kind="stable")]
    if not len(rows):
        return Openings([], np.zeros(0), np.zeros((0, 0)), np.zeros(0), 0)
    (cell_maps, move_maps), start = game.symmetries, game.opening_board().ravel()
    move_maps = move_maps[(start[cell_maps] == start).all(axis=1)]
    turned = move_maps[:, games.moves[games.starts[rows, None] + np.arange(depth)]]
    shape = (game.move_count,) * depth
    codes = np.ravel_multi_index(tuple(np.moveaxis(turned, 2, 0)), shape).min(axis=0)
    kinds, counts = np.unique(codes, return_counts=True)
    periods = np.array_split(np.arange(len(rows)), max(1, min(_PERIODS, len(rows) // _GAMES_A_PERIOD)))
    # What the network plays now matters as much as what it played all along.
    recent = np.bincount(np.searchsorted(kinds, codes[periods[-1]]), minlength=len(kinds))
    chosen = np.argsort(-(counts / len(rows) + recent / len(periods[-1])), kind="stable")[:most]
    return Openings(
        [tuple(map(int, np.unravel_index(kind, shape))) for kind in kinds[chosen]],
        np.array([games.steps[rows[period]].mean() for period in periods]),
        np.array([[np.mean(codes[period] == kind) for period in periods] for kind in kinds[chosen]]),
        counts[chosen],
        len(rows),
    )
