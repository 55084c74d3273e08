"""Sorted edges, laid out so that a value's bin takes one vector comparison for each 16-fold narrowing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._runtime.compiler import inline
from soop._runtime.memory import aligned_zeros
from soop._runtime.simd import LANES, count_true, load


class Edges(NamedTuple):
    """Sorted lists of edges. A value's bin is the number of its list's edges that lie below it.

    Tier 0 of a list is the edges themselves, and each further tier holds every 16th value of the one
    before. All are padded with infinity.
    """

    values: NDArray[np.float64]
    starts: NDArray[np.int64]  # (lists, tiers): where each tier starts in `values`
    n_tiers: NDArray[np.int64]
    counts: NDArray[np.int64]


def pack_edges(lists: Sequence[NDArray[np.float64]]) -> Edges:
    counts = np.array([len(edges) for edges in lists], np.int64)
    n_tiers = np.ones(len(lists), np.int64)
    while (longer := counts >= LANES**n_tiers).any():
        n_tiers += longer
    tiers = np.arange(n_tiers.max(initial=1))
    sizes = (counts[:, None] // LANES ** (tiers + 1) + 1) * LANES * (tiers < n_tiers[:, None])
    starts = (np.cumsum(sizes) - sizes.ravel()).reshape(sizes.shape)
    values = aligned_zeros(int(sizes.sum()), np.float64)
    values[:] = np.inf
    for edges, tier_starts in zip(lists, starts.tolist(), strict=True):
        tier = edges
        for start in tier_starts:
            values[start : start + len(tier)] = tier
            tier = tier[LANES - 1 :: LANES]
    return Edges(values, starts, n_tiers, counts)


@inline
def _narrow(edges: NDArray[np.float64], start: int, position: int, value: float) -> int:
    return LANES * position + count_true(load(edges, start + LANES * position, LANES) < value)


@inline
def find_bins(edges: Edges, which: int, values: NDArray[np.float64], gap_bin: int, out: NDArray[np.integer]) -> None:
    """Write the bin of each value in list `which` to `out`; NaN gets `gap_bin`."""
    starts, n_tiers = edges.starts[which], edges.n_tiers[which]
    if n_tiers == 1:
        first = starts[0]
        for i in range(len(values)):
            out[i] = _narrow(edges.values, first, 0, values[i])
    else:
        first, second = starts[n_tiers - 1], starts[n_tiers - 2]
        for i in range(len(values)):
            out[i] = _narrow(edges.values, second, _narrow(edges.values, first, 0, values[i]), values[i])
    for tier in range(n_tiers - 3, -1, -1):
        start = starts[tier]
        for i in range(len(values)):
            out[i] = _narrow(edges.values, start, out[i], values[i])
    for i in range(len(values)):
        out[i] = gap_bin if np.isnan(values[i]) else out[i]
