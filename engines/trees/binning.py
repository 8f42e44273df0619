"""Turning values into small whole numbers, over which trees look for splits.

In every feature, bin 0 holds missing values and unseen categories. A number is in the first bin whose upper
edge it does not exceed, and category code c is in bin c + 1.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..jit import kernel
from ..schema import Schema
from ..threads import even_ranges, spread
from .intrinsics import count_reached, float_bits, shift
from .precision import portable_cuts

MISSING_BIN = 0
MOST_BINS = 65_535
"""For one feature, not counting the missing bin."""
SAMPLE_ROWS = 200_000

_TAIL_PARTS, _TAIL_ROWS = 64, 80
"""Bins narrow toward each end of a column, over this part of its rows, as if it ended this many rows further."""
_SORTED_AT_ONCE, _ROWS_AT_ONCE = 800_000, 4096
_VALUES_PER_THREAD = 200_000
_CACHE_LINE = 64


class Bins(NamedTuple):
    """Every feature's bins, laid end to end."""

    starts: np.ndarray
    """(features + 1,) int64: feature f has bins starts[f] to starts[f + 1], the missing bin first."""
    upper: np.ndarray
    """(bins,) float64: the threshold that sends this bin and lower ones left. A feature's last is inf."""
    categorical: np.ndarray
    """(features,) bool."""
    least: np.ndarray
    """(bins,) float64: the smallest sampled value in each of a number's bins."""

    @property
    def counts(self) -> np.ndarray:
        """(features,) int64, the missing bin included."""
        return np.diff(self.starts)


class DenseCodes(NamedTuple):
    """Each value's bin within its feature: uint8, or uint16 when some feature has over 256 bins."""

    by_row: np.ndarray
    """(rows, at least features): padded where that keeps a row within one cache line."""
    by_column: np.ndarray
    """(features, rows)."""


class SparseCodes(NamedTuple):
    """The bins of a CSR matrix's stored entries."""

    row_starts: np.ndarray
    """(rows + 1,) int64."""
    codes: np.ndarray
    """(entries,) uint32, rising within a row: `Bins.starts[feature]` plus the bin."""
    absent: np.ndarray
    """(features,) int64: the bin, within its feature, of an entry that is left out."""


