"""What a fit is given, once checked, and what it leaves behind."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.fingerprint import fingerprint
from soop._data.schema import Schema
from soop._data.several import Several
from soop._data.source import Source
from soop._data.table import Rows, Table
from soop._data.targets import (
    Codes,
)
from soop._explain.conformal import Calibration
from soop._fit.training_set import weighted_rows
from soop._model.model import Model

Floats = NDArray[np.float64]

FINGERPRINTS = {True: "_fingerprint", False: "_unordered_fingerprint"}  # by whether the order of rows counts
MIXED = "_earlier_fingerprints"  # only where a warm start has added members that had other rows than the earlier ones


class Given(NamedTuple):
    """The arguments of `fit`, checked. Targets and weights cover every row."""

    source: Source
    targets: NDArray[Any]
    weights: Floats | None
    classes: NDArray[Any] | None
    class_factors: Floats | None
    seed: int
    groups: Codes | None
    several: Several | None = None  # if so, `targets` is a matrix and `classes` is None
    earlier: "Fitted | None" = None  # what a warm start adds to
    is_same_data: bool = False  # as all of its members had
    routed: dict[str, Any] | None = None  # further arguments for the `fit` of copies of a base estimator

    @property
    def n_columns(self) -> int:
        return len(self.earlier.schema.columns) if self.earlier else self.source.n_columns

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def require_two_classes(self) -> None:
        if self.n_classes == 1:
            raise ValueError("y has only one class, so there is nothing to boost. Include rows of another class.")

    @property
    def labels(self) -> NDArray[Any]:
        """The targets as the user gave them."""
        if self.several:
            return self.several.verdicts(self.targets)
        return self.targets if self.classes is None else self.classes[self.targets]

    @property
    def rows(self) -> Rows:
        """The rows of positive weight."""
        return weighted_rows(self.source.n_rows, self.weights)

    def fingerprints(self, table: Table | None) -> dict[str, Any]:
        """The attributes that `_is_training_data` needs. `table` is None if only foreign members can read it."""
        orders = (True, False) if table else (True,)  # labels alone, in any order, are too often alike
        found = {FINGERPRINTS[in_order]: fingerprint(table, self.targets, in_order) for in_order in orders}
        if self.earlier is None or self.is_same_data:
            return found
        old = self.earlier.attributes
        return found | {MIXED: [*old.get(MIXED, ()), *(old[name] for name in found if name in old)]}


class Fitted(NamedTuple):
    """All that a fit leaves behind. It is put in place whole, so a failed fit changes nothing."""

    schema: Schema
    model: Model | None  # None if the members are estimators of their own
    classes: NDArray[Any] | None
    seed: int
    attributes: dict[str, Any]
    members: tuple[Any, ...] = ()
    calibration: Calibration | None = None
    notes: dict[str, Any] | None = None  # as `notes.py` describes
    several: Several | None = None  # if so, `classes` is None


def weigh_classes(weights: Floats | None, factors: Floats | None, codes: NDArray[Any]) -> Floats | None:
    if factors is None:
        return weights
    weights = factors[codes] if weights is None else weights * factors[codes]
    if not weights.any():
        raise ValueError("class_weight and sample_weight together give every row a weight of zero.")
    return weights
