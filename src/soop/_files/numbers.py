"""Numbers as people write them, and which mark a file's decimals have."""

import warnings
from collections.abc import Iterable

import polars as pl

from soop._data.values import EXACT_INTEGERS
from soop._files.grid import Cells, Grid

_OTHER_MARK = {".": ",", ",": "."}
_EITHER_WAY = r"^[1-9][0-9]{0,2}[.,][0-9]{3}$"
_LOOKALIKES = {
    **dict(zip("０１２３４５６７８９．，－＋％", "0123456789.,-+%", strict=True)),
    **{"−": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "’": "'"},
}
_CURRENCY = r"[$€£¥₩￦₹]"


def _pattern(mark: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}([{_OTHER_MARK[mark]} '][0-9]{{3}})+|[1-9][0-9]?(,[0-9]{{2}}){{1,4}},[0-9]{{3}}"
    return rf"^(({grouped}|[0-9]+)([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?$"


def _undressed(text: pl.Series) -> pl.Series:
    """A minus sign, if any, then the digits and their marks, then a percent sign, if any."""
    text = text.str.replace_many(_LOOKALIKES).str.replace(rf"^([-(]?){_CURRENCY} ?| ?({_CURRENCY}|원)$", "$1")
    return text.str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2").str.replace(" %", "%", literal=True).str.strip_prefix("+")


def _digits(text: pl.Series) -> pl.Series:
    return _undressed(text).str.strip_prefix("-").str.strip_suffix("%")


def parse_numbers(text: pl.Series, mark: str | None) -> pl.Series:
    """Null where a cell is not a number. The result is Int64 if all are whole, so that no format changes the type."""
    integers = text.cast(pl.Int64, strict=False)
    if integers.null_count() == text.null_count():
        return integers
    plain = text.str.replace_many([",", "."], [".", "_"]) if mark == "," else text
    numbers = plain.cast(pl.Float64, strict=False).fill_nan(None)
    if numbers.null_count() > text.null_count():
        rows = (numbers.is_null() & text.is_not_null()).arg_true()
        numbers = numbers.scatter(rows, _parse_dressed(text.gather(rows), mark or "."))
    return whole_if_possible(numbers)


def _parse_dressed(text: pl.Series, mark: str) -> pl.Series:
    text = _undressed(text)
    is_number = text.str.strip_prefix("-").str.strip_suffix("%").str.contains(_pattern(mark))
    plain = text.str.replace_many({_OTHER_MARK[mark]: "", " ": "", "'": "", mark: ".", "%": "e-2"})
    return plain.cast(pl.Float64, strict=False).set(~is_number, None)


def whole_if_possible(numbers: pl.Series) -> pl.Series:
    if not numbers.is_empty() and not (numbers[0] or 0.0).is_integer():
        return numbers
    is_whole = ((numbers == numbers.floor()) & (numbers.abs() <= EXACT_INTEGERS)).all()
    return numbers.cast(pl.Int64) if is_whole else numbers


def find_decimal_mark(columns: Iterable[pl.Series]) -> str | None:
    """The mark of most of the cells that can be read in only one way, or None if there are none."""
    text = pl.concat([pl.Series(dtype=pl.String), *columns])
    for sample in (text.gather_every(len(text) // 20_000 + 1), text):
        digits = _digits(sample.filter(sample.str.contains(r"[0-9][.,][0-9]")).str.strip_chars())
        points, commas = (digits.str.contains(_pattern(mark)).sum() for mark in ".,")
        if points != commas:
            return "." if points > commas else ","
    return None


def usual_mark(grid: Grid) -> str | None:
    """The mark if no cell tells. Where decimals have commas, programs seldom put commas between cells."""
    return "." if grid.delimiter in (None, ",") else None


def warn_of_commas(columns: Iterable[Cells]) -> None:
    """For a file in which no cell tells the mark. Spreadsheets that save "1,234" mostly, not always, mean thousands."""
    for cells in columns:
        is_unclear = cells.values.str.contains(r"^\s*[-+]?[1-9][0-9]{0,2},[0-9]{3} ?[%€]?\s*$")
        if is_unclear.any():
            message = "whose comma is taken to set off thousands. If it is a decimal mark, pass --decimal ','."
            warnings.warn(f"{cells.about(is_unclear.arg_true()[0])}, {message}", stacklevel=2)
            return


def refuse_unclear_marks(cells: Cells, numbers: pl.Series, mark: str | None, remedy: str = "") -> None:
    """Raise if a cell has the other decimal mark than the file, or if the file's is needed and unknown."""
    text = cells.values
    if mark is None and text.str.contains("[.,]").any():
        cells.refuse(
            _digits(text).str.contains(_EITHER_WAY),
            "in which the mark may set off decimals or thousands. Say which mark decimals have: --decimal '.' or "
            f"--decimal ','.{remedy}",
        )
    if numbers.null_count() > text.null_count():
        other = _OTHER_MARK[mark or "."]
        cells.refuse(
            numbers.is_null() & parse_numbers(text, other).is_not_null(),
            f"but the file's decimal mark is taken to be {mark or '.'!r}. Correct the cell, or pass "
            f"--decimal {other!r}.{remedy}",
        )


def without_stand_ins(values: pl.Series, words: Iterable[str]) -> pl.Series:
    """Stored numbers without those, such as -999, that the user says are gaps."""
    codes = pl.Series(list(words), dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    if codes.is_empty() or not values.dtype.is_numeric():
        return values
    return pl.select(pl.when(~values.cast(pl.Float64).is_in(codes.to_list())).then(values)).to_series()


def has_codes(text: pl.Series) -> bool:
    """Whether some cell is digits with a leading zero, which a number would lose."""
    return bool(text.str.contains(r"^0[0-9]+$").any())
