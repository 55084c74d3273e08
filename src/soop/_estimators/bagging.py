"""Bagging of any estimator. soop's own trees run on the forest engine."""

import functools
import time
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed

from soop._data.passing import in_fit_order, outline, take
from soop._estimators.bag_options import CLASS_BOOTSTRAP, choose_bags, count_draws, describe_bags
from soop._estimators.bagged import TREES_WITHOUT_BAGS, Bagged, range_of
from soop._estimators.base import Classifier, Floats, Regressor
from soop._estimators.has_base import HasBase, suits_engine
from soop._estimators.members import (
    ballots_of,
    check_loaded_members,
    fit_on_rows,
    kind_of_model,
    mean_importances,
    seeded_copy,
    takes_weights,
)
from soop._estimators.parameters import PARAMETERS, Parameter, integer, share, with_parameters
from soop._estimators.routing import route, router_of
from soop._estimators.state import Fitted, Given
from soop._estimators.tree import DecisionTree
from soop._explain.draws import spread_of
from soop._fit.adaboost import draw_by_weight
from soop._fit.out_of_bag import OutOfBag
from soop._fit.progress import Progress
from soop._fit.training_set import pick
from soop._grow.bags import Bagging, bag_counts, column_counts
from soop._runtime.threads import usable_threads

_SECONDS_WORTH_PROCESSES = 3.0
_FOREIGN_MEMBERS = 10
_N_ESTIMATORS = PARAMETERS["n_estimators"].or_auto(
    f"adds soop trees until the out-of-bag error has levelled off, or is {TREES_WITHOUT_BAGS} if they leave no rows "
    f"out. Of any other estimator it is {_FOREIGN_MEMBERS}."
)
_MAX_FEATURES = Parameter("The number or share of columns that each member draws.", integer(1), share("(0, 1]"))


def _columns_among(counts: NDArray[Any]) -> NDArray[np.intp] | None:
    return None if (counts == 1).all() else np.repeat(np.arange(len(counts)), counts)


def _fit_member(base: Any, X: Any, given: Given, bagging: Bagging, number: int) -> Any:
    counts, columns = bag_counts(bagging, number)
    member, X, rows = seeded_copy(base, given.seed, number), take(X, None, _columns_among(columns)), given.rows
    weights = counts.astype(np.float64)
    if given.weights is not None:
        weights *= given.weights[rows] / given.weights[rows].mean()
    if takes_weights(member):
        return fit_on_rows(member, X, given, rows[counts > 0], weights[counts > 0])
    is_uneven = given.weights is not None and np.ptp(given.weights[rows]) > 0
    # The bag itself was drawn with `given.seed`, and these draws must not repeat its random numbers.
    repeats = draw_by_weight(weights, int(counts.sum()), given.seed + 1, number) if is_uneven else counts
    return fit_on_rows(member, X, given, np.repeat(rows, repeats), None)


