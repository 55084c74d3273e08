"""Few and short tick labels, for small charts."""

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, MaxNLocator, PercentFormatter

_STEPS, _MOST_TICKS = [1, 2, 2.5, 5, 10], 6
_UNITS = {1e12: "T", 1e9: "B", 1e6: "M", 1e3: "k"}


def tick_shares(axis: Axis, n_steps: int = 5) -> None:
    axis.set(major_locator=MaxNLocator(n_steps, steps=_STEPS), major_formatter=PercentFormatter(1))


def tick_numbers(axis: Axis, n_steps: int = 5) -> None:
    """Large numbers as in 250k, since an exponent in a corner is easily missed."""
    if isinstance(axis.get_major_locator(), FixedLocator):
        places = axis.get_majorticklocs()
        axis.set_ticks(places[:: 1 + (len(places) > _MOST_TICKS)])
    else:
        axis.set_major_locator(MaxNLocator(n_steps, steps=_STEPS))
    limits = axis.get_view_interval()
    if 1e4 <= (reach := np.abs(limits).max()) < min(1e15, 100 * np.ptp(limits)):
        unit = next(unit for unit in _UNITS if unit <= reach)
        axis.set_major_formatter(lambda value, _: f"{value / unit:g}{_UNITS[unit]}".replace("-", "−") if value else "0")
