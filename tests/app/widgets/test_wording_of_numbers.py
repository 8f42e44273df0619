import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sapwood.app.widgets.numbers import duration_text, number_text
from sapwood.app.widgets.ticks import log_ticks, round_step, tick_text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.91204, "0.9120"),
        (0.03, "0.03"),
        (12345.6, "12,346"),
        (1e-7, "1e-07"),
        (math.nan, "NaN"),
        (-math.inf, "-∞"),
    ],
)
def test_numbers_keep_four_digits(value, text):
    assert number_text(value) == text


def test_durations_use_two_units_at_most():
    assert [duration_text(s) for s in (0.26, 59.7, 3725)] == ["0.3 s", "1 min 0 s", "1 h 2 min"]


@given(st.floats(1e-9, 1e12), st.integers(-100_000, 100_000))
def test_neighbouring_ticks_read_differently(least, place):
    step = round_step(least)
    assert tick_text(place * step, step) != tick_text((place + 1) * step, step)


@given(st.floats(-30, 30), st.floats(0.01, 40))
def test_a_log_axis_always_has_a_few_ticks(low, width):
    ticks = log_ticks(low, low + width, 6)
    assert 2 <= len(ticks) <= 10
    assert all(low - 1e-9 <= tick <= low + width + 1e-9 for tick in ticks)
