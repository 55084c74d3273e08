"""Gradient boosting."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.metrics import d2_pinball_score

from soop._data.table import Table
from soop._estimators.base import Classifier, Floats, Regressor, TakesGroups, flatten_lone
from soop._estimators.boosting_fit import BoostingFit, Validation
from soop._estimators.boosting_options import quantile_levels, read_initial
from soop._estimators.callbacks import Watcher, fit_as_task, watcher_of
from soop._estimators.listing import ListsMembers
from soop._estimators.parameters import CALLABLE, PARAMETERS, one_of, with_parameters
from soop._estimators.state import Fitted
from soop._estimators.tree import DecisionTreeRegressor
from soop._explain.conformal import intervals, sets
from soop._fit.recipe import Settings
from soop._formats.checks import require
from soop._model.links import CLASS_LINKS, apply_link
from soop._model.model import Model
from soop._model.trees import join_trees, scale_leaves

_SAVED_FUNCTION = one_of("custom")._replace(description="'custom' as loaded from a file")
AUTOMATIC = {
    name: PARAMETERS[name].or_auto("goes by the table's shape; see `n_estimators`.") for name in Settings._fields
} | {
    "n_estimators": PARAMETERS["n_estimators"].or_auto(
        "chooses it, and among a few sets of the other 'auto' values, on X_val or on rows that are held out in turn."
    ),
    "tol": PARAMETERS["tol"].or_auto("is 0.001 if `n_estimators` is 'auto', and otherwise 1e-7."),
    "validation_fraction": PARAMETERS["validation_fraction"].or_auto("is a tenth, or each fold in turn."),
}


class GradientBoosting(ListsMembers, CallbackSupportMixin, TakesGroups):
    _attribute_names = (
        *(f"{name}_" for name in Settings._fields),
        "n_estimators_",
        "n_iter_",
        "n_trees_per_iteration_",
        "train_score_",
        "validation_score_",
        "oob_improvement_",
        "oob_scores_",
        "oob_score_",
        "oob_prediction_",
        "oob_decision_function_",
        "curves_",
        "_most_leaves",
        "_habits",
        "_had_init_score",
        "_held",
    )
    _how_to_calibrate = "Fit it with n_estimators='auto' on 20 rows or more, or with early_stopping=True or X_val"

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        init_score: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        init_score_val: Any = None,
        callbacks: Any = None,
    ) -> Self:
        """Boost on a table, its target and, optionally, a weight for each row.

        Rows with the same value in `groups`, such as one patient's, are held out together.
        `init_score` is a known part of each row's score, before the link, such as the logarithm of an exposure.
        Given `X_val` and `y_val`, it stops early by the loss on those rows, which it never trains on.
        Each function in `callbacks` is called after every round, with its `number`, `train_loss`, `validation_loss`,
        `train_score` and `validation_score` as attributes of one object. A true result stops the fit.
        """
        given = self._read_given(X, y, sample_weight, groups=groups)
        fit = BoostingFit(self, given, init_score, Validation(X_val, y_val, sample_weight_val, init_score_val))
        return self._boost(fit, callbacks, X, y, sample_weight=sample_weight)

    def _boost(self, fit: BoostingFit, callbacks: Any, X: Any, y: Any, **metadata: Any) -> Self:
        """The data is for the hooks of scikit-learn's callbacks."""
        watcher = watcher_of(callbacks)
        if self._earlier_fit() and not self._count_to_add(self.n_estimators_):
            return self
        with self._progress() as progress:
            run = functools.partial(fit.run, progress)
            # scikit-learn keeps its tasks on the estimator, which concurrent fits would share.
            has_hooks = hasattr(self, "_skl_callbacks")
            return self._adopt(self._run_as_task(run, watcher, X, y, metadata) if has_hooks else run(watcher))

    @with_callbacks
    def _run_as_task(self, run: Any, watcher: Watcher | None, X: Any, y: Any, metadata: dict[str, Any]) -> Fitted:
        metadata = {name: value for name, value in metadata.items() if value is not None}
        return fit_as_task(self, run, watcher, X=X, y=y, metadata=metadata)

    def _check_loaded(self, fitted: Fitted) -> None:
        model, attributes = fitted.model, fitted.attributes
        assert model is not None
        n_rounds, n_each = attributes["n_estimators_"], attributes["n_trees_per_iteration_"]
        require(type(n_rounds) is type(n_each) is int and n_each % len(model.offset) == 0, "the rounds are unclear")
        require(
            n_each > 0 and model.n_trees == n_rounds * n_each and not model.is_mean,
            "the trees do not make whole rounds",
        )
        require((model.link in CLASS_LINKS) == (fitted.classes is not None), "the link does not suit the target")

    def _read_rows(self, X: Any, init_score: Any) -> tuple[Model, Table, Floats | None]:
        model, table = self._read(X)
        return model, table, read_initial(init_score, "init_score", table.n_rows, len(model.offset))

    def _scores(self, X: Any, init_score: Any, linked: bool) -> Floats:
        model, table, initial = self._read_rows(X, init_score)
        return model.predict(table, self.n_jobs, linked, initial)

    def _staged_scores(self, X: Any, init_score: Any) -> Iterator[Floats]:
        model, table, initial = self._read_rows(X, init_score)
        scores = np.tile(model.offset, (table.n_rows, 1))
        scores = scores if initial is None else scores + initial
        return model.add_rounds(table, scores, self.n_trees_per_iteration_, self.n_jobs)

    def _staged_predictions(self, X: Any, init_score: Any) -> Iterator[Floats]:
        return map(functools.partial(apply_link, self._model.link), self._staged_scores(X, init_score))

    @functools.cached_property
    def estimators_(self) -> NDArray[Any]:
        """The trees as regressors, with a line for each round. Each predicts its step before shrinking."""
        fitted = Fitted(self._fitted.schema, None, None, self._fitted.seed, {"max_features_": self.max_features_})
        steps = dataclasses.replace(
            self._model, trees=join_trees([self._model.trees]), offset=np.zeros(1), link="identity"
        )
        scale_leaves(steps.trees, self.n_trees_per_iteration_ / len(self._model.offset) / self.learning_rate_)
        steps.trees.nodes["source"][steps.trees.nodes["link"] == 0] = 0
        parts = (steps.part(tree, tree + 1) for tree in range(steps.n_trees))
        members = (DecisionTreeRegressor()._adopt(fitted._replace(model=part)) for part in parts)
        return np.fromiter(members, object).reshape(-1, self.n_trees_per_iteration_)


