"""A table, split into what to predict and what to predict it from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.passing import indexable, take
from soop._data.source import length_of, open_table, read_column
from soop._data.targets import Codes, find_gaps, read_groups, read_labels, read_numbers, read_weights
from soop._data.values import Levels, Values, as_levels, as_quantities, kind_of
from soop._estimators.base import Floats
from soop._files.names import find_column

TASKS = ("classification", "regression")

_FEWEST_ROWS = 10
_MOST_NUMBERED_CLASSES, _ROWS_A_CLASS = 10, 5
_MOST_DOUBTFUL = 50  # different whole numbers that might still be codes


class Problem(NamedTuple):
    """The rows that have a target and a positive weight."""

    X: Any
    targets: NDArray[Any]  # numbers, or the codes of classes
    classes: NDArray[Any] | None
    weights: Floats | None
    groups: Codes | None
    places: NDArray[np.intp]  # of these rows in the table that was given
    facts: dict[str, Any]  # what the model's notes keep of this

    @property
    def y(self) -> NDArray[Any]:
        return self.targets if self.classes is None else self.classes[self.targets]


def _choose_task(values: Values, title: str) -> tuple[str, str]:
    """The task and, in words, why."""
    if isinstance(values, Levels):
        if not values.declared and all(kind_of(value) == "number" for value in values.distinct):
            return _choose_task(as_quantities(values, "number"), title)
        n_rows, n_levels = len(values.codes), len(np.unique(values.codes))
        if n_levels > max(n_rows // 2, 2 * _MOST_NUMBERED_CLASSES):
            raise ValueError(
                f"There are {n_levels:,} different values of {title} in {n_rows:,} rows, too few of each to learn "
                "from. Choose another target or, if they are classes, pass --task classification."
            )
        return "classification", "its values are categories"
    if values.kind != "number":
        raise ValueError(f"Each value of {title} is a {values.kind}. Convert it to a number, such as a count of days.")
    distinct = np.unique(values.as_floats())
    if len(distinct) == 2:
        return "classification", "it has two values"
    if len(distinct) > _MOST_DOUBTFUL or (distinct != np.round(distinct)).any():
        return "regression", "its values are quantities"
    is_few = len(distinct) <= min(_MOST_NUMBERED_CLASSES, length_of(values) // _ROWS_A_CLASS)
    return TASKS[not is_few], f"it has {len(distinct):,} different whole numbers"


def _as_labels(column: Any, values: Values) -> Any:
    """Classifiers refuse fractions, which are usually a mistake; here they are meant."""
    if isinstance(values, Levels) or values.kind != "number" or not (values.as_floats() % 1).any():
        return column
    levels = as_levels(values)
    return np.array([str(level) for level in levels.distinct], object)[levels.codes]


def _split_off(X: Any, roles: dict[str, Any], drop: Sequence[str]) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """The table without the columns that `roles` or `drop` name, each role's values, and the columns' true names."""
    source, values, found = open_table(X), dict(roles), dict.fromkeys(roles)
    names = [str(name) for name in source.names or ()]
    named: dict[str, Any] = {role: name for role, name in roles.items() if isinstance(name, str)}
    if (named or drop) and not names:
        raise ValueError("X has no column names. Pass a frame, or give the values themselves.")
    for role, name in named.items():
        named[role] = name = find_column(name, names)
        values[role] = X[source.names[names.index(name)]]  # type: ignore[index]
    dropped = [find_column(name, names) for name in drop]
    if len(set(named.values())) < len(named):
        raise ValueError(f"One column is given for two of the {', '.join(named)}. Give each its own.")
    left_out = {*named.values(), *dropped}
    if names and left_out.issuperset(names):
        raise ValueError("The table has no column left to predict from. Add some, or drop fewer.")
    X = take(X, None, np.flatnonzero([name not in left_out for name in names])) if left_out else X
    return X, values, found | named | {"dropped": dropped, "na": []}


def take_values(column: Any, places: NDArray[np.intp]) -> Any:
    if hasattr(column, "iloc"):
        return column.iloc[places]
    return column.take(places) if hasattr(column, "dictionary_encode") else indexable(column)[places]


def _opening(title: str) -> str:
    return title[0].upper() + title[1:]


def _weigh(column: Any, places: NDArray[np.intp], title: str) -> tuple[NDArray[np.intp], Floats | None]:
    """Those of the places that have a positive weight, and their weights."""
    is_weighted = column is not None and len(places)
    weights = read_weights(take_values(column, places), _opening(title), len(places)) if is_weighted else None
    return (places, None) if weights is None else (places[weights > 0], weights[weights > 0])


def pose(X: Any, y: Any, sample_weight: Any, groups: Any, drop: Sequence[str], task: str | None) -> Problem:
    """`y`, `sample_weight` and `groups` are values, or names of columns of `X`."""
    if task not in (None, *TASKS):
        raise ValueError(f"task must be 'classification' or 'regression', not {task!r}.")
    roles = {"target": y, "weight": sample_weight, "group": groups}
    X, given, facts = _split_off(indexable(X), roles, [drop] if isinstance(drop, str) else drop)
    if facts["target"] is None and isinstance(getattr(y, "name", None), str):
        facts["target"] = y.name or None
    titles = {role: f"the {role}" + (f" {facts[role]!r}" if facts[role] else "") for role in roles}
    source = open_table(X)
    n_rows = source.n_rows
    if source.sparse and not source.sparse.can_be_dense:
        raise ValueError(
            f"Choosing a model checks each cell, and the sparse X has {n_rows:,} × {source.n_columns:,}. Pass fewer "
            "rows or columns, or fit an estimator such as GradientBoostingClassifier yourself."
        )
    for role, column in given.items():
        if (column is not None or role == "target") and length_of(read_column(column, titles[role])) != n_rows:
            raise ValueError(f"The table has {n_rows:,} rows, but {titles[role]} does not. Give one value for each.")
    known = np.flatnonzero(~find_gaps(given["target"], n_rows))
    places, weights = _weigh(given["weight"], known, titles["weight"])
    facts.update(
        rows=len(places), rows_without_target=n_rows - len(known), rows_without_weight=len(known) - len(places)
    )
    if len(places) < _FEWEST_ROWS:
        raise ValueError(
            f"To fit and check a model takes {_FEWEST_ROWS} rows with a value of {titles['target']}"
            f"{' and a weight' * (weights is not None)}, but the table has {len(places)}."
        )
    targets, classes, facts["why"] = _read_target(take_values(given["target"], places), task, titles["target"])
    codes = None if given["group"] is None else _read_groups(take_values(given["group"], places), titles["group"])
    return Problem(take(X, places if len(places) < n_rows else None), targets, classes, weights, codes, places, facts)


def _read_target(column: Any, task: str | None, title: str) -> tuple[NDArray[Any], NDArray[Any] | None, str]:
    values = read_column(column, title)
    if len(np.unique(values.codes if isinstance(values, Levels) else values.values)) < 2:
        raise ValueError(f"Every row has the same value of {title}, so there is nothing to learn.")
    task, why = (task, "you asked for it") if task else _choose_task(values, title)
    if task == "regression":
        return read_numbers(column, _opening(title), len(column)), None, why
    classes, codes = read_labels(_as_labels(column, values), _opening(title), len(column))
    return codes, classes, why


def _read_groups(column: Any, title: str) -> Codes | None:
    if n_gaps := np.count_nonzero(find_gaps(column, len(column))):
        raise ValueError(f"{n_gaps:,} rows have no value of {title}. Give each row a group.")
    codes = read_groups(column, len(column))
    if not np.ptp(np.asarray(codes)):
        raise ValueError(f"Every row has the same value of {title}, so no group can be held out. Give two or more.")
    return codes
