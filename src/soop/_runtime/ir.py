"""The vector type, and small helpers for writing LLVM instructions."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    """A fixed number of lanes of one dtype, which LLVM maps to whatever registers the CPU has."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = types.unliteral(dtype), lanes
        super().__init__(f"Vector({self.dtype}, {lanes})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.dtype, types.Float)

    @property
    def suffix(self) -> str:
        """How LLVM spells this type in the names of its built-in functions."""
        return f"v{self.lanes}{'f' if self.is_float else 'i'}{self.dtype.bitwidth}"


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`, with constant arguments such as a number of lanes kept visible."""
    return intrinsic(prefer_literal=True)(definition)


def call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    function_type = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), arguments)


def address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, span: int = 1) -> Any:
    """A pointer to `span` elements at a flat index of a contiguous array. A span of 0 is never checked."""
    fields = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck and span:
        for edge in (index, builder.add(index, index.type(span - 1))):
            with builder.if_then(builder.icmp_unsigned(">=", edge, fields.nitems), likely=False):
                context.call_conv.return_user_exc(builder, IndexError, ("vector access is out of bounds",))
    return builder.gep(fields.data, [index])


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(lanes)), lanes))


def broadcast(context: Any, builder: Any, value: Any, value_type: Any, vector: Vector) -> Any:
    """`value` as `vector`: unchanged if it is one, otherwise cast and put in every lane."""
    if isinstance(value_type, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, value_type, vector.dtype), I32(0))
    return shuffle(builder, first, empty, [0] * vector.lanes)


def write(builder: Any, pointer: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=1)


def read(builder: Any, pointer: Any, vector_type: Any) -> Any:
    return builder.load(builder.bitcast(pointer, vector_type.as_pointer()), align=1)


def gather_lanes(context: Any, builder: Any, array_types: tuple[Any, Any], values: Any, vector: Vector) -> Any:
    """`array[indices[start : start + lanes]]`, where `values` are the array, the indices and the start."""
    array, indices = array_types
    first = address(context, builder, indices, values[1], values[2], vector.lanes)
    result = ir.Constant(context.get_value_type(vector), ir.Undefined)
    for lane in range(vector.lanes):
        index = context.cast(builder, builder.load(builder.gep(first, [I32(lane)])), indices.dtype, types.intp)
        element = builder.load(address(context, builder, array, values[0], index))
        result = builder.insert_element(result, element, I32(lane))
    return result


def cpu_has(context: Any, feature: str) -> bool:
    return f"+{feature}" in context.codegen().magic_tuple()[2].split(",")
