"""What `sapwood train FILE.conf` does: train and save models, predict, or dump."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...engines.errors import InputError, SettingsError
from ...engines.files import whole_file, write_whole
from ...engines.settings import build_settings
from ...engines.trees.model import TableModel, TreeModel
from ..config import RunConfig
from ..run import Run
from ..workspace import Workspace
from .conf import Conf, parse_conf
from .training import learner_settings, notices, training_config

Say = Callable[[str], object]


def _to_standard_error(text: str) -> None:
    print(text, file=sys.stderr)


def run_conf(
    workspace: Workspace,
    path: Path,
    overrides: Mapping[str, str],
    follow: Callable[[RunConfig], Run],
    say: Say = _to_standard_error,
) -> Run | None:
    """Do a .conf's task. Only training makes a run, which `follow` launches and waits for."""
    conf = parse_conf(path, overrides)
    learner_settings(conf)
    for notice in notices(conf):
        say(notice)
    if conf.program.task == "train":
        return _train(conf, follow, say)
    (_predict if conf.program.task == "pred" else _dump)(conf, _model_in(conf), say)
    return None


def _train(conf: Conf, follow: Callable[[RunConfig], Run], say: Say) -> Run:
    program, config = conf.program, training_config(conf)
    folder = Path(program.model_dir).expanduser()
    final = None if program.model_out in (None, "NONE") else _destination("model_out", program.model_out)
    if program.save_period or program.model_out is None:
        _destination("model_dir", folder / "0001.model")
    run = follow(config)
    for line in _log_lines(run):
        say(line)
    model = run.model_at()
    first = _model_in(conf).steps if program.model_in else 0
    if (asked := int(conf.learner.get("num_class", 0))) > 1 and asked != len(model.schema.classes):
        say(f"num_class is {asked}, but the labels give the model {len(model.schema.classes)} classes.")
    periodic = (
        range(first + program.save_period, model.steps + 1, program.save_period)
        if program.save_period
        else ()
    )
    saved = {folder / f"{step:04}.model": step for step in periodic}
    if program.model_out != "NONE":
        saved[final or folder / f"{model.steps:04}.model"] = model.steps
    for path, step in saved.items():
        _save(model.at(step), path)
        say(f"Saved round {step:,} to {path}.")
    return run


def _destination(key: str, name: str | Path) -> Path:
    path = Path(name).expanduser()
    if not path.parent.is_dir() or path.is_dir():
        raise SettingsError(
            {key: f"{path} is a folder." if path.is_dir() else f"there is no folder {path.parent}."}
        )
    return path


def _log_lines(run: Run) -> list[str]:
    """XGBoost's lines: the round from 0, then each set's metrics, with training's last."""
    metrics, rounds = run.metrics(), {}
    shown = ("valid", *(run.config.resolved["evals"] or ()), "train")
    for name in (name for split in shown for name in metrics.names() if name.startswith(f"{split}/")):
        series = metrics.series(name)
        for step, value in zip(series.steps.tolist(), series.values.tolist(), strict=True):
            rounds.setdefault(step, [f"[{step - 1}]"]).append(f"{name.replace('/', '-', 1)}:{value:.5f}")
    return ["\t".join(parts) for _, parts in sorted(rounds.items())]


def _save(model: TableModel, path: Path) -> None:
    if path.suffix in (".json", ".ubj"):
        from ...engines.formats.exporting import export_model

        export_model(model, "xgboost", path)
    else:
        from ...engines.formats.native import write_model

        write_model(model, path)


def _model_in(conf: Conf) -> TableModel:
    from ...engines.formats.loading import load_model

    if conf.program.model_in is None:
        raise SettingsError({"model_in": f"name the model for task = {conf.program.task}."})
    model = load_model(path := conf.find(conf.program.model_in, made_here=True))
    if not isinstance(model, TableModel):
        raise InputError(f"{path} is a self-play network, not a model of a table.")
    return model


def _predict(conf: Conf, model: TableModel, say: Say) -> None:
    """One number a line. Several outputs for a row take a line each."""
    from ..tables.conforming import Conforming, encoded_features
    from ..tables.settings import ReadSettings

    program = conf.program
    if program.test_path is None:
        raise SettingsError({"test:data": "name the file to predict."})
    begin, end = program.iteration_begin, program.iteration_end or program.ntree_limit or model.steps
    if not begin < end <= model.steps:
        key = "iteration_begin" if begin >= end else "iteration_end"
        raise SettingsError({key: f"rounds {begin} to {end} are not among the model's {model.steps}."})
    if begin and (not isinstance(model, TreeModel) or model.average):
        raise SettingsError({"iteration_begin": "applies only to boosted trees."})
    model = model.at(end)
    if begin and isinstance(model, TreeModel):
        model = replace(
            model, trees=model.trees._replace(weight=model.trees.weight * (model.trees.step > begin))
        )

    data, reading = conf.table("test:data", program.test_path)
    spare = [reading.pop(key) for key in ("target", "weight") if key in reading]
    file = Conforming.open(data, model.schema, build_settings(ReadSettings, reading), spare)
    starts = file.opened.source.roles.get("base_margin", [])
    gives_labels = conf.learner.get("objective") == "multi:softmax"
    path, rows = _destination("name_pred", program.name_pred), 0
    with whole_file(path) as draft, draft.open("w", encoding="utf-8") as output:
        for batch, _ in file.batches(dict.fromkeys(starts, "number")):
            values = model.margins(encoded_features(model.schema, batch))
            if starts:
                values += batch.frame[starts].to_numpy() - model.base
            if not program.pred_margin:
                values = model.outputs(values)
                values = model.schema.labels[model.decide(values)] if gives_labels else values
            np.savetxt(output, values.ravel(), "%.9g" if values.dtype.kind == "f" else "%s")
            rows += len(values)
    say(f"Wrote the predictions for {rows:,} rows to {path}.")


def _dump(conf: Conf, model: TableModel, say: Say) -> None:
    from ...engines.formats.xgboost_dump import json_dump, text_dump
    from ..tables.libsvm import feature_entries

    program, features = conf.program, [(name, "q") for name in model.schema.names]
    if program.fmap is not None:
        features = feature_entries(conf.find(program.fmap), len(features))
    dump = text_dump if program.dump_format == "text" else json_dump
    path = _destination("name_dump", program.name_dump)
    write_whole(path, dump(model, features, program.dump_stats).encode())
    say(f"Wrote the dump to {path}.")
