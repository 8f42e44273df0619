"""Thinning a long series for drawing, so that every pixel column keeps its lowest and highest value."""

from collections.abc import Sequence

import numpy as np

from .growing import GrowingArray

_BLOCK = 32
"""Points whose extremes are stored as one. A frame then reads a small part of a long series."""


class Extremes:
    """The least and greatest value of any stretch of a growing series. NaN is skipped."""

    def __init__(self) -> None:
        self.values = np.empty(0)
        self._lows, self._highs = GrowingArray(), GrowingArray()

    def update(self, values: np.ndarray) -> None:
        """Take the series as it is now, which must begin with what it was before."""
        self.values = values
        start, stop = len(self._lows) * _BLOCK, len(values) // _BLOCK * _BLOCK
        if stop > start:
            blocks = values[start:stop].reshape(-1, _BLOCK)
            self._lows.extend(np.fmin.reduce(blocks, axis=1))
            self._highs.extend(np.fmax.reduce(blocks, axis=1))

    def between(self, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lows and highs of `values[edges[i]:edges[i + 1]]`, for strictly rising edges."""
        starts = edges[:-1]
        if edges[-1] - edges[0] < 2 * _BLOCK * len(starts):
            stretch = self.values[: edges[-1]]
            return np.fmin.reduceat(stretch, starts), np.fmax.reduceat(stretch, starts)
        # A block that an edge cuts is read point by point, and every other by its stored extremes.
        holders = edges // _BLOCK
        is_new = np.diff(holders, prepend=-1) > 0
        cut, whole = holders[is_new], len(self._lows)
        blocks = self.values[: whole * _BLOCK].reshape(-1, _BLOCK)
        points = np.append(blocks[cut[cut < whole]], self.values[whole * _BLOCK :])
        places = (np.cumsum(is_new) - 1) * _BLOCK + edges % _BLOCK

        def reduce(pick: np.ufunc, stored: GrowingArray) -> np.ndarray:
            uncut = np.append(stored.values[cut[0] : cut[-1]], np.nan)
            uncut[cut - cut[0]] = np.nan
            return pick(
                pick.reduceat(points[: places[-1]], places[:-1]), pick.reduceat(uncut, holders[:-1] - cut[0])
            )

        return reduce(np.fmin, self._lows), reduce(np.fmax, self._highs)


def thin(
    x: np.ndarray, heights: Sequence[Extremes], left: float, right: float, pixels: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Lines that look like each of `heights` between `left` and `right`, with about two points a pixel at most.

    `x` never falls. One point beyond each side is included, so that a line reaches the chart's edges.
    A column with nothing but NaN stays NaN, to be drawn as a gap.
    """
    marks = np.linspace(left, right, pixels + 1)
    # Marks of the series' own type spare numpy from converting the whole series.
    edges = x.searchsorted(np.ceil(marks).astype(x.dtype) if x.dtype.kind == "i" else marks)
    start, stop = max(edges[0] - 1, 0), min(edges[-1] + 1, len(x))
    if stop - start <= 2 * pixels:
        return x[start:stop].astype(np.float64), [np.array(each.values[start:stop]) for each in heights]
    edges = np.concatenate([[start], edges, [stop]])
    edges = edges[np.diff(edges, prepend=-1) > 0]
    ends = np.column_stack([edges[:-1], edges[1:] - 1])
    lines = []
    for each in heights:
        pairs = np.column_stack(each.between(edges))
        falling = np.greater(*each.values[ends].T)
        pairs[falling] = pairs[falling, ::-1]
        lines.append(pairs.ravel())
    return x[ends.ravel()].astype(np.float64), lines
