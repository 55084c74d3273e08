"""Hashes by which a model knows its training data again. Each is one sum over all the rows, so none is given away."""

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
def _hash_rows(layout: Layout, rows: Rows, in_order: bool, values: NDArray[np.float64], keys: NDArray[np.int64]) -> int:
    total = 0
    for first in range(0, len(rows), _BLOCK):
        block = rows[first : first + _BLOCK]
        for i in range(len(block)):
            keys[i] = first + i if in_order else 0
        for column in range(len(layout)):
            read_values(layout, column, block, values)
            for i in range(len(block)):
                # Gaps and zeros each have several bit patterns.
                bits = -1 if np.isnan(values[i]) else int64(np.float64(values[i] + 0.0).view(np.int64))
                keys[i] = mix(bits, keys[i])
        for i in range(len(block)):
            total += keys[i]
    return total


def fingerprint(table: Table | None, targets: NDArray[Any], in_order: bool) -> int:
    """Of the targets and the table. Of a large table, evenly spaced rows count or, if order does not, columns."""
    own, rows = Table(targets.reshape(len(targets), -1)), np.arange(len(targets), dtype=np.uint32)
    buffers, total = (np.empty(_BLOCK), np.empty(_BLOCK, np.int64)), 0
    layout = own.layout[:0] if table is None else table.layout
    spacing = 1 + len(rows) * len(layout) // _MOST_CELLS
    if in_order:
        total, rows = _hash_rows(own.layout, rows, True, *buffers), np.ascontiguousarray(rows[::spacing])
    layout = np.vstack([own.layout, layout if in_order else layout[::spacing]])
    return int(total + _hash_rows(layout, rows, in_order, *buffers)) % 2**53
