"""Turning a node's values of one feature into keys, so that every kind of split is a cut through keys."""

from typing import Any

import numpy as np

from ..trees.intrinsics import mix, shift
from ..trees.lanes import WIDTH, repeat, store
from .layout import SQUARED_ERROR, UNLISTED, Node, Sample, Scratch, inlined
from .ranks import Ranks

_CATEGORY_KEYS = 254


@inlined
def below(limit: int, seed: int, counter: int) -> int:
    """A random whole number from 0 up to `limit`, which is under 2**31."""
    return (mix(seed, counter) & 0xFFFFFFFF) * limit >> 32


@inlined
def gather_rough(
    ranks: Ranks, features: Any, number: int, rows: Any, size: int, codes: Any, apart: int
) -> None:
    """Fetch several features' rough codes at once, so that their waits for memory overlap."""
    length = ranks.row_length
    # The rows past the end are other nodes', so they are safe to read.
    for start in range(0, size, 4):
        first, second = (
            shift(ranks.by_row, rows[start] * length),
            shift(ranks.by_row, rows[start + 1] * length),
        )
        third, fourth = (
            shift(ranks.by_row, rows[start + 2] * length),
            shift(ranks.by_row, rows[start + 3] * length),
        )
        for place in range(number):
            feature, found = features[place], shift(codes, place * apart + start)
            found[0], found[1], found[2], found[3] = (
                first[feature],
                second[feature],
                third[feature],
                fourth[feature],
            )


@inlined
def _list_entries(ranks: Ranks, feature: int, rows: Any, size: int, scratch: Scratch) -> int:
    """Fill `scratch.listed` by going through the column or through the node, whichever is quicker."""
    starts = shift(ranks.column_starts, feature)
    column, entry_rows = shift(ranks.by_column, starts[0]), shift(ranks.entry_rows, starts[0])
    places, codes = shift(scratch.listed, 0), shift(scratch.listed, scratch.room)
    entries, listed = starts[1] - starts[0], 0
    if entries < 8 * size:
        for entry in range(entries):
            # Rows of other nodes have places there, at which this node has other rows.
            place = min(shift(scratch.by_row, entry_rows[entry])[0], size - 1)
            places[listed], codes[listed] = place, column[entry]
            listed += rows[place] == entry_rows[entry]
    else:
        for place in range(size):
            entry, remaining = 0, entries
            while remaining > 1:
                half = remaining >> 1
                entry += half * (entry_rows[entry + half] <= rows[place])
                remaining -= half
            places[listed], codes[listed] = place, column[entry]
            listed += entry_rows[entry] == rows[place]
    codes[listed] = shift(ranks.absent, feature)[0]
    return listed


@inlined
def spread_listed(scratch: Scratch, listed: int, size: int, keys: Any) -> None:
    """Give every row of the node its own key."""
    places, codes = shift(scratch.listed, 0), shift(scratch.listed, scratch.room)
    for start in range(0, size, WIDTH):
        store(keys, start, repeat(codes[listed]))
    for entry in range(listed):
        keys[places[entry]] = codes[entry]


@inlined
def gather(
    ranks: Ranks, feature: int, rows: Any, size: int, scratch: Scratch, codes: Any, most_listed: int
) -> int:
    """Fetch one feature's codes. Up to `most_listed` sparse entries are only listed, and their number returned."""
    if len(ranks.absent) == 0:
        column = shift(ranks.by_column, shift(ranks.column_starts, feature)[0])
        for place in range(size):
            codes[place] = column[rows[place]]
        return UNLISTED
    listed = _list_entries(ranks, feature, rows, size, scratch)
    if listed <= most_listed:
        return listed
    spread_listed(scratch, listed, size, codes)
    return UNLISTED


@inlined
def order_categories(
    keys: Any, sample: Sample, node: Node, criterion: int, scratch: Scratch, seed: int
) -> int:
    """Replace codes by keys that rise with each category's mean target. Returns how many there are.

    That order holds the best split for regression and for two classes. With more, the target is one class,
    that of a random row.
    """
    sums, codes = shift(scratch.by_category, 0), shift(scratch.keys, scratch.room)
    terms, label = shift(scratch.terms, scratch.room), sample.targets[below(node.size, seed, 0)]
    present = 0
    for row in range(node.size):
        code, weight = keys[row], sample.weights[row]
        codes[present] = code
        present += sums[2 * code] == 0
        sums[2 * code] += weight
        if criterion == SQUARED_ERROR:
            sums[2 * code + 1] += terms[row]
        else:
            sums[2 * code + 1] += weight * np.float32(sample.targets[row] == label)
    low, high = np.inf, -np.inf
    for place in range(present):
        pair = shift(sums, 2 * codes[place])
        pair[1] /= pair[0]
        low, high = min(low, pair[1]), max(high, pair[1])
    for row in range(node.size):
        # Equal means still get split, since a gain may only show further down.
        mean = sums[2 * keys[row] + 1]
        keys[row] = 1 + (int((mean - low) * (_CATEGORY_KEYS / (high - low))) if high > low else keys[row])
    for place in range(present):
        sums[2 * codes[place]] = sums[2 * codes[place] + 1] = 0
    return present


@inlined
def cut_at_random(keys: Any, size: int, low: int, high: int, categorical: bool, seed: int) -> None:
    """Replace codes by keys 1 and 2, both of which occur, as extremely randomised trees do."""
    cut = low + below(high - low, seed, 0)
    missing_key = 2 if low == high else 1 + below(2, seed, 1)
    for row in range(size):
        code = keys[row]
        if code == 0:
            keys[row] = missing_key
        elif categorical and low < code < high:
            keys[row] = 1 + below(2, seed, code)
        else:
            keys[row] = 1 + (code > cut)
