"""Exports predict in their own runtimes as the model does in Sapwood."""

import contextlib
import datetime
import json
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import lightgbm
import msgspec
import numpy as np
import onnx
import pandas as pd
import pytest
import xgboost

from sapwood.engines import (
    BoostingClassifier,
    BoostingRanker,
    BoostingRegressor,
    ForestClassifier,
    ForestRegressor,
    load_model,
)
from sapwood.engines.errors import InputError
from sapwood.engines.formats import exporting
from sapwood.engines.formats.exporting import export_model
from sapwood.engines.formats.onnx_model import open_session
from sapwood.engines.formats.probes import make_probes
from sapwood.engines.formats.report import MismatchError
from sapwood.engines.trees.nodes import CATEGORICAL, LEAF, MISSING_LEFT, UNSEEN_LEFT

SUFFIXES = {"sapwood": ".sapwood", "onnx": ".onnx", "xgboost": ".json", "lightgbm": ".txt", "python": ".py"}
TARGETS = {
    "squared": "number",
    "absolute": "number",
    "huber": "number",
    "quantile": "number",
    "poisson": "positive",
    "gamma": "positive",
    "tweedie": "positive",
    "logistic": "binary",
    "softmax": "classes",
    "lambdarank": "classes",
}
LABELS = np.array(["low", "mid", "top"])
SHAPES = pytest.mark.parametrize(
    ("categories", "gaps"), [(False, False), (True, False), (False, True), (True, True)]
)
AWKWARD = [
    'say "hi"',
    "it's\nnew",
    '"""; raise SystemExit #',
    "a, [b] <c> {d}",
    "back\\N\\",
    "名前 &amp; é",
    '"]; evil -> x [label="',
]


@pytest.fixture(autouse=True)
def small_proofs(monkeypatch):
    monkeypatch.setattr(exporting, "_MOST_ROWS", 800)


