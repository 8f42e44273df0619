"""Other libraries' models predict in Sapwood as they do at home."""

import json
import subprocess
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import threadpoolctl
import xgboost
from sklearn import ensemble, linear_model, tree

from sapwood.engines import load_model
from sapwood.engines.errors import InputError
from sapwood.engines.formats.exporting import export_model
from sapwood.engines.formats.loading import convert_model
from sapwood.engines.formats.probes import make_probes

XGBOOST_OBJECTIVES = {
    "reg:squarederror": "number",
    "reg:absoluteerror": "number",
    "reg:pseudohubererror": "number",
    "reg:quantileerror": "number",
    "reg:squaredlogerror": "positive",
    "count:poisson": "positive",
    "reg:gamma": "positive",
    "reg:tweedie": "positive",
    "survival:cox": "positive",
    "binary:logistic": "binary",
    "binary:logitraw": "binary",
    "reg:logistic": "binary",
    "multi:softprob": "classes",
    "rank:ndcg": "classes",
    "rank:pairwise": "classes",
}
LIGHTGBM_OBJECTIVES = {
    "regression": "number",
    "regression_l1": "number",
    "huber": "number",
    "fair": "number",
    "quantile": "number",
    "mape": "positive",
    "poisson": "positive",
    "gamma": "positive",
    "tweedie": "positive",
    "binary": "binary",
    "cross_entropy": "binary",
    "multiclass": "classes",
    "multiclassova": "classes",
    "lambdarank": "classes",
}
SHAPES = pytest.mark.parametrize(
    ("categories", "gaps"), [(False, False), (True, False), (False, True), (True, True)]
)


def train_xgboost(frame, target, rounds=4, **settings):
    if settings.get("objective", "").startswith("multi"):
        settings["num_class"] = 3
    settings = {"nthread": 1, "max_depth": 3, "verbosity": 0, "quantile_alpha": 0.3} | settings
    return xgboost.train(settings, xgboost.DMatrix(frame, target, enable_categorical=True, nthread=1), rounds)


def train_lightgbm(frame, target, rounds=4, categorical="auto", **settings):
    if settings.get("objective", "").startswith("multi"):
        settings["num_class"] = 3
    settings = {"num_threads": 1, "num_leaves": 8, "verbose": -1, "min_data_per_group": 5} | settings
    rows = lightgbm.Dataset(frame, target, group=[len(target)], categorical_feature=categorical)
    return lightgbm.train(settings, rows, rounds)


def outputs(model, matrix):
    return model.outputs(model.margins(matrix))


def with_probes(model, frame):
    """The float64 neighbours of each threshold too, which a library that rounds to float32 must agree on."""
    matrix = model.schema.encode(frame)
    return np.concatenate([matrix, make_probes(model, matrix, 200, float32=False)])


@SHAPES
@pytest.mark.parametrize("booster", ["gbtree", "dart"])
@pytest.mark.parametrize("objective", XGBOOST_OBJECTIVES)
def test_xgboost_models(
    objective, booster, categories, gaps, table, tmp_path, assert_close, assert_same_leaves
):
    frame, target = table(XGBOOST_OBJECTIVES[objective], categories=categories, gaps=gaps)
    theirs = train_xgboost(frame, target, objective=objective, booster=booster, rate_drop=0.5)
    theirs.save_model(path := tmp_path / ("model.json" if gaps else "model.ubj"))
    model = load_model(path)
    by_name = theirs.predict(xgboost.DMatrix(frame, enable_categorical=True))
    assert_close(outputs(model, model.schema.encode(frame)), by_name)
    matrix = with_probes(model, frame)
    rows = xgboost.DMatrix(matrix)
    assert_close(outputs(model, matrix), theirs.predict(rows, validate_features=False))
    assert_same_leaves(model.leaves(matrix), theirs.predict(rows, pred_leaf=True, validate_features=False))


