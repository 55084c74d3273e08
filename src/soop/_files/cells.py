"""Gaps, text and booleans in cells."""

import json
import shlex
from collections.abc import Collection

import polars as pl

from soop._files.grid import Cells
from soop._files.options import TableFileError

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
GAP_WORDS = frozenset(("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", r"\N", *_SPREADSHEET_ERRORS))
# Among words these may be meant: a garage of type None, or the element Na.
_GAPS_AMONG_QUANTITIES = [*(word.lower() for word in GAP_WORDS), "none", "nat", "n.a.", "-", "--", "–", "—", "."]


def as_text(values: pl.Series) -> pl.Series:
    if values.dtype.is_nested():
        items = values.to_list()
        text = [None if item is None else json.dumps(item, ensure_ascii=False, default=str) for item in items]
        return pl.Series(values.name, text, pl.String)
    if values.dtype == pl.Duration:
        return values.dt.to_string("iso")
    return values.bin.encode("hex") if values.dtype == pl.Binary else values.cast(pl.String)


def as_level_text(values: pl.Series) -> pl.Series:
    """Text without the differences that nobody sees. A stored 7.0 is the level 7."""
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    text = as_text(values).str.strip_chars()
    is_ascii = text.str.len_bytes().equals(text.str.len_chars())
    return text if is_ascii else text.str.normalize("NFC")


def without(text: pl.Series, words: Collection[str]) -> pl.Series:
    is_word = text.is_in(list(words))
    return text.set(is_word.fill_null(False), None) if is_word.any() else text


def without_gaps(text: pl.Series) -> pl.Series:
    """For a column of quantities, in which more words can only mean a gap."""
    short = text.filter(text.str.len_bytes() <= 7)
    words = short.filter(short.str.contains(r"^(\D*|#DIV/0!)$")).unique()
    return without(text, words.filter(words.str.to_lowercase().is_in(_GAPS_AMONG_QUANTITIES)).to_list())


def parse_booleans(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)


def refuse_strays(cells: Cells, parsed: pl.Series, expected: str, remedy: str = "") -> None:
    """Raise at the first cell that is neither a gap nor parsed."""
    if parsed.null_count() > cells.values.null_count():
        row = (parsed.is_null() & cells.values.is_not_null()).arg_true()[0]
        word = shlex.quote(str(cells.values[row])[:60])
        raise TableFileError(
            f"{cells.about(row)}, which is not {expected}. Correct it, or pass --na {word} if it means a gap.{remedy}"
        )
