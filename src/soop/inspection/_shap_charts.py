"""Charts of one output's SHAP values."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.stats import rankdata

from soop._drawing.style import GREY, colour, heading, literal, prepare_axes, some_rows
from soop._estimators.base import Floats
from soop.inspection._subjects import Feature

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DOTS = 2000  # for each column
_SWARM_BINS = 120
_SWARM_HEIGHT = 0.33


def _swarm(values: Floats, span: float) -> Floats:
    """Heights that pile dots of nearly one value up and down from a line."""
    bins = np.rint(values / span * _SWARM_BINS)
    order = np.argsort(bins, kind="stable")
    ranks = np.empty(len(values))
    ranks[order] = np.arange(len(values)) - np.searchsorted(bins[order], bins[order])
    return np.ceil(ranks / 2) * (-1) ** ranks * _SWARM_HEIGHT / max(np.ceil(ranks.max() / 2), 5)


def _name_extreme_levels(ax: "Axes", values: Floats, feature: Feature, height: int) -> None:
    """Levels have no order to colour by, so the two with the lowest and highest mean are named."""
    known = ~np.isnan(feature.numbers)
    codes, inverse, counts = np.unique(feature.numbers[known], return_inverse=True, return_counts=True)
    means = np.bincount(inverse, values[known]) / counts
    if len(means) > 1 and np.ptp(means) > 0:
        for level, side in ((means.argmin(), "right"), (means.argmax(), "left")):
            name, shift = literal(feature.levels[int(codes[level])], 16), 4 if side == "left" else -4
            place = means[level], height
            ax.annotate(name, place, (shift, 10), textcoords="offset points", ha=side, fontsize="x-small")


def draw_summary(ax: "Axes | None", values: Floats, features: list[Feature], scale: str, max_columns: int) -> "Axes":
    from matplotlib.colors import LinearSegmentedColormap

    order = np.argsort(-np.abs(values).mean(axis=0), kind="stable")[:max_columns][::-1]
    ax = prepare_axes(ax, 6.8, 1.4 + 0.42 * len(order))
    rows = some_rows(len(values), _MOST_DOTS)
    span = float(np.ptp(values[rows][:, order])) or 1.0
    shades = LinearSegmentedColormap.from_list("values", [colour(0), "#BC8FD8", colour(1)])
    dots = None
    for height, column in enumerate(order):
        feature, own = features[column].at(rows), values[rows, column]
        heights, gaps = height + _swarm(own, span), np.isnan(feature.numbers)
        style: dict[str, Any] = {"s": 9, "linewidths": 0}
        if feature.kind == "category":
            ax.scatter(own[~gaps], heights[~gaps], color=colour(2), **style)
            _name_extreme_levels(ax, own, feature, height)
        else:
            ranks = (rankdata(feature.numbers[~gaps]) - 0.5) / np.count_nonzero(~gaps)
            dots = ax.scatter(own[~gaps], heights[~gaps], c=ranks, cmap=shades, vmin=0, vmax=1, **style)
        ax.scatter(own[gaps], heights[gaps], color=GREY, **style)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(order)), [literal(features[column].name) for column in order])
    ax.set(xlabel=f"Effect on the {literal(scale, 60)}", ylim=(-0.6, len(order) - 0.3))
    ax.margins(x=0.1)
    if dots is not None:
        bar = ax.figure.colorbar(dots, ax=ax, aspect=40)
        bar.set_ticks([0, 1], labels=["low", "high"])
        bar.set_label("Value (green: level, grey: gap)", fontsize="small", labelpad=-10)
    return ax


def draw_row(
    ax: "Axes | None", values: Floats, base: float, features: list[Feature], scale: str, max_columns: int
) -> "Axes":
    """Steps from the base value, at the bottom, up to the prediction."""
    order = np.argsort(-np.abs(values), kind="stable")
    shown, rest = order[:max_columns][::-1], order[max_columns:]
    names = [f"{literal(features[column].name, 30)} = {literal(features[column].texts()[0], 24)}" for column in shown]
    steps = values[shown]
    if len(rest):
        names, steps = [f"{len(rest)} more", *names], np.append(values[rest].sum(), steps)
    ax = prepare_axes(ax, 6.8, 1.4 + 0.32 * len(steps))
    ends = base + np.cumsum(steps)
    bars = ax.barh(range(len(steps)), steps, 0.65, ends - steps, color=[colour(int(step > 0)) for step in steps])
    ax.bar_label(bars, [f"{step:+,.0f}" if abs(step) >= 100 else f"{step:+.3g}" for step in steps], padding=3, size=8)
    ax.vlines(ends[:-1], np.arange(len(steps) - 1), np.arange(1, len(steps)), color=GREY, linewidth=0.6, zorder=0)
    ax.axvline(base, color=GREY, linewidth=0.8, linestyle=":", zorder=0)
    ax.set_yticks(range(len(steps)), names)
    ax.use_sticky_edges = False
    ax.margins(x=0.18)
    ax.set(xlabel=heading(scale), title=f"From a base of {base:.5g} to {ends[-1]:.5g}")
    return ax
