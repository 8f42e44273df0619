"""Charts of the processor time and memory that runs take."""

from collections.abc import Sequence

from ...experiments.series import MetricReader, Series
from .lines import Line
from .sources import Source
from .track import Track

TITLES = {"cpu": "CPU, percent of one core", "memory": "Memory, MB"}
_UNITS = {"cpu": 1.0, "memory": 1e6}


def usage_lines(name: str, runs: Sequence[tuple[Source, MetricReader]]) -> list[Line]:
    """A line for each run, against the seconds that it has run."""
    lines = []
    for source, usage in reversed(runs):
        if name in usage.names():
            series = usage.series(name)
            track = Track("time", higher_is_better=False)
            track.update(Series(series.steps, series.steps.astype(float), series.values / _UNITS[name]))
            lines.append(Line(source.title, name, "", source.record.number, [track]))
    return lines
