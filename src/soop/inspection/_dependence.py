"""Partial dependence: what a model predicts as one or two columns are set to each value of a grid.

Every grid value is that of some row of the table, its *donor*. So it needs no converting, whatever the column's
type, and members of any kind get a table like the one that they were fitted on.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from soop._data.passing import indexable
from soop._data.source import open_table
from soop._data.table import Table
from soop._drawing.style import chart
from soop._estimators.base import Floats
from soop._estimators.parameters import NONE, check_argument, integer
from soop.inspection._dependence_charts import draw_curves, draw_map
from soop.inspection._grafts import Positions, graft, prepare_to_ask, take_rows
from soop.inspection._results import Result, column_names
from soop.inspection._scoring import seed_of, shuffled_rows
from soop.inspection._subjects import (
    Feature,
    column_position,
    fitted_state,
    output_names,
    output_position,
    read_features,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CELLS_AT_ONCE = 1 << 21
_MOST_CURVES = 8


@dataclass(frozen=True, repr=False, eq=False)
class PartialDependence(Result):
    """Arrays have an axis for each column's grid, and a last one for `outputs` if there are several."""

    average: Floats  # the mean over `rows`
    individual: Floats  # each row's own curve, with a first axis for `rows`
    rows: Positions  # those of the table that were averaged over
    outputs: list[Any]  # the classes or quantiles
    _scale: str
    _grids: list[Feature]

    @property
    def columns(self) -> list[str]:
        """The names of the one or two columns."""
        return [grid.name for grid in self._grids]

    @property
    def grid_values(self) -> list[NDArray[Any]]:
        """For each column, its values in order; a gap comes last."""
        return [grid.own_values() for grid in self._grids]

    @property
    def _shape(self) -> tuple[int, ...]:
        return tuple(len(grid.numbers) for grid in self._grids)

    def _labels(self) -> list[str]:
        return [f"{self._scale} of {output}" for output in self.outputs] or [self._scale]

    def _title(self) -> str:
        return f"Partial dependence on {' and '.join(self.columns)}, over {len(self.rows):,} rows"

    def _table(self, cells: Callable[[Feature], Any]) -> dict[str, Any]:
        points = np.indices(self._shape).reshape(len(self._grids), -1)
        table = {grid.name: cells(grid.at(own)) for grid, own in zip(self._grids, points, strict=True)}
        for label, means in zip(self._labels(), self.average.reshape(points.shape[1], -1).T, strict=True):
            table[f"mean {label}" if label in table else label] = means
        return table

    def _columns(self) -> dict[str, Any]:
        return self._table(_frame_column)

    def _shown(self) -> dict[str, Any]:
        return self._table(Feature.texts)

    @chart
    def plot(self, ax: "Axes | None" = None, *, output: Any = None, individual: bool = True) -> "Axes":
        """The mean over thin individual curves; for two columns, a curve for each of a few values, or a heat map.

        `output` is a class or a quantile. By default it is the second of two classes; otherwise all are drawn for
        one column, and the one that varies most for two.
        """
        grids, average = self._grids, self.average.reshape(*self._shape, -1)
        if output is not None:
            chosen = output_position(output, self.outputs)
        elif average.shape[-1] == 1 or (len(self.outputs) == 2 and self._scale == "probability"):
            chosen = average.shape[-1] - 1
        else:
            ranked = np.argsort(-np.ptp(average.reshape(-1, len(self.outputs)), axis=0), kind="stable")
            if len(grids) == 1:
                curves = [(str(self.outputs[each]), average[:, each]) for each in np.sort(ranked[:_MOST_CURVES])]
                return draw_curves(ax, grids[0], curves, self._scale)
            chosen = int(ranked[0])
        average, label = average[..., chosen], self._labels()[chosen]
        if len(grids) == 1:
            thin = np.atleast_3d(self.individual)[:, :, chosen] if individual else None
            return draw_curves(ax, grids[0], [("", average)], label, individual=thin)
        few = [axis for axis in (0, 1) if self._shape[axis] <= _MOST_CURVES]
        if not few:
            return draw_map(ax, grids, average, label)
        axis = max(few, key=lambda each: (grids[each].kind == "category", -self._shape[each], each))
        curves = list(zip(grids[axis].texts(), np.moveaxis(average, axis, 0), strict=True))
        return draw_curves(ax, grids[1 - axis], curves, label, grids[axis].name)


