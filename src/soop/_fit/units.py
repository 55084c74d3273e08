"""The units that bootstraps and validation splits take whole: the user's groups, or else single rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.targets import Codes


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


def sort_by_stratum(units: Units) -> tuple[Codes, NDArray[np.int64]]:
    """Each row's unit in a numbering that makes each stratum a range, and the sizes of those ranges."""
    numbers, sizes = np.empty(len(units.strata), np.int32), np.bincount(units.strata).astype(np.int64)
    numbers[np.argsort(units.strata, kind="stable")] = np.arange(len(numbers))
    return numbers[units.of_row], sizes[sizes > 0]
