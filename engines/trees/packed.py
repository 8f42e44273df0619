"""A faster walk for many rows through deep trees: each tree in turn is packed into 8 bytes a node.

Values and thresholds become uint32 keys that sort as their float32 do. A split that keys cannot decide, such as
one on a set, is packed as a leaf is, and `walk` takes over from there.
"""

from typing import Any

import numpy as np

from ..jit import kernel
from .intrinsics import float_bits, prefetch, shift
from .nodes import CATEGORICAL, LEAF, MISSING_LEFT, ZERO_IS_MISSING

_HIGHEST, _LOWEST, _KEY_OF_ZERO = 2**32 - 1, 0, 2**31
_NEXT_FLOAT = 2.0**-53 + 2.0**-105
"""x + |x| * this is the float64 after x."""
_WALKERS, _STEPS_PER_SWEEP = 128, 5
"""A sweep replaces the walkers that have arrived."""


class PackedWalk:
    """For one dense piece of rows."""

    def __init__(self, piece: np.ndarray) -> None:
        rows, width = piece.shape
        # Missing values are highest in the plain keys. A split that sends them left reads a second set.
        self._second = width if np.isnan(piece.min()) else 0
        self._keys = np.empty((rows, width + self._second), np.uint32)
        _fill_keys(piece, self._keys)
        self._rounded = piece.dtype != np.float32
        self._feature_bits = self._keys.shape[1].bit_length()
        self._scratch = np.empty(3 * _WALKERS, np.uint32)

    def advance(self, nodes: tuple[np.ndarray, ...], reached: np.ndarray) -> bool:
        """Move each row down one tree's (feature, threshold, left, flags). True if all are then at leaves."""
        if len(nodes[0]) >> (32 - self._feature_bits):
            return False
        packed = np.empty(2 * len(nodes[0]), np.uint32)
        undecided = _pack(*nodes, self._second, self._feature_bits, self._rounded, packed)
        _walk_packed(self._keys, packed, self._feature_bits, self._scratch, reached)
        return not undecided


@kernel(forceinline=True, _nrt=False)
def _key(value: Any) -> Any:
    bits = float_bits(value)
    return np.uint32(-np.int64(bits) if bits < 0 else _KEY_OF_ZERO + bits)


@kernel(_nrt=False)
def _fill_keys(piece: np.ndarray, keys: np.ndarray) -> None:
    rows, width = piece.shape
    if keys.shape[1] == width:
        values, plain = shift(piece, 0), shift(keys, 0)
        for place in range(rows * width):
            plain[place] = _key(np.float32(values[place]))
        return
    for row in range(rows):
        values, plain = shift(piece, row * width), shift(keys, 2 * row * width)
        for place in range(width):
            value = np.float32(values[place])
            plain[place] = _key(value) if value == value else np.uint32(_HIGHEST)
            plain[width + place] = _key(value) if value == value else np.uint32(_LOWEST)


@kernel(_nrt=False)
def _pack(
    feature: Any, threshold: Any, left: Any, flags: Any, second: int, bits: int, rounded: bool, packed: Any
) -> int:
    """Returns the number of splits that keys cannot decide. Those and the leaves lead back to themselves."""
    undecided, packed = 0, shift(packed, 0)
    for node in range(len(feature)):
        cut = threshold[node]
        nearest = np.float32(cut)
        # Rounding a value to float32 keeps it on its side only if the threshold is the last to round this way.
        at_edge = (np.float32(cut + abs(cut) * _NEXT_FLOAT) > nearest) | (cut == np.inf)
        decided = (flags[node] & (CATEGORICAL | ZERO_IS_MISSING) == 0) & (at_edge | (not rounded))
        moves = (feature[node] != LEAF) & decided
        undecided += (feature[node] != LEAF) & (not decided)
        key = _key(nearest) - ((nearest > cut) & (not rounded))
        link = left[node] << bits | feature[node] + second * (flags[node] & MISSING_LEFT)
        packed[2 * node] = key if moves else _HIGHEST
        packed[2 * node + 1] = link if moves else node << bits
    return undecided


@kernel(_nrt=False)
def _walk_packed(keys: np.ndarray, packed: Any, bits: int, scratch: Any, reached: Any) -> None:
    rows, width = keys.shape
    nodes, offsets, slots = shift(scratch, 0), shift(scratch, _WALKERS), shift(scratch, 2 * _WALKERS)
    values, packed, reached, mask = shift(keys, 0), shift(packed, 0), shift(reached, 0), (1 << bits) - 1
    row = walking = 0
    while walking or row < rows:
        joining = min(_WALKERS - walking, rows - row)
        for place in range(joining):
            nodes[walking + place], slots[walking + place] = 0, row + place
            offsets[walking + place] = (row + place) * width
            prefetch(values, (row + place + 64) * width)
            prefetch(values, (row + place + 64) * width + 16)
        row, walking = row + joining, walking + joining
        for _ in range(_STEPS_PER_SWEEP):
            for place in range(walking):
                node = shift(packed, 2 * np.int64(nodes[place]))
                link = np.int64(node[1])
                nodes[place] = (link >> bits) + (values[offsets[place] + (link & mask)] > node[0])
        kept = 0
        for place in range(walking):
            index, slot = nodes[place], slots[place]
            reached[slot] = index
            nodes[kept], offsets[kept], slots[kept] = index, offsets[place], slot
            kept += packed[2 * np.int64(index)] != _HIGHEST
        walking = kept
