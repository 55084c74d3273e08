"""Dates and durations as people write them, and in which order a file's dates have day, month and year."""

import re

import polars as pl

from soop._files.grid import Cells
from soop._files.options import TableFileError

_EXAMPLES = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%y/%m/%d"}
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_NUMBER_OF_MONTH = {name[:end]: str(number) for number, name in enumerate(_MONTHS, 1) for end in (3, 4, 9)}
_ZONE = r"(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?<separator>[-/ ]|[.년年] ?)"
    r"(?<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/ ]|[.,월月] ?)(?<c>\d{1,4})[.일日]?"
    r"(?:(?:t|,? +)(?<early>오전|오후)? ?(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?"
    rf" ?(?<late>[ap]m)? ?(?<zone>{_ZONE})?)?$"
)
_DURATION = r"^(?:(?<days>-?\d+) days?,? \+?)?(?<hours>\d+):(?<minutes>[0-5]\d)(?::(?<seconds>[0-5]\d(?:\.\d+)?))?$"


def _parse(text: pl.Series, pattern: str) -> pl.Series:
    """Instants without a zone; those that had one are in UTC."""
    instants = text.str.to_datetime(pattern, time_unit="us", strict=False).dt.replace_time_zone(None)
    return instants.set((instants.dt.year() < 1000).fill_null(False), None)  # %Y also takes two digits


def _parse_iso(text: pl.Series) -> pl.Series | None:
    """A short cut for a column that is all in one ISO 8601 form."""
    first = text.drop_nulls().head(1)
    if first.str.contains(r"^\d{4}-").any():
        for pattern in ("%F", "%F %T%.f", "%FT%T%.f", "%F %T%.f%#z", "%FT%T%.f%#z", "%F %R"):
            if not _parse(first, pattern).null_count():
                instants = _parse(text, pattern)
                return instants if instants.null_count() == text.null_count() else None
    return None


