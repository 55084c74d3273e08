"""What each column is, as learnt in a fit, and how a table is made to agree with that."""

import difflib
import functools
import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._data.limits import check_limit
from soop._data.source import Source, length_of, title_of
from soop._data.table import Rows, Table
from soop._data.values import (
    EXACT_INTEGERS,
    Kind,
    Level,
    Levels,
    Quantities,
    Values,
    as_levels,
    as_quantities,
    kind_of,
    plain_level,
    read_array,
)

_PLURALS: dict[Kind, str] = {
    "number": "numbers",
    "date": "dates without a time zone",
    "zoned date": "dates with a time zone",
    "duration": "durations",
    "category": "text",
}


@dataclass(frozen=True)
class Column:
    """A category's codes are the positions in `levels`, then one for a gap, then one for any unseen level.

    An "empty" column had only gaps in fit. Its type is unknown and no tree reads it, so it may later hold anything.
    """

    kind: Kind
    levels: tuple[Level, ...] = ()
    origin: int = 0  # subtracted from integers that float64 could not otherwise tell apart

    @property
    def n_codes(self) -> int:
        return len(self.levels) + 2 if self.kind == "category" else 0

    @functools.cached_property
    def _code_of(self) -> dict[Level, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @functools.cached_property
    def _level_forms(self) -> set[bool]:
        return {isinstance(level, str) for level in self.levels}

    def encode(self, values: Values, title: str) -> NDArray[Any]:
        if self.kind == "empty":
            return np.full(length_of(values), np.nan, np.float32)
        if self.kind == "category":
            if isinstance(values, Quantities) and values.text is not None and True in self._level_forms:
                values = read_array(values.text, title)
            return self._encode_levels(values if isinstance(values, Levels) else as_levels(values), title)
        if isinstance(values, Levels):
            for value in values.distinct:
                if kind_of(value) != self.kind:
                    raise self._mismatch(title, f"{_PLURALS[kind_of(value)]}, such as {value!r}")
            values = as_quantities(values, self.kind)
        if values.kind != self.kind and not np.isnan(values.as_floats()).all():
            raise self._mismatch(title, _PLURALS[values.kind])
        if self.origin:
            return _shifted(values, self.origin)
        return values.values if values.gaps is None else values.as_floats()

    def _encode_levels(self, levels: Levels, title: str) -> NDArray[np.int32]:
        gap, unseen = len(self.levels), len(self.levels) + 1
        plain = [value if type(value) is str else plain_level(value) for value in levels.distinct]
        if plain and self.levels and self._level_forms.isdisjoint(isinstance(level, str) for level in plain):
            raise TypeError(
                f"The levels of {title} were like {self.levels[0]!r} in fit but are now like {plain[0]!r}, so none "
                "would match. Give the column the type it had in fit."
            )
        code_of = self._code_of
        return np.array([*(code_of.get(level, unseen) for level in plain), gap], np.int32).take(levels.codes)

    def _mismatch(self, title: str, found: str) -> TypeError:
        expected = _PLURALS[self.kind]
        return TypeError(f"In fit {title} held {expected}, but now it holds {found}. Convert it to {expected}.")


def _shifted(quantities: Quantities, origin: int) -> NDArray[np.float64]:
    rounded = quantities.as_floats() - origin
    if quantities.values.dtype.kind not in "iu":
        return rounded
    exact = (quantities.values.astype(np.uint64) - np.uint64(origin % 2**64)).view(np.int64)
    return np.where(np.abs(rounded) < 2**62, exact, rounded)


_NUMBER = Column("number")


@dataclass(frozen=True)
class Schema:
    names: list[str] | None
    columns: list[Column]

    @functools.cached_property
    def n_codes(self) -> NDArray[np.int64]:
        """For each column, its number of codes; 0 unless it is a category."""
        return np.array([column.n_codes for column in self.columns], np.int64)

    @property
    def has_text_names(self) -> bool:
        """Whether the names say more than the positions that pandas numbers columns with."""
        return self.names is not None and self.names != [str(position) for position in range(len(self.names))]

    @functools.cached_property
    def _is_plain(self) -> bool:
        return all(column == _NUMBER for column in self.columns)

    def encode(self, source: Source, reader: str) -> Table:
        """The table's columns in the order and form of the fit. `reader` names the model in errors."""
        positions = self.find_columns(source, reader)
        if source.matrix is not None and self._is_plain:
            return Table(source.matrix)
        if source.sparse and self._is_plain:
            is_in_order = list(positions) == list(range(source.n_columns))
            return source.sparse if is_in_order else source.sparse.take_columns(positions)
        return Table(
            [
                column.encode(source.read(position), title_of(source.names, position))
                for column, position in zip(self.columns, positions, strict=True)
            ]
        )

    def find_columns(self, source: Source, reader: str) -> range | list[int]:
        if self.names is None or source.names is None:
            if source.n_columns != len(self.columns):
                raise ValueError(
                    f"X has {source.n_columns} features, but {reader} is expecting {len(self.columns)} features as "
                    "input. Pass the columns that were given to fit, in the same order."
                )
            return range(source.n_columns)
        position_of = {str(name): position for position, name in enumerate(source.names)}
        if len(position_of) < source.n_columns:
            _refuse_repeats([str(name) for name in source.names], self.names)
        missing = [name for name in self.names if name not in position_of]
        if missing:
            listed = ", ".join(map(repr, missing[:5])) + (f" and {len(missing) - 5} more" if len(missing) > 5 else "")
            spare = {name.lower(): name for name in position_of.keys() - set(self.names)}
            similar = difflib.get_close_matches(missing[0].lower(), spare, n=1)
            remedy = f"Is {spare[similar[0]]!r} meant to be {missing[0]!r}?" if similar else "Add what is missing."
            raise ValueError(f"The table lacks columns that were given to fit: {listed}. {remedy}")
        return [position_of[name] for name in self.names]


def _refuse_repeats(names: list[str], needed: list[str]) -> None:
    counts = Counter(names)
    for name in needed:
        if counts[name] > 1:
            raise ValueError(f"The table has more than one column named {name!r}. Rename or drop the extra ones.")


def text_names(source: Source) -> list[str] | None:
    """The names of a table to fit on, which must differ as text."""
    names = None if source.names is None else [str(name) for name in source.names]
    if names:
        _refuse_repeats(names, names)
    return names


def learn_schema(source: Source, categorical_features: Any, rows: Rows) -> tuple[Schema, Table]:
    """Decide what each column is, and encode the table. Only `rows` have a say in the levels."""
    names = text_names(source)
    marked = _marked_columns(categorical_features, names, source.n_columns)
    if source.matrix is not None and not marked and not _has_huge_integers(source.matrix):
        return Schema(names, [_NUMBER] * source.n_columns), Table(source.matrix)
    if source.sparse and marked and names is None:
        raise ValueError("categorical_features needs a dense table. Pass X.toarray(), or a column for each level.")
    if source.sparse and not marked:
        return Schema(names, [_NUMBER] * source.n_columns), source.sparse
    chosen = slice(None) if len(rows) == source.n_rows else rows
    columns, arrays = [], []
    for position in range(source.n_columns):
        title = title_of(source.names, position)
        values = interpret(source.read(position), position in marked, title)
        if position not in marked and _has_only_gaps(values):
            column = Column("empty")
        elif isinstance(values, Levels):
            column = Column("category", _levels_in(values, chosen, title))
        else:
            column = Column(values.kind, origin=_origin(values, chosen))
        columns.append(column)
        arrays.append(column.encode(values, title))
    return Schema(names, columns), Table(arrays)


def _has_only_gaps(values: Values) -> bool:
    if isinstance(values, Levels):
        return not values.distinct
    may_start_with_gap = values.gaps is not None or np.isnan(values.values[0])
    return bool(may_start_with_gap and np.isnan(values.as_floats()).all())


def interpret(values: Values, is_marked: bool, title: str) -> Values:
    """Settle whether a column is levels or quantities, where its dtype leaves that open."""
    if isinstance(values, Quantities):
        return as_levels(values) if is_marked else values
    if is_marked or values.declared or not values.distinct:
        return values
    examples = {kind_of(value): value for value in reversed(values.distinct)}
    if len(examples) > 1:
        mixture = " and ".join(f"{_PLURALS[kind]} ({value!r})" for kind, value in sorted(examples.items()))
        raise TypeError(
            f"The values of {title} mix {mixture}. Replace stray values by NaN, or list the column "
            "in categorical_features."
        )
    (kind,) = examples
    if kind != "category":
        return as_quantities(values, kind)
    sample = values.distinct[:200]
    if len(sample) >= 20 and sum(map(_reads_as_number, sample)) >= 0.9 * len(sample):
        warnings.warn(
            f"The values of {title} look like numbers but are text, so they are taken as unordered categories. "
            "Convert the column to numbers, or list it in categorical_features to confirm.",
            stacklevel=2,
        )
    return values


def _reads_as_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _levels_in(values: Levels, chosen: Rows | slice, title: str) -> tuple[Level, ...]:
    check_limit("levels", len(values.distinct), title)
    present = np.zeros(len(values.distinct) + 1, bool)
    present[values.codes[chosen]] = True
    levels = {plain_level(values.distinct[code]) for code in np.flatnonzero(present[:-1]).tolist()}
    text = sorted(level for level in levels if isinstance(level, str))
    return (*sorted(level for level in levels if not isinstance(level, str)), *text)


def _has_huge_integers(array: NDArray[Any]) -> bool:
    if array.dtype.kind not in "iu" or array.dtype.itemsize < 8:
        return False
    return bool(array.max() > EXACT_INTEGERS or array.min() < -EXACT_INTEGERS)


def _origin(quantities: Quantities, chosen: Rows | slice) -> int:
    if not _has_huge_integers(quantities.values):
        return 0
    values = quantities.values[chosen]
    values = np.sort(values if quantities.gaps is None else values[~quantities.gaps[chosen]])
    middle = int(values[len(values) // 2]) if len(values) else 0
    if abs(middle) <= EXACT_INTEGERS:
        return 0
    # If the middle is a huge stand-in for "none", subtracting it would blur the real values instead.
    plain, shifted = (np.count_nonzero(np.diff(_shifted(Quantities("number", values), each))) for each in (0, middle))
    return middle if shifted >= plain else 0


def _marked_columns(marks: Any, names: list[str] | None, n_columns: int) -> set[int]:
    """The positions that `categorical_features` stands for."""
    if marks is None or (isinstance(marks, str) and marks == "from_dtype"):
        return set()
    if isinstance(marks, str) or not np.iterable(marks):
        raise TypeError(f"categorical_features must be a list of column names, positions or booleans, not {marks!r}.")
    marks = list(marks)
    if marks and all(isinstance(mark, bool | np.bool_) for mark in marks):
        if len(marks) != n_columns:
            raise ValueError(
                f"categorical_features has {len(marks)} booleans for {n_columns} columns. Give one for each."
            )
        return set(np.flatnonzero(marks).tolist())
    return {position_of(mark, names, n_columns, "categorical_features") for mark in marks}


def position_of(key: Any, names: list[Any] | None, n_columns: int, parameter: str) -> int:
    """The position of the column that a parameter gives by name or by position."""
    if isinstance(key, int | np.integer) and not isinstance(key, bool) and -n_columns <= key < n_columns:
        return int(key) % n_columns
    if isinstance(key, str) and names is not None and key in names:
        return names.index(key)
    choices = f"a position below {n_columns}" + ("" if names is None else " or one of X's column names")
    raise ValueError(f"{parameter} refers to {key!r}, which is not a column of X. Give {choices}.")
