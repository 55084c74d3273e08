"""AdaBoost over any estimator. soop's own trees are grown from one ranking of the table."""

import functools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score, r2_score

from soop._data.passing import in_fit_order, indexable, outline
from soop._data.targets import read_truth, read_weights
from soop._estimators.base import Classifier, Floats, Regressor, flatten_lone
from soop._estimators.has_base import HasBase
from soop._estimators.listing import ListsMembers
from soop._estimators.members import (
    check_loaded_members,
    fit_on_rows,
    mean_importances,
    seeded_copy,
    takes_weights,
    verdicts_of,
)
from soop._estimators.parameters import Parameter, one_of, real, with_parameters
from soop._estimators.state import Fitted, Given
from soop._estimators.tree import deep_rules, impurity_scale, member_attributes
from soop._fit.adaboost import (
    History,
    Rule,
    TreeLearner,
    draw_by_weight,
    first_weights,
    follow_weights,
    run_adaboost,
    voter_of,
    weighted_median,
)
from soop._fit.progress import Progress
from soop._fit.training_set import weighted_rows
from soop._formats.checks import require
from soop._formats.documents import read_array
from soop._model.links import apply_link
from soop._model.verdicts import leaf_verdicts

_LEARNING_RATE = Parameter("The factor on each member's say.", real("(0, inf)"))
_CELLS_AT_ONCE = 1 << 20


