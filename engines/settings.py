"""One definition per setting, from which the form, the command line, validation and the reference come.

A settings class is a `@dataclass(kw_only=True, eq=False, repr=False)` whose fields all have defaults and are
typed `Annotated[type, about(...)]`. Estimators inherit it, so it is not frozen and has no default factories.
It may define `problems(self) -> dict[str, str]` for rules that span several settings.
"""

import dataclasses
import difflib
import functools
import math
import os
import re
import types
import typing
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar

import msgspec

from .errors import SettingsError

T = TypeVar("T")

_NONE_WORDS = ("", "none", "null")
_TRUTH_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_BARE_ITEM = re.compile(r"(?!none$|null$)[^\s,\[(]([^,]*[^\s,])?", re.IGNORECASE)
"""A list item that needs no quotes."""
_TYPE_WORDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


@dataclasses.dataclass(frozen=True)
class About:
    """What people are told about a setting, and what values it takes."""

    label: str
    help: str
    _: dataclasses.KW_ONLY
    section: str = ""
    """The heading under which the form and the reference list it."""
    common: bool = False
    """Shown in the form without unfolding."""
    ge: float | None = None
    gt: float | None = None
    le: float | None = None
    lt: float | None = None
    aliases: tuple[str, ...] = ()
    """Other tools' spellings of the key."""
    spellings: tuple[tuple[str, Any], ...] = ()
    """Other tools' spellings of its values, as (theirs, ours)."""
    role: Literal["", "file", "column", "code"] = ""
    """Whether its text names a file, a table's column, or code to run (`module:attribute`)."""
    change: Literal["never", "resume", "live"] = "never"
    """When it may change after the run has begun: in a resume or fork, or also between two steps."""


about = About


@dataclasses.dataclass(frozen=True)
class Setting:
    key: str
    default: Any
    about: About
    forms: tuple[Any, ...]
    """The members of its type's union, None left out."""
    optional: bool

    @property
    def choices(self) -> tuple[Any, ...]:
        return tuple(c for form in self.forms if typing.get_origin(form) is Literal for c in form.__args__)

    @property
    def is_list(self) -> bool:
        return any(typing.get_origin(form) is tuple for form in self.forms)

    @property
    def bounds(self) -> str:
        """The allowed range in words, or "" where there is none."""
        limits = self.about
        words = {"at least": limits.ge, "above": limits.gt, "at most": limits.le, "below": limits.lt}
        return " and ".join(f"{word} {limit:,.12g}" for word, limit in words.items() if limit is not None)

    def convert(self, value: Any) -> Any:
        """Check a value from Python, TOML or typed text, and return it in the setting's own type."""
        if hasattr(value, "tolist"):
            value = value.tolist()
        elif isinstance(value, os.PathLike):
            value = os.fspath(value)
        if isinstance(value, str):
            value = dict(self.about.spellings).get(value, value)
            words = _NONE_WORDS if str not in self.forms else ("",)
            if self.optional and value.strip().lower() in words and value not in self.choices:
                value = None
        if value is None and self.optional:
            return None
        # A whole number stays whole where both kinds are allowed: max_features=1 is not max_features=1.0.
        for form in sorted(self.forms, key=lambda form: (form is str, form is not type(value))):
            try:
                return self._bounded(self._as_form(value, form))
            except (TypeError, msgspec.MsgspecError):
                continue
        raise SettingsError({self.key: f"must be {self._expected()}, not {value!r}."})

    def text(self, value: Any) -> str:
        """The text that `convert` reads back as `value`."""
        if value is None:
            return ""
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, tuple | list):
            if all(isinstance(item, str) and _BARE_ITEM.fullmatch(item) for item in value):
                return ", ".join(value)
        elif not isinstance(value, dict):
            return str(value)
        return msgspec.json.encode(value).decode() if value else ""

    def _as_form(self, value: Any, form: Any) -> Any:
        origin = typing.get_origin(form)
        if callable(value) and self.about.role == "code" and origin is not tuple:
            return value
        if origin is tuple:
            spellings = dict(self.about.spellings)
            items = (spellings.get(item, item) if isinstance(item, str) else item for item in _items(value))
            return tuple(self._as_form(item, form.__args__[0]) for item in items)
        if origin is dict and isinstance(value, str):
            value = msgspec.json.decode(value) if value.lstrip().startswith("{") else _pairs(value)
        if origin is dict and isinstance(value, Mapping):
            return {key: self._as_form(item, form.__args__[1]) for key, item in value.items()}
        if form is str and type(value) is int:
            return str(value)
        if isinstance(value, str) and form in (int, float, bool):
            return _parse(value.strip().lower(), form)
        if typing.get_origin(form) in (typing.Union, types.UnionType):
            return Setting(self.key, None, self.about, typing.get_args(form), False).convert(value)
        return msgspec.convert(value, form)

    def _bounded(self, value: Any) -> Any:
        limits = self.about
        if type(value) in (int, float) and (
            math.isnan(value)
            or (limits.ge is not None and value < limits.ge)
            or (limits.gt is not None and value <= limits.gt)
            or (limits.le is not None and value > limits.le)
            or (limits.lt is not None and value >= limits.lt)
        ):
            raise SettingsError({self.key: f"must be {self.bounds or 'a number'}, not {value}."})
        return value

    def _expected(self) -> str:
        forms = [form for form in self.forms if form is not int or float not in self.forms]
        words = [_TYPE_WORDS[form] for form in forms if form in _TYPE_WORDS]
        if self.choices:
            words.insert(0, "one of " * (len(self.choices) > 1) + ", ".join(map(str, self.choices)))
        if self.is_list:
            words.append("a list")
        return " or ".join(words) or "pairs such as a=1, b=2"


