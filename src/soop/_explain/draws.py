"""A forest's distribution of the target. Each tree *draws* the one training target that it kept for a row's leaf."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Table
from soop._model.model import Model
from soop._model.trees import NODES

Floats = NDArray[np.float64]

_CELLS_AT_ONCE = 1 << 21


def _summarise(model: Model, table: Table, summary: Callable[[Floats, Floats], Floats], n_jobs: int | None) -> Floats:
    """`summary` takes the leaves' values and strays, of shape (rows, trees), for some rows at a time."""
    trees, size, parts = model.trees, max(16, _CELLS_AT_ONCE // model.n_trees), []
    for start in range(0, table.n_rows, size):
        leaves = model.leaves(table.take(slice(start, start + size)), n_jobs) + trees.starts[:-1, NODES]
        parts.append(summary(trees.nodes["value"][leaves], trees.facts["gain"][leaves].astype(np.float64)))
    return np.concatenate(parts)


def spread_of(values: Floats, strays: Floats | None, unit: float) -> Floats:
    variances = np.var(values / unit, axis=1, ddof=min(values.shape[1] - 1, 1))
    return unit * np.sqrt(variances if strays is None else variances + np.square(strays).mean(axis=1))


def spreads(model: Model, table: Table, unit: float, n_jobs: int | None) -> Floats:
    """The standard deviation of each row's draws."""
    return _summarise(model, table, lambda values, strays: spread_of(values, strays, unit), n_jobs)


def quantiles(model: Model, table: Table, unit: float, levels: Floats, n_jobs: int | None) -> Floats:
    """The quantiles of each row's draws, of shape (rows, levels)."""
    # A new draw falls below the kth of n with the chance k / (n + 1).
    lower, part = np.divmod(np.clip(levels * (model.n_trees + 1) - 1, 0, model.n_trees - 1), 1)
    ranks = np.minimum([lower, lower + 1], model.n_trees - 1).astype(np.intp)

    def of_draws(values: Floats, strays: Floats) -> Floats:
        below, above = np.sort(values + strays * unit, axis=1).T[ranks]
        return (below + part[:, None] * (above - below)).T

    return _summarise(model, table, of_draws, n_jobs)
