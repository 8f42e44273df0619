import datetime

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

from sapwood.engines.dataset import Dataset, concatenated
from sapwood.engines.errors import InputError
from sapwood.engines.schema import UNSEEN, Feature, Reading, Schema, fit_schema

COLUMNS = {
    "size, [m²]": [1.5, None, 3.0],
    "^città$": ["b", "a", None],
    "*": [datetime.datetime(2024, 1, 1), None, datetime.datetime(2024, 3, 4, 12)],
}


def test_a_plain_float_array_comes_back_untouched():
    rows = np.ones((2, 3), np.float32)
    assert fit_schema(rows, [0, 1], "regression").encode(rows) is rows


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_encode_numbers_categories_and_date_parts(library):
    schema = fit_schema(library.DataFrame(COLUMNS), [1, 2, 3], "regression")
    assert schema.columns == list(COLUMNS)
    assert [feature.part for feature in schema.features[2:]] == ["days", "month", "day", "hour"]
    expected = [[1.5, 1, 19723, 1, 1, 0], [np.nan, 0, *[np.nan] * 4], [3, np.nan, 19786.5, 3, 4, 12]]
    np.testing.assert_array_equal(schema.encode(library.DataFrame(COLUMNS)), expected)
    assert msgspec.json.decode(msgspec.json.encode(schema), type=Schema) == schema


def test_columns_match_by_name_in_any_order_and_case_and_absent_ones_are_named():
    schema = Schema((Feature("Body mass"), Feature("age")))
    assert schema.encode(pd.DataFrame({"AGE": [1], "extra": ["x"], "body_mass": [2]})).tolist() == [[2, 1]]
    assert schema.encode({"age": 1, "Body mass": 2}).tolist() == [[2, 1]]
    with pytest.raises(InputError, match=r"'age'.*Is 'ages' meant"):
        schema.encode(pl.DataFrame({"Body mass": [2], "ages": [1]}))
    with pytest.raises(InputError, match="3 columns, but the model was trained on 2"):
        schema.encode(np.zeros((1, 3)))


def test_a_category_is_found_however_another_reader_typed_it():
    schema = Schema((Feature("code", ("007", "12")), Feature("flag", ("false", "true"))))
    typed = pd.DataFrame({"code": [12.0, 7.0, 5.0, np.nan], "flag": [True, False, True, None]})
    text = pl.DataFrame({"code": [" 12", "007", "5", "NA"], "flag": ["TRUE", "0", "1", ""]})
    for rows in (typed, text):
        np.testing.assert_array_equal(schema.encode(rows), [[1, 1], [0, 0], [UNSEEN, 1], [np.nan, np.nan]])


def test_numbers_chosen_as_categories_match_by_value():
    rows = np.array([[10.0, 1], [3, 2], [np.nan, 3]])
    schema = fit_schema(rows, [0, 1, 0], "classification", categorical=[0])
    assert schema.features[0].categories == ("3", "10")
    assert schema.encode(np.array([[10.0, 5], [4, 6]])).tolist() == [[1, 5], [UNSEEN, 6]]


def test_text_is_read_with_the_conventions_of_training():
    features = (Feature("price"), Feature("day (month)", date="day", part="month"))
    reading = Reading(conventions=(("price", "comma"), ("day", "day-first")), missing=("-999",))
    rows = pl.DataFrame({"price": ["1,234", "-999"], "day": ["03/04/2025", None]})
    np.testing.assert_array_equal(Schema(features, reading=reading).encode(rows), [[1.234, 4], [np.nan] * 2])
    with pytest.raises(InputError, match="Row 1, column 'day'"):
        Schema(features).encode(rows)
    with pytest.raises(InputError, match="'cheap' is not a number"):
        Schema(features[:1]).encode({"price": "cheap"})


def test_labels_stay_the_users_own():
    schema = fit_schema(np.zeros((3, 1)), pd.Series([6, 1, 3], name="grade"), "classification")
    assert (schema.target, schema.classes) == ("grade", (1, 3, 6))
    assert schema.labels[schema.encode_target([3, 6]).astype(int)].tolist() == [3, 6]
    with pytest.raises(InputError, match="2, which is not a class"):
        schema.encode_target([2])
    with pytest.raises(InputError, match="limit is 1,000 classes"):
        fit_schema(np.zeros((1001, 1)), np.arange(1001), "classification")


def test_sparse_rows_stay_sparse():
    rows = scipy.sparse.coo_matrix(([1, 2], ([0, 0], [1, 1])), shape=(1, 3))
    encoded = fit_schema(rows, [0], "regression").encode(rows)
    assert (encoded.format, encoded.dtype, encoded.toarray().tolist()) == ("csr", np.float64, [[0, 3, 0]])


def test_joined_datasets_keep_their_queries_apart():
    first = Dataset(np.zeros((2, 1)), np.zeros(2), np.full(2, 3.0), np.array([1, 1]))
    joined = concatenated([first, Dataset(np.ones((2, 1)), np.ones(2), group=np.array([1, 2]))])
    assert joined.weight.tolist() == [3, 3, 1, 1]
    assert np.unique(joined.group, return_counts=True)[1].tolist() == [2, 1, 1]