def boosted(frame, target, objective, **settings):
    settings = {
        "n_estimators": 5,
        "max_depth": 3,
        "learning_rate": 0.3,
        "n_jobs": 1,
        "objective": objective,
    } | settings
    if objective == "lambdarank":
        return BoostingRanker(**settings).fit(frame, target, group=np.arange(len(target)) // 20).model_
    if objective in ("logistic", "softmax"):
        return BoostingClassifier(**settings).fit(frame, LABELS[target]).model_
    return BoostingRegressor(**settings).fit(frame, target).model_


def predictions(model, rows):
    return model.predict_proba(rows) if model.schema.classes else model.predict(rows)


def by_its_own_lines(report, rows):
    """Run the lines that the user is given, on a CSV file."""
    rows.to_csv(report.path.parent / "rows.csv", index=False)
    names = {}
    with contextlib.chdir(report.path.parent):
        exec(report.usage, names)
    return names


def assert_same_predictions(model, report, rows, assert_close):
    names, expected = by_its_own_lines(report, rows), predictions(model, rows)
    if "labels" in names:
        decided = np.ptp(np.sort(expected)[:, -2:], axis=1) > 1e-6
        assert (names["labels"] == model.predict(rows))[decided].all()
        assert_close(expected, names["probabilities"])
    else:
        assert_close(expected[:, 1] if len(model.schema.classes) == 2 else expected, names["predictions"])


@pytest.mark.parametrize("format", ["onnx", "xgboost", "lightgbm", "python"])
def test_the_lines_that_load_a_file_keep_a_category_called_none(format, tmp_path, assert_close):
    rows = pd.DataFrame({"garage": ["None", "Attached", None, "Detached"] * 30, "rooms": range(120)})
    model = boosted(rows, np.tile([0.0, 1.0, 5.0, 2.0], 30), "squared")
    report = export_model(model, format, tmp_path / f"model{SUFFIXES[format]}")
    assert_same_predictions(model, report, rows, assert_close)


def check_every_format(model, frame, new, folder, assert_close, assert_same_leaves):
    if "colour" in new:
        new["colour"] = new["colour"].cat.rename_categories({"teal": "mauve"})
    matrix = model.schema.encode(frame)
    probes = np.concatenate([matrix, make_probes(model, matrix, 100, float32=True)])
    for format, suffix in SUFFIXES.items():
        path, is_linear = folder / f"model{suffix}", not hasattr(model, "trees")
        if is_linear and (format == "lightgbm" or (format == "xgboost" and "colour" in new)):
            with pytest.raises(InputError, match="linear booster"):
                export_model(model, format, path, matrix)
            continue
        report = export_model(model, format, path, matrix)
        if format != "sapwood":
            assert_same_predictions(model, report, new, assert_close)
        if format in ("sapwood", "xgboost", "lightgbm"):
            back = load_model(path)
            assert back.schema == model.schema
            assert_close(predictions(back, new), predictions(model, new))
    if is_linear:
        return
    leaves = model.leaves(probes)
    leaves = leaves.repeat(3, axis=1) if model.trees.value.shape[1] == 3 else leaves
    rows = xgboost.DMatrix(probes)
    theirs = xgboost.Booster(model_file=folder / "model.json").predict(
        rows, pred_leaf=True, validate_features=False
    )
    assert_same_leaves(leaves, theirs)
    assert_same_leaves(
        leaves, lightgbm.Booster(model_file=folder / "model.txt").predict(probes, pred_leaf=True)
    )
    # ONNX and Python do not give leaves. With a random number in each leaf, equal sums mean equal leaves.
    marks = np.random.default_rng(0).random((len(model.trees.value), 1))
    marked = replace(
        model,
        schema=msgspec.structs.replace(model.schema, task="regression", classes=()),
        link="identity",
        trees=model.trees._replace(value=marks, weight=np.ones(len(model.trees.step))),
    )
    for format in ("onnx", "python"):
        assert export_model(marked, format, folder / "marked", probes).proof.difference < 1e-9


@SHAPES
@pytest.mark.parametrize("booster", ["trees", "dart", "linear"])
@pytest.mark.parametrize("objective", TARGETS)
def test_boosting(objective, booster, categories, gaps, table, tmp_path, assert_close, assert_same_leaves):
    frame, target = table(TARGETS[objective], categories=categories, gaps=gaps)
    model = boosted(frame, target, objective, booster=booster, drop_rate=0.5, skip_drop=0)
    new = table(categories=categories, seed=1, rows=100)[0]
    check_every_format(model, frame, new, tmp_path, assert_close, assert_same_leaves)


@SHAPES
@pytest.mark.parametrize("kind", ["number", "binary", "classes"])
def test_forests(kind, categories, gaps, table, tmp_path, assert_close, assert_same_leaves):
    frame, target = table(kind, categories=categories, gaps=gaps)
    forest = (ForestRegressor if kind == "number" else ForestClassifier)(n_estimators=4, n_jobs=1)
    model = forest.fit(frame, target if kind == "number" else LABELS[target]).model_
    new = table(categories=categories, seed=1, rows=100)[0]
    check_every_format(model, frame, new, tmp_path, assert_close, assert_same_leaves)


@pytest.mark.parametrize("count", [700, 3000])
def test_a_large_forest_does_not_drift_in_xgboosts_float32_sums(count, tmp_path):
    rows = np.arange(40.0)[:, np.newaxis]
    model = ForestClassifier(n_estimators=count, n_jobs=1).fit(rows, rows[:, 0] > 20).model_
    assert export_model(model, "xgboost", tmp_path / "model.json", rows).proof.difference < 2e-6


@pytest.fixture(scope="module")
def model(table):
    return boosted(*table("classes"), "softmax")


@pytest.mark.parametrize("format", SUFFIXES)
def test_the_best_round_is_exported_with_an_intercept_for_each_class(
    format, model, table, tmp_path, assert_close
):
    model, rows = replace(model, best_step=2, base=np.array([-1.0, 0.5, 2.0])), table(seed=1)[0]
    report = export_model(model, format, tmp_path / f"model{SUFFIXES[format]}")
    if format == "sapwood":
        assert load_model(report.path).steps == 2
        assert (by_its_own_lines(report, rows)["predictions"] == model.predict(rows)).all()
    else:
        assert_same_predictions(model.at(2), report, rows, assert_close)


def test_onnx_takes_each_column_by_name_and_gives_labels(model, tmp_path):
    export_model(model, "onnx", path := tmp_path / "model.onnx")
    onnx.checker.check_model(path, full_check=True)
    session = open_session(path)
    assert [(one.name, one.type) for one in (*session.get_inputs(), *session.get_outputs())] == [
        ("size", "tensor(double)"),
        ("tenths", "tensor(double)"),
        ("colour", "tensor(string)"),
        ("shop", "tensor(string)"),
        ("label", "tensor(string)"),
        ("probabilities", "tensor(double)"),
    ]


@pytest.mark.parametrize("classes", [(False, True), (1, 6), (0.5, 2.5), ("no", "yes")])
def test_labels_keep_their_type_and_the_decision_threshold_holds(classes, table, tmp_path):
    frame, target = table("binary")
    model = boosted(frame, target, "logistic")
    model = replace(model, threshold=0.8, schema=msgspec.structs.replace(model.schema, classes=classes))
    for format in ("onnx", "python"):
        labels = by_its_own_lines(export_model(model, format, tmp_path / "model"), frame)["labels"].tolist()
        assert labels == [classes[int(p >= 0.8)] for p in model.predict_proba(frame)[:, 1]]
        assert type(labels[0]) is type(classes[0])
    assert "decides at 0.8" in str(export_model(model, "xgboost", tmp_path / "model.json"))


def test_values_at_a_threshold_are_routed_alike_after_rounding_to_float32(tmp_path, assert_close):
    steps = np.arange(-40, 40)
    model = boosted(steps[:, np.newaxis] / 10, steps % 3.0, "squared", max_depth=8, min_child_weight=0)
    cuts = model.trees.threshold[model.trees.feature != LEAF]
    rows = np.concatenate([(steps + 0.5) / 10, cuts, np.nextafter(cuts, 9), np.nextafter(cuts, -9)])[
        :, np.newaxis
    ]
    for suffix in (".json", ".ubj"):
        export_model(model, "xgboost", path := tmp_path / f"model{suffix}", rows)
        for typed in (rows, rows.astype(np.float32)):
            assert_close(model.predict(typed), xgboost.Booster(model_file=path).inplace_predict(typed))


def test_xgboost_is_refused_for_splits_that_float32_cannot_make(tmp_path):
    frame = pd.DataFrame({"stamp": 1.7e9 + np.arange(100)})
    model = boosted(frame, np.arange(100.0) % 7, "squared")
    for matrix in (frame.to_numpy(), None):
        with pytest.raises(InputError, match=r"float32.*'stamp'"):
            export_model(model, "xgboost", tmp_path / "model.json", matrix)
    for format in ("onnx", "lightgbm", "python"):
        assert export_model(model, format, tmp_path / "model", frame.to_numpy()).proof.difference < 1e-12


def test_infinite_values_stay_with_the_numbers_at_a_split_on_gaps(tmp_path):
    rows = np.tile([np.nan, 1, 2, np.inf, -np.inf], 20)[:, np.newaxis]
    model = boosted(rows, np.isnan(rows[:, 0]) * 1.0, "squared")
    assert np.isinf(model.trees.threshold).any()
    for format, suffix in SUFFIXES.items():
        assert export_model(model, format, tmp_path / f"model{suffix}", rows).proof.difference < 1e-6
    assert (load_model(tmp_path / "model.txt").leaves(rows) == model.leaves(rows)).all()


def test_xgboost_is_refused_where_float32_would_swamp_how_predictions_vary(table, tmp_path):
    frame, target = table()
    with pytest.raises(MismatchError):
        export_model(boosted(frame, target + 1e9, "squared"), "xgboost", tmp_path / "model.json")


def test_xgboost_matches_a_frames_categories_by_name(model, table, tmp_path, assert_close):
    rows = table(seed=1)[0]
    rows["colour"] = rows["colour"].cat.reorder_categories(["teal", "red", "green", "blue"])
    export_model(model, "xgboost", path := tmp_path / "model.json")
    assert_close(model.predict_proba(rows), xgboost.Booster(model_file=path).inplace_predict(rows))


def test_xgboost_and_lightgbm_can_explain_an_export_and_train_on_from_it(table, tmp_path, assert_close):
    frame, target = table(categories=False)
    model = boosted(frame, target, "squared")
    export_model(model, "xgboost", first := tmp_path / "model.json")
    export_model(model, "lightgbm", second := tmp_path / "model.txt")
    shares = xgboost.Booster(model_file=first).predict(xgboost.DMatrix(frame), pred_contribs=True)
    assert_close(model.predict(frame), shares.sum(axis=1))
    booster = lightgbm.Booster(model_file=second)
    assert_close(model.predict(frame), booster.predict(frame, pred_contrib=True).sum(axis=1))
    assert len(booster.dump_model()["tree_info"]) == 5
    more = xgboost.train({"nthread": 1}, xgboost.DMatrix(frame, target), 2, xgb_model=first)
    further = lightgbm.train(
        {"verbose": -1, "num_threads": 1}, lightgbm.Dataset(frame, target), 2, init_model=second
    )
    for longer in (more.inplace_predict(frame), further.predict(frame)):
        assert np.std(longer - target) < np.std(model.predict(frame) - target)


def test_sets_of_thousands_of_categories(tmp_path, assert_close):
    codes = np.arange(6000) % 3000
    frame = pd.DataFrame({"town": [f"town {code}" for code in codes]})
    model = boosted(frame, (codes * 7919 % 11).astype(float), "squared", max_cat_threshold=2000, cat_smooth=0)
    assert np.bitwise_count(model.trees.set_words[: model.trees.set_starts[1]]).sum() > 500
    for format in ("onnx", "xgboost", "lightgbm", "python"):
        report = export_model(model, format, tmp_path / f"model{SUFFIXES[format]}")
        assert_same_predictions(model, report, frame, assert_close)


def test_dates_are_split_into_parts_by_every_format(tmp_path, assert_close):
    hours = np.random.default_rng(0).integers(-700_000, 1_200_000, 600)
    when = pd.Series(pd.Timestamp(0) + pd.to_timedelta(hours, "h")).mask(hours % 50 == 0)
    target = (
        (when.dt.day_of_week > 3)
        + when.dt.month % 2
        + when.dt.day / 15
        + when.dt.hour / 12
        + when.dt.year % 2
    )
    frame = pd.DataFrame({"when": when})
    model = boosted(frame, target.fillna(0), "squared", max_depth=6)
    assert len(np.unique(model.trees.feature)) == 7
    for format in ("onnx", "xgboost", "lightgbm", "python"):
        report = export_model(
            model, format, tmp_path / f"model{SUFFIXES[format]}", model.schema.encode(frame)
        )
        assert_same_predictions(model, report, frame, assert_close)
    predict = runpy.run_path(tmp_path / "model.py")["predict"]
    expected = model.predict({"when": datetime.datetime(2024, 2, 29, 13)})
    assert_close(expected, predict({"when": "2024-02-29T13:00"}))


def test_the_python_file_needs_only_numpy_and_takes_rows_in_any_form(model, tmp_path):
    export_model(model, "python", tmp_path / "shops.py")
    script = """
import sys
sys.modules.update(sapwood=None, pandas=None, polars=None, numba=None, scipy=None)
import shops
row = {"shop": 30.0, "colour": "red", "size": 1.5, "tenths": None}
forms = row, [row], {name: [value] for name, value in row.items()}, [[1.5, None, "red", 30]]
print([shops.predict_proba(rows)[0].tolist() for rows in forms])
"""
    printed = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
    expected = model.predict_proba({"shop": 30, "colour": "red", "size": 1.5, "tenths": None})
    np.testing.assert_allclose(printed, expected.repeat(4, axis=0), atol=1e-6)


@pytest.fixture(scope="module")
def awkward():
    random = np.random.default_rng(0)
    codes = random.integers(len(AWKWARD), size=(600, len(AWKWARD)))
    frame = pd.DataFrame(
        {name: np.array(AWKWARD)[column] for name, column in zip(AWKWARD, codes.T, strict=True)}
    )
    frame["label"] = random.normal(size=len(frame))
    labels = np.array(AWKWARD[1:4])[(codes % 2).sum(axis=1) // 3]
    return BoostingClassifier(n_estimators=8, max_depth=4, n_jobs=1).fit(frame, labels).model_, frame


@pytest.mark.parametrize("format", ["onnx", "xgboost", "lightgbm", "python"])
def test_names_with_quotes_newlines_and_code_stay_text(format, awkward, tmp_path, assert_close):
    model, frame = awkward
    report = export_model(model, format, tmp_path / f"it's a model{SUFFIXES[format]}")
    assert_same_predictions(model, report, frame, assert_close)
    if format == "python":
        described = runpy.run_path(report.path)["MODEL"]
        assert [feature["name"] for feature in described["features"]] == [*AWKWARD, "label"]
        assert set(described["features"][0]["categories"]) == set(AWKWARD)
    elif format != "onnx":
        assert load_model(report.path).schema == model.schema


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_names_as_typed(awkward, tmp_path):
    model = awkward[0].at(3)
    export_model(model, "dot", tmp_path / "trees.dot")
    subprocess.run(["dot", "-Tsvg", "-O", "trees.dot"], cwd=tmp_path, check=True)
    pictures = [ElementTree.parse(path) for path in tmp_path.glob("*.svg")]
    assert len(pictures) == 9
    assert sum(len(picture.findall(".//*[@class='node']")) for picture in pictures) == len(
        model.trees.feature
    )
    text = "\n".join(part.text for picture in pictures for part in picture.findall(".//{*}text"))
    for name in AWKWARD:
        assert (repr(name) if "\n" in name else name) in text


def test_the_text_dump_has_a_line_for_each_node_whatever_the_names(awkward, tmp_path):
    model = awkward[0]
    export_model(model, "text", tmp_path / "dump.txt")
    lines = [line for line in (tmp_path / "dump.txt").read_text("utf-8").splitlines() if line[0] != "#"]
    assert lines[0] == "tree 1, step 1, class " + model.schema.classes[0] + ":"
    assert len(lines) == len(model.trees.feature) + len(model.trees.step)


def test_the_json_dump_is_enough_to_predict_from(table, tmp_path):
    frame, target = table()
    model = boosted(frame, target, "squared", booster="dart", drop_rate=0.5, skip_drop=0)
    export_model(model, "json", tmp_path / "dump.json")
    dump = json.loads((tmp_path / "dump.json").read_text("utf-8"))

    def leaf(nodes, row):
        node = nodes[0]
        while "feature" in node:
            value = row[dump["schema"]["features"][node["feature"]]["name"]]
            if pd.isna(value):
                node = nodes[node["missing"]]
            else:
                yes = str(value) in node["categories"] if "categories" in node else value <= node["threshold"]
                node = nodes[node["yes" if yes else "no"]]
        return node["value"][0]

    sums = [sum(leaf(tree["nodes"], row) for tree in dump["trees"]) for row in frame.to_dict("records")]
    np.testing.assert_allclose(dump["base"][0] + np.array(sums), model.predict(frame), atol=1e-6)


def nudge_a_threshold(trees):
    node = np.flatnonzero((trees.feature == 0) & np.isfinite(trees.threshold))[-1]
    trees.threshold[node] = np.nextafter(trees.threshold[node], -np.inf)


def turn_missing_values(trees):
    trees.flags[np.flatnonzero(trees.feature != LEAF)[-1]] ^= MISSING_LEFT


def turn_unseen_categories(trees):
    trees.flags[np.flatnonzero(trees.flags & CATEGORICAL)[-1]] ^= UNSEEN_LEFT


@pytest.mark.parametrize("fault", [nudge_a_threshold, turn_missing_values, turn_unseen_categories])
def test_probes_catch_one_wrong_split_and_the_old_file_stays(fault, model, tmp_path, monkeypatch):
    trees = model.trees._replace(threshold=model.trees.threshold.copy(), flags=model.trees.flags.copy())
    fault(trees)
    sound = exporting._FORMATS["onnx"]
    faulty = replace(sound, write=lambda model, path: sound.write(replace(model, trees=trees), path))
    monkeypatch.setitem(exporting._FORMATS, "onnx", faulty)
    (path := tmp_path / "model.onnx").write_text("earlier")
    with pytest.raises(MismatchError, match=r"not kept: in onnxruntime .* differs from the model"):
        export_model(model, "onnx", path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("format", ["xgboost", "lightgbm"])
def test_the_result_says_when_the_library_is_not_installed(format, model, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, format, None)
    report = str(export_model(model, format, tmp_path / "model"))
    assert f"Not checked with {format} itself" in report
    assert "Checked with Sapwood's own reader" in report


def test_cancelling_leaves_no_file(model, tmp_path):
    def cancel(stage):
        if stage == "Saving":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export_model(model, "python", tmp_path / "model.py", progress=cancel)
    assert not list(tmp_path.iterdir())