@pytest.mark.parametrize(
    "objective", ["reg:squarederror", "count:poisson", "binary:logistic", "multi:softprob"]
)
def test_xgboost_linear_models(objective, table, assert_close):
    frame, target = table(XGBOOST_OBJECTIVES[objective], categories=False)
    theirs = train_xgboost(frame, target, objective=objective, booster="gblinear")
    assert_close(outputs(convert_model(theirs), frame.to_numpy()), theirs.predict(xgboost.DMatrix(frame)))


@SHAPES
@pytest.mark.parametrize("booster", ["gbdt", "dart", "rf"])
@pytest.mark.parametrize("objective", LIGHTGBM_OBJECTIVES)
def test_lightgbm_models(
    objective, booster, categories, gaps, table, tmp_path, assert_close, assert_same_leaves
):
    frame, target = table(LIGHTGBM_OBJECTIVES[objective], categories=categories, gaps=gaps)
    theirs = train_lightgbm(
        frame, target, objective=objective, boosting=booster, bagging_freq=1, subsample=0.8, sigmoid=0.7
    )
    theirs.save_model(path := tmp_path / "model.txt")
    model = load_model(path)
    assert_close(outputs(model, model.schema.encode(frame)), theirs.predict(frame))
    matrix = with_probes(model, frame)
    assert_close(outputs(model, matrix), theirs.predict(matrix))
    assert_same_leaves(model.leaves(matrix), theirs.predict(matrix, pred_leaf=True))


@pytest.mark.parametrize(
    "settings",
    [
        {"objective": "multi:softprob", "multi_strategy": "multi_output_tree"},
        {"objective": "multi:softprob", "num_parallel_tree": 3, "subsample": 0.7},
        {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]},
        {"tree_method": "exact", "gamma": 3, "max_depth": 6},
        {"grow_policy": "lossguide", "max_leaves": 9, "max_depth": 0},
        {"gamma": 1e9},
    ],
    ids=["vector leaves", "parallel trees", "two quantiles", "pruned", "leaf-wise", "single leaves"],
)
def test_xgboost_layouts_come_in_and_go_out(settings, table, tmp_path, assert_close):
    frame, target = table("classes", categories=False)
    theirs = train_xgboost(frame, target, **settings)
    model = convert_model(theirs)
    assert model.steps == 4
    assert_close(
        outputs(model.at(2), frame.to_numpy()), theirs.inplace_predict(frame, iteration_range=(0, 2))
    )
    for format in ("onnx", "xgboost", "lightgbm", "python"):
        assert export_model(model, format, tmp_path / "model.json", frame.to_numpy()).proof.difference < 1e-5


def test_xgboost_files_from_before_3_1_have_one_intercept_and_truth_values(table, tmp_path, assert_close):
    frame, target = table("classes", categories=False)
    theirs = train_xgboost(frame, target, objective="multi:softprob", base_score=0.5)
    document = json.loads(theirs.save_raw("json"))
    document["learner"]["learner_model_param"]["base_score"] = "5E-1"
    stored = document["learner"]["gradient_booster"]["model"]
    del stored["cats"], stored["iteration_indptr"]
    for member in stored["trees"]:
        member["default_left"] = list(map(bool, member["default_left"]))
    (path := tmp_path / "old.json").write_text(json.dumps(document | {"version": [1, 4, 2]}, indent=2))
    assert load_model(path).steps == 4
    assert_close(load_model(path).predict_proba(frame), theirs.inplace_predict(frame))


