"""Finding the best split in histograms.

A search serves a *group* of nodes that must share one split: a whole level of a symmetric tree, otherwise a
single node. Gain is XGBoost's: twice the fall in the second-order loss.
"""

import numpy as np

from ..trees.intrinsics import bits_float, float_bits, reinterpret, shift
from .growth import NONE, SPARSE, Choice, Growth, Node, Scratch, best_value
from .sorting import INDEX_MASK, keep_ends, sort_key, sort_keys
from .structs import Int64s, UInt8s, call, routine

_ROUNDING = 1e-13
"""A gain below this share of the children's scores is only floating-point error."""
_SCANNED_FEATURES = 64


@routine(forceinline=True)
def _cells_of(growth: Growth, node: int, feature: int) -> Int64s:
    start = growth.nodes[node].slot * growth.slot_size + growth.offsets[feature] * growth.cell_width
    return shift(growth.histograms, start)


@routine(forceinline=True)
def _best_key(cells: Int64s, length: int, skipped: int, total: int, penalty: float, least: int) -> np.int64:
    """The best position in narrow cells, as float32 bits that rise with the gain over its inverted low byte.

    With a = HL + penalty and b = HR + penalty, GL^2/a + GR^2/b equals (key + G^2) / (a + b) for the key
    (GL b - GR a)^2 / (a b), which unlike the gain suffers no cancellation in float32.
    """
    halves, single = reinterpret(cells, np.int32), np.float32(penalty)
    best = np.int32(0)
    for position in range(length):
        left_hessian = np.int32(halves[2 * position] - np.int32(skipped))
        left_gradient = np.int32(halves[2 * position + 1] - np.int32(skipped >> 32))
        right_hessian = np.int32(np.int32(total) - left_hessian)
        right_gradient = np.int32(np.int32(total >> 32) - left_gradient)
        left, right = np.float32(left_hessian) + single, np.float32(right_hessian) + single
        contrast = np.float32(left_gradient) * right - np.float32(right_gradient) * left
        key = np.int32(float_bits(contrast / (left * right) * contrast) & -256 | ~position & 255)
        best = max(best, key if min(left_hessian, right_hessian) >= np.int32(least) else np.int32(0))
    return np.int64(best)


@routine(forceinline=True)
def _key_terms(growth: Growth, total: int) -> tuple[float, np.int64, float, float]:
    """For a node, `_best_key`'s penalty and least hessian, and the slope and cost that turn a key into a gain."""
    gradient, hessian = np.float64(total >> 32), np.float64(total & 0xFFFFFFFF)
    penalty = growth.penalty * growth.hessian_scale
    least = np.int64(min(np.ceil(growth.least_hessian * growth.hessian_scale), hessian + 1))
    slope = growth.hessian_scale / (growth.gradient_scale * growth.gradient_scale * (hessian + 2 * penalty))
    cost = slope * gradient * gradient * penalty / (hessian + penalty) + growth.least_gain
    return penalty, least, slope, cost


@routine
def search_plain(
    growth: Growth, group: Int64s, first: int, stop: int, allowed: UInt8s, choice: Choice, scratch: Scratch
) -> None:
    """The common case: one node, narrow cells, and no L1 penalty or limits on leaf values."""
    histogram, offsets = _cells_of(growth, group[0], 0), growth.offsets
    total = histogram[offsets[first] + growth.bins[first] - 1]
    penalty, least, slope, cost = _key_terms(growth, total)
    if total & 0xFFFFFFFF < 2 * least:
        return
    padding = 15 * (growth.table.storage != SPARSE)
    for feature in range(first, stop):
        if not allowed[feature]:
            continue
        if growth.categorical[feature]:
            call(growth.search_feature, growth, group, 1, feature, choice, scratch)
            continue
        cells, length = shift(histogram, offsets[feature]), growth.bins[feature] + padding & ~padding
        for variant in range(1 + (cells[0] != 0)):
            skipped, start = 0 if variant else cells[0], 0
            while start < length:
                key = _best_key(shift(cells, start), min(length - start, 256), skipped, total, penalty, least)
                gain = slope * bits_float(np.int32(key & -256)) - cost
                if gain > choice.gain:
                    choice.gain, choice.feature = gain, feature
                    choice.position, choice.variant = start + (~key & 255), variant
                start += 256


