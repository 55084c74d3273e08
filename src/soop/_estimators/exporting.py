"""An estimator as a recipe for an ONNX graph."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator

from soop._data.source import Source
from soop._estimators.adaboost import AdaBoostClassifier, AdaBoostRegressor
from soop._estimators.bagging import BaggingEnsemble
from soop._estimators.base import Estimator
from soop._estimators.members import codes_of
from soop._estimators.voting import TIE, Voting
from soop._formats.container import FilePath
from soop._formats.onnx.recipe import Recipe, Sum, Vote


def _refusal(title: str, cause: str, remedy: str) -> TypeError:
    return TypeError(
        f"This model cannot be exported to ONNX, because {title} {cause}. Only sums of soop's trees, and votes of "
        f"them, can be. {remedy}"
    )


def _recipe(estimator: Any, names: list[str] | None, columns: NDArray[np.intp], title: str) -> Recipe:
    """The estimator is handed a table of these `columns` of the whole one, under these `names`."""
    while isinstance(estimator, FrozenEstimator):
        estimator = estimator.estimator
    kind = type(estimator).__name__
    if not isinstance(estimator, Estimator):
        raise _refusal(title, f"is a {kind}, which is not a soop estimator", "Replace it with one.")
    if isinstance(estimator, AdaBoostRegressor):
        raise _refusal(title, f"is an {kind}, which takes a median", "Use GradientBoostingRegressor instead.")
    fitted = estimator._fitted
    if fitted.model is None and not isinstance(estimator, Voting | BaggingEnsemble | AdaBoostClassifier):
        raise _refusal(title, f"is a {kind}, which is neither a sum nor a vote", "Use a vote of its members instead.")
    positions = list(fitted.schema.find_columns(Source(0, len(columns), names, None), kind))  # type: ignore[arg-type]
    names, columns = names and [names[position] for position in positions], columns[positions]
    if fitted.model:
        return Sum(fitted.model, fitted.schema, columns)
    is_bagged = isinstance(estimator, BaggingEnsemble)
    subsets = estimator.estimators_features_ if is_bagged else [np.arange(len(columns))] * len(fitted.members)
    members = [
        _recipe(member, names and [names[each] for each in seen], columns[seen], f"its member {estimator._title_of(i)}")
        for i, (member, seen) in enumerate(zip(fitted.members, subsets, strict=True))
    ]
    return _vote(estimator, members)


def _vote(estimator: Any, members: list[Recipe]) -> Vote:
    classes, voters = estimator._fitted.classes, estimator._fitted.members
    places = [] if classes is None else [codes_of(voter.classes_, classes) for voter in voters]
    says, is_hard = np.ones(len(members)), getattr(estimator, "voting", "hard") == "hard"
    mean = Vote(members, says, float(len(members)), places, 0 if classes is None else len(classes), is_hard)
    if isinstance(estimator, AdaBoostClassifier):
        return mean._replace(says=estimator.estimator_weights_, total=1.0, link="double softmax")
    if isinstance(estimator, Voting):
        says = estimator._says()
        return mean._replace(says=says, total=float(says.sum()), tie=0.0 if classes is None else TIE)
    return mean


def export_estimator(estimator: Estimator, path: FilePath) -> None:
    fitted = estimator._fitted
    recipe = _recipe(estimator, fitted.schema.names, np.arange(len(fitted.schema.columns)), "it")
    try:
        from soop._formats.onnx.export import export
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'Export to ONNX needs {error.name}, which is not installed. Run: pip install "soop[onnx]"', name=error.name
        ) from error
    if fitted.several:
        export(path, recipe, fitted.schema, fitted.several.classes, estimator._predict)
    elif fitted.classes is None:
        export(path, recipe, fitted.schema, [], estimator.predict)
    else:
        export(path, recipe, fitted.schema, [fitted.classes], estimator.predict_proba)
