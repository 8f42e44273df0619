import msgspec
import numpy as np
import pytest

from sapwood.engines.dataset import Dataset
from sapwood.engines.schema import Feature, Schema


@pytest.fixture
def mixed_table():
    """Makes (schema, rows) with numbers, a few-valued column, two categories, and gaps in most of them."""

    def make(rows=600, classes=0, seed=0, weighted=False):
        random = np.random.default_rng(seed)
        matrix = random.normal(size=(rows, 6))
        matrix[:, 3:] = random.integers([3, 5, 70], size=(rows, 3))
        signal = matrix[:, 0] + matrix[:, 1] * matrix[:, 3] + (matrix[:, 4] % 2) + (matrix[:, 5] % 3)
        signal += 0.3 * random.normal(size=rows)
        matrix[:, 1:][random.random((rows, 5)) < 0.1] = np.nan
        features = [Feature(name) for name in "abcd"]
        features += [Feature(f"of {size}", tuple(map(str, range(size)))) for size in (5, 70)]
        schema = Schema(tuple(features))
        if classes:
            signal = np.digitize(signal, np.linspace(-1, 4, classes + 1)[1:-1]).astype(float)
            schema = msgspec.structs.replace(schema, task="classification", classes=tuple(range(classes)))
        return schema, Dataset(matrix, signal, random.uniform(0.2, 3, rows) if weighted else None)

    return make
