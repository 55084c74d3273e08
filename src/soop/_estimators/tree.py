"""Decision trees, and the parameters that they share with forests."""

import functools
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import Bunch

from soop._data.schema import Schema
from soop._estimators.base import Classifier, Estimator, Regressor
from soop._estimators.boosting_options import read_directions
from soop._estimators.parameters import (
    DICTS,
    PARAMETERS,
    Parameter,
    count_features,
    count_of,
    one_of,
    with_parameters,
)
from soop._estimators.state import Fitted
from soop._fit.forest import fit_forest, gain_unit
from soop._fit.training_set import TrainingSet, unit_of
from soop._formats.checks import require
from soop._grow.bags import whole_table
from soop._grow.deep.pruning import price_path
from soop._grow.deep.state import ABSOLUTE_ERROR, ENTROPY, GINI, POISSON, SQUARED_ERROR, Rules
from soop._model.structure import TreeStructure, describe_tree, paths_to

CLASS_CRITERION = PARAMETERS["criterion"].narrowed(one_of("gini", "entropy", "log_loss"))
NUMBER_CRITERION = PARAMETERS["criterion"].narrowed(
    one_of("squared_error", "friedman_mse", "absolute_error", "poisson")
)
CLASS_WEIGHT = Parameter(
    PARAMETERS["class_weight"].meaning + " Several columns of labels take a list of dicts.",
    DICTS,
    *PARAMETERS["class_weight"].forms,
)

_CRITERIA = {
    "gini": GINI,
    "entropy": ENTROPY,
    "log_loss": ENTROPY,
    "poisson": POISSON,
    "absolute_error": ABSOLUTE_ERROR,
}


def deep_rules(estimator: Any, schema: Schema, training: TrainingSet, n_columns: int) -> Rules:
    """The rules of growth that a tree's parameters stand for, if it may use `n_columns` columns."""
    n_rows, targets = len(training.rows), training.targets
    min_leaf_rows = min(count_of(estimator.min_samples_leaf, n_rows), n_rows)
    directions = read_directions(estimator.monotonic_cst, schema, training.n_classes)
    if len(directions) and training.n_targets > 1:
        raise ValueError(f"monotonic_cst needs one target, but y has {training.n_targets}. Fit a model to each.")
    if estimator.criterion == "poisson" and (targets.min() < 0 or not targets.any()):
        fault = "has negative values" if targets.any() else "is all zeros"
        raise ValueError(f"criterion='poisson' is for counts or rates, but y {fault}. Use 'squared_error'.")
    return Rules(
        criterion=_CRITERIA.get(estimator.criterion, SQUARED_ERROR),
        n_classes=training.n_classes,
        max_features=count_features(estimator.max_features, n_columns),
        max_depth=int(estimator.max_depth or n_rows),
        max_leaves=int(estimator.max_leaf_nodes or 0),
        min_rows_to_split=max(count_of(estimator.min_samples_split, n_rows), 2 * min_leaf_rows),
        min_leaf_rows=min_leaf_rows,
        min_leaf_share=float(estimator.min_weight_fraction_leaf),
        min_gain=float(estimator.min_impurity_decrease),
        exact=estimator.splitter == "best",
        random_cuts=estimator.splitter == "random",
        keeps_strays=False,
        n_targets=training.n_targets,
        split_price=float(estimator.ccp_alpha),
        directions=directions,
    )


def impurity_scale(training: TrainingSet, rules: Rules) -> dict[str, float]:
    """The attribute that `tree_.impurity` needs, unless the leaves hold strays in place of their losses."""
    has_strays = rules.keeps_strays and not rules.n_classes and rules.n_targets == 1
    return {} if has_strays else {"_gain_unit": gain_unit(unit_of(training), rules.criterion)}


def member_attributes(fitted: Fitted, max_features: int) -> dict[str, Any]:
    """For one tree of an ensemble, as a model of its own."""
    return {"max_features_": max_features, "_gain_unit": fitted.attributes.get("_gain_unit", np.nan)}


class DecisionTree(Estimator):
    _attribute_names = ("max_features_", "_gain_unit")
    _takes_several_targets = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree on a table, its target and, optionally, a weight for each row."""
        with self._progress() as progress:
            given = self._read_given(X, y, sample_weight)
            schema, training = self._training_set(given)
            rules, bagging = (
                deep_rules(self, schema, training, len(schema.columns)),
                whole_table(given.seed, len(training.rows), len(schema.columns)),
            )
            model = fit_forest(training, bagging, rules, 1, self.n_jobs, progress)
        attributes = {
            "max_features_": rules.max_features,
            **given.fingerprints(training.table),
            **impurity_scale(training, rules),
        }
        return self._adopt(Fitted(schema, model, given.classes, given.seed, attributes, several=given.several))

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which a tree of these rows loses a branch, and the `impurities` of its leaves then."""
        whole = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        trees, unit = whole._model.trees, whole._fitted.attributes["_gain_unit"]
        prices, lost = price_path(trees)
        left = trees.facts["gain"][trees.nodes["link"] == 0].sum(dtype=np.float64) / trees.facts["weight"][0]
        return Bunch(ccp_alphas=prices * unit, impurities=(left + np.cumsum(lost)) * unit)

    def _check_loaded(self, fitted: Fitted) -> None:
        require(fitted.model and fitted.model.n_trees == 1, "a decision tree holds several trees")

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The index of the leaf that each row reaches."""
        return super().apply(X)[:, 0]

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix of shape (rows, nodes), with a 1 for each node that a row passes through."""
        model, table = self._read(X)
        return paths_to(model.trees, model.leaves(table, self.n_jobs))

    @functools.cached_property
    def tree_(self) -> TreeStructure:
        """The nodes, as arrays."""
        fitted = self._fitted
        return describe_tree(
            self._model, fitted.schema, fitted.several, float(fitted.attributes.get("_gain_unit", np.nan))
        )

    def get_depth(self) -> int:
        """The most splits from the root to a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return (len(self._model.trees.nodes) + 1) // 2


@with_parameters(criterion=CLASS_CRITERION, class_weight=CLASS_WEIGHT)
class DecisionTreeClassifier(DecisionTree, Classifier):
    """One classification tree, which tries every threshold."""

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
    ) -> None:
        self._keep_arguments(locals())


@with_parameters(criterion=NUMBER_CRITERION)
class DecisionTreeRegressor(DecisionTree, Regressor):
    """One regression tree, which tries every threshold."""

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
    ) -> None:
        self._keep_arguments(locals())
