"""Random forests and extra trees."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from soop._data.schema import Schema
from soop._estimators.bag_options import CLASS_BOOTSTRAP, choose_bags
from soop._estimators.bagged import TREES_WITHOUT_BAGS, Bagged
from soop._estimators.base import Classifier, Floats, Regressor, require_one_target
from soop._estimators.parameters import (
    DICTS,
    MAPPING,
    NONE,
    PARAMETERS,
    Parameter,
    check_parameters,
    one_of,
    real,
    with_parameters,
)
from soop._estimators.tree import (
    CLASS_CRITERION,
    CLASS_WEIGHT,
    NUMBER_CRITERION,
    DecisionTree,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
)
from soop._explain import draws
from soop._fit.pilot import choose_rules
from soop._fit.training_set import TrainingSet
from soop._grow.bags import Bagging
from soop._grow.deep.state import Rules
from soop._model.structure import paths_to
from soop._model.trees import NODES

_AUTOMATIC = {
    "n_estimators": PARAMETERS["n_estimators"].or_auto(
        f"adds trees until the out-of-bag error has levelled off; without a bootstrap it is {TREES_WITHOUT_BAGS}."
    ),
    "max_features": PARAMETERS["max_features"].or_auto(
        "is chosen by pilot forests. Given `n_estimators`, it is the square root of the columns for classes, and for "
        "numbers a third of them, from 10 up to ten times that root."
    ),
    "min_samples_leaf": PARAMETERS["min_samples_leaf"].or_auto("is chosen by pilot forests; given `n_estimators`, 1."),
}
_FOR_CLASSES = _AUTOMATIC | {
    "criterion": CLASS_CRITERION,
    "bootstrap": CLASS_BOOTSTRAP,
    "class_weight": Parameter(
        CLASS_WEIGHT.meaning + " 'balanced_subsample' does so within each tree's rows.",
        DICTS,
        MAPPING,
        one_of("balanced", "balanced_subsample"),
        NONE,
    ),
}


class Forest(Bagged):
    _member_class: ClassVar[type[DecisionTree]]
    _splitter = "best"
    _takes_several_targets = True
    max_features: float | str | None
    min_samples_leaf: float | str

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Grow the forest on a table, its target and, optionally, a weight for each row.

        Rows with the same value in `groups`, such as one patient's, are drawn together or left out together.
        """
        with self._progress() as progress:
            given = self._read_given(X, y, sample_weight, groups=groups)
            if not self.bootstrap and self.max_samples is not None:
                raise ValueError("max_samples needs bootstrap=True: otherwise every tree trains on every row.")
            return self._adopt(self._fit_trees(given, choose_bags(given, self.bootstrap, self.max_samples), progress))

    def _tree(self, max_features: int = 1, min_samples_leaf: int = 1) -> DecisionTree:
        """The arguments stand in for "auto"."""
        own = {
            name: getattr(self, name) for name in self._member_class._parameters.keys() - {"class_weight", "splitter"}
        }
        chosen = {"max_features": max_features, "min_samples_leaf": min_samples_leaf}
        own |= {name: value for name, value in chosen.items() if own[name] == "auto"}
        return self._member_class(splitter=self._splitter, **own)

    def _rules(self, tree: DecisionTree, schema: Schema, training: TrainingSet, bagging: Bagging) -> Rules:
        if self._earlier_fit():
            check_parameters(tree := self.estimator_)  # its values may come from a file
            return super()._rules(tree, schema, training, bagging)
        n_columns = bagging.n_columns
        for_numbers = max(min(n_columns // 3, math.isqrt(100 * n_columns)), 10)
        usual = math.isqrt(n_columns) if isinstance(self, Classifier) else for_numbers
        rules = super()._rules(self._tree(usual), schema, training, bagging)
        tunes_columns, tunes_leaves = self.max_features == "auto", self.min_samples_leaf == "auto"
        if self.n_estimators != "auto" or not (tunes_columns or tunes_leaves):
            return rules
        if self.bootstrap == "balanced" or rules.balance_classes:
            training = training.balanced()
        return choose_rules(training, bagging, rules, tunes_columns, tunes_leaves, self.n_jobs)

    def decision_path(self, X: Any) -> tuple[Any, NDArray[np.int64]]:
        """A sparse matrix with a 1 for each node that a row passes through, and where each tree's columns start."""
        model, table = self._read(X)
        return paths_to(model.trees, model.leaves(table, self.n_jobs)), model.trees.starts[:, NODES].copy()

    @property
    def estimator(self) -> DecisionTree:
        """A default tree of the members' kind."""
        return self._member_class(splitter=self._splitter)

    @property
    def estimator_(self) -> DecisionTree:
        """An unfitted tree with the forest's parameters."""
        attributes = self._fitted.attributes
        return self._tree(attributes["max_features_"], attributes["min_samples_leaf_"])


class ForestRegressor(Forest, Regressor):
    _member_class = DecisionTreeRegressor

    def predict_quantiles(self, X: Any, quantiles: Any = (0.05, 0.5, 0.95)) -> Floats:
        """Quantiles of each row's target, of shape (rows, quantiles), from the training targets in its leaves.

        With out-of-bag results, the levels are adjusted so that each has about its share of new targets below it.
        """
        require_one_target(self, "predict_quantiles")
        wanted = list(quantiles) if np.iterable(quantiles) else [quantiles]
        if not wanted or not all(map(real("[0, 1]").admits, wanted)):
            raise ValueError(f"quantiles must be floats in [0, 1], such as [0.05, 0.5, 0.95], not {quantiles!r}.")
        fitted, (model, table), levels = self._fitted, self._read(X), np.array(wanted, np.float64)
        if fitted.calibration and fitted.calibration.levels is not None:
            levels = np.quantile(np.append(fitted.calibration.levels, [0, 1]), levels)
        return draws.quantiles(model, table, self._unit, levels, self.n_jobs).clip(*fitted.attributes["_range"])


@with_parameters(**_FOR_CLASSES)
class RandomForestClassifier(Forest, Classifier):
    """A vote of classification trees, each grown on a bootstrap sample with random columns at each node."""

    _member_class = DecisionTreeClassifier

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "auto",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool | str = True,
        max_samples: float | None = None,
        oob_score: bool | str | Callable[..., float] = "auto",
        voting: str = "soft",
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_arguments(locals())


@with_parameters(**_AUTOMATIC, criterion=NUMBER_CRITERION)
class RandomForestRegressor(ForestRegressor):
    """The mean of regression trees, each grown on a bootstrap sample with random columns at each node."""

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "auto",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool | str | Callable[..., float] = "auto",
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_arguments(locals())


@with_parameters(**_FOR_CLASSES)
class ExtraTreesClassifier(Forest, Classifier):
    """A vote of classification trees, whose nodes take the best of one random cut in each of some columns."""

    _member_class = DecisionTreeClassifier
    _splitter = "random"

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "auto",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool | str = False,
        max_samples: float | None = None,
        oob_score: bool | str | Callable[..., float] = "auto",
        voting: str = "soft",
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_arguments(locals())


@with_parameters(**_AUTOMATIC, criterion=NUMBER_CRITERION)
class ExtraTreesRegressor(ForestRegressor):
    """The mean of regression trees, whose nodes take the best of one random cut in each of some columns."""

    _splitter = "random"

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "auto",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        max_samples: float | None = None,
        oob_score: bool | str | Callable[..., float] = "auto",
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_arguments(locals())
