"""A table that cannot be read gets an error that names the fault and the remedy."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import soop
from soop._data.limits import LIMITS

DAY = dt.datetime(2020, 1, 1)
UNREADABLE = {
    "no rows": (pd.DataFrame({"x": []}), "X has no rows.* minimum of 1"),
    "empty list": ([], "X has no rows"),
    "no columns": (np.empty((2, 0)), "X has no columns"),
    "one dimension": ([1, 2], "X must have two dimensions.* Reshape"),
    "a series": (pl.Series([1, 2]), "X must have two dimensions"),
    "three dimensions": (np.zeros((2, 2, 2)), "X must have two dimensions"),
    "ragged": ([[1, 2], [3]], "rows of X differ in length.* Give"),
    "ragged arrays": ([np.zeros(2), np.zeros(1)], "rows of X differ in length"),
    "None": (None, "X must be a data frame.* not NoneType"),
    "a path": ("table.csv", "X must be a data frame.* not str"),
    "dicts": ([{"x": 1}, {"x": 2}], "X must be a data frame.* not a list of dicts"),
    "lazy": (pl.LazyFrame({"x": [1, 2]}), "X is a lazy frame. Collect"),
    "sparse": (scipy.sparse.coo_array(np.ones(2)), "A sparse X must have two dimensions"),
    "complex": (pd.DataFrame({"x": [1j, 2j]}), "column 'x' is complex. Pass"),
    "months": (np.array([[1], [2]], "m8[M]"), "column 0 counts months.* Pass"),
    "pandas lists": (pd.DataFrame({"x": [[1], [2]]}), "column 'x' holds .*list.* Spread"),
    "polars lists": (pl.DataFrame({"x": [[1], [2]]}), "column 'x' holds nested.* Spread"),
    "Arrow structs": (pa.table({"x": [{"a": 1}, {"a": 2}]}), "column 'x' holds nested.* Spread"),
    "a stray word": (pd.DataFrame({"x": [1.5, "n/a"]}), r"column 'x' mix text \('n/a'\) and numbers.* Replace"),
    "a stray zone": ([[DAY], [DAY.replace(tzinfo=dt.UTC)]], "column 0 mix dates without .* with a time zone"),
}
KINDS = {
    "numbers": [1.5, 2.5],
    "text": ["1.5", "2.5"],
    "dates": pd.date_range(DAY, periods=2),
    "zoned dates": pd.date_range(DAY, periods=2, tz="UTC"),
    "durations": pd.to_timedelta([1, 2], "s"),
}


@pytest.mark.parametrize(("X", "message"), UNREADABLE.values(), ids=UNREADABLE)
def test_unreadable_tables(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        soop.DecisionTreeRegressor().fit(X, [0, 1])


@pytest.mark.parametrize("dtype", [None, object])
@pytest.mark.parametrize(("before", "after"), [(one, other) for one in KINDS for other in KINDS if one != other])
def test_a_column_may_not_change_its_kind(before, after, dtype):
    model = soop.DecisionTreeRegressor().fit(pd.DataFrame({"x": KINDS[before]}), [0, 1])
    with pytest.raises(TypeError, match=r"column 'x' .*(Convert it|Give the column)"):
        model.predict(pd.DataFrame({"x": KINDS[after]}, dtype=dtype))


def test_marked_dates_may_not_turn_into_text():
    model = soop.DecisionTreeRegressor(categorical_features=[0]).fit(pd.DataFrame({"x": KINDS["dates"]}), [0, 1])
    with pytest.raises(TypeError, match=r"levels of column 'x' .* Give the column"):
        model.predict(pd.DataFrame({"x": ["2020-01-01"]}))


@pytest.mark.parametrize(
    ("what", "count", "owner"), [("rows", 120, "X"), ("columns", 5, "X"), ("levels", 4, "'city'"), ("classes", 3, "y")]
)
def test_a_limit_may_be_reached_but_not_passed(monkeypatch, messy, what, count, owner):
    monkeypatch.setitem(LIMITS, what, count)
    model = soop.DecisionTreeClassifier().fit(*messy)
    monkeypatch.setitem(LIMITS, what, count - 1)
    with pytest.raises(ValueError, match=f"{owner} has {count} {what}, past soop's limit of {count - 1} {what}"):
        model.fit(*messy)


def test_too_many_rows_are_refused_before_they_are_read():
    with pytest.raises(ValueError, match="X has 4,294,967,296 rows"):
        soop.DecisionTreeRegressor().fit(np.broadcast_to(np.uint8(0), (2**32, 1)), [0])
