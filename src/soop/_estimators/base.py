"""What all the estimators share: reading the data, predicting, importances and saving."""

import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from soop._data.fingerprint import fingerprint
from soop._data.passing import indexable, outline
from soop._data.schema import Schema, learn_schema
from soop._data.several import has_several, read_several
from soop._data.source import Source, open_table
from soop._data.table import Rows, Table
from soop._data.targets import (
    Codes,
    class_factors,
    codes_among,
    read_groups,
    read_labels,
    read_numbers,
    read_truth,
    read_weights,
)
from soop._estimators.equivalents import advice
from soop._estimators.parameters import Parameter, check_coverage, check_parameters, draw_seed
from soop._estimators.saving import save_estimator
from soop._estimators.state import FINGERPRINTS, MIXED, Fitted, Given, weigh_classes
from soop._explain.conformal import Calibration, calibrate_intervals, calibrate_sets, intervals, sets
from soop._explain.noise import by_boosting, by_forest, calibrate_with_noise
from soop._fit.progress import Progress
from soop._fit.training_set import TrainingSet, pick, select_rows, weighted_rows
from soop._formats.container import FilePath
from soop._model.model import Model

Floats = NDArray[np.float64]

_DERIVED = ("estimators_", "tree_")  # made again on demand


def require_one_target(model: Any, function: str) -> None:
    if isinstance(model, Estimator) and (several := model._fitted.several):
        raise ValueError(
            f"{function} needs a model of one target, but this {type(model).__name__} has {len(several.names)}. "
            "Fit a model to the target in question."
        )


def flatten_lone(columns: Floats) -> Floats:
    return columns[:, 0] if columns.shape[1] == 1 else columns


