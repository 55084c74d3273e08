"""The main kinds of model, cross-validated on the same folds."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._estimators.base import Floats
from soop._estimators.parameters import check_argument, integer
from soop._fit.training_set import pick
from soop._workflow.cautions import fit_cautions
from soop._workflow.columns import features_of
from soop._workflow.families import new_models
from soop._workflow.folds import deal, fit_copy_on, other_rows, predict_rows
from soop._workflow.problem import Problem, pose
from soop._workflow.scores import score
from soop.inspection._results import Result

_COMPARED = ("tree", "bagging", "forest", "adaboost", "boosting")
_ROWS_TO_WARM_UP = 100


class Standing(NamedTuple):
    means: dict[str, float]  # of each metric, over the folds
    standard_errors: dict[str, float]
    seconds: float  # to fit and predict one fold


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """`standings` has the baseline, each model, and the vote."""

    task: str
    why: str  # the task is what it is
    n_rows: int
    rows_without_target: int
    n_folds: int
    standings: dict[str, Standing]
    cautions: list[str]

    @property
    def best(self) -> str:
        """By accuracy or RMSE."""
        name, sign = ("rmse", 1) if self.task == "regression" else ("accuracy", -1)
        return min(self.standings, key=lambda model: sign * self.standings[model].means[name])

    def to_dict(self) -> dict[str, Any]:
        standings = {name: standing._asdict() for name, standing in self.standings.items()}
        return vars(self) | {"standings": standings, "best": self.best}

    def _title(self) -> str:
        return f"Means over {self.n_folds} folds of {self.n_rows:,} rows, with standard errors"

    def _columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = {"model": list(self.standings)}
        for metric in self.standings["baseline"].means:
            columns[metric] = [each.means[metric] for each in self.standings.values()]
            columns[f"{metric}_se"] = [each.standard_errors[metric] for each in self.standings.values()]
        return columns | {"seconds": [each.seconds for each in self.standings.values()]}


def _baseline(problem: Problem, rows: NDArray[np.intp]) -> Floats:
    """The mean, or the classes' shares, of the other rows."""
    others = other_rows(problem, rows)
    targets, weights = problem.targets[others], pick(problem.weights, others)
    if problem.classes is None:
        return np.full((len(rows), 1), np.average(targets, weights=weights))
    totals = np.bincount(targets, weights, len(problem.classes))
    return np.tile(totals / totals.sum(), (len(rows), 1))


def _standing(problem: Problem, folds: list[NDArray[np.intp]], predictions: list[Floats], seconds: float) -> Standing:
    values: dict[str, list[float]] = {}
    for rows, own in zip(folds, predictions, strict=True):
        scores = score(problem.targets[rows], own, "", classes=problem.classes, weights=pick(problem.weights, rows))
        for metric in scores.metrics:
            values.setdefault(metric.name, []).append(metric.value)
    # A fold of one class has no AUC.
    whole = {name: np.array(each) for name, each in values.items() if len(each) == len(folds)}
    errors = {name: float(each.std(ddof=1) / np.sqrt(len(each))) for name, each in whole.items()}
    return Standing({name: float(each.mean()) for name, each in whole.items()}, errors, seconds)


def compare(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    drop: Sequence[str] = (),
    task: str | None = None,
    n_folds: int = 5,
    parameters: Mapping[str, Any] | None = None,
    random_state: int = 0,
) -> Comparison:
    """Cross-validate a tree, bagging, a forest, AdaBoost, boosting and their soft vote, all on the same folds.

    The other arguments are those of `fit_best`.
    """
    check_argument("n_folds", n_folds, integer(2))
    problem = pose(X, y, sample_weight, groups, drop, task)
    models = new_models(_COMPARED, problem.classes is not None, parameters or {}, random_state)
    folds, n_rows = deal(problem, n_folds, random_state), len(problem.targets)
    predictions: dict[str, list[Floats]] = {name: [] for name in models}
    seconds = {}
    for name, model in models.items():
        logging.getLogger("soop").info(f"Cross-validating the {name} model on {len(folds)} folds.")
        few = deal(problem, max(n_rows // _ROWS_TO_WARM_UP, 1), 0)[0]
        predict_rows(fit_copy_on(model, problem, few), problem, few)  # so that compiling is not timed
        began = time.perf_counter()
        for rows in folds:
            copy = fit_copy_on(model, problem, other_rows(problem, rows))
            predictions[name].append(predict_rows(copy, problem, rows))
        seconds[name] = (time.perf_counter() - began) / len(folds)
    votes = [np.mean(each, axis=0) for each in zip(*predictions.values(), strict=True)]
    standings = {
        "baseline": _standing(problem, folds, [_baseline(problem, rows) for rows in folds], 0.0),
        **{name: _standing(problem, folds, predictions[name], seconds[name]) for name in models},
        "vote": _standing(problem, folds, votes, sum(seconds.values())),
    }
    cautions, facts = fit_cautions(features_of(problem.X), problem), problem.facts
    task = "regression" if problem.classes is None else "classification"
    return Comparison(task, facts["why"], n_rows, facts["rows_without_target"], len(folds), standings, cautions)
