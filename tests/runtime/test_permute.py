"""The vector operations that have a form for each CPU."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from soop._runtime.compiler import kernel
from soop._runtime.permute import look_up, store_chosen
from soop._runtime.simd import LANES, load, store


@kernel
def store_with_every_mask(items, out, ends):
    for bits in range(len(out)):
        ends[bits] = store_chosen(out[bits], 1, load(items, 0, LANES), bits)


@kernel
def look_up_all(table, indices, out):
    for first in range(0, len(out), LANES):
        store(out, first, look_up(table, indices, first, LANES))


@pytest.mark.parametrize("dtype", [np.uint32, np.float64])
def test_store_chosen_with_every_mask(dtype):
    items = np.random.default_rng(0).uniform(1, 2**32, LANES).astype(dtype)
    out, ends = np.zeros((2**LANES, LANES + 2), dtype), np.zeros(2**LANES, np.int64)
    store_with_every_mask(items, out, ends)
    chosen = np.arange(2**LANES)[:, None] >> np.arange(LANES) & 1 == 1
    assert_array_equal(ends, 1 + chosen.sum(axis=1))
    assert_array_equal(out[:, 1:-1][np.arange(LANES) < ends[:, None] - 1], np.broadcast_to(items, chosen.shape)[chosen])
    assert not out[:, [0, -1]].any()


@pytest.mark.parametrize("size", [32, 33, 256])
def test_look_up(size):
    rng = np.random.default_rng(0)
    table, indices, out = rng.normal(size=size), rng.permutation(np.arange(512) % size).astype(np.uint8), np.zeros(512)
    look_up_all(table, indices, out)
    assert_array_equal(out, table[indices])
