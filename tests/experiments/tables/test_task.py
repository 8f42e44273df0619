import gzip
import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sapwood.engines.dataset import concatenated
from sapwood.engines.errors import InputError
from sapwood.engines.schema import UNSEEN
from sapwood.experiments.tables.declared import with_role
from sapwood.experiments.tables.description import describe
from sapwood.experiments.tables.reader import read_table
from sapwood.experiments.tables.run_tables import RunTables
from sapwood.experiments.tables.settings import TableSettings
from sapwood.experiments.tables.splits import split_rows
from sapwood.experiments.tables.streaming import StreamedTables


def described(data, **values):
    settings = TableSettings(data=data, **values)
    return describe(read_table(settings), settings)


def test_ids_free_text_and_constants_are_left_out_visibly_unless_given_a_role(orders, write):
    rows = np.arange(len(orders))
    data = write(
        orders.with_columns(
            counter=rows,
            userId=rows[::-1] * 7,
            hour=rows % 24,
            shop_id=rows % 5,
            story=pl.Series([f"it came on day {row} at last" for row in rows]),
            same=1,
            nothing=None,
        )
    )
    found = described(data, target="size")
    reasons = {column.name: column.reason for column in found.columns if column.role == "ignored"}
    assert reasons == dict.fromkeys(["order id", "counter", "userId"], "id-like") | {
        "story": "free text",
        "same": "constant",
        "nothing": "empty",
    }
    assert {name for finding in found.findings for name in finding.columns} == set(reasons)
    assert [column.role for column in found.columns[1:7]] == [
        "category",
        "date",
        "number",
        "number",
        "category",
        "target",
    ]
    assert found.columns[3].missing == 2 / 120
    assert sum(found.columns[3].bars) == 118
    assert described(data, categories=("order id",)).columns[0].role == "category"
    assert "ignored" not in {column.role for column in described(data, screen_columns=False).columns}


def test_giveaways_missing_targets_and_rare_classes_are_pointed_out(orders, write):
    large = orders["size"] == "large"
    table = orders.with_columns(
        refund=large.cast(int) * 10 + orders["count"] / 1000,
        code=orders["size"].str.to_uppercase().scatter(2, "HUGE"),
        size=orders["size"].clone().scatter([0, 1], None).scatter(2, "huge"),
    )
    warnings = "\n".join(
        found.text for found in described(write(table.sort("size")), target="size").findings if found.warning
    )
    assert "no target: 2, the first at table.csv, line 2" in warnings
    assert "measure well: 'huge'." in warnings
    assert "\n'refund', 'code' each give the target away" in warnings
    doubled = described(write(orders.with_columns(twice=pl.col("count") * 2)), target="count")
    assert [found.columns for found in doubled.findings if found.warning] == [("twice",)]


@pytest.mark.parametrize(
    ("values", "task", "classes"),
    [
        ([1, 2, 6], "classification", (1, 2, 6)),
        ([0.5, 1.5], "classification", (0.5, 1.5)),
        (["b", "a"], "classification", ("a", "b")),
        (["TRUE", "false"], "classification", (False, True)),
        ([0.5, 1, 2], "regression", ()),
        (range(30), "regression", ()),
    ],
)
def test_the_task_follows_from_the_target(values, task, classes, write, task_of):
    found = task_of(
        write("x,y\n" + "".join(f"{at % 7},{y}\n" for at, y in enumerate([*values] * 9))), target="y"
    )
    assert (found.task, repr(found.classes)) == (task, repr(classes))


def test_a_mahout_descriptor_gives_the_roles(write, task_of):
    data = write("1,2,3,4,5,0\n2,3,4,5,7,1\n")
    assert list(task_of(data, descriptor="n 2 C I N l").roles.by_column.values()) == [
        *("number", "category", "category", "ignored", "number", "target")
    ]
    for descriptor, message in (
        ("N 2 3 C L", "letters N, C, I and L"),
        ("N L", "2 columns.* has 6"),
        ("6 N", "one L"),
    ):
        with pytest.raises(InputError, match=message):
            task_of(data, descriptor=descriptor)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "target: choose the column to predict, from 'order id'"),
        ({"target": "sizes"}, "Did you mean 'size'"),
        ({"target": "0"}, "numbered from 1 to 7"),
        ({"target": "size", "ignore": ("SIZE",)}, "already under target"),
        ({"target": "size", "task": "regression"}, "holds text, but regression needs numbers"),
        ({"target": "size", "weight": "amount"}, r"line \d+, column 'amount': a weight must be"),
        ({"target": "size", "time": "amount"}, "line 5, column 'amount': a split by time"),
        ({"target": "order id"}, "differs in nearly every row"),
        ({"target": "size", "group": "member", "folds": 3}, "too few groups for 3 folds"),
    ],
)
def test_roles_that_cannot_work_are_refused(values, message, clean_file, task_of):
    with pytest.raises(InputError, match=message):
        task = task_of(clean_file, **values)
        task.check_whole()
        task.rows(task.fit_schema(task.labelled), task.split.fitted)


def test_a_new_role_takes_a_column_out_of_its_old_one():
    settings = TableSettings(target="3", ignore=("A", "b"))
    assert with_role(settings, "abc", ["a"], "target") == {"target": "a", "ignore": ("b",)}
    assert with_role(settings, "abc", ["b", "c"], "category") == {
        "target": None,
        "ignore": ("A",),
        "categories": ("b", "c"),
    }


STRATA = st.lists(st.integers(0, 3), min_size=30, max_size=200).map(np.array)


