import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sapwood.engines.errors import InputError
from sapwood.experiments.metric_log import MetricWriter, rows_path
from sapwood.experiments.series import MetricReader

NAMES = st.sampled_from(["train/loss", "valid/auc", "a,b", "损失"])


@given(st.lists(st.dictionaries(NAMES, st.floats(), min_size=1), max_size=30))
def test_every_point_reads_back_as_given(tmp_path_factory, calls):
    folder = tmp_path_factory.mktemp("log")
    writer = MetricWriter(folder)
    reader = MetricReader(folder)
    for step, values in enumerate(calls):
        writer.log(values, step)
        if step % 3 == 0:
            reader.refresh()
            reader.summaries()
    writer.close()
    reader.refresh()
    assert set(reader.names()) == {name for values in calls for name in values}
    for name in reader.names():
        logged = [(step, values[name]) for step, values in enumerate(calls) if name in values]
        np.testing.assert_array_equal(reader.series(name).steps, [step for step, _ in logged])
        np.testing.assert_array_equal(reader.series(name).values, [value for _, value in logged])


def test_a_torn_row_is_ignored_and_then_overwritten(tmp_path):
    writer = MetricWriter(tmp_path)
    writer.log({"loss": 1.0}, 1)
    writer.close()
    with rows_path(tmp_path, 0).open("ab") as file:
        file.write(b"torn")
    assert MetricReader(tmp_path).series("loss").values.tolist() == [1.0]
    writer = MetricWriter(tmp_path)
    writer.log({"loss": 0.5}, 2)
    writer.close()
    assert MetricReader(tmp_path).series("loss").values.tolist() == [1.0, 0.5]


def test_a_resume_supersedes_later_points_without_deleting_them(tmp_path):
    first = MetricWriter(tmp_path)
    for step in range(1, 6):
        first.log({"loss": 1 / step}, step)
        first.log({"loss": 9.0}, step, fold=1)
    first.close()
    reader = MetricReader(tmp_path)
    second = MetricWriter(tmp_path)
    second.supersede(2)
    second.log({"loss": 0.4}, 3)
    second.close()
    assert reader.refresh()
    assert reader.series("loss").steps.tolist() == [1, 2, 3]
    assert reader.series("loss", superseded=True).steps.tolist() == [1, 2, 3, 4, 5, 3]
    assert len(reader.series("loss", fold=1)) == 5
    assert reader.summaries()["loss"].best == 0.4


def test_nan_and_infinity_are_stored_but_never_best(tmp_path):
    writer = MetricWriter(tmp_path)
    for step, value in enumerate([0.5, math.inf, 0.7, math.nan]):
        writer.log({"valid/auc": value, "valid/loss": -value}, step)
    writer.close()
    summaries = MetricReader(tmp_path).summaries()
    assert (summaries["valid/auc"].best, summaries["valid/auc"].best_step) == (0.7, 2)
    assert (summaries["valid/loss"].best, summaries["valid/loss"].last) == (-0.7, None)


def test_a_gap_in_what_the_socket_brings_is_filled_from_the_disk(tmp_path):
    writer = MetricWriter(tmp_path)
    writer.log({"loss": 0.0}, 0)
    reader = MetricReader(tmp_path)
    for step in range(1, 6):
        writer.log({"loss": step}, step)
    writer.close()
    rows = rows_path(tmp_path, 0).read_bytes()
    reader.accept(0, 0, 0, rows[:48])
    assert reader.series("loss").steps.tolist() == [0, 1]
    reader.accept(0, 5, 0, rows[120:])
    assert reader.series("loss").steps.tolist() == [0, 1, 2, 3, 4, 5]


def test_many_names_do_not_use_up_file_descriptors(tmp_path):
    writer = MetricWriter(tmp_path)
    for step in range(2):
        for name in range(80):
            writer.log({f"m{name}": step}, step)
    writer.close()
    assert MetricReader(tmp_path).series("m0").values.tolist() == [0, 1]


def test_an_unknown_metric_is_named_beside_the_known(tmp_path):
    writer = MetricWriter(tmp_path)
    writer.log({"loss": 1}, 1)
    writer.close()
    with pytest.raises(InputError, match=r"no metric 'auc'\. It has: loss"):
        MetricReader(tmp_path).series("auc")
