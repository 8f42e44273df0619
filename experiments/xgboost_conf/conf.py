"""A .conf file's `key = value` lines, with the command line's overrides laid over them."""

import re
import urllib.parse
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from ...engines.errors import InputError, SettingsError
from ...engines.settings import about, build_settings, settings_of

_VALUE = re.compile(r"""(?:"([^"]*)"|'([^']*)')\s*(?:#.*)?|(?!["'])([^#]*)(?:#.*)?""")
_MOST_BYTES = 1 << 20


@dataclass(kw_only=True, eq=False, repr=False)
class ProgramSettings:
    """The keys that were for XGBoost's program, not for its learner."""

    task: Annotated[Literal["train", "pred", "dump"], about("Task", "What to do.")] = "train"
    data: Annotated[str | None, about("Data", "The rows to train on.", aliases=("train_path",))] = None
    test_path: Annotated[str | None, about("Test data", "The rows to predict.", aliases=("test:data",))] = (
        None
    )
    model_in: Annotated[str | None, about("Model in", "The model to continue, predict with or dump.")] = None
    model_out: Annotated[str | None, about("Model out", "Where to save the final model.")] = None
    model_dir: Annotated[str, about("Model folder", "Where numbered models go.")] = "."
    save_period: Annotated[int, about("Save period", "Save a model every this many rounds.", ge=0)] = 0
    name_pred: Annotated[str, about("Predictions", "The file that pred writes.")] = "pred.txt"
    pred_margin: Annotated[bool, about("Margins", "Predict scores before the link.")] = False
    ntree_limit: Annotated[int, about("Round limit", "An older name for iteration_end.", ge=0)] = 0
    iteration_begin: Annotated[
        int, about("First round", "Predict from this round, counted from 0.", ge=0)
    ] = 0
    iteration_end: Annotated[int, about("Last round", "Predict with this many rounds; 0 for all.", ge=0)] = 0
    name_dump: Annotated[str, about("Dump", "The file that dump writes.")] = "dump.txt"
    dump_format: Annotated[Literal["text", "json"], about("Dump format", "Text or JSON.")] = "text"
    dump_stats: Annotated[bool, about("Statistics", "Dump gain and cover too.")] = False
    fmap: Annotated[str | None, about("Feature map", "Names for the features.", aliases=("name_fmap",))] = (
        None
    )


@dataclass(frozen=True)
class Conf:
    program: ProgramSettings
    written: dict[str, str]
    """The file's other keys."""
    overrides: dict[str, str]
    """The command line's other keys."""
    folder: Path
    typed: frozenset[str]
    """The values that came from the command line."""

    @property
    def learner(self) -> dict[str, str]:
        return self.written | self.overrides

    def find(self, value: str, *, made_here: bool = False) -> Path:
        """A file that a value names. One written in the .conf is first looked for beside it, others here."""
        name = Path(re.split(r"[?#]", value)[0]).expanduser()
        places = [name.absolute(), (self.folder / name).absolute()]
        places = places if made_here or value in self.typed else places[::-1]
        return next((place for place in places if place.exists()), places[0])

    def table(self, key: str, value: str) -> tuple[str, dict[str, Any]]:
        """The file of a value such as `rows.csv?format=csv&label_column=0`, and the settings for reading it."""
        if value.startswith("example:"):
            return value, {}
        options = dict(urllib.parse.parse_qsl(value.partition("#")[0].partition("?")[2]))
        settings: dict[str, Any] = {}
        if format := options.pop("format", None):
            settings["data_format"] = format
        if format == "csv":
            settings["header"] = False
        for theirs, ours in (("label_column", "target"), ("weight_column", "weight")):
            if options.get(theirs, "").isdecimal():
                settings[ours] = f"column_{int(options.pop(theirs)) + 1}"
        if "delimiter" in options:
            settings["separator"] = options.pop("delimiter")
        if options.get("indexing_mode") in ("0", "1"):
            settings["first_index"] = int(options.pop("indexing_mode"))
        if options:
            option = "=".join(options.popitem())
            raise SettingsError({key: f"Sapwood does not honour the option {option} in {value!r}."})
        return str(self.find(value)), settings


def parse_conf(path: Path, overrides: Mapping[str, str]) -> Conf:
    definitions = settings_of(ProgramSettings)
    keys = {alias: key for key, setting in definitions.items() for alias in (key, *setting.about.aliases)}
    program, written, typed = {}, {}, {}
    for learner, pairs in ((written, _pairs(path)), (typed, overrides.items())):
        for key, value in pairs:
            if key in keys:
                program[keys[key]] = value
            elif key == "eval_metric" and key in learner:
                learner[key] += f",{value}"
            else:
                learner[key] = value
    # XGBoost's word for a file that is not given.
    program = {key: value for key, value in program.items() if value != "NULL"}
    return Conf(
        build_settings(ProgramSettings, program), written, typed, path.parent, frozenset(overrides.values())
    )


def _pairs(path: Path) -> list[tuple[str, str]]:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is over 1 MB, too large for a config file.")
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    pairs = []
    for number, line in enumerate(lines, 1):
        if not line.partition("#")[0].strip():
            continue
        key, equals, value = (part.strip() for part in line.partition("="))
        found = _VALUE.fullmatch(value)
        if not (key and equals and found) or "#" in key:
            raise InputError(f"{path.name}, line {number}: expected key = value, not {line.strip()[:80]!r}.")
        pairs.append((key, found[1] or found[2] or (found[3] or "").strip()))
    return pairs
