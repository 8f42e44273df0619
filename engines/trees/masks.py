"""Prediction with one bit per row, which takes 512 rows through a split in a single operation.

For each block of rows, every distinct condition in the model becomes a mask of the rows that meet it. A tree's
leaves are numbered from left to right, and `before[j]` is the mask of rows that end before leaf j. A split
whose leaves run from `low` to `high`, with its right side starting at `middle`, gives

    before[middle] = before[low] | (before[high] & condition)

The exclusive or of the `before[j]` whose j has p trailing zeros is bit p of a Gray code of each row's leaf,
which indexes the tree's values. The cost grows with a tree's leaves, not its depth, so this suits boosting.
"""

from typing import Any, NamedTuple

import numpy as np

from ..jit import kernel
from .intrinsics import count_reached, shift
from .lanes import WIDTH, bit_lanes, load, repeat, store, where

BLOCK = 32 * WIDTH
"""Rows in a mask, which is WIDTH words of uint32."""
GROUP = 4
"""Trees whose values are added in one pass."""
LEVELS = 6
"""Of a 16-way search among a feature's thresholds."""


class Conditions(NamedTuple):
    """How to make the masks. Mask 0 stays empty. A feature has one of missing values, then one per threshold."""

    features: np.ndarray
    """(used,) int64."""
    mask_starts: np.ndarray
    """(used + 1,) int64. The masks of sets follow the last."""
    level_starts: np.ndarray
    """(used, LEVELS) int64, into the edges, coarsest first and then -1."""
    term_starts: np.ndarray
    """(set splits + 1,) int64."""
    terms: np.ndarray
    """int32: the masks, each as the offset of its first word, whose exclusive or is a set's mask."""


class Program(NamedTuple):
    """The trees in groups that share an output, filled up with trees of one leaf worth nothing."""

    step_starts: np.ndarray
    """(trees + 1,) int64."""
    steps: np.ndarray
    """(splits, 5) int32 word offsets: low, middle, high, the condition, and the missing rows if they go left."""
    planes: np.ndarray
    """(trees,) int64: the bits in a tree's codes."""
    value_starts: np.ndarray
    """(trees,) int64."""
    values: np.ndarray
    """(width, codes) float64, weighted."""
    output: np.ndarray
    """(groups,) int64."""


@kernel(_nrt=False)
def _fill_masks(
    block: Any, rows: int, width: int, conditions: Conditions, edges: Any, masks: Any, places: Any
) -> None:
    for used in range(len(conditions.features)):
        values = shift(block, conditions.features[used])
        first, stop = conditions.mask_starts[used] * WIDTH, conditions.mask_starts[used + 1] * WIDTH
        for start in range(first, stop, WIDTH):
            store(masks, start, repeat(np.uint32(0)))
        level = shift(conditions.level_starts, used * LEVELS)
        table = shift(edges, level[0])
        for row in range(rows):
            places[row] = count_reached(table, 0, values[row * width])
        for depth in range(1, LEVELS):
            if level[depth] >= 0:
                table = shift(edges, level[depth])
                for row in range(rows):
                    place = 16 * np.int64(places[row])
                    places[row] = place + count_reached(table, place, values[row * width])
        # Neighbouring rows often share a mask, so each pass writes to 16 different words.
        for bit in range(32):
            for row in range(bit, rows, 32):
                masks[first + places[row] * WIDTH + (row >> 5)] |= 1 << bit
        met = repeat(np.uint32(0))
        for start in range(first + WIDTH, stop, WIDTH):
            met |= load(masks, start)
            store(masks, start, met)
    terms = shift(conditions.terms, 0)
    for index in range(len(conditions.term_starts) - 1):
        met = repeat(np.uint32(0))
        for term in range(conditions.term_starts[index], conditions.term_starts[index + 1]):
            met ^= load(masks, terms[term])
        store(masks, (conditions.mask_starts[-1] + index) * WIDTH, met)


@kernel(_nrt=False)
def _find_codes(steps: Any, splits: int, planes: int, masks: Any, before: Any, codes: Any) -> None:
    end = (splits + 1) * WIDTH
    store(before, end, repeat(np.uint32(0xFFFFFFFF)))
    for index in range(splits):
        step = shift(steps, 5 * index)
        left = load(masks, step[3]) | load(masks, step[4])
        store(before, step[1], load(before, step[0]) | (load(before, step[2]) & left))
    for plane in range(planes):
        first, bits = WIDTH << plane, repeat(np.uint32(0))
        start = first
        while start < end:
            bits ^= load(before, start)
            start += 2 * first
        store(before, end + plane * WIDTH, bits)
    for word in range(0, WIDTH, 4):
        first = second = third = fourth = where(bit_lanes(np.uint32(0)), np.uint16(0), 0)
        for plane in range(planes):
            words, bit = shift(before, end + plane * WIDTH + word), 1 << plane
            first = where(bit_lanes(words[0]), first + bit, first)
            second = where(bit_lanes(words[1]), second + bit, second)
            third = where(bit_lanes(words[2]), third + bit, third)
            fourth = where(bit_lanes(words[3]), fourth + bit, fourth)
        store(codes, 32 * word, first)
        store(codes, 32 * word + 32, second)
        store(codes, 32 * word + 64, third)
        store(codes, 32 * word + 96, fourth)


@kernel(_nrt=False)
def add_by_masks(
    matrix: np.ndarray,
    conditions: Conditions,
    edges: np.ndarray,
    program: Program,
    masks: np.ndarray,
    before: np.ndarray,
    places: np.ndarray,
    codes: Any,
    margins: np.ndarray,
) -> None:
    """Add every tree's value to (rows, outputs) `margins`. `masks` and `before` start as zeros."""
    width, outputs = matrix.shape[1], margins.shape[1]
    codes = shift(codes, 0)
    for start in range(0, len(matrix), BLOCK):
        rows = min(BLOCK, len(matrix) - start)
        block = shift(matrix, start * width)
        _fill_masks(block, rows, width, conditions, edges, shift(masks, 0), shift(places, 0))
        for group in range(len(program.output)):
            for member in range(GROUP):
                bounds = shift(program.step_starts, group * GROUP + member)
                steps, planes = shift(program.steps, 5 * bounds[0]), program.planes[group * GROUP + member]
                found = shift(codes, member * BLOCK)
                _find_codes(steps, bounds[1] - bounds[0], planes, shift(masks, 0), shift(before, 0), found)
            tables = shift(program.value_starts, group * GROUP)
            for column in range(len(program.values)):
                values = shift(program.values, column * program.values.shape[1])
                first, second = shift(values, tables[0]), shift(values, tables[1])
                third, fourth = shift(values, tables[2]), shift(values, tables[3])
                sums = shift(margins, start * outputs + program.output[group] + column)
                for row in range(rows):
                    total = sums[row * outputs] + first[codes[row]] + second[codes[BLOCK + row]]
                    sums[row * outputs] = (
                        total + third[codes[2 * BLOCK + row]] + fourth[codes[3 * BLOCK + row]]
                    )
