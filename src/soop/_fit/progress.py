"""A progress bar for fits that turn out to be long."""

import sys
import time
from typing import Any, Self

from soop._runtime.threads import in_joblib_worker

_SECONDS_UNSEEN = 2.0


def _someone_is_watching() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return (in_notebook or getattr(sys.stderr, "isatty", bool)()) and not in_joblib_worker()


class Progress:
    """Shown from two seconds after it was made: if `wanted`, or in a terminal or a notebook if that is None."""

    def __init__(self, title: str, wanted: bool | None = None) -> None:
        self._title, self._wanted, self._began = title, wanted, time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def show(self, share_done: float) -> None:
        if self._bar is None:
            if time.monotonic() - self._began < _SECONDS_UNSEEN:
                return
            if not (_someone_is_watching() if self._wanted is None else self._wanted):
                return
            from tqdm import tqdm

            layout = "{l_bar}{bar}| {remaining} left"
            self._bar = tqdm(
                desc=self._title, total=1, initial=min(share_done, 1), leave=False, bar_format=layout, miniters=0
            )
        self._bar.update(min(share_done, 1) - self._bar.n)
