"""Ensembles of copies of one base estimator, which run on soop's engine when the base is its own tree."""

from typing import Any

from sklearn.base import clone

from soop._data.passing import in_fit_order, indexable, outline_schema
from soop._data.schema import Schema
from soop._estimators.base import Classifier, Estimator
from soop._estimators.members import adopt_input_tags, check_kind
from soop._estimators.parameters import check_parameters
from soop._estimators.state import Given
from soop._estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor


def suits_engine(base: Any) -> bool:
    """Each member would work out a `class_weight` for itself."""
    return type(base) in (DecisionTreeClassifier, DecisionTreeRegressor) and getattr(base, "class_weight", None) is None


class HasBase(Estimator):
    _default_depth: int | None = None
    _may_lack_trees = True
    estimator: Any

    def __sklearn_tags__(self) -> Any:
        return adopt_input_tags(super().__sklearn_tags__(), [self.estimator])

    def _base(self) -> Any:
        """An unfitted copy of the base estimator."""
        tree_class = DecisionTreeClassifier if isinstance(self, Classifier) else DecisionTreeRegressor
        base = tree_class(max_depth=self._default_depth) if self.estimator is None else clone(self.estimator)
        if self.categorical_features is None:
            return base
        if not (isinstance(base, Estimator) and "categorical_features" in base._parameters):
            raise ValueError(f"categorical_features is for soop's own estimators, and {base!r} would ignore it.")
        return base.set_params(categorical_features=self.categorical_features)

    def _runs_on_engine(self) -> bool:
        check_parameters(self)
        if self.estimator is not None:
            check_kind(self.estimator, "The estimator", self, None)
        base = self._base()
        if runs := suits_engine(base):
            check_parameters(base)
        if (earlier := self._earlier_fit()) and runs != (earlier.model is not None):
            raise ValueError("warm_start cannot mix soop's trees with other members. Set estimator back as it was.")
        return runs

    def _for_members(self, X: Any) -> Any:
        """The table that `fit` hands to members which read it themselves."""
        earlier = self._earlier_fit()
        return in_fit_order(X, earlier.schema, type(self).__name__) if earlier else indexable(X)

    def _outline_schema(self, given: Given) -> Schema:
        return given.earlier.schema if given.earlier else outline_schema(given.source)

    @property
    def estimator_(self) -> Any:
        """The unfitted model that the members are copies of."""
        self._fitted  # noqa: B018
        return self._base()
