"""What both kinds of importance share: their result, groups of columns, and shuffling them in any table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from soop._data.passing import outline
from soop._data.schema import Schema
from soop._drawing.style import GREY, chart, colour, heading, literal, prepare_axes
from soop._estimators.base import Floats
from soop._estimators.parameters import MAPPING, NONE, SEQUENCE, check_argument, integer
from soop.inspection._grafts import Positions, graft
from soop.inspection._results import Result, column_names
from soop.inspection._subjects import column_position

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Importance(Result):
    """How much worse predictions get when each column is shuffled. Arrays are in the order of `feature_names`."""

    feature_names: list[str]  # the groups, if any, and then the other columns in their order
    importances: Floats  # of shape (columns, trees or repeats)
    measure: str  # such as "rise in Brier score"
    basis: str  # the rows that it was measured on, in words

    @property
    def importances_mean(self) -> Floats:
        """The mean over the trees or repeats."""
        return self.importances.mean(axis=1)

    @property
    def importances_std(self) -> Floats:
        """The standard deviation over the trees or repeats."""
        offsets = self.importances - self.importances[:, :1]  # exactly 0 if they are all the same
        unit = np.abs(offsets).max() or 1.0  # they are squares already, and may not bear another
        return (offsets / unit).std(axis=1) * unit

    @property
    def importances_scaled(self) -> Floats:
        """The mean over the standard deviation, or 0 where that is 0. This is no test of significance."""
        spread = self.importances_std
        return np.divide(self.importances_mean, spread, out=np.zeros(len(spread)), where=spread > 0)

    def _title(self) -> str:
        return f"The {self.measure} when a column is shuffled, {self.basis}"

    def _columns(self) -> dict[str, Any]:
        return {
            "column": self.feature_names,
            "mean": self.importances_mean,
            "std": self.importances_std,
            "scaled": self.importances_scaled,
        }

    def _shown(self) -> dict[str, Any]:
        order = np.argsort(-self.importances_mean, kind="stable")
        return {name: [values[position] for position in order] for name, values in self._columns().items()}

    @chart
    def plot(self, ax: "Axes | None" = None, top: int = 20) -> "Axes":
        """Draw the `top` largest means as bars, with one standard deviation to each side."""
        check_argument("top", top, integer(1))
        names, means, spreads, _ = (values[:top] for values in self._shown().values())
        ax = prepare_axes(ax, height=1.0 + 0.26 * len(names))
        ax.barh(range(len(names)), means, xerr=spreads, color=colour(0), error_kw={"elinewidth": 1})
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.set_yticks(range(len(names)), [literal(name, 30) for name in names])
        cut = f" (top {top} of {len(self.feature_names):,})" if len(names) < len(self.feature_names) else ""
        ax.set(xlabel=f"{heading(self.measure)} when shuffled{cut}", ylim=(len(names) - 0.4, -0.6))
        ax.locator_params(axis="x", nbins=5)
        return ax


class Groups(NamedTuple):
    names: list[str]
    of_column: Positions


def group_columns(groups: Any, schema: Schema, X: Any) -> Groups:
    """The user's groups, followed by one for each column that is in none of them."""
    check_argument("groups", groups, MAPPING, SEQUENCE, NONE)
    known, labels = column_names(schema), set(outline(X).names or ())
    if not known:
        raise ValueError("X has no columns to shuffle. Pass a frame or a 2-D array.")
    names: list[str] = []
    of_column = np.full(len(known), -1, np.intp)
    pairs = groups.items() if MAPPING.admits(groups) else [(None, each) for each in (() if groups is None else groups)]
    for name, keys in pairs:
        if not SEQUENCE.admits(keys) and not isinstance(groups, Mapping):
            raise TypeError(f"groups must hold lists of columns, such as [['a', 'b'], ['c']], but it holds {keys!r}.")
        keys = keys if SEQUENCE.admits(keys) else [keys]
        columns = list(dict.fromkeys(column_position(key, known, labels, "groups") for key in keys))
        if not columns:
            raise ValueError("A group in groups is empty. Give it a column, or drop it.")
        if taken := [known[column] for column in columns if of_column[column] >= 0]:
            raise ValueError(f"The column {taken[0]!r} is in two groups. Ask about them in separate calls.")
        of_column[columns] = len(names)
        names.append(" + ".join(known[column] for column in columns) if name is None else str(name))
    alone = np.flatnonzero(of_column < 0)
    of_column[alone] = len(names) + np.arange(len(alone))
    return Groups(names + [known[column] for column in alone], of_column)


def rises_in(error: Callable[[Any], float], table: Any, n_rows: int, groups: Groups, read: Positions) -> Floats:
    """For each group that holds one of the columns that are `read`, the rise in error when it is shuffled.

    Rows are in a random order, and each borrows from the next. So none keeps its own value, which would hide a rise.
    """
    rises, before, next_rows = np.zeros(len(groups.names)), error(table), np.roll(np.arange(n_rows), -1)
    for group in np.unique(groups.of_column[read]):
        columns = np.flatnonzero(groups.of_column == group).tolist()
        rises[group] = error(graft(table, columns, table, next_rows)) - before
    return rises
