"""Columns as kernels read them: where they lie, in any layout and common dtype, without a copy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._runtime.casts import int64
from soop._runtime.compiler import inline, step
from soop._runtime.memory import read_at

_FLOAT64, _FLOAT32, _INT64, _INT32, _UINT8, SPARSE = range(6)
_TYPE_CODES = {
    np.dtype(np.float64): _FLOAT64,
    np.dtype(np.float32): _FLOAT32,
    np.dtype(np.int64): _INT64,
    np.dtype(np.int32): _INT32,
    np.dtype(np.uint8): _UINT8,
    np.dtype(np.bool_): _UINT8,
}

Layout = NDArray[np.int64]
"""For each column: its address, its stride in bytes and the code of its dtype. A sparse column has the address
and the number of its entries instead."""
ENTRY = np.dtype([("row", np.int64), ("value", np.float64)])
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


@inline
def _first_entry_from(row: int, location: int, n_entries: int) -> int:
    first, stop = 0, n_entries
    while first < stop:
        middle = (first + stop) >> 1
        first, stop = (middle + 1, stop) if read_at(location + 16 * middle, np.int64) < row else (first, middle)
    return first


@step
def _read_entries(location: int, n_entries: int, rows: Rows, out: NDArray[np.float64]) -> None:
    last, following = 0, -1  # the rows from `last` on are zero, up to `following`
    value = 0.0
    for i in range(len(rows)):
        if not last <= rows[i] <= following:
            last, entry = int64(rows[i]), _first_entry_from(int64(rows[i]), location, n_entries)
            following = read_at(location + 16 * entry, np.int64) if entry < n_entries else 1 << 62
            value = read_at(location + 16 * entry + 8, np.float64) if entry < n_entries else 0.0
        out[i] = value if rows[i] == following else 0.0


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
    elif type_code == _UINT8:
        _read_as(np.uint8, location, stride, rows, out)
    else:
        _read_entries(location, stride, rows, out)
