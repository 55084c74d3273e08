"""A table on its way to other estimators: outlined, put in order and cut, but never converted."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from soop._data.schema import Column, Schema, text_names
from soop._data.source import Source, open_table
from soop._data.values import Values


def _unread(_: int) -> Values:
    raise TypeError("Only the members read this table.")


def _is_frame(table: Any) -> bool:
    return nw.dependencies.is_pandas_dataframe(table) or nw.dependencies.is_into_dataframe(table)


def indexable(table: Any) -> Any:
    """The same table in a form whose rows can be picked."""
    if hasattr(table, "tocsr"):
        return table if table.format == "csc" else table.tocsr()
    if isinstance(table, list | tuple):
        objects = np.array(table, dtype=object)
        is_numeric = all(isinstance(value, int | float | np.number) for value in objects.flat)
        return np.array(table) if is_numeric else objects
    return np.asarray(table) if hasattr(table, "__array__") and not hasattr(table, "shape") else table


def outline(table: Any) -> Source:
    """The size and names of an `indexable` table. Anything with one item to a row, such as texts, has no columns."""
    shape: Any = getattr(table, "shape", ())
    if hasattr(table, "tocsr") or (len(shape) not in (0, 2) and shape[0]):
        return Source(shape[0], shape[1] if len(shape) == 2 else 0, None, _unread)
    return open_table(table)


def outline_schema(source: Source) -> Schema:
    """A schema that only knows the columns' names and number."""
    return Schema(text_names(source), [Column("number")] * source.n_columns)


def in_fit_order(table: Any, schema: Schema, reader: str) -> Any:
    """The table with just the columns of the fit, in their order."""
    table = indexable(table)
    source = outline(table)
    if not (schema.columns and source.n_columns):
        return table
    positions = list(schema.find_columns(source, reader))
    return table if positions == list(range(source.n_columns)) else take(table, None, np.array(positions))


def take(table: Any, rows: NDArray[Any] | None, columns: NDArray[Any] | None = None) -> Any:
    """Some rows and columns of an `indexable` table; None means all. A frame cannot repeat a column."""
    is_pandas = hasattr(table, "iloc")
    if columns is not None and _is_frame(table):
        distinct = list(dict.fromkeys(columns.tolist()))
        table = table.iloc[:, distinct] if is_pandas else nw.from_native(table)[:, distinct].to_native()
    elif columns is not None:
        table = table[:, columns]
    if rows is None:
        return table
    rows = rows.astype(np.intp, copy=False)
    return (
        table.iloc[rows] if is_pandas else nw.from_native(table)[rows].to_native() if _is_frame(table) else table[rows]
    )


def beside(table: Any, columns: NDArray[np.float64], names: list[str]) -> Any:
    """Some numeric columns followed by the table's own."""
    if _is_frame(table):
        frame = nw.from_native(table)
        frame = frame.rename({name: str(name) for name in frame.columns})  # scikit-learn refuses mixed types
        while not set(names).isdisjoint(frame.columns):
            names = [name + "_" for name in names]
        added = [
            nw.new_series(name, column, backend=frame.implementation)
            for name, column in zip(names, columns.T, strict=True)
        ]
        extended = frame.with_columns(added).to_native()
        return take(extended, None, np.roll(np.arange(len(frame.columns) + len(names)), len(names)))
    if hasattr(table, "tocsr"):
        from scipy import sparse

        return sparse.hstack([columns, table], format="csr")
    if table.dtype.kind not in "biuf":
        table = table.astype(object)  # or else the numbers would become text
    return (np.ma if np.ma.isMaskedArray(table) else np).hstack([columns, table])
