"""What the results of inspection share: a table that prints well and converts to a frame."""

from typing import Any

import narwhals.stable.v2 as nw

from soop._data.schema import Schema

_MOST_ROWS_SHOWN = 20


def column_names(schema: Schema) -> list[str]:
    return list(schema.names or (f"x{position}" for position in range(len(schema.columns))))


def _cell(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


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
            cells = [name, *map(_cell, values[:_MOST_ROWS_SHOWN])]
            align = str.ljust if len(values) and isinstance(values[0], str) else str.rjust
            padded.append([align(cell, max(map(len, cells))) for cell in cells])
        n_hidden = max(map(len, shown.values())) - _MOST_ROWS_SHOWN
        lines = [self._title(), *("  ".join(cells).rstrip() for cells in zip(*padded, strict=True))]
        return "\n".join(lines + [f"… and {n_hidden:,} more"] * (n_hidden > 0))
