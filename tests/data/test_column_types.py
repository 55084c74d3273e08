"""A column means the same in every library and dtype that can hold it."""

import datetime as dt
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import soop


def in_numpy(values, dtype):
    return np.array(values, dtype)[:, None]


def in_masked(values, dtype):
    filled = [values[0] if value is None else value for value in values]
    return np.ma.array(in_numpy(filled, dtype), mask=[value is None for value in values])


def in_pandas(values, dtype):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


def in_polars(values, dtype):
    return pl.DataFrame({"x": pl.Series(values, dtype=dtype)})


def in_arrow(values, dtype):
    return pa.table({"x": pa.chunked_array([values[:2], [], values[2:]], dtype)})


def in_arrow_pandas(values, dtype):
    return in_arrow(values, dtype).to_pandas(types_mapper=pd.ArrowDtype)


def in_dictionary(values, nulls):
    chunks = [pa.array(part).dictionary_encode(nulls) for part in (values[:3], values[3:])]
    return pa.table({"x": pa.chunked_array(chunks)})


def in_scalars(values, scalar):
    return [[None if value is None else scalar(value)] for value in values]


def arrow_forms(*dtypes):
    return [(build, dtype) for dtype in dtypes for build in (in_arrow, in_arrow_pandas)]


def forms(build, *dtypes):
    return [(build, dtype) for dtype in dtypes]


UNITS = ("s", "ms", "us", "ns")
OBJECTS = [(in_numpy, object), (in_masked, object), (in_pandas, object), (in_polars, pl.Object)]
DAYS = [dt.datetime(1969, 12, 31), dt.datetime(2024, 2, 29), None, dt.datetime(2024, 3, 1), dt.datetime(1900, 1, 1)]
KINDS = {
    "floats": (
        [0.5, -2.25, None, 8.0, 0.0],
        forms(in_numpy, "f2", "f4", "f8", ">f8", np.longdouble)
        + forms(in_masked, "f4")
        + forms(in_pandas, "f4", "Float32", "Float64", pd.SparseDtype(float, 0))
        + forms(in_polars, pl.Float32, pl.Float64)
        + arrow_forms(pa.float32(), pa.float64()),
    ),
    "integers": (
        [3, 100, None, 0, 7],
        forms(in_masked, "i1", "u2", ">i4", "u8", "f8")
        + forms(in_pandas, "Int8", "UInt64", "f8")
        + forms(in_polars, pl.UInt8, pl.Int64, pl.Int128)
        + arrow_forms(pa.int16(), pa.uint64(), pa.run_end_encoded(pa.int32(), pa.int64())),
    ),
    "booleans": (
        [True, False, None, True, False],
        [
            (in_masked, bool),
            (in_pandas, "boolean"),
            (in_polars, pl.Boolean),
            (in_scalars, np.bool_),
            (in_numpy, "f8"),
            *arrow_forms(pa.bool_()),
        ],
    ),
    "decimals": (
        [Decimal("0.35"), Decimal("0.57"), None, Decimal("-12345.67"), Decimal("0.36")],
        [(in_scalars, float), (in_polars, pl.Decimal(10, 2)), *arrow_forms(pa.decimal128(10, 2), pa.decimal256(50, 2))],
    ),
    "integers past 2**53": (
        [2**62 + 1, 2**62 + 2, None, 2**62 + 3, 2**62],
        [
            (in_masked, "i8"),
            (in_masked, ">u8"),
            (in_pandas, "Int64"),
            (in_polars, pl.Int128),
            (in_scalars, Decimal),
            *arrow_forms(pa.int64(), pa.decimal128(38, 0)),
        ],
    ),
    "integers past 2**63": (
        [2**64 - 1, 2**64 - 2, None, 2**64 - 4, 2**64 - 3],
        [(in_masked, "u8"), (in_pandas, "UInt64"), (in_polars, pl.UInt64), *arrow_forms(pa.uint64())],
    ),
    "text": (
        ["b", "", None, "東京", "a"],
        [
            (in_masked, "U2"),
            (in_numpy, np.dtypes.StringDType(na_object=None)),
            (in_scalars, str.encode),
            *forms(in_pandas, "string[python]", "string[pyarrow]", "category"),
            *forms(in_pandas, pd.CategoricalDtype(["unused", "東京", "b", "a", ""], ordered=True)),
            *forms(in_polars, pl.String, pl.Categorical, pl.Enum(["unused", "東京", "b", "a", ""])),
            *forms(in_dictionary, "mask", "encode"),
            *arrow_forms(pa.string(), pa.large_string(), pa.string_view(), pa.binary()),
        ],
    ),
    "dates": (
        DAYS,
        forms(in_numpy, *(f"M8[{unit}]" for unit in ("D", "h", "m", "10s", *UNITS)), ">M8[ns]")
        + forms(in_masked, "M8[s]")
        + forms(in_scalars, dt.datetime.date, np.datetime64, pd.Timestamp)
        + forms(in_pandas, *(f"M8[{unit}]" for unit in UNITS), "period[D]")
        + forms(in_polars, pl.Date, *map(pl.Datetime, UNITS[1:]))
        + arrow_forms(pa.date32(), pa.date64(), *map(pa.timestamp, UNITS)),
    ),
    "zoned dates": (
        [day and day.replace(tzinfo=dt.UTC) for day in DAYS],
        forms(in_scalars, lambda instant: instant.astimezone(ZoneInfo("America/New_York")))
        + forms(in_pandas, "datetime64[s, UTC]", "datetime64[ns, Asia/Tokyo]")
        + forms(in_polars, pl.Datetime("ms", "Europe/Paris"))
        + arrow_forms(pa.timestamp("s", "+05:30"), pa.timestamp("ns", "Pacific/Auckland")),
    ),
    "durations": (
        [dt.timedelta(hours=-1), dt.timedelta(days=30), None, dt.timedelta(0), dt.timedelta(hours=2)],
        forms(in_numpy, *(f"m8[{unit}]" for unit in ("h", *UNITS)))
        + forms(in_scalars, pd.Timedelta, lambda span: np.timedelta64(span).astype("m8[ns]"))
        + forms(in_pandas, "m8[s]", "m8[ns]")
        + forms(in_polars, *map(pl.Duration, UNITS[1:]))
        + arrow_forms(*map(pa.duration, UNITS)),
    ),
    "times": (
        [dt.time(23, 59, 59), dt.time(0), None, dt.time(12), dt.time(12, 0, 1)],
        [(in_polars, pl.Time), *arrow_forms(pa.time32("s"), pa.time64("ns"))],
    ),
}
CASES = [
    pytest.param(values, build, dtype, id=f"{kind}-{build.__name__}-{getattr(dtype, '__name__', dtype)}")
    for kind, (values, own_forms) in KINDS.items()
    for build, dtype in own_forms + OBJECTS
]


