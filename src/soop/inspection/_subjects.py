"""What explanations are about, in the user's own terms: the model, its outputs, and the values of its columns."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.schema import Schema, interpret, position_of
from soop._data.source import Source
from soop._data.values import Kind, Level, Levels, Quantities, Values, kind_of, plain_level
from soop._estimators.adaboost import AdaBoostRegressor
from soop._estimators.base import Estimator, require_one_target
from soop._estimators.boosting_options import quantile_levels
from soop._estimators.parameters import check_argument, integer
from soop._estimators.state import Fitted
from soop._model.model import Model
from soop.inspection._results import column_names, number_text

GAP = "(gap)"


def fitted_state(model: Any, function: str, takes_several: bool = False) -> Fitted:
    if not isinstance(model, Estimator):
        raise TypeError(
            f"{function} takes a fitted soop estimator, not {type(model).__name__}. If that is a pipeline or a search "
            "around one, pass the estimator itself, and the table as it gets it."
        )
    if not model._fitted.schema.columns:
        raise ValueError(f"{function} needs a model that was fitted on columns. Fit it on a frame or a 2-D array.")
    if not takes_several:
        require_one_target(model, function)
    return model._fitted


def sum_of_trees(model: Any) -> Model | None:
    """A model's own trees, if their sum gives its prediction. AdaBoost's for numbers is their median."""
    return model._fitted.model if isinstance(model, Estimator) and not isinstance(model, AdaBoostRegressor) else None


def row_position(row: Any, n_rows: int) -> int:
    check_argument("The position of a row", row, integer(-n_rows, n_rows - 1))
    return int(row) % n_rows


def column_position(key: Any, names: list[str], labels: Collection[Any] | None, parameter: str) -> int:
    """The position in the fit of a column given by name or position. `labels` are those of X, which may be integers."""
    position = position_of(key, names, len(names), parameter)
    if not isinstance(key, str) and key in (labels or ()) and str(key) in names and names[position] != str(key):
        raise ValueError(
            f"In {parameter}, {key} is the label of one column and the position of another. Give the label as text: "
            f"'{key}' or {names[position]!r}."
        )
    return position


def output_names(model: Any, n_outputs: int) -> list[Any]:
    """The classes, quantiles, targets or (target, class) pairs that the outputs stand for."""
    classes, several = model._fitted.classes, model._fitted.several
    if several:
        pairs = zip(several.names, several.classes, strict=False)
        return [(name, label) for name, own in pairs for label in own.tolist()] or several.names
    if classes is not None:
        return classes[-n_outputs:].tolist()  # one score for two classes is that of the second
    return [float(level) for level in quantile_levels(model)] if n_outputs > 1 else []


def output_position(output: Any, outputs: list[Any]) -> int:
    if output not in outputs:
        raise ValueError(
            f"There is no output {output!r}. " + (f"Give one of {outputs}." if outputs else "Leave it out.")
        )
    return outputs.index(output)


class Feature(NamedTuple):
    """Some values of one column."""

    name: str
    kind: Kind
    numbers: NDArray[np.float64]  # NaN for a gap; for a category, positions among `levels`
    levels: tuple[Level, ...] = ()

    def at(self, rows: Any) -> "Feature":
        return self._replace(numbers=self.numbers[rows])

    def own_values(self) -> NDArray[Any]:
        """Floats, dates (in UTC if they had a zone), durations, or levels with None for a gap."""
        if self.kind == "category":
            return np.array([*self.levels, None], object)[np.nan_to_num(self.numbers, nan=-1).astype(np.intp)]
        if self.kind == "number":
            return self.numbers
        return self.numbers.astype("m8[us]" if self.kind == "duration" else "M8[us]")

    def texts(self) -> list[str]:
        values = self.own_values()
        if self.kind == "number":
            texts = [number_text(value, 5) for value in values]
        else:
            texts = np.datetime_as_string(values, "auto").tolist() if "date" in self.kind else values.tolist()
        return [GAP if np.isnan(number) else str(text) for number, text in zip(self.numbers, texts, strict=True)]


def read_features(schema: Schema, source: Source, columns: Iterable[int], reader: str) -> list[Feature]:
    """Some columns of the fit, from a table. Levels that the fit never saw keep their names."""
    names, positions = column_names(schema), schema.find_columns(source, reader)
    if source.matrix is not None and source.matrix.dtype != bool and not schema.n_codes.any():
        return [Feature(names[j], "number", source.matrix[:, j].astype(np.float64)) for j in columns]
    return [_as_feature(names[j], source.read(positions[j]), schema.columns[j].kind == "category") for j in columns]


def _as_feature(name: str, values: Values, is_marked: bool) -> Feature:
    # The schema of a vote or a stack does not know which columns are categories.
    if isinstance(values, Levels):
        is_marked |= any(kind_of(value) == "category" for value in values.distinct)
    else:
        is_marked = values.kind == "number" and (is_marked or values.values.dtype == bool)
    values = interpret(values, is_marked, f"column {name!r}")
    if isinstance(values, Quantities):
        return Feature(name, values.kind, values.as_floats().copy())
    plain = [plain_level(value) for value in values.distinct]
    levels = tuple(sorted(set(plain), key=lambda level: (isinstance(level, str), level)))
    number_of = {level: number for number, level in enumerate(levels)}
    return Feature(name, "category", np.array([*map(number_of.get, plain), np.nan])[values.codes], levels)