def find_bins(
    matrix: Any,
    schema: Schema,
    max_bins: int = 255,
    *,
    weight: np.ndarray | None = None,
    threads: int = 1,
    sample_rows: int = SAMPLE_ROWS,
) -> Bins:
    """Give each number up to `max_bins` bins, of about equal rows but finer in the tails, and each category its own.

    Rows of zero weight are left out, so that they have no say in the model.
    """
    rows = _sample(matrix.shape[0], weight, sample_rows)
    if isinstance(matrix, np.ndarray):
        threads = _useful_threads(matrix.size, threads)
        width = max(1, min(_SORTED_AT_ONCE // len(rows), -(-matrix.shape[1] // threads)))

        def cut_block(first: int) -> tuple[np.ndarray, ...]:
            columns = matrix[:, first : first + width]
            block = np.empty((columns.shape[1], len(rows)), matrix.dtype)
            # A piece at a time, which transposes within the cache and needs no second copy.
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                block[:, start : start + _ROWS_AT_ONCE] = columns[rows[start : start + _ROWS_AT_ONCE]].T
            block.sort()
            return _cut(block.ravel(), np.arange(len(block) + 1) * block.shape[1], 0, max_bins)

        firsts = range(0, matrix.shape[1], width)
        blocks = spread(cut_block, firsts, threads)
        counts, edges = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    else:
        columns = (matrix if len(rows) == matrix.shape[0] else matrix[rows]).tocsc()
        for start, stop in pairwise(np.unique(columns.indptr).tolist()):
            columns.data[start:stop].sort()
        full_length = columns.shape[0] if schema.absent == "zero" else 0
        counts, edges = _cut(columns.data, columns.indptr.astype(np.int64), full_length, max_bins)
    return _with_categories(counts, edges, schema)


def bin_dense(matrix: np.ndarray, bins: Bins, threads: int = 1) -> DenseCodes:
    rows, features = matrix.shape
    counts = bins.counts
    dtype = np.dtype(np.uint8 if counts.max() <= 256 else np.uint16)
    padded = 1 << (features - 1).bit_length()
    by_row = aligned_zeros((rows, padded if padded * dtype.itemsize <= _CACHE_LINE else features), dtype)
    by_column = np.zeros((features, rows), dtype)
    lower = _lower_edges(bins, matrix.dtype)
    if dtype == np.uint8:
        fine = aligned_zeros((features, 256), matrix.dtype)
        fine[:] = np.nan
        fine[np.arange(256) < counts[:, None]] = np.roll(lower, -1)
        fill, tables = _fill_bytes, (np.ascontiguousarray(fine[:, 15::16]), fine)
    else:
        fill, tables = _fill_words, (bins.starts, lower)

    def fill_range(span: tuple[int, int]) -> None:
        # A piece at a time, so that a column-major matrix is never copied whole.
        step = 128 * max(1, 4096 // features)
        for start in range(*span, step):
            piece = np.ascontiguousarray(matrix[start : min(start + step, span[1])]).view()
            piece.flags.writeable = False
            fill(piece, start, *tables, by_row, by_column)

    threads = _useful_threads(matrix.size, threads)
    spread(fill_range, even_ranges(rows, threads), threads)
    return DenseCodes(by_row, by_column)


def bin_sparse(matrix: Any, bins: Bins, schema: Schema, threads: int = 1) -> SparseCodes:
    lower = _lower_edges(bins, matrix.dtype)
    codes = np.empty(matrix.nnz, np.uint32)

    def fill_range(span: tuple[int, int]) -> None:
        part = slice(*span)
        _fill_entries(matrix.data[part], matrix.indices[part], bins.starts, lower, codes[part])

    threads = _useful_threads(matrix.nnz, threads)
    spread(fill_range, even_ranges(matrix.nnz, threads), threads)
    zero_bins = np.add.reduceat(lower <= 0, bins.starts[:-1], dtype=np.int64)
    absent = zero_bins if schema.absent == "zero" else np.full_like(zero_bins, MISSING_BIN)
    return SparseCodes(matrix.indptr.astype(np.int64), codes, absent)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """`np.zeros`, starting on a cache line."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def _useful_threads(values: int, threads: int) -> int:
    return max(1, min(threads, values // _VALUES_PER_THREAD))


def _sample(total: int, weight: np.ndarray | None, most: int) -> np.ndarray:
    kept = None if weight is None or weight.all() else np.flatnonzero(weight)
    total = total if kept is None else len(kept)
    if total <= most:
        return np.arange(total) if kept is None else kept
    # One row from each stretch: in memory order, yet not in step with any cycle in the table.
    picks = ((np.arange(most) + np.random.default_rng(0).random(most)) * (total / most)).astype(np.int64)
    return picks if kept is None else kept[picks]


def _cut(values: np.ndarray, starts: np.ndarray, full_length: int, max_bins: int) -> tuple[Any, Any]:
    """Bin counts and (bins, 2) upper edges and least values, of sorted columns filled up with zeros."""
    lengths = np.diff(starts) + 1
    counts = np.empty(len(lengths), np.int64)
    below, above = np.empty((2, np.minimum(lengths, max_bins).sum() + len(lengths)))
    distinct, repeats = np.empty(lengths.max(), values.dtype), np.empty(lengths.max(), np.int32)
    used = _cut_columns(values, starts, full_length, max_bins, distinct, repeats, counts, below, above)
    return counts, np.column_stack([portable_cuts(below[:used], above[:used]), np.roll(above[:used], 1)])


def _with_categories(counts: np.ndarray, edges: np.ndarray, schema: Schema) -> Bins:
    categorical = np.array([feature.categories is not None for feature in schema.features])
    if categorical.any():
        parts = np.split(edges, np.cumsum(counts)[:-1])
        for index in np.flatnonzero(categorical):
            feature = schema.features[index]
            size = len(feature.categories or ())
            if size > MOST_BINS:
                raise InputError(
                    f"Column {feature.name!r} has {size:,} categories, and the limit is {MOST_BINS:,}. "
                    "Ignore the column, or merge its rare values."
                )
            upper = np.r_[-np.inf, np.arange(size - 1) + 0.5, np.inf]
            parts[index], counts[index] = np.column_stack([upper, np.arange(len(upper)) - 1]), len(upper)
        edges = np.concatenate(parts)
    upper, least = edges.T.copy()
    return Bins(np.r_[0, np.cumsum(counts)], upper, categorical, least)


def _lower_edges(bins: Bins, dtype: Any) -> np.ndarray:
    """(bins,): the least value of this type in each bin. NaN, which no value reaches, for missing bins."""
    below = np.roll(bins.upper, 1)
    with np.errstate(over="ignore"):
        lower = below.astype(dtype)
        lower = np.where(lower > below, lower, np.nextafter(lower, np.array(np.inf, dtype)))
    lower[bins.starts[:-1]] = np.nan
    lower[bins.starts[:-1] + 1] = np.where(bins.categorical, 0, -np.inf)
    return lower


@kernel
def _tally(values: Any, length: int, zeros: int, distinct: Any, repeats: Any) -> int:
    """Run-length encode sorted values (NaN last) and `zeros` more zeros. Returns the number of runs."""
    runs = 0
    index = 0
    while True:
        ended = index == length or values[index] != values[index]
        if zeros > 0 and (ended or values[index] >= 0):
            distinct[runs] = 0
            repeats[runs] = zeros
            runs += 1
            zeros = 0
        if ended:
            return runs
        if runs > 0 and distinct[runs - 1] == values[index]:
            repeats[runs - 1] += 1
        else:
            distinct[runs] = values[index]
            repeats[runs] = 1
            runs += 1
        index += 1


@kernel
def _cut_columns(
    values: Any,
    starts: Any,
    full_length: int,
    max_bins: int,
    distinct: Any,
    repeats: Any,
    counts: Any,
    below: Any,
    above: Any,
) -> int:
    """Write the values on either side of each bin's upper edge. Returns the number of bins."""
    distinct, repeats = shift(distinct, 0), shift(repeats, 0)
    used = 0
    for column in range(len(counts)):
        length = starts[column + 1] - starts[column]
        runs = _tally(shift(values, starts[column]), length, full_length - length, distinct, repeats)
        # A very common value can fill only one bin, so it counts for no more than one bin's share of rows.
        share, remaining = 1 << 30, 0
        while True:
            remaining = 0
            for run in range(runs):
                remaining += min(repeats[run], share)
            if remaining // max_bins + 1 >= share:
                break
            share = remaining // max_bins + 1
        # Rare events and steep effects lie in the tails, so a row counts for more the nearer it is to an end.
        reach = remaining // _TAIL_PARTS
        for end in range(2):
            run, distance = end * (runs - 1), _TAIL_ROWS
            while distance < reach:
                count = repeats[run]
                distance += min(count, share)
                if count < share and distance < reach:
                    repeats[run] = min(count * reach // distance, share)
                    remaining += repeats[run] - count
                run += 1 - 2 * end
        first = used
        below[used], above[used] = -np.inf, distinct[0] if runs else np.inf
        used += 1
        free, filled = max_bins, 0
        for run in range(runs - 1):
            filled += min(repeats[run], share)
            if free > 1 and (runs - run <= free or filled * free >= remaining or repeats[run + 1] > share):
                below[used], above[used] = distinct[run], distinct[run + 1]
                used += 1
                free, remaining, filled = free - 1, remaining - filled, 0
        below[used] = above[used] = np.inf
        used += 1
        counts[column] = used - first
    return used


@kernel
def _fill_bytes(piece: Any, first_row: int, coarse: Any, fine: Any, by_row: Any, by_column: Any) -> None:
    """Two comparisons of 16 lanes find each bin: one among every 16th edge, and one within that stretch."""
    rows, features = piece.shape
    width = by_row.shape[1]
    for start in range(0, rows, 128):
        for feature in range(features):
            values = shift(piece, start * features + feature)
            across = shift(by_row, (first_row + start) * width + feature)
            down = shift(by_column, feature * by_column.shape[1] + first_row + start)
            for row in range(min(128, rows - start)):
                value = values[row * features]
                code = 16 * count_reached(coarse, 16 * feature, value)
                code += count_reached(fine, 256 * feature + code, value)
                across[row * width] = code
                down[row] = code


@kernel
def _top_bit(count: int) -> int:
    """The highest bit that the number of one of `count` bins can have."""
    return (float_bits(np.float32(count - 1)) >> 23) - 127


@kernel
def _try_bit(lower: Any, count: int, value: float, code: Any, bit: int) -> Any:
    """A step of binary search: set a bit of the code if the value reaches that bin's lower edge.

    It has no choice between two indices, which LLVM would turn into a branch. Past the last bin it reads the
    missing bin's edge, which no value reaches.
    """
    probe = code | 1 << bit
    return code | np.int64(lower[probe & (probe - count) >> 63] <= value) << bit


@kernel
def _fill_words(piece: Any, first_row: int, starts: Any, lower: Any, by_row: Any, by_column: Any) -> None:
    """Rows are searched side by side, so that no step waits for the one before. `by_column` starts as zeros."""
    rows, features = piece.shape
    width = by_row.shape[1]
    for start in range(0, rows, 128):
        length = min(128, rows - start)
        for feature in range(features):
            edges, count = shift(lower, starts[feature]), starts[feature + 1] - starts[feature]
            values = shift(piece, start * features + feature)
            across = shift(by_row, (first_row + start) * width + feature)
            down = shift(by_column, feature * by_column.shape[1] + first_row + start)
            for bit in range(_top_bit(count), -1, -1):
                for row in range(length):
                    down[row] = _try_bit(edges, count, values[row * features], np.int64(down[row]), bit)
            for row in range(length):
                across[row * width] = down[row]


@kernel
def _fill_entries(values: Any, features: Any, starts: Any, lower: Any, codes: Any) -> None:
    for entry in range(len(codes)):
        start = starts[features[entry]]
        count, code = starts[features[entry] + 1] - start, np.int64(0)
        for bit in range(_top_bit(count), -1, -1):
            code = _try_bit(shift(lower, start), count, values[entry], code, bit)
        codes[entry] = start + code
