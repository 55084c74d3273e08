"""Where a table starts, in the first rows of a text file or a sheet."""

import re
from collections.abc import Sequence

from soop._files.cells import GAP_WORDS
from soop._files.names import fold, listed
from soop._files.options import ReadOptions, TableFileError, check_file_limit

SAMPLE_ROWS = 100

_FIGURE = re.compile(r"[-+−$€£₩]?[.,]?\d[\d.,:/ TZeE+-]*%?|(?i:true|false)")  # a number, a date or a boolean


def find_header(
    rows: list[list[str]], options: ReadOptions, expected: Sequence[str], name: str
) -> tuple[list[str], int]:
    """The headers, and how many of `rows` come before the data. `skip_rows` has already been applied."""
    n_filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    filled = [at for at, count in enumerate(n_filled) if count]
    if not filled:
        raise TableFileError(f"{name} has no table in its first {SAMPLE_ROWS} rows. Check the file and --skip-rows.")
    check_file_limit("columns", max(map(len, rows)), name)
    if options.no_header:
        return [""] * len(rows[filled[0]]), filled[0]
    if options.skip_rows is not None:
        return rows[filled[0]], filled[0] + 1
    if wanted := set(map(fold, expected)):
        for at in filled:
            if 2 * len(wanted.intersection(map(fold, rows[at]))) > len(wanted):
                return rows[at], at + 1
    at = _below_title(rows, n_filled)
    first = [cell.strip() for cell in rows[at]]
    below = [row for row in rows[at + 1 :] if row != rows[at]]
    columns = [
        [cell for row in below if position < len(row) and (cell := row[position].strip()) not in GAP_WORDS]
        for position in range(len(first))
    ]
    if _has_word_above_figures(first, columns):
        return rows[at], at + 1
    if at and n_filled[at - 1]:
        raise TableFileError(
            f"{name} has {listed(rows[at - 1][:6])} above the wider row {listed(first[:6])}, so its header is "
            "unclear. Say how many rows are above the header with --skip-rows, or pass --no-header or --delimiter."
        )
    if _looks_like_data(first, columns):
        raise TableFileError(
            f"{name} seems to have no header: its table starts with {listed(rows[at][:6])}. Pass --no-header if that "
            f"is data, or --skip-rows N to take the row after the first N as the header (0 for the first row)."
        )
    return rows[at], at + 1


def _below_title(rows: list[list[str]], n_filled: list[int]) -> int:
    """Titles and notes fill half of the table's width at most, or are narrower and set off by a blank row."""
    width = max(n_filled)
    if width in n_filled[1:] and not n_filled[n_filled.index(width) - 1] and n_filled[0] != width:
        return n_filled.index(width)
    # A frame's index is saved without a name.
    has_index = [len(row) == width == count + 1 and not row[0] for row, count in zip(rows, n_filled, strict=True)]
    return next(at for at, count in enumerate(n_filled) if 2 * count > width or (count and has_index[at]))


def _has_word_above_figures(first: list[str], columns: list[list[str]]) -> bool:
    return any(
        cell not in GAP_WORDS and not _is_figure(cell) and 2 * sum(map(_is_figure, below)) > len(below)
        for cell, below in zip(first, columns, strict=True)
    )


def _is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell))


def _looks_like_data(first: list[str], columns: list[list[str]]) -> bool:
    figures = list(filter(_is_figure, first))
    is_numbering = len(figures) > 2 and figures == [str(number) for number in range(len(figures))]
    n_repeated = sum(cell in below for cell, below in zip(first, columns, strict=True))
    return not is_numbering and (bool(figures) or 2 * n_repeated > len(first))
