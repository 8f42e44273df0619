"""Summing up a node, and finding the best cut through its rows' keys, 16 cuts at a time.

Keys are int32 from 1 up, and 0 is missing. A cut sends left the keys at or below it.
"""

import math
from typing import Any

import numpy as np

from ..trees.intrinsics import shift
from ..trees.lanes import (
    WIDTH,
    bit_length,
    count,
    lane_numbers,
    largest,
    load,
    mantissa_exponent,
    maximum,
    minimum,
    repeat,
    repeat_last,
    running_total,
    smallest,
    store,
    total,
    where,
)
from .layout import (
    BEYOND,
    ENTROPY,
    PAIRED_ROWS,
    SLOTS,
    SQUARED_ERROR,
    UNLISTED,
    Node,
    Rules,
    Sample,
    Scratch,
    inlined,
)

ZERO, NO_SCORE = np.float32(0), np.float32(-np.inf)
_TINY = np.float32(1e-30)
_ROUNDER = np.float32(1.5 * 2**23)
"""Adding and subtracting this rounds a float32 to a whole number."""
_TARGET_STEPS = 2.0**15
_FEW_CUTS = 4
_COARSE_SLOTS, _COARSE_ROWS = 64, 256
"""A node with few rows gets few bins. Its children see the rest."""


@inlined
def _set_channel(scratch: Scratch, channel: int, start: int, stop: int, terms: int, whole: Any) -> None:
    span = shift(scratch.spans, 3 * channel)
    span[0], span[1], span[2] = start, stop, terms * scratch.room
    shift(scratch.totals, channel)[0] = whole


@inlined
def sum_classes(sample: Sample, size: int, criterion: int, scratch: Scratch, value: Any) -> Node:
    """Set up the channels, and write each class's share into `value`, which starts as zeros."""
    start = channels = 0
    weight = score = 0.0
    while start < size:
        label, stop, found, weights = sample.targets[start], start, WIDTH, repeat(ZERO)
        while found == WIDTH:
            same = (load(sample.targets, stop) == label) & (lane_numbers() < size - stop)
            store(scratch.terms, stop, load(sample.weights, stop))
            weights += where(same, load(sample.weights, stop), ZERO)
            found = count(same)
            stop += found
        part = total(weights)
        _set_channel(scratch, channels, start, stop, 0, part)
        weight += part
        score += part * (math.log2(np.float64(part)) if criterion == ENTROPY else np.float64(part))
        channels += 1
        start = stop
    for channel in range(channels):
        label = sample.targets[shift(scratch.spans, 3 * channel)[0]]
        value[int(label)] = shift(scratch.totals, channel)[0] / weight
    _set_channel(scratch, channels, 0, size, 2, size)
    score = score - weight * math.log2(weight) if criterion == ENTROPY else score / weight
    impurity = -score if criterion == ENTROPY else weight - score
    return Node(size, channels, weight, score, max(impurity, 1e-30) if channels > 1 else 0.0, 1.0)


@inlined
def sum_targets(sample: Sample, size: int, scratch: Scratch, value: Any) -> Node:
    """Set up the channels, and write the mean into `value`.

    Each node centres its own targets and scales them to whole numbers, so float32 sums suffice however far
    outliers lie, and in small nodes they are exact.
    """
    origin = sample.targets[0]
    weights = sums = low = high = repeat(ZERO)
    for start in range(0, size, WIDTH):
        inside = lane_numbers() < size - start
        row_weights = where(inside, load(sample.weights, start), ZERO)
        offsets = where(inside, load(sample.targets, start) - origin, ZERO)
        weights += row_weights
        sums += row_weights * offsets
        low, high = minimum(low, offsets), maximum(high, offsets)
    weight, extent = np.float64(total(weights)), np.float64(largest(high) - smallest(low))
    mean = total(sums) / weight
    value[0] = origin + mean
    if extent == 0:
        return Node(size, 2, weight, 0.0, 0.0, 1.0)
    scale = min(_TARGET_STEPS / extent, 1e38)
    sums = squares = repeat(ZERO)
    for start in range(0, size, WIDTH):
        steps = (load(sample.targets, start) - origin - mean) * scale + _ROUNDER - _ROUNDER
        steps = where(lane_numbers() < size - start, steps, ZERO)
        terms = load(sample.weights, start) * steps
        store(scratch.terms, start, load(sample.weights, start))
        store(scratch.terms, scratch.room + start, terms)
        sums += terms
        squares += terms * steps
    whole = np.float64(total(sums))
    _set_channel(scratch, 0, 0, size, 0, weight)
    _set_channel(scratch, 1, 0, size, 1, whole)
    _set_channel(scratch, 2, 0, size, 2, size)
    return Node(size, 2, weight, whole * whole / weight, max(total(squares), 1e-30), 1 / (scale * scale))


