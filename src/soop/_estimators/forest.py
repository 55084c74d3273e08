"""Random forests and extra trees."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

from soop._estimators.bagged import Bagged, count_draws
from soop._estimators.base import Classifier, Regressor
from soop._estimators.parameters import MAPPING, NONE, PARAMETERS, Parameter, one_of, with_parameters
from soop._estimators.tree import CLASS_CRITERION, DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor
from soop._grow.bags import whole_table

_CLASS_WEIGHT = Parameter(
    PARAMETERS["class_weight"].meaning + " 'balanced_subsample' does so within each tree's rows.",
    MAPPING,
    one_of("balanced", "balanced_subsample"),
    NONE,
)


class Forest(Bagged):
    _member_class: ClassVar[type[DecisionTree]]
    _splitter = "best"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the forest on a table, its target and, optionally, a weight for each row."""
        with self._progress() as progress:
            given = self._read_given(X, y, sample_weight)
            if not self.bootstrap and (self.oob_score or self.max_samples is not None):
                name = "oob_score" if self.oob_score else "max_samples"
                raise ValueError(f"{name} needs bootstrap=True: otherwise every tree trains on every row.")
            bagging = whole_table(given.seed, len(given.rows), given.source.n_columns)
            n_draws = count_draws(self.max_samples, bagging.n_rows, self.bootstrap, "max_samples")
            bagging = bagging._replace(n_draws=n_draws, with_replacement=bool(self.bootstrap))
            return self._adopt(self._fit_trees(given, bagging, progress))

    def _tree(self) -> DecisionTree:
        names = self._member_class._parameters.keys() - {"class_weight", "splitter"}
        return self._member_class(splitter=self._splitter, **{name: getattr(self, name) for name in names})

    @property
    def estimator_(self) -> DecisionTree:
        """An unfitted tree with the forest's parameters."""
        self._fitted  # noqa: B018
        return self._tree()


@with_parameters(criterion=CLASS_CRITERION, class_weight=_CLASS_WEIGHT)
class RandomForestClassifier(Forest, Classifier):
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
class RandomForestRegressor(Forest, Regressor):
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


@with_parameters(criterion=CLASS_CRITERION, class_weight=_CLASS_WEIGHT)
class ExtraTreesClassifier(Forest, Classifier):
    """A vote of classification trees, whose nodes take the best of one random cut in each of some columns."""

    _member_class = DecisionTreeClassifier
    _splitter = "random"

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
        bootstrap: bool = False,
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
class ExtraTreesRegressor(Forest, Regressor):
    """The mean of regression trees, whose nodes take the best of one random cut in each of some columns."""

    _member_class = DecisionTreeRegressor
    _splitter = "random"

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
        bootstrap: bool = False,
        max_samples: float | None = None,
        oob_score: bool | Callable[..., float] = False,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
    ) -> None:
        self._keep_arguments(locals())
