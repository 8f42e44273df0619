"""The roles that settings give to columns: by name, by number, or in one of Mahout's descriptors."""

import difflib
import re
from collections.abc import Sequence
from typing import Any

from ...engines.columns.names import listed, match_names, quoted
from ...engines.errors import SettingsError
from .settings import TableSettings
from .values import ColumnKind

_KINDS: dict[str, ColumnKind] = {"numbers": "number", "categories": "category", "dates": "date"}
_USES = ("target", "weight", "group", "base_margin", "ignore")
_LETTERS = {"N": "numbers", "C": "categories", "I": "ignore", "L": "target"}


def _given(settings: TableSettings, key: str) -> tuple[str, ...]:
    value = getattr(settings, key)
    return value if isinstance(value, tuple) else (value,) if value else ()


def named_columns(settings: TableSettings) -> list[str]:
    """Names that the table's header should have."""
    return [name for name in _given(settings, "target") if not re.fullmatch(r"(?i)column.\d+", name)]


def find_column(key: str, wanted: str, names: Sequence[str]) -> str:
    """A column by its name, else by its number from 1, or from -1 for the last."""
    if found := match_names([wanted], names):
        return names[found[wanted]]
    if re.fullmatch(r"-?\d{1,9}", wanted):
        if not 0 < abs(int(wanted)) <= len(names):
            raise SettingsError(
                {key: f"columns are numbered from 1 to {len(names):,}, so there is no {wanted}."}
            )
        return names[int(wanted) - (int(wanted) > 0)]
    close = difflib.get_close_matches(wanted, names, n=1)
    hint = f"Did you mean {quoted(close[0])}?" if close else f"The columns are {listed(names, 20)}."
    raise SettingsError({key: f"there is no column {quoted(wanted)}. {hint}"})


def declared_columns(names: Sequence[str], settings: TableSettings) -> dict[str, list[str]]:
    """The columns that each role setting means. A descriptor fills in for those that no setting names."""
    declared = {
        key: list(dict.fromkeys(find_column(key, wanted, names) for wanted in _given(settings, key)))
        for key in (*_USES, *_KINDS, "time")
    }
    for keys in (_USES, _KINDS):
        owners: dict[str, str] = {}
        for key in keys:
            for name in declared[key]:
                if owners.setdefault(name, key) != key:
                    raise SettingsError({key: f"{quoted(name)} is already under {owners[name]}."})
    if settings.descriptor:
        named = {name for key in (*_USES, *_KINDS) for name in declared[key]}
        for name, key in zip(names, _described(settings.descriptor, len(names)), strict=True):
            if name not in named and not (key == "target" and settings.target):
                declared[key].append(name)
    return declared


def declared_kinds(names: Sequence[str], settings: TableSettings) -> dict[str, ColumnKind]:
    declared = declared_columns(names, settings)
    return {name: kind for key, kind in _KINDS.items() for name in declared[key]}


def with_role(
    settings: TableSettings, names: Sequence[str], chosen: Sequence[str], role: str
) -> dict[str, Any]:
    """The settings that must change for the `chosen` columns to have a role, and no other."""
    wanted = {"number": "numbers", "category": "categories", "date": "dates", "ignored": "ignore"}.get(
        role, role
    )
    changes = {}
    for key in (*_USES, *_KINDS):
        given = _given(settings, key)
        kept = [entry for entry in given if _meant(entry, names) not in chosen]
        if isinstance(getattr(settings, key), tuple):
            value = tuple(kept + list(chosen) if key == wanted else kept)
        else:
            value = chosen[0] if key == wanted else next(iter(kept), None)
        if value != getattr(settings, key):
            changes[key] = value
    return changes


def _meant(entry: str, names: Sequence[str]) -> str | None:
    try:
        return find_column("", entry, names)
    except SettingsError:
        return None


def _described(descriptor: str, columns: int) -> list[str]:
    """Each column's role setting. A number repeats the letter after it."""
    text = descriptor.upper().replace(",", " ")
    if not re.fullmatch(r"(?:\s*(?:[1-9]\d{0,8}\s*)?[NCIL])+\s*", text):
        raise SettingsError(
            {
                "descriptor": "must be the letters N, C, I and L, each after an optional count, such as N 3 C I L."
            }
        )
    runs = [(int(count or 1), letter) for count, letter in re.findall(r"(\d*)\s*([NCIL])", text)]
    if (total := sum(count for count, _ in runs)) != columns:
        raise SettingsError({"descriptor": f"describes {total:,} columns, but the table has {columns:,}."})
    keys = [_LETTERS[letter] for count, letter in runs for _ in range(count)]
    if keys.count("target") != 1:
        raise SettingsError({"descriptor": "must have exactly one L, for the target."})
    return keys
