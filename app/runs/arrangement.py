"""Which runs are listed, in what order and under which headings. No Qt."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...experiments.comparison import differing_settings, shared_metrics
from ...experiments.query import parse_query, value_of
from ...experiments.record import RunRecord
from .wording import value_text


@dataclass
class Arrangement:
    query: str = ""
    sort: str = "created"
    """A key of the filter language, as is `group`."""
    descending: bool = True
    group: str = ""
    trash: bool = False
    toggled: set[str] = field(default_factory=set)
    """The rows whose folding the user reversed. Groups begin open and sweeps folded."""

    @property
    def is_fixed(self) -> bool:
        """Whether the rows stay as they are while runs merely progress."""
        return not self.query and not self.group and self.sort == "created"


class Row(NamedTuple):
    key: str
    """A run's id, or for a heading something that no id can be."""
    heading: str | None = None
    members: tuple[str, ...] = ()
    """The ids of a group's runs or a sweep's trials."""
    open: bool = False
    nested: bool = False


def arrange(records: Iterable[RunRecord], how: Arrangement) -> list[Row]:
    listed = [record for record in records if record.trashed == how.trash]
    if how.query:
        listed = list(filter(parse_query(how.query), listed))
    listed = _sorted(listed, how.sort, how.descending)
    return _under_headings(listed, how) if how.group else _under_sweeps(listed, how)


def _sorted(records: list[RunRecord], key: str, descending: bool) -> list[RunRecord]:
    """Runs that lack the key come last, whichever the direction."""
    records = sorted(records, key=lambda record: record.created, reverse=descending or key != "created")
    if key == "created":
        return records
    ranks = {record.id: _rank(value_of(record, key)) for record in records}
    having = sorted((r for r in records if ranks[r.id]), key=lambda r: ranks[r.id], reverse=descending)
    return having + [record for record in records if not ranks[record.id]]


def _rank(value: Any) -> tuple:
    if isinstance(value, int | float):
        return (0, value) if value == value else ()
    text = value_text(value)
    return (1, text.casefold()) if text else ()


def _under_headings(records: list[RunRecord], how: Arrangement) -> list[Row]:
    groups: dict[str, list[str]] = {}
    ranks = {}
    for record in records:
        value = value_of(record, how.group)
        text = value_text(value)
        groups.setdefault(text, []).append(record.id)
        ranks[text] = _rank(value) or (2,)
    rows = []
    for text in sorted(groups, key=ranks.__getitem__):
        key, members = f"{how.group}={text}", groups[text]
        is_open = key not in how.toggled
        heading = f"{how.group.removeprefix('config/')}: {text or 'none'}"
        rows.append(Row(key, heading, tuple(members), is_open))
        if is_open:
            rows += [Row(member, nested=True) for member in members]
    return rows


def _under_sweeps(records: list[RunRecord], how: Arrangement) -> list[Row]:
    trials: dict[str | None, list[str]] = {record.id: [] for record in records if record.kind == "sweep"}
    for record in records:
        if record.sweep in trials:
            trials[record.sweep].append(record.id)
    rows = []
    for record in records:
        if record.id in trials:
            is_open = record.id in how.toggled
            rows.append(Row(record.id, None, tuple(trials[record.id]), is_open))
            if is_open:
                rows += [Row(member, nested=True) for member in trials[record.id]]
        elif record.sweep not in trials:
            rows.append(Row(record.id))
    return rows


def telling_keys(records: list[RunRecord]) -> tuple[list[str], list[str]]:
    """The runs' metrics, and the settings on which runs of one kind differ."""
    kinds = dict.fromkeys(record.kind for record in records)
    differing = (key for kind in kinds for key in differing_settings([r for r in records if r.kind == kind]))
    return shared_metrics(records), list(dict.fromkeys(differing))
