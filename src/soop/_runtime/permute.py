"""Vector operations whose lane order is known only at run time, with the best form for each CPU."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from soop._runtime.ir import (
    I8,
    I32,
    I64,
    Vector,
    address,
    call,
    cpu_has,
    gather_lanes,
    instruction,
    read,
    shuffle,
    write,
)


def _packing_orders(lanes: int) -> bytearray:
    """For each mask of `lanes` bits, the order of eight 32-bit words that brings the chosen lanes first."""
    words = 8 // lanes
    orders = bytearray()
    for mask in range(1 << lanes):
        chosen = [lane * words + word for lane in range(lanes) if mask >> lane & 1 for word in range(words)]
        orders += bytes(chosen).ljust(8, b"\0")
    return orders


def _pack_by_table(context: Any, builder: Any, piece: Any, kind: Vector, bits: Any) -> Any:
    orders = cgutils.make_bytearray(_packing_orders(kind.lanes))
    table = context.insert_unique_const(builder.module, f"soop.packing_orders.{kind.lanes}", orders)
    entry = builder.gep(table, [I64(0), builder.mul(builder.zext(bits, I64), I64(8))])
    words = ir.VectorType(I32, 8)
    order = builder.zext(read(builder, entry, ir.VectorType(I8, 8)), words)
    return call(builder, "llvm.x86.avx2.permd", words, [builder.bitcast(piece, words), order])


def _pack_natively(context: Any, builder: Any, piece: Any, kind: Vector, bits: Any) -> Any:
    mask = builder.bitcast(bits, ir.VectorType(ir.IntType(1), kind.lanes))
    # Filling with the input, not zeros, avoids a false dependency on AMD's cores.
    return call(builder, f"llvm.experimental.vector.compress.{kind.suffix}", piece.type, [piece, mask, piece])


@instruction
def store_chosen(_: Any, array: Any, index: Any, vector: Any, bits: Any) -> Any:
    """Write side by side the 32- or 64-bit lanes whose bit is set, and return the index after them.

    Up to a whole vector's worth of elements from `index` may be overwritten.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        has_compress = cpu_has(context, "avx512f")
        pack = _pack_by_table if cpu_has(context, "avx2") and not has_compress else _pack_natively
        kind = Vector(vector.dtype, min(vector.lanes, (512 if has_compress else 256) // vector.dtype.bitwidth))
        position = values[1]
        for first in range(0, vector.lanes, kind.lanes):
            piece = shuffle(builder, values[2], values[2], list(range(first, first + kind.lanes)))
            piece_bits = builder.trunc(builder.lshr(values[3], I64(first)), ir.IntType(kind.lanes))
            pointer = address(context, builder, array, values[0], position, kind.lanes)
            write(builder, pointer, pack(context, builder, piece, kind, piece_bits))
            position = builder.add(position, builder.ctpop(builder.zext(piece_bits, I64)))
        return position

    return types.intp(array, types.intp, vector, types.int64), generate


def _look_up_in_registers(builder: Any, table: Any, indices: Any) -> Any:
    """Eight doubles from a table of 32."""
    doubles = ir.VectorType(ir.DoubleType(), 8)
    wide = builder.zext(indices, ir.VectorType(I64, 8))
    quarters = [read(builder, builder.gep(table, [I64(first)]), doubles) for first in range(0, 32, 8)]
    low, high = (
        call(builder, "llvm.x86.avx512.vpermi2var.pd.512", doubles, [quarters[first], wide, quarters[first + 1]])
        for first in (0, 2)
    )
    return builder.select(builder.icmp_unsigned("<", wide, ir.Constant(wide.type, [16] * 8)), low, high)


@instruction
def look_up(_: Any, table: Any, indices: Any, start: Any, lanes: Any) -> Any:
    """`gather` for a table of at least 32 doubles and indices that are bytes; faster where there are just 32."""
    vector = Vector(types.float64, lanes.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if not cpu_has(context, "avx512f"):
            return gather_lanes(context, builder, (table, indices), values, vector)
        result = cgutils.alloca_once(builder, context.get_value_type(vector))
        fields = context.make_array(table)(context, builder, values[0])
        with builder.if_else(builder.icmp_signed("==", fields.nitems, I64(32))) as (is_short, is_long):
            with is_short:
                doubles = builder.bitcast(result, ir.DoubleType().as_pointer())
                first = address(context, builder, indices, values[1], values[2], vector.lanes)
                for lane in range(0, vector.lanes, 8):
                    eight = read(builder, builder.gep(first, [I64(lane)]), ir.VectorType(I8, 8))
                    write(
                        builder, builder.gep(doubles, [I64(lane)]), _look_up_in_registers(builder, fields.data, eight)
                    )
            with is_long:
                builder.store(gather_lanes(context, builder, (table, indices), values, vector), result)
        return builder.load(result)

    return vector(table, indices, types.intp, lanes), generate


@instruction
def from_bits(_: Any, words: Any) -> Any:
    """A mask with a lane for each bit of some integer lanes."""
    mask = Vector(types.boolean, words.lanes * words.dtype.bitwidth)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if cpu_has(context, "avx512bw"):
            return builder.bitcast(values[0], context.get_value_type(mask))
        # Without mask registers, LLVM would take the bits out one at a time.
        octets = builder.bitcast(values[0], ir.VectorType(I8, mask.lanes // 8))
        spread = shuffle(builder, octets, octets, [lane // 8 for lane in range(mask.lanes)])
        bits = ir.Constant(spread.type, [1 << lane % 8 for lane in range(mask.lanes)])
        return builder.icmp_unsigned("==", builder.and_(spread, bits), bits)

    return mask(words), generate
