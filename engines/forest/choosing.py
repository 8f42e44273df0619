"""Drawing a node's candidate features, and choosing among their best cuts."""

from typing import Any, NamedTuple

import numpy as np

from ..trees.intrinsics import mix, shift
from ..trees.lanes import WIDTH, load, store, where
from ..trees.nodes import LEAF
from .keys import below, cut_at_random, gather, gather_rough, order_categories, spread_listed
from .layout import BATCH, PAIRED_ROWS, ROUGH_ROWS, UNLISTED, Node, Rules, Sample, Scratch, inlined
from .ranks import Ranks
from .scoring import NO_SCORE, best_cut, key_range

EXACT = -1
_LEAST_ROUGH_RANGE = 32
"""A node that spans fewer rough codes than this fetches the exact ones."""


class Split(NamedTuple):
    """Its keys are at the front of `Scratch.keys`."""

    feature: Any
    """LEAF if the node cannot be split."""
    cut: int
    gain: float
    rekeyed: bool
    """Whether the keys differ from the codes that they were made from."""
    roughness: Any
    """Of those codes, or EXACT if they came from the feature's column."""


@inlined
def _copy_keys(keys: Any, size: int, missing_key: int, copy: Any) -> None:
    for start in range(0, size, WIDTH):
        values = load(keys, start)
        store(copy, start, where(values == 0, missing_key, values))


@inlined
def choose_split(
    ranks: Ranks, sample: Sample, node: Node, rules: Rules, scratch: Scratch, seed: int
) -> Split:
    size, features, feature_count = node.size, shift(scratch.features, 0), len(scratch.features)
    rough, apart = size <= ROUGH_ROWS and ranks.row_length > 0, (size + WIDTH - 1) & -WIDTH
    # Two rows can be split in only one way.
    wanted = 1 if size == 2 else rules.features_per_split
    best, bar, varied = Split(LEAF, 0, 0.0, False, EXACT), NO_SCORE, False
    batch, first, fetched = shift(scratch.keys, 2 * scratch.room), 0, 0
    for place in range(size if len(ranks.absent) else 0):
        shift(scratch.by_row, sample.rows[place])[0] = place
    for drawn in range(feature_count):
        if drawn == fetched:
            # Constant features count as drawn, but drawing goes on until one varies.
            if varied and drawn >= wanted:
                break
            first, fetched = drawn, drawn + (max(1, min(wanted - drawn, BATCH)) if rough else 1)
            for place in range(first, fetched):
                other = place + below(feature_count - place, seed, place)
                features[place], features[other] = features[other], features[place]
            if rough:
                gather_rough(ranks, shift(features, first), fetched - first, sample.rows, size, batch, apart)
        feature, keys = np.int64(features[drawn]), shift(batch, (drawn - first) * apart)
        categorical, roughness = shift(ranks.categories, feature)[0] > 0, EXACT
        low, high, missing, listed, key_count = 0, 0, False, UNLISTED, size
        if rough:
            low, high, missing = key_range(keys, size)
            roughness = np.int64(shift(ranks.roughness, feature)[0])
        if roughness != 0 and (categorical or high - low < _LEAST_ROUGH_RANGE):
            most_listed = 0 if categorical or rules.extra_trees or size <= PAIRED_ROWS else size // 4
            listed = gather(ranks, feature, sample.rows, size, scratch, keys, most_listed)
            if listed == 0:
                continue
            if listed != UNLISTED:
                keys, key_count = shift(scratch.listed, scratch.room), listed + 1
            (low, high, missing), roughness = key_range(keys, key_count), EXACT
        if high == 0 or (low == high and not missing):
            continue
        varied, rekeyed, handicap = True, categorical or rules.extra_trees, np.float32(0)
        if rules.extra_trees:
            cut_at_random(keys, size, low, high, categorical, mix(seed, ~drawn))
            low, high, missing = 1, 2, False
        elif categorical:
            present = order_categories(keys, sample, node, rules.criterion, scratch, mix(seed, ~drawn))
            low, high, missing = key_range(keys, size)
            # What so many categories would gain by chance. Without it, a column of ids wins every split.
            handicap = np.float32(node.impurity * max(present - 4, 0) / ((size - 1) * (node.channels - 1)))
        while True:
            score, cut = best_cut(keys, listed, low, high, missing, node, rules, scratch, bar + handicap)
            if score > NO_SCORE:
                gain, bar = max(score - node.score, 0.0) * node.unit, score - handicap
                best = Split(feature, cut, gain, rekeyed, roughness)
                if listed == UNLISTED:
                    _copy_keys(keys, size, 0, shift(scratch.keys, 0))
                else:
                    spread_listed(scratch, listed, size, shift(scratch.keys, 0))
            if not missing or low == high:
                break
            # Missing values have been tried on the left. Now try them on the right.
            high, missing, rekeyed = high + 1, False, True
            _copy_keys(keys, key_count, high, keys)
    return best
