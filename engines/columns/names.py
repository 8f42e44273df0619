"""Finding a column by its name, as people retype it."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from ..errors import InputError


def loose_name(name: str) -> str:
    """A name without its case, and with spaces, hyphens and underscores made alike."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def match_names(wanted: Iterable[str], present: Sequence[str]) -> dict[str, int]:
    """The position of each wanted name that is present: spelled exactly, or else loosely and only once."""
    wanted = list(wanted)
    exact = {name: position for position, name in reversed(list(enumerate(present)))}
    found = {name: exact[name] for name in wanted if name in exact}
    if len(found) < len(wanted):
        loose: dict[str, list[int]] = {}
        for position, name in enumerate(present):
            if name not in found:
                loose.setdefault(loose_name(name), []).append(position)
        for name in wanted:
            if name not in found and len(loose.get(loose_name(name), ())) == 1:
                found[name] = loose.pop(loose_name(name))[0]
    return found


def require_names(wanted: Sequence[str], present: Sequence[str]) -> list[int]:
    found = match_names(wanted, present)
    if absent := [name for name in wanted if name not in found]:
        close = difflib.get_close_matches(absent[0], [name for name in present if name not in found], n=1)
        raise InputError(
            f"The model needs {'columns' if absent[1:] else 'a column'} missing here: {listed(absent)}."
            + (f" Is {close[0]!r} meant to be {absent[0]!r}?" if close else "")
        )
    return [found[name] for name in wanted]


def quoted(value: object) -> str:
    """A user's name or cell for a message: cut short, and with control characters spelled out."""
    return repr(f"{value[:57]}..." if isinstance(value, str) and len(value) > 60 else value)


def listed(names: Sequence[object], limit: int = 8) -> str:
    shown = ", ".join(map(quoted, names[:limit]))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"