@routine
def search_sparse(
    growth: Growth, group: Int64s, first: int, stop: int, allowed: UInt8s, choice: Choice, scratch: Scratch
) -> None:
    """`search_plain` for features with too few bins to fill a vector, run only where a scan of many finds hope."""
    histogram, offsets = _cells_of(growth, group[0], 0), growth.offsets
    total = histogram[offsets[first + 1] - 1]
    penalty, least, slope, cost = _key_terms(growth, total)
    for start in range(first, stop, _SCANNED_FEATURES):
        end, unscanned = min(start + _SCANNED_FEATURES, stop), 0
        for feature in range(start, end):
            unscanned |= histogram[offsets[feature]] | growth.categorical[feature]
        cells, length = shift(histogram, offsets[start]), offsets[end] - offsets[start]
        key = _best_key(cells, length, 0, total, penalty, least)
        if unscanned or slope * bits_float(np.int32(key & -256)) - cost > choice.gain:
            call(growth.search_plain, growth, group, start, end, allowed, choice, scratch)


@routine
def search_any(
    growth: Growth, group: Int64s, first: int, stop: int, allowed: UInt8s, choice: Choice, scratch: Scratch
) -> None:
    """One node, in any form."""
    if growth.nodes[group[0]].hessian < 2 * growth.least_hessian and group[0] != 0:
        return
    width = growth.cell_width
    for feature in range(first, stop):
        if not allowed[feature]:
            continue
        # Most features of a sparse table have all of a node's rows in one bin, which is quick to see.
        cells, last = _cells_of(growth, group[0], feature), growth.bins[feature] - 1
        total, code = cells[last * width + width - 1], 0
        while code < last and cells[code * width + width - 1] == 0:
            code += 1
        if cells[code * width + width - 1] != total:
            call(growth.search_feature, growth, group, 1, feature, choice, scratch)


@routine
def _unpack(
    growth: Growth, cells: Int64s, length: int, skip_first: int, total: Int64s, scratch: Scratch
) -> None:
    """Write `length` cells to the scratch arrays as real sums, and the node's total after them."""
    gradients, hessians, counts = scratch.gradients, scratch.hessians, scratch.counts
    gradient_unit, hessian_unit = 1 / growth.gradient_scale, 1 / growth.hessian_scale
    if growth.cell_width == 1:
        skipped = cells[0] * skip_first
        for position in range(length):
            cell = cells[position] - skipped
            gradients[position] = np.int32(cell >> 32) * gradient_unit
            hessians[position] = np.int32(cell) * hessian_unit
        gradients[length] = (total[0] >> 32) * gradient_unit
        hessians[length] = (total[0] & 0xFFFFFFFF) * hessian_unit
        return
    skipped, skipped_rest, bits = cells[0] * skip_first, cells[1] * skip_first, growth.count_bits
    for position in range(length):
        rest = cells[2 * position + 1] - skipped_rest
        gradients[position] = (cells[2 * position] - skipped) * gradient_unit
        hessians[position], counts[position] = (rest >> bits) * hessian_unit, rest & (1 << bits) - 1
    gradients[length] = total[0] * gradient_unit
    hessians[length], counts[length] = (total[1] >> bits) * hessian_unit, total[1] & (1 << bits) - 1


@routine(forceinline=True)
def _score(gradient: float, hessian: float, l1_penalty: float, value: float) -> float:
    return -(value * (2 * gradient + hessian * value) + 2 * l1_penalty * abs(value))


