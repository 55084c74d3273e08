"""How far to trust the mean of a level that has few rows: a one-way analysis of variance."""

from typing import NamedTuple

from soop._runtime.compiler import inline

FEWEST_ROWS = 3
"""A level with too few rows to judge it by is treated as a gap."""

_MOST_SMOOTHING = 1000.0


class Spread(NamedTuple):
    """Weighted sums of squares around the overall mean."""

    between: float  # of the levels' means
    total: float  # of the rows
    n_levels: int
    n_rows: int
    weight: float


@inline
def _noise(spread: Spread) -> float:
    return max(spread.total - spread.between, 0.0) / max(spread.n_rows - spread.n_levels, 1)


@inline
def prior_weight(spread: Spread) -> float:
    """The weight to give the overall mean in each level's mean: the noise over the levels' true variance."""
    noise = _noise(spread)
    signal = (spread.between - (spread.n_levels - 1) * noise) / spread.weight
    most = _MOST_SMOOTHING * spread.weight / spread.n_rows
    return noise / signal if noise < most * signal else most


@inline
def levels_differ(spread: Spread) -> bool:
    """Whether the levels' means are spread more widely than chance would make them, by three standard errors."""
    freedom = spread.n_levels - 1
    if freedom < 1 or spread.n_rows <= spread.n_levels:
        return False
    error = (2 / freedom + 2 / (spread.n_rows - spread.n_levels)) ** 0.5
    return spread.between > freedom * _noise(spread) * (1 + 3 * error)
