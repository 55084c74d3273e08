"""A whole table means the same in every container and layout, and is left as it was."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.lib import recfunctions
from numpy.testing import assert_array_equal
from sklearn.base import clone

import soop

NUMBERS = np.random.default_rng(0).integers(0, 100, (60, 3)).astype(float)
TARGET = (NUMBERS[:, 0] > NUMBERS[:, 2]).astype(int)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


MATRICES = {
    **{
        dtype: NUMBERS.astype(dtype)
        for dtype in ["i1", "u1", "i2", "i4", "u4", "i8", "u8", "f2", "f4", "g", ">f8", ">i4", "O", "U5", "S5"]
    },
    "by column": np.asfortranarray(NUMBERS),
    "strided": NUMBERS.repeat(2, 0).repeat(3, 1)[::2, ::3],
    "backwards": NUMBERS[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned and read-only": unaligned(NUMBERS),
    "matrix": NUMBERS.view(np.matrix),
    "masked": np.ma.array(NUMBERS),
    "structured": recfunctions.unstructured_to_structured(NUMBERS, np.dtype("u1,>f8,i4")),
    "lists": NUMBERS.tolist(),
    "tuples": tuple(map(tuple, NUMBERS)),
    "list of arrays": list(NUMBERS),
    "pandas": pd.DataFrame(NUMBERS, index=np.arange(60)[::-1] // 2),
}
FRAMES = {
    "pandas objects": lambda X: X.astype(object),
    "pandas nullable": lambda X: X.convert_dtypes(),
    "pandas Arrow": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "polars chunks": lambda X: pl.concat([pl.from_pandas(X[:7]), pl.from_pandas(X[7:])], rechunk=False),
    "Arrow": pa.table,
    "Arrow slice": lambda X: pa.concat_tables([pa.table(X[-3:]), pa.table(X)]).combine_chunks().slice(3),
    "Arrow batch": pa.RecordBatch.from_pandas,
    "records": lambda X: X.to_records(index=False),
    "object array": lambda X: X.to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
}


def assert_interchangeable(estimator, outputs, first, second, y):
    from_first, from_second = clone(estimator).fit(first, y), clone(estimator).fit(second, y)
    expected = outputs(from_first, first)
    assert_array_equal(outputs(from_first, second), expected)
    assert_array_equal(outputs(from_second, first), expected)


@pytest.mark.parametrize("name", MATRICES)
def test_numbers_in_any_layout(estimator, outputs, name):
    assert_interchangeable(estimator, outputs, NUMBERS, MATRICES[name], TARGET)


@pytest.mark.parametrize("name", FRAMES)
def test_a_messy_table_in_any_library(estimator, outputs, messy, name):
    X, y = messy
    assert_interchangeable(estimator, outputs, X, FRAMES[name](X), y)


def test_one_row_at_a_time_predicts_as_a_batch_does(estimator, outputs, messy):
    X, y = messy
    singly = [outputs(estimator.fit(X, y), X[:1])] + [outputs(estimator, X[row : row + 1]) for row in range(1, 30)]
    np.testing.assert_allclose(np.concatenate(singly), outputs(estimator, X[:30]), rtol=1e-12)


@pytest.mark.parametrize(
    "regressor", [soop.DecisionTreeRegressor, soop.RandomForestRegressor, soop.GradientBoostingRegressor]
)
def test_one_row_can_be_fitted(regressor, messy):
    X, _ = messy
    assert_array_equal(regressor().fit(X[:1], [2.5]).predict(X), np.full(len(X), 2.5))


def test_rows_given_as_arrays_keep_their_masks_and_units():
    masked = np.ma.masked_equal([[1], [9], [10]], 9)
    assert soop.DecisionTreeRegressor().fit(list(masked), [0, 1, 2]).predict([[None], [9]]).tolist() == [1, 2]
    dates = np.array([[1000], [9000]], "M8[ns]")
    assert soop.DecisionTreeRegressor().fit(list(dates), [0, 1]).predict(dates).tolist() == [0, 1]


def test_what_lies_under_a_mask_is_not_read():
    X = np.ma.array(np.array([[1], ["n/a"], [3]], object), mask=[False, True, False])
    assert soop.DecisionTreeRegressor().fit(X, [0, 1, 2]).predict([[np.nan], [2.5]]).tolist() == [1, 2]


def test_large_integers_beside_floats_are_not_rounded():
    rows = [[2**60, 0.5], [2**60 + 1, 0.5]]
    assert soop.DecisionTreeRegressor().fit(rows, [0, 1]).predict(rows).tolist() == [0, 1]


def test_a_text_array_gives_its_numbers_back():
    X = np.array([[1.5, "1"], [2.5, "A"], [2.5, "2"]])
    model = soop.DecisionTreeRegressor().fit(X, [0, 1, 2])
    assert model.is_categorical_.tolist() == [False, True]
    assert model.predict(X[[0, 2]]).tolist() == [0, 2]  # levels that now all look like numbers


@pytest.mark.parametrize("as_frame", [False, True])
def test_the_users_data_is_not_modified(estimator, messy, as_frame):
    X = messy[0][:60] if as_frame else np.where(NUMBERS < 10, np.nan, NUMBERS)
    given = X, TARGET * 1e9, np.linspace(0, 5, 60)
    copies = [each.copy() for each in given]
    estimator.fit(*given).predict(X)
    for each, copy in zip(given, copies, strict=True):
        pd.testing.assert_frame_equal(pd.DataFrame(each), pd.DataFrame(copy), check_exact=True)


def test_the_model_keeps_no_view_of_the_users_data(estimator):
    X, y = NUMBERS.copy(), TARGET.astype(float)
    expected = estimator.fit(X, y).predict(NUMBERS)
    X[:], y[:] = -1, -1
    assert_array_equal(estimator.predict(NUMBERS), expected)


def test_a_wide_frame_of_mixed_dtypes_is_read_column_for_column(estimator, outputs):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 100, size=(200, 40))
    frame = pd.DataFrame(X).astype({j: ["int64", "float32", "uint8", "Int32", "float64"][j % 5] for j in range(40)})
    y = (X[:, 3] + X[:, 21] + X[:, 37] > 150).astype(int)
    expected = outputs(estimator.fit(X, y), X)
    assert_array_equal(outputs(estimator.fit(frame, y), frame.iloc[:, ::-1]), expected)