class Estimator(BaseEstimator):
    _parameters: ClassVar[dict[str, Parameter]]
    _attribute_names: ClassVar[tuple[str, ...]]  # those that `Fitted.attributes` may hold
    _may_lack_trees = False
    _has_spread = False
    _takes_several_targets = False
    _how_to_calibrate = "Use a forest or gradient boosting"
    categorical_features: Any
    n_jobs: int | None
    random_state: Any
    verbose: bool | int | None

    def _keep_arguments(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's `locals()`."""
        for name, value in arguments.items():
            if name not in ("self", "__class__"):
                setattr(self, name, value)

    def set_params(self, **parameters: Any) -> Self:
        """Change parameters, also those of a member as `name__parameter`."""
        own = self.get_params()
        for name in parameters:
            if name not in own and "__" not in name:
                remedy = advice(name, type(self), list(self.get_params(deep=False)))
                raise ValueError(f"Invalid parameter {name!r} for {type(self).__name__}. {remedy}")
        return super().set_params(**parameters)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._takes_several_targets
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name not in _DERIVED}

    def _read_given(
        self, X: Any, y: Any, sample_weight: Any, opener: Callable[[Any], Source] = open_table, groups: Any = None
    ) -> Given:
        check_parameters(self)
        source = opener(X)
        classes = factors = several = None
        targets: NDArray[Any]
        earlier = self._earlier_fit()
        weights = read_weights(sample_weight, "sample_weight", source.n_rows)
        class_weight = getattr(self, "class_weight", None)
        if isinstance(class_weight, str) and class_weight == "balanced_subsample":
            class_weight = None
        if self._takes_several_targets and has_several(y):
            several, targets, weights = read_several(
                y, source.n_rows, isinstance(self, Classifier), weights, class_weight
            )
        elif earlier and (classes := earlier.classes) is not None:
            targets = codes_among(classes, y, "y", source.n_rows, "the earlier fit, which warm_start adds to,")
        elif isinstance(self, Classifier):
            classes, targets = read_labels(y, "y", source.n_rows)
        else:
            targets = read_numbers(y, "y", source.n_rows)
        if classes is not None and class_weight is not None:
            factors = class_factors(class_weight, classes, cast(Codes, targets), weights)
        seed = earlier.seed if earlier else draw_seed(getattr(self, "random_state", 0))
        weights, groups = weigh_classes(weights, factors, targets), read_groups(groups, source.n_rows)
        if groups is not None and not np.ptp(groups[weighted_rows(source.n_rows, weights)]):
            raise ValueError("groups puts all the rows in one group, so none can be left out. Give two or more.")
        if earlier and not (several.is_like(earlier.several) if several else earlier.several is None):
            raise ValueError("warm_start needs the targets of the earlier fit, with the same classes in each.")
        is_same = earlier is not None and MIXED not in earlier.attributes and self._is_training_data(X, y)
        return Given(source, targets, weights, classes, factors, seed, groups, several, earlier, is_same)

    def _earlier_fit(self) -> Fitted | None:
        return self._state if getattr(self, "warm_start", False) and self.__sklearn_is_fitted__() else None

    def _count_to_add(self, n_present: int) -> int:
        """In a warm start. "auto" has already chosen its number."""
        wanted = n_present if self.n_estimators == "auto" else int(self.n_estimators)
        if wanted < n_present:
            raise ValueError(
                f"n_estimators={wanted} must be larger or equal to the {n_present} that are fitted, since warm_start "
                "only adds. Raise it, or set warm_start=False to start anew."
            )
        if wanted == n_present:
            warnings.warn(
                f"Warm-start fitting without increasing n_estimators does not add anything. Set it above {n_present}, "
                "or set warm_start=False to start anew.",
                stacklevel=3,
            )
        return wanted - n_present

    def _training_set(self, given: Given, rows: Rows | None = None) -> tuple[Schema, TrainingSet]:
        """Of these rows, or of all that have a positive weight."""
        rows = given.rows if rows is None else rows
        if given.earlier:
            schema, table = given.earlier.schema, given.earlier.schema.encode(given.source, "the earlier fit")
        else:
            schema, table = learn_schema(given.source, self.categorical_features, rows)
        training = select_rows(table, schema.n_codes, rows, given.targets, given.weights, given.n_classes)
        class_counts = given.several.class_counts if given.several else ()
        return schema, training._replace(groups=pick(given.groups, rows), class_counts=class_counts)

    def _progress(self) -> Progress:
        return Progress(type(self).__name__, None if self.verbose is None else bool(self.verbose))

    def _adopt(self, fitted: Fitted) -> Self:
        attributes: dict[str, Any] = {"_state": fitted, "n_outputs_": 1}
        if fitted.schema.columns:
            attributes["n_features_in_"] = len(fitted.schema.columns)
        if fitted.schema.has_text_names:
            attributes["feature_names_in_"] = np.array(fitted.schema.names, object)
        if fitted.classes is not None:
            attributes |= {"classes_": fitted.classes, "n_classes_": len(fitted.classes)}
        if several := fitted.several:
            attributes["n_outputs_"] = len(several.names)
            attributes |= (
                {"classes_": several.classes, "n_classes_": [*several.class_counts]} if several.classes else {}
            )
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        for name, value in (attributes | fitted.attributes).items():
            if name == "_state" or not name.startswith("_"):
                setattr(self, name, value)
        return self

    def _check_loaded(self, fitted: Fitted) -> None:
        """Raise ValueError unless this class could have made what a file holds."""

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state

    @property
    def _model(self) -> Model:
        if self._fitted.model is None:
            raise AttributeError(f"This {type(self).__name__} has no trees of its own. Ask its estimators_ instead.")
        return self._fitted.model

    def _title_of(self, member: int) -> str:
        """How messages refer to a member."""
        return str(member)

    def _read(self, X: Any) -> tuple[Model, Table]:
        """The trees and a table for them, from one and the same fit even if another thread is fitting anew."""
        fitted = self._fitted
        return fitted.model or self._model, fitted.schema.encode(open_table(X), type(self).__name__)

    def _is_training_data(self, X: Any, y: Any, in_order: bool = True) -> bool:
        """Whether these are all the rows that were given to one `fit` and no others, in that order or in any."""
        fitted = self._fitted
        in_order |= FINGERPRINTS[False] not in fitted.attributes
        table = self._read(X)[1] if fitted.model else None
        n_rows = table.n_rows if table else outline(indexable(X)).n_rows
        try:
            if fitted.several and has_several(y):
                targets = read_several(y, n_rows, isinstance(self, Classifier), None, None)[1]
            else:
                targets = read_truth(y, fitted.classes, n_rows)
        except ValueError:  # which fit would have raised too
            return False
        known = (fitted.attributes.get(FINGERPRINTS[in_order]), *fitted.attributes.get(MIXED, ()))
        return fingerprint(table, targets, in_order) in known

    def _predict(self, X: Any) -> Floats:
        model, table = self._read(X)
        return model.predict(table, self.n_jobs)

    def _spreads(self, X: Any) -> Floats:
        """How far the members disagree on each row, as a column, or no column unless `_has_spread`."""
        return np.empty((outline(indexable(X)).n_rows, 0))

    def _hints(self, X: Any, calibration: Calibration) -> Floats:
        """For each row, things that grow with the size of its miss."""
        if calibration.noise is None:
            return self._spreads(X)
        table = (calibration.noise_schema or self._fitted.schema).encode(open_table(X), type(self).__name__)
        return np.hstack([self._spreads(X), calibration.noise.predict(table, self.n_jobs)])

    def _calibration_on(
        self, fitted: Fitted, X: Any, targets: Floats, predictions: Floats, spreads: Floats, groups: Codes | None = None
    ) -> Calibration | None:
        """For intervals, from predictions for rows that were not trained on; NaN in the others."""
        rows = weighted_rows(len(targets), None)
        if fitted.model:
            schema, table = fitted.schema, fitted.schema.encode(open_table(X), type(self).__name__)
        else:
            try:
                schema, table = learn_schema(open_table(X), None, rows)
            except (TypeError, ValueError):  # only the members can read it, as with sparse input or documents
                return calibrate_intervals(targets, predictions, spreads)
        held = TrainingSet(table, schema.n_codes, rows, targets, None, 0, groups=groups)
        learn = by_boosting if fitted.model and not fitted.model.is_mean else by_forest
        calibration = calibrate_with_noise(held, predictions, spreads, learn, fitted.seed, self.n_jobs)
        return calibration and calibration._replace(
            noise_schema=schema if calibration.noise and not fitted.model else None
        )

    def _calibration_for(self, coverage: float) -> Calibration:
        check_coverage(coverage)
        require_one_target(self, "An interval or a set")
        if self._fitted.calibration is None:
            raise ValueError(
                f"This {type(self).__name__} has no out-of-bag or held-out rows to calibrate on. "
                f"{self._how_to_calibrate}, or call calibrate(X, y) with rows that it did not train on."
            )
        return self._fitted.calibration

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The index of the leaf that each row reaches in each tree, of shape (rows, trees)."""
        model, table = self._read(X)
        return model.leaves(table, self.n_jobs).astype(np.intp)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of what all the splits gained."""
        return self._model.importances.copy()

    @property
    def split_counts_(self) -> NDArray[np.int64]:
        """The number of splits on each column."""
        return self._model.split_counts.copy()

    @property
    def is_categorical_(self) -> NDArray[np.bool_]:
        """Which columns were read as categories."""
        return self._model.n_codes > 0

    def save(self, path: FilePath) -> None:
        """Write the fitted model to one file, which `soop.load` reads. The file is replaced whole or not at all."""
        save_estimator(self, path)

    def to_onnx(self, path: FilePath) -> None:
        """Write the fitted model as ONNX, once onnxruntime has been seen to predict the same. Needs `soop[onnx]`."""
        from soop._estimators.exporting import export_estimator  # which imports the subclasses

        export_estimator(self, path)


