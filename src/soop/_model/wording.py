"""What sends a row down each branch of a tree, in the user's own names: "island in {Biscoe, Dream}"."""

import datetime as dt
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from soop._data.schema import Column, Schema
from soop._model.model import Model
from soop._model.trees import UNKNOWN, list_splits

Codes = NDArray[np.bool_]
"""Which codes of a column take a branch: its levels, a gap and an unseen level. Numbers count as one level."""


def word_branches(
    model: Model, schema: Schema, names: Sequence[str], max_depth: float = math.inf, most_levels: int | None = None
) -> dict[int, str]:
    """For each node but the root, down to `max_depth`, of a model of one tree: the condition that leads to it.

    Levels and gaps that an earlier split sent elsewhere are left out. A level that the fit never saw goes with the
    gaps, unless "unseen" says otherwise.
    """
    splits = list_splits(model.trees, len(schema.columns))
    words: dict[int, str] = {}
    pending: list[tuple[int, int, dict[int, Codes]]] = [(0, 0, {})]
    while pending:
        node, depth, arrived = pending.pop()
        threshold, _, link = model.trees.nodes[node].tolist()
        if not link or depth >= max_depth:
            continue
        split = np.searchsorted(splits.node, node)
        position, gaps_go_right = int(splits.column[split]), bool(link & 1)
        name, column = names[position], schema.columns[position]
        here = arrived.get(position, np.ones(column.n_codes or 3, bool))
        if column.kind == "category":
            places = model.trees.positions[splits.positions[split] :][: column.n_codes]
            goes_right = np.where(places == UNKNOWN, gaps_go_right, places > threshold)
            sides = here & ~goes_right, here & goes_right
            conditions = [_word_levels(name, column, own, here & ~own, most_levels) for own in sides]
        else:
            parts_values = threshold < math.inf
            sides = here & [True, *[not gaps_go_right] * 2], here & [parts_values, *[gaps_go_right] * 2]
            conditions = [f"{name} is not missing", ""]
            if parts_values:
                conditions = [f"{name} {sign} {word_threshold(column, threshold)}" for sign in "≤>"]
        for child, (condition, codes) in enumerate(zip(conditions, sides, strict=True), int(splits.left[split])):
            is_apart = codes[-1] and not codes[-2]
            others = ["missing"] * bool(codes[-2]) + ["unseen"] * bool(is_apart)
            words[child] = " or ".join([condition, *others]) if condition else f"{name} is {' or '.join(others)}"
            pending.append((child, depth + 1, arrived | {position: codes}))
    return words


def _word_levels(name: str, column: Column, own: Codes, other: Codes, most_levels: int | None) -> str:
    """Nothing, if no level takes the branch."""
    inside, outside = np.flatnonzero(own[:-2]), np.flatnonzero(other[:-2])
    if not len(inside):
        return ""
    if not len(outside) and other[-2]:
        return f"{name} is not missing"
    is_negated = most_levels is not None and len(inside) > max(most_levels, len(outside))
    codes = outside if is_negated else inside
    listed = [str(column.levels[code]) or '""' for code in codes[:most_levels]]
    listed += [f"… {len(codes) - len(listed):,} more"] * (len(codes) > len(listed))
    if len(codes) == 1:
        return f"{name} {'≠' if is_negated else '='} {listed[0]}"
    return f"{name} {'not in' if is_negated else 'in'} {{{', '.join(listed)}}}"


def word_threshold(column: Column, threshold: float) -> str:
    """A date, a duration, or a number that is rounded to six digits but never to a whole one."""
    if not abs(threshold) < 2**62:
        return f"{threshold + column.origin:.6g}"
    whole = math.floor(threshold) + column.origin
    if column.kind == "duration":
        return "-" * (whole < 0) + str(dt.timedelta(microseconds=abs(whole)))
    if column.kind != "number":
        moment = str(np.datetime_as_string(np.datetime64(whole, "us"), "auto"))
        return moment.replace("T", " ") + " UTC" * (column.kind == "zoned date")
    if column.origin:
        return str(whole)
    return f"{threshold:.{max(6, len(str(abs(whole))) + 1)}g}"
