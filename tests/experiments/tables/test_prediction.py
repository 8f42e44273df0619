from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest

from sapwood.engines.errors import InputError
from sapwood.engines.schema import Reading
from sapwood.experiments.tables.attached import attached_rows
from sapwood.experiments.tables.prediction import Prediction
from sapwood.experiments.tables.settings import TableSettings


def test_a_file_predicts_as_its_frame_does_in_python(model, clean_file, predict, small_blocks):
    predictions, _ = predict(model, clean_file, keep=["Order ID"])
    frame = pd.read_csv(clean_file)
    assert predictions.columns == ["order id", "prediction", "probability_large", "probability_small"]
    assert predictions["order id"].to_list() == frame["order id"].tolist()
    assert predictions["prediction"].to_list() == model.predict(frame).tolist()
    np.testing.assert_array_equal(predictions[:, 2:].to_numpy(), model.predict_proba(frame))


def test_an_unseen_category_counts_as_missing_and_is_counted(model, orders, write, predict):
    unseen, notes = predict(model, write(orders.with_columns(city=pl.lit("Oslo"))))
    assert unseen.equals(predict(model, write(orders.with_columns(city=None)))[0])
    assert "count as missing: 120, in 'city'" in notes


def test_an_empty_row_that_would_put_predictions_out_of_line_is_pointed_out(model, orders, write, predict):
    predictions, notes = predict(model, write(pl.concat([orders[:5], orders.clear(1), orders[5:]])))
    assert len(predictions) == len(orders)
    assert "table.csv, line 7 starts no row, and gets no prediction" in notes


def test_contributions_are_by_column_and_add_up_to_the_log_odds(model, clean_file, predict):
    predictions, notes = predict(model, clean_file, explain=True)
    names = ["city", "day", "amount", "count", "member", "baseline"]
    assert predictions.columns[3:] == [f"contribution_{name}" for name in names]
    odds = predictions["probability_small"] / predictions["probability_large"]
    np.testing.assert_allclose(predictions[:, 3:].to_numpy().sum(axis=1), np.log(odds), atol=1e-5)
    assert "log-odds of 'small'" in notes


def test_with_more_classes_each_rows_predicted_class_is_explained(orders, write, fit, predict):
    data = write(orders)
    model = fit(data, target="city")
    predictions, _ = predict(model, data, explain=True)
    chosen = [model.schema.classes.index(label) for label in predictions["prediction"]]
    shares = model.contributions(orders)[np.arange(len(orders)), chosen]
    assert len(set(chosen)) > 2
    np.testing.assert_allclose(
        predictions["contribution_count"], shares[:, model.schema.names.index("count")]
    )
    np.testing.assert_allclose(predictions[:, 5:].to_numpy().sum(axis=1), shares.sum(axis=1))


def test_one_output_alone_goes_under_the_targets_name(model, clean_file, predict, tmp_path):
    settings, full = TableSettings(data=clean_file), predict(model, clean_file, keep=["order id"])[0]
    Prediction(model, settings, ["order id"], only="probability_small").save(tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv").equals(full.select("order id", size="probability_small"))
    with pytest.raises(InputError, match="Choose from 'prediction', 'probability_large'"):
        Prediction(model, settings, only="size")


def test_formulas_stay_text_and_kept_numbers_stay_as_written(model, orders, write, tmp_path):
    cells = ["=1+1", "@x", "-1+1", "-1.50", "007", "-"]
    prediction = Prediction(
        model, TableSettings(data=write(orders.head(6).with_columns(pl.Series("=id", cells)))), ["=id"]
    )
    for verbatim, expected in (
        (False, ["'=id", "'=1+1", "'@x", "'-1+1", *cells[3:]]),
        (True, ["=id", *cells]),
    ):
        prediction.save(tmp_path / "out.csv", verbatim=verbatim)
        assert [line.split(",")[0] for line in (tmp_path / "out.csv").read_text().splitlines()] == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop("city", "count"), "needs columns missing here: 'city', 'count'"),
        (
            lambda t: t.with_columns(t["count"].cast(str).scatter(110, "many")),
            "line 112, column 'count': 'many'",
        ),
        (lambda t: t.with_columns(day=45000), "line 2, column 'day': '45000' is not a date"),
        (
            lambda t: t.with_columns(t["count"].cast(str) + " kg"),
            "has a unit, and the training values had no unit",
        ),
    ],
)
def test_a_file_that_does_not_fit_leaves_no_output(
    change, message, model, orders, write, tmp_path, small_blocks
):
    with pytest.raises(InputError, match=message):
        Prediction(model, TableSettings(data=write(change(orders)))).save(tmp_path / "out.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


def test_the_input_is_never_overwritten(model, clean_file):
    with pytest.raises(InputError, match="is the file being read"):
        Prediction(model, TableSettings(data=clean_file)).save(Path(clean_file))


def test_base_margins_are_added_when_the_file_has_them(orders, write, fit, predict):
    model = fit(write(orders.with_columns(offset=0.0)), target="count", base_margin=("offset",))
    low, high = (predict(model, write(orders.with_columns(offset=offset)))[0] for offset in (0.0, 5.0))
    np.testing.assert_allclose(high["prediction"] - low["prediction"], 5)
    assert "which these rows lack" in predict(model, write(orders))[1]


def test_libsvm_rows_may_be_narrower_wider_or_unlabelled(write, fit, predict):
    model = fit(write("1 1:1 3:2\n0 2:1\n" * 10))
    assert predict(model, write("1:1 3:2 9:5\n2:1\n"))[0]["prediction"].to_list() == [1, 0]
    assert predict(model, write("0 2:1\n"))[0]["prediction"].to_list() == [0]


def test_a_model_with_no_names_takes_columns_by_position(orders, write, fit, predict):
    table = orders.select("size", "amount", "count")
    model = fit(write(table), target="size")
    expected, _ = predict(model, write(table))
    features = tuple(msgspec.structs.replace(f, name=f"f{at}") for at, f in enumerate(model.schema.features))
    schema = msgspec.structs.replace(
        model.schema, features=features, named=False, target="target", classes=(0, 1), reading=Reading()
    )
    data = write(table.write_csv(include_header=False))
    with pytest.raises(InputError, match=r"has 3 columns.*needs 2"):
        predict(replace(model, schema=schema), data)
    assert (
        predict(replace(model, schema=schema), data, ignore=("1",))[0][:, 1:].rows() == expected[:, 1:].rows()
    )
    assert attached_rows(schema, data, "1").dataset.target.tolist() == (table["size"] == "small").to_list()
