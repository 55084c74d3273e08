"""Stacking: a final model that learns from predictions which members made for rows they did not train on."""

import numbers
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metaestimators import available_if

from soop._data.passing import beside, indexable, outline, outline_schema, take
from soop._data.targets import Codes
from soop._estimators.bag_options import count_draws
from soop._estimators.bagged import Bagged
from soop._estimators.base import Classifier, Estimator, Fitted, Floats, Given, Regressor
from soop._estimators.blend import LinearBlend, LogisticBlend
from soop._estimators.members import (
    adopt_input_tags,
    check_kind,
    check_loaded_members,
    spread_over,
    unfrozen,
    verdicts_of,
)
from soop._estimators.panel import N_JOBS, Panel, fit_copy, name_columns
from soop._estimators.parameters import with_parameters
from soop._fit.stopping import deal_folds
from soop._fit.training_set import pick
from soop._fit.units import find_units
from soop._formats.checks import require

Folds = list[tuple[NDArray[Any], NDArray[Any]]]

_METHODS = ("predict_proba", "decision_function", "predict")
_LEAST_SHARE_OUT_OF_BAG = 0.9


def _without_complement(probabilities: Floats) -> Floats:
    return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities


def _opinions(member: Any, X: Any, method: str, classes: NDArray[Any] | None) -> Floats:
    """A member's columns of the final model's input."""
    if classes is None or method == "predict":
        return verdicts_of(member, X, classes).astype(np.float64)[:, None]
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


