"""Targets and row weights, checked and encoded."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning

from soop._data.limits import check_limit
from soop._data.source import length_of, open_table, read_column
from soop._data.values import Levels, Quantities, Values, as_quantities, kind_of, plain_level

Floats = NDArray[np.float64]
Codes = NDArray[np.int32]

_LARGEST_TARGET = 1e300  # leaves room for sums


def shape_of(values: Any) -> tuple[int, ...]:
    return values.shape if hasattr(values, "shape") else np.asarray(values, dtype=object).shape


def _read_vector(vector: Any, argument: str, n_rows: int) -> Values:
    if vector is None:
        raise ValueError(f"This estimator requires {argument} to be passed, but the target {argument} is None.")
    shape = shape_of(vector)
    if len(shape) == 2 and shape[1] == 1 and argument.startswith("y"):
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. Pass it with the shape (n_samples,).",
            DataConversionWarning,
            stacklevel=2,
        )
        is_array = isinstance(vector, np.ndarray)
        values = read_column(np.ravel(vector), argument) if is_array else open_table(vector, argument).read(0)
    elif len(shape) == 2 and shape[1] > 1 and argument.startswith("y"):
        raise ValueError(
            f"{argument} should be a 1d array, with one value for each row, but its shape is {shape}. Only decision "
            "trees, random forests, extra trees, and some bagging and stacks of such models take several targets. Pass "
            "one column, or use scikit-learn's MultiOutputRegressor or MultiOutputClassifier."
        )
    else:
        values = read_column(vector, argument)
    if length_of(values) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: the table has {n_rows} rows but {argument} has "
            f"{length_of(values)} values. Give one value for each row."
        )
    return values


def _refuse_rows(bad: NDArray[np.bool_], argument: str, problem: str) -> None:
    if bad.any():
        raise ValueError(
            f"{argument} contains {problem} in {np.count_nonzero(bad)} of its rows, the first at position "
            f"{bad.argmax()}. Drop those rows, or correct them."
        )


def read_numbers(vector: Any, argument: str, n_rows: int) -> Floats:
    """A regression target or weights, as finite floats."""
    values = _read_vector(vector, argument, n_rows)
    if isinstance(values, Levels):
        for value in values.distinct:
            if kind_of(value) != "number":
                remedy = ", or use a classifier" if argument.startswith("y") else ""
                raise ValueError(f"{argument} must hold numbers, but it holds {value!r}. Convert it{remedy}.")
        values = as_quantities(values, "number")
    if values.kind != "number":
        raise ValueError(f"{argument} must hold numbers, but each value is a {values.kind}. Convert it to numbers.")
    floats = values.as_floats()
    if not -_LARGEST_TARGET <= floats.min() <= floats.max() <= _LARGEST_TARGET:
        _refuse_rows(np.isnan(floats), argument, "NaN")
        _refuse_rows(np.abs(floats) > _LARGEST_TARGET, argument, f"infinity or a value past {_LARGEST_TARGET}")
    return floats


def _labels_as_array(distinct: list[Any], argument: str) -> NDArray[Any]:
    kinds = {kind_of(value): value for value in distinct}
    if len(kinds) > 1:
        raise ValueError(f"{argument} mixes labels of different types, {list(kinds.values())}. Convert them to one.")
    if "number" in kinds:
        distinct = [plain_level(value) for value in distinct]
        if (numbers := np.array(distinct)).tolist() == distinct:  # no one dtype holds both -1 and 2**63 + 1
            return numbers
    return np.fromiter(distinct, object)


def read_labels(vector: Any, argument: str, n_rows: int) -> tuple[NDArray[Any], Codes]:
    """The sorted classes, and each row's position among them."""
    values = _read_vector(vector, argument, n_rows)
    if isinstance(values, Quantities):
        if values.kind == "zoned date":
            raise ValueError(f"Unknown label type: {argument} holds dates with a time zone. Convert it to text.")
        if values.gaps is not None or values.values.dtype.kind == "f":
            _refuse_rows(np.isnan(values.as_floats()), argument, "NaN")
        labels, rows = values.values if values.kind == "number" else np.asarray(vector).reshape(-1), None
    else:
        _refuse_rows(values.codes < 0, argument, "NaN or None")
        labels, rows = _labels_as_array(values.distinct, argument), values.codes
    try:
        classes = np.unique(labels)
    except TypeError:
        raise TypeError(f"The labels in {argument} cannot be sorted. Convert them to text or numbers.") from None
    if classes.dtype.kind == "f" and not (np.isfinite(classes).all() and (classes == np.round(classes)).all()):
        raise ValueError(
            f"Unknown label type: continuous. {argument} holds fractions or infinity, which are not class labels. "
            "Use a regressor, or convert the labels to text."
        )
    check_limit("classes", len(classes), argument)
    codes = np.searchsorted(classes, labels).astype(np.int32)
    if isinstance(vector, np.ndarray) and vector.dtype.kind in "US":
        classes = classes.astype(vector.dtype)
    return classes, codes if rows is None else codes[rows]


