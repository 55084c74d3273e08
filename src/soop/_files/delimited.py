"""CSV and its kin.

Polars splits the blocks in which every line is one full row. It cannot tell a short row from one that ends in gaps,
nor name a faulty line, so the other blocks go to the slower `csv` module.
"""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from soop._files.grid import Chunk, Grid, text_frame
from soop._files.header import SAMPLE_ROWS, find_header
from soop._files.options import LIMITS, ReadOptions, TableFileError, check_file_limit
from soop._files.text import Text, lines_of

_DELIMITERS = "\t;,|"  # in a tie the first wins: commas beside semicolons are decimal marks


def open_delimited(text: Text, options: ReadOptions, expected: Sequence[str]) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), LIMITS["characters in a line"]))
    declared = re.match(r'(?i)"?sep=([\t -~])"?[,;]*[\r\n]', text.start)
    n_skipped = max(options.skip_rows or 0, bool(declared))
    lines = list(lines_of(text.take_block()))
    lines += itertools.islice(iter(text.take_line, ""), max(n_skipped + 2 - len(lines), 0))
    del lines[:n_skipped]
    sample = lines[: SAMPLE_ROWS * 10]  # a row may span lines
    delimiter = options.delimiter or (declared[1] if declared else _find_delimiter(sample))
    reader = csv.reader(sample, delimiter=delimiter, skipinitialspace=_is_padded("".join(sample), delimiter))
    rows, ends = [], [0]
    for row in itertools.islice(reader, SAMPLE_ROWS):
        rows.append(row)
        ends.append(reader.line_num)
    headers, n_above = find_header(rows, options, expected, text.name)
    if any('"' in line for line in sample[: ends[n_above]]) and ends[n_above] == len(sample) > n_above:
        raise TableFileError(f"{text.name} has a quotation mark in its header that is never closed. Remove it.")
    text.start = "".join(lines[ends[n_above] :])
    n_needed = max((number for number, header in enumerate(headers, 1) if header.strip()), default=len(headers))
    splitter = _Splitter(text, delimiter, len(headers), n_needed, n_skipped + ends[n_above])
    return Grid(text.name, "csv", headers, splitter.chunks(), delimiter)


def _find_delimiter(lines: list[str]) -> str:
    """The one that gives most rows the same number of cells."""
    lines = [line.strip("\r\n") + "\n" for line in lines if line.strip()] or [""]
    if not set(lines[0]) & set(_DELIMITERS) and re.fullmatch(r"(-?\d+(,\d+)?\n)+", "".join(lines[1:])):
        return ";" if "," in "".join(lines) else ","  # one column, perhaps with decimal commas

    def agreement(delimiter: str) -> tuple[int, bool]:
        rows = itertools.islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), SAMPLE_ROWS)
        widths = [len(row) for row in rows]
        width, count = max(Counter(widths).items(), key=lambda item: (item[0] > 1, item[1]))
        is_table = width > 1 and (2 * count > len(widths) or (count > 1 and widths[-1] == width))
        return count if is_table else 0, widths[0] > 1

    best = max(_DELIMITERS, key=agreement)
    return best if any(agreement(best)) else ","


def _is_padded(block: str, delimiter: str) -> bool:
    """Whether spaces stand between cells in a way that keeps them from being split as they are."""
    mark = re.escape(delimiter)
    return delimiter == " " or ('"' in block and bool(re.search(rf'{mark} +"[^"\r\n{mark}]', block)))


@dataclass
class _Splitter:
    text: Text
    delimiter: str
    width: int
    n_needed: int  # the columns after these have no header, and a row may leave them out
    n_lines: int  # taken so far

    def chunks(self) -> Iterator[Chunk]:
        while block := self.text.take_block():
            n_lines = max(block.count("\n"), block.count("\r"))  # short rows are filled up, so each counts in full
            check_file_limit("cells in a sheet or a block of text", n_lines * self.width, self.text.name)
            chunk = self._split_regular(block) or self._split_any(block)
            if len(chunk.lines):
                yield chunk

    def _split_regular(self, block: str) -> Chunk | None:
        n_quotes = block.count('"')
        has_lone_cr = "\r" in block and block.count("\r") != block.count("\r\n")
        if n_quotes % 2 or has_lone_cr or _is_padded(block, self.delimiter):
            return None
        schema = {str(position): pl.String for position in range(self.width)}
        content = (block if self.width == 1 else block.rstrip("\r\n")).encode()
        try:
            cells = pl.read_csv(content, has_header=False, separator=self.delimiter, schema=schema)
        except (pl.exceptions.PolarsError, OSError):
            return None
        n_rows = content.count(b"\n") + (not content.endswith(b"\n"))
        n_between = block.count(self.delimiter)
        if n_quotes and n_between != n_rows * (self.width - 1):
            n_between -= sum(cells.select(pl.all().str.count_matches(self.delimiter, literal=True).sum()).row(0))
        elif n_quotes and any(cells.select(pl.all().str.contains(self.delimiter, literal=True).any()).row(0)):
            return None
        if len(cells) != n_rows or n_between != n_rows * (self.width - 1):
            return None
        first, self.n_lines = self.n_lines + 1, self.n_lines + block.count("\n")
        return Chunk(cells, pl.int_range(first, first + n_rows, eager=True))

    def _split_any(self, block: str) -> Chunk:
        own = list(lines_of(block))
        lines: Iterable[str] = itertools.chain(own, iter(self.text.take_line, ""))  # the last row may go on
        if is_padded := _is_padded(block, self.delimiter):
            after_quote = re.compile(rf'(?<!")" +(?={re.escape(self.delimiter)}|\r?$)')
            lines = (after_quote.sub('"', line) for line in lines)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=is_padded, strict=True)
        rows, numbers = [], []
        while reader.line_num < len(own):
            number = self.n_lines + reader.line_num + 1
            try:
                row = next(reader)
            except csv.Error as error:
                raise TableFileError(
                    f"{self.text.name}, line {number}: a quotation mark is out of place ({error}). Put the whole "
                    "cell in quotation marks and double those inside it, or check --delimiter."
                ) from None
            if len(row) != self.width:
                if len(row) < 2 <= self.width and not "".join(row).strip():
                    continue  # an empty line has no cells, so it is no row
                row = self._fitted(row, number)
            rows.append(row)
            numbers.append(number)
        self.n_lines += reader.line_num
        cells = text_frame(zip(*rows, strict=True))
        return Chunk(cells.select(pl.all().replace("", None)), pl.Series(numbers, dtype=pl.Int64))

    def _fitted(self, row: list[str], number: int) -> list[str]:
        if "".join(row[self.width :]).strip() or (len(row) < self.n_needed and "".join(row).strip()):
            raise TableFileError(
                f"{self.text.name}, line {number}: {self.delimiter.join(row)[:60]!r} has {len(row)} cells, but the "
                f"table has {self.n_needed} columns. Mend or delete the line (a cell that holds {self.delimiter!r} "
                "needs quotation marks), or say how the table is laid out with --delimiter or --skip-rows."
            )
        return (row + [""] * self.width)[: self.width]
