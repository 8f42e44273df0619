from collections import namedtuple

import numba
import pytest

from sapwood.engines.games import rules


@pytest.mark.parametrize("values", [(1, 2), (1, 2.0)])
def test_the_rules_methods_hide_no_field_of_another_tuple(values):
    assert hasattr(rules.Rules, "features") and hasattr(rules.Rules, "score")
    other = namedtuple("Other", ["features", "score"])(*values)
    assert numba.njit(lambda other: other.features + other.score)(other) == 3
