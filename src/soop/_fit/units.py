"""The units that bootstraps and validation splits take whole: the user's groups, or else single rows."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.targets import Codes
from soop._fit.training_set import TrainingSet
from soop._grow.bags import Bagging, whole_table

FEWEST_SPARE_ROWS = 10  # to choose settings by
_MOST_WEIGHT_SPARED = 0.75


class Units(NamedTuple):
    of_row: Codes
    strata: NDArray[np.int32]  # for each unit


def find_units(n_rows: int, groups: Codes | None, labels: Codes | None) -> Units:
    """Given `labels`, a unit's stratum is its rarest class, so that rare classes are spread evenly."""
    if groups is None:
        return Units(np.arange(n_rows, dtype=np.int32), np.zeros(n_rows, np.int32) if labels is None else labels)
    # Numbering by first appearance makes the units the same however the groups are spelt.
    _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
    of_row, strata = np.argsort(np.argsort(firsts)).astype(np.int32)[codes], np.zeros(len(firsts), np.int32)
    if labels is not None:
        by_rarity = np.argsort(np.bincount(labels), kind="stable")
        rarest = np.full(len(firsts), len(by_rarity))
        np.minimum.at(rarest, of_row, np.argsort(by_rarity)[labels])
        strata[:] = by_rarity[rarest]
    return Units(of_row, strata)


def find_spare(
    n_rows: int, groups: Codes | None, labels: Codes | None, weights: NDArray[np.float64] | None
) -> NDArray[np.bool_]:
    """Which rows the others can predict: not those of a unit that has most of the weight, or all of a class.

    The loss on such a unit says nothing of the model that trains on it, and it can outweigh all the rest.
    """
    units = find_units(n_rows, groups, None).of_row
    totals = np.bincount(units, None if weights is None else weights / weights.max())
    is_spare = totals <= _MOST_WEIGHT_SPARED * totals.sum()
    if labels is not None:
        some_unit = np.zeros(labels.max() + 1, np.int32)
        some_unit[labels] = units
        is_elsewhere = np.bincount(labels, units != some_unit[labels]) > 0
        is_spare[units[~is_elsewhere[labels]]] = False
    return is_spare[units]


def sort_by_stratum(units: Units) -> tuple[Codes, NDArray[np.int64]]:
    """Each row's unit in a numbering that makes each stratum a range, and the sizes of those ranges."""
    numbers, sizes = np.empty(len(units.strata), np.int32), np.bincount(units.strata).astype(np.int64)
    numbers[np.argsort(units.strata, kind="stable")] = np.arange(len(numbers))
    return numbers[units.of_row], sizes[sizes > 0]


def bootstrap_of(training: TrainingSet, seed: int, share: float = 1.0) -> Bagging:
    """Bags that each draw this share of the units, with replacement."""
    bagging, n_units = whole_table(seed, len(training.rows), training.table.n_columns), len(training.rows)
    if training.groups is not None:
        units = find_units(n_units, training.groups, None)
        bagging, n_units = bagging._replace(units=units.of_row), len(units.strata)
    return bagging._replace(with_replacement=True, strata=np.array([[n_units, math.ceil(share * n_units)]], np.int64))
