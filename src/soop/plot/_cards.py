"""What is written on each node in the picture of a tree."""

import dataclasses
import textwrap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._drawing.style import literal
from soop._estimators.adaboost import AdaBoostClassifier
from soop._estimators.base import Estimator
from soop._estimators.boosting import GradientBoosting
from soop._estimators.parameters import check_argument, integer
from soop._model.model import Model
from soop._model.structure import TreeStructure, describe_tree
from soop._model.wording import word_branches
from soop.inspection._results import column_names

_MOST_LEVELS = 4
_MOST_CLASSES = 3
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
    model, title = _pick_tree(estimator, index)
    schema, classes = estimator._fitted.schema, estimator._fitted.classes
    is_step = isinstance(estimator, GradientBoosting)
    is_vote = isinstance(estimator, AdaBoostClassifier) or getattr(estimator, "voting", "") == "hard"
    structure = describe_tree(model, schema)
    conditions = word_branches(model, schema, column_names(schema), max_depth, _MOST_LEVELS)
    n_leaves, cards, pending = _count_leaves(structure), {}, [(0, 0)]
    while pending:
        node, depth = pending.pop()
        left, value, shares = int(structure.children_left[node]), structure.value[node, 0], None
        children = (left, left + 1) if left >= 0 and depth < max_depth else ()
        n_rows = structure.n_node_samples[node]
        facts = [f"{n_rows:,} row{'s' * bool(n_rows != 1)}"]
        if left >= 0 and not children:
            facts[0] += f" in {n_leaves[node]:,} leaves"
        if is_step or classes is None:
            number = _round(value.sum(), structure.value.sum(axis=2))
            facts.append(f"{'adds' if is_step else 'predicts'} {number}{' on average' * (left >= 0)}")
        elif not is_vote:
            facts, shares = facts + _word_shares(classes, value), value
        elif left < 0:  # such trees keep no shares, only votes
            facts.append(f"votes {literal(classes[value.argmax()], _LINE_LENGTH)}")
            shares = 1.0 * (np.arange(len(value)) == value.argmax())
        condition = conditions.get(node, "all rows").replace("or missing", "or\N{NO-BREAK SPACE}missing")
        lines = textwrap.wrap(condition, _LINE_LENGTH, break_on_hyphens=False, max_lines=_MOST_LINES, placeholder=" …")
        cards[node] = Card(children, depth, [literal(line) for line in lines], facts, shares)
        pending += [(child, depth + 1) for child in reversed(children)]
    return title, cards


def _pick_tree(estimator: Any, index: int) -> tuple[Model, str]:
    if not isinstance(estimator, Estimator) or estimator._fitted.model is None:
        raise TypeError(
            f"This {type(estimator).__name__} is not made of soop's own trees. If one of its members is, pass that one."
        )
    whole, classes = estimator._model, estimator._fitted.classes
    check_argument("index", index, integer(-whole.n_trees, whole.n_trees - 1))
    index %= whole.n_trees
    model, title = whole.part(index, index + 1), f"Index {index:,} among {whole.n_trees:,} trees" * (whole.n_trees > 1)
    if not isinstance(estimator, GradientBoosting):
        return model, title
    nodes, n_outputs = model.trees.nodes, len(model.offset)
    output = nodes["source"][nodes["link"] == 0][0]
    if classes is not None:
        title = f"{title or 'The tree'}, for the score of {literal(classes[output if n_outputs > 1 else 1])}"
    elif n_outputs > 1:
        title += f", for column {output} of the prediction"
    return dataclasses.replace(model, offset=np.zeros(n_outputs), link="identity"), title


def _count_leaves(structure: TreeStructure) -> list[int]:
    counts, lefts = [1] * structure.node_count, structure.children_left.tolist()
    for node in reversed(range(len(lefts))):  # children come after their parents
        if lefts[node] >= 0:
            counts[node] = counts[lefts[node]] + counts[lefts[node] + 1]
    return counts


def _round(value: float, among: NDArray[np.float64]) -> str:
    """With enough digits to tell it from the other nodes' values."""
    spread = np.ptp(among)
    value = value if abs(value) > 1e-7 * spread else 0.0  # a mean that is zero but for rounding
    n_shared = int(np.log10(max(1, abs(value) / spread))) if spread else 0
    return f"{value:,.{max(4 + n_shared, len(f'{abs(value):.0f}') * bool(abs(value) < 1e12))}g}"


def _word_shares(classes: NDArray[Any], shares: NDArray[np.float64]) -> list[str]:
    """The largest shares, as many to a line as fit."""
    lines: list[str] = []
    for code in np.argsort(-shares, kind="stable")[:_MOST_CLASSES]:
        if shares[code] < 1e-9:
            break
        percent = "<1%" if shares[code] < 0.005 else ">99%" if 0.995 <= shares[code] < 1 - 1e-9 else None
        word = f"{literal(classes[code], 24)}: {percent or format(shares[code], '.0%')}"
        if lines and len(lines[-1] + word) < _LINE_LENGTH:
            lines[-1] += f",  {word}"
        else:
            lines.append(word)
    return lines
