"""What every format is opened as: headers, and chunks of cells that know where they came from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from soop._files.names import named, tidy
from soop._files.options import TableFileError

CHUNK_CELLS = 1_000_000


class Chunk(NamedTuple):
    """Rows as they were saved. Columns are named by position and hold text, unless they come from Parquet."""

    cells: pl.DataFrame
    lines: pl.Series  # each row's number in the file
    records: pl.Series | None = None  # each row's line, in JSON Lines

    def part(self, rows: slice | pl.Series) -> "Chunk":
        if isinstance(rows, pl.Series):
            return Chunk(self.cells.filter(rows), self.lines.filter(rows))
        return Chunk(self.cells[rows], self.lines[rows])

    def is_blank(self) -> pl.Series:
        is_blank = pl.repeat(True, len(self.lines), eager=True)
        for column in self.cells:
            is_blank &= is_empty(column)
            if not is_blank.any():
                break
        return is_blank


def is_empty(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars() == "").fill_null(True) if column.dtype == pl.String else column.is_null()


def text_frame(columns: Iterable[Sequence[str | None]]) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(str(position), column, pl.String) for position, column in enumerate(columns)])


class Cells(NamedTuple):
    """One column of a chunk."""

    name: str
    values: pl.Series
    lines: pl.Series
    place: str  # such as "houses.csv, line"

    def about(self, row: int) -> str:
        return f"{self.place} {self.lines[row]}: column {self.name!r} has {str(self.values[row])[:60]!r}"

    def refuse(self, is_wrong: pl.Series, problem: str) -> None:
        if is_wrong.any():
            raise TableFileError(f"{self.about(is_wrong.arg_true()[0])}, {problem}")


@dataclass
class Grid:
    name: str  # of the file, for messages
    format: str  # "csv", "jsonl", "parquet" or "xlsx"
    headers: list[str]  # in JSON Lines, these grow as chunks bring new keys
    chunks: Iterator[Chunk]
    delimiter: str | None = None

    @property
    def names(self) -> list[str]:
        return named(map(tidy, self.headers))

    def column(self, chunk: Chunk, position: int, name: str) -> Cells:
        unit = "line" if self.format in ("csv", "jsonl") else "row"
        return Cells(name, chunk.cells.to_series(position), chunk.lines, f"{self.name}, {unit}")
