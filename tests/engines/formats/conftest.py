import numpy as np
import pandas as pd
import pytest


def _table(rows, seed, gaps):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": random.normal(size=rows),
            "tenths": random.integers(-9, 10, rows) / 10,
            "colour": pd.Categorical(random.choice(["blue", "green", "red", "teal"], rows)),
            "shop": pd.Categorical(random.integers(0, 45, rows) * 10, categories=range(0, 450, 10)),
        }
    )
    signal = (
        frame["size"]
        + frame["tenths"] ** 2
        + (frame["colour"] == "red")
        + frame["shop"].astype(int) % 30 / 15
    )
    if gaps:
        holes = random.random(frame.shape) < 0.12
        frame, signal = frame.mask(holes), signal + holes[:, 0] - holes[:, 2]
    return frame, signal.to_numpy()


@pytest.fixture(scope="session")
def table():
    """Make rows of two numbers and two categories, and a target of the kind that an objective needs."""

    def make(target="number", *, categories=True, gaps=True, rows=400, seed=0):
        frame, signal = _table(rows, seed, gaps)
        targets = {
            "number": signal,
            "positive": np.exp(signal / 2),
            "binary": (signal > 1).astype(int),
            "classes": np.digitize(signal, [0.2, 1.9]),
        }
        return frame if categories else frame[["size", "tenths"]], targets[target]

    return make


@pytest.fixture(scope="session")
def assert_same_leaves():
    """Libraries number leaves differently, so compare how each tree groups the rows."""

    def check(ours, theirs):
        theirs = np.reshape(theirs, ours.shape)
        for mine, other in zip(ours.T, theirs.T, strict=True):
            assert len(set(zip(mine, other, strict=True))) == len(set(mine)) == len(set(other))

    return check


@pytest.fixture(scope="session")
def assert_close():
    """Within 1e-5 of the outputs' scale, which leaves room for XGBoost's float32 sums."""

    def check(ours, theirs):
        np.testing.assert_allclose(
            ours, np.reshape(theirs, np.shape(ours)), rtol=0, atol=1e-5 * np.abs(theirs).max()
        )

    return check
