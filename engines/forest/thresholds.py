"""From the codes on either side of a split to its threshold."""

from typing import Any

import numpy as np

from ..jit import kernel
from ..trees.intrinsics import bits_float, float_bits, mix, prefetch, shift
from ..trees.nodes import CATEGORICAL
from .layout import BEYOND

_JUST_BELOW = 2.0**-53 + 2.0**-105


@kernel(forceinline=True, _nrt=False)
def _step(value: Any, direction: int) -> Any:
    """The float32 above or below, for a direction of 1 or -1."""
    bits = float_bits(value)
    place = (-(bits & BEYOND) if bits < 0 else bits) + direction
    return bits_float(-place | ~BEYOND if place < 0 else place)


@kernel(forceinline=True, _nrt=False)
def cut_between(low: float, high: float, share: float) -> float:
    """`portable_cuts` for one pair and any share of the gap. In numpy it would take a tenth of a tree's time."""
    point = low * (1 - share) + high * share
    point = point if low <= point < high else low
    last = min(np.float32(point), _step(np.float32(high), -1))
    edge = (np.float64(last) + np.float64(_step(last, 1))) / 2
    edge -= abs(edge) * _JUST_BELOW * (np.float32(edge) != last)
    return edge if low <= edge < high else point


@kernel(_nrt=False)
def fill_thresholds(
    feature: Any,
    flags: Any,
    below: Any,
    above: Any,
    starts: Any,
    distinct: Any,
    at_random: bool,
    seed: int,
    splits: Any,
    threshold: Any,
) -> None:
    """Midway between the values, or else at random, which makes a forest interpolate smoothly.

    `splits` is scratch.
    """
    count, splits = 0, shift(splits, 0)
    for node in range(len(threshold)):
        threshold[node] = below[node] if flags[node] & CATEGORICAL else np.inf if above[node] == BEYOND else 0
        splits[count] = node
        count += (above[node] > 0) & (above[node] < BEYOND) & (flags[node] & CATEGORICAL == 0)
    for place in range(count):
        node = np.uint32(splits[min(place + 16, count - 1)])
        prefetch(distinct, starts[feature[node]] + below[node] - 1)
        prefetch(distinct, starts[feature[node]] + above[node] - 1)
        node = np.uint32(splits[place])
        values = shift(distinct, starts[feature[node]] - 1)
        share = (mix(~seed, ~place) & 0xFFFFFFFF) / 2**32 if at_random else 0.5
        threshold[node] = cut_between(np.float64(values[below[node]]), np.float64(values[above[node]]), share)