@pytest.mark.parametrize(
    "settings", [{"zero_as_missing": True}, {"use_missing": False}, {"min_gain_to_split": 1e9}]
)
def test_lightgbm_rules_for_gaps_come_in_and_go_out(settings, table, tmp_path, assert_close):
    frame, target = table()
    theirs = train_lightgbm(frame, target + 3 * (frame["tenths"] == 0), **settings)
    model = convert_model(theirs)
    matrix = with_probes(model, frame)
    assert_close(outputs(model, matrix), theirs.predict(matrix))
    for format in ("onnx", "lightgbm", "python"):
        assert export_model(model, format, tmp_path / "model", matrix).proof.difference < 1e-12
    if "zero_as_missing" in settings:
        with pytest.raises(InputError, match="XGBoost cannot treat zero as a missing value"):
            export_model(model, "xgboost", tmp_path / "model.json")


def test_each_library_keeps_its_rule_for_unseen_categories(table, tmp_path, assert_close):
    frame, target = table()
    new = frame.assign(colour=pd.Categorical(["mauve"] * len(frame)))
    theirs = train_lightgbm(frame, target)
    assert_close(convert_model(theirs).predict(new), theirs.predict(new))
    theirs = train_xgboost(frame, target)
    model = convert_model(theirs)
    codes = model.schema.encode(frame)
    codes[:, 2] = 30
    assert_close(model.predict(new), theirs.inplace_predict(codes, validate_features=False))
    for format in ("onnx", "xgboost", "python"):
        export_model(model, format, tmp_path / "model.json")
    with pytest.raises(InputError, match="missing values and unseen categories the same way"):
        export_model(model, "lightgbm", tmp_path / "model.txt")


def test_categories_given_as_codes_are_matched_by_number(table, assert_close):
    frame, target = table()
    array = np.column_stack([frame["size"], frame["shop"].astype(float)])
    theirs = train_lightgbm(array, target, categorical=[1])
    assert_close(convert_model(theirs).predict(array), theirs.predict(array))
    theirs = xgboost.XGBRegressor(n_estimators=3, feature_types=["q", "c"], enable_categorical=True, n_jobs=1)
    assert_close(convert_model(theirs.fit(array, target)).predict(array), theirs.predict(array))


def test_what_a_sparse_matrix_leaves_out_keeps_each_librarys_meaning(table, assert_close):
    frame, target = table(categories=False)
    rows = scipy.sparse.csr_matrix(frame.fillna(0).to_numpy())
    theirs = train_xgboost(rows, target)
    assert_close(convert_model(theirs).predict(rows), theirs.inplace_predict(rows))
    theirs = train_lightgbm(rows, target)
    assert_close(convert_model(theirs).predict(rows), theirs.predict(rows))


def test_lightgbm_names_with_spaces_and_constant_categories_find_their_columns(table, assert_close):
    frame, target = table()
    frame = frame.rename(columns={"size": "shoe size"})
    frame.insert(0, "country", pd.Categorical(["nz"] * len(frame)))
    theirs = train_lightgbm(frame, target)
    assert_close(convert_model(theirs).predict(frame[frame.columns[::-1]]), theirs.predict(frame))


def test_early_stopping_and_labels_carry_over(table, assert_close):
    frame, target = table("classes")
    valid, noise = table("classes", seed=1)[0], table("classes", seed=2)[1]
    names = np.array([1, 5, 6])
    theirs = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1)
    theirs.fit(
        frame, names[target], eval_X=valid, eval_y=names[noise], callbacks=[lightgbm.early_stopping(3)]
    )
    assert (convert_model(theirs).predict(valid) == theirs.predict(valid)).all()
    theirs = xgboost.XGBClassifier(n_jobs=1, enable_categorical=True, early_stopping_rounds=3)
    model = convert_model(theirs.fit(frame, target, eval_set=[(valid, noise)], verbose=False))
    assert model.best_step == theirs.best_iteration + 1 < model.steps
    assert_close(model.predict_proba(valid), theirs.predict_proba(valid))


