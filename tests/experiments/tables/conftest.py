import datetime
import io

import numpy as np
import polars as pl
import pytest

from sapwood.engines.boosting.settings import BoostingSettings
from sapwood.engines.loop import train
from sapwood.experiments.tables.engine import Engine
from sapwood.experiments.tables.prediction import Prediction
from sapwood.experiments.tables.reader import read_table
from sapwood.experiments.tables.settings import TableSettings
from sapwood.experiments.tables.task import TableTask


@pytest.fixture(scope="session")
def orders():
    """A small table with every kind of column, each of which matters to its target."""
    random, rows = np.random.RandomState(0), 120
    city, days = random.randint(4, size=rows), random.randint(700, size=rows)
    amount, count = (random.randn(rows) * 3000).round(2), random.randint(5000, size=rows)
    member = random.rand(rows) < 0.5
    score = city + days / 200 + amount / 3000 + count / 1500 + 2 * member
    return pl.DataFrame(
        {
            "order id": [f"A{number:04}" for number in random.permutation(rows)],
            "city": pl.Series(["Zürich", "Köln", "São Paulo", "Paris, TX"]).gather(city),
            "day": [datetime.date(2023, 1, 1) + datetime.timedelta(int(day)) for day in days],
            "amount": pl.Series(amount).scatter([3, 50], None),
            "count": count,
            "member": member,
            "size": np.where(score > np.median(score), "large", "small"),
        }
    )


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        if isinstance(content, pl.DataFrame):
            content = content.write_csv()
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture(scope="session")
def task_of():
    def task_of(data, implied=None, **values):
        settings = TableSettings(data=str(data), **values)
        return TableTask(read_table(settings), settings, implied)

    return task_of


@pytest.fixture(scope="session")
def fit(task_of):
    """A small boosted model of all of a file's rows."""

    def fit(data, **values):
        task = task_of(data, **values)
        schema = task.fit_schema(task.labelled)
        engine = Engine(
            "boosting", BoostingSettings(n_estimators=12, learning_rate=0.3, min_child_weight=0.1)
        )
        trainer = engine.trainer(schema, task.rows(schema, task.labelled).dataset, {}, 1, None)
        train(trainer)
        return trainer.model()

    return fit


@pytest.fixture(scope="session")
def clean_file(orders, tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "orders.csv"
    orders.write_csv(path)
    return str(path)


@pytest.fixture(scope="session")
def model(fit, clean_file):
    return fit(clean_file, target="size")


@pytest.fixture(scope="session")
def predict():
    """The CSV of predictions as a frame, and the notes."""

    def predict(model, data, keep=(), explain=False, **values):
        output = io.BytesIO()
        report = Prediction(model, TableSettings(data=str(data), **values), keep, explain).write(output)
        return pl.read_csv(output.getvalue()), "\n".join(report.notes)

    return predict


@pytest.fixture
def small_blocks(monkeypatch):
    """Files of a few hundred lines take the paths that large ones do."""
    monkeypatch.setattr("sapwood.experiments.tables.text.FIRST_BLOCK_BYTES", 700)
    monkeypatch.setattr("sapwood.experiments.tables.text.BLOCK_BYTES", 1500)
