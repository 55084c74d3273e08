"""JSON Lines: one object a line. A key's values may differ in type from line to line, so all become text."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from soop._files.grid import Chunk, Grid, text_frame
from soop._files.options import ReadOptions, TableFileError, check_file_limit
from soop._files.text import Text, lines_of


def open_json_lines(text: Text, options: ReadOptions) -> Grid:
    keys: list[str] = []
    chunks = _chunks(text, keys, options)
    first = list(itertools.islice(chunks, 1))  # which brings the keys
    return Grid(text.name, "jsonl", keys, itertools.chain(first, chunks))


def _chunks(text: Text, keys: list[str], options: ReadOptions) -> Iterator[Chunk]:
    n_lines = 0
    while block := text.take_block():
        lines = {number: line.strip() for number, line in enumerate(lines_of(block), n_lines + 1)}
        n_lines += len(lines)
        lines = {number: line for number, line in lines.items() if line and number > (options.skip_rows or 0)}
        records = [_record(line, number, text.name) for number, line in lines.items()]
        keys[:] = dict.fromkeys(itertools.chain(keys, *records))
        check_file_limit("columns", len(keys), text.name)
        check_file_limit("cells in a sheet or a block of text", len(keys) * len(records), text.name)
        if records:
            cells = text_frame([_as_text(record.get(key), options.decimal) for record in records] for key in keys)
            yield Chunk(cells, pl.Series(list(lines)), pl.Series(list(lines.values())))


def _record(line: str, number: int, name: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise TableFileError(
            f"{name}, line {number}: {line[:60]!r} is not a whole JSON object. JSON Lines has one object on each "
            "line, with no brackets around them and no commas between them."
        )
    return record


def _as_text(value: Any, decimal: str | None) -> str | None:
    if value is None or type(value) is str:
        return value
    if type(value) in (int, float):
        return repr(value).replace(".", decimal or ".")
    return json.dumps(value, ensure_ascii=False)
