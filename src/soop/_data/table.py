"""Columns as kernels read them: where they lie, in any layout and common dtype, without a copy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._runtime.compiler import inline, step
from soop._runtime.memory import read_at

_FLOAT64, _FLOAT32, _INT64, _INT32, _UINT8 = range(5)
_TYPE_CODES = {
    np.dtype(np.float64): _FLOAT64,
    np.dtype(np.float32): _FLOAT32,
    np.dtype(np.int64): _INT64,
    np.dtype(np.int32): _INT32,
    np.dtype(np.uint8): _UINT8,
    np.dtype(np.bool_): _UINT8,
}

Layout = NDArray[np.int64]
"""For each column: its address, its stride in bytes and the code of its dtype."""
Rows = NDArray[np.uint32]


def _readable(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype in _TYPE_CODES:
        return array
    return array.astype(np.float32 if array.dtype.itemsize <= 2 else np.float64)


class Table:
    """Numbers, with NaN for gaps, and the codes of categories. It keeps alive the arrays that `layout` points into."""

    def __init__(self, data: NDArray[Any] | list[NDArray[Any]]) -> None:
        """`data` is a matrix or a list of columns."""
        self.columns: Any
        if isinstance(data, list):
            self.columns = [_readable(column) for column in data]
            places = [(column.ctypes.data, column.strides[0], _TYPE_CODES[column.dtype]) for column in self.columns]
            self.layout: Layout = np.array(places, np.int64)
        else:
            matrix = _readable(data)
            self.columns = matrix.T
            self.layout = np.empty((matrix.shape[1], 3), np.int64)
            self.layout[:] = matrix.ctypes.data, matrix.strides[0], _TYPE_CODES[matrix.dtype]
            self.layout[:, 0] += np.arange(matrix.shape[1], dtype=np.int64) * matrix.strides[1]
        self.n_rows, self.n_columns = len(self.columns[0]), len(self.layout)

    def take(self, rows: NDArray[Any] | slice) -> "Table":
        return Table(
            [column[rows] for column in self.columns] if isinstance(self.columns, list) else self.columns.T[rows]
        )

    def take_codes(self, categories: NDArray[np.int64], rows: Rows) -> NDArray[np.int32]:
        """The codes of some categories in `rows`, one category to a line."""
        codes = np.empty((len(categories), len(rows)), np.int32)
        for line, column in zip(codes, categories.tolist(), strict=True):
            self.columns[column].take(rows, out=line, mode="clip")
        return codes

    def __reduce__(self) -> tuple[Any, ...]:
        # Addresses mean nothing in a copy or in another process.
        return Table, (list(self.columns),)


@inline
def _read_as(dtype: Any, location: int, stride: int, rows: Rows, out: NDArray[np.float64]) -> None:
    for i in range(len(rows)):
        out[i] = read_at(location + stride * rows[i], dtype)


@step
def read_values(layout: Layout, column: int, rows: Rows, out: NDArray[np.float64]) -> None:
    """Write a column's values in `rows` to the start of `out`."""
    location, stride, type_code = layout[column, 0], layout[column, 1], layout[column, 2]
    if type_code == _FLOAT64:
        _read_as(np.float64, location, stride, rows, out)
    elif type_code == _FLOAT32:
        _read_as(np.float32, location, stride, rows, out)
    elif type_code == _INT64:
        _read_as(np.int64, location, stride, rows, out)
    elif type_code == _INT32:
        _read_as(np.int32, location, stride, rows, out)
    else:
        _read_as(np.uint8, location, stride, rows, out)
