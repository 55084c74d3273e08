"""What is written on each node in the picture of a tree."""

import textwrap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._drawing.style import literal
from soop._estimators.base import require_one_target
from soop.inspection._outline import outline_tree

_MOST_LEVELS = 4
_LINE_LENGTH = 34
_MOST_LINES = 8


class Card(NamedTuple):
    children: tuple[int, ...]  # none in a leaf, or at the greatest depth drawn
    depth: int
    condition: list[str]  # lines, as are the facts
    facts: list[str]
    shares: NDArray[np.float64] | None  # of each class


def write_cards(estimator: Any, index: int, max_depth: float) -> tuple[str, dict[int, Card]]:
    """A title, and the cards of the nodes that are drawn, depth first."""
    require_one_target(estimator, "The picture of a tree")
    title, entries = outline_tree(estimator, index, max_depth, _MOST_LEVELS, lambda label: literal(label, 24))
    cards = {}
    for node, entry in entries.items():
        condition, (saying,) = entry.condition.replace("or missing", "or\N{NO-BREAK SPACE}missing"), entry.sayings
        lines = textwrap.wrap(condition, _LINE_LENGTH, break_on_hyphens=False, max_lines=_MOST_LINES, placeholder=" …")
        facts = [entry.size, *_fill_lines(saying.phrases)]
        cards[node] = Card(entry.children, entry.depth, [literal(line) for line in lines], facts, saying.shares)
    return literal(title, 100), cards


def _fill_lines(phrases: list[str]) -> list[str]:
    """As many to a line as fit."""
    lines: list[str] = []
    for phrase in phrases:
        if lines and len(lines[-1] + phrase) < _LINE_LENGTH:
            lines[-1] += f",  {phrase}"
        else:
            lines.append(phrase)
    return lines
