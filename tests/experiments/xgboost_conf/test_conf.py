"""XGBoost's classic config files, compared with XGBoost itself."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import xgboost
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from sapwood.engines import load_model
from sapwood.engines.errors import InputError, SettingsError
from sapwood.experiments import control
from sapwood.experiments.config import read_config
from sapwood.experiments.xgboost_conf import form_notices, run_conf

CONF = """\
# Indicators, counted from 1.
data = "caps.train"
eval[test] = 'caps.test'   # either kind of quotes
test:data = "caps.test?format=libsvm"
eval_train = 1

objective = binary:logistic
booster = gbtree
num_round = 3
save_period = 2
max_depth=3
eta = 1.0
gamma = 1.0
"""
SETTINGS = {"objective": "binary:logistic", "max_depth": 3, "eta": 1, "gamma": 1, "nthread": 1}
NAMES = ["cap=flat", "cap=bell", "odor=none", "ring=one", "ring=two", "stalk=long"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The files are in a folder of their own, and outputs go to the working folder."""
    random, folder = np.random.default_rng(0), tmp_path / "demo"
    folder.mkdir()
    for name in ("caps.train", "caps.test"):
        rows = random.random((500, len(NAMES))) < 0.5
        labels = rows @ [1, 0.5, -3, 0.8, 0, 0.3] + random.normal(size=len(rows)) / 2 > 0
        dump_svmlight_file(rows * 1, labels * 1, str(folder / name), zero_based=False)
    (folder / "featmap.txt").write_text("".join(f"{index}\t{name}\ti\n" for index, name in enumerate(NAMES)))
    (folder / "caps.conf").write_text(CONF)
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def do(folder, workspace):
    """Run the .conf with some overrides, and give what it said."""

    def follow(config):
        record = control.wait(run := control.launch(workspace, config))
        assert record.status == "finished", record.message
        return run

    def do(**overrides):
        said = []
        run_conf(
            workspace, folder / "caps.conf", {k: str(v) for k, v in overrides.items()}, follow, said.append
        )
        return said

    return do


def rows_of(path):
    return xgboost.DMatrix(*load_svmlight_file(path, zero_based=True))


@pytest.fixture
def theirs(folder):
    booster = xgboost.train(SETTINGS, rows_of(folder / "caps.train"), 3)
    booster.save_model("theirs.json")
    return booster


def test_train_continue_predict_and_dump_agree_with_xgboost(do, folder, theirs):
    test = rows_of(folder / "caps.test")
    lines = [line for line in do() if line.startswith("[")]
    assert [re.sub(r":[\d.]+", "", line) for line in lines] == [
        f"[{round}]\ttest-logloss\ttest-error\ttrain-logloss\ttrain-error" for round in range(3)
    ]
    assert f"test-error:{np.mean((theirs.predict(test) > 0.5) != test.get_label()):.5f}" in lines[-1]
    assert {path.name: load_model(path).steps for path in Path().glob("*.model")} == {
        "0002.model": 2,
        "0003.model": 3,
    }

    do(task="pred", model_in="0003.model")
    # Gradients are quantised in Sapwood, which moves leaves a little.
    np.testing.assert_allclose(np.loadtxt("pred.txt"), theirs.predict(test), atol=2e-3)
    do(task="dump", model_in="0003.model", fmap="featmap.txt")
    assert Path("dump.txt").read_text().startswith("booster[0]:\n0:[odor=none] yes=")

    do(model_in="0002.model", num_round=1, model_out="continued.json")
    continued = xgboost.Booster(model_file="continued.json")
    assert continued.num_boosted_rounds() == 3
    np.testing.assert_allclose(continued.predict(test), np.loadtxt("pred.txt"), atol=1e-5)


@pytest.mark.parametrize(
    ("overrides", "options"),
    [
        ({}, {}),
        ({"pred_margin": 1}, {"output_margin": True}),
        ({"ntree_limit": 2}, {"iteration_range": (0, 2)}),
        ({"iteration_begin": 1, "iteration_end": 3}, {"iteration_range": (1, 3)}),
    ],
)
def test_pred_takes_xgboosts_own_models(overrides, options, do, folder, theirs):
    do(task="pred", model_in="theirs.json", name_pred="out.txt", **overrides)
    np.testing.assert_allclose(
        np.loadtxt("out.txt"), theirs.predict(rows_of(folder / "caps.test"), **options), atol=1e-6
    )


def test_pred_starts_from_a_base_margin_file(do, folder, theirs):
    rows, margins = rows_of(folder / "caps.test"), np.linspace(-2, 2, 500)
    rows.set_base_margin(margins)
    np.savetxt(folder / "caps.test.base_margin", margins)
    do(task="pred", model_in="theirs.json")
    np.testing.assert_allclose(np.loadtxt("pred.txt"), theirs.predict(rows), atol=1e-6)


@pytest.mark.parametrize("objective", ["multi:softmax", "multi:softprob"])
def test_pred_reads_csv_and_gives_classes_or_every_probability(objective, do):
    rows = np.random.default_rng(0).normal(size=(60, 2)).astype(np.float32)
    labels = np.digitize(rows[:, 1], [-0.5, 0.5])
    np.savetxt("rows.csv", np.column_stack([labels, rows]), delimiter=",")
    booster = xgboost.train(
        {"objective": objective, "num_class": 3, "nthread": 1}, xgboost.DMatrix(rows, labels), 2
    )
    booster.save_model("classes.ubj")
    do(
        task="pred",
        model_in="classes.ubj",
        objective=objective,
        test_path="rows.csv?format=csv&label_column=0",
    )
    np.testing.assert_allclose(
        np.loadtxt("pred.txt"), booster.predict(xgboost.DMatrix(rows)).ravel(), atol=1e-6
    )


