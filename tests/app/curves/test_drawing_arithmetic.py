import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sapwood.app.curves.lines import Line, Options, height_range, shape_of
from sapwood.app.curves.names import charts_of
from sapwood.app.curves.smoothing import Smoother
from sapwood.app.curves.thinning import Extremes, thin
from sapwood.app.curves.track import Track
from sapwood.experiments.series import Series


def track_of(values, steps=None, times=None):
    steps = np.arange(1, len(values) + 1) if steps is None else np.array(steps)
    track = Track("step", higher_is_better=False)
    track.update(Series(steps, np.array(times or range(len(steps)), float), np.array(values, float)))
    return track


def shape(*tracks, **options):
    return shape_of(
        Line("run", "loss", "", 0, list(tracks), best_of=tracks[0]), Options(**options), 0, 10, 100
    )


@given(st.integers(0, 2**32), st.integers(200, 60_000), st.integers(2, 40))
def test_every_pixel_keeps_its_lowest_and_highest_value(seed, count, pixels):
    random = np.random.default_rng(seed)
    x = np.cumsum(random.integers(0, 4, count) + 5000 * (random.random(count) < 2e-4))
    values = np.where(random.random(count) < 0.01, np.nan, random.normal(size=count))
    extremes = Extremes()
    for size in (*np.sort(random.integers(0, count, 3)), count):
        extremes.update(values[:size])
    left, right = np.sort(random.uniform(-10, x[-1] + 10, 2))

    thinned_x, (thinned,) = thin(x, [extremes], left, right, pixels)

    assert len(thinned) <= 2 * pixels + 4
    marks = np.linspace(left, right, pixels + 1)
    for pixel in range(pixels):
        whole, kept = (
            v[(at >= marks[pixel]) & (at < marks[pixel + 1])] for at, v in ((x, values), (thinned_x, thinned))
        )
        for pick in (np.fmin, np.fmax):
            np.testing.assert_equal(pick.reduce(kept, initial=np.nan), pick.reduce(whole, initial=np.nan))


@given(st.integers(0, 2**32), st.sampled_from([0.3, 0.9, 0.999]))
def test_smoothing_in_pieces_is_tensorboards_average(seed, weight):
    random = np.random.default_rng(seed)
    values = np.where(random.random(900) < 0.05, np.nan, random.normal(5, 1, 900))
    expected, total, count = [], 0.0, 0
    for value in values:
        if not np.isnan(value):
            total, count = weight * total + (1 - weight) * value, count + 1
        expected.append(value if np.isnan(value) else total / (1 - weight**count))
    smoother = Smoother(weight)
    for size in np.sort(random.integers(0, 900, 3)):
        smoother.update(values[:size])
    # The sums are taken in another order, which moves the last few bits.
    np.testing.assert_allclose(smoother.update(values), expected, rtol=1e-11)


@pytest.mark.parametrize("smoothing", [0, 0.5])
def test_nan_and_infinity_are_marked_gaps_that_move_neither_range_nor_best(smoothing):
    drawn = shape(track_of([2, np.nan, 1, -np.inf, 3]), smoothing=smoothing)
    assert np.isnan(drawn.points[1]).tolist() == [False, True, False, True, False]
    assert drawn.broken.tolist() == [2, 4]
    assert drawn.best == (3, 1)
    assert height_range([drawn], 0, 10) == pytest.approx((0.86, 3.14))


def test_a_log_scale_leaves_out_what_is_not_positive():
    np.testing.assert_equal(shape(track_of([100, 0, -1, 10]), log=True).points[1], [2, np.nan, np.nan, 1])


def test_points_replaced_by_a_resume_are_forgotten():
    track = track_of([5, 4, 0.1])
    track.update(Series(np.array([1, 2, 3, 4]), np.array([0.0, 1, 9, 10]), np.array([5.0, 4, 3, 3.5])))
    assert track.values[track.best] == 3


def test_steps_logged_out_of_order_do_not_zigzag():
    x, y = shape(track_of([1, 3, 2], steps=[1, 3, 2])).points
    assert x.tolist() == y.tolist() == [1, 2, 3]


def test_a_band_is_one_deviation_round_the_mean_of_those_that_reach_it():
    drawn = shape(track_of([1, 2, 7]), track_of([3, 6]))
    assert drawn.points[1].tolist() == [2, 4, 7]
    assert drawn.band[1] - drawn.points[1] == pytest.approx(
        [np.std([1, 3], ddof=1), np.std([2, 6], ddof=1), 0]
    )


def test_a_fork_begins_on_its_parents_line():
    line = Line("fork", "loss", "", 0, [track_of([3, 2], steps=[3, 4])], root=(track_of([9, 8, 7, 6]), 2))
    drawn = shape_of(line, Options(), 0, 10, 100)
    assert (drawn.points[0].tolist(), drawn.points[1].tolist(), drawn.branch) == (
        [2, 3, 4],
        [8, 3, 2],
        (2, 8),
    )


def test_splits_share_a_chart_however_they_are_spelled():
    names = ["train/loss", "validation_0/loss", "acc/train", "acc/test", "loss/policy", "valid/auc"]
    assert list(charts_of(names, "valid/auc").items()) == [
        ("auc", ["valid/auc"]),
        ("loss", ["train/loss", "validation_0/loss"]),
        ("loss/policy", ["loss/policy"]),
        ("acc", ["acc/train", "acc/test"]),
    ]