@with_parameters(
    loss=PARAMETERS["loss"].narrowed(one_of("log_loss", "exponential"), CALLABLE, _SAVED_FUNCTION), **AUTOMATIC
)
class GradientBoostingClassifier(GradientBoosting, Classifier):
    """A sum of small trees, each a Newton step on the loss. More than two classes take a tree each in a round."""

    def __init__(
        self,
        *,
        loss: Any = "log_loss",
        n_estimators: int | str = "auto",
        learning_rate: float | str = "auto",
        subsample: float = 1.0,
        splitter: str = "auto",
        max_features: float | str | None = "auto",
        max_depth: int | None = None,
        max_leaf_nodes: int | str | None = "auto",
        min_samples_leaf: float | str = "auto",
        min_samples_split: float = 2,
        min_child_weight: float = 0.0,
        min_split_gain: float = 0.0,
        l1_regularization: float = 0.0,
        l2_regularization: float | str = "auto",
        max_bins: int | str = "auto",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        early_stopping: bool | str = "auto",
        scoring: Any = None,
        n_iter_no_change: int | None = None,
        validation_fraction: float | str = "auto",
        tol: float | str = "auto",
        class_weight: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_arguments(locals())

    def decision_function(self, X: Any, init_score: Any = None) -> Floats:
        """The score of the second class or, with more than two, of each class."""
        return flatten_lone(self._scores(X, init_score, linked=False))

    def predict_proba(self, X: Any, init_score: Any = None) -> Floats:
        """Each row's probability of each of `classes_`."""
        return self._scores(X, init_score, linked=True)

    def predict(self, X: Any, init_score: Any = None) -> NDArray[Any]:
        """Each row's most probable class."""
        return self._labeller()(self.predict_proba(X, init_score))

    def predict_set(self, X: Any, coverage: float = 0.9, init_score: Any = None) -> NDArray[np.bool_]:
        return sets(self._calibration_for(coverage), self.predict_proba(X, init_score), coverage)

    def calibrate(self, X: Any, y: Any, init_score: Any = None) -> Self:
        return self._calibrate(y, self.predict_proba(X, init_score))

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The index of the leaf that each row reaches in each tree, of shape (rows, rounds, trees in a round)."""
        return super().apply(X).reshape(-1, self.n_estimators_, self.n_trees_per_iteration_)

    def staged_decision_function(self, X: Any, init_score: Any = None) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return (flatten_lone(scores).copy() for scores in self._staged_scores(X, init_score))

    def staged_predict_proba(self, X: Any, init_score: Any = None) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return self._staged_predictions(X, init_score)

    def staged_predict(self, X: Any, init_score: Any = None) -> Iterator[NDArray[Any]]:
        """`predict` after each round."""
        return map(self._labeller(), self._staged_predictions(X, init_score))


_REGRESSION_LOSSES = one_of("squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie")


@with_parameters(loss=PARAMETERS["loss"].narrowed(_REGRESSION_LOSSES, CALLABLE, _SAVED_FUNCTION), **AUTOMATIC)
class GradientBoostingRegressor(GradientBoosting, Regressor):
    """A sum of small trees, each fitted to the residuals of those before it."""

    def __init__(
        self,
        *,
        loss: Any = "squared_error",
        alpha: float = 0.9,
        quantile: Any = None,
        tweedie_power: float = 1.5,
        n_estimators: int | str = "auto",
        learning_rate: float | str = "auto",
        subsample: float = 1.0,
        splitter: str = "auto",
        max_features: float | str | None = "auto",
        max_depth: int | None = None,
        max_leaf_nodes: int | str | None = "auto",
        min_samples_leaf: float | str = "auto",
        min_samples_split: float = 2,
        min_child_weight: float = 0.0,
        min_split_gain: float = 0.0,
        l1_regularization: float = 0.0,
        l2_regularization: float | str = "auto",
        max_bins: int | str = "auto",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        early_stopping: bool | str = "auto",
        scoring: Any = None,
        n_iter_no_change: int | None = None,
        validation_fraction: float | str = "auto",
        tol: float | str = "auto",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_arguments(locals())

    def predict(self, X: Any, init_score: Any = None) -> Floats:
        """Each row's predicted target; with several quantiles, a column for each."""
        return flatten_lone(self._scores(X, init_score, linked=True))

    def predict_interval(self, X: Any, coverage: float = 0.9, init_score: Any = None) -> Floats:
        calibration = self._calibration_for(coverage)
        return intervals(
            calibration, self._scores(X, init_score, True).mean(axis=1), self._hints(X, calibration), coverage
        )

    def calibrate(self, X: Any, y: Any, init_score: Any = None) -> Self:
        return self._calibrate(X, y, self._scores(X, init_score, True))

    def staged_predict(self, X: Any, init_score: Any = None) -> Iterator[Floats]:
        """`predict` after each round."""
        return map(flatten_lone, self._staged_predictions(X, init_score))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² or, with several quantiles, the mean share of the pinball loss that they explain."""
        if self._model.width == 1:
            return super().score(X, y, sample_weight)
        pairs = zip(self.predict(X).T, quantile_levels(self), strict=True)
        return float(
            np.mean([d2_pinball_score(y, each, sample_weight=sample_weight, alpha=level) for each, level in pairs])
        )