class AdaBoost(ListsMembers, HasBase):
    _attribute_names = ("estimator_errors_", "estimator_weights_", "_max_features", "_gain_unit")
    _default_depth = 1
    n_estimators: int
    learning_rate: float
    sampling: str
    estimator_weights_: Floats

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Boost on a table, its target and, optionally, a first weight for each row."""
        with self._progress() as progress:
            if self._runs_on_engine():
                fit, given = self._fit_trees, self._read_given(X, y, sample_weight)
            else:
                X = self._for_members(X)
                fit, given = self._fit_members, self._read_given(X, y, sample_weight, outline)
            if given.earlier and not self._count_to_add(len(self.estimator_weights_)):
                return self
            return self._adopt(fit(X, given, progress))

    def _rule(self, n_classes: int) -> Rule:
        return Rule(n_classes, getattr(self, "loss", ""), float(self.learning_rate))

    def _resamples(self, base: Any) -> bool:
        if self.sampling == "reweight" and not takes_weights(base):
            raise ValueError(f"{type(base).__name__} takes no sample_weight. Set sampling='resample'.")
        return self.sampling == "resample" or (
            self.sampling == "auto" and (isinstance(self, Regressor) or not takes_weights(base))
        )

    def _history(self, X: Any, given: Given) -> History:
        if given.earlier is None:
            return History()
        members = given.earlier.members or [tree._model.trees for tree in self.estimators_]
        rows, says = given.rows, self.estimator_weights_.tolist()
        predictions = (each[rows] for each in self._verdicts(X))
        return History(members, self.estimator_errors_.tolist(), says, predictions, given.is_same_data)

    def _boost(self, learn: Any, X: Any, given: Given, progress: Progress) -> tuple[list[Any], dict[str, Any]]:
        given.require_two_classes()
        rows = given.rows
        weights = first_weights(None if given.weights is None else given.weights[rows], len(rows))
        members, errors, says = run_adaboost(
            learn,
            given.targets[rows],
            weights,
            self._rule(given.n_classes),
            self.n_estimators,
            progress,
            self._history(X, given),
        )
        return members, {"estimator_errors_": errors, "estimator_weights_": says}

    def _fit_trees(self, X: Any, given: Given, progress: Progress) -> Fitted:
        tree = self._base()
        schema, training = tree._training_set(given)
        rules = deep_rules(tree, schema, training, len(schema.columns))
        learner = TreeLearner(training, rules, self._resamples(tree), given.seed, self.n_jobs)
        trees, attributes = self._boost(learner.learn, X, given, progress)
        attributes |= impurity_scale(training, rules)
        model = learner.combine(trees, attributes["estimator_weights_"])
        attributes |= {"_max_features": rules.max_features, **given.fingerprints(training.table)}
        return Fitted(schema, model, given.classes, given.seed, attributes)

    def _fit_members(self, X: Any, given: Given, progress: Progress) -> Fitted:
        base, rows = self._base(), given.rows
        resamples = self._resamples(base)

        def learn(number: int, weights: Floats) -> tuple[Any, NDArray[Any]]:
            member = seeded_copy(base, given.seed, number)
            if resamples:
                drawn = np.repeat(rows, draw_by_weight(weights, len(rows), given.seed, number))
                member = fit_on_rows(member, X, given, drawn, None)
            else:
                # A mean of 1 leaves a regularised base as strong as it is without weights.
                member = fit_on_rows(member, X, given, rows, weights * len(rows))
            return member, verdicts_of(member, X, given.classes)[rows]

        members, attributes = self._boost(learn, X, given, progress)
        attributes |= given.fingerprints(None)
        return Fitted(self._outline_schema(given), None, given.classes, given.seed, attributes, tuple(members))

    def _check_loaded(self, fitted: Fitted) -> None:
        says = read_array(fitted.attributes["estimator_weights_"], np.float64)
        require(np.isfinite(says) & (says > 0), "a member's weight is not positive and finite")
        require(len(read_array(fitted.attributes["estimator_errors_"], np.float64)) == len(says), "an error is missing")
        if fitted.model:
            require(fitted.model.n_trees == len(says) and not len(fitted.model.trees.shares), "the trees do not vote")
            require(fitted.attributes["_max_features"] > 0, "the trees have no columns")
        else:
            check_loaded_members(fitted, len(says))

    def _verdicts(self, X: Any) -> Iterator[NDArray[Any]]:
        """Each member's predictions in turn: numbers, or the codes of classes."""
        fitted = self._fitted
        if fitted.model is None:
            X = in_fit_order(X, fitted.schema, type(self).__name__)
            return (verdicts_of(member, X, fitted.classes) for member in fitted.members)
        model, table = self._read(X)
        parts = (model.part(tree, tree + 1) for tree in range(model.n_trees))
        n_classes = getattr(self, "n_classes_", 0)
        return (leaf_verdicts(part, n_classes).take(part.leaves(table, self.n_jobs)[:, 0]) for part in parts)

    def staged_sample_weights(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[Floats]:
        """Given the arguments of `fit`, the row weights that each member was fitted under. Each has a sum of 1."""
        fitted, X = self._fitted, indexable(X)
        n_rows, classes = outline(X).n_rows, fitted.classes
        truth = read_truth(y, classes, n_rows)
        weights = read_weights(sample_weight, "sample_weight", n_rows)
        rows = weighted_rows(n_rows, weights)
        first = first_weights(None if weights is None else weights[rows], len(rows))
        verdicts, rule = (each[rows] for each in self._verdicts(X)), self._rule(0 if classes is None else len(classes))
        for each in follow_weights(verdicts, truth[rows], first, self.estimator_weights_, rule):
            spread = np.zeros(n_rows)
            spread[rows] = each
            yield spread

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """`score` after each round."""
        metric = accuracy_score if isinstance(self, Classifier) else r2_score
        return (metric(y, predicted, sample_weight=sample_weight) for predicted in self.staged_predict(X))

    @functools.cached_property
    def estimators_(self) -> list[Any]:
        """Each member as a model of its own."""
        fitted = self._fitted
        if fitted.model is None:
            return list(fitted.members)
        trees = range(fitted.model.n_trees)
        parts = (
            fitted.model.part(tree, tree + 1) if fitted.classes is None else voter_of(fitted.model, tree)
            for tree in trees
        )
        attributes = member_attributes(fitted, fitted.attributes["_max_features"])
        return [
            self._base()._adopt(Fitted(fitted.schema, part, fitted.classes, fitted.seed, attributes)) for part in parts
        ]

    @property
    def feature_importances_(self) -> Floats:
        """The mean of the members' importances, weighted by their say."""
        members, n_columns = self.estimators_, self.n_features_in_
        return mean_importances(members, self.estimator_weights_, [np.arange(n_columns)] * len(members), n_columns)


@with_parameters(learning_rate=_LEARNING_RATE)
class AdaBoostClassifier(AdaBoost, Classifier):
    """A weighted vote of classifiers, stumps by default, each aimed at the rows that those before it got wrong."""

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        sampling: str = "auto",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_arguments(locals())

    def _staged_votes(self, X: Any) -> Iterator[Floats]:
        votes, verdicts = np.zeros(1), self._verdicts(X)
        for codes, say in zip(verdicts, self.estimator_weights_, strict=True):
            ballots = 2 * codes[:, None] - 1 if self.n_classes_ == 2 else codes[:, None] == np.arange(self.n_classes_)
            votes = votes + say * ballots
            yield votes

    def _votes(self, X: Any) -> Floats:
        if self._fitted.model:
            model, table = self._read(X)
            return model.predict(table, self.n_jobs, linked=False)
        return functools.reduce(lambda _, later: later, self._staged_votes(X))

    def _as_probabilities(self, votes: Floats) -> Floats:
        return apply_link("double logistic" if self.n_classes_ == 2 else "double softmax", votes)

    def _predict(self, X: Any) -> Floats:
        return self._as_probabilities(self._votes(X))

    def decision_function(self, X: Any) -> Floats:
        """The margin Σ α·h with h = ±1 or, with more than two classes, the say of each class's voters."""
        return flatten_lone(self._votes(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return (flatten_lone(votes).copy() for votes in self._staged_votes(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return map(self._as_probabilities, self._staged_votes(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """`predict` after each round."""
        return map(self._labeller(), self.staged_predict_proba(X))


@with_parameters(
    learning_rate=_LEARNING_RATE,
    loss=Parameter("How a row's miss, as a share of the largest, counts.", one_of("linear", "square", "exponential")),
)
class AdaBoostRegressor(AdaBoost, Regressor):
    """AdaBoost.R2: the weighted median of regressors, stumps by default, each aimed at the worst misses so far."""

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        sampling: str = "auto",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_arguments(locals())

    def _median(self, verdicts: Floats) -> Floats:
        n_parts, says = verdicts.size // _CELLS_AT_ONCE + 1, self.estimator_weights_[: verdicts.shape[1]]
        return np.concatenate([weighted_median(part, says) for part in np.array_split(verdicts, n_parts)])

    def _predict(self, X: Any) -> Floats:
        return self._median(np.column_stack(list(self._verdicts(X))))[:, None]

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """`predict` after each round."""
        verdicts = np.column_stack(list(self._verdicts(X)))
        return (self._median(verdicts[:, :count]) for count in range(1, verdicts.shape[1] + 1))
