"""Sorting inside kernels, without numba's own sort, which allocates and takes seconds to compile."""

import numpy as np

from ..trees.intrinsics import float_bits
from .structs import Int64s, routine

INDEX_MASK = 0xFFFFFFFF
_COUNTED_KEYS = 256
_LARGEST = 2**63 - 1


@routine(forceinline=True)
def sort_key(value: float, index: int) -> np.int64:
    """An integer that sorts by the value as a float32 and then by the index, which `INDEX_MASK` gives back."""
    bits = np.int64(float_bits(np.float32(value) + np.float32(0)))
    return (bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | index


@routine
def sort_keys(keys: Int64s, count: int, ordered: Int64s) -> None:
    """Write distinct keys to `ordered`, rising."""
    if count <= _COUNTED_KEYS:
        # Counting smaller keys is quadratic, but it vectorises and never mispredicts.
        for index in range(count):
            key, smaller = keys[index], 0
            for other in range(count):
                smaller += keys[other] < key
            ordered[smaller] = key
        return
    for index in range(count):
        ordered[index] = keys[index]
    gap = count
    while gap > 1:
        gap = max(gap * 5 // 11, 1) | 1
        for index in range(gap, count):
            key, place = ordered[index], index
            while place >= gap and ordered[place - gap] > key:
                ordered[place] = ordered[place - gap]
                place -= gap
            ordered[place] = key


@routine
def _pivot(keys: Int64s, count: int, least: int, most: int) -> int:
    """A number that from `least` to `most` of the distinct keys lie below, found by bisection."""
    low, high = -_LARGEST, _LARGEST
    while True:
        pivot, smaller = (low >> 1) + (high >> 1) + (low & high & 1), 0
        for index in range(count):
            smaller += keys[index] < pivot
        if least <= smaller <= most:
            return pivot
        low, high = (pivot, high) if smaller < least else (low, pivot)


@routine
def keep_ends(keys: Int64s, count: int, wanted: int) -> int:
    """Drop distinct keys that are not among the `wanted` lowest or highest, if that pays. Returns the new count."""
    if count <= max(_COUNTED_KEYS, 4 * wanted):
        return count
    low = _pivot(keys, count, wanted, 2 * wanted)
    high = _pivot(keys, count, count - 2 * wanted, count - wanted)
    kept = 0
    for index in range(count):
        key = keys[kept] = keys[index]
        kept += (key < low) | (key >= high)
    return kept
