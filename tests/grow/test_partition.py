"""Partitions are stable, and leave the rest of the array alone."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from soop._grow.partition import partition
from soop._runtime.compiler import kernel
from soop._runtime.simd import LANES


@kernel
def run_partition(array, start, size, sides, spare):
    return partition(array, start, size, sides, spare)


@pytest.mark.parametrize("dtype", [np.uint32, np.float64])
@pytest.mark.parametrize("share_left", [0, 0.1, 0.5, 1])
def test_partition(dtype, share_left):
    rng = np.random.default_rng(0)
    for size in [*range(50), 1000]:
        start, bits = size % 5, rng.random((size // LANES + 1) * LANES) < share_left
        array = rng.permutation(start + size + LANES).astype(dtype)
        before, items, after = np.split(array.copy(), [start, start + size])
        sides, left = np.packbits(bits, bitorder="little").view(np.uint16), bits[:size]
        assert run_partition(array, start, size, sides, np.zeros(size + LANES, dtype)) == left.sum()
        assert_array_equal(array, np.r_[before, items[left], items[~left], after])
