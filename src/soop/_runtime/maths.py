"""Elementary functions made of plain arithmetic, so that they vectorise and give the same bits everywhere."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from soop._runtime.compiler import inline
from soop._runtime.simd import convert, reinterpret

_LN2 = 0.6931471805599453
_MANTISSA_BITS = 52
_EXPONENT_MASK = 0x7FF << _MANTISSA_BITS
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS
_ROUNDER_BITS = 0x4338000000000000


@inline
def bit_length(value: int) -> int:
    return 64 - leading_zeros(np.int64(value))


@inline
def scale_to(value: float, bits: int) -> float:
    """The largest power of two that keeps a positive `value` below 2 ** `bits`."""
    whole_power = reinterpret(reinterpret(max(value, 1e-280), np.int64) & _EXPONENT_MASK, np.float64)
    return float(1 << (bits - 1)) / whole_power


@inline
def small_integers_as_floats(integers: Any) -> Any:
    """Convert int64 lanes below 2 ** 51 in size, which CPUs before AVX-512 otherwise do one by one."""
    return reinterpret(integers + _ROUNDER_BITS, np.float64) - _ROUNDER


@inline
def exp(power: float) -> float:
    """Correct to about nine digits. The power is clipped to ±700."""
    halvings = min(max(power, -700.0), 700.0) * (1 / _LN2)
    rounded = halvings + _ROUNDER
    rest = (halvings - (rounded - _ROUNDER)) * _LN2
    square = rest * rest
    low = (1 + rest) + square * (1 / 2 + rest * (1 / 6))
    high = (1 / 24 + rest * (1 / 120)) + square * (1 / 720 + rest * (1 / 5040) + square * (1 / 40320))
    whole_power = reinterpret((reinterpret(rounded, np.int64) + 1023) << _MANTISSA_BITS, np.float64)
    return (low + square * square * high) * whole_power


@inline
def log(value: Any) -> Any:
    """The logarithm of a positive float or of each lane, correct to about thirteen digits."""
    bits = reinterpret(convert(value, np.float64), np.int64)
    exponent = ((bits - _SQRT_HALF_BITS + (1024 << _MANTISSA_BITS)) >> _MANTISSA_BITS) - 1024
    mantissa = convert(reinterpret(bits - (exponent << _MANTISSA_BITS), np.float64), value)
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    fourth = square * square
    low = (2 + square * (2 / 3)) + fourth * (2 / 5 + square * (2 / 7))
    high = (2 / 9 + square * (2 / 11)) + fourth * (2 / 13 + square * (2 / 15))
    return (low + fourth * fourth * high) * ratio + convert(small_integers_as_floats(exponent), value) * _LN2
