"""Setting runs side by side: how they differ, how they rank, and axes to plot them on."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..engines.metric_names import higher_is_better
from .query import value_of
from .record import RunRecord

_LABELS = ("name", "tags", "until")
_LOG_SPAN = 10
"""Positive numbers whose largest is this many times their smallest get a log axis."""


def differing_settings(records: Sequence[RunRecord]) -> list[str]:
    """The settings that some of the runs lack, or that are not the same in all."""
    keys = dict.fromkeys(itertools.chain.from_iterable(record.config for record in records))
    same = dict(records[0].config) if records else {}
    for record in records:
        if not same.items() <= record.config.items():
            same = {key: value for key, value in same.items() if record.config.get(key) == value}
    return [key for key in keys if key not in same and key not in _LABELS]


def shared_metrics(records: Sequence[RunRecord]) -> list[str]:
    """The runs' metrics, those that most of them have first, and headlines before the rest."""
    counts = Counter(name for record in records for name in record.metrics)
    headlines = Counter(record.headline for record in records)
    return sorted(counts, key=lambda name: (-headlines[name], -counts[name]))


def ranked(records: Sequence[RunRecord], metric: str, which: str = "best") -> list[RunRecord]:
    """Best first, by each run's best or last value. Runs that lack the metric come last."""
    sign = -1 if higher_is_better(metric) else 1

    def place(record: RunRecord) -> float:
        value = value_of(record, f"{which}/{metric}")
        return math.inf if value is None else sign * value

    return sorted(records, key=place)


def validation_groups(records: Sequence[RunRecord]) -> dict[str, int]:
    """By id, a number from 1 that runs share if they were validated on the same rows. Left out if unknown."""
    marks = {record.id: str(record.info["validation"]) for record in records if record.info.get("validation")}
    numbers = {mark: number for number, mark in enumerate(dict.fromkeys(marks.values()), 1)}
    return {run_id: numbers[mark] for run_id, mark in marks.items()}


@dataclass(frozen=True)
class Axis:
    """A setting or metric laid out from 0 to 1."""

    key: str
    values: list[Any]
    places: list[float | None]
    """Each run's place; None where it has no value."""
    ticks: list[tuple[float, Any]]


def axis_of(records: Sequence[RunRecord], key: str) -> Axis:
    """Numbers are spaced by value, on a log scale if they span much, and anything else by its order as text."""
    values = [value_of(record, key) for record in records]
    known = [value for value in values if value is not None]
    if len(set(map(str, known))) < 2 or any(type(value) not in (int, float) for value in known):
        levels = sorted({str(value): value for value in known}.items())
        places = {text: (index + 0.5) / len(levels) for index, (text, _) in enumerate(levels)}
        ticks = [(places[text], value) for text, value in levels]
        return Axis(key, values, [None if value is None else places[str(value)] for value in values], ticks)
    low, high = min(known), max(known)
    forth, back = (math.log, math.exp) if low > 0 and high > _LOG_SPAN * low else (float, float)
    span = (forth(high) - forth(low)) or 1.0
    marks = [back(forth(low) + span * quarter / 4) for quarter in range(5)]
    if all(type(value) is int for value in known):
        marks = list(dict.fromkeys(map(round, marks)))
    return Axis(
        key,
        values,
        [None if value is None else (forth(value) - forth(low)) / span for value in values],
        [((forth(mark) - forth(low)) / span, mark) for mark in marks],
    )
