"""Scoring a model on a table in a file."""

from typing import Any

import polars as pl

from soop._data.schema import Column
from soop._data.targets import read_weights
from soop._estimators.base import require_one_target
from soop._estimators.ranker import refuse_ranker
from soop._files.batches import read_batches
from soop._files.cells import as_level_text
from soop._files.names import matches
from soop._files.options import TableFileError
from soop._files.whole import count_without_totals
from soop._formats.container import FilePath
from soop._jobs.paths import opened, options_for
from soop._workflow.columns import reading_schema
from soop._workflow.evaluation import evaluate
from soop._workflow.scores import Scores


def _target_column(classes: Any) -> Column:
    """Labels that are text are matched as levels are, so that 007 stays 007."""
    if classes is None:
        return Column("number")
    if classes.dtype.kind in "mM":
        return Column("date" if classes.dtype.kind == "M" else "duration")
    return Column("category", tuple(classes.tolist()))


def evaluate_file(
    model: Any, path: FilePath, *, target: str | None = None, weight: str | None = None, **options: Any
) -> Scores:
    """`evaluate` a model, or its file, on a table's file, whose columns are read as the model knows them.

    `target` and `weight` name columns, by default those of `fit_best`; a weight of "" means none. The fit's groups
    count if the file has their column. The `options` are those of `read_table`.
    """
    model, _ = opened(model)
    refuse_ranker(model, "evaluation or report")
    require_one_target(model, "evaluate")
    notes, schema, classes = model._fitted.notes or {}, reading_schema(model), model._fitted.classes
    target, weight = target or notes.get("target"), notes.get("weight") if weight is None else weight
    if not target:
        raise ValueError("This model does not know the name of its target. Pass --target.")
    others = {target: _target_column(classes)} | ({weight: Column("number")} if weight else {})
    try:
        with read_batches(path, schema, options_for(model, options), others) as reader:
            batches = list(reader)
    except TableFileError as error:
        if f"no column {notes.get('weight')!r}" not in str(error):
            raise
        raise TableFileError(f"{error} It weighted the rows of the fit. To score without, pass --weight ''.") from None
    cells = pl.concat([batch.cells for batch in batches], how="diagonal")
    n_rows = count_without_totals(cells, reader.decimal, reader.grid.name)
    table = pl.concat([batch.typed for batch in batches], how="vertical_relaxed")[:n_rows]
    places = matches(notes["group"], cells.columns) if notes.get("group") else []
    groups = as_level_text(cells.to_series(places[0]))[:n_rows].fill_null("") if places else None
    if table[target].count() == 0:
        raise ValueError(f"No row has a value of {target!r}, so there is nothing to score.")
    y, weights = table[target], None
    if classes is not None and classes.dtype == bool:
        y = y.cast(pl.Boolean)
    if weight:
        known = table[weight].set(y.is_null(), table[weight].max())  # those rows are left out later
        weights = read_weights(known, f"The weight {weight!r}", len(y))
        assert weights is not None
        groups = None if groups is None else groups.filter(weights > 0)
        table, y, weights = table.filter(weights > 0), y.filter(weights > 0), weights[weights > 0]
    return evaluate(model, table.drop(others), y, weights, groups=groups)