def _frame_column(grid: Feature) -> Any:
    values = grid.own_values()
    if grid.kind != "category":
        return values
    is_mixed = len(set(map(type, grid.levels))) > 1  # which only pandas could hold
    return [str(level) if is_mixed and level is not None else level for level in values]


def _choose_donors(feature: Feature, n_points: int) -> Positions:
    """Rows with the commonest levels, or with evenly spaced quantiles, in order; then one with a gap, if any has."""
    gaps = np.isnan(feature.numbers)
    known = np.flatnonzero(~gaps)
    _, firsts, counts = np.unique(feature.numbers[known], return_index=True, return_counts=True)
    if feature.kind == "category" or len(counts) <= n_points:
        chosen = np.argsort(-counts, kind="stable")[:n_points]
    else:
        # The outer 1% would stretch the axis. Where many rows tie, the spare points go evenly to the other values.
        chosen = np.unique(np.searchsorted(counts.cumsum(), np.linspace(0.01, 0.99, n_points) * len(known)))
        others, n_spare = np.setdiff1d(np.arange(len(counts)), chosen), n_points - len(chosen)
        chosen = np.append(chosen, others[(2 * np.arange(n_spare) + 1) * len(others) // max(2 * n_spare, 1)])
    return np.append(known[firsts[np.sort(chosen)]], np.flatnonzero(gaps)[:1])


def partial_dependence(
    model: Any, X: Any, columns: Any, *, n_points: int = 25, max_rows: int | None = 500, random_state: Any = 0
) -> PartialDependence:
    """The mean prediction, or probabilities, over rows of X as one or two `columns` take each value of a grid.

    Columns are given by name, or by position in the table of the fit. Each grid has up to `n_points` values that
    occur in X, and a gap if any does. A longer table is sampled down to `max_rows`; None keeps every row.
    """
    fitted = fitted_state(model, "partial_dependence")
    keys = list(columns) if np.iterable(columns) and not isinstance(columns, str) else [columns]
    schema, source, name = fitted.schema, open_table(X), type(model).__name__
    positions = [column_position(key, column_names(schema), source.names, "columns") for key in keys]
    if len(positions) not in (1, 2) or len(set(positions)) < len(positions):
        raise ValueError(f"columns must be one column or two different ones, not {columns!r}.")
    check_argument("n_points", n_points, integer(2))
    check_argument("max_rows", max_rows, integer(1), NONE)
    rows = np.sort(shuffled_rows(np.arange(source.n_rows), seed_of(random_state))[:max_rows])

    table, predict = prepare_to_ask(model, indexable(X), fitted.classes)
    places = range(len(schema.columns)) if isinstance(table, Table) else schema.find_columns(source, name)
    features = read_features(schema, source, positions, name)
    donors = [_choose_donors(feature, n_points) for feature in features]
    shape = (len(rows), *map(len, donors))
    n_cases, size, parts = int(np.prod(shape)), max(1, _CELLS_AT_ONCE // source.n_columns), []
    for start in range(0, n_cases, size):
        row, *points = np.unravel_index(np.arange(start, min(start + size, n_cases)), shape)
        cases = take_rows(table, rows[row])
        for position, own, at in zip(positions, donors, points, strict=True):
            cases = graft(cases, [places[position]], table, own[at])
        parts.append(predict(cases))
    n_outputs = parts[0].shape[1]
    individual = np.concatenate(parts).reshape(shape if n_outputs == 1 else (*shape, n_outputs))
    scale = "prediction" if fitted.classes is None else "probability"
    grids = [feature.at(own) for feature, own in zip(features, donors, strict=True)]
    return PartialDependence(individual.mean(axis=0), individual, rows, output_names(model, n_outputs), scale, grids)
