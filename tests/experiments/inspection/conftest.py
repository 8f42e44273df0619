import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier

from sapwood.engines.dataset import Dataset
from sapwood.engines.formats.loading import convert_model


@pytest.fixture(scope="package")
def frame():
    """Whole numbers, fractions with gaps, and a category with gaps."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 70, 600).astype(float),
            "income": np.where(random.random(600) < 0.15, np.nan, random.normal(size=600).round(3)),
            "town": pd.Categorical(random.choice([*"abcdef", None], 600)),
        }
    )
    score = (frame.age - 40) / 15 + frame.income.fillna(1) + 2 * frame.town.isin(["a", "d"])
    return frame, score.to_numpy() + random.normal(0, 0.5, 600)


@pytest.fixture(scope="package")
def fitted(frame):
    """Models of each shape by name, with the rows that they were trained on."""
    rows, score = frame
    classes, numbers = np.digitize(score, [0.5, 2]), rows[["age", "income"]]
    boosting = {"n_estimators": 6, "max_depth": 4, "enable_categorical": True, "n_jobs": 1}
    fits = {
        "xgboost": (xgboost.XGBClassifier(**boosting), rows, classes > 0),
        "dart": (xgboost.XGBClassifier(booster="dart", rate_drop=0.4, **boosting), rows, classes),
        "lightgbm": (
            lightgbm.LGBMRegressor(n_estimators=5, min_data_per_group=5, verbose=-1, n_jobs=1),
            rows,
            score,
        ),
        "forest": (RandomForestClassifier(4, random_state=0), numbers, classes),
        "deep": (ExtraTreesRegressor(1, random_state=0), numbers.fillna(0), score),
    }
    models = {}
    for name, (estimator, table, target) in fits.items():
        model = convert_model(estimator.fit(table, target))
        models[name] = model, Dataset(model.schema.encode(table), target.astype(float))
    return models
