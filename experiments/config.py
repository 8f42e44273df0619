"""A run's configuration: one kind and one flat table of checked settings, read from and written as TOML."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import tomli_w

from ..engines.errors import InputError, SettingsError
from ..engines.settings import check_values, settings_of
from .kinds import TRAINABLE, Kind, kind_named

T = TypeVar("T")

_EXAMPLE = "example:"


@dataclass(frozen=True)
class RunConfig:
    kind: Kind
    given: dict[str, Any]
    """The settings that were chosen, under Sapwood's own keys, with files' paths made absolute."""

    @property
    def resolved(self) -> dict[str, Any]:
        return {key: setting.default for key, setting in self.kind.definitions.items()} | self.given

    def section(self, cls: type[T]) -> T:
        """A fresh instance of one of the kind's settings classes."""
        return cls(**{key: self.given[key] for key in settings_of(cls) if key in self.given})

    def changed(self, changes: Mapping[str, Any]) -> "RunConfig":
        return make_config(self.kind.name, self.given | check_values(self.kind.definitions, changes))

    @property
    def code(self) -> list[str]:
        """The user's code that running this would import, as `module:attribute`."""
        return [text for text in self._texts("code") if ":" in text]

    @property
    def files(self) -> list[str]:
        """The paths that running this would read."""
        return [text for text in self._texts("file") if not text.startswith(_EXAMPLE)]

    def _texts(self, role: str) -> list[str]:
        items: list[Any] = []
        for key, value in self.given.items():
            if self.kind.definitions[key].about.role == role:
                items += (
                    value.values()
                    if isinstance(value, dict)
                    else value
                    if isinstance(value, tuple)
                    else [value]
                )
        return [item for item in items if isinstance(item, str)]

    def earlier_values(self) -> list[tuple[int, str, Any]]:
        """The `until` setting as (last step, key, value), by step."""
        entries = []
        for entry in self.given.get("until", ()):
            step, _, assignment = entry.partition(":")
            key, _, text = assignment.partition("=")
            setting = self.kind.definitions.get(key)
            if not step.isdecimal() or setting is None or setting.about.change != "live":
                raise SettingsError(
                    {"until": f"{entry!r} is not STEP:KEY=VALUE for a setting that can be steered."}
                )
            entries.append((int(step), key, setting.convert(text)))
        return sorted(entries, key=lambda entry: entry[0])


def make_config(kind: str, values: Mapping[str, Any], folder: Path | None = None) -> RunConfig:
    """Check settings. Relative paths start at `folder`, or else at the working folder."""
    found = kind_named(kind)
    if not found.sections:
        raise InputError(
            f"Sapwood does not train {kind} runs, so they cannot be launched, resumed or forked."
        )
    config = RunConfig(found, _check(found, values, folder))
    problems = {}
    for cls in found.sections:
        problems |= getattr(config.section(cls), "problems", dict)()
    if problems:
        raise SettingsError(problems)
    config.earlier_values()
    return config


def _check(kind: Kind, values: Mapping[str, Any], folder: Path | None) -> dict[str, Any]:
    return {
        key: _absolute(value, folder or Path()) if kind.definitions[key].about.role == "file" else value
        for key, value in check_values(kind.definitions, values).items()
    }


def _absolute(value: Any, folder: Path) -> Any:
    if isinstance(value, tuple):
        return tuple(_absolute(item, folder) for item in value)
    if isinstance(value, dict):
        return {name: _absolute(item, folder) for name, item in value.items()}
    if not value or value.startswith(_EXAMPLE):
        return value
    return os.path.abspath(folder / os.path.expanduser(value))


def parse_assignments(words: Iterable[str]) -> dict[str, str]:
    """The command line's `key=value` words."""
    values = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals or not key:
            raise InputError(f"Settings are given as key=value, with no spaces round the sign; got {word!r}.")
        values[key.strip()] = value
    return values


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text, which TOML requires. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error


def config_from_table(table: Mapping[str, Any], path: Path, overrides: Mapping[str, Any]) -> RunConfig:
    """The file's paths start at its own folder, and the overrides' at the working folder."""
    values, overrides = dict(table), dict(overrides)
    name = overrides.pop("kind", values.pop("kind", None))
    if not isinstance(name, str):
        raise InputError(f'{path} needs a line such as kind = "boosting" (one of {", ".join(TRAINABLE)}).')
    kind = kind_named(name)
    return make_config(name, _check(kind, values, path.parent) | _check(kind, overrides, None))


def read_config(path: Path, overrides: Mapping[str, Any] | None = None) -> RunConfig:
    """Read a TOML file, or one of XGBoost's .conf files."""
    if path.suffix.lower() == ".conf":
        from .xgboost_conf import read_conf

        return read_conf(path, dict(overrides or {}))
    table = read_toml(path)
    if "sweep" in table:
        raise InputError(f"{path} describes a sweep. Start it with: sapwood sweep {path}")
    return config_from_table(table, path, overrides or {})


def config_table(config: RunConfig, *, resolved: bool = False) -> dict[str, Any]:
    """The settings as TOML's types. TOML has no null, so an empty text stands for one."""
    definitions = config.kind.definitions
    values = config.resolved if resolved else config.given
    return {"kind": config.kind.name} | {
        key: "" if value is None else value
        for key, value in values.items()
        if value is not None or definitions[key].default is not None
    }


def config_toml(config: RunConfig, *, resolved: bool = False) -> str:
    """With `resolved`, defaults are written too, so that the file means the same to later releases."""
    return tomli_w.dumps(config_table(config, resolved=resolved))
