"""Each loss's gradients and hessians, for a stretch of rows. The loops are written to vectorise."""

import numpy as np

from ..trees.intrinsics import bits_float, shift
from .structs import Address, Float32s, Float64s, Struct, routine

_ZERO, _ONE = np.float32(0), np.float32(1)
_LOG2_E, _LN2_HIGH, _LN2_LOW = np.float32(1.4426950409), np.float32(0.693359375), np.float32(-2.12194440e-4)
_TAYLOR = tuple(np.float32(1 / factorial) for factorial in (5040, 720, 120, 24, 6, 2))
_EXPONENT_LIMIT = np.float32(80)
_LEAST_HESSIAN = np.float32(1e-16)


STRETCH = 1024
"""The most rows that a loss is given at once."""


class Rows(Struct):
    """The training rows, as losses see them."""

    count: int
    outputs: int
    margins: Float64s
    """(outputs, count)."""
    target: Float64s
    labels: Float32s
    """In place of the target, for the logistic and softmax losses."""
    pairs: Float32s
    """(outputs, count, 2): hessian, gradient."""
    loss: Address
    """A routine of (rows, start, stop, scratch), or 0 if the pairs are already filled in."""
    option: float
    hessian_factor: float
    tiny: int
    weighted: int
    weight: Float64s
    blocks: int
    segments: int
    totals: Float64s
    """(blocks, outputs, fields of `Totals`)."""
    scratch: Float32s
    """(threads, outputs + 2, STRETCH)."""
    goss_threshold: float
    goss_share: float
    goss_key: int


@routine(forceinline=True)
def fast_exp(power: np.float32) -> np.float32:
    """Good to single precision, and unlike the C library's it vectorises and is the same on every system."""
    power = min(max(power, -_EXPONENT_LIMIT), _EXPONENT_LIMIT)
    biased = np.int32(power * _LOG2_E + np.float32(127.5))
    twos = np.float32(np.int32(biased - 127))
    rest = power - twos * _LN2_HIGH - twos * _LN2_LOW
    # In pairs of terms, so that they do not wait for one another.
    square = rest * rest
    high = (_TAYLOR[0] * rest + _TAYLOR[1]) * square + (_TAYLOR[2] * rest + _TAYLOR[3])
    series = high * (square * square) + (_TAYLOR[4] * rest + _TAYLOR[5]) * square + rest + _ONE
    return series * bits_float(np.int32(biased << 23))


@routine
def squared(rows: Rows, start: int, stop: int, scratch: Float32s) -> None:
    """The gradient is clipped at `option`, which makes it Huber's."""
    margins, target, pairs, limit = rows.margins, rows.target, rows.pairs, rows.option
    for row in range(start, stop):
        pairs[2 * row], pairs[2 * row + 1] = 1, min(max(margins[row] - target[row], -limit), limit)


@routine
def pinball(rows: Rows, start: int, stop: int, scratch: Float32s) -> None:
    """For the quantile `option`, doubled so that the median's gradients are 1 and -1."""
    margins, target, pairs, quantile = rows.margins, rows.target, rows.pairs, rows.option
    for row in range(start, stop):
        slope = (margins[row] > target[row]) * (1 - quantile) - (margins[row] < target[row]) * quantile
        pairs[2 * row], pairs[2 * row + 1] = 1, 2 * slope


@routine
def tweedie(rows: Rows, start: int, stop: int, scratch: Float32s) -> None:
    """With a log link and the power `option`: Poisson at 1, gamma at 2."""
    margins, target, pairs, factor = rows.margins, rows.target, rows.pairs, rows.hessian_factor
    first, second = 1 - rows.option, 2 - rows.option
    for row in range(start, stop):
        observed, expected = target[row] * fast_exp(first * margins[row]), fast_exp(second * margins[row])
        pairs[2 * row], pairs[2 * row + 1] = (
            (second * expected - first * observed) * factor,
            expected - observed,
        )


@routine
def logistic(rows: Rows, start: int, stop: int, scratch: Float32s) -> None:
    margins, labels = shift(rows.margins, start), shift(rows.labels, start)
    pairs = shift(rows.pairs, 2 * start)
    # Narrowing first lets the costly loop use twice as many lanes.
    for row in range(stop - start):
        scratch[row] = margins[row]
    for row in range(stop - start):
        odds_against, share = fast_exp(-scratch[row]), labels[row]
        chance = _ONE / (_ONE + odds_against)
        # Not 1 - chance, which would lose the gradients of confident positive rows.
        against = odds_against * chance
        pairs[2 * row] = max(chance * against, _LEAST_HESSIAN)
        pairs[2 * row + 1] = chance * (_ONE - share) - against * share


@routine
def softmax(rows: Rows, start: int, stop: int, scratch: Float32s) -> None:
    count, labels, factor = rows.count, shift(rows.labels, start), np.float32(rows.hessian_factor)
    length = stop - start
    largest, sums, powers = scratch, shift(scratch, length), shift(scratch, 2 * length)
    for row in range(length):
        largest[row], sums[row] = -np.inf, 0
    for output in range(rows.outputs):
        margins = shift(rows.margins, output * count + start)
        for row in range(length):
            largest[row] = max(largest[row], np.float32(margins[row]))
    for output in range(rows.outputs):
        margins = shift(rows.margins, output * count + start)
        for row in range(length):
            power = fast_exp(margins[row] - largest[row])
            powers[output * length + row] = power
            sums[row] += power
    for output in range(rows.outputs):
        pairs = shift(rows.pairs, 2 * (output * count + start))
        for row in range(length):
            chance = powers[output * length + row] / sums[row]
            pairs[2 * row] = max(factor * chance * (_ONE - chance), _LEAST_HESSIAN)
            pairs[2 * row + 1] = chance - (_ONE if labels[row] == output else _ZERO)
