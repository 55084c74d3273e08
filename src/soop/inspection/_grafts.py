"""Asking a model about rows in which some columns are taken from other rows.

A table here is `indexable` or, for a model that is a sum of trees, encoded once as a `Table`.
"""

from collections.abc import Callable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from soop._data.passing import take
from soop._data.sparse import SparseTable, tidy_copy
from soop._data.table import Table
from soop._estimators.base import Floats
from soop._estimators.members import ballots_of
from soop.inspection._subjects import sum_of_trees

Positions = NDArray[np.intp]


def prepare_to_ask(model: Any, X: Any, classes: NDArray[Any] | None) -> tuple[Any, Callable[[Any], Floats]]:
    """X as a table to graft on, and a function from such tables to predictions of shape (rows, outputs)."""
    if sum_of_trees(model):
        trees, table = model._read(X)
        if not isinstance(table, SparseTable):
            table = Table(list(table.columns))  # so that the rows taken from it lie by column, which is faster to read
        return table, lambda part: trees.predict(part, model.n_jobs)
    return X, lambda part: ballots_of(model, part, classes, hasattr(model, "predict_proba"))


def take_rows(table: Any, rows: Positions) -> Any:
    return table.take(rows) if isinstance(table, Table) else take(table, rows)


def _only(is_kept: NDArray[np.bool_], matrix: Any) -> Any:
    """With zeros in the other columns. Multiplying by the mask would leave their gaps, and make gaps of infinities."""
    copy = matrix.tocsr(copy=True)
    copy.data[~is_kept[copy.indices]] = 0
    return copy


def graft(table: Any, columns: list[int], donor: Any, rows: Positions) -> Any:
    """A copy of `table` in which some columns are those of `donor`, a table like it, in these `rows`."""
    if isinstance(table, SparseTable):
        return SparseTable(tidy_copy(graft(table.matrix, columns, donor.matrix, rows)))
    if isinstance(table, Table):
        copy: Any = list(table.columns)
        for column in columns:
            copy[column] = donor.columns[column][rows]
        return Table(copy)
    if hasattr(table, "tocsr"):
        is_taken = np.isin(np.arange(table.shape[1]), columns)
        return _only(~is_taken, table) + _only(is_taken, donor[rows])
    if hasattr(table, "iloc"):
        copy = table.reset_index(drop=True)
        for column in columns:
            copy.isetitem(column, donor.iloc[rows, column].reset_index(drop=True))
        return copy
    if isinstance(table, np.ndarray):
        copy = table.copy()
        for column in columns:
            key = table.dtype.names[column] if table.dtype.names else np.s_[:, column]
            copy[key] = donor[key][rows]
        return copy
    taken = nw.from_native(take(donor, rows, np.array(columns)))
    return nw.from_native(table).with_columns(*taken.iter_columns()).to_native()
