"""A file read in batches, as a model's schema says, in bounded memory."""

import contextlib
import unicodedata
import warnings
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from soop._data.schema import Column, Schema
from soop._data.values import Level
from soop._files.cells import GAP_WORDS, as_level_text, as_text, parse_booleans, refuse_strays, without, without_gaps
from soop._files.dates import DateReader, parse_durations
from soop._files.grid import Cells, Chunk, Grid
from soop._files.names import find_column, listed, made_unique, named, tidy
from soop._files.numbers import (
    find_decimal_mark,
    parse_numbers,
    refuse_unclear_marks,
    usual_mark,
    warn_of_commas,
    without_stand_ins,
)
from soop._files.opening import open_grid
from soop._files.options import ReadOptions, TableFileError
from soop._formats.container import FilePath

LOOKAHEAD_CHUNKS = 16


class Batch(NamedTuple):
    cells: pl.DataFrame  # every column as it was saved; only an empty or repeated header is renamed
    typed: pl.DataFrame  # the schema's columns, in its order and under its names
    lines: pl.Series  # each row's line, or row, in the file
    records: pl.Series | None  # each row's text, in JSON Lines


@contextlib.contextmanager
def read_batches(
    path: FilePath, schema: Schema, options: ReadOptions | None = None, others: Mapping[str, Column] | None = None
) -> Iterator["BatchReader"]:
    """Open a file for one pass of `for batch in reader`. A missing column is refused at once.

    `others`, such as a target, are found by name and typed after the schema's columns.
    """
    options = options or ReadOptions()
    with open_grid(path, options, whole=False, expected=schema.names or ()) as grid:
        yield BatchReader(path, grid, schema, options, others or {})


class BatchReader:
    """The decimal mark is settled on opening. The order of dates is settled before any cell depends on it."""

    def __init__(
        self, path: FilePath, grid: Grid, schema: Schema, options: ReadOptions, others: Mapping[str, Column]
    ) -> None:
        self.path, self.grid, self._options = path, grid, options
        names = schema.names or [str(position) for position in range(len(schema.columns))]
        positions = _find_positions(grid, schema, options, [*others, *options.drop])
        self._wanted = {name: (positions[at], schema.columns[at]) for at, name in enumerate(names)}
        for name, column in others.items():
            position = named(grid.headers).index(find_column(name, named(grid.headers), grid.name))
            if position in positions or name in self._wanted:
                raise TableFileError(f"The model predicts from the column {name!r}. Name another.")
            self._wanted[name] = position, column
        self._matchers = {
            position: _LevelMatcher(column.levels, options.na)
            for position, column in self._wanted.values()
            if column.kind == "category" and any(isinstance(level, str) for level in column.levels or [""])
        }
        self._titles = grid.names
        self._dates = DateReader(options.date_format)
        self._chunks = _without_blank_end(grid.chunks) if grid.format in ("csv", "xlsx") else grid.chunks
        self._waiting: deque[Chunk] = deque()
        if not self._look_ahead():
            raise TableFileError(f"{grid.name} has no rows of data.")
        self.decimal = options.decimal or self._find_mark()

    def holds_text(self, position: int) -> bool:
        """Whether a column is known to be text, even if its cells look like numbers."""
        return self.grid.format == "parquet" or position in self._matchers

    def __iter__(self) -> Iterator[Batch]:
        while self._waiting or self._look_ahead():
            chunk = self._waiting[0]
            for cells in self._date_cells(chunk):
                while not self._dates.is_clear(cells) and self._look_ahead():
                    pass
            self._waiting.popleft()
            typed = {name: self._typed(chunk, *wanted) for name, wanted in self._wanted.items()}
            headers = made_unique(named(self.grid.headers[: chunk.cells.width]))
            saved = pl.DataFrame(dict(zip(headers, chunk.cells, strict=True)))
            yield Batch(saved, pl.DataFrame(typed), chunk.lines, chunk.records)

    def _look_ahead(self) -> bool:
        chunk = next(self._chunks, None) if len(self._waiting) < LOOKAHEAD_CHUNKS else None
        if chunk is not None:
            self._waiting.append(chunk)
            for cells in self._date_cells(chunk):
                self._dates.observe(cells)
        return chunk is not None

    def _find_mark(self) -> str | None:
        if self.grid.format != "csv":
            return usual_mark(self.grid)
        levels = {position for position, column in self._wanted.values() if column.kind == "category"}
        numbers = {position for position, column in self._wanted.values() if column.kind == "number"}
        others = set(range(len(self.grid.headers))) - numbers - levels
        while True:
            cells = self._waiting[-1].cells
            mark = find_decimal_mark(map(cells.to_series, numbers)) or find_decimal_mark(map(cells.to_series, others))
            if not mark and (mark := usual_mark(self.grid)):
                warn_of_commas(self.grid.column(self._waiting[-1], at, self._titles[at]) for at in sorted(numbers))
            if mark or not self._look_ahead():
                return mark

    def _date_cells(self, chunk: Chunk) -> Iterator[Cells]:
        for position, column in self._wanted.values():
            cells = self.grid.column(chunk, position, self._titles[position])
            if column.kind in ("date", "zoned date") and not cells.values.dtype.is_temporal():
                yield self._quantities(cells)

    def _quantities(self, cells: Cells) -> Cells:
        return cells._replace(values=without_gaps(without(as_level_text(cells.values), self._options.na)))

    def _typed(self, chunk: Chunk, position: int, column: Column) -> pl.Series:
        cells = self.grid.column(chunk, position, self._titles[position])
        dtype = cells.values.dtype
        if column.kind == "empty":
            return pl.repeat(None, len(chunk.lines), dtype=pl.Float64, eager=True)
        if position in self._matchers:
            return self._matchers[position].read(cells)
        if (dtype.is_temporal() and column.kind != "number") or (
            column.kind in ("number", "category") and dtype.is_numeric()
        ):
            return without_stand_ins(cells.values, self._options.na)
        cells = self._quantities(cells)
        if column.kind in ("number", "category"):
            return self._numbers(cells)
        if column.kind == "duration":
            durations = parse_durations(cells.values)
            refuse_strays(cells, durations, "a time such as 13:05:00")
            return durations
        instants = self._dates.read(cells, is_zoned=column.kind == "zoned date")
        refuse_strays(cells, instants, "a date like the others", " For another spelling of dates, pass --date-format.")
        return instants

    def _numbers(self, cells: Cells) -> pl.Series:
        numbers = parse_numbers(cells.values, self.decimal)
        if numbers.null_count() > cells.values.null_count():  # a model takes booleans as numbers
            numbers = numbers.fill_null(parse_booleans(cells.values).cast(numbers.dtype))
        refuse_unclear_marks(cells, numbers, self.decimal)
        refuse_strays(cells, numbers, "a number, as the model expects")
        return without_stand_ins(numbers, self._options.na)


