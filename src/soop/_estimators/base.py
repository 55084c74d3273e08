"""What all the estimators share: reading the data, predicting, importances and saving."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from soop._data.schema import Schema, learn_schema
from soop._data.source import Source, open_table
from soop._data.table import Rows, Table
from soop._data.targets import class_factors, read_labels, read_numbers, read_weights
from soop._estimators.parameters import Parameter, check_parameters, draw_seed
from soop._estimators.saving import save_estimator
from soop._fit.progress import Progress
from soop._fit.training_set import TrainingSet, select_rows, weighted_rows
from soop._formats.container import FilePath
from soop._model.model import Model

Floats = NDArray[np.float64]


class Given(NamedTuple):
    """The arguments of `fit`, checked. Targets and weights cover every row."""

    source: Source
    targets: NDArray[Any]
    weights: Floats | None
    classes: NDArray[Any] | None
    class_factors: Floats | None
    seed: int

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def rows(self) -> Rows:
        """The rows of positive weight."""
        return weighted_rows(self.source.n_rows, self.weights)


class Fitted(NamedTuple):
    """All that a fit leaves behind. It is put in place whole, so a failed fit changes nothing."""

    schema: Schema
    model: Model
    classes: NDArray[Any] | None
    seed: int
    attributes: dict[str, Any]


def weigh_classes(weights: Floats | None, factors: Floats | None, codes: NDArray[Any]) -> Floats | None:
    if factors is None:
        return weights
    weights = factors[codes] if weights is None else weights * factors[codes]
    if not weights.any():
        raise ValueError("class_weight and sample_weight together give every row a weight of zero.")
    return weights


class Estimator(BaseEstimator):  # type: ignore[misc]
    _parameters: ClassVar[dict[str, Parameter]]
    _attribute_names: ClassVar[tuple[str, ...]]  # those that `Fitted.attributes` may hold
    categorical_features: Any
    n_jobs: int | None
    random_state: Any
    verbose: bool | int | None

    def _keep_arguments(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's `locals()`."""
        for name, value in arguments.items():
            if name not in ("self", "__class__"):
                setattr(self, name, value)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        # Views of the trees are made again on demand.
        return {name: value for name, value in super().__getstate__().items() if name not in ("estimators_", "tree_")}

    def _read_given(self, X: Any, y: Any, sample_weight: Any) -> Given:
        check_parameters(self)
        source = open_table(X)
        classes = factors = None
        targets: NDArray[Any]
        if isinstance(self, Classifier):
            classes, targets = read_labels(y, "y", source.n_rows)
        else:
            targets = read_numbers(y, "y", source.n_rows)
        weights = read_weights(sample_weight, "sample_weight", source.n_rows)
        if classes is not None and self.class_weight not in (None, "balanced_subsample"):
            factors = class_factors(self.class_weight, classes, targets, weights)
        return Given(
            source, targets, weigh_classes(weights, factors, targets), classes, factors, draw_seed(self.random_state)
        )

    def _training_set(self, given: Given, rows: Rows) -> tuple[Schema, TrainingSet]:
        schema, table = learn_schema(given.source, self.categorical_features, rows)
        return schema, select_rows(table, schema.n_codes, rows, given.targets, given.weights, given.n_classes)

    def _progress(self) -> Progress:
        return Progress(type(self).__name__, None if self.verbose is None else bool(self.verbose))

    def _adopt(self, fitted: Fitted) -> Self:
        attributes = {"_state": fitted, "n_features_in_": len(fitted.schema.columns), "n_outputs_": 1}
        if fitted.schema.has_text_names:
            attributes["feature_names_in_"] = np.array(fitted.schema.names, object)
        if fitted.classes is not None:
            attributes |= {"classes_": fitted.classes, "n_classes_": len(fitted.classes)}
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        vars(self).update(attributes | fitted.attributes)
        return self

    def _check_loaded(self, fitted: Fitted) -> None:
        """Raise ValueError unless this class could have made what a file holds."""

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state

    def _encode(self, X: Any) -> Table:
        return self._fitted.schema.encode(open_table(X), type(self).__name__)

    def _predict(self, X: Any, linked: bool = True) -> Floats:
        return self._fitted.model.predict(self._encode(X), self.n_jobs, linked)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The index of the leaf that each row reaches in each tree, of shape (rows, trees)."""
        return self._fitted.model.leaves(self._encode(X), self.n_jobs).astype(np.intp)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of what all the splits gained."""
        return self._fitted.model.importances.copy()

    @property
    def split_counts_(self) -> NDArray[np.int64]:
        """The number of splits on each column."""
        return self._fitted.model.split_counts.copy()

    @property
    def is_categorical_(self) -> NDArray[np.bool_]:
        """Which columns were read as categories."""
        return self._fitted.schema.n_codes > 0

    def save(self, path: FilePath) -> None:
        """Write the fitted model to one file, which `soop.load` reads. The file is replaced whole or not at all."""
        save_estimator(self, path)


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    class_weight: Any
    classes_: NDArray[Any]

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of `classes_`."""
        return self._predict(X)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's most probable class; in a tie, the first in `classes_`."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    def predict(self, X: Any) -> Floats:
        """Each row's predicted target."""
        return self._predict(X)[:, 0]