class BaggingEnsemble(HasBase, Bagged):
    max_features: float
    bootstrap_features: bool

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any) -> Self:
        """Fit the members on a table, its target and, optionally, a weight for each row.

        Rows with the same value in `groups`, such as one patient's, are drawn together or left out together.
        With metadata routing, each member gets the `fit_params` that the base requests, cut to its own rows.
        """
        routed = route(self, ["estimator"], fit_params)["estimator"]
        # The bags have a say in these, even where the base requests them under another name.
        sample_weight, groups = routed.pop("sample_weight", sample_weight), routed.pop("groups", groups)
        with self._progress() as progress:
            if self._runs_on_engine():
                given = self._read_given(X, y, sample_weight, groups=groups)
                return self._adopt(self._fit_trees(given, self._bagging(given), progress))
            X = self._for_members(X)
            given = self._read_given(X, y, sample_weight, outline, groups)._replace(routed=routed)
            return self._adopt(self._fit_members(X, given, self._bagging(given), progress))

    def get_metadata_routing(self) -> Any:
        """Which arguments of `fit` go to the base estimator."""
        return router_of(
            self, {} if self.estimator is None else {"estimator": self.estimator}, ("sample_weight", "groups")
        )

    @property
    def _takes_several_targets(self) -> bool:  # type: ignore[override]
        base = self.estimator
        if isinstance(self, Regressor) and kind_of_model(base) == "regressor":
            return get_tags(base).target_tags.multi_output
        return base is None or suits_engine(base)

    def _tree(self) -> DecisionTree:
        return self._base()

    def _bagging(self, given: Given) -> Bagging:
        n_columns = given.n_columns
        if not n_columns and (self.bootstrap_features or str(self.max_features) != "1.0"):
            raise ValueError("X has no columns to draw. Pass a frame or a 2-D array, or leave max_features at 1.0.")
        n_drawn = n_columns and count_draws(self.max_features, n_columns, self.bootstrap_features, "max_features")
        bagging = choose_bags(given, self.bootstrap, self.max_samples)
        return bagging._replace(n_column_draws=n_drawn, columns_with_replacement=bool(self.bootstrap_features))

    def _fit_members(self, X: Any, given: Given, bagging: Bagging, progress: Progress) -> Fitted:
        earlier, n_members = given.earlier, _FOREIGN_MEMBERS if self.n_estimators == "auto" else int(self.n_estimators)
        members = list(earlier.members) if earlier else []
        if earlier:
            given, n_members = self._resume(given, bagging)
            if n_members == len(members) and not given.is_same_data:
                return earlier
        is_scored = self._scores_out_of_bag(given, bagging)
        if n_members > len(members):
            members += self._new_members(X, given, bagging, range(len(members), n_members), progress)
        return self._gather(members, X, given, bagging, is_scored)

    def _new_members(self, X: Any, given: Given, bagging: Bagging, numbers: range, progress: Progress) -> list[Any]:
        # The source's reader cannot be sent to another process, and members do not need it.
        source = given.source._replace(read=None, matrix=None, sparse=None)  # type: ignore[arg-type]
        base, portable = self._base(), given._replace(source=source, earlier=None)
        n_members, began = len(numbers), time.perf_counter()
        members = [_fit_member(base, X, portable, bagging, numbers[0])]
        # Processes rather than threads, since some libraries share one random generator between their threads.
        is_worth_it = self.n_jobs is not None or (time.perf_counter() - began) * n_members > _SECONDS_WORTH_PROCESSES
        parallel = Parallel(usable_threads(self.n_jobs) if is_worth_it else 1, return_as="generator")
        for member in parallel(delayed(_fit_member)(base, X, portable, bagging, number) for number in numbers[1:]):
            members.append(member)
            progress.show(len(members) / n_members)
        return members

    def _gather(self, members: list[Any], X: Any, given: Given, bagging: Bagging, is_scored: bool) -> Fitted:
        out_of_bag = OutOfBag(bagging, given.source.n_rows, given.rows, given.targets[given.rows], given.n_classes)
        attributes = {
            "n_estimators_": len(members),
            "_bags": describe_bags(bagging, given),
            **given.fingerprints(None),
            "_probe": self._probe(members[0], X, bagging, given),
            "_range": range_of(given),
        }
        fitted = Fitted(
            self._outline_schema(given),
            None,
            given.classes,
            given.seed,
            attributes,
            tuple(members),
            several=given.several,
        )
        if not is_scored:
            return fitted
        width = given.n_classes or given.targets[0].size
        for number, member in enumerate(members):
            out = np.flatnonzero(~out_of_bag.in_bag(number)).astype(np.uint32)
            table = take(X, out, _columns_among(column_counts(bagging, number)))
            out_of_bag.add_member(out, self._ballots(member, table, given) if len(out) else np.empty((0, width)))
        rows = given.rows
        scored = X if len(rows) == given.source.n_rows else take(X, rows)
        calibrate = functools.partial(
            self._calibration_on, fitted, scored, given.targets[rows], groups=pick(given.groups, rows)
        )
        return self._with_scores(fitted, given, out_of_bag, calibrate)

    def _probe(self, first: Any, X: Any, bagging: Bagging, fit: Given | Fitted) -> Floats:
        """What the first member says of some rows. It stands in for a fingerprint of a table that soop cannot read."""
        rows = np.unique(np.linspace(0, X.shape[0] - 1, 200).astype(np.intp))
        return self._ballots(first, take(X, rows, _columns_among(column_counts(bagging, 0))), fit)[:, -1]

    def _is_training_data(self, X: Any, y: Any, in_order: bool = True) -> bool:
        fitted = self._fitted
        if fitted.model or not self._knows_bags:
            return super()._is_training_data(X, y, in_order)
        X = in_fit_order(X, fitted.schema, type(self).__name__)
        if not super()._is_training_data(X, y):
            return False
        found = self._probe(fitted.members[0], X, self._bags[0], fitted)
        return np.allclose(found, fitted.attributes["_probe"], atol=0)

    def _ballots(self, member: Any, X: Any, fit: Given | Fitted) -> Floats:
        if fit.several:
            return np.asarray(member.predict(X), np.float64)
        return ballots_of(
            member, X, fit.classes, getattr(self, "voting", "") == "soft" and hasattr(member, "predict_proba")
        )

    def _in_fit_order(self, X: Any) -> Any:
        schema = self._fitted.schema
        X = in_fit_order(X, schema, type(self).__name__)
        # A frame could not repeat columns as the array in fit did.
        may_repeat = self.bootstrap_features and schema.columns and not schema.names and not hasattr(X, "tocsr")
        return np.asanyarray(X) if may_repeat else X

    def _table_of(self, member: int, X: Any) -> Any:
        """The columns that a member takes, of a table from `_in_fit_order`."""
        counts = np.bincount(self._columns_of(member), minlength=len(self._fitted.schema.columns))
        return take(X, None, _columns_among(counts))

    def _all_ballots(self, X: Any) -> Iterator[Floats]:
        fitted, X = self._fitted, self._in_fit_order(X)
        return (
            self._ballots(member, self._table_of(number, X), fitted) for number, member in enumerate(fitted.members)
        )

    def _predict(self, X: Any) -> Floats:
        return super()._predict(X) if self._fitted.model else sum(self._all_ballots(X), np.zeros(1)) / self._n_members

    def _spreads(self, X: Any) -> Floats:
        if self._fitted.model:
            return super()._spreads(X)
        return spread_of(np.hstack(list(self._all_ballots(X))), None, self._unit)[:, None]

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