@routine
def _add_gains(
    growth: Growth, node: Node, feature: int, first: int, stop: int, length: int, scratch: Scratch
) -> None:
    """Add to `scratch.gains` what the node would gain at each position, beyond the least gain, if anything."""
    gradients, hessians, counts, gains = scratch.gradients, scratch.hessians, scratch.counts, scratch.gains
    gradient, hessian, count = gradients[length], hessians[length], counts[length]
    penalty, l1_penalty, least, most = growth.penalty, growth.l1_penalty, node.least_value, node.most_value
    least_hessian, least_rows, direction = growth.least_hessian, growth.least_rows, growth.monotone[feature]
    value = best_value(gradient, hessian + penalty, l1_penalty, least, most)
    cost = _score(gradient, hessian + penalty, l1_penalty, value) + growth.least_gain
    if growth.categorical[feature] and growth.bins[feature] > growth.one_hot_bins:
        penalty += growth.category_penalty * growth.row_hessian
    for position in range(first, stop):
        left_gradient, left_hessian = gradients[position], hessians[position]
        right_gradient, right_hessian = gradient - left_gradient, hessian - left_hessian
        left = best_value(left_gradient, left_hessian + penalty, l1_penalty, least, most)
        right = best_value(right_gradient, right_hessian + penalty, l1_penalty, least, most)
        score = _score(left_gradient, left_hessian + penalty, l1_penalty, left)
        score += _score(right_gradient, right_hessian + penalty, l1_penalty, right)
        possible = (
            (min(left_hessian, right_hessian) >= least_hessian)
            & (min(counts[position], count - counts[position]) >= least_rows)
            & (direction * (right - left) >= 0)
            & (score - cost > _ROUNDING * abs(score))
        )
        gains[position] += score - cost if possible else 0.0


@routine(forceinline=True)
def _candidates(growth: Growth, feature: int, scratch: Scratch) -> int:
    if growth.categorical[feature] and growth.bins[feature] > growth.one_hot_bins:
        return min(scratch.ranked, growth.largest_set)
    return growth.bins[feature]


@routine
def _load_candidates(growth: Growth, node: int, feature: int, variant: int, scratch: Scratch) -> None:
    cells, length = _cells_of(growth, node, feature), _candidates(growth, feature, scratch)
    total = shift(cells, (growth.bins[feature] - 1) * growth.cell_width)
    if growth.categorical[feature]:
        call(growth.arrange_categories, growth, cells, feature, variant, scratch)
        _unpack(growth, scratch.cells, length, 0, total, scratch)
    else:
        _unpack(growth, cells, length, 1 - variant, total, scratch)


@routine(forceinline=True)
def _has_missing(growth: Growth, group: Int64s, size: int, feature: int) -> bool:
    found = 0
    for member in range(size):
        cells = _cells_of(growth, group[member], feature)
        found |= cells[0] | cells[growth.cell_width - 1]
    return found != 0


@routine
def search_feature(
    growth: Growth, group: Int64s, size: int, feature: int, choice: Choice, scratch: Scratch
) -> None:
    if growth.categorical[feature]:
        call(growth.rank_categories, growth, group, size, feature, scratch)
        first, variants = 0, 1 + (growth.bins[feature] > growth.one_hot_bins)
    else:
        first, variants = 1, 1 + _has_missing(growth, group, size, feature)
    length, gains = _candidates(growth, feature, scratch), scratch.gains
    for variant in range(variants):
        for position in range(length):
            gains[position] = 0
        for member in range(size):
            _load_candidates(growth, group[member], feature, variant, scratch)
            _add_gains(growth, growth.nodes[group[member]], feature, first, length, length, scratch)
        best = choice.gain
        for position in range(length):
            if gains[position] > best:
                best = gains[position]
                choice.gain, choice.feature, choice.position, choice.variant = (
                    best,
                    feature,
                    position,
                    variant,
                )


@routine
def rank_categories(growth: Growth, group: Int64s, size: int, feature: int, scratch: Scratch) -> None:
    """Order the categories with enough evidence by how far they pull away from their nodes, shrunk toward none."""
    bins, pulls, weights = growth.bins[feature], scratch.gains, scratch.weights
    if bins <= growth.one_hot_bins:
        for code in range(bins):
            scratch.ranking[code] = code
        scratch.ranked = bins
        return
    for code in range(bins):
        pulls[code] = weights[code] = 0
    gradients, hessians = scratch.gradients, scratch.hessians
    for member in range(size):
        cells = _cells_of(growth, group[member], feature)
        _unpack(growth, cells, bins, 0, shift(cells, (bins - 1) * growth.cell_width), scratch)
        mean = gradients[bins] / max(hessians[bins], growth.least_hessian)
        gradient = hessian = 0.0
        for code in range(bins):
            pulls[code] += gradients[code] - gradient - mean * (hessians[code] - hessian)
            weights[code] += hessians[code] - hessian
            gradient, hessian = gradients[code], hessians[code]
    smoothing, keys = growth.category_smoothing * growth.row_hessian, scratch.cells
    # A tenth of the smoothing is enough, and so is half of an average category, but never two rows.
    least = min(smoothing / 10, max(growth.all_rows / (2 * bins), 2.5) * growth.row_hessian)
    ranked = 0
    for code in range(bins):
        keys[ranked] = sort_key(pulls[code] / (weights[code] + smoothing), code)
        ranked += weights[code] > least
    ranked = keep_ends(keys, ranked, growth.largest_set)
    sort_keys(keys, ranked, scratch.ranking)
    scratch.ranked = ranked


