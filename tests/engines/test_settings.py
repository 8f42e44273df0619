from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sapwood.engines.errors import SettingsError
from sapwood.engines.settings import about, build_settings, settings_of


@dataclass(kw_only=True, eq=False, repr=False)
class Example:
    rate: Annotated[float, about("Rate", "", gt=0, le=1, aliases=("eta",))] = 0.1
    features: Annotated[int | float | Literal["sqrt"] | None, about("Features", "", gt=0)] = None
    names: Annotated[tuple[str, ...], about("Names", "")] = ()
    weights: Annotated[dict[str, float] | None, about("Weights", "")] = None
    loud: Annotated[bool, about("Loud", "")] = False
    column: Annotated[str | None, about("Column", "")] = None


@pytest.mark.parametrize(
    ("key", "given_value", "expected"),
    [
        ("rate", ".5", 0.5),
        ("rate", np.float32(0.5), 0.5),
        ("rate", 1, 1.0),
        ("features", "1", 1),
        ("features", "1.0", 1.0),
        ("features", "None", None),
        ("names", "a, b", ("a", "b")),
        ("names", '["a, b"]', ("a, b",)),
        ("weights", "yes=2, no=.5", {"yes": 2.0, "no": 0.5}),
        ("loud", "TRUE", True),
        ("column", "none", "none"),
        ("column", 0, "0"),
    ],
)
def test_values_are_read_as_people_write_them(key, given_value, expected):
    value = getattr(build_settings(Example, {key: given_value}), key)
    assert (value, type(value)) == (expected, type(expected))


def test_all_problems_are_reported_at_once():
    with pytest.raises(SettingsError) as caught:
        build_settings(Example, {"eta": "nan", "featuers": 1, "loud": "maybe"})
    assert caught.value.problems == {
        "rate": "must be above 0 and at most 1, not nan.",
        "featuers": "no such setting. Did you mean features?",
        "loud": "must be true or false, not 'maybe'.",
    }


def test_two_spellings_may_not_disagree():
    with pytest.raises(SettingsError, match="given twice"):
        build_settings(Example, {"rate": 0.1, "eta": 0.2})


@given(st.lists(st.text()).map(tuple), st.floats(0, 1, exclude_min=True))
def test_text_reads_back_as_the_same_value(names, rate):
    for key, value in (("names", names), ("rate", rate)):
        setting = settings_of(Example)[key]
        assert setting.convert(setting.text(value)) == value