def _parse(text: str, form: type) -> Any:
    try:
        return _TRUTH_WORDS[text] if form is bool else form(text)
    except (KeyError, ValueError):
        raise TypeError from None


def _items(value: Any) -> Iterable[Any]:
    """A list's items, from a sequence, from JSON text, from `a, b` or `(a, b)`, or from one bare item."""
    if isinstance(value, tuple | list):
        return value
    if not isinstance(value, str):
        return [value]
    text = value.strip()
    if text[:1] + text[-1:] in ("[]", "()"):
        try:
            return msgspec.json.decode(text, type=list)
        except msgspec.MsgspecError:
            text = text[1:-1]
    return [item.strip() for item in text.split(",") if item.strip()]


def _pairs(text: str) -> dict[str, str]:
    pairs = [item.rpartition("=") for item in _items(text)]
    if not all(key for key, _, _ in pairs):
        raise TypeError
    return {key.strip(): value.strip() for key, _, value in pairs}


@functools.cache
def settings_of(cls: type) -> dict[str, Setting]:
    """A settings class's definitions by key, in the order declared."""
    hints = typing.get_type_hints(cls, include_extras=True)
    found = {}
    for field in dataclasses.fields(cls):
        hint, notes = typing.get_args(hints[field.name])
        is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
        members = typing.get_args(hint) if is_union else (hint,)
        forms = tuple(member for member in members if member is not type(None))
        found[field.name] = Setting(field.name, field.default, notes, forms, len(forms) < len(members))
    return found


def check_values(definitions: Mapping[str, Setting], values: Mapping[str, Any]) -> dict[str, Any]:
    """Convert every value and respell every key, or raise all the problems at once."""
    keys = {alias: key for key, setting in definitions.items() for alias in setting.about.aliases}
    keys |= {key: key for key in definitions}
    checked, problems = {}, {}
    for given, value in values.items():
        key = keys.get(given)
        if key is None:
            close = difflib.get_close_matches(given, keys, n=1)
            problems[given] = "no such setting." + (f" Did you mean {keys[close[0]]}?" if close else "")
            continue
        try:
            converted = definitions[key].convert(value)
        except SettingsError as error:
            problems |= error.problems
            continue
        if checked.setdefault(key, converted) != converted:
            problems[key] = f"is given twice with different values, once as {given}."
    if problems:
        raise SettingsError(problems)
    return checked


def build_settings(cls: type[T], values: Mapping[str, Any]) -> T:
    """Make a checked instance of a settings class."""
    settings = cls(**check_values(settings_of(cls), values))
    if problems := getattr(settings, "problems", dict)():
        raise SettingsError(problems)
    return settings


def values_of(settings: Any, cls: type | None = None) -> dict[str, Any]:
    """The values in a settings object; with `cls`, only those that this base class declares."""
    return {key: getattr(settings, key) for key in settings_of(cls or type(settings))}
