"""Random forests."""

import functools
import numbers
import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import r2_score

from soop._data.limits import LIMITS
from soop._estimators.base import Classifier, Estimator, Fitted, Floats, Given, Regressor
from soop._estimators.parameters import MAPPING, NONE, PARAMETERS, Parameter, one_of, with_parameters
from soop._estimators.tree import (
    CLASS_CRITERION,
    DecisionTree,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    deep_rules,
)
from soop._fit.forest import fit_forest, predict_out_of_bag
from soop._formats.checks import require
from soop._formats.documents import read_array
from soop._grow.bags import MOST_DRAWS_A_ROW, Bagging, bag_counts

_CLASS_WEIGHT = Parameter(
    PARAMETERS["class_weight"].meaning + " 'balanced_subsample' does so within each tree's rows.",
    MAPPING,
    one_of("balanced", "balanced_subsample"),
    NONE,
)


class RandomForest(Estimator):
    _attribute_names = ("max_features_", "oob_score_", "oob_prediction_", "oob_decision_function_", "_bags")
    _member_class: ClassVar[type[DecisionTree]]
    n_estimators: int
    bootstrap: bool
    max_samples: float | None
    oob_score: bool | Callable[..., float]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the forest on a table, its target and, optionally, a weight for each row."""
        with self._progress() as progress:
            given = self._read_given(X, y, sample_weight)
            rows = given.rows
            bagging = self._bagging(given.seed, len(rows))
            schema, training = self._training_set(given, rows)
            rules = deep_rules(self, training, exact=False)
            model = fit_forest(training, bagging, rules, int(self.n_estimators), self.n_jobs, progress)
            bags = {"n_rows": len(rows), "n_draws": bagging.n_draws, "with_replacement": bagging.with_replacement}
            attributes = {
                "max_features_": rules.max_features,
                "_bags": bags | {"rows": rows if len(rows) < given.source.n_rows else None},
            }
            if self.oob_score:
                attributes |= self._score(given, predict_out_of_bag(model, training.table, rows, bagging, self.n_jobs))
        return self._adopt(Fitted(schema, model, given.classes, given.seed, attributes))

    def _bagging(self, seed: int, n_rows: int) -> Bagging:
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            name = "oob_score" if self.oob_score else "max_samples"
            raise ValueError(f"{name} needs bootstrap=True: otherwise every tree trains on every row.")
        wanted = 1.0 if self.max_samples is None else self.max_samples
        n_draws = int(wanted) if isinstance(wanted, numbers.Integral) else max(1, int(wanted * n_rows))
        if n_draws > MOST_DRAWS_A_ROW * n_rows:
            raise ValueError(
                f"max_samples is {n_draws}, but may be at most {MOST_DRAWS_A_ROW} times the {n_rows} rows."
            )
        return Bagging(seed, n_rows, n_draws, bool(self.bootstrap))

    def _score(self, given: Given, predictions: Floats) -> dict[str, Any]:
        rows = given.rows
        scored = rows[~np.isnan(predictions[rows, 0])]
        if len(scored) < len(rows):
            warnings.warn(
                f"{len(rows) - len(scored)} of {len(rows)} rows were in every tree's sample, so they have no "
                "out-of-bag prediction and are not scored. Raise n_estimators to score them.",
                stacklevel=3,
            )
        truth, metric = given.targets[scored], self.oob_score if callable(self.oob_score) else None
        if given.classes is None:
            score = (metric or r2_score)(truth, predictions[scored, 0]) if len(scored) else np.nan
            return {"oob_prediction_": predictions[:, 0], "oob_score_": float(score)}
        winners = predictions[scored].argmax(axis=1)
        if not len(scored):
            score = np.nan
        else:
            score = metric(given.classes[truth], given.classes[winners]) if metric else np.mean(truth == winners)
        return {"oob_decision_function_": predictions, "oob_score_": float(score)}

    def _check_loaded(self, fitted: Fitted) -> None:
        bags = fitted.attributes["_bags"]
        n_rows, n_draws = bags["n_rows"], bags["n_draws"]
        require(type(n_rows) is type(n_draws) is int and type(bags["with_replacement"]) is bool, "the bags are unclear")
        require(0 < n_rows <= LIMITS["rows"] and 0 < n_draws <= MOST_DRAWS_A_ROW * n_rows, "the bags' sizes are wrong")
        require(bags["rows"] is None or len(read_array(bags["rows"], np.uint32)) == n_rows, "the bags' rows are wrong")

    @property
    def estimator_(self) -> DecisionTree:
        """An unfitted tree with the forest's parameters."""
        self._fitted  # noqa: B018
        shared = {name: getattr(self, name) for name in self._member_class._parameters if name != "class_weight"}
        return self._member_class(**shared)

    @functools.cached_property
    def estimators_(self) -> list[DecisionTree]:
        """Each tree as a model of its own, which takes the same tables and predicts the same labels."""
        fitted = self._fitted._replace(attributes={"max_features_": self.max_features_})
        parts = (fitted.model.part(tree, tree + 1) for tree in range(fitted.model.n_trees))
        return [self.estimator_._adopt(fitted._replace(model=part)) for part in parts]

    @property
    def estimators_samples_(self) -> list[NDArray[np.intp]]:
        """For each tree, the rows that it drew, in order and with repeats."""
        fitted = self._fitted
        bags = fitted.attributes["_bags"]
        bagging = Bagging(fitted.seed, bags["n_rows"], bags["n_draws"], bags["with_replacement"])
        rows = np.arange(bagging.n_rows) if bags["rows"] is None else bags["rows"].astype(np.intp)
        return [np.repeat(rows, bag_counts(bagging, tree)) for tree in range(fitted.model.n_trees)]


@with_parameters(criterion=CLASS_CRITERION, class_weight=_CLASS_WEIGHT)
class RandomForestClassifier(RandomForest, Classifier):
    """A vote of classification trees, each grown on a bootstrap sample with random columns at each node."""

    _member_class = DecisionTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool | Callable[..., float] = False,
        voting: str = "soft",
        class_weight: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
    ) -> None:
        self._keep_arguments(locals())


@with_parameters()
class RandomForestRegressor(RandomForest, Regressor):
    """The mean of regression trees, each grown on a bootstrap sample with random columns at each node."""

    _member_class = DecisionTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool | Callable[..., float] = False,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
    ) -> None:
        self._keep_arguments(locals())
