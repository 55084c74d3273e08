"""An ensemble as a sequence of its members."""

from collections.abc import Iterator
from typing import Any


class ListsMembers:
    """`len`, indexing and iteration, over `estimators_`."""

    estimators_: Any

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: int | slice) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        """Or `model or default` would ask an unfitted model for its length."""
        return True
