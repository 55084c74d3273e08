"""Colours, axes and text for charts. matplotlib is imported only when something is drawn."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F3C8D", "#999933")
"""They stay distinct under colour blindness."""
GREY = "#767676"


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def prepare_axes(ax: "Axes | None", width: float = 6.0, height: float = 3.6) -> "Axes":
    """The caller's axes, or those of a new figure of this many inches, with a plain frame."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def literal(name: object, longest: int = 40) -> str:
    """A user's name or level as a label, which matplotlib would otherwise read as a formula between two $."""
    text = " ".join(str(name).split())
    return (text if len(text) <= longest else text[: longest - 1] + "…").replace("$", r"\$")
