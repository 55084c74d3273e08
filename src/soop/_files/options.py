"""What a user may say about a file, the limits on files, and the error that refers to both."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

LIMITS = {
    "columns": 100_000,
    "characters in a line": 10_000_000,
    "bytes to hold at once": 10_000_000_000,
    "cells to hold at once": 2_000_000_000,
    "bytes in an unpacked workbook": 2_000_000_000,
    "cells in a sheet or a block of text": 100_000_000,
}


class TableFileError(ValueError):
    """A table's file cannot be read or written as asked. The message spells options as the command line does."""


def check_file_limit(what: str, count: int, owner: str) -> None:
    if count > LIMITS[what]:
        raise TableFileError(f"{owner} is past soop's limit of {LIMITS[what]:,} {what}. Use a smaller table.")


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a keyword of `read_table` and, with dashes, an option of the commands."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    sheet: str | int | None = None
    skip_rows: int | None = None
    no_header: bool = False
    na: Sequence[str] = ()
    categorical: Sequence[str] = ()
    drop: Sequence[str] = ()

    def __post_init__(self) -> None:
        for field in ("na", "categorical", "drop"):
            given = getattr(self, field)
            object.__setattr__(self, field, (given,) if isinstance(given, str) else tuple(map(str, given)))
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and not re.fullmatch(r"[\x01-\t -!#-~]", self.delimiter):
            raise TableFileError(f"--delimiter must be one ASCII character or 'tab', not {self.delimiter!r}.")
        if self.decimal not in (None, ".", ","):
            raise TableFileError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise TableFileError(f"--skip-rows must be 0 or more, not {self.skip_rows}.")
        if self.date_format is not None and not re.search("%[YyFDs+]", self.date_format):
            raise TableFileError(f"--date-format must be like '%d/%m/%Y', with a year, not {self.date_format!r}.")
