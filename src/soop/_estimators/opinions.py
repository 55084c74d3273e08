"""What the members of a stack tell its final model, also about the rows that they were fitted on."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Bunch

from soop._data.passing import take
from soop._data.several import Several
from soop._estimators.bag_options import count_draws
from soop._estimators.bagged import Bagged
from soop._estimators.base import Estimator, Floats
from soop._estimators.members import codes_of, spread_over, verdicts_of
from soop._estimators.panel import Handed, fit_copy

Folds = list[tuple[NDArray[Any], NDArray[Any]]]

_LEAST_SHARE_OUT_OF_BAG = 0.9


def _without_complement(probabilities: Floats) -> Floats:
    return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities


def probabilities_by_target(model: Any, X: Any, several: Several) -> list[Floats]:
    """Some models give just one column for each yes-or-no target."""
    found = model.predict_proba(X)
    if not isinstance(found, list):
        return [np.column_stack([1 - column, column]) for column in found.T]
    parts = zip(several.classes, model.classes_, found, strict=True)
    return [spread_over(classes, Bunch(classes_=seen), part) for classes, seen, part in parts]


def _opinions_of_several(member: Any, X: Any, method: str, several: Several) -> Floats:
    if method == "predict_proba":
        return np.hstack([*map(_without_complement, probabilities_by_target(member, X, several))])
    found = np.asarray(getattr(member, method)(X))
    if method == "predict" and not is_regressor(member):
        found = np.column_stack([*map(codes_of, found.T, several.classes)])
    return found.astype(np.float64)


def opinions_of(member: Any, X: Any, method: str, classes: NDArray[Any] | Several | None) -> Floats:
    """A member's columns of the final model's input."""
    if isinstance(classes, Several):
        return _opinions_of_several(member, X, method, classes)
    if classes is None or method == "predict":
        return verdicts_of(member, X, None if is_regressor(member) else classes).astype(np.float64)[:, None]
    if method == "predict_proba":
        return _without_complement(spread_over(classes, member, member.predict_proba(X)))
    if len(member.classes_) != len(classes):
        raise ValueError("A member that gives scores did not see every class. Lower cv, or merge the rarest classes.")
    scores = np.asarray(member.decision_function(X), np.float64)
    return scores.reshape(len(scores), -1)


def _leaves_rows_out(member: Any, n_rows: int) -> bool:
    return isinstance(member, Bagged) and (
        bool(member.bootstrap) or count_draws(member.max_samples, n_rows, True, "max_samples") < n_rows
    )


def _out_of_bag_opinions(member: Any, method: str, classes: NDArray[Any] | None) -> Floats | None:
    """NaN in rows that were never out of bag, which scikit-learn fills with zeros."""
    name = "oob_prediction_" if classes is None else "oob_decision_function_"
    if method == "decision_function" or not hasattr(member, name):
        return None
    found = np.array(getattr(member, name), np.float64)
    found = found.reshape(len(found), -1)
    missing: Any = np.isnan(found).any(axis=1)
    if not isinstance(member, Estimator) and (zeros := ~found.any(axis=1)).any():
        for drawn in getattr(member, "estimators_samples_", ()):  # a true zero was out of some bag
            zeros &= np.bincount(drawn, minlength=len(found)) > 0
        missing |= zeros
    if missing.mean() > 1 - _LEAST_SHARE_OUT_OF_BAG:
        return None
    if classes is not None:
        found = spread_over(classes, member, found)
        found = found.argmax(axis=1)[:, None] if method == "predict" else _without_complement(found)
    return np.where(missing[:, None], np.nan, found)


def fit_and_ask(
    member: Any,
    method: str,
    handed: Handed,
    y: NDArray[Any],
    X: Any,
    has_groups: bool,
    classes: NDArray[Any] | Several | None,
    folds: Folds,
    may_use_bags: bool,
) -> tuple[Any, Floats]:
    """The member fitted on all rows, and its opinions of them from fits that left them out."""
    if isinstance(member, FrozenEstimator):
        return member, opinions_of(member, X, method, classes)
    weights = handed.routed.get("sample_weight", handed.weights)
    n_rows = len(y) if weights is None else int(np.count_nonzero(weights))
    keeps_groups = isinstance(member, Estimator) and handed.routed.get("groups", handed.groups) is not None
    may_use_bags &= keeps_groups or not has_groups
    if may_use_bags and _leaves_rows_out(member, n_rows) and not member.oob_score:
        member = clone(member).set_params(oob_score=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* no out-of-bag prediction")
        fitted = fit_copy(member, X, y, handed)
        if may_use_bags and not isinstance(classes, Several):
            opinions = _out_of_bag_opinions(fitted, method, None if is_regressor(member) else classes)
            if opinions is not None:
                return fitted, opinions
        parts = []
        for train, test in folds:
            copy = fit_copy(member, take(X, train), y[train], handed.on_rows(len(y), train))
            parts.append(opinions_of(copy, take(X, test), method, classes))
    opinions = np.full((len(y), parts[0].shape[1]), np.nan)
    opinions[np.concatenate([test for _, test in folds])] = np.concatenate(parts)
    return fitted, opinions
