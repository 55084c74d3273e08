"""A hash by which a model knows its training data again without keeping it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Layout, Rows, Table, read_values
from soop._runtime.casts import int64
from soop._runtime.compiler import kernel
from soop._runtime.random import mix

_MOST_CELLS = 2_000_000
_BLOCK = 256


@kernel
def _hash_cells(layout: Layout, rows: Rows, values: NDArray[np.float64]) -> int:
    total = 0
    for first in range(0, len(rows), _BLOCK):
        block = rows[first : first + _BLOCK]
        for column in range(len(layout)):
            read_values(layout, column, block, values)
            for i in range(len(block)):
                # Gaps and zeros each have several bit patterns.
                bits = -1 if np.isnan(values[i]) else int64(np.float64(values[i] + 0.0).view(np.int64))
                total ^= mix(bits, column * len(rows) + first + i)
    return total


def fingerprint(table: Table | None, targets: NDArray[Any], rows: Rows) -> int:
    """Of the targets in `rows` and of the table there; of a large table, evenly spaced rows only."""
    values = np.empty(_BLOCK)
    total = _hash_cells(Table([targets]).layout, rows, values)
    if table is not None:
        spaced = np.ascontiguousarray(rows[:: 1 + len(rows) * table.n_columns // _MOST_CELLS])
        total += _hash_cells(table.layout, spaced, values)
    return int(total) % 2**53
