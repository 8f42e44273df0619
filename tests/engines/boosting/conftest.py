import numpy as np
import pytest

from sapwood.engines.boosting import problem
from sapwood.engines.boosting.settings import BoostingSettings
from sapwood.engines.boosting.trainer import BoostingTrainer
from sapwood.engines.dataset import Dataset
from sapwood.engines.loop import train
from sapwood.engines.schema import Feature, Schema
from sapwood.engines.settings import build_settings

PLAIN = {
    "n_estimators": 5,
    "learning_rate": 0.3,
    "max_depth": 4,
    "reg_lambda": 1,
    "min_child_weight": 1,
    "subsample": 1,
    "max_features": 1,
    "early_stopping_rounds": 0,
}


@pytest.fixture(autouse=True)
def _threads_on_small_tables(monkeypatch):
    monkeypatch.setattr(problem, "_VALUES_PER_THREAD", 1)


@pytest.fixture
def table():
    """Five numbers with gaps and, if asked, a category of that many codes; and a target that depends on them."""

    def make(rows=600, classes=0, categories=0, levels=None, seed=0):
        random = np.random.default_rng(seed)
        matrix = random.normal(size=(rows, 5))
        if levels:
            matrix = np.floor(random.random((rows, 5)) * levels) * 4 / levels - 2
        score = matrix[:, 0] + np.sin(2 * matrix[:, 1]) + matrix[:, 2] * (matrix[:, 3] > 0)
        gaps = random.random((rows, 2)) < 0.15
        matrix[:, :2][gaps] = np.nan
        score += gaps[:, 0] + 0.5 * random.normal(size=rows)
        features = [Feature(name) for name in "abcde"]
        if categories:
            codes = random.integers(categories, size=rows)
            score += np.random.default_rng(categories).normal(size=categories)[codes]
            matrix = np.column_stack([matrix, np.where(random.random(rows) < 0.05, np.nan, codes)])
            features.append(Feature("kind", tuple(map(str, range(categories)))))
        if classes:
            score = np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score).astype(float)
        task = "classification" if classes else "regression"
        return Schema(tuple(features), task, classes=tuple(range(classes))), Dataset(
            matrix.astype(np.float32), score
        )

    return make


@pytest.fixture
def trainer_for():
    """A trainer with no sampling and XGBoost's penalties, unless told otherwise."""

    def make(schema, rows, evals=None, *, threads=1, start=None, shard=None, **values):
        settings = build_settings(BoostingSettings, PLAIN | values)
        return BoostingTrainer(settings, schema, rows, evals or {}, threads=threads, start=start, shard=shard)

    return make


@pytest.fixture
def trained(trainer_for):
    def make(*arguments, **values):
        trainer = trainer_for(*arguments, **values)
        train(trainer, trainer.callbacks())
        return trainer

    return make


@pytest.fixture
def assert_same_model():
    def check(model, other):
        arrays, others = model.to_arrays(), other.to_arrays()
        assert arrays.keys() == others.keys()
        for name, array in arrays.items():
            np.testing.assert_array_equal(array, others[name], err_msg=name)

    return check
