"""Thinning a long series for drawing, so that every pixel column keeps its lowest and highest value."""

import numpy as np

from .growing import GrowingArray

_BLOCK = 64
"""Points whose extremes are stored as one. A frame then reads a sixty-fourth of a long series."""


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
        starts, stops = edges[:-1], edges[1:]
        if edges[-1] - edges[0] < 2 * _BLOCK * len(starts):
            stretch = self.values[: edges[-1]]
            return np.fmin.reduceat(stretch, starts), np.fmax.reduceat(stretch, starts)
        # Each stretch is a ragged head, whole blocks and a ragged tail, any of which may be empty.
        first, last = -(-starts // _BLOCK), stops // _BLOCK
        head_stops = np.minimum(first * _BLOCK, stops)
        tail_starts = np.maximum(last * _BLOCK, head_stops)

        def reduce(pick: np.ufunc, blocks: GrowingArray) -> np.ndarray:
            heads = _reduce_each(pick, self.values, starts, head_stops)
            tails = _reduce_each(pick, self.values, tail_starts, stops)
            return pick(pick(heads, tails), _reduce_each(pick, blocks.values, first, last))

        return reduce(np.fmin, self._lows), reduce(np.fmax, self._highs)


def _reduce_each(pick: np.ufunc, values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Reduce each of some rising, disjoint stretches without reading what lies between them. NaN if empty."""
    reduced = np.full(len(starts), np.nan)
    # reduceat takes one element, not a stretch, where an index falls: so walk the stretches backwards.
    filled = np.flatnonzero(stops > starts)[::-1]
    if len(filled):
        last, others = filled[0], filled[1:]
        reduced[last] = pick.reduce(values[starts[last] : stops[last]])
        if len(others):
            bounds = np.column_stack([starts[others], stops[others]]).ravel()
            reduced[others] = pick.reduceat(values[: bounds[1] + 1], np.append(bounds, bounds[1]))[:-1:2]
    return reduced


def thin(
    x: np.ndarray, extremes: Extremes, left: float, right: float, pixels: int
) -> tuple[np.ndarray, np.ndarray]:
    """A line that looks like the series between `left` and `right`, with at most about two points a pixel.

    `x` never falls. One point beyond each side is included, so that the line reaches the chart's edges.
    A column with nothing but NaN stays NaN, to be drawn as a gap.
    """
    values = extremes.values
    marks = np.linspace(left, right, pixels + 1)
    # Marks of the series' own type spare numpy from converting the whole series.
    edges = np.searchsorted(x, np.ceil(marks).astype(x.dtype) if x.dtype.kind == "i" else marks)
    start, stop = max(edges[0] - 1, 0), min(edges[-1] + 1, len(x))
    if stop - start <= 2 * pixels:
        return x[start:stop].astype(np.float64), values[start:stop].astype(np.float64)
    edges = np.unique(np.concatenate([[start], edges, [stop]]))
    lows, highs = extremes.between(edges)
    firsts, lasts = edges[:-1], edges[1:] - 1
    falling = values[firsts] > values[lasts]
    thinned_x = np.column_stack([x[firsts], x[lasts]]).ravel().astype(np.float64)
    return thinned_x, np.column_stack(
        [np.where(falling, highs, lows), np.where(falling, lows, highs)]
    ).ravel()
