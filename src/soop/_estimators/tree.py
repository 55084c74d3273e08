"""Decision trees, and the parameters that they share with forests."""

import functools
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from soop._estimators.base import Classifier, Estimator, Fitted, Regressor
from soop._estimators.parameters import PARAMETERS, count_features, count_of, one_of, with_parameters
from soop._fit.forest import fit_forest
from soop._fit.training_set import TrainingSet
from soop._formats.checks import require
from soop._grow.bags import whole_table
from soop._grow.deep.state import ENTROPY, GINI, SQUARED_ERROR, Rules
from soop._model.structure import TreeStructure, describe_tree

CLASS_CRITERION = PARAMETERS["criterion"].narrowed(one_of("gini", "entropy", "log_loss"))

_CRITERIA = {"gini": GINI, "entropy": ENTROPY, "log_loss": ENTROPY}


def deep_rules(estimator: Any, training: TrainingSet, n_columns: int) -> Rules:
    """The rules of growth that a tree's parameters stand for, if it may use `n_columns` columns."""
    n_rows = len(training.rows)
    min_leaf_rows = min(count_of(estimator.min_samples_leaf, n_rows), n_rows)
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
    )


class DecisionTree(Estimator):
    _attribute_names = ("max_features_",)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree on a table, its target and, optionally, a weight for each row."""
        with self._progress() as progress:
            given = self._read_given(X, y, sample_weight)
            schema, training = self._training_set(given)
            rules, bagging = (
                deep_rules(self, training, len(schema.columns)),
                whole_table(given.seed, len(training.rows), len(schema.columns)),
            )
            model = fit_forest(training, bagging, rules, 1, self.n_jobs, progress)
        attributes = {"max_features_": rules.max_features, **given.fingerprints(training.table)}
        return self._adopt(Fitted(schema, model, given.classes, given.seed, attributes))

    def _check_loaded(self, fitted: Fitted) -> None:
        require(fitted.model and fitted.model.n_trees == 1, "a decision tree holds several trees")

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The index of the leaf that each row reaches."""
        return super().apply(X)[:, 0]

    @functools.cached_property
    def tree_(self) -> TreeStructure:
        """The nodes, as arrays."""
        return describe_tree(self._model, self._fitted.schema)

    def get_depth(self) -> int:
        """The most splits from the root to a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return (len(self._model.trees.nodes) + 1) // 2


@with_parameters(criterion=CLASS_CRITERION)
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
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
    ) -> None:
        self._keep_arguments(locals())


@with_parameters()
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
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
    ) -> None:
        self._keep_arguments(locals())
