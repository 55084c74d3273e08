"""One sheet of an xlsx workbook, as text."""

import datetime as dt
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import fastexcel
import polars as pl

from soop._files.grid import CHUNK_CELLS, Chunk, Grid
from soop._files.header import SAMPLE_ROWS, find_header
from soop._files.names import listed, matches
from soop._files.options import ReadOptions, TableFileError, check_file_limit

_FILLED_CELL = re.compile(rb' r="([A-Z]+)(\d{1,12})"[^>/]{0,200}>')


def open_workbook(file: Path, name: str, options: ReadOptions, expected: Sequence[str]) -> Grid:
    try:
        _check_size(file, name)
        book = fastexcel.read_excel(file.read_bytes())
        sheet, shown = _choose_sheet(book, options.sheet, name)
        cells = _exact(book, sheet, shown, options.decimal or ".")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, fastexcel.FastExcelError) as error:
        cause = str(error).partition("\n")[0]
        raise TableFileError(f"{name} is not a readable xlsx workbook ({cause}). Unpack it or save it again.") from None
    n_skipped = options.skip_rows or 0
    sample = [[cell or "" for cell in row] for row in cells.slice(n_skipped, SAMPLE_ROWS).rows()]
    headers, n_above = find_header(sample, options, expected, name)
    table, step = Chunk(cells, pl.int_range(1, len(cells) + 1, eager=True)), CHUNK_CELLS // len(headers)
    starts = range(n_skipped + n_above, len(cells), step)
    return Grid(name, "xlsx", headers, (table.part(slice(start, start + step)) for start in starts))


def _check_size(file: Path, name: str) -> None:
    """A sheet is loaded as a full rectangle, so a small file with one far cell could take all memory."""
    with zipfile.ZipFile(file) as archive:
        check_file_limit("bytes in an unpacked workbook", sum(part.file_size for part in archive.infolist()), name)
        for part in archive.infolist():
            n_rows, n_columns, block = 0, 0, b""
            with archive.open(part) as stream:  # which fails if the part is larger than it claims
                while more := stream.read(1 << 20):
                    block = block[-300:] + more
                    if found := _FILLED_CELL.findall(block):
                        letters, numbers = map(set, zip(*found, strict=True))
                        n_rows = max(n_rows, *map(int, numbers))
                        n_columns = max(n_columns, *map(_column_number, letters))
                        check_file_limit("cells in a sheet or a block of text", n_rows * n_columns, name)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters[:8])))


def _load(book: fastexcel.ExcelReader, sheet: str, dtype: fastexcel.DType) -> pl.DataFrame:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _choose_sheet(book: fastexcel.ExcelReader, choice: str | int | None, name: str) -> tuple[str, pl.DataFrame]:
    sheets = book.sheet_names
    if choice is not None:
        numbers = [str(number) for number in range(1, len(sheets) + 1)]
        found = (matches(choice, sheets) if isinstance(choice, str) else []) or matches(str(choice), numbers)
        if not found:
            raise TableFileError(f"{name} has no sheet {choice!r}. Give --sheet one of {listed(sheets)}.")
        return sheets[found[0]], _load(book, sheets[found[0]], "string")
    filled = {}
    for sheet in sheets:
        loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
        if loaded.visible == "visible" and loaded.width:
            filled[sheet] = loaded.to_polars()
    tables = [sheet for sheet, cells in filled.items() if _has_table(cells)] or list(filled)
    if not tables:
        raise TableFileError(f"{name} is empty.")
    if len(tables) > 1:
        raise TableFileError(f"{name} has tables in several sheets: {listed(tables)}. Choose one with --sheet.")
    return tables[0], filled[tables[0]]


def _has_table(cells: pl.DataFrame) -> bool:
    return cells.select((pl.sum_horizontal(pl.all().is_not_null()) > 1).sum() > 1).item()


def _exact(book: fastexcel.ExcelReader, sheet: str, shown: pl.DataFrame, decimal: str) -> pl.DataFrame:
    """As text, fastexcel rounds numbers to nine decimals, and gives times a date and dates a time."""
    columns = []
    for position, (text, numbers) in enumerate(zip(shown, _load(book, sheet, "float"), strict=True)):
        is_fraction = text.str.contains(r"^-?(0|[1-9]\d*)(\.\d*[1-9])?$") & (numbers != numbers.floor())
        in_full = numbers.cast(pl.String).str.replace(".", decimal, literal=True)
        column = in_full.zip_with(is_fraction.fill_null(False), text)
        if text.str.starts_with("1899-12-31 ").any():  # the day from which Excel counts
            days = _days_from_origin(text)
            column = (days + " days " + text.str.slice(11)).fill_null(column).str.strip_prefix("0 days ")
        columns.append(column.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1").alias(str(position)))
    return pl.DataFrame(columns)


def _days_from_origin(text: pl.Series) -> pl.Series:
    dates = text.str.extract(r"^(1899-12-31|190\d-\d\d-\d\d) \d\d:").str.to_date("%F", strict=False)
    return (dates - dt.date(1899, 12, 31)).dt.total_days().cast(pl.String)
