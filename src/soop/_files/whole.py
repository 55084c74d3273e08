"""A whole file as a typed frame."""

import re
import shlex
import warnings
from collections import Counter
from collections.abc import Sequence

import polars as pl

from soop._files.grid import Chunk, Grid, is_empty
from soop._files.inference import Inference
from soop._files.names import find_column, matches
from soop._files.numbers import find_decimal_mark, parse_numbers, usual_mark, warn_of_commas
from soop._files.opening import open_grid
from soop._files.options import ReadOptions, TableFileError, check_file_limit
from soop._formats.container import FilePath

_TOTAL = re.compile(r"(?i)\s*((grand )?totals?|sum|summe|gesamt|합 ?계|총 ?계|총합계?|合計|合计)\s*:?\s*")


def read_table(
    path: FilePath,
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    sheet: str | int | None = None,
    skip_rows: int | None = None,
    no_header: bool = False,
    na: Sequence[str] = (),
    categorical: Sequence[str] = (),
    drop: Sequence[str] = (),
) -> pl.DataFrame:
    """Read a CSV, TSV, JSON Lines, Parquet or xlsx file as a frame that is ready to fit on.

    The layout and each column's type are inferred. Where a file could be read in two ways, a ValueError names the
    option that settles it.

    Parameters
    ----------
    path : str or path
        The file, which may be gzipped, or "-" for standard input.
    encoding : str, optional
        Of a text file, such as "cp949". The default is UTF-8.
    delimiter : str, optional
        The character between cells, or "tab".
    decimal : {".", ","}, optional
        The decimal mark. The other one then sets off thousands.
    date_format : str, optional
        Such as "%d/%m/%Y".
    sheet : str or int, optional
        A sheet's name, or its number counted from 1.
    skip_rows : int, optional
        How many rows stand above the header.
    no_header : bool
        The first row is data. Columns are named column_1, column_2 and so on.
    na : list of str
        Further words that mean a gap.
    categorical : list of str
        Columns whose cells are levels as they stand, even if they look like numbers or gaps.
    drop : list of str
        Columns to leave out unread.

    Returns
    -------
    polars.DataFrame
    """
    try:
        options = ReadOptions(
            encoding, delimiter, decimal, date_format, sheet, skip_rows, no_header, na, categorical, drop
        )
        return _read_whole(path, options)
    except TableFileError as error:
        if found := re.search(r" --([a-z-]+)", str(error)):
            error.add_note(f"In Python, options are keywords: --{found[1]} is {found[1].replace('-', '_')}=...")
        raise


def _read_whole(path: FilePath, options: ReadOptions) -> pl.DataFrame:
    with open_grid(path, options, whole=True) as grid:
        table = _gathered(grid)
    names = grid.names
    positions = _kept_positions(grid, table, options)
    kept = [names[position] for position in positions]
    categorical = {find_column(name, names, grid.name) for name in options.categorical}
    mark = options.decimal
    if mark is None and grid.format == "csv":
        telling = [grid.column(table, at, names[at]) for at in positions if names[at] not in categorical]
        mark = find_decimal_mark(cells.values for cells in telling)
        warn_of_commas(telling if not mark and usual_mark(grid) else ())
    mark = mark or usual_mark(grid)
    table = table.part(slice(count_without_totals(table.cells, mark, grid.name)))
    columns = [grid.column(table, position, names[position]) for position in positions]
    return pl.DataFrame(dict(zip(kept, Inference(options, mark).read_all(columns, categorical), strict=True)))


def _gathered(grid: Grid) -> Chunk:
    """All the rows that are not blank."""
    chunks, n_rows = [], 0
    for chunk in grid.chunks:
        chunks.append(chunk.part(~chunk.is_blank()) if chunk.cells.width else chunk.part(slice(0)))
        n_rows += len(chunks[-1].lines)
        check_file_limit("cells to hold at once", n_rows * len(grid.headers), grid.name)
    if not n_rows:
        raise TableFileError(f"{grid.name} has no rows of data.")
    cells = pl.concat([chunk.cells for chunk in chunks], how="diagonal")
    return Chunk(cells, pl.concat([chunk.lines for chunk in chunks]))


def _kept_positions(grid: Grid, table: Chunk, options: ReadOptions) -> list[int]:
    names, left_out = grid.names, set()
    for name in options.drop:
        left_out.update(matches(name, names) or [names.index(find_column(name, names, grid.name))])
    for position, header in enumerate(grid.headers):
        if not header.strip() and is_empty(table.cells.to_series(position)).all():
            left_out.add(position)
    positions = [position for position in range(len(names)) if position not in left_out]
    for name, count in Counter(names[position] for position in positions).items():
        if count > 1:
            raise TableFileError(
                f"{grid.name} has {count} columns named {name!r}. Rename them, or leave them out with --drop "
                f"{shlex.quote(name)}. If that row is not the header, pass --skip-rows or --no-header."
            )
    return positions


def count_without_totals(cells: pl.DataFrame, mark: str | None, name: str) -> int:
    """The rows, less a last one that is both labelled as a total and the sum of the others in some column."""
    is_labelled = any(isinstance(cell, str) and _TOTAL.fullmatch(cell) for cell in cells.row(-1))
    for column in cells.select(pl.col(pl.String)) if is_labelled else ():
        numbers = parse_numbers(column.str.strip_chars(), mark).cast(pl.Float64)
        if numbers.count() > 2 and numbers[-1] and abs(numbers[:-1].sum() / numbers[-1] - 1) < 1e-3:
            warnings.warn(f"The last row of {name} holds totals, so it is left out.", stacklevel=4)
            return len(cells) - 1
    return len(cells)
