"""One column from any library, reduced to quantities or to levels."""

import contextlib
import datetime as dt
import decimal
import itertools
import numbers
import sys
from typing import Any, Literal, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

Kind = Literal["number", "date", "zoned date", "duration", "category", "empty"]
Level = str | int | float | bool

EXACT_INTEGERS = 2**53  # float64 holds every integer up to here

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)


class Quantities(NamedTuple):
    """Ordered values. Dates count microseconds from 1970 and durations count microseconds."""

    kind: Kind
    values: NDArray[Any]
    gaps: NDArray[np.bool_] | None = None  # for dtypes that have no NaN
    text: NDArray[Any] | None = None  # what the numbers were parsed from, if they were

    def as_floats(self) -> NDArray[np.float64]:
        floats = self.values.astype(np.float64, copy=False)
        return floats if self.gaps is None else np.where(self.gaps, np.nan, floats)


class Levels(NamedTuple):
    """Distinct Python objects, and each row's index among them; -1 is a gap."""

    distinct: list[Any]
    codes: NDArray[np.integer[Any]]
    declared: bool = False  # the dtype says that these are categories, whatever they look like


Values = Quantities | Levels


def read_series(series: nw.Series[Any], title: str) -> Values:
    """Read a pandas, polars or Arrow column. `title` names it in errors."""
    native = series.to_native()
    if series.implementation.is_pandas() and isinstance(native.dtype, np.dtype):
        return read_array(native.to_numpy(), title)
    if series.implementation.is_pandas() and hasattr(native.dtype, "pyarrow_dtype"):
        # pandas cannot factorise every Arrow type that it can hold.
        return read_series(nw.from_native(native.array.__arrow_array__(), series_only=True), title)
    dtype = series.dtype
    if dtype.is_integer() or dtype == nw.Boolean:
        if dtype in (nw.Int128, nw.UInt128):
            return _read_objects(series.to_list(), title)
        gaps = series.is_null().to_numpy() if series.null_count() else None
        filled = series if gaps is None else series.fill_null(False if dtype == nw.Boolean else 0)
        return Quantities("number", filled.to_numpy(), gaps)
    if dtype.is_decimal():
        # A direct cast can miss the nearest float, and so disagree with the same number from elsewhere.
        floats = series.cast(nw.String).cast(nw.Float64).to_numpy()
        is_rounded = (np.abs(floats) >= EXACT_INTEGERS).any()
        return _read_objects(series.to_list(), title) if is_rounded else Quantities("number", floats)
    if dtype.is_numeric():
        return Quantities("number", (series if dtype == nw.Float32 else series.cast(nw.Float64)).to_numpy())
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return _read_times(in_utc.to_numpy(), title)._replace(kind="zoned date")
    if dtype in (nw.Datetime, nw.Date, nw.Duration):
        return read_array(series.to_numpy(), title)
    if dtype.is_nested():
        raise TypeError(f"{title} holds nested values ({dtype}). Spread them over columns, or drop it.")
    distinct, codes = _factorise_series(series)
    return _without_gaps(distinct, codes, declared=dtype in (nw.Categorical, nw.Enum))


def _factorise_series(series: nw.Series[Any]) -> tuple[list[Any], NDArray[Any]]:
    """Narwhals has no factorising, and each library's own is several times faster than a detour."""
    native = series.to_native()
    if series.implementation.is_pandas_like():
        codes, distinct = native.factorize()
        return distinct.tolist(), codes
    if series.implementation.is_pyarrow() and series.dtype != nw.Unknown:
        return _factorise_arrow(native.dictionary_encode())
    if series.implementation.is_polars() and series.dtype in (nw.String, nw.Categorical, nw.Enum):
        polars = sys.modules["polars"]
        distinct = native.unique().drop_nulls().cast(polars.String)
        codes = native.cast(polars.Enum(distinct)).to_physical().cast(polars.Int32).fill_null(-1)
        return distinct.to_list(), codes.to_numpy()
    return _factorise_objects(series.to_list())


def _factorise_arrow(encoded: Any) -> tuple[list[Any], NDArray[Any]]:
    if any(chunk.dictionary.null_count for chunk in encoded.chunks):  # Arrow cannot merge such dictionaries
        encoded = encoded.cast(encoded.type.value_type).dictionary_encode()
    whole = encoded.combine_chunks()
    codes = whole.indices.cast("int32").fill_null(-1).to_numpy()
    # A slice keeps its parent's dictionary. Entries that no row uses must not become classes.
    is_used = np.zeros(len(whole.dictionary) + 1, bool)
    is_used[codes] = True
    distinct = list(itertools.compress(whole.dictionary.to_pylist(), is_used.tolist()))
    return distinct, codes if is_used[:-1].all() else np.where(codes < 0, -1, is_used.cumsum()[codes] - 1)


def read_array(array: NDArray[Any], title: str) -> Values:
    """Read a one-dimensional NumPy array. `title` names it in errors."""
    if array.dtype.kind in "biufmM":
        data, gaps = np.asarray(array), np.ma.getmaskarray(array) if np.ma.is_masked(array) else None
        return (
            _read_times(data, title)._replace(gaps=gaps)
            if data.dtype.kind in "mM"
            else Quantities("number", data, gaps)
        )
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {title} is complex. Pass its parts as separate columns.")
    return _read_objects(array.tolist(), title)  # which gives None for what is masked


