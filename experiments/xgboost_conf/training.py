"""A .conf as the settings of a boosting run, with XGBoost's defaults in place of Sapwood's."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...engines.errors import SettingsError
from ...engines.settings import check_values
from ..config import RunConfig, make_config
from ..kinds import KINDS
from .conf import Conf, ProgramSettings, parse_conf

_DEFAULTS = {
    "valid_fraction": 0,
    "screen_columns": False,
    "early_stopping_rounds": 0,
    "eval_train": False,
    "metric_period": 1,
    "objective": "squared",
    "n_estimators": 10,
    "grow_policy": "depthwise",
    "max_depth": 6,
    "max_leaves": 0,
    "max_bins": 255,
    "min_child_weight": 1,
    "min_samples_leaf": 1,
    "subsample": 1,
    "max_features": 1,
    "colsample_bylevel": 1,
    "colsample_bytree": 1,
    "softmax_hessian": 2,
    "drop_rate": 0,
    "skip_drop": 0,
    "max_drop": 0,
}
_TREE_DEFAULTS = {"learning_rate": 0.3, "reg_lambda": 1, "absent": "missing"}
_LINEAR_DEFAULTS = {"learning_rate": 0.5, "reg_lambda": 0, "absent": "zero"}

_FIXED = {
    "dsplit": ("0", "auto"),
    "device": ("cpu",),
    "predictor": ("auto", "cpu_predictor"),
    "process_type": ("default",),
    "num_parallel_tree": ("1",),
    "multi_strategy": ("one_output_per_tree",),
    "updater": ("coord_descent",),
    "sample_type": ("uniform",),
    "normalize_type": ("tree",),
    "one_drop": ("0",),
    "disable_default_eval_metric": ("0",),
}
"""Keys for which Sapwood always behaves as these values say."""

_WITHOUT_EFFECT = ("silent", "verbosity", "use_buffer", "validate_parameters", "seed_per_iteration")
"""Keys that change no result, so that a run goes ahead without them."""


def read_conf(path: Path, overrides: Mapping[str, str]) -> RunConfig:
    return training_config(parse_conf(path, overrides))


def form_notices(path: Path) -> list[str]:
    """What a .conf asks for that a run launched from the form does not do."""
    conf, defaults = parse_conf(path, {}), vars(ProgramSettings())
    changed = [key for key, value in vars(conf.program).items() if value != defaults[key]]
    if keys := [key for key in changed if key not in ("data", "model_in", "fmap")]:
        return [
            f"Only sapwood train acts on {', '.join(keys)}. Here, export any round instead.",
            *notices(conf),
        ]
    return notices(conf)


def notices(conf: Conf) -> list[str]:
    found = [f"{key} has no effect in Sapwood." for key in conf.learner if key in _WITHOUT_EFFECT]
    if conf.learner.get("updater") == "shotgun":
        found.append("updater = shotgun is run as coord_descent, which gives the same model every time.")
    if any("#" in value for value in (conf.program.data or "", *_eval_sets(conf).values())):
        found.append("The #cache after a file's name has no effect: Sapwood reads the whole table.")
    return found


def learner_settings(conf: Conf) -> dict[str, Any]:
    """The learner's keys in Sapwood's spelling. Raises for every one that Sapwood does not honour."""
    settings: dict[str, Any] = {}
    problems: dict[str, str] = {}
    for layer in (conf.written, conf.overrides):
        passed = {}
        for key, value in layer.items():
            if key in _FIXED:
                if conf.learner[key] not in _FIXED[key] and (key, conf.learner[key]) != (
                    "updater",
                    "shotgun",
                ):
                    problems[key] = f"Sapwood honours only {_FIXED[key][0]}, not {value!r}."
            elif key == "num_class":
                if not value.isdecimal():
                    problems[key] = f"must be a whole number, not {value!r}."
            elif key not in _WITHOUT_EFFECT and not _eval_name(key):
                passed[key] = value
        try:
            settings |= check_values(KINDS["boosting"].definitions, passed)
        except SettingsError as error:
            problems |= error.problems
    if problems:
        raise SettingsError(problems)
    return settings


def training_config(conf: Conf) -> RunConfig:
    program, settings = conf.program, learner_settings(conf)
    if program.data is None:
        raise SettingsError({"data": "name the file to train on."})
    data, reading = conf.table("data", program.data)
    defaults = _LINEAR_DEFAULTS if settings.get("booster") == "linear" else _TREE_DEFAULTS
    values: dict[str, Any] = _DEFAULTS | defaults | reading | {"data": data} | _evals(conf, data) | settings
    if values["objective"] in ("logistic", "softmax"):
        # XGBoost showed the error until version 1.3, and the log loss since.
        values.setdefault("metrics", ("logloss", "error"))
    if conf.learner.get("objective") == "reg:logistic":
        values |= {"task": "regression", "metrics": settings.get("metrics", ("rmse",))}
    if program.fmap is not None:
        values["feature_map"] = str(conf.find(program.fmap))
    if program.model_in is not None:
        from ...engines.formats.loading import load_model

        start = conf.find(program.model_in, made_here=True)
        values |= {
            "start_model": str(start),
            "n_estimators": load_model(start).steps + values["n_estimators"],
        }
    return make_config("boosting", values)


def _eval_name(key: str) -> str | None:
    return found[1] if (found := re.fullmatch(r"eval\[(.+)\]", key)) else None


def _eval_sets(conf: Conf) -> dict[str, str]:
    return {name: value for key, value in conf.learner.items() if (name := _eval_name(key))}


def _evals(conf: Conf, data: str) -> dict[str, Any]:
    """The sets named train and valid are settings of their own in Sapwood."""
    files = {name: conf.table(f"eval[{name}]", value)[0] for name, value in _eval_sets(conf).items()}
    settings: dict[str, Any] = {}
    if files.get("train") == data:
        settings["eval_train"] = bool(files.pop("train"))
    elif "train" in files:
        files["train-file"] = files.pop("train")
    if "valid" in files:
        settings["valid"] = files.pop("valid")
    return settings | {"evals": files or None}
