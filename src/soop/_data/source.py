"""A user's table, opened for reading column by column."""

import contextlib
import functools
import itertools
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from soop._data.limits import check_limit
from soop._data.sparse import SparseTable, from_pandas, tidy_copy
from soop._data.values import EXACT_INTEGERS, Levels, Quantities, Values, read_array, read_series


class Source(NamedTuple):
    n_rows: int
    n_columns: int
    names: list[Any] | None
    read: Callable[[int], Values]
    matrix: NDArray[Any] | None = None  # set if the whole table is one array of numbers
    sparse: SparseTable | None = None


def title_of(names: list[Any] | None, position: int) -> str:
    """How messages refer to a column."""
    return f"column {position}" if names is None else f"column {names[position]!r}"


def open_table(table: Any, argument: str = "X") -> Source:
    """Check a table's shape. No column is read until it is asked for."""
    source = _open_array(table, argument) if isinstance(table, np.ndarray) else _open_other(table, argument)
    shape = (source.n_rows, source.n_columns)
    if source.n_rows == 0:
        raise ValueError(f"{argument} has no rows: 0 sample(s) (shape={shape}) while a minimum of 1 is required.")
    if source.n_columns == 0:
        raise ValueError(f"{argument} has no columns: 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    check_limit("rows", source.n_rows, argument)
    check_limit("columns", source.n_columns, argument)
    return source


def _leaves_out_zeros(dtype: Any) -> bool:
    pandas = sys.modules["pandas"]
    is_sparse = isinstance(dtype, pandas.SparseDtype) and dtype.kind in "biuf"
    return bool(is_sparse and pandas.notna(dtype.fill_value) and dtype.fill_value == 0)


def _is_exact(table: SparseTable) -> bool:
    """Whether integers could have lost no digits in it."""
    return not (np.abs(table.matrix.data) >= EXACT_INTEGERS).any()


def _open_pandas(frame: Any) -> Source:
    names = frame.columns.tolist()
    is_sparse = len(frame) and names and all(map(_leaves_out_zeros, frame.dtypes))

    @functools.cache
    def plain_numbers() -> dict[int, NDArray[Any]]:
        """Fetching a column costs more than copying a short one, so those of one dtype are fetched together."""
        positions_of = defaultdict(list)
        for position, dtype in enumerate(frame.dtypes if len(frame) <= 20_000 and len(names) > 16 else ()):
            if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
                positions_of[dtype].append(position)
        columns = (zip(each, frame.iloc[:, each].to_numpy().T, strict=True) for each in positions_of.values())
        return dict(itertools.chain.from_iterable(columns))

    def read(position: int) -> Values:
        if position in plain_numbers():
            return Quantities("number", plain_numbers()[position])
        # Narwhals takes an integer label for a position and refuses repeated ones, so it is given single columns.
        return read_column(frame.iloc[:, position], title_of(names, position))

    sparse = from_pandas(frame) if is_sparse else None
    return Source(len(frame), len(names), names, read, sparse=sparse if sparse and _is_exact(sparse) else None)


def _open_other(table: Any, argument: str) -> Source:
    if nw.dependencies.is_pandas_dataframe(table):
        return _open_pandas(table)
    if (arrow := sys.modules.get("pyarrow")) and isinstance(table, arrow.Table | arrow.RecordBatch):
        names = table.column_names
        return Source(len(table), len(names), names, lambda j: read_column(table.column(j), title_of(names, j)))
    frame = nw.from_native(table, pass_through=True, allow_series=True)
    if isinstance(frame, nw.DataFrame):
        labels = frame.columns
        return Source(*frame.shape, labels, lambda j: read_series(frame.get_column(labels[j]), title_of(labels, j)))
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{argument} is a lazy frame. Collect it first.")
    if hasattr(table, "tocsr"):
        return _open_sparse(table, argument)
    if isinstance(table, list | tuple) and not (table and isinstance(table[0], dict)):
        return _open_array(_from_lists(table, argument), argument)
    if hasattr(table, "__array__"):
        return _open_array(np.asarray(table), argument)
    found = "a list of dicts" if isinstance(table, list | tuple) else type(table).__name__
    raise TypeError(f"{argument} must be a data frame, a 2-D array or a list of rows, not {found}. Convert it to one.")


def _open_sparse(matrix: Any, argument: str) -> Source:
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError(f"A sparse {argument} must have two dimensions and real numbers, not {matrix!r}. Convert it.")
    check_limit("rows", matrix.shape[0], argument)
    check_limit("columns", matrix.shape[1], argument)
    table = SparseTable(tidy_copy(matrix))
    if matrix.dtype.kind in "iu" and not _is_exact(table):
        raise ValueError(f"The sparse {argument} has integers too large for a float. Pass {argument}.toarray().")
    return Source(table.n_rows, table.n_columns, None, lambda j: Quantities("number", table.columns[j]), sparse=table)


def _from_lists(rows: Any, argument: str) -> NDArray[Any]:
    try:
        if rows and all(isinstance(row, np.ndarray) and row.dtype == rows[0].dtype for row in rows):
            return np.ma.array(rows) if any(map(np.ma.is_masked, rows)) else np.array(rows)
        array = np.array(rows) if len(rows) else np.empty((0, 0))
    except ValueError:
        raise ValueError(
            f"The rows of {argument} differ in length or hold lists. Give each one value a column."
        ) from None
    # NumPy would turn numbers beside text into text, and round large integers beside floats.
    is_exact = array.dtype.kind in "biu" or (
        array.dtype.kind == "f" and not (np.abs(array) >= np.float64(EXACT_INTEGERS)).any()
    )
    return array if is_exact else np.array(rows, dtype=object)


def _open_array(array: NDArray[Any], argument: str) -> Source:
    if array.dtype.names and array.ndim == 1:
        names = list(array.dtype.names)
        return Source(len(array), len(names), names, lambda j: read_column(array[names[j]], title_of(names, j)))
    if array.ndim != 2:
        raise ValueError(
            f"{argument} must have two dimensions, rows and columns, but its shape is {array.shape}. Reshape your "
            "data with reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row."
        )
    is_masked = np.ma.is_masked(array)
    array = array if is_masked else np.asarray(array)
    read = _read_text if array.dtype.kind in "US" and not is_masked else read_array
    matrix = array if array.dtype.kind in "biuf" and not is_masked else None
    return Source(len(array), array.shape[1], None, lambda j: read(array[:, j], title_of(None, j)), matrix)


def _read_text(column: NDArray[Any], title: str) -> Values:
    """An array has one dtype, so NumPy has turned any numbers that stood beside text into text."""
    for dtype in (np.int64, np.float64):
        with contextlib.suppress(ValueError, OverflowError):
            return Quantities("number", column.astype(dtype), text=column)
    return read_array(column, title)


def read_column(column: Any, title: str) -> Values:
    """Read a series, an array or a list as one column."""
    if not isinstance(column, np.ndarray):
        if hasattr(column, "dictionary_encode") and not hasattr(column, "chunks"):
            column = sys.modules["pyarrow"].chunked_array([column])
        series = nw.from_native(column, pass_through=True, allow_series=True)
        if isinstance(series, nw.Series):
            return read_series(series, title)
        column = _from_lists(column, title) if isinstance(column, list | tuple) and column else np.asarray(column)
    if column.ndim != 1:
        raise ValueError(f"{title} should be a 1d array, with one value for each row, but its shape is {column.shape}.")
    return read_array(column, title)


def length_of(values: Values) -> int:
    return len(values.codes if isinstance(values, Levels) else values.values)