SCIKIT_LEARN = [
    (tree.DecisionTreeClassifier(), "classes"),
    (tree.ExtraTreeRegressor(max_leaf_nodes=20), "number"),
    (ensemble.RandomForestClassifier(5), "binary"),
    (ensemble.RandomForestRegressor(5), "number"),
    (ensemble.ExtraTreesClassifier(5, min_samples_leaf=4), "classes"),
    (ensemble.GradientBoostingClassifier(n_estimators=5), "classes"),
    (ensemble.GradientBoostingClassifier(n_estimators=5, loss="exponential"), "binary"),
    (ensemble.GradientBoostingRegressor(n_estimators=5, loss="huber"), "number"),
    (ensemble.HistGradientBoostingClassifier(max_iter=5), "classes"),
    (ensemble.HistGradientBoostingClassifier(max_iter=5), "binary"),
    (ensemble.HistGradientBoostingRegressor(max_iter=5, loss="poisson"), "positive"),
]


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize(("estimator", "kind"), SCIKIT_LEARN, ids=lambda value: str(value)[:40])
def test_scikit_learn_models(estimator, kind, table, tmp_path, assert_close, assert_same_leaves):
    name = type(estimator).__name__
    shape = {"categories": name.startswith("Hist"), "gaps": not name.startswith("Gradient")}
    frame, target = table(kind, **shape)
    is_classifier = "Classifier" in name
    with threadpoolctl.threadpool_limits(1):
        estimator.set_params(random_state=0).fit(
            frame, np.array(["x", "y", "z"])[target] if is_classifier else target
        )
        model, new = convert_model(estimator), table(kind, seed=1, **shape)[0]
        if shape["categories"]:
            new["colour"] = new["colour"].cat.rename_categories({"red": "mauve"})
        else:
            new = pd.DataFrame(with_probes(model, new), columns=frame.columns)
            new = new if shape["gaps"] else new.dropna()
            assert_same_leaves(model.leaves(new.to_numpy()), estimator.apply(new))
        if is_classifier:
            assert_close(model.predict_proba(new), estimator.predict_proba(new))
            assert (model.predict(frame) == estimator.predict(frame)).all()
        else:
            assert_close(model.predict(new), estimator.predict(new))
    for format in ("onnx", "xgboost", "lightgbm", "python"):
        export_model(model, format, tmp_path / "model.json", model.schema.encode(frame).astype(np.float32))


def test_what_sapwood_cannot_express_is_refused_with_the_reason(table):
    frame, target = table("binary")
    numbers = frame[["size", "tenths"]].fillna(0)
    ordered = frame.assign(colour=frame["colour"].cat.as_ordered())
    accented = frame.assign(colour=frame["colour"].cat.rename_categories({"teal": "tealé"}))
    for fitted, reason in [
        (train_lightgbm(numbers, target, linear_tree=True), "linear_tree"),
        (train_lightgbm(frame, target, reg_sqrt=True), "regression sqrt"),
        (train_lightgbm(ordered, target), "some are ordered"),
        (train_xgboost(frame, target, objective="binary:hinge"), "binary:hinge"),
        (train_xgboost(accented, target), "cut short"),
        (
            xgboost.XGBRegressor(n_estimators=1, missing=-1, n_jobs=1).fit(numbers, target),
            "reads -1 as missing",
        ),
        (linear_model.Ridge().fit(numbers, target), "cannot import a Ridge"),
        (ensemble.RandomForestRegressor(), "not fitted"),
        (lightgbm.LGBMRegressor(), "not fitted"),
    ]:
        with pytest.raises(InputError, match=reason):
            convert_model(fitted)


def test_files_open_without_their_libraries(table, tmp_path):
    frame, target = table()
    train_xgboost(frame, target).save_model(tmp_path / "first.ubj")
    train_lightgbm(frame, target).save_model(tmp_path / "second.txt")
    script = (
        "import sys; sys.modules.update(xgboost=None, lightgbm=None, sklearn=None)\n"
        "from sapwood.engines import load_model\n"
        "print([load_model(name).steps for name in ('first.ubj', 'second.txt')])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "[4, 4]\n"
