"""Parting a node's rows between its children."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._runtime.casts import int64
from soop._runtime.compiler import inline
from soop._runtime.permute import store_chosen
from soop._runtime.simd import LANES, as_bits, first_lanes, load, store


@inline
def partition(array: NDArray[Any], start: int, size: int, sides: NDArray[np.uint16], spare: NDArray[Any]) -> int:
    """Bring first the items whose bit in `sides` is set, keeping the order on each side; return their number.

    `sides` has one word for every 16 items from `start`. Both arrays need `LANES` of padding.
    """
    beyond = load(array, start + size, LANES)
    left, right = start, 0
    for first in range(0, size, LANES):
        items, inside = load(array, start + first, LANES), as_bits(first_lanes(size - first))
        goes_left = int64(sides[first // LANES])
        left = store_chosen(array, left, items, goes_left & inside)
        right = store_chosen(spare, right, items, ~goes_left & inside)
    for first in range(0, right, LANES):
        store(array, left + first, load(spare, first, LANES))
    store(array, start + size, beyond)
    return left - start
