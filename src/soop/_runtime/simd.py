"""Portable vectors for compiled code: loads, stores, arithmetic and reductions.

Vectors take Python's operators, with a scalar on either side standing for every lane. Comparisons
give masks. Indices are flat offsets into contiguous arrays of any shape.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from soop._runtime.compiler import inline
from soop._runtime.ir import I32, I64, Vector, address, broadcast, call, gather_lanes, instruction, read, shuffle, write

LANES = 16
"""The lanes of most vectors. Arrays that are walked by vectors are padded by this much."""


@instruction
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    vector = Vector(array.dtype, lanes.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pointer = address(context, builder, array, values[0], values[1], vector.lanes)
        return read(builder, pointer, context.get_value_type(vector))

    return vector(array, types.intp, lanes), generate


@instruction
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector, converted to the array's dtype."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        pointer = address(context, builder, array, values[0], values[1], vector.lanes)
        write(builder, pointer, _convert(context, builder, values[2], vector, Vector(array.dtype, vector.lanes)))

    return types.void(array, types.intp, vector), generate


@instruction
def gather(_: Any, array: Any, indices: Any, start: Any, lanes: Any) -> Any:
    """`array[indices[start : start + lanes]]`, by plain loads: gather instructions are often slower."""
    vector = Vector(array.dtype, lanes.literal_value)
    return vector(array, indices, types.intp, lanes), lambda context, builder, _, values: gather_lanes(
        context, builder, (array, indices), values, vector
    )


@instruction
def splat(_: Any, value: Any, lanes: Any) -> Any:
    """A vector with `value` in every lane."""
    vector = Vector(value, lanes.literal_value)
    return vector(value, lanes), lambda context, builder, _, values: broadcast(
        context, builder, values[0], value, vector
    )


@instruction
def ramp(_: Any, first: Any, lanes: Any) -> Any:
    """The int32 lanes `first`, `first + 1` and so on."""
    vector = Vector(types.int32, lanes.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        steps = ir.Constant(context.get_value_type(vector), list(range(vector.lanes)))
        return builder.add(steps, broadcast(context, builder, values[0], types.intp, vector))

    return vector(types.intp, lanes), generate


@instruction
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    vector = next((side for side in (yes, no) if isinstance(side, Vector)), None) or Vector(yes, mask.lanes)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        sides = (broadcast(context, builder, *side, vector) for side in zip(values[1:], (yes, no), strict=True))
        return builder.select(values[0], *sides)

    return vector(mask, yes, no), generate


def _convert(context: Any, builder: Any, value: Any, source: Vector, target: Vector) -> Any:
    wider = target.dtype.bitwidth > source.dtype.bitwidth
    if source.is_float and target.is_float:
        method = builder.fpext if wider else builder.fptrunc
    elif source.is_float:
        method = builder.fptosi
    elif target.is_float:
        method = builder.sitofp if source.dtype.signed else builder.uitofp
    else:
        method = (builder.sext if source.dtype.signed else builder.zext) if wider else builder.trunc
    return method(value, context.get_value_type(target))


def _dtype(example: Any) -> Any:
    return example.instance_type if isinstance(example, types.NumberClass) else getattr(example, "dtype", example)


@instruction
def convert(_: Any, value: Any, like: Any) -> Any:
    """A vector or a number in another dtype: a NumPy type, or that of an array, a vector or a number."""
    result = Vector(_dtype(like), value.lanes) if isinstance(value, Vector) else _dtype(like)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if isinstance(value, Vector):
            return _convert(context, builder, values[0], value, result)
        return context.cast(builder, values[0], value, result)

    return result(value, like), generate


@instruction
def reinterpret(_: Any, value: Any, like: Any) -> Any:
    """The bits of a vector or a number as another dtype."""
    result = _dtype(like)
    if isinstance(value, Vector):
        result = Vector(result, value.lanes * value.dtype.bitwidth // result.bitwidth)
    return result(value, like), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(result)
    )


@instruction
def unzip(_: Any, vector: Any) -> Any:
    """The even lanes and the odd lanes."""
    result = types.UniTuple(Vector(vector.dtype, vector.lanes // 2), 2)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        halves = [shuffle(builder, values[0], values[0], list(range(first, vector.lanes, 2))) for first in (0, 1)]
        return context.make_tuple(builder, result, halves)

    return result(vector), generate


@instruction
def pack(_: Any, items: Any) -> Any:
    """A vector of a tuple's items, which must have one type."""
    vector = Vector(items.dtype, items.count)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        result = ir.Constant(context.get_value_type(vector), ir.Undefined)
        for lane in range(vector.lanes):
            result = builder.insert_element(result, builder.extract_value(values[0], lane), I32(lane))
        return result

    return vector(items), generate