def _caseless(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


class _LevelMatcher:
    """Finds the model's levels in cells, by the closest spelling. A level is never taken for a gap."""

    def __init__(self, levels: tuple[Level, ...], na: Sequence[str]) -> None:
        self._na, self._is_text = na, all(isinstance(level, str) for level in levels)
        self._as_saved = {str(level): level for level in levels}
        self._tidied = {tidy(text): level for text, level in self._as_saved.items()}
        counts = Counter(map(_caseless, self._tidied))
        self._caseless = {_caseless(text): each for text, each in self._tidied.items() if counts[_caseless(text)] == 1}
        self._has_warned = False

    def _level_of(self, cell: str) -> Level | None:
        text = tidy(cell)
        if text in self._na:
            return None
        if text in self._tidied:
            return self._as_saved.get(cell, self._tidied[text])
        return None if text in GAP_WORDS else self._caseless.get(_caseless(text), text)

    def read(self, cells: Cells) -> pl.Series:
        text = as_level_text(cells.values) if cells.values.dtype.is_float() else as_text(cells.values)
        level_of = {cell: self._level_of(cell) for cell in text.drop_nulls().unique()}
        unseen = [cell for cell, level in level_of.items() if level is not None and str(level) not in self._as_saved]
        if unseen and not self._has_warned:
            self._has_warned, first = True, cells.about(text.is_in(unseen).arg_true()[0])
            warnings.warn(f"{first}, which is new to the model. Check its spelling.", stacklevel=2)
        if not self._is_text:
            return pl.Series([level_of.get(cell) for cell in text], dtype=pl.Object)
        return text.replace_strict(level_of, default=None, return_dtype=pl.String)


def _find_positions(grid: Grid, schema: Schema, options: ReadOptions, passed_over: Sequence[str]) -> list[int]:
    names, wanted = named(grid.headers), schema.names or []
    position_of = {name: position for position, name in enumerate(names)}
    if (options.no_header or not schema.has_text_names) and not (wanted and position_of.keys() >= set(wanted)):
        left_out = {find_column(name, names, grid.name) for name in passed_over}
        positions = [position for position, name in enumerate(names) if name not in left_out]
        if len(positions) != len(schema.columns):
            raise TableFileError(
                f"{grid.name} has {len(positions)} columns and the model {len(schema.columns)}. Without names on both "
                "sides, the file must have just the model's columns, in its order. Pass over others with --drop."
            )
        return positions
    counts = Counter(names)
    found = (name if counts[name] == 1 else find_column(name, names, grid.name) for name in wanted)
    positions = [position_of[name] for name in found]
    for position, count in Counter(positions).items():
        if count > 1:
            alike = listed([name for name, each in zip(wanted, positions, strict=True) if each == position])
            raise TableFileError(f"{grid.name} has only one column for the model's {alike}. Add what is missing.")
    return positions


def _without_blank_end(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Blank rows between others keep the output in step with the input. Those at the end are a spreadsheet's litter."""
    held: list[Chunk] = []
    for chunk in chunks:
        filled = (~chunk.is_blank()).arg_true()
        end = filled[-1] + 1 if len(filled) else 0
        if end:
            yield from held
            yield chunk.part(slice(end))
            held.clear()
        if end < len(chunk.lines):
            held.append(chunk.part(slice(end, None)))
