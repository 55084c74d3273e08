"""The bags that `bootstrap`, `max_samples` and `groups` stand for, and their form in a fitted model."""

import numbers
from typing import Any

import numpy as np

from soop._data.limits import LIMITS
from soop._data.table import Rows
from soop._estimators.parameters import BOOLEAN, PARAMETERS, Parameter, one_of
from soop._estimators.state import Given
from soop._fit.training_set import pick, weighted_rows
from soop._fit.units import find_units, sort_by_stratum
from soop._formats.checks import require
from soop._formats.documents import read_array
from soop._grow.bags import MOST_DRAWS_A_ROW, Bagging, whole_table

CLASS_BOOTSTRAP = Parameter(
    PARAMETERS["bootstrap"].meaning + " 'stratified' does so within each class, which keeps its share; 'balanced' "
    "draws equally many from each class, by default as many as the rarest has.",
    BOOLEAN,
    one_of("stratified", "balanced"),
)


def count_draws(wanted: float | None, total: int, with_replacement: bool, parameter: str) -> int:
    """A number of rows or columns to draw, given as a count, as a share of `total`, or as None for all."""
    count = int(wanted) if isinstance(wanted, numbers.Integral) else max(1, int((wanted or 1.0) * total))
    most = total * (MOST_DRAWS_A_ROW if with_replacement else 1)
    if count > most:
        how = "with" if with_replacement else "without"
        raise ValueError(f"{parameter} is {count} out of {total}, but {how} replacement it may be at most {most}.")
    return count


def choose_bags(given: Given, bootstrap: bool | str, max_samples: float | None) -> Bagging:
    """Bags with all the columns."""
    rows, is_by_class = given.rows, isinstance(bootstrap, str)
    if is_by_class and given.several:
        raise ValueError(f"bootstrap={bootstrap!r} needs one column of labels. Use class_weight, or bootstrap=True.")
    bagging = whole_table(given.seed, len(rows), given.n_columns)._replace(with_replacement=bool(bootstrap))
    units, sizes = bagging.units, bagging.strata[:, 0]
    if is_by_class or given.groups is not None:
        labels = given.targets[rows] if is_by_class else None
        units, sizes = sort_by_stratum(find_units(len(rows), pick(given.groups, rows), labels))
    total = int(sizes.sum())
    if given.groups is not None and isinstance(max_samples, numbers.Integral):
        max_samples = count_draws(max_samples, len(rows), bool(bootstrap), "max_samples") / len(rows)
    n_draws = count_draws(max_samples, total, bool(bootstrap), "max_samples")
    if bootstrap == "balanced":
        n_each = sizes.min() if max_samples is None else max(1, n_draws // len(sizes))
        draws = np.full_like(sizes, count_draws(n_each, sizes.min(), True, "The rarest class's part of max_samples"))
    else:
        draws = np.maximum(np.rint(sizes * (n_draws / total)), 1)
    return bagging._replace(units=units, strata=np.column_stack([sizes, draws]).astype(np.int64))


def describe_bags(bagging: Bagging, given: Given) -> dict[str, Any]:
    rows = given.rows if bagging.n_rows < given.source.n_rows else None
    return {"bagging": bagging._asdict(), "rows": rows, "n_table_rows": given.source.n_rows}


def are_alike(bags: dict[str, Any], others: dict[str, Any]) -> bool:
    pairs = [(value, others["bagging"][name]) for name, value in bags["bagging"].items()]
    return all(np.array_equal(*pair) for pair in [*pairs, (bags["rows"], others["rows"])])


def read_bags(bags: dict[str, Any]) -> tuple[Bagging, Rows]:
    """The bags, and the rows of the table that they draw from."""
    bagging = Bagging(**bags["bagging"])
    # Read-only or memory-mapped arrays would each make Numba compile the kernels again.
    units, strata = (np.require(array, requirements=["C", "A", "W", "E"]) for array in (bagging.units, bagging.strata))
    rows = weighted_rows(bagging.n_rows, None) if bags["rows"] is None else bags["rows"]
    return bagging._replace(units=units, strata=strata), rows


def check_bags(bags: dict[str, Any], n_columns: int) -> None:
    """All that kernels take for granted, for bags that come from a file."""
    bagging, rows = Bagging(**bags["bagging"]), bags["rows"]
    require(
        [type(value) for value in bagging] == [type(value) for value in whole_table(0, 1, 1)], "the bags are unclear"
    )
    require(0 <= bagging.seed < 2**63 and bagging.n_columns == n_columns, "the bags are wrong")
    units, (sizes, draws) = read_array(bagging.units, np.int32), read_array(bagging.strata, np.int64, 2).T
    # A table that only the members can read has no columns, and draws none.
    columns = (n_columns, bagging.n_column_draws) if n_columns or bagging.n_column_draws else (1, 1)
    for total, n_draws in (*zip(sizes.tolist(), draws.tolist(), strict=True), columns, (bagging.n_rows, 1)):
        require(0 < total <= LIMITS["rows"] and 0 < n_draws <= MOST_DRAWS_A_ROW * total, "the bags' sizes are wrong")
    if len(units):
        require(len(units) == bagging.n_rows >= sizes.sum() > units.max() >= units.min() >= 0, "a group is wrong")
    else:
        require(sizes.tolist() == [bagging.n_rows], "the bags' sizes are wrong")
    if rows is None:
        require(bags["n_table_rows"] == bagging.n_rows, "the bags' rows are wrong")
    else:
        require(
            len(read_array(rows, np.uint32)) == bagging.n_rows and rows.max() < bags["n_table_rows"],
            "the bags' rows are wrong",
        )
