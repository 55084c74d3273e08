"""Stacking: a final model that learns from predictions which members made for rows they did not train on."""

import numbers
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if

from soop._data.passing import beside, indexable, outline, outline_schema, take
from soop._estimators.base import Classifier, Floats, Regressor
from soop._estimators.blend import LinearBlend, LogisticBlend
from soop._estimators.members import (
    adopt_input_tags,
    check_kind,
    check_loaded_members,
    codes_of,
    kind_of_model,
    spread_over,
    unfrozen,
    verdicts_of,
)
from soop._estimators.opinions import Folds, fit_and_ask, opinions_of, probabilities_by_target
from soop._estimators.panel import N_JOBS, Handed, Panel, fit_copy, name_columns
from soop._estimators.parameters import with_parameters
from soop._estimators.routing import is_routing
from soop._estimators.saving import thawed
from soop._estimators.state import Fitted, Given
from soop._fit.stopping import deal_folds
from soop._fit.training_set import pick
from soop._fit.units import find_units
from soop._formats.checks import require

_METHODS = ("predict_proba", "decision_function", "predict")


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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any) -> Self:
        """Fit the members, and then the final model on their out-of-bag or cross-validated predictions.

        Rows with the same value in `groups` stay together in bags and folds. With metadata routing, each member gets
        the arguments that it requests.
        """
        X = indexable(X)
        given = self._read_given(X, y, sample_weight, outline, groups)
        members, final = self._active_members(), self._final()
        check_kind(final, "The final_estimator", self)
        if self.passthrough and not given.source.n_columns:
            raise ValueError("X has no columns to pass through. Pass a frame or a 2-D array, or set passthrough=False.")
        if isinstance(self.cv, str):
            members |= {name: FrozenEstimator(each) for name, each in unfrozen(members).items()}
        handed, y = self._hand_out(given, sample_weight, groups, fit_params), given.labels
        weights = self._weights_as_given(sample_weight, given, unfrozen({"final_estimator": final}))
        methods = [self._method_of(name, member) for name, member in members.items()]
        # A splitter may keep groups or times apart, which bags would not.
        is_plain = self.cv is None or isinstance(self.cv, numbers.Integral | str)
        shared = (
            X,
            given.groups is not None,
            given.several or given.classes,
            self._folds(X, given, is_plain),
            is_plain,
        )
        targets = [given.targets if is_regressor(member) else y for member in members.values()]
        tasks = [(*own, *shared) for own in zip(members.values(), methods, handed, targets, strict=True)]
        fitted, opinions = zip(*self._map(fit_and_ask, tasks), strict=True)
        if isinstance(self.cv, str):
            fitted = tuple(map(thawed, fitted))
        attributes = {
            "_names": list(members),
            "_widths": [each.shape[1] for each in opinions],
            "_passes_through": bool(self.passthrough),
            "stack_method_": methods,
            **self._fingerprints(given),
        }
        columns = np.hstack(opinions)
        rows = given.rows[~np.isnan(columns[given.rows]).any(axis=1)]
        inputs = take(self._final_input(columns, X, attributes), rows)
        final = fit_copy(final, inputs, y[rows], Handed(weights, given.groups, {}).on_rows(len(y), rows))
        schema = outline_schema(given.source)
        return self._adopt(Fitted(schema, None, given.classes, 0, attributes, (*fitted, final), several=given.several))

    def get_metadata_routing(self) -> Any:
        """Which arguments of `fit` go to which members, and which of `predict` to the final model."""
        mapping = MethodMapping().add(caller="predict", callee="predict")
        return super().get_metadata_routing().add(final_estimator=self._final(), method_mapping=mapping)

    def _ask_final(self, X: Any, arguments: dict[str, Any]) -> Any:
        if arguments and is_routing():
            arguments = process_routing(self, "predict", **arguments)["final_estimator"]["predict"]
        return self.final_estimator_.predict(self._stacked(X), **arguments)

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
        classes = fitted.several or fitted.classes
        columns = np.hstack([opinions_of(member, X, method, classes) for member, method in pairs])
        return self._final_input(columns, X, fitted.attributes)

    def _check_loaded(self, fitted: Fitted) -> None:
        super()._check_loaded(fitted)
        names, widths, methods = (fitted.attributes[name] for name in ("_names", "_widths", "stack_method_"))
        check_loaded_members(fitted._replace(members=fitted.members[len(names) :]), 1)
        require(
            len(names) == len(widths) == len(methods) and set(methods) <= set(_METHODS), "a member's method is unknown"
        )
        passes_through = fitted.attributes["_passes_through"]
        require([type(width) is int and width > 0 for width in widths], "a member's width is wrong")
        n_inputs = sum(widths) + passes_through * len(fitted.schema.columns)
        require(n_inputs == fitted.members[-1].n_features_in_, "the final model does not suit the members")

    def transform(self, X: Any) -> Any:
        """The final model's input: the members' predictions and, with `passthrough`, the table's columns."""
        stacked = self._stacked(X)
        return stacked.asformat(X.format) if hasattr(stacked, "tocsr") else stacked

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
        lambda stack: getattr(stack.final_estimator_ if stack.__sklearn_is_fitted__() else stack._final(), method)
    )


@with_parameters(n_jobs=N_JOBS)
class StackingClassifier(Stacking, Classifier):
    """Classifiers of any kind, combined by a final classifier. Forests and bagging are fitted only once."""

    _takes_regressors = True

    def __init__(
        self,
        estimators: Any,
        final_estimator: Any = None,
        *,
        cv: Any = None,
        stack_method: str = "auto",
        passthrough: bool = False,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
    ) -> None:
        self._keep_arguments(locals())

    @property
    def _takes_several_targets(self) -> bool:  # type: ignore[override]
        models = [*(member for _, member in self._pairs()), self._final()]
        tags = [get_tags(each) for each in models if kind_of_model(each) == "classifier"]
        return all(each.classifier_tags.multi_label for each in tags)

    def predict(self, X: Any, **predict_params: Any) -> NDArray[Any]:
        """Each row's class, according to the final model, which gets the `predict_params`."""
        found = self._ask_final(X, predict_params)
        return found if predict_params or self._fitted.several else self.classes_[codes_of(found, self.classes_)]

    @_final_has("predict_proba")
    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of `classes_`. With several targets, a list of such arrays."""
        final = self.final_estimator_
        if several := self._fitted.several:
            return cast(Floats, probabilities_by_target(final, self._stacked(X), several))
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
        verbose: bool | int | None = None,
    ) -> None:
        self._keep_arguments(locals())

    def predict(self, X: Any, **predict_params: Any) -> Any:
        """Each row's predicted target. The final model gets the `predict_params`, such as `return_std`."""
        return self._ask_final(X, predict_params) if predict_params else super().predict(X)

    def _predict(self, X: Any) -> Floats:
        return verdicts_of(self.final_estimator_, self._stacked(X), None)[:, None]
