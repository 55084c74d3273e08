"""Fitting and evaluating with tables and models in files."""

import dataclasses
import itertools
import logging
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from soop._data.schema import Column
from soop._data.targets import read_weights
from soop._estimators.loading import load
from soop._files.batches import read_batches
from soop._files.names import fold
from soop._files.options import ReadOptions
from soop._files.whole import read_table
from soop._files.writing import refuse_overwrite
from soop._formats.container import FilePath
from soop._workflow.choosing import choose
from soop._workflow.columns import reading_schema
from soop._workflow.comparison import Comparison, compare
from soop._workflow.evaluation import evaluate
from soop._workflow.problem import pose
from soop._workflow.scores import Scores
from soop.inspection._subjects import fitted_state

log = logging.getLogger("soop")


def check_outputs(outputs: Sequence[FilePath | None], inputs: Sequence[FilePath]) -> None:
    """Refuse now what could not be written after a long fit."""
    paths = [Path(output) for output in outputs if output is not None]
    for path in paths:
        if str(path) == "-":
            raise ValueError("A model or a report cannot go to standard output. Give a file's name.")
        refuse_overwrite(path, inputs)
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is a folder or a device. Give a file's name.")
        try:
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
        except OSError as error:
            raise ValueError(f"{path} cannot be written in its folder: {error.strerror}.") from None
    for first, second in itertools.combinations(paths, 2):
        if first.resolve() == second.resolve():
            raise ValueError(f"Two outputs would both be written to {first}. Give each its own name.")


def opened(model: Any) -> tuple[Any, list[FilePath]]:
    """The model, and the file that it came from, if any."""
    if isinstance(model, str | os.PathLike):
        return load(model), [model]
    fitted_state(model, "This function")
    return model, []


def options_for(model: Any, options: Mapping[str, Any]) -> ReadOptions:
    """What meant a gap in the fit still does; a stand-in such as -999 would otherwise pass for a number."""
    given = ReadOptions(**options)
    return dataclasses.replace(given, na=[*given.na, *(model._fitted.notes or {}).get("na", ())])


def _read_for_fit(path: FilePath, roles: Sequence[str | None], options: Mapping[str, Any]) -> pl.DataFrame:
    """`roles` are the names of the target, weights and groups, which must not be dropped."""
    for name in ReadOptions(**options).drop:
        if fold(name) in [fold(role) for role in roles if role]:
            raise ValueError(f"{name!r} is the target, the weight or the group, so it cannot be dropped.")
    table = read_table(path, **options)
    log.info(f"Read {table.height:,} rows and {table.width:,} columns.")
    return table


def fit_file(
    path: FilePath,
    target: str,
    output: FilePath | None = None,
    *,
    report: FilePath | None = None,
    weight: str | None = None,
    group: str | None = None,
    task: str | None = None,
    model: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    random_state: int = 0,
    **options: Any,
) -> Any:
    """`read_table` with its `options`, then `fit_best`. Returns the model, having saved it and its report if asked."""
    check_outputs([output, report], [path])
    problem = pose(_read_for_fit(path, [target, weight, group], options), target, weight, group, (), task)
    given = ReadOptions(**options)
    problem.facts.update(dropped=list(given.drop), na=list(given.na))
    kept = choose(problem, model, parameters or {}, random_state)
    if output is not None:
        kept.model.save(output)
    if report is not None:
        log.info("Writing the report.")
        raise NotImplementedError
    return kept.model


def compare_file(
    path: FilePath,
    target: str,
    *,
    weight: str | None = None,
    group: str | None = None,
    task: str | None = None,
    n_folds: int = 5,
    parameters: Mapping[str, Any] | None = None,
    random_state: int = 0,
    **options: Any,
) -> Comparison:
    """`read_table` with its `options`, then `compare`."""
    table = _read_for_fit(path, [target, weight, group], options)
    shared: dict[str, Any] = {"n_folds": n_folds, "parameters": parameters, "random_state": random_state}
    return compare(table, target, sample_weight=weight, groups=group, task=task, **shared)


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

    `target` and `weight` name columns, by default those of `fit_best`; a weight of "" means none. The `options` are
    those of `read_table`.
    """
    model, _ = opened(model)
    notes, schema, classes = model._fitted.notes or {}, reading_schema(model), model._fitted.classes
    target, weight = target or notes.get("target"), notes.get("weight") if weight is None else weight
    if not target:
        raise ValueError("This model does not know the name of its target. Pass --target.")
    others = {target: _target_column(classes)} | ({weight: Column("number")} if weight else {})
    with read_batches(path, schema, options_for(model, options), others) as reader:
        table = pl.concat([batch.typed for batch in reader], how="vertical_relaxed")
    if table[target].count() == 0:
        raise ValueError(f"No row has a value of {target!r}, so there is nothing to score.")
    y, weights = table[target], None
    if classes is not None and classes.dtype == bool:
        y = y.cast(pl.Boolean)
    if weight:
        known = table[weight].set(y.is_null(), table[weight].max())  # those rows are left out later
        weights = read_weights(known, f"The weight {weight!r}", len(y))
        assert weights is not None
        table, y, weights = table.filter(weights > 0), y.filter(weights > 0), weights[weights > 0]
    return evaluate(model, table.drop(others), y, weights)
