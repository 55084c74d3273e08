"""Prefetching, atomic access and reads from raw addresses, for compiled code."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike, NDArray

from soop._runtime.ir import I32, address, call, instruction

CACHE_LINE = 64


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two and no two threads share one."""
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    block = np.zeros(size + 2 * CACHE_LINE, np.uint8)
    start = -block.ctypes.data % CACHE_LINE
    return block[start : start + size].view(dtype).reshape(shape)


@instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading the element at a flat index, which may lie outside the array."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        pointer = builder.bitcast(address(context, builder, array, values[0], values[1], span=0), cgutils.voidptr_t)
        for_reading, keep_near, is_data = I32(0), I32(3), I32(1)
        call(builder, "llvm.prefetch.p0", cgutils.ir.VoidType(), [pointer, for_reading, keep_near, is_data])

    return types.void(array, types.intp), generate


@instruction
def read_at(_: Any, location: Any, dtype: Any) -> Any:
    """The value of type `dtype` at a byte address."""
    result = dtype.instance_type

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(builder.inttoptr(values[0], context.get_value_type(result).as_pointer()), align=1)

    return result(types.int64, dtype), generate


@instruction
def atomic_add(_: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add to an int64 element and return its old value."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", address(context, builder, array, *values[:2]), values[2], "acq_rel")

    return types.int64(array, types.intp, types.int64), generate


@instruction
def atomic_load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load_atomic(address(context, builder, array, *values), "acquire", 8)

    return types.int64(array, types.intp), generate
