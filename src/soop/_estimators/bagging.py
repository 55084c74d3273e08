"""Bagging of any estimator. soop's own trees run on the forest engine."""

import time
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.parallel import Parallel, delayed

from soop._data.passing import in_fit_order, indexable, outline, outline_schema, take
from soop._estimators.bagged import Bagged, count_draws
from soop._estimators.base import Classifier, Fitted, Floats, Given, Regressor
from soop._estimators.has_base import HasBase
from soop._estimators.members import (
    ballots_of,
    check_loaded_members,
    fit_on_rows,
    mean_importances,
    seeded_copy,
    takes_weights,
)
from soop._estimators.parameters import Parameter, integer, share, with_parameters
from soop._estimators.tree import DecisionTree
from soop._fit.adaboost import draw_by_weight
from soop._fit.progress import Progress
from soop._grow.bags import Bagging, bag_counts
from soop._runtime.threads import usable_threads

_SECONDS_WORTH_PROCESSES = 3.0
_MAX_FEATURES = Parameter("The number or share of columns that each member draws.", integer(1), share("(0, 1]"))


def _columns_among(counts: NDArray[Any]) -> NDArray[np.intp] | None:
    return None if (counts == 1).all() else np.repeat(np.arange(len(counts)), counts)


def _fit_member(base: Any, X: Any, given: Given, bagging: Bagging, number: int) -> Any:
    counts, column_counts = bag_counts(bagging, number)
    member, X, rows = seeded_copy(base, given.seed, number), take(X, None, _columns_among(column_counts)), given.rows
    weights = counts.astype(np.float64)
    if given.weights is not None:
        weights *= given.weights[rows] / given.weights[rows].mean()
    if takes_weights(member):
        return fit_on_rows(member, X, given, rows[counts > 0], weights[counts > 0])
    is_uneven = given.weights is not None and np.ptp(given.weights[rows]) > 0
    # The bag itself was drawn with `given.seed`, and these draws must not repeat its random numbers.
    repeats = draw_by_weight(weights, bagging.n_draws, given.seed + 1, number) if is_uneven else counts
    return fit_on_rows(member, X, given, np.repeat(rows, repeats), None)


