"""The kernel that grows one tree, depth first."""

from typing import Any

import numpy as np

from ..jit import kernel
from ..trees.intrinsics import cpu_has, mix, shift
from ..trees.lanes import (
    WIDTH,
    count,
    lane_numbers,
    largest,
    load,
    maximum,
    minimum,
    repeat,
    smallest,
    store_chosen,
    where,
)
from ..trees.nodes import CATEGORICAL, LEAF, MISSING_LEFT, UNSEEN_LEFT
from .choosing import choose_split
from .keys import gather, gather_rough
from .layout import BEYOND, SQUARED_ERROR, UNLISTED, Grown, Node, Rules, Sample, Scratch, inlined
from .ranks import Ranks
from .scoring import sum_classes, sum_targets

_PACKS_LANES = cpu_has("avx512f")


@inlined
def _sample_at(scratch: Scratch, depth: int, first: int) -> Sample:
    place = (depth & 1) * scratch.room + first
    return Sample(shift(scratch.rows, place), shift(scratch.weights, place), shift(scratch.targets, place))


@inlined
def _survey_sides(keys: Any, cut: int, codes: Any, size: int) -> tuple[Any, ...]:
    """The rows on the left, the highest code there, the lowest on the right, and each side's missing rows."""
    highest, lowest = repeat(np.int32(0)), repeat(np.int32(BEYOND))
    rows = missing_left = missing_right = 0
    for start in range(0, size, WIDTH):
        inside, values = lane_numbers() < size - start, load(codes, start)
        left, right = inside & (load(keys, start) <= cut), inside & (load(keys, start) > cut)
        highest = maximum(highest, where(left, values, 0))
        lowest = minimum(lowest, where(right & (values > 0), values, BEYOND))
        rows += count(left)
        missing_left += count(left & (values == 0))
        missing_right += count(right & (values == 0))
    return rows, np.int64(largest(highest)), np.int64(smallest(lowest)), missing_left, missing_right


@inlined
def _partition(keys: Any, cut: int, size: int, left_size: int, source: Sample, target: Sample) -> None:
    """Copy the left rows and then the right ones, each in their present order."""
    left_place, right_place = 0, left_size
    if _PACKS_LANES:
        for start in range(0, size, WIDTH):
            inside = lane_numbers() < size - start
            left, right = inside & (load(keys, start) <= cut), inside & (load(keys, start) > cut)
            for place, side in ((left_place, left), (right_place, right)):
                store_chosen(target.rows, place, load(source.rows, start), side)
                store_chosen(target.weights, place, load(source.weights, start), side)
                store_chosen(target.targets, place, load(source.targets, start), side)
            left_place += count(left)
            right_place += count(right)
    else:
        for row in range(size):
            is_right = keys[row] > cut
            place = left_place + ((right_place - left_place) & -np.int64(is_right))
            target.rows[place] = source.rows[row]
            target.weights[place] = source.weights[row]
            target.targets[place] = source.targets[row]
            left_place += 1 - is_right
            right_place += is_right


@inlined
def _add_set(tree: Grown, index: int, codes: Any, keys: Any, size: int, low: int, high: int) -> int:
    """Store the categories of the rows whose keys are from `low` to `high`. Returns how many they are."""
    starts = shift(tree.set_starts, index)
    words, used, members = shift(tree.set_words, starts[0]), 1, 0
    words[0] = 0
    for row in range(size):
        category = codes[row] - 1
        if category >= 0 and low <= keys[row] <= high:
            while used <= category >> 5:
                words[used] = 0
                used += 1
            members += 1 - (words[category >> 5] >> (category & 31) & 1)
            words[category >> 5] |= 1 << (category & 31)
    starts[1] = starts[0] + used
    return members


@inlined
def _set_split(tree: Grown, index: int, feature: int, low: int, high: int, flags: int, left: int) -> None:
    shift(tree.feature, index)[0] = feature
    shift(tree.below, index)[0] = low
    shift(tree.above, index)[0] = high
    shift(tree.flags, index)[0] = flags
    shift(tree.left, index)[0] = left


@inlined
def _set_leaf(tree: Grown, index: int, weight: float, size: int) -> None:
    _set_split(tree, index, LEAF, 0, 0, 0, 0)
    shift(tree.cover, index)[0] = weight
    shift(tree.rows, index)[0] = size
    shift(tree.gain, index)[0] = 0


