"""From a table, or its file, to a checked model and its report."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from soop._files.names import fold
from soop._files.options import ReadOptions
from soop._files.whole import read_table
from soop._formats.container import FilePath
from soop._jobs.paths import check_outputs
from soop._report.drivers import find_drivers
from soop._report.page import write_report
from soop._workflow.choosing import choose
from soop._workflow.comparison import Comparison, compare
from soop._workflow.description import describe
from soop._workflow.evaluation import put_on_trial
from soop._workflow.folds import held_out_copies
from soop._workflow.problem import Problem, pose

log = logging.getLogger("soop")


def _fit(
    problem: Problem,
    family: str | None,
    parameters: Mapping[str, Any] | None,
    seed: int,
    output: FilePath | None,
    report: FilePath | None,
) -> Any:
    kept, notes = choose(problem, family, parameters or {}, seed)
    model, held_out = kept.model, (kept.predictions, kept.source)
    trial = put_on_trial(model, problem.X, problem.y, problem.weights, held_out)
    trial = trial._replace(positions=problem.places, groups=problem.groups)
    log.info("Finding the columns that matter.")
    drivers = find_drivers(model, trial, held_out_copies(model, problem, seed))
    notes["importances"] = [(driver.name, driver.rise) for driver in drivers.ranked]
    notes["importance_basis"] = f"the {drivers.measure} when each is shuffled among {drivers.rows}"
    model._adopt(model._fitted._replace(notes=notes))
    if output is not None:  # first, so that a report that fails does not cost the model
        model.save(output)
    if report is not None:
        log.info("Writing the report.")
        said = [*notes["cautions"], *describe(model).omissions]
        write_report(model, trial, report, target=notes["target"], notes=said, drivers=drivers)
    return model


def fit_best(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    drop: Sequence[str] = (),
    task: str | None = None,
    model: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    random_state: int = 0,
    report: FilePath | None = None,
) -> Any:
    """Fit a forest and a booster on all the rows, and return the better one, or their blend.

    They are judged by their out-of-bag and held-out predictions; a model without any is cross-validated. The result
    gives intervals or sets, and `describe` tells how it scored. Rows without a target are left out.

    Parameters
    ----------
    X : table
    y, sample_weight, groups : values, or the name of a column of X
        Rows of one group are held out together.
    drop : list of str
        Columns to leave out.
    task : {"classification", "regression"}, optional
        By default categories, two values, or up to ten whole numbers with five rows for each, are classes.
    model : {"tree", "forest", "extra-trees", "bagging", "adaboost", "boosting", "voting", "stacking"}, optional
        Fit just this kind. A vote or a stack is of a forest and a booster.
    parameters : dict, optional
        Each goes to whichever model has it or, named like "forest__max_depth", to just one.
    random_state : int
    report : str or path, optional
        Where to write the model's report, from the predictions that it was judged by.
    """
    check_outputs([report], [])
    return _fit(pose(X, y, sample_weight, groups, drop, task), model, parameters, random_state, None, report)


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
    return _fit(problem, model, parameters, random_state, output, report)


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