@with_parameters(n_estimators=_N_ESTIMATORS, max_features=_MAX_FEATURES, bootstrap=CLASS_BOOTSTRAP)
class BaggingClassifier(BaggingEnsemble, Classifier):
    """A vote of copies of one classifier, each fitted on random rows and columns."""

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int | str = "auto",
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool | str = True,
        bootstrap_features: bool = False,
        oob_score: Any = "auto",
        voting: str = "soft",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_arguments(locals())

    @available_if(lambda bagging: hasattr(bagging.estimator, "decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """The mean of the scores of those members whose rows held every class. Only if the base has scores."""
        fitted, X = self._fitted, self._in_fit_order(X)
        able = [
            (number, member)
            for number, member in enumerate(fitted.members)
            if len(member.classes_) == self.n_classes_ and hasattr(member, "decision_function")
        ]
        if not able:
            raise ValueError("No member's rows held every class. Fit with bootstrap='stratified'.")
        scores = (member.decision_function(self._table_of(number, X)) for number, member in able)
        return sum(scores, np.zeros(1)) / len(able)


@with_parameters(n_estimators=_N_ESTIMATORS, max_features=_MAX_FEATURES)
class BaggingRegressor(BaggingEnsemble, Regressor):
    """The mean of copies of one regressor, each fitted on random rows and columns."""

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int | str = "auto",
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: Any = "auto",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_arguments(locals())
