"""Stacking's default final models. They keep only their coefficients, so that a model file can hold them."""

from typing import Any, Self

import numpy as np
from sklearn.utils import check_array

from soop._data.passing import indexable, outline, outline_schema
from soop._estimators.base import Classifier, Estimator, Floats, Regressor, flatten_lone
from soop._estimators.parameters import BOOLEAN, Parameter, with_parameters
from soop._estimators.state import Fitted
from soop._formats.checks import require
from soop._formats.documents import read_array
from soop._model.links import apply_link


class Blend(Estimator):
    _attribute_names = ("coef_", "intercept_")
    _may_lack_trees = True
    n_jobs = None

    def _numbers(self, X: Any) -> Any:
        try:
            return check_array(X, accept_sparse="csr", dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(
                "The default final_estimator is linear, and takes neither text nor gaps. With passthrough=True, give "
                "one that does, such as soop's gradient boosting."
            ) from error

    def _solve(self, X: Any, y: Any, weights: Floats | None) -> tuple[Floats, Floats]:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        given = self._read_given(indexable(X), y, sample_weight, outline)
        weights = None if given.weights is None else given.weights / given.weights[given.rows].mean()
        coefficients, intercept = self._solve(self._numbers(X), given.targets, weights)
        attributes = {"coef_": coefficients, "intercept_": intercept}
        return self._adopt(Fitted(outline_schema(given.source), None, given.classes, 0, attributes))

    def _scores(self, X: Any) -> Floats:
        coefficients, intercept = (self._fitted.attributes[name] for name in self._attribute_names)
        return self._numbers(X) @ np.atleast_2d(coefficients).T + intercept

    def _check_loaded(self, fitted: Fitted) -> None:
        n_classes = 0 if fitted.classes is None else len(fitted.classes)
        n_outputs, coefficients = n_classes if n_classes > 2 else 1, fitted.attributes["coef_"]
        shape = np.atleast_2d(read_array(coefficients, np.float64, 2 if n_classes else 1)).shape
        intercept = read_array(np.atleast_1d(fitted.attributes["intercept_"]), np.float64)
        require(np.isfinite(np.append(coefficients, intercept)), "a coefficient is not finite")
        fits = shape == (n_outputs, len(fitted.schema.columns)) and len(intercept) == n_outputs
        require(fits and fitted.model is None, "the coefficients have the wrong shape")


@with_parameters()
class LogisticBlend(Blend, Classifier):
    """scikit-learn's logistic regression, at its default strength."""

    def __init__(self) -> None:
        pass

    def _solve(self, X: Any, y: Any, weights: Floats | None) -> tuple[Floats, Floats]:
        from sklearn.linear_model import LogisticRegression

        solved = LogisticRegression(max_iter=1000).fit(X, y, weights)
        return solved.coef_, solved.intercept_

    def _predict(self, X: Any) -> Floats:
        scores = self._scores(X)
        return apply_link("logistic" if scores.shape[1] == 1 else "softmax", scores)

    def decision_function(self, X: Any) -> Floats:
        return flatten_lone(self._scores(X))


@with_parameters(positive=Parameter("Whether no coefficient may be negative.", BOOLEAN))
class LinearBlend(Blend, Regressor):
    """Least squares. Forbidding negative coefficients steadies it among similar members, whatever the target's unit."""

    def __init__(self, positive: bool = True) -> None:
        self.positive = positive

    def _solve(self, X: Any, y: Any, weights: Floats | None) -> tuple[Floats, Floats]:
        from sklearn.linear_model import LinearRegression

        unit = np.ptp(y) or 1.0
        solved = LinearRegression(positive=self.positive).fit(X / unit, y / unit, weights)
        return solved.coef_, solved.intercept_ * unit

    def _predict(self, X: Any) -> Floats:
        return self._scores(X)