def codes_among(classes: NDArray[Any], vector: Any, argument: str, n_rows: int, origin: str = "y") -> Codes:
    """Each label's position among classes that are already known, from `origin`."""
    found, codes = read_labels(vector, argument, n_rows)
    if found.dtype.kind == classes.dtype.kind and found.dtype.kind in "mM":
        unit = np.promote_types(found.dtype, classes.dtype)
        found, classes = found.astype(unit), classes.astype(unit)
    code_of = {label: code for code, label in enumerate(classes.tolist())}
    for label in found.tolist():
        if label not in code_of:
            raise ValueError(f"{argument} holds the label {label!r}, which {origin} does not. Drop those rows.")
    return np.array([code_of[label] for label in found.tolist()], np.int32)[codes]


def read_truth(y: Any, classes: NDArray[Any] | None, n_rows: int, argument: str = "y") -> NDArray[Any]:
    """Numbers, or the codes of classes."""
    return read_numbers(y, argument, n_rows) if classes is None else codes_among(classes, y, argument, n_rows)


def read_weights(weights: Any, argument: str, n_rows: int) -> Floats | None:
    """Row weights with a largest value of 1, or None if none were given."""
    if weights is None:
        return None
    floats = read_numbers([weights] * n_rows if np.isscalar(weights) else weights, argument, n_rows)
    _refuse_rows(floats < 0, argument, "a negative weight")
    if not floats.any():
        raise ValueError(f"Every weight in {argument} is zero. Give at least one row a positive weight.")
    return floats / float(floats.max())


def _gaps_in(values: Values) -> NDArray[np.bool_]:
    return values.codes < 0 if isinstance(values, Levels) else np.isnan(values.as_floats())


def find_gaps(y: Any, n_rows: int) -> NDArray[np.bool_]:
    """Which rows have no target."""
    return _gaps_in(_read_vector(y, "y", n_rows))


def read_groups(groups: Any, n_rows: int, argument: str = "groups") -> Codes | None:
    """For each row, a number that it shares with just the rows of its group."""
    if groups is None:
        return None
    values = _read_vector(groups, argument, n_rows)
    _refuse_rows(_gaps_in(values), argument, "NaN or None")
    return np.unique(values.codes if isinstance(values, Levels) else values.values, return_inverse=True)[1].astype(
        np.int32
    )


def class_factors(class_weight: Any, classes: NDArray[Any], codes: Codes, weights: Floats | None) -> Floats:
    """What `class_weight`, which is "balanced" or a mapping, multiplies each class's rows by."""
    if not isinstance(class_weight, str | Mapping):
        raise ValueError("class_weight is a list, which is for several columns of labels. Give one column one dict.")
    if not isinstance(class_weight, Mapping):
        totals = np.bincount(codes, weights, len(classes))
        return np.divide(totals[totals > 0].min(), totals, out=np.zeros(len(classes)), where=totals > 0)
    for label, factor in class_weight.items():
        if kind_of(factor) != "number" or not 0 <= float(factor) < math.inf:
            raise ValueError(f"class_weight gives {label!r} the weight {factor!r}. Give a finite number of at least 0.")
    labels = classes.tolist()
    # A fold may lack a class, so a stray key only counts as a mistake if some class went without.
    strays = class_weight.keys() - set(labels)
    if strays and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {strays.pop()!r}, which is not in y. Its classes are {labels[:10]}.")
    factors = read_weights([class_weight.get(label, 1) for label in labels], "class_weight", len(labels))
    assert factors is not None
    return factors