def _in_iso_form(order: str) -> pl.Expr:
    """A date's parts put together. `order` decides only what a month's name or a long year does not."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    month_a, month_b = (part.replace_strict(_NUMBER_OF_MONTH, default=None) for part in (a, b))
    long_year = pl.when(c.str.len_bytes() == 4).then(c).when(c.str.len_bytes() == 2).then(_with_century(c))
    is_short = (c.str.len_bytes() == 2) & (a.str.len_bytes() <= 2)
    # Without this, version numbers such as 1.2.10 would be dates.
    is_version = is_short & ~pl.col("separator").is_in(["/", "-"]) & ((a + b).str.len_bytes() < 4)
    by_order = {
        "dmy": pl.concat_str(long_year, b, a, separator="-"),
        "mdy": pl.concat_str(long_year, a, b, separator="-"),
        "ymd": pl.when(is_short & (a.str.len_bytes() == 2)).then(pl.concat_str(_with_century(a), b, c, separator="-")),
    }
    date = (
        pl.when(month_a.is_not_null())
        .then(pl.concat_str(long_year, month_a, b, separator="-"))
        .when(a.str.len_bytes() == 4)
        .then(pl.concat_str(a, month_b.fill_null(b), c, separator="-"))
        .when(month_b.is_not_null())
        .then(pl.concat_str(long_year, month_b, a, separator="-"))
        .when(~is_version)
        .then(by_order[order])
    )
    half, hour = pl.coalesce("early", "late"), pl.col("hour").cast(pl.Int32, strict=False).fill_null(0)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * half.is_in(["pm", "오후"]).cast(pl.Int32))
    zone = pl.col("zone").fill_null("z").str.replace("^[a-z]+$", "+00")
    minute, second = pl.col("minute").fill_null("00"), pl.col("second").fill_null("00")
    return pl.format("{} {}:{}:{}{}", date, hour, minute, second, zone)


def _with_century(year: pl.Expr) -> pl.Expr:
    return pl.when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19")) + year  # as POSIX has it


def has_zone(text: pl.Series) -> pl.Series:
    return text.str.contains(rf"(?i):\d\d(?:\.\d+)? ?(?:[ap]m ?)?{_ZONE}$")


class DateReader:
    """Keeps, for each column, the orders that all its cells so far allow. So no two chunks can be read differently."""

    def __init__(self, date_format: str | None) -> None:
        self._format = date_format
        self._orders: dict[str, list[str]] = {}
        self._all_orders = list(_EXAMPLES)
        if date_format:
            order = "".join(re.findall("%-?([dmy])", re.sub("%[bB]", "%m", date_format).replace("%Y", "%y")))
            self._all_orders = [order] if order in _EXAMPLES else self._all_orders

    def _readings(self, text: pl.Series, orders: list[str]) -> dict[str, pl.Series]:
        if not self._format and (instants := _parse_iso(text)) is not None:
            return dict.fromkeys(orders, instants)
        distinct = text.drop_nulls().unique()
        lower = distinct.str.to_lowercase()
        if not self._format and not lower.str.contains(_DATE).any():
            return dict.fromkeys(orders, pl.repeat(None, len(text), dtype=pl.Datetime("us"), eager=True))
        parts = lower.str.extract_groups(_DATE).struct.unnest()
        rows = text.cast(pl.Enum(distinct)).to_physical()
        readings = {}
        for order in orders:
            instants = _parse(parts.select(_in_iso_form(order)).to_series(), "%F %T%.f%#z")
            readings[order] = (self.as_told(distinct).fill_null(instants) if self._format else instants).gather(rows)
        return readings

    def as_told(self, text: pl.Series) -> pl.Series:
        """The cells that have the user's format."""
        try:
            return _parse(text, self._format or "%F")
        except pl.exceptions.PolarsError as error:
            raise TableFileError(f"--date-format {self._format!r}: {str(error).splitlines()[0]}") from None

    def parse(self, text: pl.Series) -> pl.Series:
        """The cells in whichever order makes most of them dates. This settles nothing."""
        return min(self._readings(text, self._all_orders).values(), key=pl.Series.null_count)

    def observe(self, cells: Cells) -> None:
        readings = self._readings(cells.values, self._orders.get(cells.name, self._all_orders))
        fewest = min(reading.null_count() for reading in readings.values())
        self._orders[cells.name] = [order for order, reading in readings.items() if reading.null_count() == fewest]

    def _candidates(self, cells: Cells) -> tuple[list[str], pl.Series, pl.Series]:
        """The orders still open, the reading in the first, and where the others differ. Other columns have a say."""
        own = self._orders[cells.name]
        orders = [order for order in own if all(order in each for each in self._orders.values())] or own
        readings = list(self._readings(cells.values, orders).values())
        differs = readings[0].ne_missing(readings[-1]) | readings[0].ne_missing(readings[len(readings) // 2])
        return orders, readings[0], differs

    def is_clear(self, cells: Cells) -> bool:
        return len(self._orders[cells.name]) == 1 or not self._candidates(cells)[2].any()

    def read(self, cells: Cells, is_zoned: bool) -> pl.Series:
        """Dates of cells that have been observed; null where a cell is none."""
        orders, instants, differs = self._candidates(cells)
        self._orders[cells.name] = orders
        choices = " or ".join(f"--date-format {_EXAMPLES[order]}" for order in orders)
        cells.refuse(differs, f"and no date tells the order of day, month and year. Pass {choices}")
        cells.refuse(
            instants.is_not_null() & (has_zone(cells.values) != is_zoned),
            f"but its dates should {'all have a' if is_zoned else 'have no'} time zone. Write them all alike.",
        )
        return instants.dt.replace_time_zone("UTC") if is_zoned else instants


def parse_durations(text: pl.Series) -> pl.Series:
    """Times of day count from midnight."""
    parts = text.str.extract_groups(_DURATION).struct.unnest().cast(pl.Float64, strict=False)
    hours = 24 * parts["days"].fill_null(0) + parts["hours"]
    seconds = 3600 * hours + 60 * parts["minutes"] + parts["seconds"].fill_null(0)
    return (seconds * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Duration("us"))
