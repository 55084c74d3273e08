"""An ONNX graph under construction."""

import itertools
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from soop._data.schema import Column
from soop._formats.onnx.inputs import Input, codes_by_key, free_name

DOUBLE, INT64 = onnx.TensorProto.DOUBLE, onnx.TensorProto.INT64
ML = "ai.onnx.ml"

Value = str | NDArray[Any] | float
"""The name of a tensor, or a constant."""


def _describe(name: str, dtype: Any, shape: list[Any]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), ["N", *shape])


class Graph:
    """Nodes are written straight into the model, as copying one with millions of splits is slow."""

    def __init__(self, inputs: list[Input]) -> None:
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(ML, 5)]
        self.model = onnx.ModelProto(ir_version=10, opset_import=opsets, producer_name="soop")
        self.inputs, self._graph = inputs, self.model.graph
        self._graph.name = "soop"
        self._graph.input.extend(_describe(each.name, each.type, [1]) for each in inputs)
        self._taken = {each.name for each in inputs}
        self._names = (free_name(f"_{number}", self._taken) for number in itertools.count())
        self._read: dict[tuple[int, Column], str] = {}

    def _name_of(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name := next(self._names)))
        return name

    def add(self, operator: str, *operands: Value, domain: str = "", n_results: int = 1, **attributes: Any) -> str:
        """Add a node, and return its first result. An attribute is an integer, a list of them or a tensor."""
        results = list(itertools.islice(self._names, n_results))
        node = self._graph.node.add(op_type=operator, domain=domain, input=map(self._name_of, operands), output=results)
        for name, value in attributes.items():
            if isinstance(value, list):
                node.attribute.add(name=name, type=onnx.AttributeProto.INTS, ints=value)
            else:
                content = numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
                node.attribute.append(helper.make_attribute(name, content))
        return results[0]

    def add_output(self, name: str, value: str, dtype: Any, shape: list[int]) -> None:
        name = free_name(name, self._taken)
        self._graph.node.add(op_type="Identity", input=[value], output=[name])
        self._graph.output.append(_describe(name, dtype, shape))

    def fill_rows(self, row: NDArray[np.float64]) -> str:
        """The same numbers for every row."""
        return self.add("Expand", row[None], self.add("Shape", self.inputs[0].name))

    def read(self, position: int, column: Column) -> str:
        """An input as `Column.encode` gives it: doubles of shape (rows, 1), or codes of shape (rows,)."""
        if (name := self._read.get((position, column))) is None:
            reader = self._read_codes if column.kind == "category" else self._read_numbers
            name = self._read[position, column] = reader(self.inputs[position], column)
        return name

    def _read_codes(self, given: Input, column: Column) -> str:
        codes = codes_by_key(given, column)
        keys = np.array(list(codes), given.type)
        values = self.add("Reshape", given.name, np.array([-1]))
        if keys.dtype.kind in "iu":  # the encoder has no unsigned keys, and wrapping keeps them distinct
            keys, values = keys.view(np.int64), self.add("Cast", values, to=INT64)
        return self.add(
            "LabelEncoder",
            values,
            domain=ML,
            keys_tensor=keys,
            values_tensor=np.array(list(codes.values())),
            default_tensor=np.array([column.n_codes - 1]),
        )

    def _read_numbers(self, given: Input, column: Column) -> str:
        if column.kind == "empty":
            return self.fill_rows(np.array([np.nan]))
        if given.type == "float64":
            return given.name
        origin, gap = np.array([column.origin % 2**64, given.gaps[0] % 2**64], np.uint64).view(np.int64)
        wrapped = self.add("Cast", given.name, to=INT64)
        exact = self.add("Cast", self.add("Sub", wrapped, origin), to=DOUBLE)
        rounded = self.add("Sub", self.add("Cast", given.name, to=DOUBLE), float(column.origin))
        shifted = self.add("Where", self.add("Less", self.add("Abs", rounded), 2.0**62), exact, rounded)
        return self.add("Where", self.add("Equal", wrapped, gap), np.nan, shifted)