@routine(forceinline=True)
def _ranked_bin(scratch: Scratch, position: int, variant: int) -> int:
    return scratch.ranking[scratch.ranked - 1 - position if variant else position] & INDEX_MASK


@routine
def arrange_categories(growth: Growth, cells: Int64s, feature: int, variant: int, scratch: Scratch) -> None:
    """Write to `scratch.cells` the sums of each category alone, or of ever more from one end of the ranking."""
    width, growing = growth.cell_width, growth.bins[feature] > growth.one_hot_bins
    for lane in range(width):
        running = 0
        for position in range(_candidates(growth, feature, scratch)):
            code = _ranked_bin(scratch, position, variant)
            running = running * growing + cells[code * width + lane]
            running -= cells[(code - 1) * width + lane] if code else 0
            scratch.cells[position * width + lane] = running


@routine
def settle(growth: Growth, group: Int64s, size: int, choice: Choice, scratch: Scratch) -> None:
    """Give the chosen split to those nodes of the group that gain by it."""
    feature, position, variant, width = choice.feature, choice.position, choice.variant, growth.cell_width
    if group[0] == 0:
        total = shift(_cells_of(growth, 0, 0), (growth.bins[0] - 1) * width)
        _unpack(growth, total, 0, 0, total, scratch)
        growth.nodes[0].gradient, growth.nodes[0].hessian = scratch.gradients[0], scratch.hessians[0]
    for member in range(size):
        growth.nodes[group[member]].feature = NONE
    if feature == NONE:
        return
    categorical, bins = growth.categorical[feature], growth.bins[feature]
    if categorical:
        call(growth.rank_categories, growth, group, size, feature, scratch)
    length = _candidates(growth, feature, scratch)
    next_filled, left, total = bins, 0.0, 0.0
    for member in range(size):
        node = growth.nodes[group[member]]
        _load_candidates(growth, group[member], feature, variant, scratch)
        scratch.gains[position] = 0
        _add_gains(growth, node, feature, position, position + 1, length, scratch)
        if scratch.gains[position] > 0:
            node.feature, node.gain = feature, scratch.gains[position] + growth.least_gain
            node.left_gradient, node.left_hessian = scratch.gradients[position], scratch.hessians[position]
            left, total = left + node.left_hessian, total + scratch.hessians[length]
            for code in range(position + 1, min(next_filled, length)):
                if (
                    scratch.hessians[code] != node.left_hessian
                    or scratch.gradients[code] != node.left_gradient
                ):
                    next_filled = code
                    break
    # The sides share any empty bins by weight, so that a leaf around one outlier claims little unseen ground.
    # Where nothing was missing, gaps follow the crowd too.
    share = left / total if total > 0 else 0.5
    high = bins - 1 if next_filled == bins else position + int(share * (next_filled - 1 - position) + 0.5)
    missing_left = variant != 0 if _has_missing(growth, group, size, feature) else share > 0.5
    for member in range(size):
        node = growth.nodes[group[member]]
        node.low, node.high, node.set_start, node.set_mask = 1 - missing_left, high, 0, 0
        node.threshold = growth.upper[growth.table.bin_starts[feature] + high]
        if growth.place_threshold and node.feature != NONE and not categorical and next_filled < bins:
            call(growth.place_threshold, growth, node, position, next_filled)
        if categorical:
            node.low, node.high, node.set_start, node.set_mask = (
                1,
                0,
                1 + group[member] * growth.set_width,
                -1,
            )
            words = shift(growth.sets, node.set_start)
            for word in range(growth.set_width):
                words[word] = 0
            for place in range(0 if bins > growth.one_hot_bins else position, position + 1):
                code = _ranked_bin(scratch, place, variant)
                words[code >> 5] |= 1 << (code & 31)
            if not _has_missing(growth, group, size, feature):
                words[0] |= missing_left
