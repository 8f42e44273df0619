"""One metric of one run, kept ready to draw as it grows."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ...experiments.series import Series
from .growing import GrowingArray
from .smoothing import Smoother
from .thinning import Extremes, thin

Axis = Literal["step", "time"]
Points = tuple[np.ndarray, np.ndarray]


class Track:
    """Each update costs only what was added, so a long live series stays cheap."""

    def __init__(self, axis: Axis, higher_is_better: bool) -> None:
        self.axis = axis
        self.origin: float = 0
        """The moment from which a time axis counts."""
        self._higher_is_better = higher_is_better
        self._clear()

    def __len__(self) -> int:
        return len(self.values)

    def update(self, series: Series) -> None:
        """Take the series as it is now."""
        known = len(self)
        if known and (len(series) < known or series.times[known - 1] != self._times[-1]):
            known = 0
        steps, times, values = series.steps, series.times, series.values
        x = steps if self.axis == "step" else times
        unchecked = x[max(known - 1, 0) :]
        if (unchecked[1:] < unchecked[:-1]).any():
            order = np.argsort(x, kind="stable")
            steps, times, values, x, known = steps[order], times[order], values[order], x[order], 0
        if not known:
            self._clear()
        self.steps, self._times, self.values, self._x = steps, times, values, x

        new = values[known:]
        finite = np.isfinite(new)
        if not finite.all():
            self._broken.extend(known + np.flatnonzero(~finite))
            new = np.where(finite, new, np.nan)
            if self._finite is None:
                self._finite = GrowingArray()
                self._finite.extend(values[:known])
        if self._finite is not None:
            self._finite.extend(new)
        self._raw.update(values if self._finite is None else self._finite.values)
        if finite.any():
            self._consider_best(known, new)

    def x_at(self, index: int) -> float:
        return float(self._x[index] - self.origin)

    def nearest(self, x: float) -> int:
        """The index of the point closest to `x`."""
        after = int(self._first_from(np.array(x)))
        return min(max(after - 1, 0), min(after, len(self) - 1), key=lambda index: abs(self.x_at(index) - x))

    def index_of(self, step: int) -> int:
        """The last point at or before a step, or else the first."""
        return max(0, int(self.steps.searchsorted(step, "right")) - 1)

    def drawn_values(self, smoothing: float = 0.0) -> np.ndarray:
        """Every value as drawn: NaN where it is not finite."""
        return self._extremes(smoothing).values

    def lines(
        self, left: float, right: float, pixels: int, smoothings: Sequence[float] = ()
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The thinned places, and the heights there for each smoothing."""
        heights = [self._extremes(smoothing) for smoothing in smoothings]
        x, lines = thin(self._x, heights, left + self.origin, right + self.origin, pixels)
        return x - self.origin, lines

    @property
    def broken(self) -> np.ndarray:
        """Where the value is NaN or infinite."""
        return self._x[self._broken.values] - self.origin

    def sample(self, grid: np.ndarray, smoothing: float = 0.0) -> np.ndarray:
        """The line's height at each place in `grid`; NaN outside the series."""
        after = self._first_from(grid)
        near = np.unique(np.clip(np.concatenate([after - 1, after]), 0, len(self) - 1))
        heights = self.drawn_values(smoothing)[near]
        return np.interp(grid, self._x[near] - self.origin, heights, left=np.nan, right=np.nan)

    def _clear(self) -> None:
        self.steps = self._times = self.values = self._x = np.empty(0)
        self.best: int | None = None
        """The index of the best finite value."""
        self._broken = GrowingArray(np.int64)
        self._finite: GrowingArray | None = None
        self._raw = Extremes()
        self._smoother: Smoother | None = None
        self._smoothed = Extremes()

    def _first_from(self, x: np.ndarray) -> np.ndarray:
        return self._x.searchsorted(np.ceil(x).astype(np.int64) if self.axis == "step" else x + self.origin)

    def _extremes(self, smoothing: float) -> Extremes:
        if not smoothing:
            return self._raw
        if self._smoother is None or self._smoother.weight != smoothing:
            self._smoother, self._smoothed = Smoother(smoothing), Extremes()
        self._smoothed.update(self._smoother.update(self._raw.values))
        return self._smoothed

    def _consider_best(self, offset: int, new: np.ndarray) -> None:
        top = (np.fmax if self._higher_is_better else np.fmin).reduce(new)
        held = None if self.best is None else self.values[self.best]
        if held is None or (top > held if self._higher_is_better else top < held):
            self.best = offset + int((new == top).argmax())
