"""Elementary functions and random numbers against NumPy and plain Python."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from soop._runtime.compiler import kernel
from soop._runtime.maths import bit_length, exp, log, scale_to, small_integers_as_floats
from soop._runtime.random import Stream, uniforms
from soop._runtime.simd import LANES, load, store
from tests.reference import random


@kernel
def exps(powers, out):
    for i in range(len(out)):
        out[i] = exp(powers[i])


@kernel
def logs(values, out):
    for first in range(0, len(out), LANES):
        store(out, first, log(load(values, first, LANES)))


@kernel
def describe_integers(integers, floats, lengths, scales):
    store(floats, 0, small_integers_as_floats(load(integers, 0, LANES)))
    for i in range(LANES):
        lengths[i], scales[i] = bit_length(abs(integers[i])), scale_to(abs(integers[i]) / 8, 30)


def test_exp():
    powers, out = np.r_[0, -np.inf, np.inf, np.linspace(-720, 720, 20_001)], np.empty(20_004)
    exps(powers, out)
    assert_allclose(out, np.exp(powers.clip(-700, 700)), rtol=1e-9)
    assert out[0] == 1


@pytest.mark.parametrize(("dtype", "decades", "tolerance"), [(np.float64, 300, 1e-13), (np.float32, 37, 5e-7)])
def test_log(dtype, decades, tolerance):
    values = np.r_[1, np.logspace(-decades, decades, 1023), np.linspace(0.5, 2, 1024)].astype(dtype)
    out = np.empty_like(values)
    logs(values, out)
    assert_allclose(out, np.log(values.astype(float)), rtol=tolerance)


def test_conversions_lengths_and_scales_of_integers():
    sizes = np.array([1, 2, 3, 255, 256, 2**31, 2**50, 2**51 - 1])
    integers, (floats, lengths, scales) = np.r_[sizes, -sizes], np.empty((3, LANES))
    describe_integers(integers, floats, lengths, scales)
    assert_array_equal(floats, integers)
    assert_array_equal(lengths, [integer.bit_length() for integer in integers.tolist()])
    assert_array_equal(scales, 2.0 ** (33 - lengths))


@pytest.mark.parametrize("seed", [0, 1, 2**63 - 1])
def test_uniforms_are_splitmix64(seed):
    assert random.mix(0, 0) == 0xE220A8397B1DCDAF  # the generator's well-known first output
    assert_array_equal(
        uniforms(seed, Stream.ROWS, 100, 7), random.uniforms(random.mix(random.mix(seed, Stream.ROWS), 7), 100)
    )