def fit(X, y, **parameters):
    return soop.DecisionTreeRegressor(random_state=0, **parameters).fit(X, y)


@pytest.mark.parametrize("marks", [None, [0]], ids=["plain", "marked"])
@pytest.mark.parametrize(("values", "build", "dtype"), CASES)
def test_every_form_gives_the_same_model(values, build, dtype, marks):
    rows, table = [[value] for value in values], build(values, dtype)
    y = [values.index(value) for value in values]  # only a model that tells all the values apart fits this
    from_rows, from_table = fit(rows, y, categorical_features=marks), fit(table, y, categorical_features=marks)
    assert_array_equal(from_table.tree_.threshold, from_rows.tree_.threshold)
    assert_array_equal(from_table.predict(rows), y)
    assert_array_equal(from_rows.predict(table), y)
    assert [from_rows.predict(table[row : row + 1])[0] for row in range(len(y))] == y


ONLY_GAPS = [
    (in_numpy, object),
    (in_pandas, "f8"),
    (in_pandas, "Int8"),
    (in_pandas, "string"),
    (in_pandas, "category"),
    (in_pandas, "datetime64[ns, UTC]"),
    (in_polars, pl.Null),
    (in_polars, pl.String),
    *arrow_forms(pa.null(), pa.bool_(), pa.duration("s")),
]


@pytest.mark.parametrize("values", [values for values, _ in KINDS.values()], ids=KINDS)
class TestOnlyGaps:
    def test_at_prediction_are_gaps_whatever_their_dtype(self, values):
        model = fit([[value] for value in values], [value is None for value in values])
        for build, dtype in ONLY_GAPS:
            assert_array_equal(model.predict(build([None] * 3, dtype)), [1, 1, 1])

    def test_in_fit_let_the_column_hold_anything_later(self, values):
        for build, dtype in ONLY_GAPS:
            model = fit(build([None] * 3, dtype), [1, 2, 3])
            assert not model.is_categorical_.any()
            assert_array_equal(model.predict([[value] for value in values]), [2] * len(values))


def test_every_spelling_of_a_gap_is_one_gap():
    gaps = [None, np.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s"), Decimal("NaN")]
    model = fit([["a"], ["b"], [None]], [0, 1, 2])
    assert_array_equal(model.predict(in_pandas([*gaps, "a"], object)), [2] * len(gaps) + [0])


@pytest.mark.parametrize(
    "column",
    [
        np.array([0, 1, 2], "M8[Y]"),
        np.array([0, 1, 2], "m8[us]") + np.datetime64("2024-01-01"),
        np.array([0, 1, 2], "m8[ns]"),
        np.array([0, 2**61, 2**62], "M8[s]"),
        np.array([-np.inf, 0, np.inf]),
        np.array([-(10**400), 0, 10**400], object),
        np.array([-(2**63), -(2**63) + 1, 2**63 - 1]),
        np.array([1, 2, 3, *[2**63 - 1] * 4]),
    ],
    ids=["years", "microseconds", "nanoseconds", "far dates", "infinity", "past float64", "int64's ends", "sentinel"],
)
def test_extreme_values_stay_apart_and_in_order(column):
    ranks = np.unique(column, return_inverse=True)[1]
    assert_array_equal(fit(column[:, None], ranks).predict(column[:, None]), ranks)
    assert_array_equal(fit(column[:, None], ranks > 0, max_depth=1).predict(column[:, None]), ranks > 0)


def test_duration_objects_are_read_in_their_own_units():
    model = fit([[np.timedelta64(5, "ns")], [np.timedelta64(2000, "ns")]], [0, 1])
    assert_array_equal(model.predict(in_numpy([900, 1100], "m8[ns]")), [0, 1])
