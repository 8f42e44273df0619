"""A cache of the network's outputs, keyed by a hash of its input planes up to the board's symmetries."""

from typing import NamedTuple

import numpy as np

from ..games.game import Game
from ..jit import kernel
from .tree import Batch, Records

_SCRAMBLE = -7046029254386353131
"""2^64 over the golden ratio. The least of several hashes is skewed, and this spreads it over the slots."""


class Cache(NamedTuple):
    keys: np.ndarray
    """int64 (slots,), a power of two or none at all. 0 is an empty slot."""
    outputs: np.ndarray
    """float32 (slots, moves + 2), turned by the symmetry that gives the least hash."""
    multipliers: np.ndarray
    """int64 (symmetries, words): a hash is their dot product with the planes."""
    output_maps: np.ndarray
    """int16 (symmetries, moves + 2): where each output goes."""
    words: np.ndarray
    """The batch's planes, seen as uint32 (rows, words)."""


def make_cache(game: Game, batch: Batch, most_bytes: int) -> Cache:
    rows, cells, planes = batch.planes.shape
    width = batch.outputs.shape[1]
    slots = (1 << (most_bytes // (4 * width + 8)).bit_length()) // 2
    cell_maps, move_maps = game.symmetries
    multipliers = np.random.default_rng(0).integers(1 << 63, size=(cells, planes // 4)) | 1
    unmoved = np.tile(np.array([width - 2, width - 1], np.int16), (len(move_maps), 1))
    return Cache(
        np.zeros(slots, np.int64),
        np.zeros((slots, width), np.float32),
        multipliers[cell_maps].reshape(len(cell_maps), -1),
        np.hstack([move_maps, unmoved]),
        batch.planes.reshape(rows, -1).view(np.uint32),
    )


@kernel(_nrt=False)
def look_up(cache: Cache, leaves: Records, outputs: np.ndarray, count: int, misses: np.ndarray) -> int:
    """Answer the leaves that the cache knows. List the rows of the others in `misses`, and count them."""
    missed = 0
    for row in range(count):
        leaf = leaves[row]
        if not leaf.needs_value:
            continue
        if len(cache.keys):
            for symmetry in range(len(cache.multipliers)):
                key = 0
                for word in range(cache.words.shape[1]):
                    key += np.int64(cache.words[row, word]) * cache.multipliers[symmetry, word]
                if symmetry == 0 or key < leaf.key:
                    leaf.key, leaf.symmetry = key, symmetry
            slot = (leaf.key * _SCRAMBLE >> 36) & (len(cache.keys) - 1)
            if cache.keys[slot] == leaf.key:
                for output in range(outputs.shape[1]):
                    outputs[row, output] = cache.outputs[slot, cache.output_maps[leaf.symmetry, output]]
                continue
        misses[missed] = row
        missed += 1
    return missed


@kernel(_nrt=False)
def store(cache: Cache, leaves: Records, outputs: np.ndarray, rows: np.ndarray) -> None:
    for index in range(len(rows) if len(cache.keys) else 0):
        row = rows[index]
        leaf = leaves[row]
        slot = (leaf.key * _SCRAMBLE >> 36) & (len(cache.keys) - 1)
        cache.keys[slot] = leaf.key
        for output in range(outputs.shape[1]):
            cache.outputs[slot, cache.output_maps[leaf.symmetry, output]] = outputs[row, output]
