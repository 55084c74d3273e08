"""Bins agree with `searchsorted`, and edges follow values as well as counts."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from soop._data.binning import Bins, bin_columns, make_bins
from soop._data.search import pack_edges
from soop._data.table import Table

LARGEST = np.finfo(float).max


def edges_of(values, max_bins=255, keep_values=False):
    rows = np.arange(len(values), dtype=np.uint32)
    edges = make_bins(Table([np.asarray(values)]), np.zeros(1, np.int64), rows, max_bins, keep_values, 1).edges
    return edges.values[: edges.counts[0]]


def share_a_bin(values, chosen, max_bins):
    """Whether any of the chosen values lies in a bin with any other."""
    bins = np.searchsorted(edges_of(values, max_bins), values)
    return bool(set(bins[chosen]) & set(bins[~chosen]))


def normal(size=10_000):
    return np.random.default_rng(0).normal(size=size)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_bins_agree_with_searchsorted_at_every_number_of_tiers(n_threads):
    rng = np.random.default_rng(0)
    lists = [np.sort(rng.normal(size=size)) for size in (0, 1, 15, 16, 17, 255, 256, 257, 4095, 4096, 65_536)] * 3
    pools = [np.r_[edges, np.nextafter(edges, np.inf), 0] for edges in lists]
    X = np.column_stack([np.r_[-np.inf, np.inf, np.nan, rng.choice(pool, 2500)] for pool in pools])
    rows, columns = rng.permutation(len(X)).astype(np.uint32), np.arange(len(lists), dtype=np.int64)
    bins, found = Bins(pack_edges(lists), np.zeros(len(lists), bool)), np.zeros(X.T.shape, np.uint32)
    bin_columns(Table(X), columns, rows, bins, columns + 100_000, found, n_threads)
    for column, values in enumerate(X[rows].T):
        expected = np.where(np.isnan(values), column + 100_000, np.searchsorted(lists[column], values))
        assert_array_equal(found[column], expected)


@pytest.mark.parametrize(
    "values",
    [
        [1.0, 2.0, 4.0],
        [-np.inf, np.inf],
        [-np.inf, -LARGEST, 0.0, 5e-324, 1e-323, LARGEST, np.inf],
        1 + np.arange(255) * 2.0**-52,
        2**52 + np.arange(100),
    ],
)
def test_few_values_get_a_bin_each(values):
    assert_array_equal(np.searchsorted(edges_of(np.tile(values, 3)), values), np.arange(len(values)))
    assert_array_equal(edges_of(np.tile(values, 3), keep_values=True), values)


def test_edges_lie_midway_and_ignore_gaps():
    assert_array_equal(edges_of([4, np.nan, 1, 2, 2, np.nan]), [1.5, 3])


@pytest.mark.parametrize("values", [[7.0], [np.nan, np.nan], [3, np.nan, 3], [-0.0, 0.0]])
def test_one_value_needs_no_edge(values):
    assert len(edges_of(values)) == 0


@pytest.mark.parametrize("max_bins", [2, 3, 16, 255])
def test_edges_rise_and_never_make_more_than_max_bins(max_bins):
    rng = np.random.default_rng(max_bins)
    for size in (max_bins + 1, max_bins + 20, 5000):
        for values in (
            rng.normal(size=size),
            rng.standard_cauchy(size),
            rng.zipf(1.3, size).astype(float),
            rng.uniform(-1, 1, size) * LARGEST,
            np.arange(size) * 5e-324,
            10 ** rng.uniform(-300, 300, size),
            rng.integers(300, size=size) + rng.normal(0, 1e-9, size),
            np.r_[-np.inf, rng.normal(size=size), np.inf, np.nan],
        ):
            edges = edges_of(values, max_bins)
            assert 0 < len(edges) < max_bins
            assert (edges[1:] > edges[:-1]).all()
            assert np.bincount(np.searchsorted(edges, values[~np.isnan(values)]), minlength=len(edges) + 1).all()


@pytest.mark.parametrize("max_bins", [16, 255])
def test_smooth_column_fills_its_bins_evenly(max_bins):
    counts = np.bincount(np.searchsorted(edges_of(normal(50_000), max_bins), normal(50_000)))
    assert len(counts) >= 0.95 * max_bins
    assert counts.max() < 1.3 * 50_000 / max_bins


@pytest.mark.parametrize("max_bins", [32, 255])
@pytest.mark.parametrize(
    "odd",
    [[-9999.0], [9999.0], [-9999.0] * 40, [-np.inf], [np.inf], 1e6 + np.arange(10.0), [0.1] * 3000],
    ids=["low sentinel", "high sentinel", "repeated sentinel", "-inf", "inf", "far tail", "frequent value"],
)
def test_odd_values_are_not_merged_with_their_neighbours(odd, max_bins):
    values = np.r_[normal(), odd]
    assert not share_a_bin(values, np.arange(len(values)) >= 10_000, max_bins)


def test_rare_value_between_two_clusters_has_its_own_bin():
    values = np.r_[normal(), 500, 1000 + normal()]
    assert not share_a_bin(values, values == 500, 255)


def test_mostly_zero_column_spends_its_bins_on_the_rest():
    assert len(edges_of(np.r_[np.zeros(100_000), 5 + normal(2000)])) > 240
