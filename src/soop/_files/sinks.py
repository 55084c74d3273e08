"""How each format takes rows in batches. Text never becomes a formula."""

import codecs
import contextlib
import datetime as dt
import decimal
import itertools
import math
import re
import shutil
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
import xlsxwriter

from soop._files.batches import Batch, BatchReader
from soop._files.cells import GAP_WORDS, as_text, parse_booleans, without
from soop._files.numbers import has_codes
from soop._files.options import TableFileError

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_ISO_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$"


class Sink:
    """`scratch` is a folder that lasts as long as the sink. `suffix` is None for standard output."""

    def __init__(self, file: BinaryIO, scratch: Path, reader: BatchReader, suffix: str | None) -> None:
        self.file, self.scratch, self.reader, self.suffix = file, scratch, reader, suffix
        self.decimal = reader.decimal or "."
        self.plain_number = rf"^-?(0|[1-9][0-9]{{0,14}})([{self.decimal}][0-9]+([eE][-+]?[0-9]{{1,2}})?)?$"
        self.n_rows = 0
        self.start()

    def start(self) -> None:
        """Set up what the format needs."""

    def write(self, batch: Batch, added: pl.DataFrame, headers: list[str]) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Complete the file, after the last batch."""

    def release(self) -> None:
        """Let go of the scratch folder, whether or not the file was completed."""


def _defused(text: pl.Series) -> pl.Series:
    """An apostrophe keeps a spreadsheet from running a cell. Signed numbers and a lone dash are harmless."""
    is_risky = text.str.contains(r"^(\s*[-=+@]|[\t\r])")
    if not is_risky.any():
        return text
    is_harmless = text.str.contains(r"^ *(-+|[-+][$€£¥₩]?[.,]?\d[\d.,'\xa0\u202f ]*([eE][-+]?\d+)?[%€원]?) *$")
    return ("'" + text).zip_with((is_risky & ~is_harmless).fill_null(False), text)


class CsvSink(Sink):
    """Excel takes a file as UTF-8 only after a byte-order mark, which trips other programs; so ASCII gets none."""

    def start(self) -> None:
        is_from_tsv = re.search(r"(?i)\.tsv(\.gz)?$", self.reader.grid.name)
        self._delimiter = "\t" if self.suffix == ".tsv" else self.reader.grid.delimiter or ","
        if is_from_tsv and self.suffix == ".csv":
            self._delimiter = ";" if self.decimal == "," else ","
        self._body = (self.scratch / "body").open("w+b") if self.suffix else self.file
        self._is_ascii = True

    def write(self, batch: Batch, added: pl.DataFrame, headers: list[str]) -> None:
        if not self.n_rows:
            self._write([_defused(pl.Series([header or None for header in headers], dtype=pl.String))], across=True)
        self._write([self._text(column.alias("")) for column in (*batch.cells, *added)])
        self.n_rows += len(added)

    def _text(self, column: pl.Series) -> pl.Series:
        if column.dtype.is_numeric():
            return column.cast(pl.String).str.replace(".", self.decimal, literal=True)
        return _defused(as_text(column))

    def _write(self, columns: list[pl.Series], across: bool = False) -> None:
        frame = pl.DataFrame({str(position): column for position, column in enumerate(columns)})
        text = (frame.transpose() if across else frame).write_csv(include_header=False, separator=self._delimiter)
        self._is_ascii &= text.isascii()
        self._body.write(text.encode())
        self._body.flush()

    def finish(self) -> None:
        if self.suffix:
            self.file.write(b"" if self._is_ascii else codecs.BOM_UTF8)
            self._body.seek(0)
            shutil.copyfileobj(self._body, self.file)

    def release(self) -> None:
        if self.suffix:
            self._body.close()


class TypedSink(Sink):
    """A column of text gets the first type that all its cells so far spell plainly, so that no value changes."""

    def start(self) -> None:
        self._fitting: dict[str, list[Any]] = {}  # for each column that has had a value

    def _as(self, dtype: Any, text: pl.Series) -> pl.Series:
        """Null where a cell is not of that type."""
        if dtype == pl.Boolean:
            return parse_booleans(text).cast(dtype)
        text = text.set(~text.str.contains(_ISO_DATE if dtype == pl.Date else self.plain_number).fill_null(False), None)
        if dtype == pl.Date:
            return text.str.to_date("%F", strict=False)
        return text.str.replace(",", ".", literal=True).cast(dtype, strict=False)

    def observe(self, cells: pl.DataFrame) -> None:
        for position, column in enumerate(cells):
            types = self._fitting.get(column.name, [pl.Int64, pl.Float64, pl.Boolean, pl.Date])
            if types and not self.reader.holds_text(position) and (text := without(column, GAP_WORDS)).count():
                self._fitting[column.name] = [each for each in types if self._as(each, text).count() == text.count()]

    def typed(self, cells: pl.DataFrame) -> pl.DataFrame:
        return cells.with_columns(self._as(types[0], cells[name]) for name, types in self._fitting.items() if types)


class JsonLinesSink(TypedSink):
    def write(self, batch: Batch, added: pl.DataFrame, headers: list[str]) -> None:
        if batch.records is None:
            self.observe(batch.cells)
            frame = self.typed(batch.cells).hstack(added)
            self.file.write(frame.with_columns(pl.col(pl.Binary).bin.encode("hex")).write_ndjson().encode())
            return
        # The new keys go into the input's own lines, which keeps their types, nesting and spelling.
        for record, extra in zip(batch.records, added.write_ndjson().split("\n"), strict=False):
            start = record[:-1].rstrip()
            self.file.write(f"{start}{'' if start == '{' else ','}{extra[1:]}\n".encode())


class ParquetSink(TypedSink):
    """Polars cannot append to a Parquet file, but it can join parts as a stream."""

    def start(self) -> None:
        super().start()
        self._parts: list[Path] = []

    def write(self, batch: Batch, added: pl.DataFrame, headers: list[str]) -> None:
        self.observe(batch.cells)
        self._parts.append(self.scratch / f"{len(self._parts)}.parquet")
        batch.cells.hstack(added).write_parquet(self._parts[-1], compression="lz4")

    def finish(self) -> None:
        for part in self._parts if any(self._fitting.values()) else ():
            self.typed(pl.read_parquet(part.read_bytes())).write_parquet(part, compression="lz4")
        pl.scan_parquet(self._parts, glob=False).sink_parquet(self.file)


class WorkbookSink(Sink):
    def start(self) -> None:
        self._book = xlsxwriter.Workbook(
            self.file, {"constant_memory": True, "tmpdir": self.scratch, "use_zip64": True}
        )
        self._sheet = self._book.add_worksheet()
        self._sheet.freeze_panes(1, 0)
        patterns = {
            dt.date: "yyyy-mm-dd",
            dt.datetime: "yyyy-mm-dd hh:mm:ss",
            dt.time: "hh:mm:ss",
            dt.timedelta: "[h]:mm:ss",
        }
        self._formats = {kind: self._book.add_format({"num_format": pattern}) for kind, pattern in patterns.items()}
        self._number = re.compile(self.plain_number)

    def write(self, batch: Batch, added: pl.DataFrame, headers: list[str]) -> None:
        if max(self.n_rows, 1) + len(added) > SHEET_ROWS or len(headers) > SHEET_COLUMNS:
            raise TableFileError(
                f"An xlsx sheet holds at most {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns, and the output has "
                "more. Write to a .csv or .parquet file."
            )
        if not self.n_rows:
            self._sheet.set_column(0, len(headers) - 1, 18)  # a date in a narrower column shows as ####
            self._write_row(headers)
        columns = [*itertools.starmap(self._restored, enumerate(batch.cells)), *added]
        for row in zip(*columns, strict=True):
            self._write_row(row)

    def _restored(self, position: int, column: pl.Series) -> Any:
        """Cells that a spreadsheet would show as they were written get their types, so that it can compute."""
        if column.dtype.is_nested() or column.dtype == pl.Binary:
            return as_text(column)
        if column.dtype != pl.String or self.reader.holds_text(position) or has_codes(column):
            return column
        return map(self._restored_cell, column)

    def _restored_cell(self, cell: str | None) -> Any:
        if cell and self._number.fullmatch(cell):
            return float(cell.replace(",", "."))
        if cell and (self.reader.grid.format == "xlsx" or re.match(_ISO_DATE, cell)):
            with contextlib.suppress(ValueError):
                if re.fullmatch(r"\d{4}-\d\d-\d\d( [\d:.]+)?", cell):
                    return (dt.datetime if " " in cell else dt.date).fromisoformat(cell)
                if re.fullmatch(r"\d\d:\d\d:\d\d", cell):
                    return dt.time.fromisoformat(cell)
            return {"true": True, "false": False}.get(cell, cell)
        return cell

    def _write_row(self, row: Any) -> None:
        for position, value in enumerate(row):
            kind, place = type(value), (self.n_rows, position)
            if kind is bool:
                self._sheet.write_boolean(*place, value)
            elif (
                kind in (int, float, decimal.Decimal) and math.isfinite(value) and (kind is float or abs(value) < 1e15)
            ):
                self._sheet.write_number(*place, value)
            elif kind in self._formats and not getattr(value, "tzinfo", None) and getattr(value, "year", 1900) >= 1900:
                self._sheet.write_datetime(*place, value, self._formats[kind])
            elif value is not None and self._sheet.write_string(*place, str(value)):
                raise TableFileError(
                    f"Row {self.n_rows + 1} of the output has a cell of over {CELL_CHARACTERS:,} characters, which "
                    "xlsx cannot hold. Write to a .csv or .parquet file."
                )
        self.n_rows += 1

    def finish(self) -> None:
        self._book.close()

    def release(self) -> None:
        self._sheet.row_data_fh.close()
