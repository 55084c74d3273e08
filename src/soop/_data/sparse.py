"""A SciPy sparse matrix as a table. What it leaves out is 0, and a stored NaN is a gap."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.table import ENTRY, SPARSE, Rows, Table

_MOST_CELLS_SPELT_OUT = 250_000_000


class Lines(NamedTuple):
    """Compressed rows or columns. Line k has the sorted `places`, and `values`, from `starts[k]` to `starts[k + 1]`."""

    starts: NDArray[np.int64] = np.zeros(0, np.int64)
    places: NDArray[np.uint32] = np.empty(0, np.uint32)
    values: NDArray[Any] = np.empty(0)


def lines_of(matrix: Any) -> Lines:
    return Lines(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data)


def tidy_copy(matrix: Any) -> Any:
    """As compressed rows of float64, in order, with no repeated entry and no stored zero."""
    from scipy import sparse

    rows = sparse.csr_array(matrix, copy=True)
    rows.check_format()  # kernels trust its indices
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows.astype(np.float64, copy=False)


def from_pandas(frame: Any) -> "SparseTable":
    """Of columns with sparse dtypes. pandas' own `to_coo` fails on booleans beside numbers."""
    from scipy import sparse

    columns = [series.array for _, series in frame.items()]
    values = np.concatenate([column.sp_values for column in columns], dtype=np.float64)
    rows = np.concatenate([column.sp_index.indices for column in columns])
    starts = np.cumsum([0, *(column.npoints for column in columns)])
    return SparseTable(tidy_copy(sparse.csc_array((values, rows, starts), frame.shape)))


class _DenseColumns:
    def __init__(self, table: "SparseTable") -> None:
        self._matrix = table.by_column

    def __getitem__(self, column: int) -> NDArray[np.float64]:
        matrix, values = self._matrix, np.zeros(self._matrix.shape[0])
        entries = slice(matrix.indptr[column], matrix.indptr[column + 1])
        values[matrix.indices[entries]] = matrix.data[entries]
        return values

    def __iter__(self) -> Iterator[NDArray[np.float64]]:
        return map(self.__getitem__, range(self._matrix.shape[1]))


class SparseTable(Table):
    """Any kernel can read it through `layout`. Those whose time would go to the zeros read its entries instead."""

    def __init__(self, matrix: Any) -> None:
        """`matrix` is a `tidy_copy`."""
        self.matrix, (self.n_rows, self.n_columns) = matrix, matrix.shape

    @functools.cached_property
    def by_row(self) -> Lines:
        return lines_of(self.matrix)

    @functools.cached_property
    def by_column(self) -> Any:
        return self.matrix.tocsc()

    @functools.cached_property
    def columns(self) -> Any:
        return _DenseColumns(self)

    @functools.cached_property
    def layout(self) -> NDArray[np.int64]:  # type: ignore[override]
        matrix, entries = self.by_column, np.empty(self.matrix.nnz, ENTRY)
        entries["row"], entries["value"] = matrix.indices, matrix.data
        # Threads may race to make the layout, and each one's addresses must stay good.
        vars(self).setdefault("_entries", []).append(entries)
        addresses = entries.ctypes.data + ENTRY.itemsize * matrix.indptr[:-1].astype(np.int64)
        return np.column_stack([addresses, np.diff(matrix.indptr), np.full(self.n_columns, SPARSE)]).astype(np.int64)

    def take(self, rows: NDArray[Any] | slice) -> "SparseTable":
        return SparseTable(self.matrix[rows])

    def take_columns(self, columns: Sequence[int]) -> "SparseTable":
        return SparseTable(tidy_copy(self.matrix[:, columns]))

    def in_rows(self, rows: Rows) -> "SparseTable":
        """`take`, without a copy if that is all the rows in their order."""
        return self if len(rows) == self.n_rows and (rows[1:] > rows[:-1]).all() else self.take(rows)

    @property
    def is_mostly_zeros(self) -> bool:
        """Whether growing trees from its entries pays. Otherwise it is binned as a dense table is."""
        n_cells = self.n_rows * self.n_columns
        return bool(self.matrix.nnz < n_cells * (0.02 if n_cells < 500_000_000 else 0.2))

    @property
    def can_be_dense(self) -> bool:
        """Whether a number for each cell may be held without the user's asking for it."""
        return bool(self.n_rows * self.n_columns <= _MOST_CELLS_SPELT_OUT)

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseTable, (self.matrix,)
