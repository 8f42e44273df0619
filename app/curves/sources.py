"""From runs' metric logs to each chart's lines."""

import csv
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...engines.files import whole_file
from ...engines.metric_names import higher_is_better
from ...experiments.record import RunRecord
from ...experiments.series import MetricReader
from ...experiments.spreadsheet import as_text_cell
from ..runs.wording import trial_title
from .lines import Line
from .names import bounds_of, chart_and_split, has_best, is_training
from .track import Axis, Track

_DASHED = (5.0, 3.0)
_OTHER_DASHES = ((), (1.7, 2.5), (8.0, 3.0, 1.7, 3.0), (11.0, 4.0), (6.0, 2.5, 1.7, 2.5, 1.7, 2.5))
"""For the splits of a chart that are not training: the headline's, then the rest in the order logged."""
_SEEDS = frozenset({"name", "tags", "seed", "random_state", "random_seed", "split_seed", "n_jobs"})


@dataclass(eq=False)
class Source:
    """One run's metrics. A track is made only when a chart in sight asks for it."""

    record: RunRecord
    metrics: MetricReader
    ghost: bool = False
    sweep: RunRecord | None = None
    """The sweep in view, if this is one of its trials."""
    _tracks: dict[tuple[str, int | None], Track] = field(default_factory=dict)
    _current: set[tuple[str, int | None]] = field(default_factory=set)
    _origin: float | None = None

    @property
    def title(self) -> str:
        return trial_title(self.record, self.sweep) if self.sweep else self.record.name

    def mark_stale(self) -> None:
        self._current.clear()

    def folds(self, name: str) -> list[int | None]:
        """The folds to draw: the numbered ones if there are any, else the run's own series."""
        folds = self.metrics.folds(name)
        return [fold for fold in folds if fold is not None] or folds

    def tracks(self, name: str, axis: Axis) -> list[Track]:
        return [track for fold in self.folds(name) if len(track := self.track(name, fold, axis))]

    def track(self, name: str, fold: int | None, axis: Axis) -> Track:
        key = (name, fold)
        if key not in self._tracks or self._tracks[key].axis != axis:
            self._tracks[key] = Track(axis, higher_is_better(name))
            self._current.discard(key)
        track = self._tracks[key]
        if key not in self._current:
            self._current.add(key)
            track.update(series := self.metrics.series(name, fold))
            if axis == "time" and len(series):
                # Folds run one after another, and are compared from their own beginnings.
                track.origin = self._first_time() if fold is None else series.times[0]
        return track

    def _first_time(self) -> float:
        if self._origin is None:
            every = (self.metrics.series(name) for name in self.metrics.names())
            self._origin = min(float(series.times[0]) for series in every if len(series))
        return self._origin


def by_seed(sources: Iterable[Source]) -> list[list[Source]]:
    """Runs together whose settings differ in nothing but their seeds."""
    groups: dict[str, list[Source]] = {}
    for source in sources:
        record = source.record
        shared = sorted((key, repr(value)) for key, value in record.config.items() if key not in _SEEDS)
        groups.setdefault(repr((record.kind, record.parent, source.ghost, shared)), []).append(source)
    return list(groups.values())


def lines_of(names: Sequence[str], groups: Sequence[Sequence[Source]], axis: Axis) -> list[Line]:
    """A line for each metric of each group of runs, the first group's last so that it lies on top."""
    by_id = {source.record.id: source for group in groups for source in group}
    lines = []
    for group in reversed(groups):
        first = group[0]
        run_name = first.title + (f" and {len(group) - 1} more" if len(group) > 1 else "")
        other_dashes = itertools.cycle(_OTHER_DASHES)
        leading = chart_and_split(first.record.headline)[1]
        splits = {name: chart_and_split(name)[1] for name in names}
        for name in sorted(names, key=lambda name: (not is_training(splits[name]), splits[name] != leading)):
            if not (tracks := [track for source in group for track in source.tracks(name, axis)]):
                continue
            split = splits[name]
            dashes = _DASHED if is_training(split) else next(other_dashes)
            line = Line(run_name, name, split, first.record.number, tracks, dashes, ghost=first.ghost)
            if has_best(name) and len(group) == 1 and not first.ghost:
                line.best_of = first.track(name, None, axis)
            if len(tracks) == 1:
                line.bounds = [track for bound in bounds_of(name) for track in first.tracks(bound, axis)]
            parent = by_id.get(first.record.parent or "")
            if parent and name in parent.metrics.names() and (root := parent.track(name, None, axis)):
                line.root = (root, first.record.parent_step)
            lines.append(line)
    if all(is_training(line.split) for line in lines):
        for line in lines:
            line.dashes = ()
    return lines


def write_points(path: Path, names: Iterable[str], sources: Iterable[Source]) -> None:
    """Every point of some metrics as CSV, neither thinned nor smoothed."""
    with whole_file(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["run", "name", "step", "time", "value", "fold"])
        for source, name in itertools.product(sources, names):
            labels = (as_text_cell(source.record.name), as_text_cell(name))
            for fold in source.metrics.folds(name):
                series = source.metrics.series(name, fold)
                points = zip(
                    series.steps.tolist(), series.times.tolist(), series.values.tolist(), strict=True
                )
                writer.writerows((*labels, *point, fold) for point in points)
