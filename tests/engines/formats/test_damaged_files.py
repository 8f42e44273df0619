"""A damaged file gets a message. Whatever does open is safe for kernels, which check no index."""

import json
import re
from dataclasses import replace

import lightgbm
import numpy as np
import pytest
import xgboost

from sapwood.engines import load_model
from sapwood.engines.errors import InputError
from sapwood.engines.formats import native
from sapwood.engines.formats.loading import convert_model
from sapwood.engines.trees.model import WeightChanges
from sapwood.engines.trees.nodes import CATEGORICAL, LEAF, Trees

TRIALS = 120
ODD_NUMBERS = [-1, 0, 1, 2, 7, -2, 40, 2**31 - 1, -(2**31), 2**63, 1e300, 0.5, float("nan"), float("inf")]


@pytest.fixture(scope="module")
def files(table, tmp_path_factory):
    frame, target = table("classes")
    settings = {
        "objective": "multi:softprob",
        "num_class": 3,
        "max_depth": 2,
        "booster": "dart",
        "nthread": 1,
    }
    first = xgboost.train(settings, xgboost.DMatrix(frame, target, enable_categorical=True), 2)
    settings = {"num_leaves": 5, "verbose": -1, "min_data_per_group": 5, "num_threads": 1}
    second = lightgbm.train(settings, lightgbm.Dataset(frame, target), 3)
    native.write_model(convert_model(first), path := tmp_path_factory.mktemp("models") / "model")
    return {
        "json": bytes(first.save_raw("json")),
        "ubjson": bytes(first.save_raw("ubj")),
        "lightgbm": re.sub(r"\[\w+: .*\]\n", "", second.model_to_string()).encode(),
        "sapwood": path.read_bytes(),
    }


def opens_safely(path):
    """False if the file is refused. Otherwise walk all of it in Python, which does check indices, then predict."""
    try:
        model = load_model(path)
    except InputError as error:
        assert str(path) in str(error)
        return False
    trees = model.trees
    for tree, (start, end) in enumerate(zip(trees.starts[:-1], trees.starts[1:], strict=True)):
        assert 0 <= trees.output[tree] <= len(model.base) - trees.value.shape[1]
        for node in range(start, end):
            if trees.feature[node] != LEAF:
                assert 0 <= trees.feature[node] < len(model.schema.features)
                assert node < start + trees.left[node] < end - 1
            if trees.flags[node] & CATEGORICAL:
                first, last = trees.set_starts[int(trees.threshold[node]) :][:2]
                assert trees.threshold[node] >= 0 and 0 <= first <= last <= len(trees.set_words)
    rows = np.random.default_rng(0).choice([0, 1, 3, 40, -1, 1e9, np.nan], (8, len(model.schema.features)))
    assert model.best().margins(rows).shape == model.at(1).margins(rows).shape == (8, len(model.base))
    return True


@pytest.mark.parametrize("format", ["json", "ubjson", "lightgbm", "sapwood"])
def test_changed_and_lost_bytes(format, files, tmp_path):
    random, path, opened = np.random.default_rng(1), tmp_path / "model", 0
    for trial in range(TRIALS):
        content = bytearray(files[format])
        at = random.integers(len(content))
        if trial % 4 == 0:
            del content[at : at + random.choice([1, 9, len(content)])]
        else:
            content[at] = (content[at] + random.integers(1, 256)) % 256
        path.write_bytes(content)
        opened += opens_safely(path)
    assert opened < TRIALS * (0.02 if format == "sapwood" else 0.9)


@pytest.mark.parametrize("format", ["json", "lightgbm"])
def test_changed_numbers_in_files_that_still_parse(format, files, tmp_path):
    random, path, text = np.random.default_rng(2), tmp_path / "model", files[format].decode()
    numbers = list(re.finditer(r"-?\d+(?:\.\d+)?(?:[eE]-?\d+)?", text))
    verdicts = set()
    for _ in range(2 * TRIALS):
        start, end = numbers[random.integers(len(numbers))].span()
        path.write_text(
            text[:start] + json.dumps(ODD_NUMBERS[random.integers(len(ODD_NUMBERS))]) + text[end:]
        )
        verdicts.add(opens_safely(path))
    assert verdicts == {True, False}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_bad_arrays_under_a_good_checksum(files, tmp_path):
    random, path, verdicts = np.random.default_rng(3), tmp_path / "model", set()
    model = native.parse_model(files["sapwood"])
    changes = WeightChanges(np.array([1, 2], np.int32), np.array([0, 0], np.int32), np.array([1, 0.5]))
    for trial in range(2 * TRIALS):
        arrays = [array.copy() for array in (*model.trees, *changes)]
        which = random.integers(len(arrays))
        array = arrays[which]
        if trial % 5 == 0:
            arrays[which] = [array[1:], array[:0], array.astype(np.int16), array[np.newaxis]][trial // 5 % 4]
        else:
            array.flat[random.integers(array.size)] = random.choice(ODD_NUMBERS, 1).astype(array.dtype)[0]
        native.write_model(
            replace(model, trees=Trees(*arrays[:-3]), weight_changes=WeightChanges(*arrays[-3:])),
            path,
            sync=False,
        )
        verdicts.add(opens_safely(path))
    assert verdicts == {True, False}


def test_a_newer_file_asks_for_an_upgrade(files, tmp_path, monkeypatch):
    model = native.parse_model(files["sapwood"])
    with monkeypatch.context() as future:
        future.setattr(native, "VERSION", native.VERSION + 1)
        native.write_model(model, tmp_path / "model")
    with pytest.raises(InputError, match="newer version of Sapwood"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a Sapwood model"),
        (b"age,height\n1,2\n", "not a Sapwood model"),
        (b"\x80\x04\x95", "it is a pickle"),
        (b'{"rows": []}', "not a model that XGBoost's save_model wrote"),
        (b'{"a":' + b"[" * 100_000, "damaged"),
        (b"{L\0\0\0\0\0\0\0\1a" + b"[" * 100_000, "damaged"),
        (b"{L\0\0\0\0\0\0\0\1a[#L\x7f\0\0\0\0\0\0\0", "ends too soon"),
    ],
    ids=["empty", "table", "pickle", "other JSON", "deep JSON", "deep UBJSON", "huge count"],
)
def test_other_files_are_named_for_what_they_are(content, message, tmp_path):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model")


def test_a_missing_file_and_a_folder_get_a_message(tmp_path):
    for path in (tmp_path / "absent", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            load_model(path)


@pytest.mark.parametrize("format", ["json", "lightgbm"])
def test_files_saved_again_on_windows_are_the_same_model(format, files, tmp_path):
    (tmp_path / "plain").write_bytes(files[format])
    (tmp_path / "windows").write_bytes(b"\xef\xbb\xbf" + files[format].replace(b"\n", b"\r\n"))
    plain, windows = load_model(tmp_path / "plain"), load_model(tmp_path / "windows")
    assert plain.schema == windows.schema
    assert all(map(np.array_equal, plain.trees, windows.trees))