@inlined
def _times_log(values: Any) -> Any:
    """x * log2(x), to float32's precision."""
    mantissa, exponent = mantissa_exponent(maximum(values, _TINY))
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    series = 2.88539008 + square * (0.96179669 + square * (0.57707802 + square * 0.41219858))
    return values * (exponent + ratio * series)


@inlined
def _scores(sums: Any, totals: Any, channels: int, criterion: int) -> tuple[Any, Any]:
    """The scores of 16 cuts and the weights of their lighter sides, given each channel's sums to their left."""
    if criterion == SQUARED_ERROR:
        left_weight, left = maximum(load(sums, 0), _TINY), load(sums, SLOTS)
        # With very uneven weights, rounding can leave the right side none.
        right_weight, right = maximum(totals[0] - left_weight, totals[0] * np.float32(1e-7)), totals[1] - left
        return left * left / left_weight + right * right / right_weight, minimum(left_weight, right_weight)
    left_weight = right_weight = left_part = right_part = repeat(ZERO)
    for channel in range(channels):
        left = load(sums, channel * SLOTS)
        right = maximum(totals[channel] - left, ZERO)
        left_weight += left
        right_weight += right
        left_part += _times_log(left) if criterion == ENTROPY else left * left
        right_part += _times_log(right) if criterion == ENTROPY else right * right
    lighter = minimum(left_weight, right_weight)
    if criterion == ENTROPY:
        return (left_part - _times_log(left_weight)) + (right_part - _times_log(right_weight)), lighter
    return left_part / maximum(left_weight, _TINY) + right_part / maximum(right_weight, _TINY), lighter


@inlined
def _sum_pairs(keys: Any, size: int, channels: int, scratch: Scratch) -> None:
    """For few rows: each lane tries its own row's key as the cut."""
    for start in range(0, size, 2 * WIDTH):
        cuts, more_cuts = load(keys, start), load(keys, start + WIDTH)
        for channel in range(channels):
            span = shift(scratch.spans, 3 * channel)
            terms, sums, more_sums = shift(scratch.terms, span[2]), repeat(ZERO), repeat(ZERO)
            for row in range(span[0], span[1]):
                sums = where(cuts >= keys[row], sums + terms[row], sums)
                more_sums = where(more_cuts >= keys[row], more_sums + terms[row], more_sums)
            store(scratch.sums, channel * SLOTS + start, sums)
            store(scratch.sums, channel * SLOTS + start + WIDTH, more_sums)


@inlined
def _sum_few_keys(keys: Any, first_cut: int, cuts: int, channels: int, scratch: Scratch) -> None:
    """One pass for each cut. A histogram would wait on its own last sum at nearly every row."""
    for channel in range(channels):
        span = shift(scratch.spans, 3 * channel)
        terms, by_cut = shift(scratch.terms, span[2]), repeat(ZERO)
        for cut in range(cuts):
            sums = repeat(ZERO)
            for start in range(span[0], span[1], WIDTH):
                left = (load(keys, start) <= first_cut + cut) & (lane_numbers() < span[1] - start)
                sums = where(left, sums + load(terms, start), sums)
            by_cut = where(lane_numbers() == cut, total(sums), by_cut)
        store(scratch.sums, channel * SLOTS, by_cut)


