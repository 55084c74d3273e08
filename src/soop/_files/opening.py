"""A file or a pipe, opened as a grid. Its first bytes tell its format, since a pipe has no extension."""

import contextlib
import gzip
import io
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from soop._files.delimited import open_delimited
from soop._files.grid import CHUNK_CELLS, Chunk, Grid
from soop._files.json_lines import open_json_lines
from soop._files.options import ReadOptions, TableFileError, check_file_limit
from soop._files.text import Text
from soop._files.workbook import open_workbook
from soop._formats.container import FilePath


@contextlib.contextmanager
def open_grid(path: FilePath, options: ReadOptions, *, whole: bool, expected: Sequence[str] = ()) -> Iterator[Grid]:
    """`whole` says that all rows will be held at once. `expected` names help to find the header."""
    is_piped = os.fspath(path) == "-"
    name = "Standard input" if is_piped else os.fspath(path)
    with contextlib.ExitStack() as stack:
        stream: Any = sys.stdin.buffer if is_piped else stack.enter_context(Path(path).open("rb"))
        file = Path(path) if not is_piped and Path(path).is_file() else None
        if whole and file:
            check_file_limit("bytes to hold at once", file.stat().st_size, name)
        try:
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream, file = stack.enter_context(gzip.open(stream)), None
            magic = stream.peek(4)[:4]
            if magic == b"\xd0\xcf\x11\xe0":
                raise TableFileError(f"{name} is an old .xls workbook or has a password. Save it as plain .xlsx.")
            if magic in (b"PAR1", b"PK\x03\x04"):
                file = file or _spooled(stream, Path(stack.enter_context(tempfile.TemporaryDirectory())), name)
                is_parquet = magic == b"PAR1"
                grid = _open_parquet(file, name, whole) if is_parquet else open_workbook(file, name, options, expected)
            else:
                text = Text(_decoded(stream, options.encoding, stack), name, whole)
                is_json = re.match(r'\s*(\[\s*)?\{\s*"', text.start) or re.search(r"(?i)\.(nd)?jsonl?(\.gz)?$", name)
                grid = open_json_lines(text, options) if is_json else open_delimited(text, options, expected)
            yield grid
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise TableFileError(f"{name} is a damaged gzip file: {error}. Get it again.") from None


def _decoded(stream: Any, encoding: str | None, stack: contextlib.ExitStack) -> io.TextIOWrapper:
    try:
        decoded = io.TextIOWrapper(stream, encoding or "utf-8-sig", newline="")
    except LookupError:
        raise TableFileError(f"--encoding {encoding} is unknown. Try utf-8, cp949, cp1252 or utf-16.") from None
    stack.callback(decoded.detach)  # or it would close standard input
    return decoded


def _spooled(stream: Any, folder: Path, name: str) -> Path:
    """Parquet and xlsx keep their index at the end, so they cannot be read as they arrive."""
    with (folder / "table").open("wb") as copy:
        while block := stream.read(1 << 20):
            copy.write(block)
            check_file_limit("bytes to hold at once", copy.tell(), name)
    return folder / "table"


def _open_parquet(file: Path, name: str, whole: bool) -> Grid:
    def collect(query: pl.LazyFrame) -> pl.DataFrame:
        try:
            return query.collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise TableFileError(f"{name} is not a readable Parquet file: {str(error).splitlines()[0]}") from None

    table = pl.scan_parquet(file.resolve(), glob=False, hive_partitioning=False)
    headers, n_rows = collect(table.head(0)).columns, collect(table.select(pl.len())).item()
    check_file_limit("columns", len(headers), name)
    if whole:
        check_file_limit("cells to hold at once", n_rows * len(headers), name)
    step = max(n_rows if whole else 4 * CHUNK_CELLS // max(len(headers), 1), 1)

    def chunks() -> Iterator[Chunk]:
        for start in range(0, n_rows, step):
            cells = collect(table.slice(start, step))
            cells.columns = [str(position) for position in range(len(headers))]
            yield Chunk(cells, pl.int_range(start + 1, start + 1 + len(cells), eager=True))

    return Grid(name, "parquet", headers, chunks())
