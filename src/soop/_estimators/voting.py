"""Votes and means of members of any kind."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import LabelEncoder

from soop._data.passing import indexable, outline, outline_schema
from soop._estimators.base import Classifier, Floats, Regressor
from soop._estimators.members import as_labels, ballots_of, check_loaded_members, verdicts_of
from soop._estimators.panel import N_JOBS, Panel, fit_copy, is_dropped
from soop._estimators.parameters import with_parameters
from soop._estimators.state import Fitted

TIE = 1e-14


def _all_classes(classes: NDArray[Any], members: dict[str, Any]) -> NDArray[Any]:
    """A frozen member may know classes that this y lacks."""
    for name, member in members.items():
        own = as_labels(member.classes_)
        if set(own.tolist()).isdisjoint(classes.tolist()):
            raise ValueError(
                f"The member {name!r} was fitted on the labels {own.tolist()[:5]}, but y has {classes.tolist()[:5]}."
            )
        classes = classes if set(own.tolist()) <= set(classes.tolist()) else np.union1d(classes, own)
    return classes


class Voting(Panel):
    _attribute_names = ("_names",)
    weights: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any) -> Self:
        """Fit a copy of each member, unless frozen, on the table as it is. Those that take `groups` get it.

        With metadata routing, each member gets the arguments that it requests.
        """
        X = indexable(X)
        given, members = self._read_given(X, y, sample_weight, outline, groups), self._active_members()
        self._says()
        pairs = zip(members.values(), self._hand_out(given, sample_weight, groups, fit_params), strict=True)
        fitted = self._map(fit_copy, [(member, X, given.labels, handed) for member, handed in pairs])
        members, classes = dict(zip(members, fitted, strict=True)), given.classes
        for name, member in members.items():
            if self._is_soft and not hasattr(member, "predict_proba"):
                raise TypeError(
                    f"voting='soft' needs probabilities, which the member {name!r} lacks. Use voting='hard'."
                )
        classes = None if classes is None else _all_classes(classes, members)
        attributes = {"_names": list(members), **self._fingerprints(given)}
        return self._adopt(Fitted(outline_schema(given.source), None, classes, 0, attributes, tuple(fitted)))

    @property
    def _is_soft(self) -> bool:
        return getattr(self, "voting", "") == "soft"

    def _says(self) -> Floats:
        is_active = np.array([not is_dropped(member) for _, member in self._pairs()])
        weights = [1.0] * len(is_active) if self.weights is None else list(self.weights)
        if len(weights) != len(is_active):
            raise ValueError(f"weights has {len(weights)} values for {len(is_active)} estimators. Give one for each.")
        are_numbers = all(isinstance(weight, int | float | np.number) and 0 <= weight < np.inf for weight in weights)
        if not (are_numbers and np.array(weights)[is_active].any()):
            raise ValueError(f"weights must be non-negative numbers that are not all zero, not {self.weights!r}.")
        return np.array(weights, np.float64)[is_active]

    def _check_loaded(self, fitted: Fitted) -> None:
        super()._check_loaded(fitted)
        check_loaded_members(fitted, len(self._says()))

    def _ballots(self, X: Any) -> list[Floats]:
        X = self._in_fit_order(X)
        return [ballots_of(member, X, self._fitted.classes, self._is_soft) for member in self.estimators_]

    def _predict(self, X: Any) -> Floats:
        return np.average(self._ballots(X), axis=0, weights=self._says())

    def transform(self, X: Any) -> NDArray[Any]:
        """Each member's predictions, side by side: numbers, the positions of classes, or probabilities if soft."""
        if self._is_soft:
            return np.hstack(self._ballots(X)) if self.flatten_transform else np.stack(self._ballots(X))
        X = self._in_fit_order(X)
        return np.column_stack([verdicts_of(member, X, self._fitted.classes) for member in self.estimators_])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The names of the columns of `transform`."""
        self._check_input_names(input_features)
        if self._is_soft and not self.flatten_transform:
            raise ValueError("transform gives three dimensions, which have no names. Set flatten_transform=True.")
        return np.array(self._column_names([self.n_classes_ if self._is_soft else 1] * len(self.estimators_)), object)


@with_parameters(n_jobs=N_JOBS)
class VotingClassifier(Voting, Classifier):
    """A hard or soft, plain or weighted vote of classifiers. A tie goes to the class that is first in `classes_`."""

    def __init__(
        self,
        estimators: Any,
        *,
        voting: str = "hard",
        weights: Any = None,
        flatten_transform: bool = True,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
    ) -> None:
        self._keep_arguments(locals())

    @property
    def le_(self) -> LabelEncoder:
        """Turns the positions that a hard vote's `transform` gives into labels."""
        return LabelEncoder().fit(self._fitted.classes)

    def _predict(self, X: Any) -> Floats:
        # Votes that are equal but for rounding, such as 0.1 + 0.2 and 0.3, are a tie.
        shares = super()._predict(X)
        top = shares.max(axis=1, keepdims=True)
        return np.where(shares > top - TIE, top, shares)


@with_parameters(n_jobs=N_JOBS)
class VotingRegressor(Voting, Regressor):
    """The plain or weighted mean of regressors."""

    def __init__(
        self, estimators: Any, *, weights: Any = None, n_jobs: int | None = None, verbose: bool | int | None = None
    ) -> None:
        self._keep_arguments(locals())
