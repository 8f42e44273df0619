"""A faster walk for many rows through deep trees: each tree in turn is packed into 8 bytes a node.

Values and thresholds become uint32 keys that sort as their float32 do. A category's key is the number of its bit in
a set. A split that keys cannot decide is packed as a leaf is, and `walk` takes over from there.
"""

from typing import Any

import numpy as np

from ..jit import kernel
from .intrinsics import float_bits, prefetch, shift
from .nodes import CATEGORICAL, LEAF, MISSING_LEFT, UNSEEN_LEFT, ZERO_IS_MISSING

_HIGHEST, _LOWEST, _KEY_OF_ZERO = 2**32 - 1, 0, 2**31
_NEXT_FLOAT = 2.0**-53 + 2.0**-105
"""x + |x| * this is the float64 after x."""
_MISSING_BIT, _UNSEEN_BIT, _FIRST_CODE_BIT = 0, 1, 32
"""A packed set's bits are 1 for what goes right. Its last word, all ones, stands for every higher code."""
_LENGTH_BITS = 10
"""A split on a set holds the place of its first word, above this many bits for how far on its last is."""
_WALKERS, _STEPS_PER_SWEEP = 128, 5
"""A sweep replaces the walkers that have arrived."""


class PackedWalk:
    """For one dense piece of rows. Any thread may `advance`."""

    def __init__(self, piece: np.ndarray, categorical: np.ndarray) -> None:
        rows, width = piece.shape
        # Missing values are highest in the plain keys. A split that sends them left reads a second run of keys.
        self._second = width if np.isnan(piece.min()) else 0
        self._first_category = width + self._second
        self._category_columns = np.zeros(width, np.int64)
        self._category_columns[categorical] = self._first_category + np.arange(len(categorical))
        self._keys = np.empty((rows, self._first_category + len(categorical)), np.uint32)
        _fill_keys(piece, self._second, categorical, self._keys)
        self._rounded = piece.dtype != np.float32
        self._feature_bits = self._keys.shape[1].bit_length()

    def advance(
        self, nodes: tuple[np.ndarray, ...], sets: tuple[np.ndarray, ...], reached: np.ndarray
    ) -> bool:
        """Move each row down one tree's (feature, threshold, left, flags). True if all are then at leaves."""
        bits = self._feature_bits
        if len(nodes[0]) >> (32 - bits):
            return False
        packed, words = np.empty(2 * len(nodes[0]), np.uint32), np.zeros(1, np.uint32)
        undecided = _pack(*nodes, self._second, bits, self._rounded, packed)
        if undecided:
            decided, words = _pack_sets(*nodes, *sets, self._category_columns, bits, packed)
            undecided -= decided
        scratch = np.empty(7 * _WALKERS, np.uint32)
        _walk_packed(self._keys, packed, words, self._first_category, bits, scratch, reached)
        return not undecided


@kernel(forceinline=True, _nrt=False)
def _key(value: Any) -> Any:
    bits = float_bits(value)
    return np.uint32(-np.int64(bits) if bits < 0 else _KEY_OF_ZERO + bits)


@kernel(_nrt=False)
def _fill_keys(piece: np.ndarray, second: int, categorical: np.ndarray, keys: np.ndarray) -> None:
    rows, width = piece.shape
    if keys.shape[1] == width:
        values, plain = shift(piece, 0), shift(keys, 0)
        for place in range(rows * width):
            plain[place] = _key(np.float32(values[place]))
        return
    for row in range(rows):
        values, plain = shift(piece, row * width), shift(keys, row * keys.shape[1])
        for place in range(width):
            value = np.float32(values[place])
            plain[place] = _key(value) if value == value else np.uint32(_HIGHEST)
        for place in range(second):
            plain[width + place] = plain[place] if values[place] == values[place] else np.uint32(_LOWEST)
        for place in range(len(categorical)):
            code = values[categorical[place]]
            unknown = _UNSEEN_BIT if code < 0 else _MISSING_BIT
            plain[width + second + place] = (
                _FIRST_CODE_BIT + int(min(code, 2.0**31)) if code >= 0 else unknown
            )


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


@kernel
def _pack_sets(
    feature: Any,
    threshold: Any,
    left: Any,
    flags: Any,
    starts: Any,
    members: Any,
    columns: Any,
    bits: int,
    packed: Any,
) -> tuple[int, np.ndarray]:
    """Point each split on a category at its packed set. Returns their number, and the sets' words."""
    nodes, count, used = np.empty(len(feature) + 1, np.uint32), 0, 1
    for node in range(len(feature)):
        nodes[count] = node
        count += (flags[node] & (CATEGORICAL | ZERO_IS_MISSING) == CATEGORICAL) & (columns[feature[node]] > 0)
    for place in range(count):
        bounds = shift(starts, int(threshold[nodes[place]]))
        used += bounds[1] - bounds[0] + 2
    words = np.empty(used, np.uint32)
    words[0], used, decided = 0, 1, 0
    for place in range(count):
        node = nodes[place]
        bounds = shift(starts, int(threshold[node]))
        last, own, stored = bounds[1] - bounds[0] + 1, shift(words, used), shift(members, bounds[0])
        if last >> _LENGTH_BITS or (used + last) >> (32 - _LENGTH_BITS):
            continue
        missing, unseen = flags[node] & MISSING_LEFT == 0, flags[node] & UNSEEN_LEFT == 0
        own[0], own[last] = unseen << _UNSEEN_BIT | missing << _MISSING_BIT, _HIGHEST
        for word in range(1, last):
            own[word] = ~stored[word - 1]
        packed[2 * node] = used << _LENGTH_BITS | last
        packed[2 * node + 1] = left[node] << bits | columns[feature[node]]
        used, decided = used + last + 1, decided + 1
    return decided, words


@kernel(forceinline=True, _nrt=False)
def _step_among_sets(
    values: Any, packed: Any, words: Any, first_category: int, bits: int, walking: int, scratch: Any
) -> None:
    """Both kinds of answer are worked out, as a branch on the kind of split would often be guessed wrong.

    The loops that fetch are kept apart from those that reckon, so that the latter use SIMD.
    """
    nodes, offsets, mask = shift(scratch, 0), shift(scratch, _WALKERS), (1 << bits) - 1
    cuts, links = shift(scratch, 3 * _WALKERS), shift(scratch, 4 * _WALKERS)
    keys, found = shift(scratch, 5 * _WALKERS), shift(scratch, 6 * _WALKERS)
    for place in range(walking):
        node = shift(packed, 2 * np.int64(nodes[place]))
        cut, link = node[0], node[1]
        cuts[place], links[place], keys[place] = cut, link, values[offsets[place] + (np.int64(link) & mask)]
    for place in range(walking):
        cut = np.int64(cuts[place])
        word = (cut >> _LENGTH_BITS) + min(np.int64(keys[place]) >> 5, cut & (1 << _LENGTH_BITS) - 1)
        found[place] = word * (np.int64(links[place]) & mask >= first_category)
    for place in range(walking):
        found[place] = words[found[place]]
    for place in range(walking):
        key, link = np.int64(keys[place]), np.int64(links[place])
        above = (key > np.int64(cuts[place])) & (link & mask < first_category)
        nodes[place] = (link >> bits) + (np.int64(found[place]) >> (key & 31) & 1 | above)


@kernel(_nrt=False)
def _walk_packed(
    keys: np.ndarray, packed: Any, words: Any, first_category: int, bits: int, scratch: Any, reached: Any
) -> None:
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
            if len(words) > 1:
                _step_among_sets(values, packed, shift(words, 0), first_category, bits, walking, nodes)
                continue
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
