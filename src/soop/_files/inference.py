"""What a column of cells holds, when no model says so."""

import shlex
import warnings

import polars as pl

from soop._files.cells import GAP_WORDS, as_level_text, parse_booleans, refuse_strays, without, without_gaps
from soop._files.dates import DateReader, has_zone, parse_durations
from soop._files.grid import Cells
from soop._files.names import fold
from soop._files.numbers import has_codes, parse_numbers, refuse_unclear_marks, whole_if_possible, without_stand_ins
from soop._files.options import ReadOptions, TableFileError

_SAMPLE_SIZE = 500
_MANY_VALUES = 10


def _is_mostly(text: pl.Series, parsed: pl.Series) -> bool:
    """Whether the cells that did not parse are strays, and not levels such as the 5+ of 2, 3, 4 and 5+."""
    n_parsed, n_strays = parsed.count(), text.count() - parsed.count()
    if n_strays < n_parsed and n_strays <= max(2, n_parsed // 9):
        return True
    return parsed.drop_nulls().n_unique() > _MANY_VALUES and text.filter(parsed.is_null()).drop_nulls().n_unique() <= 5


class Inference:
    """Types the columns of one file, which share a decimal mark and may settle each other's order of dates."""

    def __init__(self, options: ReadOptions, mark: str | None) -> None:
        self._options, self._mark, self._dates = options, mark, DateReader(options.date_format)

    def read_all(self, columns: list[Cells], categorical: set[str]) -> list[pl.Series]:
        read = [self._read(cells, cells.name in categorical) for cells in columns]
        return [self._read_dates(each) if isinstance(each, Cells) else each for each in read]

    def _read(self, cells: Cells, is_categorical: bool) -> pl.Series | Cells:
        """A column of dates comes back as cells, since it must wait for the others."""
        dtype = cells.values.dtype
        if dtype != pl.String and not is_categorical and dtype not in (pl.Categorical, pl.Enum):
            return self._tidied(cells)
        if dtype == pl.String and not is_categorical and (numbers := self._read_plain(cells.values)) is not None:
            return numbers
        text = without(as_level_text(cells.values), ["", *self._options.na])
        if is_categorical or dtype != pl.String:
            return text.cast(pl.Categorical)
        cells = cells._replace(values=without_gaps(text))
        present = cells.values.drop_nulls()
        sample = present.gather_every(len(present) // _SAMPLE_SIZE + 1)
        if self._options.date_format and _is_mostly(sample, self._dates.as_told(sample)):
            self._dates.observe(cells)
            return cells
        if (numbers := self._read_numbers(cells, sample)) is not None:
            return numbers
        if not parse_booleans(sample).is_null().all():
            booleans = parse_booleans(cells.values)
            if booleans.count() == len(present):
                return booleans
        if sample.str.contains(r"\d").any():
            if _is_mostly(sample, self._dates.parse(sample)):
                self._dates.observe(cells)
                return cells
            if _is_mostly(sample, parse_durations(sample)):
                durations = parse_durations(cells.values)
                refuse_strays(cells, durations, "a time", _remedies(cells, durations))
                return durations
            _refuse_disguises(cells, sample)
        return _as_levels(cells._replace(values=text))

    def _read_plain(self, text: pl.Series) -> pl.Series | None:
        """A short cut for the commonest column: numbers as programs write them, and empty cells."""
        if self._options.date_format or self._options.na or not text.count():
            return None
        numbers = text.cast(pl.Int64, strict=False)
        if numbers.count() < text.count() and self._mark == ".":
            numbers = text.cast(pl.Float64, strict=False)
            numbers = whole_if_possible(numbers) if not numbers.is_nan().any() else numbers.clear()
        return None if numbers.count() < text.count() or (numbers.dtype == pl.Int64 and has_codes(text)) else numbers

    def _read_numbers(self, cells: Cells, sample: pl.Series) -> pl.Series | None:
        if not any(parse_numbers(sample, mark).count() for mark in ".,"):
            return None
        text = cells.values
        numbers = parse_numbers(text, self._mark)
        either = numbers
        if numbers.count() < text.count():
            either = numbers.cast(pl.Float64).fill_null(parse_numbers(text, "." if self._mark == "," else ","))
        if numbers.dtype == pl.Int64 and has_codes(text):
            return text.cast(pl.Categorical)
        if not _is_mostly(text, either):
            return None
        refuse_unclear_marks(cells, numbers, self._mark, _other_ways(cells))
        refuse_strays(cells, numbers, "a number like the others", _remedies(cells, numbers))
        return without_stand_ins(numbers, self._options.na)

    def _read_dates(self, cells: Cells) -> pl.Series:
        instants = self._dates.read(cells, is_zoned=2 * has_zone(cells.values).sum() > cells.values.count())
        remedies = f" For another spelling of dates, pass --date-format.{_remedies(cells, instants)}"
        refuse_strays(cells, instants, "a date like the others", remedies)
        return _tidied_dates(instants)

    def _tidied(self, cells: Cells) -> pl.Series:
        """A column that was stored with its type, in the type that its text would get."""
        values = without_stand_ins(cells.values, self._options.na)
        if values.dtype.is_nested():
            raise TableFileError(f"Column {cells.name!r} holds nested values. Pass --drop {shlex.quote(cells.name)}")
        if not values.count():
            return values.cast(pl.String)
        if values.dtype.is_decimal():
            return parse_numbers(values.cast(pl.String), ".")
        if values.dtype.is_float():
            return whole_if_possible(values.cast(pl.Float64).fill_nan(None))
        if values.dtype.is_integer() and values.dtype not in (pl.UInt64, pl.Int128):
            return values.cast(pl.Int64)
        if values.dtype in (pl.Time, pl.Duration):
            return values.cast(pl.Duration("us"))
        return _tidied_dates(values) if values.dtype == pl.Datetime else values


def _tidied_dates(instants: pl.Series) -> pl.Series:
    instants = instants.dt.cast_time_unit("us")
    if getattr(instants.dtype, "time_zone", None):
        return instants.dt.convert_time_zone("UTC")
    return instants.dt.date() if (instants == instants.dt.truncate("1d")).all() else instants


def _other_ways(cells: Cells) -> str:
    name = shlex.quote(cells.name)
    return f" If the column holds categories, pass --categorical {name}; to leave it out, --drop {name}."


def _remedies(cells: Cells, parsed: pl.Series) -> str:
    remedies = _other_ways(cells)
    if parsed[0] is None and cells.values[0] is not None:
        remedies += " If the header has two rows, delete one, or pass --skip-rows for the upper one."
    return remedies


def _refuse_disguises(cells: Cells, sample: pl.Series) -> None:
    """Measures and dates that could not be read would make a column of useless levels."""
    advice = _other_ways(cells)
    units = sample.str.extract(r"^[-+]?[0-9][0-9.,]* ?([^\d\s.,]{1,8})$")
    is_measure = sample.n_unique() > _MANY_VALUES or sample.str.contains(r"[.,][0-9]").any()
    if is_measure and units.drop_nulls().n_unique() == 1 and _is_mostly(sample, units):
        unit = units.drop_nulls()[0]
        cells.refuse(cells.values.str.ends_with(unit), f"a number with the unit {unit!r}. Remove the units.{advice}")
    if sample.str.contains(r"^\d{1,2}[-/.]\d{1,2}[-/.](19|20)\d\d$").all():
        cells.refuse(cells.values.is_not_null(), f"but its dates fit no one order of day and month.{advice}")


def _as_levels(cells: Cells) -> pl.Series:
    levels = cells.values.drop_nulls().unique(maintain_order=True)
    meant = without(levels, GAP_WORDS).drop_nulls()
    is_coded = len(meant) > 1 and meant.str.contains("^[A-Z]{2}$").all()  # among which NA is Namibia, or North America
    if len(meant) <= 50:
        first_of: dict[str, str] = {}
        for level in meant:
            first = first_of.setdefault(fold(level).rstrip("."), level)
            if first != level and len(level) > 2:
                message = f"Column {cells.name!r} has both {first!r} and {level!r}, which are taken as two levels."
                warnings.warn(message, stacklevel=2)
                break
    return without(cells.values, GAP_WORDS - {"NA"} if is_coded else GAP_WORDS)
