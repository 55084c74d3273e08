"""Writing to a terminal: results on standard output, and all else on standard error."""

import contextlib
import json
import logging
import math
import sys
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

_UNSAFE = ("Cc", "Cs", "Zl", "Zp")
_TURNS_TEXT = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def printable(text: str) -> str:
    """With escapes for the characters by which a cell could move the cursor or reorder the line."""
    return "".join(
        ascii(each)[1:-1]
        if unicodedata.category(each) in _UNSAFE or unicodedata.bidirectional(each) in _TURNS_TEXT
        else each
        for each in text
    )


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else not unicodedata.combining(each) for each in text)


def table(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """Indented lines. `sides` has "<" or ">" for each column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        room = " " * (width - _width(cell))
        return cell + room if side == "<" else room + cell

    return [("  " + "  ".join(map(padded, row, widths, sides))).rstrip() for row in cells]


def say(lines: Sequence[str]) -> None:
    print("\n".join(map(printable, lines)), flush=True)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value


def say_json(result: dict[str, Any]) -> None:
    print(json.dumps(_plain(result), indent=2, allow_nan=False, default=str), flush=True)


class _Teller(logging.Handler):
    """Tells each thing once, though many folds or kernels may bring it up."""

    def __init__(self) -> None:
        super().__init__()
        self._told: set[str] = set()

    def tell_once(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            tell(message)

    def emit(self, record: logging.LogRecord) -> None:
        self.tell_once(record.getMessage())


@contextlib.contextmanager
def telling_progress() -> Iterator[None]:
    """Show soop's log, and warnings without their source lines."""
    log, teller = logging.getLogger("soop"), _Teller()
    with warnings.catch_warnings(), contextlib.ExitStack() as stack:
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = lambda message, *_, **__: teller.tell_once(f"Warning: {message}")
        stack.callback(log.setLevel, log.level)
        stack.callback(log.removeHandler, teller)
        log.setLevel(logging.INFO)
        log.addHandler(teller)
        yield
