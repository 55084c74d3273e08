"""Charts of partial dependence."""

from typing import TYPE_CHECKING, Any

import numpy as np

from soop._drawing.style import GREY, colour, heading, literal, prepare_axes, some_rows
from soop._estimators.base import Floats
from soop.inspection._subjects import GAP, Feature

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_THIN_CURVES = 60
_MOST_TICKS = 7  # on a heat map's axis of numbers


def _tick_levels(ax: "Axes", places: Any, texts: list[str]) -> None:
    names = [literal(text, 20) for text in texts]
    is_crowded = len(names) * max(map(len, names)) > 55
    ax.set_xticks(
        places, names, rotation=45 * is_crowded, ha="right" if is_crowded else "center", rotation_mode="anchor"
    )


def _lay_out(ax: "Axes", grid: Feature) -> Floats:
    """Label the x-axis, and return where each value lies on it. A gap stands apart, after the numbers."""
    from matplotlib import dates

    known, name = ~np.isnan(grid.numbers), literal(grid.name)
    ax.set_xlabel(name)
    if grid.kind == "category" or known.sum() < 2 or np.isinf(grid.numbers).any():
        _tick_levels(ax, range(len(known)), grid.texts())
        ax.set_xlim(-0.5, len(known) - 0.5)
        return np.arange(len(known), dtype=np.float64)
    places = grid.numbers.copy()
    if "date" in grid.kind:
        places, locator = dates.date2num(grid.own_values()), dates.AutoDateLocator(maxticks=8)  # type: ignore[no-untyped-call]
        ax.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif grid.kind == "duration":
        units = {"seconds": 1e6, "minutes": 6e7, "hours": 3.6e9, "days": 8.64e10}
        unit = max(units, key=lambda each: units[each] * (2 * units[each] < np.nanmax(np.abs(places))))
        places /= units[unit]
        ax.set_xlabel(f"{name} ({unit})")
    if not known.all():
        span = places[-2] - places[0]
        places[-1] = places[-2] + 0.12 * span
        ax.axvspan(places[-1] - 0.06 * span, places[-1] + 0.06 * span, color=GREY, alpha=0.1, linewidth=0)
        ax.text(places[-1], 1.01, GAP, transform=ax.get_xaxis_transform(), ha="center", fontsize="small")
        ax.set_xlim(places[0] - 0.03 * span, places[-1] + 0.06 * span)
        ax.set_xticks([tick for tick in ax.get_xticks() if -0.03 <= (tick - places[0]) / span <= 1.04])
    return places


def draw_curves(
    ax: "Axes | None",
    grid: Feature,
    curves: list[tuple[str, Floats]],
    label: str,
    legend_title: str = "",
    individual: Floats | None = None,
) -> "Axes":
    """Lines over numbers, and dots over levels and gaps."""
    ax = prepare_axes(ax, 6.4 if len(curves) == 1 else 7.2, 3.8)
    places = _lay_out(ax, grid)
    joined = ~np.isnan(grid.numbers) & (grid.kind != "category")
    if individual is not None:
        thin = individual[some_rows(len(individual), _MOST_THIN_CURVES)]
        ax.plot(places[joined], thin[:, joined].T, color=GREY, alpha=0.25, linewidth=0.6)
        spread = np.linspace(-1, 1, len(thin))[:, None] * (0.03 * np.ptp(places) if joined.any() else 0.2)
        ax.scatter(places[~joined] + spread, thin[:, ~joined], s=6, color=GREY, alpha=0.4, linewidths=0)
    handles = []
    for number, (_, means) in enumerate(curves):
        shift = 0 if joined.any() else 0.5 * ((number + 0.5) / len(curves) - 0.5)
        ax.plot(places[joined], means[joined], ".-", color=colour(number), linewidth=2)
        handles += ax.plot(places[~joined] + shift, means[~joined], "o", color=colour(number))
    if len(curves) > 1:
        names, title = [literal(name, 24) for name, _ in curves], literal(legend_title, 24)
        ax.legend(handles, names, title=title, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    ax.set_ylabel(heading(label))
    return ax


def _map_ticks(grid: Feature) -> tuple[list[int], list[str]]:
    size = len(grid.numbers)
    places = np.linspace(0, size - 1, size if grid.kind == "category" else min(size, _MOST_TICKS)).round().astype(int)
    return places.tolist(), grid.at(places).texts()


def draw_map(ax: "Axes | None", grids: list[Feature], means: Floats, label: str) -> "Axes":
    """Cells are of one size, so an axis of numbers runs by quantile."""
    ax = prepare_axes(ax, 7.0, 5.2)
    image = ax.imshow(means.T, origin="lower", aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label=heading(label))
    _tick_levels(ax, *_map_ticks(grids[0]))
    places, texts = _map_ticks(grids[1])
    ax.set_yticks(places, [literal(text, 20) for text in texts])
    ax.set(xlabel=literal(grids[0].name), ylabel=literal(grids[1].name))
    for grid, draw_line in zip(grids, (ax.axvline, ax.axhline), strict=True):
        if np.isnan(grid.numbers[-1]):
            draw_line(len(grid.numbers) - 1.5, color="white", linewidth=3)
    return ax
