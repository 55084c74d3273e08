"""How each column was read, as data for the terminal and the report."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from soop._data.passing import outline_schema
from soop._data.schema import Column, Schema
from soop._data.source import open_table
from soop._estimators.bagged import Bagged
from soop._estimators.base import Estimator
from soop._estimators.saving import thawed
from soop._workflow.scores import counted, listed, number_text
from soop.inspection._results import column_names
from soop.inspection._subjects import Feature, read_features

_LEVELS_KEPT, _SPARSE_COLUMNS_READ = 3, 100


class ColumnSummary(NamedTuple):
    """`_asdict()` is ready for JSON."""

    name: str
    kind: str  # "number", "date", "zoned date", "duration", "category" or "empty"
    gap_share: float
    n_distinct: int
    commonest: tuple[str, ...] = ()  # of a category's levels
    range: tuple[str, ...] = ()  # the least and the greatest of other values

    @property
    def values(self) -> str:
        """As in "32.1 to 59.6", or "3 levels: Biscoe, Dream and Torgersen"."""
        if not self.commonest:
            return " to ".join(dict.fromkeys(self.range))
        examples = listed(self.commonest) if self.n_distinct <= _LEVELS_KEPT else ", ".join([*self.commonest, "…"])
        return f"{counted(self.n_distinct, 'level')}: {examples}"


def reading_schema(model: Any) -> Schema:
    """The own schema of an ensemble of estimators has only names, so its members tell what the columns are."""
    schema = model._fitted.schema
    found: dict[int | None, Column] = {}
    members = model.estimators_ if model._fitted.members else ()  # not a stack's final model
    place_of = {name: place for place, name in enumerate(schema.names or ())}
    for number, member in enumerate(map(thawed, members)):
        if isinstance(member, Estimator):
            own = reading_schema(member)
            places = model._columns_of(number).tolist() if isinstance(model, Bagged) else range(len(own.columns))
            places = [place_of.get(name) for name in own.names] if own.names and place_of else places
            read = zip(places, own.columns, strict=True)
            found = {place: column for place, column in read if column.kind != "empty"} | found
    return Schema(schema.names, [found.get(place, column) for place, column in enumerate(schema.columns)])


def features_of(X: Any, model: Any = None, needed: Collection[str] = ()) -> list[Feature]:
    """The columns that a model reads, as it reads them; without one, all of them, as a fit would by default.

    Of a sparse table that cannot be dense, only the first ones and those that are `needed`.
    """
    source = open_table(X)
    schema = outline_schema(source) if model is None else reading_schema(model)
    n_read = _SPARSE_COLUMNS_READ if source.sparse and not source.sparse.can_be_dense else source.n_columns
    columns = [place for place, name in enumerate(column_names(schema)) if place < n_read or name in needed]
    return read_features(schema, source, columns, type(model).__name__)


def summarise(feature: Feature) -> ColumnSummary:
    is_gap = np.isnan(feature.numbers)
    distinct, counts = np.unique(feature.numbers[~is_gap], return_counts=True)
    summary = ColumnSummary(feature.name, feature.kind if len(distinct) else "empty", float(is_gap.mean()), len(counts))
    if not len(distinct):
        return summary
    if feature.kind == "category":
        commonest = distinct[np.argsort(-counts, kind="stable")[:_LEVELS_KEPT]]
        return summary._replace(commonest=tuple(feature._replace(numbers=commonest).texts()))
    ends = feature._replace(numbers=distinct[[0, -1]])
    is_large = feature.kind == "number" and np.abs(ends.numbers).max() >= 10_000  # years go without a comma
    return summary._replace(range=tuple(map(number_text, ends.numbers) if is_large else ends.texts()))
