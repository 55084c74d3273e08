"""An input's rows written out again, with columns added."""

import contextlib
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import polars as pl

from soop._files.batches import Batch, BatchReader
from soop._files.names import made_unique, named
from soop._files.options import TableFileError
from soop._files.sinks import CsvSink, JsonLinesSink, ParquetSink, Sink, WorkbookSink
from soop._formats.atomic import replacing
from soop._formats.container import FilePath

_SINKS: dict[str, type[Sink]] = {
    ".csv": CsvSink,
    ".tsv": CsvSink,
    ".txt": CsvSink,
    ".jsonl": JsonLinesSink,
    ".ndjson": JsonLinesSink,
    ".parquet": ParquetSink,
    ".xlsx": WorkbookSink,
}


def refuse_overwrite(output: FilePath, inputs: Iterable[FilePath]) -> None:
    """Raise if `output` is one of `inputs`, by any name or link. A "-" may be redirected to a file."""
    for path in inputs:
        with contextlib.suppress(OSError):
            written = os.fstat(sys.stdout.fileno()) if os.fspath(output) == "-" else Path(output).stat()
            read = os.fstat(sys.stdin.fileno()) if os.fspath(path) == "-" else Path(path).stat()
            if stat.S_ISREG(written.st_mode) and os.path.samestat(written, read):
                raise TableFileError(f"The output {output} is the same file as the input {path}. Give another name.")


@contextlib.contextmanager
def write_batches(
    path: FilePath, reader: BatchReader, other_inputs: Iterable[FilePath] = (), piped_as: str = ".csv"
) -> Iterator[Callable[[Batch, pl.DataFrame], None]]:
    """Gives `write(batch, added)`. A file appears whole when the block ends, or not at all; "-" is standard output."""
    refuse_overwrite(path, [reader.path, *other_inputs])
    suffix = None if os.fspath(path) == "-" else Path(path).suffix.lower()
    if suffix is not None and suffix not in _SINKS:
        raise TableFileError(f"The name {path} does not say which format to write. End it in {', '.join(_SINKS)}.")
    with contextlib.ExitStack() as stack:
        file = sys.stdout.buffer if suffix is None else stack.enter_context(replacing(path))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sink = _SINKS[suffix or piped_as](file, scratch, reader, suffix)
        stack.callback(sink.release)
        widths: set[int] = set()

        def write(batch: Batch, added: pl.DataFrame) -> None:
            widths.add(batch.cells.width)
            if len(widths) > 1 and not isinstance(sink, JsonLinesSink):
                raise TableFileError(
                    f"{reader.grid.name} brings the new key {batch.cells.columns[min(widths)]!r} after line "
                    f"{batch.lines[0] - 1}, when the output's columns are already written. Write to a .jsonl file."
                )
            saved = reader.grid.headers[: batch.cells.width]
            names = made_unique([*batch.cells.columns, *added.columns])[len(saved) :]
            headers = [*(saved if any(saved) else named(saved)), *names]
            sink.write(batch, pl.DataFrame(dict(zip(names, added, strict=True))), headers)

        yield write
        sink.finish()
