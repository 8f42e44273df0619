import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from sapwood.engines.errors import InputError
from sapwood.engines.schema import Feature, Schema, numbered_features
from sapwood.engines.trees.binning import bin_dense, bin_sparse, find_bins


def expected_codes(matrix, bins):
    edges = np.split(bins.upper, bins.starts[1:-1])
    codes = [
        np.searchsorted(upper[1:], column.astype(float)) + 1
        for upper, column in zip(edges, matrix.T, strict=True)
    ]
    return np.where(np.isnan(matrix.T), 0, codes)


@given(st.data(), st.sampled_from([np.float32, np.float64]), st.sampled_from([2, 5, 255]))
def test_codes_agree_with_the_edges_for_any_floats(data, dtype, max_bins):
    seen, unseen = (data.draw(arrays(dtype, (30, 2))) for _ in range(2))
    schema = Schema(numbered_features(2))
    bins = find_bins(seen, schema, max_bins)
    assert bins.counts.max() <= max_bins + 1
    np.testing.assert_array_equal(find_bins(sparse.csr_matrix(seen), schema, max_bins).upper, bins.upper)
    for matrix in (seen, unseen):
        expected, codes = expected_codes(matrix, bins), bin_dense(matrix, bins)
        np.testing.assert_array_equal(codes.by_column, expected)
        np.testing.assert_array_equal(codes.by_row[:, :2], expected.T)
        thin = sparse.csr_matrix(matrix)
        stored = bin_sparse(thin, bins, schema)
        filled = np.tile(stored.absent, (30, 1))
        filled[thin.tocoo().row, thin.indices] = stored.codes - bins.starts[thin.indices]
        np.testing.assert_array_equal(filled, expected.T)
    if max_bins == 255:
        for column, codes in zip(seen.T, expected_codes(seen, bins), strict=True):
            assert len(set(codes)) == len(np.unique(column))


@pytest.mark.parametrize("max_bins", [255, 1000])
def test_bins_are_even_but_for_finer_tails_and_a_common_value_takes_only_one(max_bins):
    matrix = np.asfortranarray(np.random.default_rng(0).normal(size=(250_000, 2)))
    matrix[25_000:, 1] = 0.5
    bins = find_bins(matrix, Schema(numbered_features(2)), max_bins, threads=2)
    codes = bin_dense(matrix, bins, threads=2).by_column
    np.testing.assert_array_equal(codes, expected_codes(matrix, bins))
    assert codes.itemsize == (1 if max_bins == 255 else 2)
    assert bins.counts.tolist() == [max_bins + 1] * 2
    sizes, tail = np.bincount(codes[0])[1:], max_bins // 10
    assert sizes[tail:-tail] == pytest.approx(np.median(sizes), rel=0.2)
    assert np.median(sizes) < 1.2 * 250_000 / max_bins
    assert max(sizes[0], sizes[-1]) < np.median(sizes) / 10
    assert np.count_nonzero(codes[1] == codes[1, -1]) < 225_000 + 25_000 / max_bins


def test_categories_get_a_bin_each_and_unseen_ones_are_missing():
    matrix = np.array([[0], [2], [-1], [np.nan]])
    bins = find_bins(matrix, Schema((Feature("kind", tuple("abc")),)), max_bins=2)
    assert bin_dense(matrix, bins).by_column.tolist() == [[1, 3, 0, 0]]
    with pytest.raises(InputError, match="'id' has 70,000 categories"):
        find_bins(matrix, Schema((Feature("id", tuple(map(str, range(70_000)))),)))


def test_rows_of_zero_weight_make_no_bins():
    bins = find_bins(
        np.array([[1.0], [2.0], [5.0]]), Schema(numbered_features(1)), weight=np.array([1, 0, 1])
    )
    assert bins.upper[1:].tolist() == [pytest.approx(3), np.inf]
