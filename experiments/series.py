"""Reading a metric log as numpy arrays."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..engines.errors import InputError
from ..engines.metric_names import higher_is_better
from .metric_log import Block, read_index, rows_path, stored_rows
from .record import Summary

_MAP_FROM_BYTES = 1 << 20
"""Smaller blocks are read outright, since each mapping holds a file descriptor."""


@dataclass(frozen=True)
class Series:
    """One metric's points in the order logged. The arrays are read-only views."""

    steps: np.ndarray
    times: np.ndarray
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.steps)


class _Rows:
    """Rows of step, time and values: as on disk, then grown in memory as more arrive."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.count = 0
        self._buffer = np.empty((0, 2 + len(block.names)), "<f8")

    def load(self, path: Path, count: int) -> None:
        width = self._buffer.shape[1]
        if count <= self.count:
            return
        if (count - self.count) * self.block.row_size >= _MAP_FROM_BYTES:
            self._buffer, self.count = np.asarray(np.memmap(path, "<f8", "r", shape=(count, width))), count
        else:
            offset = self.count * self.block.row_size
            self.append(np.fromfile(path, "<f8", (count - self.count) * width, offset=offset))

    def append(self, cells: np.ndarray) -> None:
        rows = cells.reshape(-1, self._buffer.shape[1])
        count = self.count + len(rows)
        if count > len(self._buffer):
            grown = np.empty((count + self.count // 2, rows.shape[1]), "<f8")
            grown[: self.count] = self._buffer[: self.count]
            self._buffer = grown
        self._buffer[self.count : count] = rows
        self.count = count

    def series(self, name: str) -> Series:
        rows = self._buffer[: self.count]
        rows.flags.writeable = False
        return Series(rows.view("<i8")[:, 0], rows[:, 1], rows[:, 2 + self.block.names.index(name)])

    def points(self, name: str, first: int, superseded: bool) -> np.ndarray:
        """A copy of one name's (step, time, value) from row `first` on."""
        points = self._buffer[first : self.count].take([0, 1, 2 + self.block.names.index(name)], axis=1)
        kept = np.ones(len(points), bool)
        for count, step in () if superseded else self.block.cuts:
            kept[: max(0, count - first)] &= points.view("<i8")[: max(0, count - first), 0] <= step
        return points if kept.all() else points[kept]


class _Merged:
    """A series that is spread over several blocks, or cut by a resume. Each row is worked on once."""

    def __init__(self, name: str, superseded: bool) -> None:
        self._name, self._superseded = name, superseded
        self._restart()

    def _restart(self) -> None:
        self._rows = _Rows(Block((self._name,)))
        self._taken: dict[_Rows, int] = {}
        self._cuts = 0

    def series(self, blocks: list[_Rows]) -> Series:
        cuts = sum(len(rows.block.cuts) for rows in blocks)
        if cuts != self._cuts:
            self._restart()
        new = np.concatenate(
            [rows.points(self._name, self._taken.get(rows, 0), self._superseded) for rows in blocks]
        )
        if len(blocks) > 1 and len(new):
            new = new[np.lexsort((new.view("<i8")[:, 0], new[:, 1]))]
            if self._rows.count and new[0, 1] < self._rows.series(self._name).times[-1]:
                self._restart()
                return self.series(blocks)
        self._rows.append(new)
        self._taken, self._cuts = {rows: rows.count for rows in blocks}, cuts
        return self._rows.series(self._name)


class MetricReader:
    """A metric log as of the last `refresh`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._blocks: list[_Rows] = []
        self._merged: dict[tuple[str, int | None, bool], _Merged] = {}
        self.refresh()

    def refresh(self) -> bool:
        """Catch up with the disk, and say whether anything changed."""
        before = [(rows.count, rows.block) for rows in self._blocks]
        for number, block in enumerate(read_index(self._folder).blocks):
            if number == len(self._blocks):
                self._blocks.append(_Rows(block))
            self._blocks[number].block = block
            self._blocks[number].load(
                rows_path(self._folder, number), stored_rows(self._folder, number, block)
            )
        return before != [(rows.count, rows.block) for rows in self._blocks]

    def accept(self, number: int, first: int, cuts: int, content: bytes) -> None:
        """Take a block's rows from row `first` on. Any gap, or a resume not yet seen, is filled from the disk."""
        if 0 <= number < len(self._blocks):
            rows = self._blocks[number]
            known = (rows.count - first) * rows.block.row_size
            if (
                content
                and known >= 0
                and cuts == len(rows.block.cuts)
                and len(content) % rows.block.row_size == 0
            ):
                if known < len(content):
                    rows.append(np.frombuffer(content, "<f8", offset=known))
                return
        self.refresh()

    def names(self) -> list[str]:
        """In the order first logged."""
        return list(dict.fromkeys(name for rows in self._blocks if rows.count for name in rows.block.names))

    def folds(self, name: str) -> list[int | None]:
        """The folds that logged `name`. None is the run's own series."""
        return list(dict.fromkeys(r.block.fold for r in self._blocks if r.count and name in r.block.names))

    def series(self, name: str, fold: int | None = None, *, superseded: bool = False) -> Series:
        """With `superseded`, the points that a resume replaced are included."""
        blocks = [rows for rows in self._blocks if name in rows.block.names]
        if not blocks:
            raise InputError(f"This run has no metric {name!r}. It has: {', '.join(self.names()) or 'none'}.")
        blocks = [rows for rows in blocks if rows.block.fold == fold]
        if not blocks:
            return _Rows(Block((name,))).series(name)
        if len(blocks) == 1 and (superseded or not blocks[0].block.cuts):
            return blocks[0].series(name)
        return self._merged.setdefault((name, fold, superseded), _Merged(name, superseded)).series(blocks)

    def every_series(self, *, superseded: bool = False) -> Iterator[tuple[str, int | None, Series]]:
        """Each with its name and fold."""
        for name in self.names():
            for fold in self.folds(name):
                yield name, fold, self.series(name, fold, superseded=superseded)

    def summaries(self) -> dict[str, Summary]:
        """A name that only folds logged is summed up by their mean."""
        summaries = {}
        for name in self.names():
            if None in (folds := self.folds(name)):
                series = self.series(name)
                steps, values = series.steps, series.values
            else:
                steps, values = _shared_mean([self.series(name, fold) for fold in folds])
            if len(steps):
                summaries[name] = _summarise(name, steps, values)
        return summaries


def best_index(name: str, values: np.ndarray) -> int | None:
    """Where a metric is first at its best. NaN and infinity are never best."""
    scores = np.where(np.isfinite(values), -values if higher_is_better(name) else values, np.inf)
    return int(scores.argmin()) if len(scores) and scores.min() < np.inf else None


def _shared_mean(folds: list[Series]) -> tuple[np.ndarray, np.ndarray]:
    """The steps that every fold has reached, and the mean at each. Of a fold's points at one step, the last counts."""
    steps = functools.reduce(np.intersect1d, (fold.steps for fold in folds), folds[0].steps)
    places = (np.intersect1d(fold.steps[::-1], steps, return_indices=True)[1] for fold in folds)
    with np.errstate(invalid="ignore"):
        return steps, np.mean([fold.values[::-1][at] for fold, at in zip(folds, places, strict=True)], axis=0)


def _summarise(name: str, steps: np.ndarray, values: np.ndarray) -> Summary:
    best, last = best_index(name, values), float(values[-1]) if np.isfinite(values[-1]) else None
    return Summary(None, last) if best is None else Summary(float(values[best]), last, int(steps[best]))
