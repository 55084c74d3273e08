"""The rows that a model's trees take to be most like given ones."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from soop._data.source import open_table
from soop._drawing.style import chart, colour, prepare_axes
from soop._estimators.base import Floats
from soop._estimators.parameters import check_argument, integer
from soop._explain.neighbours import find_nearest
from soop.inspection._results import Result
from soop.inspection._subjects import fitted_state, row_position

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 30


@dataclass(frozen=True, repr=False, eq=False)
class Proximity(Result):
    """`indices` and `proximities` have the shape (rows, neighbours), nearest first; in a tie, the earlier one."""

    rows: NDArray[np.int64]  # the positions that were asked about, in X_train or in their own table
    indices: NDArray[np.int64]  # positions in X_train
    proximities: Floats  # the share of the trees in which the two reach one leaf

    def _title(self) -> str:
        return "Nearest training rows, by the share of trees with a common leaf"

    def _columns(self) -> dict[str, Any]:
        rows = np.repeat(self.rows, self.indices.shape[1])
        return {"row": rows, "neighbor": self.indices.ravel(), "proximity": self.proximities.ravel()}

    @chart
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """A bar for each neighbour, of as many of the rows as fit."""
        n_each = min(self.indices.shape[1], _MOST_BARS)
        n_rows = min(len(self.rows), _MOST_BARS // n_each)
        ax = prepare_axes(ax, 6.0, 1.2 + 0.24 * n_rows * (n_each + 0.6))
        heights = np.arange(n_each) + (n_each + 0.6) * np.arange(n_rows)[:, None]
        for number, own in enumerate(heights):
            bars = ax.barh(own, self.proximities[number, :n_each], color=colour(number))
            ax.bar_label(bars, fmt="%.2f", padding=3, size=8)
        names = [
            f"{row} → {index}"
            for row, own in zip(self.rows[:n_rows], self.indices, strict=False)
            for index in own[:n_each]
        ]
        ax.set_yticks(heights.ravel(), names)
        ax.set(xlim=(0, 1.08), xlabel="Share of trees with a common leaf", ylabel="Row → training row")
        ax.yaxis.set_inverted(True)
        return ax


def proximity(model: Any, X_train: Any, rows: Any, n_neighbors: int = 5) -> Proximity:
    """The rows of `X_train` that share a leaf with each of `rows` in the most trees.

    `rows` is a table, or one or more positions in `X_train`. A row given by position is not its own neighbour.
    """
    fitted, name = fitted_state(model, "proximity", takes_several=True), type(model).__name__
    if fitted.model is None:
        raise TypeError(f"proximity needs trees, and this {name} has none of its own. Pass one of its estimators_.")
    check_argument("n_neighbors", n_neighbors, integer(1))
    candidates = fitted.schema.encode(open_table(X_train, "X_train"), name)
    dimensions = len(rows.shape) if hasattr(rows, "shape") else np.array(rows, object).ndim
    if dimensions < 2 and not getattr(getattr(rows, "dtype", None), "names", None):
        given = np.array(rows, object, ndmin=1)
        names = fitted.schema.names or []  # which label the values of X.iloc[i]
        is_one_row = hasattr(rows, "iloc") and any(isinstance(label, str) and label in names for label in rows.index)
        if is_one_row or not (len(given) and all(isinstance(row, int | np.integer) for row in given)):
            raise ValueError("rows must be positions in X_train, or a table. For one row of a frame, use X.iloc[[i]].")
        positions = barred = np.array([row_position(row, candidates.n_rows) for row in given], np.int64)
        queries, n_others = candidates.take(positions), candidates.n_rows - 1
    else:
        queries, n_others = fitted.schema.encode(open_table(rows, "rows"), name), candidates.n_rows
        positions, barred = np.arange(queries.n_rows, dtype=np.int64), np.full(queries.n_rows, -1, np.int64)
    if n_neighbors > n_others:
        raise ValueError(f"n_neighbors is {n_neighbors}, but X_train has only {n_others} rows to choose from.")
    nearest = find_nearest(fitted.model, candidates, queries, barred, n_neighbors, model.n_jobs)
    return Proximity(positions, nearest.rows, nearest.n_shared / fitted.model.n_trees)
