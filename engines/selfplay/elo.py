"""Elo ratings with intervals, from the results of matches."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_ELO_PER_LOGIT = 400 / math.log(10)
_Z = 1.96
"""Intervals are at 95%."""


class Match(NamedTuple):
    player: int
    opponent: int
    points: float
    """The player's: 1 for a win and a half for a draw."""
    games: int


class Rating(NamedTuple):
    elo: float
    low: float
    high: float


def ratings(matches: Sequence[Match], anchor: int) -> dict[int, Rating]:
    """The Bradley-Terry fit of all the matches, with the anchor at 0.

    Each match gains one drawn game, which keeps a clean sweep finite. The intervals treat draws as half a win
    and half a loss, so they are a little wide where draws are common.
    """
    names = list(dict.fromkeys([anchor, *(name for match in matches for name in match[:2])]))
    places = {name: place for place, name in enumerate(names)}
    signs = np.zeros((len(matches), len(names)))
    for row, match in enumerate(matches):
        signs[row, places[match.player]], signs[row, places[match.opponent]] = 1, -1
    signs = signs[:, 1:]
    points = np.array([match.points + 0.5 for match in matches])
    games = np.array([match.games + 1 for match in matches])
    strengths = np.zeros(len(names) - 1)
    # A trace of a prior keeps players with no path to the anchor solvable.
    curvature = ridge = 1e-6 * np.eye(len(strengths))
    for _ in range(100):
        expected = 1 / (1 + np.exp(-signs @ strengths))
        curvature = signs.T * (games * expected * (1 - expected)) @ signs + ridge
        change = np.linalg.solve(curvature, signs.T @ (points - games * expected) - ridge @ strengths)
        # Newton's method overshoots where a match is lopsided, so no match's odds move far at once.
        strengths += change / max(1.0, np.abs(signs @ change).max(initial=0))
        if np.abs(change).max(initial=0) < 1e-6:
            break
    elos = np.r_[0, strengths] * _ELO_PER_LOGIT
    margins = np.r_[0, _Z * np.sqrt(np.diag(np.linalg.inv(curvature)))] * _ELO_PER_LOGIT
    return {
        name: Rating(float(elo), float(elo - margin), float(elo + margin))
        for name, elo, margin in zip(names, elos, margins, strict=True)
    }


def match_rating(points: float, games: int) -> Rating:
    """How much stronger one match says that a player is than its opponent."""
    return ratings([Match(1, 0, points, games)], anchor=0)[1]
