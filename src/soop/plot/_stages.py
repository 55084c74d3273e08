"""What an ensemble predicts as it grows, read from one fit. Predictions are numbers, or the codes of classes."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._estimators.adaboost import AdaBoost
from soop._estimators.bagged import Bagged
from soop._estimators.base import Floats
from soop._estimators.boosting import GradientBoosting
from soop._estimators.parameters import integer
from soop._estimators.ranker import refuse_ranker

GROWING = (Bagged, AdaBoost, GradientBoosting)


def classes_of(model: Any) -> NDArray[Any] | None:
    return np.asarray(model.classes_) if hasattr(model, "classes_") else None


def error_of(model: Any, truth: NDArray[Any], predicted: NDArray[Any]) -> float:
    """The error rate or the mean squared error."""
    refuse_ranker(model, "error for each row", "To draw its NDCG, use learning_curve(model) without X and y.")
    return float(np.mean(np.square(predicted - truth) if classes_of(model) is None else predicted != truth))


def stage_name(model: Any) -> str:
    """What the ensemble grows by."""
    return "round" if not isinstance(model, Bagged) else "tree" if model._fitted.model else "member"


def choose_stages(model: Any, wanted: Any, parameter: str) -> list[int]:
    """Distinct sizes in rising order. One that the ensemble never reached, as it may stop early, means all of it."""
    sizes = list(wanted) if np.iterable(wanted) else [wanted]
    if not sizes or not all(map(integer(1).admits, sizes)):
        raise ValueError(f"{parameter} must be whole numbers from 1 up, such as (3, 5, 11), not {wanted!r}.")
    if isinstance(model, Bagged):
        n_stages = model._n_members
    else:
        n_stages = len(model.estimator_weights_) if isinstance(model, AdaBoost) else model.n_estimators_
    return sorted({min(int(size), n_stages) for size in sizes})


def at_stages(stages: Iterator[NDArray[Any]], sizes: list[int]) -> list[NDArray[Any]]:
    """The items with these rising numbers, which count from 1. Later ones are never computed."""
    return [each for size, each in enumerate(itertools.islice(stages, sizes[-1]), 1) if size in sizes]


def staged_verdicts(model: Any, X: Any) -> Iterator[NDArray[Any]]:
    """The predictions of the first member, of the first two, and so on."""
    is_classifier = model._fitted.classes is not None
    if isinstance(model, Bagged):
        stages = (total / size for size, total in enumerate(itertools.accumulate(_ballots(model, X)), 1))
    else:
        stages = model.staged_predict_proba(X) if is_classifier else model.staged_predict(X)
    for stage in stages:
        if not is_classifier and stage.size > len(stage):
            raise ValueError("This model predicts several quantiles, but the picture shows one value. Fit it with one.")
        yield stage.argmax(axis=1) if is_classifier else stage.reshape(-1)


def _ballots(model: Any, X: Any) -> Iterator[Floats]:
    if model._fitted.model is None:
        return model._all_ballots(X)
    trees, table = model._read(X)
    return (trees.part(tree, tree + 1).predict(table, model.n_jobs) for tree in range(trees.n_trees))
