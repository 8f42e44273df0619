"""The values that a sweep may give each setting."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from ...engines.errors import SettingsError
from ...engines.settings import Setting, check_values, settings_of
from ..config import RunConfig

_RANGE = re.compile(r"\s*([-+\d.e]+?)\s*\.\.\s*([-+\d.e]+)\s*(log)?\s*")
_GRID_POINTS = 5

_DEFAULT_SPACES = {
    "boosting": {
        "learning_rate": "0.02..0.3 log",
        "max_depth": "3..10",
        "reg_lambda": "0.1..30 log",
        "min_child_weight": "0.1..30 log",
        "subsample": "0.5..1.0",
        "max_features": "0.4..1.0",
    },
    "linear": {
        "learning_rate": "0.1..1.0 log",
        "reg_lambda": "0.00001..1 log",
        "reg_alpha": "0.000001..0.01 log",
    },
    "forest": {"max_features": "0.1..1.0", "min_samples_leaf": "1..30 log"},
    "selfplay": {"learning_rate": "0.002..0.03 log", "simulations": "16..128 log"},
}


@dataclass(frozen=True)
class Dimension:
    """A range from `low` to `high`, or else `choices`."""

    choices: tuple[str, ...] = ()
    """As text, since Optuna takes only plain values."""
    low: float = 0
    high: float = 0
    log: bool = False
    whole: bool = False

    def distribution(self) -> Any:
        from optuna import distributions

        if self.choices:
            return distributions.CategoricalDistribution(self.choices)
        if self.whole:
            return distributions.IntDistribution(int(self.low), int(self.high), log=self.log)
        return distributions.FloatDistribution(self.low, self.high, log=self.log)

    def grid(self) -> list[Any]:
        """The choices, or evenly spaced points from end to end of the range."""
        if self.choices:
            return list(self.choices)
        forth, back = (math.log, math.exp) if self.log else (float, float)
        span = forth(self.high) - forth(self.low)
        inner = [back(forth(self.low) + span * n / (_GRID_POINTS - 1)) for n in range(1, _GRID_POINTS - 1)]
        points = [self.low, *(float(f"{point:.6g}") for point in inner), self.high]
        return list(dict.fromkeys(map(round, points) if self.whole else points))


def default_space(config: RunConfig) -> dict[str, str]:
    """The settings that matter most for the kind, less those that the user has already chosen."""
    space = _DEFAULT_SPACES["linear" if config.resolved.get("booster") == "linear" else config.kind.name]
    return {key: text for key, text in space.items() if key not in config.given} or dict(space)


def sweepable(config: RunConfig) -> dict[str, Setting]:
    """The engine's settings that are numbers, choices or switches."""
    return {
        key: setting
        for cls in config.kind.sections
        if ".engines." in cls.__module__
        for key, setting in settings_of(cls).items()
        if key != "n_jobs" and (setting.choices or {int, float, bool} & set(setting.forms))
    }


def dimension_text(value: Any) -> str:
    """A dimension as TOML gives it (a list, a table with low and high, or text), as text."""
    if isinstance(value, Mapping) and {"low", "high"} <= set(value) <= {"low", "high", "log"}:
        return f"{value['low']}..{value['high']}" + " log" * bool(value.get("log"))
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def parse_space(config: RunConfig, space: Mapping[str, str]) -> dict[str, Dimension]:
    """Check each dimension against its setting, and raise all the problems at once."""
    definitions = config.kind.definitions
    keys = {alias: key for key, setting in definitions.items() for alias in setting.about.aliases}
    dimensions, problems = {}, {}
    for given, text in space.items():
        key = given if given in definitions else keys.get(given, given)
        try:
            if key not in definitions:
                check_values(definitions, {given: text})
            if key in dimensions:
                raise SettingsError({key: f"is in the space twice, once as {given}."})
            dimensions[key] = _parse_dimension(definitions[key], text)
        except SettingsError as error:
            problems |= error.problems
    if problems:
        raise SettingsError(problems)
    return dimensions


def _parse_dimension(setting: Setting, text: str) -> Dimension:
    if match := _RANGE.fullmatch(text):
        low, high, log = setting.convert(match[1]), setting.convert(match[2]), bool(match[3])
        if not (type(low) in (int, float) and type(high) in (int, float) and low < high):
            raise SettingsError({setting.key: f"needs a range of numbers from low to high, not {text!r}."})
        if log and low <= 0:
            raise SettingsError({setting.key: "needs a range above 0 to be searched on a log scale."})
        return Dimension(low=low, high=high, log=log, whole=type(low) is type(high) is int)
    try:
        items = msgspec.json.decode(text, type=list)
    except msgspec.DecodeError:
        items = [item.strip() for item in text.split(",") if item.strip()]
    if not items:
        raise SettingsError({setting.key: "needs a range such as 1..10, or choices such as 4, 6, 8."})
    return Dimension(choices=tuple(dict.fromkeys(setting.text(setting.convert(item)) for item in items)))
