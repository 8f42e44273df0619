"""Each piece of hand-written IR against numpy."""

import numpy as np
import pytest

from sapwood.engines.boosting.instructions import add_two, compress_rows, pack_pair, running_sums
from sapwood.engines.boosting.losses import fast_exp
from sapwood.engines.boosting.sorting import INDEX_MASK, keep_ends, sort_key, sort_keys
from sapwood.engines.boosting.structs import Float32s, Int64s, Struct, address_of, call, from_python, routine
from sapwood.engines.jit import kernel
from sapwood.engines.trees.intrinsics import count_reached, cpu_has, mix, shift


class Sample(Struct):
    count: int
    scale: float
    floats: Float32s
    integers: Int64s
    results: Int64s
    then: int


@routine
def sort_sample(sample: Sample, count: int) -> None:
    for index in range(count):
        sample.integers[index] = sort_key(sample.floats[index] * sample.scale, index)
    sort_keys(sample.integers, count, sample.results)
    sample.count = count


@routine
def pass_on(samples: Sample, index: int) -> None:
    call(samples.then, samples[index], samples.count)


@pytest.mark.parametrize("count", [0, 1, 100, 1000])
def test_structs_reach_kernels_that_are_called_by_address_and_keys_sort_stably(count):
    values = np.random.default_rng(0).integers(-20, 20, count).astype(np.float32)
    samples = Sample(2, count=count, then=address_of(sort_sample))
    samples[1].update(
        scale=-0.5, floats=values, integers=np.zeros(count, np.int64), results=np.zeros(count, np.int64)
    )
    from_python(pass_on)(samples.address, 1)
    assert samples[1].count == count
    np.testing.assert_array_equal(samples[1].results & INDEX_MASK, np.argsort(-values, kind="stable"))


@kernel
def keep_ends_of(keys, wanted):
    return keep_ends(shift(keys, 0), len(keys), wanted)


@pytest.mark.parametrize(("count", "wanted"), [(200, 3), (300, 100), (300, 1), (5000, 32)])
@pytest.mark.parametrize("levels", [1, 7, 10**6])
def test_keeping_the_ends_of_keys_loses_none_that_is_wanted(count, wanted, levels):
    values = np.random.default_rng(0).integers(levels, size=count) - levels // 2
    keys = values << 32 | np.arange(count)
    ordered = np.sort(keys)
    kept = np.sort(keys[: keep_ends_of(keys, wanted)])
    assert len(kept) <= max(256, 4 * wanted)
    for end in (slice(wanted), slice(-wanted, None)):
        np.testing.assert_array_equal(kept[end], ordered[end])


@kernel
def use_each(floats, integers):
    running_sums(shift(integers, 0), 3)
    add_two(shift(integers, 24), 5, -7)
    packed = pack_pair(shift(floats, 0), np.float32(4), np.float32(2))
    return packed, count_reached(floats, 2, floats[9]), mix(1234567, 0), mix(1234567, 1)


def test_vector_instructions_and_the_hash():
    floats, integers = np.r_[1.4, -3.3, np.arange(15), np.nan].astype(np.float32), np.arange(26) ** 5 - 99
    expected = np.r_[np.cumsum(integers[:24]), np.add(integers[24:], [5, -7])]
    # SplitMix64's first outputs for this seed.
    assert use_each(floats, integers) == ((-7 << 32) + 6, 8, 6457827717110365317, 3203168211198807973)
    np.testing.assert_array_equal(integers, expected)


def test_the_exponential_is_good_to_single_precision():
    powers = np.linspace(-80, 80, 2001, dtype=np.float32)
    np.testing.assert_allclose([fast_exp(power) for power in powers], np.exp(powers.astype(float)), rtol=2e-7)


@kernel
def compress(rows, column, members, target):
    return compress_rows(
        shift(rows, 0), shift(column, 0), shift(members, 0), shift(target, 0), shift(target, 32)
    )


@pytest.mark.skipif(not cpu_has("avx512f"), reason="needs AVX-512")
def test_compressing_rows_deals_them_to_both_ends():
    random = np.random.default_rng(0)
    rows, column = (
        random.permutation(99)[:16].astype(np.uint32),
        random.integers(256, size=99, dtype=np.uint8),
    )
    inside, target = random.random(256) < 0.5, np.zeros(32, np.uint32)
    count = compress(rows, column, np.packbits(inside, bitorder="little").view(np.uint32), target)
    np.testing.assert_array_equal(target[:count], rows[inside[column[rows]]])
    np.testing.assert_array_equal(target[16 + count :][::-1], rows[~inside[column[rows]]])