@inlined
def _sum_slots(slots: Any, listed: int, last_slot: int, channels: int, scratch: Scratch) -> None:
    for channel in range(channels):
        span, sums = shift(scratch.spans, 3 * channel), shift(scratch.sums, channel * SLOTS)
        terms = shift(scratch.terms, span[2])
        for start in range(0, last_slot + 1, WIDTH):
            store(sums, start, repeat(ZERO))
        if listed == UNLISTED:
            for row in range(span[0], span[1]):
                sums[slots[row]] += terms[row]
            continue
        others = shift(scratch.totals, channel)[0]
        for entry in range(listed):
            row = shift(scratch.listed, entry)[0]
            term = terms[row] * np.float32((span[0] <= row) & (row < span[1]))
            sums[slots[entry]] += term
            others -= term
        sums[slots[listed]] += others
    for channel in range(channels):
        sums, carried = shift(scratch.sums, channel * SLOTS), repeat(ZERO)
        for start in range(0, last_slot, WIDTH):
            running = running_total(load(sums, start))
            store(sums, start, running + carried)
            carried += repeat_last(running)


@inlined
def key_range(keys: Any, size: int) -> tuple[Any, Any, bool]:
    """The lowest and highest key that is not missing, and whether any is. With none, BEYOND and 0."""
    low, high, missing = repeat(np.int32(BEYOND)), repeat(np.int32(0)), 0
    for start in range(0, size, WIDTH):
        values = where(lane_numbers() < size - start, load(keys, start), -1)
        low, high = minimum(low, where(values > 0, values, BEYOND)), maximum(high, values)
        missing += count(values == 0)
    return np.int64(smallest(low)), np.int64(largest(high)), missing > 0


@inlined
def best_cut(
    keys: Any,
    listed: int,
    low: int,
    high: int,
    missing: bool,
    node: Node,
    rules: Rules,
    scratch: Scratch,
    bar: Any,
) -> tuple[Any, Any]:
    """The best score and its cut, if it beats `bar`. Ties go to the lowest cut."""
    size, counted = node.size, rules.min_leaf > 1
    lowest_cut, coarseness = low - missing, 0
    if size <= PAIRED_ROWS:
        cut_count = size
        _sum_pairs(keys, size, node.channels + counted, scratch)
    elif high - lowest_cut <= _FEW_CUTS and listed == UNLISTED:
        cut_count = high - lowest_cut
        _sum_few_keys(keys, lowest_cut, cut_count, node.channels + counted, scratch)
    else:
        # Slot 0 is for missing values, and the others share the node's own range of keys evenly.
        span, lowest_cut = high - low, low - 1
        coarseness = bit_length(span // (SLOTS - 1) if size > _COARSE_ROWS else span // (_COARSE_SLOTS - 1))
        slots = shift(scratch.keys, scratch.room)
        for start in range(0, size if listed == UNLISTED else listed + 1, WIDTH):
            store(slots, start, maximum(((load(keys, start) - low) >> coarseness) + 1, 0))
        cut_count = (span >> coarseness) + 1
        _sum_slots(slots, listed, cut_count, node.channels + counted, scratch)

    best, best_cuts = repeat(NO_SCORE), lane_numbers()
    for start in range(0, cut_count, WIDTH):
        places, sums = lane_numbers() + start, shift(scratch.sums, start)
        cuts = load(keys, start) if size <= PAIRED_ROWS else places * (1 << coarseness) + lowest_cut
        scores, lighter = _scores(sums, shift(scratch.totals, 0), node.channels, rules.criterion)
        better = (places < cut_count) & (cuts < high) & (cuts >= (0 if missing else low))
        better &= (lighter >= rules.min_weight) & ((scores > best) | ((scores == best) & (cuts < best_cuts)))
        if counted:
            rows = load(sums, node.channels * SLOTS)
            better &= (rows >= rules.min_leaf) & (rows <= size - rules.min_leaf)
        best, best_cuts = where(better, scores, best), where(better, cuts, best_cuts)
    if count(best > bar) == 0:
        return NO_SCORE, 0
    score = largest(best)
    return score, np.int64(smallest(where(best == score, best_cuts, BEYOND)))