def _fit_and_ask(
    member: Any,
    method: str,
    X: Any,
    y: NDArray[Any],
    weights: Floats | None,
    groups: Codes | None,
    classes: NDArray[Any] | None,
    folds: Folds,
    may_use_bags: bool,
) -> tuple[Any, Floats]:
    """The member fitted on all rows, and its opinions of them from fits that left them out."""
    if isinstance(member, FrozenEstimator):
        return member, _opinions(member, X, method, classes)
    n_rows = len(y) if weights is None else int(np.count_nonzero(weights))
    may_use_bags &= groups is None or isinstance(member, Estimator)  # others' bags would part the groups
    if may_use_bags and _leaves_rows_out(member, n_rows) and not member.oob_score:
        member = clone(member).set_params(oob_score=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* no out-of-bag prediction")
        fitted = fit_copy(member, X, y, weights, groups)
        if may_use_bags and (opinions := _out_of_bag_opinions(fitted, method, classes)) is not None:
            return fitted, opinions
        parts = []
        for train, test in folds:
            copy = fit_copy(member, take(X, train), y[train], pick(weights, train), pick(groups, train))
            parts.append(_opinions(copy, take(X, test), method, classes))
    opinions = np.full((len(y), parts[0].shape[1]), np.nan)
    opinions[np.concatenate([test for _, test in folds])] = np.concatenate(parts)
    return fitted, opinions


class Stacking(Panel):
    _attribute_names = ("_names", "_widths", "_passes_through", "stack_method_")
    final_estimator: Any
    cv: Any
    passthrough: bool
    stack_method_: list[str]

    def __sklearn_tags__(self) -> Any:
        members = [member for _, member in self._pairs()]
        return adopt_input_tags(
            super().__sklearn_tags__(), [*members, self.final_estimator] if self.passthrough is True else members
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Fit the members, and then the final model on their out-of-bag or cross-validated predictions.

        Rows with the same value in `groups` stay together in bags and folds.
        """
        X = indexable(X)
        given = self._read_given(X, y, sample_weight, outline, groups)
        members, final = self._active_members(), self._final()
        check_kind(final, "The final_estimator", self)
        if self.passthrough and not given.source.n_columns:
            raise ValueError("X has no columns to pass through. Pass a frame or a 2-D array, or set passthrough=False.")
        if isinstance(self.cv, str):
            members |= {name: FrozenEstimator(each) for name, each in unfrozen(members).items()}
        weights, y = self._weights_as_given(sample_weight, given), given.labels
        methods = [self._method_of(name, member) for name, member in members.items()]
        # A splitter may keep groups or times apart, which bags would not.
        is_plain = self.cv is None or isinstance(self.cv, numbers.Integral | str)
        shared = (X, y, weights, given.groups, given.classes, self._folds(X, given, is_plain), is_plain)
        fitted, opinions = zip(
            *self._map(_fit_and_ask, ((*pair, *shared) for pair in zip(members.values(), methods, strict=True))),
            strict=True,
        )
        attributes = {
            "_names": list(members),
            "_widths": [each.shape[1] for each in opinions],
            "_passes_through": bool(self.passthrough),
            "stack_method_": methods,
            **self._fingerprints(given),
        }
        columns = np.hstack(opinions)
        rows = given.rows[~np.isnan(columns[given.rows]).any(axis=1)]
        final = fit_copy(
            final,
            take(self._final_input(columns, X, attributes), rows),
            y[rows],
            pick(weights, rows),
            pick(given.groups, rows),
        )
        return self._adopt(Fitted(outline_schema(given.source), None, given.classes, 0, attributes, (*fitted, final)))

    def _recipients(self) -> dict[str, Any]:
        members = {} if isinstance(self.cv, str) else super()._recipients()
        return members | unfrozen({"final_estimator": self._final()})

    def _final(self) -> Any:
        if self.final_estimator is not None:
            return self.final_estimator
        return LogisticBlend() if isinstance(self, Classifier) else LinearBlend(positive=not self.passthrough)

    def _method_of(self, name: str, member: Any) -> str:
        wanted = getattr(self, "stack_method", "predict")
        for method in _METHODS if wanted == "auto" else [wanted]:
            if hasattr(member, method):
                return method
        raise ValueError(f"The member {name!r} has no method {wanted}. Choose another stack_method.")

    def _plain_folds(self, given: Given, n_folds: int) -> Folds:
        rows = given.rows
        units = find_units(len(rows), pick(given.groups, rows), given.targets[rows] if given.n_classes else None)
        if len(units.strata) < n_folds:
            found = f"rows, but n_samples={len(rows)}" if given.groups is None else f"groups, not {len(units.strata)}"
            raise ValueError(f"{n_folds} folds need as many {found}. Lower cv.")
        folds = deal_folds(units, n_folds, 0)
        return [(rows[folds != fold], rows[folds == fold]) for fold in range(n_folds)]

    def _folds(self, X: Any, given: Given, is_plain: bool) -> Folds:
        if isinstance(self.cv, str):
            return []
        if is_plain:
            usual = 5 if given.groups is None else np.clip(len(np.unique(given.groups[given.rows])), 2, 5)
            return self._plain_folds(given, int(self.cv or usual))
        grouped = {} if given.groups is None else {"groups": given.groups}
        splits = self.cv.split(X, given.labels, **grouped) if hasattr(self.cv, "split") else self.cv
        rows = np.arange(given.source.n_rows)
        folds = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in splits]
        if not folds or any(np.isin(test, train).any() for train, test in folds):
            raise ValueError("cv must give at least one split, and no split may test on rows that it trains on.")
        return folds

    def _final_input(self, columns: Floats, X: Any, attributes: dict[str, Any]) -> Any:
        if not attributes["_passes_through"]:
            return columns
        stems = (f"{type(self).__name__.lower()}_{name}" for name in attributes["_names"])
        return beside(X, columns, name_columns(stems, attributes["_widths"]))

    def _stacked(self, X: Any) -> Any:
        X, fitted = self._in_fit_order(X), self._fitted
        pairs = zip(self.estimators_, self.stack_method_, strict=True)
        columns = np.hstack([_opinions(member, X, method, fitted.classes) for member, method in pairs])
        return self._final_input(columns, X, fitted.attributes)

    def _check_loaded(self, fitted: Fitted) -> None:
        super()._check_loaded(fitted)
        names, widths, methods = (fitted.attributes[name] for name in ("_names", "_widths", "stack_method_"))
        check_loaded_members(fitted, len(names) + 1)
        require(
            len(names) == len(widths) == len(methods) and set(methods) <= set(_METHODS), "a member's method is unknown"
        )
        passes_through = fitted.attributes["_passes_through"]
        require([type(width) is int and width > 0 for width in widths], "a member's width is wrong")
        n_inputs = sum(widths) + passes_through * len(fitted.schema.columns)
        require(n_inputs == fitted.members[-1].n_features_in_, "the final model does not suit the members")

    def transform(self, X: Any) -> Any:
        """The final model's input: the members' predictions and, with `passthrough`, the table's columns."""
        return self._stacked(X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The names of the columns of `transform`."""
        self._check_input_names(input_features)
        fitted = self._fitted
        own = fitted.schema.names or [f"x{position}" for position in range(len(fitted.schema.columns))]
        passed = list(own if input_features is None else input_features) if fitted.attributes["_passes_through"] else []
        return np.array(self._column_names(fitted.attributes["_widths"]) + passed, object)

    @property
    def final_estimator_(self) -> Any:
        """The fitted final model."""
        return self._fitted.members[-1]


def _final_has(method: str) -> Any:
    return available_if(
        lambda stack: hasattr(stack.final_estimator_ if stack.__sklearn_is_fitted__() else stack._final(), method)
    )


@with_parameters(n_jobs=N_JOBS)
class StackingClassifier(Stacking, Classifier):
    """Classifiers of any kind, combined by a final classifier. Forests and bagging are fitted only once."""

    def __init__(
        self,
        estimators: Any,
        final_estimator: Any = None,
        *,
        cv: Any = None,
        stack_method: str = "auto",
        passthrough: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_arguments(locals())

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class, according to the final model."""
        codes = verdicts_of(self.final_estimator_, self._stacked(X), self.classes_)
        return self.classes_[codes]

    @_final_has("predict_proba")
    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of `classes_`."""
        final = self.final_estimator_
        return spread_over(self.classes_, final, final.predict_proba(self._stacked(X)))

    @_final_has("decision_function")
    def decision_function(self, X: Any) -> Floats:
        """The final model's scores."""
        return self.final_estimator_.decision_function(self._stacked(X))


@with_parameters(n_jobs=N_JOBS)
class StackingRegressor(Stacking, Regressor):
    """Regressors of any kind, combined by a final regressor. Forests and bagging are fitted only once."""

    def __init__(
        self,
        estimators: Any,
        final_estimator: Any = None,
        *,
        cv: Any = None,
        passthrough: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_arguments(locals())

    def _predict(self, X: Any) -> Floats:
        return verdicts_of(self.final_estimator_, self._stacked(X), None)[:, None]