@inlined
def _add_guard(tree: Grown, index: int, feature: int, present: int, has_missing: bool, left: int) -> None:
    """Make a node pass the set `present` on to a copy of itself, and end all else at a leaf of its value."""
    outputs = tree.value.shape[1]
    _set_split(
        tree, index, feature, present, 0, CATEGORICAL | (MISSING_LEFT | UNSEEN_LEFT) * has_missing, left
    )
    _set_leaf(tree, left, shift(tree.cover, index)[0], shift(tree.rows, index)[0])
    _set_leaf(tree, left + 1, 0.0, 0)
    value, copies = shift(tree.value, index * outputs), shift(tree.value, left * outputs)
    for output in range(outputs):
        copies[output] = copies[outputs + output] = value[output]


@inlined
def _push(scratch: Scratch, place: int, index: int, first: int, size: int, depth: int) -> None:
    entry = shift(scratch.pending, 4 * place)
    entry[0], entry[1], entry[2], entry[3] = index, first, size, depth


@kernel(_nrt=False)
def grow(
    ranks: Ranks, rules: Rules, scratch: Scratch, size: int, seed: int, tree: Grown
) -> tuple[int, int, int]:
    """Grow from the `size` rows at the front of `scratch`.

    Returns the numbers of nodes and of sets, and the depth. There are no nodes if `tree.set_words` ran out.
    """
    outputs, nodes, sets, deepest, pending = tree.value.shape[1], 1, 0, 0, 1
    least_variance = 0.0
    _push(scratch, 0, 0, 0, size, 0)
    while pending:
        pending -= 1
        entry = shift(scratch.pending, 4 * pending)
        index, first, size, depth = entry[0], entry[1], entry[2], entry[3]
        sample, value = _sample_at(scratch, depth, first), shift(tree.value, index * outputs)
        deepest = max(deepest, depth)
        if rules.criterion != SQUARED_ERROR:
            for output in range(outputs):
                value[output] = 0
            node = sum_classes(sample, size, rules.criterion, scratch, value)
        elif size > 1:
            node = sum_targets(sample, size, scratch, value)
        else:
            value[0] = sample.targets[0]
            node = Node(size, 2, np.float64(sample.weights[0]), 0.0, 0.0, 1.0)
        _set_leaf(tree, index, node.weight, size)
        if node.impurity == 0 or size < rules.min_split or depth >= rules.max_depth:
            continue
        variance = node.impurity * node.unit / node.weight
        if depth == 0:
            least_variance = rules.min_variance_proportion * variance
        if variance < least_variance:
            continue
        feature, cut, gain, rekeyed, roughness = choose_split(
            ranks, sample, node, rules, scratch, mix(seed, index)
        )
        if feature == LEAF or gain < rules.min_gain:
            continue
        shift(tree.feature, index)[0] = feature

        keys = codes = shift(scratch.keys, 0)
        if rekeyed:
            codes = shift(scratch.keys, scratch.room)
            if roughness < 0:
                gather(ranks, feature, sample.rows, size, scratch, codes, np.int64(UNLISTED))
            else:
                gather_rough(ranks, shift(tree.feature, index), 1, sample.rows, size, codes, 0)
        left_size, low, high, missing_left, missing_right = _survey_sides(keys, cut, codes, size)
        _partition(keys, cut, size, left_size, sample, _sample_at(scratch, depth + 1, first))

        # A set lists the smaller side, and a side of nothing but missing values has no threshold below it.
        left_is_larger, categories = 2 * left_size > size, shift(ranks.categories, feature)[0]
        swap = high < BEYOND and (low == 0 or (categories > 0 and left_is_larger))
        goes_left = missing_left > 0 if missing_left + missing_right else left_is_larger
        flags = MISSING_LEFT * (goes_left != swap)
        if categories:
            if shift(tree.set_starts, sets)[0] + categories // 16 + 2 > len(tree.set_words):
                return 0, 0, 0
            flags = CATEGORICAL | flags | UNSEEN_LEFT * (goes_left != swap)
            if rules.complemented and _add_set(tree, sets, codes, keys, size, 0, BEYOND) < categories:
                _add_guard(tree, index, feature, sets, missing_left + missing_right > 0, nodes)
                index, nodes, sets = nodes, nodes + 2, sets + 1
            _add_set(tree, sets, codes, keys, size, cut + 1 if swap else 0, BEYOND if swap else cut)
            low, sets = sets, sets + 1
        elif swap or high == BEYOND:
            high = BEYOND
        elif roughness > 0:
            low, high = low << roughness, ((high - 1) << roughness) + 1
        _set_split(tree, index, feature, low, high, flags, nodes)
        shift(tree.gain, index)[0] = gain

        # Taking the smaller child first keeps the stack within log2(rows).
        _push(scratch, pending + (not left_is_larger), nodes + swap, first, left_size, depth + 1)
        right_size = size - left_size
        _push(scratch, pending + left_is_larger, nodes + (not swap), first + left_size, right_size, depth + 1)
        nodes, pending = nodes + 2, pending + 2
    return nodes, sets, deepest