class TakesGroups(Estimator):
    # As without routing, groups that are meant for a splitter need no word to the model.
    __metadata_request__fit: ClassVar = {"groups": False}


class Classifier(ClassifierMixin, Estimator):
    classes_: NDArray[Any]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self._takes_several_targets
        return tags

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of `classes_`. With several targets, a list of such arrays."""
        several, probabilities = self._fitted.several, self._predict(X)
        return cast(Floats, several.split(probabilities)) if several else probabilities

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            found: Any = self.predict_proba(X)
            return cast(Floats, [*map(np.log, found)]) if self._fitted.several else np.log(found)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's most probable class; in a tie, the first in `classes_`."""
        several = self._fitted.several
        return several.verdicts(self._predict(X)) if several else self._labeller()(self.predict_proba(X))

    def predict_set(self, X: Any, coverage: float = 0.9) -> NDArray[np.bool_]:
        """For each row and each of `classes_`, whether the class is in the row's set of plausible ones.

        About the share `coverage` of new rows have their true class in their set, or more where the predicted class,
        which is always in it, is right more often than that.
        """
        return sets(self._calibration_for(coverage), self.predict_proba(X), coverage)

    def calibrate(self, X: Any, y: Any) -> Self:
        """Base `predict_set` on these rows, which the model must not have trained on. Nothing else changes."""
        return self._calibrate(y, self.predict_proba(X))

    def _calibrate(self, y: Any, probabilities: Floats) -> Self:
        require_one_target(self, "calibrate")
        codes = codes_among(self.classes_, y, "y", len(probabilities))
        return self._adopt(self._fitted._replace(calibration=calibrate_sets(codes, probabilities)))

    def _labeller(self) -> Callable[[Floats], NDArray[Any]]:
        """A function from probabilities to labels, which keeps this fit's classes whatever is fitted later."""
        classes = cast(NDArray[Any], self._fitted.classes)
        return lambda probabilities: classes[probabilities.argmax(axis=1)]


class Regressor(RegressorMixin, Estimator):
    def predict(self, X: Any) -> Floats:
        """Each row's predicted target; with several, of shape (rows, targets)."""
        return self._predict(X) if self._fitted.several else self._predict(X)[:, 0]

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Lower and upper bounds, of shape (rows, 2), around the targets of about the share `coverage` of rows."""
        calibration = self._calibration_for(coverage)
        return intervals(calibration, self._predict(X).mean(axis=1), self._hints(X, calibration), coverage)

    def calibrate(self, X: Any, y: Any) -> Self:
        """Base `predict_interval` on these rows, which the model must not have trained on. Nothing else changes."""
        return self._calibrate(X, y, self._predict(X))

    def _calibrate(self, X: Any, y: Any, outputs: Floats) -> Self:
        require_one_target(self, "calibrate")
        fitted, predictions = self._fitted, outputs.mean(axis=1)
        targets = read_numbers(y, "y", len(predictions))
        calibration = self._calibration_on(fitted, X, targets, predictions, self._spreads(X))
        levels = fitted.calibration and fitted.calibration.levels
        return self._adopt(fitted._replace(calibration=calibration and calibration._replace(levels=levels)))
