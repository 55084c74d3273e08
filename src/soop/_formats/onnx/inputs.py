"""How each column is passed to the graph: its name, its type and the values that stand for a gap."""

import itertools
import math
from collections.abc import Container, Iterable
from typing import Any, NamedTuple

import numpy as np

from soop._data.schema import Column, Schema
from soop._data.source import title_of
from soop._data.values import EXACT_INTEGERS, Kind, Level
from soop._formats.onnx.recipe import Recipe, Sum, sums_in
from soop._model.trees import list_splits

# onnxruntime makes these of NaN, None and pandas' NA in an array of text.
_SPELT_GAPS = ("nan", "None", "<NA>")


class Input(NamedTuple):
    name: str
    kind: Kind
    type: str  # "float64", "int64", "uint64" or "object", which holds text
    gaps: tuple[Any, ...]  # none of them is a level
    levels: tuple[Level, ...]  # those of all the members

    def as_passed(self, value: Level | None) -> Any:
        """What the graph is given for a value of the column; None is a gap."""
        if value is None:
            return self.gaps[0]
        return str(value) if self.type == "object" else value


def free_name(name: str, taken: Container[Any]) -> str:
    while name in taken:
        name += "_"
    return name


def plan_inputs(recipe: Recipe, schema: Schema) -> list[Input]:
    """One input for each column, which serves every member however it reads that column."""
    readers: list[list[tuple[Sum, int]]] = [[] for _ in schema.columns]
    for part in sums_in(recipe):
        for own, position in enumerate(part.columns.tolist()):
            readers[position].append((part, own))
    names = schema.names if schema.names and schema.has_text_names else [""] * len(readers)
    taken = set(names)
    return [
        _plan_input(name or free_name(f"x{position}", taken), each, title_of(schema.names, position))
        for position, (name, each) in enumerate(zip(names, readers, strict=True))
    ]


def _plan_input(name: str, readers: list[tuple[Sum, int]], title: str) -> Input:
    columns = [part.schema.columns[own] for part, own in readers]
    levels = tuple(dict.fromkeys(level for column in columns for level in column.levels))
    ordered = {column.kind for column in columns} - {"category", "empty"}
    numbers = [level for level in levels if not isinstance(level, str)]
    input_type = "object" if len(numbers) < len(levels) else _number_type(numbers, readers)
    if len(ordered) + (input_type == "object") > 1:
        raise ValueError(
            f"This model cannot be exported, because its members read {title} as different kinds of value. Fit them "
            "all on the same table."
        )
    try:
        "".join([name, *map(str, levels)]).encode()
    except UnicodeEncodeError:
        raise ValueError(
            f"ONNX holds text as UTF-8, but the name or a level of {title} is not valid Unicode. Decode the text "
            "with the encoding that it was saved in, and fit again."
        ) from None
    if input_type == "object" and (twins := set(levels).intersection(map(str, numbers))):
        raise ValueError(
            f"ONNX takes {title} as text, but it has both the number {min(twins)} and the text {min(twins)!r} as "
            "levels. Convert the column to text, and fit again."
        )
    unordered: Kind = "category" if any(column.kind == "category" for column in columns) else "empty"
    return Input(name, next(iter(ordered), unordered), input_type, _gaps(input_type, levels), levels)


def _number_type(levels: list[Any], readers: list[tuple[Sum, int]]) -> str:
    """Doubles, unless they would blur integers that the model tells apart."""
    shifted = [(part, own) for part, own in readers if part.schema.columns[own].origin]
    if not shifted and not any(type(level) is int and abs(level) >= EXACT_INTEGERS for level in levels):
        return "float64"
    if not all(map(_is_whole, levels)):
        return "object"
    met = [*map(int, levels), *itertools.chain.from_iterable(_span(part, own) for part, own in shifted)]
    if min(met) >= -(2**63) and max(met) < 2**63:
        return "int64"
    return "uint64" if shifted or (min(met) >= 0 and max(met) < 2**64) else "object"


def _span(part: Sum, own: int) -> Iterable[int]:
    """A shifted column's origin and its highest threshold."""
    splits, origin = list_splits(part.model.trees, len(part.columns)), part.schema.columns[own].origin
    thresholds = part.model.trees.nodes["value"][splits.node[splits.column == own]]
    return origin, origin + int(thresholds[np.isfinite(thresholds)].max(initial=0))


def _is_whole(number: Any) -> bool:
    return isinstance(number, int) or number.is_integer()


def _gaps(input_type: str, levels: tuple[Level, ...]) -> tuple[Any, ...]:
    if input_type == "float64":
        return (math.nan,)
    if input_type == "object":
        known = set(levels)
        return free_name(_SPELT_GAPS[0], known), *(text for text in _SPELT_GAPS[1:] if text not in known)
    # The very ends of the range are left alone, since tables use them as values.
    inwards = itertools.count(1 - 2**63) if input_type == "int64" else itertools.count(2**64 - 2, -1)
    return (next(value for value in inwards if value not in levels),)


def codes_by_key(given: Input, column: Column) -> dict[Any, int]:
    """A category's code for each value that the graph may be given, other than unseen levels."""
    codes: dict[Any, int] = {}
    if given.type == "object":  # 1 and 1.0 are one level, and members may have met it in either form
        for code, level in enumerate(column.levels):
            if not isinstance(level, str) and _is_whole(level) and abs(level) < EXACT_INTEGERS:
                codes |= dict.fromkeys([str(int(level)), str(float(level))], code)
        for text in codes.keys() & set(given.levels):
            del codes[text]
    codes |= {given.as_passed(level): code for code, level in enumerate(column.levels)}
    return codes | dict.fromkeys(given.gaps, len(column.levels))