class BaggingEnsemble(HasBase, Bagged):
    max_features: float
    bootstrap_features: bool

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the members on a table, its target and, optionally, a weight for each row."""
        with self._progress() as progress:
            if self._runs_on_engine():
                given = self._read_given(X, y, sample_weight)
                return self._adopt(self._fit_trees(given, self._bagging(given), progress))
            X = indexable(X)
            given = self._read_given(X, y, sample_weight, outline)
            return self._adopt(self._fit_members(X, given, self._bagging(given), progress))

    def _tree(self) -> DecisionTree:
        return self._base()

    def _bagging(self, given: Given) -> Bagging:
        n_rows, n_columns = len(given.rows), given.source.n_columns
        n_draws = count_draws(self.max_samples, n_rows, self.bootstrap, "max_samples")
        if self.oob_score and not self.bootstrap and n_draws == n_rows:
            raise ValueError("oob_score needs rows that members leave out. Set bootstrap=True, or lower max_samples.")
        if not n_columns and (self.bootstrap_features or str(self.max_features) != "1.0"):
            raise ValueError("X has no columns to draw. Pass a frame or a 2-D array, or leave max_features at 1.0.")
        n_drawn = n_columns and count_draws(self.max_features, n_columns, self.bootstrap_features, "max_features")
        return Bagging(
            given.seed, n_rows, n_draws, bool(self.bootstrap), n_columns, n_drawn, bool(self.bootstrap_features)
        )

    def _fit_members(self, X: Any, given: Given, bagging: Bagging, progress: Progress) -> Fitted:
        # The source's reader cannot be sent to another process, and members do not need it.
        base, portable = self._base(), given._replace(source=given.source._replace(read=None, matrix=None))  # type: ignore[arg-type]
        began = time.perf_counter()
        members = [_fit_member(base, X, portable, bagging, 0)]
        # Processes rather than threads, since some libraries share one random generator between their threads.
        is_worth_it = (
            self.n_jobs is not None or (time.perf_counter() - began) * self.n_estimators > _SECONDS_WORTH_PROCESSES
        )
        parallel = Parallel(usable_threads(self.n_jobs) if is_worth_it else 1, return_as="generator")
        for member in parallel(
            delayed(_fit_member)(base, X, portable, bagging, number) for number in range(1, self.n_estimators)
        ):
            members.append(member)
            progress.show(len(members) / self.n_estimators)
        attributes = self._note_bags(given, bagging)
        if self.oob_score:
            attributes |= self._score(given, *self._predict_out_of_bag(members, X, given, bagging))
        return Fitted(outline_schema(given.source), None, given.classes, given.seed, attributes, tuple(members))

    def _ballots(self, member: Any, X: Any, classes: NDArray[Any] | None) -> Floats:
        return ballots_of(
            member, X, classes, getattr(self, "voting", "") == "soft" and hasattr(member, "predict_proba")
        )

    def _predict_out_of_bag(self, members: list[Any], X: Any, given: Given, bagging: Bagging) -> tuple[Floats, Floats]:
        n_rows, rows = given.source.n_rows, given.rows
        sums, counts, errors = np.zeros((n_rows, given.n_classes or 1)), np.zeros(n_rows), np.full(len(members), np.nan)
        for number, member in enumerate(members):
            row_counts, column_counts = bag_counts(bagging, number)
            out = np.setdiff1d(np.arange(n_rows), rows[row_counts > 0], assume_unique=True)
            if not len(out):
                continue
            ballots = self._ballots(member, take(X, out, _columns_among(column_counts)), given.classes)
            sums[out] += ballots
            counts[out] += 1
            truth = given.targets[out]
            misses = ballots.argmax(axis=1) != truth if given.n_classes else np.square(ballots[:, 0] - truth)
            scored = misses if given.weights is None else misses[given.weights[out] > 0]
            errors[number] = scored.mean() if len(scored) else np.nan
        return sums / np.where(counts, counts, np.nan)[:, None], errors

    def _predict(self, X: Any) -> Floats:
        fitted = self._fitted
        if fitted.model:
            return super()._predict(X)
        X, n_columns = in_fit_order(X, fitted.schema, type(self).__name__), len(fitted.schema.columns)
        if self.bootstrap_features and n_columns and not fitted.schema.names and not hasattr(X, "tocsr"):
            X = np.asanyarray(X)  # a frame could not repeat columns as the array in fit did
        subsets = (_columns_among(np.bincount(columns, minlength=n_columns)) for columns in self.estimators_features_)
        ballots = (
            self._ballots(member, take(X, None, subset), fitted.classes)
            for member, subset in zip(fitted.members, subsets, strict=True)
        )
        return sum(ballots, np.zeros(1)) / len(fitted.members)

    def _check_loaded(self, fitted: Fitted) -> None:
        super()._check_loaded(fitted)
        if fitted.model is None:
            check_loaded_members(fitted, len(fitted.members))

    @property
    def estimators_features_(self) -> list[NDArray[np.intp]]:
        """For each member, the positions of the columns that it takes, in order. Only unnamed ones repeat."""
        return [self._columns_of(member) for member in range(self._n_members)]

    @property
    def feature_importances_(self) -> Floats:
        """The mean of the members' importances, if they have any."""
        if self._fitted.model:
            return super().feature_importances_
        return mean_importances(
            self._fitted.members, np.ones(self._n_members), self.estimators_features_, self.n_features_in_
        )


@with_parameters(max_features=_MAX_FEATURES)
class BaggingClassifier(BaggingEnsemble, Classifier):
    """A vote of copies of one classifier, each fitted on random rows and columns."""

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: Any = False,
        voting: str = "soft",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
    ) -> None:
        self._keep_arguments(locals())


@with_parameters(max_features=_MAX_FEATURES)
class BaggingRegressor(BaggingEnsemble, Regressor):
    """The mean of copies of one regressor, each fitted on random rows and columns."""

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: Any = False,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
    ) -> None:
        self._keep_arguments(locals())
