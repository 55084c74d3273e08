"""What can be exported: sums of trees, and votes of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.schema import Schema
from soop._model.model import Model


class Sum(NamedTuple):
    model: Model
    schema: Schema
    columns: NDArray[np.intp]  # for each of its columns, the position in the whole table


class Vote(NamedTuple):
    """A link applied to the weighted sum of the members' ballots, divided by `total`."""

    members: list["Recipe"]
    says: NDArray[np.float64]
    total: float
    classes: list[NDArray[np.intp]]  # for each member, the positions of its classes among the vote's
    n_classes: int  # 0 for numbers
    is_hard: bool
    link: str = "identity"
    tie: float = 0.0  # a share this close to the largest is made equal to it


Recipe = Sum | Vote


def sums_in(recipe: Recipe) -> Iterator[Sum]:
    if isinstance(recipe, Sum):
        yield recipe
    else:
        for member in recipe.members:
            yield from sums_in(member)


def hard_voters_in(recipe: Recipe) -> Iterator[Sum]:
    """The sums of which only the most probable class counts."""
    if isinstance(recipe, Vote):
        for member in recipe.members:
            yield from sums_in(member) if recipe.is_hard else hard_voters_in(member)