@instruction
def running_sum(_: Any, vector: Any) -> Any:
    """Each integer lane plus all the lanes before it."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        total, zero, distance = values[0], ir.Constant(values[0].type, None), 1
        while distance < vector.lanes:
            lanes = list(range(vector.lanes - distance, 2 * vector.lanes - distance))
            total = builder.add(total, shuffle(builder, zero, total, lanes))
            distance *= 2
        return total

    return vector(vector), generate


@instruction
def spread_last(_: Any, vector: Any) -> Any:
    """The last lane, in every lane."""
    return vector(vector), lambda context, builder, _, values: shuffle(
        builder, values[0], values[0], [vector.lanes - 1] * vector.lanes
    )


@instruction
def first_lane(_: Any, vector: Any) -> Any:
    return vector.dtype(vector), lambda context, builder, _, values: builder.extract_element(values[0], I32(0))


def _reduction(on_floats: str, on_signed: str, on_unsigned: str) -> Any:
    def reduce(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            name = on_floats if vector.is_float else on_signed if vector.dtype.signed else on_unsigned
            element = values[0].type.element
            arguments = [element(0), values[0]] if name == "fadd" else [values[0]]
            result = call(builder, f"llvm.vector.reduce.{name}.{vector.suffix}", element, arguments)
            if vector.is_float:
                result.fastmath.add("reassoc" if name == "fadd" else "nnan")
            return result

        return vector.dtype(vector), generate

    return instruction(reduce)


largest = _reduction("fmax", "smax", "umax")
smallest = _reduction("fmin", "smin", "umin")
lane_sum = _reduction("fadd", "add", "add")


def _mask_query(name: str | None) -> Any:
    def query(_: Any, mask: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            bits = builder.zext(builder.bitcast(values[0], ir.IntType(mask.lanes)), I64)
            if name is None:
                return bits
            return builder.ctpop(bits) if name == "count" else builder.cttz(bits, ir.IntType(1)(0))

        return types.int64(mask), generate

    return instruction(query)


as_bits = _mask_query(None)
count_true = _mask_query("count")
first_true = _mask_query("first")


def _operands(left: Any, right: Any) -> Vector | None:
    """The vector type that an operator works in, if it is applied to vectors."""
    vectors = [side for side in (left, right) if isinstance(side, Vector)]
    return vectors[0] if vectors and vectors[0] == vectors[-1] else None


def _define(operation: Any, emit: Any, gives_mask: bool = False) -> None:
    @infer_global(operation)
    class Template(AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            vector = _operands(*arguments) if len(arguments) == 2 else None
            if vector is None:
                return None
            return (Vector(types.boolean, vector.lanes) if gives_mask else vector)(*arguments)

    def generate(context: Any, builder: Any, call_signature: Any, values: Any) -> Any:
        vector = _operands(*call_signature.args)
        assert vector is not None
        sides = (broadcast(context, builder, *side, vector) for side in zip(values, call_signature.args, strict=True))
        return emit(builder, vector, *sides)

    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector), (Vector, types.Boolean)):
        lower_builtin(operation, *kinds)(generate)


def _arithmetic(on_floats: str, on_integers: str) -> Any:
    return lambda builder, vector, left, right: getattr(builder, on_floats if vector.is_float else on_integers)(
        left, right
    )


def _comparison(symbol: str) -> Any:
    def emit(builder: Any, vector: Vector, left: Any, right: Any) -> Any:
        if vector.is_float:
            return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, left, right)
        return (builder.icmp_signed if vector.dtype.signed else builder.icmp_unsigned)(symbol, left, right)

    return emit


def _choice(symbol: str) -> Any:
    return lambda builder, vector, left, right: builder.select(
        _comparison(symbol)(builder, vector, left, right), left, right
    )


for _name, _on_floats, _on_integers in (
    ("add", "fadd", "add"),
    ("sub", "fsub", "sub"),
    ("mul", "fmul", "mul"),
    ("truediv", "fdiv", ""),
    ("and", "", "and_"),
    ("or", "", "or_"),
    ("xor", "", "xor"),
    ("lshift", "", "shl"),
    ("rshift", "", "lshr"),
):
    for _spelling in (f"__{_name}__", f"__i{_name}__"):
        _define(getattr(operator, _spelling), _arithmetic(_on_floats, _on_integers))
for _name, _symbol in (("eq", "=="), ("ne", "!="), ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")):
    _define(getattr(operator, _name), _comparison(_symbol), gives_mask=True)


def maximum(left: Any, right: Any) -> Any:
    """Lane by lane, the larger value; `right` where `left` is NaN."""
    raise TypeError("maximum can only be called from compiled code")


def minimum(left: Any, right: Any) -> Any:
    """Lane by lane, the smaller value; `right` where `left` is NaN."""
    raise TypeError("minimum can only be called from compiled code")


_define(maximum, _choice(">"))
_define(minimum, _choice("<"))


@inline
def first_lanes(count: int) -> Any:
    """A mask of those of `LANES` lanes that lie below `count`."""
    return ramp(0, LANES) < count