def rounded(text):
    return re.sub(r"-?\d+\.\d+(e-?\d+)?", lambda number: f"{float(number[0]):.4g}", text)


@pytest.mark.parametrize("stats", [False, True])
@pytest.mark.parametrize("mapped", [False, True])
def test_dumps_read_as_xgboosts_do(mapped, stats, do):
    random = np.random.default_rng(0)
    rows = np.column_stack(
        [np.where(random.random(300) < 0.5, 1, np.nan), random.integers(0, 9, 300), random.normal(size=300)]
    )
    target = np.isnan(rows[:, 0]) + rows[:, 1] / 4 + rows[:, 2]
    booster = xgboost.train({"max_depth": 3, "nthread": 1}, xgboost.DMatrix(rows, target), 2)
    booster.save_model("mixed.json")
    Path("mixed.map").write_text("0 wet i\n1 rings int\n2 width q\n")
    names = {"fmap": "mixed.map"} if mapped else {}
    for format in ("text", "json"):
        booster.dump_model("expected", with_stats=stats, dump_format=format, **names)
        do(task="dump", model_in="mixed.json", dump_stats=int(stats), dump_format=format, **names)
        ours, expected = (rounded(Path(name).read_text()) for name in ("dump.txt", "expected"))
        # XGBoost forgets to indent a split on an indicator.
        parse = json.loads if format == "json" else lambda text: re.sub(r"\t+(\d+:\[wet)", r"\1", text)
        assert parse(ours) == parse(expected)


def test_a_linear_model_dumps_its_bias_and_weights(do, folder):
    booster = xgboost.train(
        {"booster": "gblinear", "base_score": 0, "nthread": 1}, rows_of(folder / "caps.train"), 2
    )
    booster.save_model("linear.json")
    do(task="dump", model_in="linear.json")
    assert rounded(Path("dump.txt").read_text()) == rounded("booster[0]:\n" + booster.get_dump()[0])


def test_a_conf_gets_xgboosts_defaults_and_no_holdout(folder):
    (folder / "bare.conf").write_text("data = caps.train\n")
    values = read_config(folder / "bare.conf").resolved
    expected = {
        "data": str(folder / "caps.train"),
        "objective": "squared",
        "n_estimators": 10,
        "learning_rate": 0.3,
        "max_depth": 6,
        "reg_lambda": 1,
        "valid_fraction": 0,
        "early_stopping_rounds": 0,
        "screen_columns": False,
        "absent": "missing",
    }
    assert {key: values[key] for key in expected} == expected
    linear = read_config(folder / "bare.conf", {"booster": "gblinear"}).resolved
    assert (linear["learning_rate"], linear["reg_lambda"], linear["absent"]) == (0.5, 0, "zero")


def test_overrides_win_in_any_spelling_and_metrics_add_up(folder):
    with (folder / "caps.conf").open("a") as file:
        file.write(
            'eval_metric = auc\neval_metric = "error"\neval[train] = caps.train\neval[valid] = caps.test\n'
        )
    overrides = {"learning_rate": "0.2", "train_path": "caps.test?format=libsvm&indexing_mode=1"}
    assert read_config(folder / "caps.conf").resolved["metrics"] == ("auc", "error")
    assert read_config(folder / "caps.conf").resolved["valid"] == str(folder / "caps.test")
    values = read_config(folder / "caps.conf", overrides).resolved
    assert (values["learning_rate"], values["data"], values["first_index"]) == (
        0.2,
        str(folder / "caps.test"),
        1,
    )


def test_a_conf_saved_on_windows_reads_the_same(folder):
    (folder / "windows.conf").write_bytes(b"\xef\xbb\xbf" + CONF.replace("\n", "\r\n").encode())
    assert read_config(folder / "windows.conf").given == read_config(folder / "caps.conf").given


def test_every_key_that_is_not_honoured_is_named(do, folder, theirs):
    with pytest.raises(SettingsError) as raised:
        do(num_parallel_tree=4, updater="refresh", refresh_leaf=1, dsplit=2, max_dept=3)
    assert set(raised.value.problems) == {
        "num_parallel_tree",
        "updater",
        "refresh_leaf",
        "dsplit",
        "max_dept",
    }
    assert "silent has no effect in Sapwood." in do(task="dump", model_in="theirs.json", silent=1, dsplit=0)
    assert "save_period" in form_notices(folder / "caps.conf")[0]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"task": "eval"}, "must be one of train, pred, dump"),
        ({"task": "pred"}, "model_in: name the model"),
        ({"task": "dump", "model_in": "absent.model"}, "Cannot read .*absent.model"),
        ({"task": "pred", "model_in": "theirs.json", "iteration_end": 9}, "not among the model's 3"),
        ({"task": "pred", "model_in": "theirs.json", "test:data": "NULL"}, "name the file to predict"),
        ({"model_dir": "nowhere"}, "there is no folder nowhere"),
        ({"data": "caps.train?nthread=2"}, "does not honour the option nthread=2"),
        ({"objective": "binary:hinge"}, "binary:hinge"),
    ],
)
def test_mistakes_are_named_before_anything_starts(overrides, message, do, theirs, workspace):
    with pytest.raises(InputError, match=message):
        do(**overrides)
    assert not workspace.runs()


@pytest.mark.parametrize("line", ["max_depth 3", 'data = "caps.train', "= 3"])
def test_a_malformed_line_is_given_by_number(line, folder):
    (folder / "bad.conf").write_text(f"# comment\n{line}\n")
    with pytest.raises(InputError, match=r"bad\.conf, line 2: expected key = value"):
        read_config(folder / "bad.conf")
