"""One tree in words: what leads to each node, and what the node says. Its picture and its text are made from this."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._estimators.adaboost import AdaBoostClassifier
from soop._estimators.base import Estimator, Floats
from soop._estimators.boosting import GradientBoosting
from soop._estimators.parameters import NONE, check_argument, integer
from soop._model.model import Model
from soop._model.structure import TreeStructure, describe_tree
from soop._model.wording import word_branches
from soop.inspection._results import column_names

_MOST_CLASSES = 3


class Saying(NamedTuple):
    """What a node says of one target."""

    phrases: list[str]
    shares: Floats | None = None  # of each class


class Entry(NamedTuple):
    children: tuple[int, ...]  # none in a leaf, or at the greatest depth shown
    depth: int
    condition: str
    size: str
    sayings: list[Saying]


def outline_tree(
    estimator: Any, index: int, max_depth: float, most_levels: int | None, word_label: Callable[[Any], str]
) -> tuple[str, dict[int, Entry]]:
    """A title, and the entries of the nodes down to `max_depth`, depth first."""
    model, title = _pick_tree(estimator, index)
    schema, several = estimator._fitted.schema, estimator._fitted.several
    is_step = isinstance(estimator, GradientBoosting)
    is_vote = isinstance(estimator, AdaBoostClassifier) or getattr(estimator, "voting", "") == "hard"
    all_classes = (several.classes or [None] * len(several.names)) if several else [estimator._fitted.classes]
    structure = describe_tree(model, schema, several)
    conditions = word_branches(model, schema, column_names(schema), max_depth, most_levels)
    spreads = np.ptp(structure.value.sum(axis=2), axis=0)

    def say(node: int, target: int, is_leaf: bool) -> Saying:
        value, classes = structure.value[node, target], all_classes[target]
        if is_step or classes is None:
            number = _round(value.sum(), spreads[target])
            return Saying([f"{'adds' if is_step else 'predicts'} {number}{' on average' * (not is_leaf)}"])
        if not is_vote:
            return Saying(_word_shares(classes, value, word_label), value)
        if not is_leaf:  # such trees keep no shares, only votes
            return Saying([])
        return Saying([f"votes {word_label(classes[value.argmax()])}"], 1.0 * (np.arange(len(value)) == value.argmax()))

    n_leaves, entries, pending = _count_leaves(structure), {}, [(0, 0)]
    while pending:
        node, depth = pending.pop()
        left, n_rows = int(structure.children_left[node]), structure.n_node_samples[node]
        children = (left, left + 1) if left >= 0 and depth < max_depth else ()
        size = f"{n_rows:,} row{'s' * bool(n_rows != 1)}"
        if left >= 0 and not children:
            size += f" in {n_leaves[node]:,} leaves"
        sayings = [say(node, target, left < 0) for target in range(len(all_classes))]
        entries[node] = Entry(children, depth, conditions.get(node, "all rows"), size, sayings)
        pending += [(child, depth + 1) for child in reversed(children)]
    return title, entries


def export_text(model: Any, index: int = 0, *, max_depth: int | None = None, max_levels: int | None = 20) -> str:
    """A decision tree, or tree number `index` of a forest, bagging, AdaBoost or gradient boosting, as indented text.

    Each line has the condition that leads to a node, with your column and level names. The ends of the branches also
    have their training rows and their value or likeliest classes. A condition names at most `max_levels` levels.
    """
    check_argument("max_depth", max_depth, integer(0), NONE)
    check_argument("max_levels", max_levels, integer(1), NONE)
    title, entries = outline_tree(model, index, math.inf if max_depth is None else max_depth, max_levels, str)
    several, lines = model._fitted.several, [title] * bool(title)
    prefixes = [f"{name} " for name in several.names] if several else [""]
    for entry in entries.values():
        line = "|   " * (entry.depth - 1) + entry.condition
        if not entry.children:
            said = [
                own + ", ".join(each.phrases) for own, each in zip(prefixes, entry.sayings, strict=True) if each.phrases
            ]
            line += f" → {'; '.join(said)}" * bool(said) + f" ({entry.size})"
        if entry.depth or not entry.children:
            lines.append(line)
    return "\n".join(lines)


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
        title = f"{title or 'The tree'}, for the score of {classes[output if n_outputs > 1 else 1]}"
    elif n_outputs > 1:
        title += f", for column {output} of the prediction"
    return dataclasses.replace(model, offset=np.zeros(n_outputs), link="identity"), title


def _count_leaves(structure: TreeStructure) -> list[int]:
    counts, lefts = [1] * structure.node_count, structure.children_left.tolist()
    for node in reversed(range(len(lefts))):  # children come after their parents
        if lefts[node] >= 0:
            counts[node] = counts[lefts[node]] + counts[lefts[node] + 1]
    return counts


def _round(value: float, spread: float) -> str:
    """With enough digits to tell it from the other nodes' values, which range over `spread`."""
    value = value if abs(value) > 1e-7 * spread else 0.0  # a mean that is zero but for rounding
    n_shared = int(np.log10(max(1, abs(value) / spread))) if spread else 0
    return f"{value:,.{max(4 + n_shared, len(f'{abs(value):.0f}') * bool(abs(value) < 1e12))}g}"


def _word_shares(classes: NDArray[Any], shares: Floats, word_label: Callable[[Any], str]) -> list[str]:
    """The largest shares."""
    words = []
    for code in np.argsort(-shares, kind="stable")[:_MOST_CLASSES]:
        if shares[code] >= 1e-9:
            percent = "<1%" if shares[code] < 0.005 else ">99%" if 0.995 <= shares[code] < 1 - 1e-9 else None
            words.append(f"{word_label(classes[code])}: {percent or format(shares[code], '.0%')}")
    return words
