"""Columns are matched by name where both tables have names, and otherwise by position."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import soop


@pytest.fixture
def model(messy):
    return soop.DecisionTreeRegressor(random_state=0).fit(*messy)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table, lambda X: X.to_records(index=False)])
def test_order_is_free_and_unreadable_extras_are_ignored(model, messy, convert):
    X, _ = messy
    wider = X.assign(tags=[["a", "b"]] * len(X)).iloc[:, ::-1]
    assert_array_equal(model.predict(convert(wider)), model.predict(X))


def with_two_more(X, name, library):
    if library == "pandas":
        return pd.concat([X, pd.DataFrame(0, X.index, [name, name])], axis=1)
    return pa.table(X).append_column(name, [[0] * len(X)]).append_column(name, [[0] * len(X)])


@pytest.mark.parametrize("library", ["pandas", "Arrow"])
def test_a_repeated_name_is_refused_only_if_it_is_needed(model, messy, library):
    X, y = messy
    assert_array_equal(model.predict(with_two_more(X, "extra", library)), model.predict(X))
    with pytest.raises(ValueError, match=r"more than one column named 'city'. Rename"):
        model.predict(with_two_more(X, "city", library))
    with pytest.raises(ValueError, match=r"more than one column named 'extra'. Rename"):
        model.fit(with_two_more(X, "extra", library), y)


@pytest.mark.parametrize(
    "labels",
    [
        [1, 0],
        [10, "a"],
        [True, False],
        [np.nan, 1.5],
        [("a", "b"), ("a", "")],
        ["", " "],
        ["toarray", "^.*$"],
        [len, min],
    ],
    ids=str,
)
def test_odd_labels_are_matched(labels):
    X = pd.DataFrame([[0, 5], [1, 4]], columns=pd.Index(labels))
    model = soop.DecisionTreeRegressor().fit(X, [0, 1])
    assert model.feature_names_in_.tolist() == [str(label) for label in labels]
    assert model.predict(X.iloc[:, ::-1]).tolist() == [0, 1]


def test_labels_that_read_alike_are_repeats():
    with pytest.raises(ValueError, match="more than one column named '1'"):
        soop.DecisionTreeRegressor().fit(pd.DataFrame([[0, 5]], columns=[1, "1"]), [0])


def test_the_numbers_that_pandas_gives_columns_are_matched_but_are_not_feature_names():
    X = pd.DataFrame([[0, 5], [1, 4]])
    model = soop.DecisionTreeRegressor().fit(X, [0, 1])
    assert not hasattr(model, "feature_names_in_")
    assert model.predict(X[[1, 0]]).tolist() == [0, 1]


def test_a_missing_column_is_named(model, messy):
    X, _ = messy
    with pytest.raises(ValueError, match=r"lacks .*'city', 'day'. Add"):
        model.predict(X.drop(columns=["city", "day"]))
    with pytest.raises(ValueError, match="Is 'City ' meant to be 'city'"):
        model.predict(X.rename(columns={"city": "City "}))


def test_without_names_the_number_of_columns_must_match(model, messy):
    with pytest.raises(ValueError, match=r"X has 4 features.* expecting 5 .* same order"):
        model.predict(messy[0].to_numpy()[:, :4])
