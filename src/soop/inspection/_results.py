"""What the results of inspection share: a table that prints well and converts to a frame."""

import unicodedata
from typing import Any

import narwhals.stable.v2 as nw

from soop._data.schema import Schema

_MOST_ROWS_SHOWN = 20


def column_names(schema: Schema) -> list[str]:
    return list(schema.names or (f"x{position}" for position in range(len(schema.columns))))


def number_text(value: float, n_digits: int) -> str:
    """Rounded to so many digits, but without an exponent where the whole number is short enough."""
    return f"{value:.0f}" if 10 ** (n_digits - 1) <= abs(value) < 1e15 else f"{value:.{n_digits}g}"


def _cell(value: Any) -> str:
    return number_text(value, 4) if isinstance(value, float) else " ".join(str(value).split())


def _width(text: str) -> int:
    """In a terminal, where Korean letters and their like take two places."""
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


class Result:
    """Subclasses are frozen dataclasses with `repr=False`."""

    def _title(self) -> str:
        raise NotImplementedError

    def _columns(self) -> dict[str, Any]:
        """The result as named columns of one length."""
        raise NotImplementedError

    def _shown(self) -> dict[str, Any]:
        """The columns that are printed."""
        return self._columns()

    def to_frame(self, backend: str = "pandas") -> Any:
        """The result as a frame of "pandas", "polars" or "pyarrow"."""
        return nw.from_dict(self._columns(), backend=backend).to_native()  # type: ignore[arg-type]

    def __repr__(self) -> str:
        shown, padded = self._shown(), []
        for name, values in shown.items():
            cells = [_cell(value) for value in (name, *values[:_MOST_ROWS_SHOWN])]
            align = str.ljust if len(values) and isinstance(values[0], str) else str.rjust
            width = max(map(_width, cells))
            padded.append([align(cell, width - _width(cell) + len(cell)) for cell in cells])
        n_hidden = max(map(len, shown.values())) - _MOST_ROWS_SHOWN
        lines = [self._title(), *("  ".join(cells).rstrip() for cells in zip(*padded, strict=True))]
        return "\n".join(lines + [f"… and {n_hidden:,} more"] * (n_hidden > 0))
