"""How AdaBoost shifts weight between rows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from soop._drawing.style import chart, colour, prepare_axes
from soop._estimators.adaboost import AdaBoost
from soop.plot._plane import NotAPlaneError, Plane
from soop.plot._stages import at_stages, choose_stages


@chart
def adaboost_weights(
    model: Any, X: Any, y: Any, rounds: Any = (1, 2, 3, 10), *, sample_weight: Any = None, ax: Any = None
) -> NDArray[Any]:
    """The row weights that some rounds were fitted under, given the arguments of `fit`. Returns an array of axes.

    With two numeric columns, each round has a panel: a row's area is its weight, and the background is what that
    round's member predicts. Other tables get one panel, of how much of the weight the heaviest rows hold.
    """
    if not isinstance(model, AdaBoost):
        raise TypeError(f"Only soop's AdaBoost has row weights, but this is a {type(model).__name__}.")
    check_is_fitted(model)
    rounds = choose_stages(model, rounds, "rounds")
    weights = at_stages(model.staged_sample_weights(X, y, sample_weight), rounds)
    try:
        plane = Plane(model, X, y)
    except NotAPlaneError:
        return np.array([_concentration(rounds, weights, prepare_axes(None if ax is None else np.ravel(ax)[0]))])
    panels, backgrounds = plane.panels(ax, len(rounds)), at_stages(model._verdicts(plane.grid()), rounds)
    for panel, number, own, background in zip(panels, rounds, weights, backgrounds, strict=True):
        plane.shade(panel, background)
        plane.scatter(panel, own)
        error, say = model.estimator_errors_[number - 1], model.estimator_weights_[number - 1]
        panel.set_title(f"Round {number}: ε = {error:.2f}, α = {say:.2f}", size="medium")
    return panels


def _concentration(rounds: list[int], weights: list[NDArray[Any]], ax: Axes) -> Axes:
    for order, (number, own) in enumerate(zip(rounds, weights, strict=True)):
        held = np.append(0, np.cumsum(np.sort(own)[::-1]))
        ax.plot(np.linspace(0, 1, len(held)), held, color=colour(order), label=f"round {number}")
    ax.set(xlabel="Rows, heaviest first", ylabel="Share of the weight", xlim=(0, 1), ylim=(0, 1.02))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    ax.legend(frameon=False, loc="lower right")
    return ax
