"""Vector operations against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from soop._runtime import simd
from soop._runtime.compiler import kernel
from soop._runtime.permute import from_bits
from soop._runtime.simd import LANES, as_bits, load, store


def bits_of(mask):
    return sum(1 << int(lane) for lane in np.flatnonzero(mask))


@kernel
def common_operations(a, b, order, out, facts):
    x, y = load(a, 1, LANES), load(b, 0, LANES)
    vectors = x + y, 3 - x, x * y, simd.maximum(x, y), simd.minimum(x, 5), simd.where(x < y, x, 9)
    for k in range(6):
        store(out, k * LANES, vectors[k])
    store(out, 6 * LANES, simd.spread_last(x))
    store(out, 7 * LANES, simd.gather(a, order, 2, LANES))
    even, odd = simd.unzip(x)
    store(out, 8 * LANES, even)
    store(out, 8 * LANES + LANES // 2, odd)
    masks = x < y, x <= y, x == y, x != y, x >= y, x > y
    for k in range(6):
        facts[k] = as_bits(masks[k])
    facts[6], facts[7] = simd.count_true(x < y), simd.first_true(x == y)
    facts[8], facts[9], facts[10], facts[11] = simd.largest(y), simd.smallest(y), simd.lane_sum(y), simd.first_lane(y)


@kernel
def integer_operations(a, count, out):
    x = load(a, 0, LANES)
    chosen = simd.where(from_bits(load(a, 0, 1)), simd.splat(np.int32(1), 32), 0)
    vectors = simd.running_sum(x), x << 3, x >> 2, (x & 12) | (x ^ 5), simd.ramp(count, LANES)
    for k in range(5):
        store(out, k * LANES, vectors[k])
    store(out, 5 * LANES, simd.convert(x, np.float64) / 4)
    store(out, 6 * LANES, chosen)
    return as_bits(simd.first_lanes(count))


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float32, np.float64])
def test_arithmetic_comparisons_and_reductions(dtype):
    rng = np.random.default_rng(0)
    for _ in range(50):
        a, b = (rng.integers(-120, 120, size).astype(dtype) for size in (LANES + 1, LANES))
        tied = rng.integers(LANES)
        a[1 + tied] = b[tied]
        if a.dtype.kind == "f":
            a[1 + (tied + 3) % LANES] = np.nan
        x, order = a[1:], rng.integers(len(a), size=LANES + 2).astype(np.uint32)
        out, facts = np.zeros((9, LANES), dtype), np.zeros(12)
        common_operations(a, b, order, out, facts)
        assert_array_equal(out[:6], [x + b, 3 - x, x * b, np.fmax(x, b), np.fmin(x, 5), np.where(x < b, x, 9)])
        assert_array_equal(out[6:], [np.full(LANES, x[-1]), a[order[2:]], np.r_[x[::2], x[1::2]]])
        assert_array_equal(facts[:6], [bits_of(mask) for mask in (x < b, x <= b, x == b, x != b, x >= b, x > b)])
        assert_array_equal(facts[6:], [(x < b).sum(), (x == b).argmax(), b.max(), b.min(), b.sum(dtype=dtype), b[0]])


def test_bits_running_sums_and_conversions():
    for count in range(-1, LANES + 2):
        x, out = np.random.default_rng(count + 1).integers(-(10**6), 10**6, LANES, np.int32), np.zeros((8, LANES))
        assert integer_operations(x, count, out) == bits_of(np.arange(LANES) < count)
        shifted = x.view(np.uint32) >> 2  # a shift to the right never copies the sign
        assert_array_equal(out[:6], [x.cumsum(), x << 3, shifted, (x & 12) | (x ^ 5), count + np.arange(LANES), x / 4])
        assert_array_equal(out[6:].ravel(), x[0] >> np.arange(32) & 1)