@given(STRATA, st.floats(0.05, 0.6), st.sampled_from([0, 0.25]), st.integers(0, 9))
def test_a_holdout_is_stratified_and_training_sees_every_class(strata, share, test_share, seed):
    split = split_rows(strata, valid_fraction=share, test_fraction=test_share, seed=seed)
    ((train, valid),) = split.folds
    assert sorted([*train, *valid, *split.test]) == list(range(len(strata)))
    assert set(strata[train]) == set(strata)
    assert (
        np.abs(np.bincount(strata[valid], minlength=4) - share * np.bincount(strata, minlength=4)).max() < 3
    )
    assert (
        split.test.tolist() == split_rows(strata, folds=3, test_fraction=test_share, seed=seed).test.tolist()
    )


@given(STRATA, st.integers(2, 5))
def test_folds_validate_every_row_once_and_never_part_a_group(strata, folds):
    groups = np.arange(len(strata)) % 11
    split = split_rows(strata, folds=folds, groups=groups)
    assert sorted(row for _, valid in split.folds for row in valid) == list(range(len(strata)))
    assert not any(set(groups[train]) & set(groups[valid]) for train, valid in split.folds)


@given(STRATA, st.sampled_from([0, 3]))
def test_a_split_by_time_only_looks_forward(strata, folds):
    times = np.random.RandomState(0).permutation(len(strata)) // 2
    split = split_rows(strata, valid_fraction=0.2, test_fraction=0.1, folds=folds, times=times)
    for train, valid in split.folds:
        assert times[train].max() < times[valid].min() <= times[valid].max() < times[split.test].min()


def test_categories_are_learned_from_training_rows_only(orders, write, task_of):
    valid = task_of(write(orders), target="size").split.folds[0][1]
    tables = RunTables(
        task_of(write(orders.with_columns(orders["city"].clone().scatter(valid[0], "Oslo"))), target="size")
    )
    schema = tables.schema(0)
    assert "Oslo" not in schema.features[0].categories
    assert tables.rows("valid", schema).dataset.features[0, 0] == UNSEEN


def test_a_class_only_in_the_validation_file_gets_its_own_column(orders, write, task_of):
    valid = write(orders.with_columns(orders["size"].clone().scatter(0, "huge"))[:, ::-1], "valid.csv")
    tables = RunTables(task_of(write(orders), target="size", valid=valid))
    schema = tables.schema(0)
    assert schema.classes == ("huge", "large", "small")
    assert set(tables.rows("train", schema).dataset.target) == {1, 2}
    write(orders.with_columns(size=pl.col("size") + "."), "valid.csv")
    with pytest.raises(InputError, match=r"such as '\w+\.'.*are not those of training"):
        RunTables(tables.task).schema(0)


def test_a_streamed_table_deals_every_row_once_and_finds_late_classes(write, small_blocks, monkeypatch):
    monkeypatch.setattr("sapwood.experiments.tables.streaming._SAMPLE_CELLS", 300)
    rows = np.arange(3000)
    table = pl.DataFrame(
        {
            "x": rows + 0.5,
            "kind": np.where(rows > 2990, "late", "early"),
            "user": rows // 3,
            "y": rows // 1000,
        }
    )
    tables = StreamedTables(
        TableSettings(data=write(table), target="y", group="user", test_fraction=0.1), None
    )
    schema = tables.schema(0)
    assert (schema.classes, schema.features[1].categories) == ((0, 1, 2), ("early", "late"))
    parts = [np.concatenate([batch.features[:, 0] for batch in tables.training_batches(schema)])]
    parts += [tables.rows(split, schema).dataset.features[:, 0] for split in ("valid", "test")]
    assert sorted(np.concatenate(parts)) == table["x"].to_list()
    assert [round(len(part) / 3000, 1) for part in parts] == [0.7, 0.2, 0.1]
    assert not set(parts[0] // 3) & set(parts[1] // 3)


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_a_streamed_holdout_is_fair_to_a_column_drawn_with_the_same_seed(write, monkeypatch, generator):
    monkeypatch.setattr("sapwood.experiments.tables.streaming._SAMPLE_CELLS", 300)
    data = write(pl.DataFrame({"x": generator(0).random(3000), "y": np.arange(3000) % 2}))
    tables = StreamedTables(TableSettings(data=data, target="y"), None)
    assert tables.rows("valid", tables.schema(0)).dataset.features.mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("form", ["csv", "crlf", "gzip", "parquet", "weights"])
def test_pieces_read_alone_add_up_to_the_training_rows(form, orders, write, task_of, small_blocks, tmp_path):
    table = pl.concat([orders] * 3).with_columns(pl.col("size").shift())
    text = table.write_csv()
    data = write({"crlf": text.replace("\n", "\r\n"), "gzip": gzip.compress(text.encode())}.get(form, text))
    if form == "parquet":
        table.write_parquet(data)
    if form == "weights":
        write("".join(f"{row}\n" for row in range(360)), "table.csv.weight")
    tables = StreamedTables(TableSettings(data=data, target="size"), None)
    schema, task = tables.schema(0), task_of(data, target="size")
    pieces = pickle.loads(pickle.dumps(tables.pieces(schema, 7)))
    joined, whole = (
        concatenated([piece.read() for piece in pieces]),
        task.dataset(schema, task.split.folds[0][0]),
    )
    for part in ("features", "target", "weight"):
        np.testing.assert_array_equal(getattr(joined, part), getattr(whole, part))
    assert {piece.rows for piece in pieces} == {41, 42}
    assert (pieces[-1].span.mark.offset > 0.7 * len(text)) == (form in ("csv", "crlf", "weights"))
