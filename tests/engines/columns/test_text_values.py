import datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sapwood.engines.columns.conventions import CellError, Conventions


def read(cells, kind, **known):
    conventions = Conventions(**known)
    return conventions.values("x", conventions.readings(pl.Series(cells), kind), kind).to_list()


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=8),
    st.sampled_from([",.", ".,", " ,", "\xa0,", "\u202f,", "'.", "_.", "_,"]),
    st.sampled_from(["-{}", "−{}", "({})", "{}-"]),
    st.sampled_from(["{}", "${}", "{} €", "{}%", "{} kg"]),
)
def test_amounts_survive_any_way_of_writing_them(cents, marks, negative, unit):
    def written(amount):
        text = f"{abs(amount) / 100:,.2f}".translate(str.maketrans(",.", marks)).replace("_", "")
        return (
            unit.format(negative.format(text) if amount < 0 and unit == "{}" else text)
            if amount >= 0 or unit == "{}"
            else negative.format(unit.format(text))
        )

    assert read(list(map(written, cents)), "number") == [amount / 100 for amount in cents]


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=8))
def test_floats_keep_every_digit(numbers):
    assert read(list(map(repr, numbers)), "number") == numbers


@given(
    st.lists(
        st.datetimes(datetime.datetime(1970, 1, 1), datetime.datetime(2068, 1, 1)), min_size=1, max_size=6
    ),
    st.sampled_from(
        ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y"]
    ),
    st.sampled_from(["", " %H:%M", "T%H:%M:%S", " %I:%M:%S %p", " %H:%M:%S.%f", "T%H:%M:%S+02:00"]),
)
def test_dates_survive_any_way_of_writing_them(moments, day, clock):
    cells = [moment.strftime(day + clock) for moment in moments]
    order = "month-first" if day.startswith("%m") else "day-first"
    assert read(cells, "date", given=[order]) == [
        datetime.datetime.strptime(cell, day + clock) for cell in cells
    ]


@given(
    st.lists(st.text("0123456789.,-+e ()$/:Tam", max_size=12), min_size=1),
    st.sampled_from(["number", "date"]),
)
def test_any_text_is_read_or_left_null_or_called_ambiguous(cells, kind):
    assert len(read(cells, kind, given=["point", "day-first"])) == len(cells)


@pytest.mark.parametrize(
    ("cells", "known", "expected"),
    [
        (["1,234", "5,6"], {}, [1.234, 5.6]),
        (["1,234", "1,234,567"], {}, [1234, 1234567]),
        (["1,234", "0,500"], {}, [1.234, 0.5]),
        (["1,234", "1,23,456"], {}, [1234, 123456]),
        (["1,234"], {"shown": {"point"}}, [1234]),
        (["1.234"], {"shown": {"comma"}}, [1234]),
        (["1.234"], {}, [1.234]),
        (["1,234", "2.5"], {"given": ["comma"]}, [1.234, None]),
        (["3", "-", "#DIV/0!", "3 days"], {}, [3, None, None, None]),
    ],
)
def test_the_nearest_evidence_settles_a_mark(cells, known, expected):
    assert read(cells, "number", **known) == expected


@pytest.mark.parametrize(
    ("cells", "kind", "known", "message"),
    [
        (["12", "1,234"], "number", {}, "Row 2.*1234 or 1.234. Set decimal=point or decimal=comma"),
        (["1.234"], "number", {"doubt_points": True}, "1.234 or 1234"),
        (["1,5", "2.5", "1,234"], "number", {}, "Row 3"),
        (["03/04/2025"], "date", {}, "3 April 2025 or 4 March 2025. Set date_order=day-first"),
    ],
)
def test_what_nothing_settles_is_refused(cells, kind, known, message):
    with pytest.raises(CellError, match=message):
        read(cells, kind, **known)


def test_impossible_dates_and_version_numbers_are_not_dates():
    assert read(["2023-02-30", "13/13/2020", "1.2.10", "5 Foo 2020"], "date") == [None] * 4
