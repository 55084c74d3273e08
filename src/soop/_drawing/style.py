"""Colours, axes and text for charts. matplotlib is imported only when something is drawn."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from soop._drawing.fonts import add_fallback_fonts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Arguments = ParamSpec("Arguments")
Drawn = TypeVar("Drawn")

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F3C8D", "#999933")
"""They stay distinct under colour blindness."""
GREY = "#767676"


def chart(draw: Callable[Arguments, Drawn]) -> Callable[Arguments, Drawn]:
    """Marks a public function that returns the axes it drew on, or an array of them. Its texts get their fonts here."""

    @functools.wraps(draw)
    def finished(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Drawn:
        axes: Any = draw(*arguments, **keywords)
        for figure in {each.figure for each in np.ravel(axes)}:  # colour bars lie outside the axes
            add_fallback_fonts(figure)
        return axes

    return finished


def some_rows(n_rows: int, most: int) -> NDArray[np.intp]:
    """A sample to draw, which is the same each time."""
    return np.random.default_rng(0).permutation(n_rows)[:most]


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def prepare_axes(ax: "Axes | None", width: float = 6.0, height: float = 3.6) -> "Axes":
    """The caller's axes, or those of a new figure of this many inches, with a plain frame."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    elif not hasattr(ax, "spines"):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}. Give other options by name.")
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def literal(name: object, longest: int = 40) -> str:
    """A user's name or level as a label, which matplotlib would otherwise read as a formula between two $."""
    text = " ".join(str(name).split())
    return (text if len(text) <= longest else text[: longest - 1] + "…").replace("$", r"\$")


def heading(text: str) -> str:
    """A phrase, which may hold the user's names, as the label of an axis."""
    return literal(text[0].upper() + text[1:], 60)
