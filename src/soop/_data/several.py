"""Several targets at once, as one matrix of numbers. A column of labels becomes a column of 0 and 1 for each class."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from soop._data.targets import Codes, Floats, class_factors, read_labels, read_numbers, shape_of


class Several(NamedTuple):
    names: list[str]  # the columns' own, or else their positions
    classes: list[NDArray[Any]]  # for each column of labels; empty for numbers

    @property
    def class_counts(self) -> tuple[int, ...]:
        return tuple(map(len, self.classes))

    def is_like(self, other: "Several | None") -> bool:
        return other is not None and self.names == other.names and all(map(np.array_equal, self.classes, other.classes))

    def split(self, outputs: Floats) -> list[Floats]:
        """For each column of labels, its own part of the last axis."""
        return [part.copy() for part in np.split(outputs, np.cumsum(self.class_counts)[:-1], axis=-1)]

    def stack(self, outputs: Floats) -> Floats:
        """Of shape (rows, targets, most classes or 1), with zeros for classes that a target lacks."""
        if not self.classes:
            return outputs[:, :, None]
        most = max(self.class_counts)
        return np.stack([np.pad(part, ((0, 0), (0, most - part.shape[1]))) for part in self.split(outputs)], axis=1)

    def verdicts(self, outputs: Floats) -> NDArray[Any]:
        """Of shape (rows, targets): the numbers, or the most probable labels."""
        if not self.classes:
            return outputs
        columns = [own[part.argmax(axis=1)] for own, part in zip(self.classes, self.split(outputs), strict=True)]
        are_alike = len({column.dtype.kind for column in columns}) == 1
        return np.column_stack(columns if are_alike else [column.astype(object) for column in columns])


def has_several(y: Any) -> bool:
    shape = shape_of(y)
    return len(shape) == 2 and shape[1] > 1


def _named_columns(y: Any) -> list[tuple[Any, Any]]:
    if nw.dependencies.is_pandas_dataframe(y):
        return list(y.items())
    if isinstance(frame := nw.from_native(y, pass_through=True, eager_only=True), nw.DataFrame):
        return [(column.name, column.to_native()) for column in frame.iter_columns()]
    if isinstance(y, list | tuple):
        return list(enumerate(zip(*y, strict=True)))
    return list(enumerate((y.toarray() if hasattr(y, "tocsr") else np.asarray(y)).T))


def _weigh_classes(class_weight: Any, labels: Sequence[tuple[NDArray[Any], Codes]], weights: Floats | None) -> Floats:
    """A row's factors for its labels are multiplied."""
    wanted = [class_weight] * len(labels) if isinstance(class_weight, str) else list(class_weight)
    if len(wanted) != len(labels) or isinstance(class_weight, Mapping):
        raise ValueError(
            f"y has {len(labels)} columns, so class_weight must be a list of as many dicts, or 'balanced'."
        )
    product = np.ones(len(labels[0][1])) if weights is None else weights.copy()
    for own, (classes, codes) in zip(wanted, labels, strict=True):
        product *= class_factors(own, classes, codes, weights)[codes]
        if not product.any():
            raise ValueError("class_weight and sample_weight together give every row a weight of zero.")
        product /= product.max()
    return product


def read_several(
    y: Any, n_rows: int, are_labels: bool, weights: Floats | None, class_weight: Any
) -> tuple[Several, Floats, Floats | None]:
    """The targets' description, their matrix, and the rows' weights with `class_weight` applied."""
    columns = _named_columns(y)
    names, titled = [str(name) for name, _ in columns], [(values, f"y[{name!r}]") for name, values in columns]
    if not are_labels:
        return Several(names, []), np.column_stack([read_numbers(*each, n_rows) for each in titled]), weights
    labels = [read_labels(*each, n_rows) for each in titled]
    matrix = np.hstack([codes[:, None] == np.arange(len(classes)) for classes, codes in labels], dtype=np.float64)
    weights = weights if class_weight is None else _weigh_classes(class_weight, labels, weights)
    return Several(names, [classes for classes, _ in labels]), matrix, weights
