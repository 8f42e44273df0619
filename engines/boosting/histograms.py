"""Summing gradients and hessians by bin."""

import numpy as np

from ..trees.intrinsics import prefetch, reinterpret, shift
from .growth import BYTES, SPARSE, Growth, count_rows
from .instructions import BYTE_STRIDE, FEATURES_AT_ONCE, add_to_bins, add_two, pack_pair, running_sums
from .structs import Int64s, UInt32s, call, routine

_AHEAD = 24
"""Rows between asking for one's memory and using it."""
_ROWS_AT_ONCE = 2048


@routine
def build_histogram(growth: Growth, node: int, slot: int, piece: int, pieces: int) -> None:
    """Fill a slot from one of `pieces` equal parts of a node's rows.

    A sparse histogram is finished here, since it needs its own total. A dense one is left for the search, which
    finishes each stretch while it is in the cache.
    """
    histogram = shift(growth.histograms, slot * growth.slot_size)
    for cell in range(growth.slot_size):
        histogram[cell] = 0
    order = shift(growth.order, (growth.nodes[node].depth & 1) * growth.table.rows)
    rows = count_rows(growth, node)
    first, stop = rows * piece // pieces, rows * (piece + 1) // pieces
    for segment in range(growth.segments):
        span = shift(growth.spans, 2 * (node * growth.segments + segment))
        length = span[1] - span[0]
        skipped = max(first, 0)
        if min(stop, length) > skipped:
            call(
                growth.accumulate,
                growth,
                shift(order, span[0] + skipped),
                min(stop, length) - skipped,
                histogram,
            )
        first -= length
        stop -= length
    if growth.table.storage == SPARSE:
        call(growth.finish_histogram, growth, histogram, 0, growth.features)


@routine
def accumulate_bytes(growth: Growth, rows: UInt32s, count: int, histogram: Int64s) -> None:
    """The common case, where most of training's time goes: byte codes into narrow cells."""
    table, features = growth.table, growth.features
    pairs, width = shift(growth.pairs, 2 * growth.output * table.rows), table.row_width
    hessian_scale, gradient_scale = np.float32(growth.hessian_scale), np.float32(growth.gradient_scale)
    passes = (features + FEATURES_AT_ONCE - 1) // FEATURES_AT_ONCE
    step = (features + passes - 1) // passes
    stretch = count if passes == 1 else _ROWS_AT_ONCE
    for start in range(0, count, stretch):
        stop = min(start + stretch, count)
        for first in range(0, features, step):
            taken = min(step, features - first)
            by_row, cells = shift(table.by_row, first), shift(histogram, first * BYTE_STRIDE)
            for index in range(start, min(start + _AHEAD, stop)):
                prefetch(by_row, rows[index] * width + taken - 1)
                prefetch(pairs, 2 * rows[index])
            for index in range(start, stop):
                ahead = rows[min(index + _AHEAD, stop - 1)]
                prefetch(by_row, ahead * width + taken - 1)
                prefetch(pairs, 2 * ahead)
                row = rows[index]
                amount = pack_pair(shift(pairs, 2 * row), hessian_scale, gradient_scale)
                add_to_bins(cells, shift(by_row, row * width), taken, amount)


@routine
def finish_dense(growth: Growth, histogram: Int64s, first: int, stop: int) -> None:
    """`finish_any` for narrow cells that are padded to whole vectors."""
    for feature in range(first, stop):
        running_sums(shift(histogram, growth.offsets[feature]), (growth.bins[feature] + 15) // 16 * 2)


@routine
def accumulate_any(growth: Growth, rows: UInt32s, count: int, histogram: Int64s) -> None:
    """Any storage, into narrow or wide cells. Sparse rows also add to the cell after the last feature's."""
    table, features, offsets = growth.table, growth.features, growth.offsets
    pairs, storage, wide = (
        shift(growth.pairs, 2 * growth.output * table.rows),
        table.storage,
        growth.cell_width == 2,
    )
    by_row, width, row_starts, entries = table.by_row, table.row_width, table.row_starts, table.codes
    hessian_scale, gradient_scale, count_bits = growth.hessian_scale, growth.gradient_scale, growth.count_bits
    for index in range(count):
        row, ahead = rows[index], rows[min(index + _AHEAD // 2, count - 1)]
        prefetch(pairs, 2 * ahead)
        pair = shift(pairs, 2 * row)
        if wide:
            amount = np.int64(np.rint(pair[1] * gradient_scale))
            extra = (np.int64(pair[0] * hessian_scale + 0.5) << count_bits) + 1
        else:
            amount, extra = pack_pair(pair, hessian_scale, gradient_scale), 0
        if storage == SPARSE:
            prefetch(row_starts, rows[min(index + _AHEAD, count - 1)])
            prefetch(entries, row_starts[ahead])
            prefetch(entries, row_starts[ahead] + 16)
            if wide:
                for entry in range(row_starts[row], row_starts[row + 1]):
                    add_two(shift(histogram, 2 * entries[entry]), amount, extra)
                add_two(shift(histogram, 2 * offsets[features]), amount, extra)
            else:
                for entry in range(row_starts[row], row_starts[row + 1]):
                    histogram[entries[entry]] += amount
                histogram[offsets[features]] += amount
        elif storage == BYTES:
            prefetch(by_row, ahead * width)
            codes = shift(by_row, row * width)
            for feature in range(features):
                add_two(shift(histogram, 2 * (feature * BYTE_STRIDE + codes[feature])), amount, extra)
        else:
            prefetch(by_row, 2 * ahead * width)
            words = reinterpret(shift(by_row, 2 * row * width), np.uint16)
            if wide:
                for feature in range(features):
                    add_two(shift(histogram, 2 * (offsets[feature] + words[feature])), amount, extra)
            else:
                for feature in range(features):
                    histogram[offsets[feature] + words[feature]] += amount


@routine
def finish_any(growth: Growth, histogram: Int64s, first: int, stop: int) -> None:
    """Turn sums into running sums. What a sparse feature's entries leave over belongs to its absent bin."""
    width, offsets, sparse = growth.cell_width, growth.offsets, growth.table.storage == SPARSE
    for lane in range(width):
        total = histogram[offsets[growth.features] * width + lane]
        for feature in range(first, stop):
            cells, bins = shift(histogram, offsets[feature] * width + lane), growth.bins[feature]
            running = 0
            for code in range(bins):
                running += cells[code * width]
                cells[code * width] = running
            if sparse:
                for code in range(growth.table.absent[feature], bins):
                    cells[code * width] += total - running


@routine
def finish_sparse(growth: Growth, histogram: Int64s, first: int, stop: int) -> None:
    """`finish_any` for all the features' narrow cells at once. A loop over each one's few bins would mispredict."""
    cells, last_cells = growth.offsets[stop], growth.last_cells
    total, before = histogram[cells], 0
    running_sums(histogram, (cells + 7) // 8)
    for cell in range(cells):
        running, last = histogram[cell], np.int64(last_cells[cell])
        # From the absent bin on, a cell is the total less the entries above it.
        early = last >> 63
        histogram[cell] = running - (before & early | histogram[last & ~early] - total & ~early)
        before = running if last == cell else before
