"""What a chart draws, worked out without Qt: lines, bands, markers and the range that holds them."""

from dataclasses import dataclass, field

import numpy as np

from .track import Axis, Points, Track


@dataclass(frozen=True)
class Options:
    axis: Axis = "step"
    log: bool = False
    smoothing: float = 0.0


@dataclass(frozen=True)
class Reading:
    x: float
    step: int
    value: float
    drawn: float
    """The height of the line there, which smoothing moves away from the value."""
    spread: float = 0.0


@dataclass(eq=False)
class Line:
    """One metric of a run, or with several tracks the mean and band over folds or runs."""

    run_name: str
    metric: str
    split: str
    colour: int
    """An index into the theme's series."""
    tracks: list[Track]
    dashes: tuple[float, ...] = ()
    best_of: Track | None = None
    """The track whose best point is marked."""
    bounds: list[Track] = field(default_factory=list)
    """The low and high ends of an interval that the run logged."""
    ghost: bool = False
    """A fork's parent, drawn faintly for reference."""
    root: tuple[Track, int] | None = None
    """For a fork, the parent's track and the step at which it branches off."""

    @property
    def span(self) -> tuple[float, float]:
        return min(track.x_at(0) for track in self.tracks), max(track.x_at(-1) for track in self.tracks)

    def reading(self, x: float, options: Options) -> Reading:
        """The point nearest to `x`."""
        track, index = min(
            ((track, track.nearest(x)) for track in self.tracks),
            key=lambda pair: abs(pair[0].x_at(pair[1]) - x),
        )
        place, step = track.x_at(index), int(track.steps[index])
        if len(self.tracks) == 1:
            return Reading(
                place, step, float(track.values[index]), float(track.drawn_values(options.smoothing)[index])
            )
        mean, spread = _mean_and_spread(self.tracks, np.array([place]), 0.0)
        drawn, _ = _mean_and_spread(self.tracks, np.array([place]), options.smoothing)
        return Reading(place, step, float(mean[0]), float(drawn[0]), float(spread[0]))


@dataclass
class Shape:
    """A line thinned for one range and width. Heights are logarithms on a log scale."""

    line: Line
    points: Points
    broken: np.ndarray
    raw: Points | None = None
    band: tuple[np.ndarray, np.ndarray] | None = None
    best: tuple[float, float] | None = None
    branch: tuple[float, float] | None = None


def scaled(values: np.ndarray | float, log: bool) -> np.ndarray:
    return np.log10(np.where(np.greater(values, 0), values, np.nan)) if log else np.asarray(values)


def shape_of(line: Line, options: Options, left: float, right: float, pixels: int) -> Shape:
    log = options.log
    broken = np.concatenate([track.broken for track in line.tracks])
    broken = broken[(broken >= left) & (broken <= right)]
    best, scored = None, line.best_of
    if scored and scored.best is not None and len(scored) > 1:
        best = (scored.x_at(scored.best), float(scaled(scored.values[scored.best], log)))
    if len(line.tracks) > 1:
        grid = np.unique(np.concatenate([track.lines(left, right, pixels)[0] for track in line.tracks]))
        grid = grid[np.unique(np.linspace(0, len(grid) - 1, 2 * pixels).round().astype(int))]
        mean, spread = _mean_and_spread(line.tracks, grid, options.smoothing)
        low = np.maximum(mean - spread, mean / 10) if log else mean - spread
        band = (scaled(low, log), scaled(mean + spread, log))
        return Shape(line, (grid, scaled(mean, log)), broken, band=band, best=best)

    (track,) = line.tracks
    shows_raw = options.smoothing and not line.ghost
    x, (y, *raw) = track.lines(
        left, right, pixels, (options.smoothing, 0.0) if shows_raw else (options.smoothing,)
    )
    shape = Shape(line, (x, scaled(y, log)), broken, best=best)
    if raw:
        shape.raw = (x, scaled(raw[0], log))
    if len(line.bounds) == 2 and not line.ghost:
        low, high = (scaled(bound.sample(x, options.smoothing), log) for bound in line.bounds)
        shape.band = (low, high)
    if line.root and options.axis == "step":
        parent, step = line.root
        height = parent.drawn_values(options.smoothing)[parent.index_of(step)]
        shape.branch = (float(step), float(scaled(height, log)))
        if step < x[0] == track.steps[0] and not shape.band:
            shape.points = (np.append(step, x), scaled(np.append(height, y), log))
    return shape


def height_range(shapes: list[Shape], left: float, right: float) -> tuple[float, float]:
    """A range that holds everything finite in sight, with a little room."""
    heights = [np.empty(0)]
    for shape in shapes:
        parts = [shape.points, *((shape.points[0], edge) for edge in shape.band or ())]
        for x, y in [*parts, shape.raw] if shape.raw else parts:
            inside = (x >= left) & (x <= right)
            crosses = x[0] < right and x[-1] > left
            heights.append(y if crosses and inside.sum() < 2 else y[inside])
    known = np.concatenate(heights)
    known = np.clip(known[np.isfinite(known)], -1e300, 1e300)
    if not len(known):
        return 0.0, 1.0
    low, high = float(known.min()), float(known.max())
    flat = high - low <= max(abs(high) * 1e-12, 1e-300)
    room = (abs(high) * 0.05 or 0.5) if flat else (high - low) * 0.07
    return low - room, high + room


def _mean_and_spread(tracks: list[Track], grid: np.ndarray, smoothing: float) -> Points:
    """The mean and standard deviation over the tracks that reach each place."""
    heights = np.stack([track.sample(grid, smoothing) for track in tracks])
    counts = np.isfinite(heights).sum(axis=0)
    with np.errstate(invalid="ignore", over="ignore"):
        mean = np.nansum(heights, axis=0) / counts
        return mean, np.sqrt(np.nansum((heights - mean) ** 2, axis=0) / np.maximum(counts - 1, 1))
