"""Names of columns, as people type them."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from soop._files.options import TableFileError


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def fold(name: str) -> str:
    """What is left of a name without its letter case, spacing and Unicode form."""
    return re.sub(r"[\s_\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:60]) for name in names[:12]) + (f" and {len(names) - 12} more" if names[12:] else "")


def matches(name: str, names: Sequence[str]) -> list[int]:
    """The positions of the names that are equal to `name` or, failing that, differ only in spelling."""
    for form in (str, tidy, fold):
        wanted = form(name)
        if found := [position for position, each in enumerate(names) if form(each) == wanted]:
            return found
    return []


def find_column(name: str, names: Sequence[str], owner: str = "The table") -> str:
    """The one of `names` that a user means by `name`, whatever its letter case, spacing and Unicode form."""
    found = [names[position] for position in matches(name, names)]
    if len(found) > 1:
        raise TableFileError(f"{owner} has several columns that match {name!r}: {listed(found)}. Rename all but one.")
    if not found:
        name_of = {fold(each): each for each in names}
        similar = difflib.get_close_matches(fold(name), name_of, n=1)
        holders = [each for each in name_of if fold(name) in each]  # as 'price' is in 'Sale price (USD)'
        similar = similar or (holders if len(holders) == 1 else [])
        remedy = f"Did you mean {name_of[similar[0]]!r}?" if similar else f"Its columns are {listed(names)}."
        raise TableFileError(f"{owner} has no column {name!r}. {remedy}")
    return found[0]


def named(headers: Iterable[str]) -> list[str]:
    """A column without a header is named by its position, counted from 1."""
    return [header if header.strip() else f"column_{number}" for number, header in enumerate(headers, 1)]


def made_unique(names: Iterable[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        unique, number = name, 1
        while unique in taken:
            number += 1
            unique = f"{name}_{number}"
        taken[unique] = None
    return list(taken)
