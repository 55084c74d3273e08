"""One tree, from left to right. Each leaf has a line of its own and each depth a column, so nothing can overlap."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch, Rectangle
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from soop._drawing.fonts import add_fallback_fonts
from soop._drawing.style import GREY, chart, colour, prepare_axes
from soop._estimators.parameters import NONE, check_argument, integer
from soop.plot._cards import Card, write_cards

_MOST_LEAVES = 128
# The axes' unit is a point, if the figure has the size that the tree asks for.
_FONT, _LINE, _PADDING, _BAR, _GAP_DOWN, _GAP_ACROSS = 9.0, 12.0, 5.0, 4.0, 6.0, 20.0


class _Line(Text):
    """Text that keeps its size in the axes' own units, so that it stays within its card in axes of any size."""

    def draw(self, renderer: Any) -> None:
        # Hinting would round the size to whole pixels, and maybe up.
        pixels = math.floor(_FONT * self.get_transform().get_matrix()[0, 0])
        self.set_fontsize(max(1, pixels / renderer.points_to_pixels(1)))
        super().draw(renderer)

    def measure(self) -> float:
        text = self.get_text().replace(r"\$", "$")
        width = text_to_path.get_text_width_height_descent(text, self.get_fontproperties(), False)[0]
        return 1.08 * width  # hinting widens small letters


@chart
def tree(model: Any, index: int = 0, max_depth: int | None = 3, *, ax: Axes | None = None) -> Axes:
    """A decision tree, or tree number `index` of a forest, bagging, AdaBoost or gradient boosting.

    Each node shows the condition that leads to it, its training rows, and its class shares or value. Without `ax` the
    figure is as large as the tree needs; in your own axes the tree is scaled to fit.
    """
    check_argument("max_depth", max_depth, integer(0), NONE)
    title, cards = write_cards(model, index, math.inf if max_depth is None else max_depth)
    if (n_leaves := (len(cards) + 1) // 2) > _MOST_LEAVES:
        raise ValueError(f"The picture would have {n_leaves:,} leaves, too many to read. Set max_depth to 7 or less.")
    lines = {node: _write(card) for node, card in cards.items()}
    heights = {
        node: _LINE * len(lines[node]) + 2 * _PADDING + _BAR * (card.shares is not None) for node, card in cards.items()
    }
    widths = np.zeros(1 + max(card.depth for card in cards.values()))
    for node, card in cards.items():
        widths[card.depth] = max(widths[card.depth], 2 * _PADDING + max(line.measure() for line in lines[node]))
    lefts, middles = np.cumsum([0, *(widths + _GAP_ACROSS)]), _place(cards, heights)
    width, height = lefts[-1] - _GAP_ACROSS, max(middles[node] + heights[node] / 2 for node in cards)

    ax = prepare_axes(ax, width / 72 + 0.2, height / 72 + (0.45 if title else 0.2))
    for node, card in cards.items():
        left, right, middle = lefts[card.depth], lefts[card.depth] + widths[card.depth], middles[node]
        _draw_card(ax, card, lines[node], left, middle - heights[node] / 2, widths[card.depth], heights[node])
        for child in card.children:
            across = right + _GAP_ACROSS * np.array([0, 0.5, 0.5, 1])
            ax.plot(across, [middle, middle, middles[child], middles[child]], color=GREY, linewidth=0.8)
    ax.set(xlim=(-2, width + 2), ylim=(height + 2, -2), aspect="equal")
    ax.set_title(title, loc="left", size="medium")
    ax.set_axis_off()
    return ax


def _write(card: Card) -> list[_Line]:
    lines = [_Line(text=text, color="black") for text in card.condition]
    lines += [_Line(text=text, color="#555555") for text in card.facts]
    for line in lines:
        line.set(fontsize=_FONT, in_layout=False, usetex=False, parse_math=True)
        add_fallback_fonts(line)  # before it is measured
    return lines


def _place(cards: dict[int, Card], heights: dict[int, float]) -> dict[int, float]:
    """The middle of each card. Each subtree has a band of its own, tall enough for its root and for its branches."""
    bands: dict[int, float] = {}
    for node, card in reversed(cards.items()):
        bands[node] = max(heights[node] + _GAP_DOWN, sum(bands[child] for child in card.children))
    middles = {0: (bands[0] - _GAP_DOWN) / 2}
    for node, card in cards.items():
        if card.children:
            upper, lower = card.children
            middles[upper], middles[lower] = middles[node] - bands[lower] / 2, middles[node] + bands[upper] / 2
    return middles


def _draw_card(ax: Axes, card: Card, lines: list[_Line], left: float, top: float, width: float, height: float) -> None:
    fill = "white" if card.children else "#F2F2F2"
    ax.add_patch(FancyBboxPatch((left, top), width, height, "round,pad=0,rounding_size=3", fc=fill, ec=GREY, lw=0.8))
    for number, line in enumerate(lines):
        line.set_position((left + _PADDING, top + _PADDING + _LINE * (number + 0.72)))
        ax.add_artist(line)
    if card.shares is not None:
        lengths = card.shares * (width - 2 * _PADDING)
        starts = left + _PADDING + np.cumsum(lengths) - lengths
        for code in np.flatnonzero(lengths > 0.1).tolist():
            corner = starts[code], top + height - _PADDING - _BAR + 1
            ax.add_patch(Rectangle(corner, lengths[code], _BAR, facecolor=colour(code), linewidth=0))