def _read_times(array: NDArray[Any], title: str) -> Quantities:
    if array.dtype.kind == "M":
        unit = np.datetime_data(array.dtype)[0]
        array = array.astype("M8[D]") if unit in ("Y", "M", "generic") else array
        return _read_times(array.view(array.dtype.str.replace("M", "m", 1)), title)._replace(kind="date")
    unit, multiple = np.datetime_data(array.dtype)
    if unit in ("Y", "M"):
        raise TypeError(f"{title} counts months or years, which have no fixed length. Pass it as numbers.")
    # Whole microseconds are taken in integers, so that an instant reads the same in every unit.
    ticks_in_one = {"ns": 10**3, "ps": 10**6, "fs": 10**9, "as": 10**12}.get(unit)
    ticks = array.view(array.dtype.byteorder + "i8")
    if ticks_in_one:
        whole, rest = np.divmod(ticks * multiple, ticks_in_one)
        microseconds = whole + rest / ticks_in_one
    else:
        microseconds = ticks * (np.ones(1, array.dtype) / np.timedelta64(1, "us"))  # in floats, which do not wrap
    return Quantities("duration", np.where(np.isnat(array), np.nan, microseconds))


def _factorise_objects(objects: list[Any]) -> tuple[list[Any], NDArray[np.int32]]:
    index = {value: code for code, value in enumerate(dict.fromkeys(objects))}
    return list(index), np.fromiter(map(index.__getitem__, objects), np.int32, len(objects))


def _read_objects(objects: list[Any], title: str) -> Levels:
    try:
        return _without_gaps(*_factorise_objects(objects), declared=False)
    except TypeError as error:
        raise TypeError(
            f"Each value in this argument must be a string, a number or a date, but {title} holds an {error}. "
            "Spread such values over columns, or drop the column."
        ) from None


def _is_gap(value: Any) -> bool:
    if value is None:
        return True
    differs = value != value
    # pandas' NA answers every comparison with itself.
    return differs is value or bool(differs) if not isinstance(value, bool | np.bool_) else False


def _without_gaps(distinct: list[Any], codes: NDArray[Any], declared: bool) -> Levels:
    kept = [code for code, value in enumerate(distinct) if type(value) is str or not _is_gap(value)]
    if len(kept) == len(distinct):
        return Levels(distinct, codes, declared)
    renumbered = np.full(len(distinct) + 1, -1, np.int32)
    renumbered[kept] = np.arange(len(kept))
    return Levels([distinct[code] for code in kept], renumbered[codes], declared)


def kind_of(value: Any) -> Kind:
    """The kind of column that a Python object belongs in."""
    if isinstance(value, str):
        return "category"
    if isinstance(value, dt.timedelta | dt.time | np.timedelta64):
        return "duration"
    if isinstance(value, numbers.Real | decimal.Decimal | np.bool_):
        return "number"
    if isinstance(value, dt.date | np.datetime64) or hasattr(value, "to_timestamp"):
        return "zoned date" if getattr(value, "tzinfo", None) else "date"
    return "category"


def _magnitude(value: Any) -> float:
    if hasattr(value, "to_timestamp"):
        value = value.to_timestamp()
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(_read_times(np.array([value]), "A column").values[0])
    if isinstance(value, dt.time):
        value = dt.datetime.combine(_EPOCH, value, tzinfo=None)
    elif isinstance(value, dt.date) and not isinstance(value, dt.datetime):
        value = dt.datetime.combine(value, dt.time())
    if isinstance(value, dt.datetime):
        value = value - (_EPOCH.replace(tzinfo=dt.UTC) if value.tzinfo else _EPOCH)
    if isinstance(value, dt.timedelta):
        return value / _MICROSECOND
    # Past float64's range an int raises, while a Decimal becomes infinite.
    return float(decimal.Decimal(value) if isinstance(value, int) else value)


def _is_integer(value: Any) -> bool:
    if isinstance(value, decimal.Decimal):
        return value.is_finite() and value == value.to_integral_value()
    return isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64)


def as_quantities(levels: Levels, kind: Kind) -> Quantities:
    """The quantities that objects of one ordered kind stand for."""
    if all(map(_is_integer, levels.distinct)):
        integers = [*map(int, levels.distinct), 0]
        with contextlib.suppress(OverflowError):
            exact = np.array(integers, np.int64 if min(integers) < 0 else np.uint64)
            return Quantities(kind, exact[levels.codes], levels.codes < 0)
    return Quantities(kind, np.array([*map(_magnitude, levels.distinct), np.nan])[levels.codes])


def as_levels(quantities: Quantities) -> Levels:
    """The distinct values of a coded column."""
    distinct = np.unique(quantities.values if quantities.gaps is None else quantities.values[~quantities.gaps])
    codes = np.searchsorted(distinct, quantities.values)
    if quantities.gaps is not None:
        codes[quantities.gaps] = -1
    return _without_gaps(distinct.tolist(), codes, declared=True)


def plain_level(value: Any) -> Level:
    """A level as text or a number, which is how it is matched and saved."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if _is_integer(value):
        return int(value)
    return str(value) if kind_of(value) == "category" else _magnitude(value)
