"""Putting a node's rows into buckets, in the order of one column.

Buckets are spread over the node's own range of ranks, so resolution improves with depth and a scan
costs no more than filling them. In small nodes, and throughout an exact tree, no two values share one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Rows
from soop._grow.deep.state import MOST_BUCKETS
from soop._grow.deep.views import View
from soop._grow.ordering import count_smaller
from soop._runtime.casts import int64
from soop._runtime.compiler import inline, step
from soop._runtime.maths import bit_length
from soop._runtime.simd import (
    LANES,
    as_bits,
    convert,
    first_lanes,
    gather,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    splat,
    store,
    where,
)

Keys = NDArray[np.int32]

_SMALL_NODE = 32
_WORTH_SORTING = 192


class Buckets(NamedTuple):
    """Values have keys below `width`, a multiple of `LANES`, and gaps have the key `width`.

    Candidate split `k` sends keys up to `k` left. If there are gaps, candidate `width + k` sends them
    left too. A `width` of 0 means that the column cannot part the rows.
    """

    width: int
    has_gaps: bool


@inline
def _gather_ranks(
    column: NDArray[Any], gap: int, rows: Rows, start: int, size: int, ranks: Keys
) -> tuple[int, int, bool]:
    """Fill `ranks`; return the lowest and highest that are not gaps, and whether any is a gap."""
    lowest, highest, gaps = splat(np.int32(gap), LANES), splat(np.int32(0), LANES), 0
    for first in range(0, size, LANES):
        found = convert(gather(column, rows, start + first, LANES), np.int32)
        store(ranks, first, found)
        inside = first_lanes(size - first)
        lowest = where(inside, minimum(found, lowest), lowest)
        highest = where(inside & (found != gap), maximum(found, highest), highest)
        gaps |= as_bits(inside & (found == gap))
    return int64(smallest(lowest)), int64(largest(highest)), gaps != 0


@step
def _rank_by_sorting(ranks: Keys, size: int, lowest: int, span: int, sorting: NDArray[np.int64], keys: Keys) -> None:
    """Number the distinct ranks in order, by a radix sort."""
    items, spare, starts = sorting[0], sorting[1], sorting[2, :256]
    for i in range(size):
        items[i] = min(ranks[i] - lowest, span + 1) << 32 | i
    for shift in range(32, 32 + bit_length(span + 1), 8):
        starts[:] = 0
        for i in range(size):
            starts[items[i] >> shift & 255] += 1
        total = 0
        for digit in range(256):
            starts[digit], total = total, total + starts[digit]
        for i in range(size):
            digit = items[i] >> shift & 255
            spare[starts[digit]] = items[i]
            starts[digit] += 1
        items, spare = spare, items
    key, previous = 0, 0
    for i in range(size):
        key += items[i] >> 32 != previous
        keys[items[i] & 0xFFFFFFFF], previous = key, items[i] >> 32


@inline
def fill_buckets(
    view: View, n_rows: int, gap: int, exact: bool, sorting: NDArray[np.int64], ranks: Keys, keys: Keys
) -> Buckets:
    """Write the rank and the key of each item of a view, which stands for `n_rows` rows."""
    size = view.size
    lowest, highest, has_gaps = _gather_ranks(view.ranks, gap, view.rows, view.start, size, ranks)
    span = highest - lowest
    if span < 0 or (span == 0 and not has_gaps):
        return Buckets(0, False)
    room = max(4 * n_rows if exact and n_rows > _SMALL_NODE else n_rows, LANES)
    if span >= room and n_rows <= (_WORTH_SORTING if exact else _SMALL_NODE):
        count_smaller(ranks, size, keys)
        last_key = size - 1
    elif span >= room and exact:
        _rank_by_sorting(ranks, size, lowest, span, sorting, keys)
        last_key = size - 1
    else:
        shift = 0 if exact else max(0, bit_length(span) - bit_length(min(room, MOST_BUCKETS) - 1))
        for first in range(0, size, LANES):
            store(keys, first, (load(ranks, first, LANES) - lowest) >> shift)
        last_key = span >> shift
    width = (last_key | (LANES - 1)) + 1
    if has_gaps:
        for first in range(0, size, LANES):
            store(keys, first, where(load(ranks, first, LANES) == gap, width, load(keys, first, LANES)))
    return Buckets(width, has_gaps)
