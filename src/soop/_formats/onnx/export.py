"""Building a graph, running it against the model that it came from, and only then writing it."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import polars as pl
from numpy.typing import NDArray

from soop._data.schema import Schema
from soop._data.source import Source, open_table
from soop._formats.container import FilePath, write_atomically
from soop._formats.onnx.assembly import build_model, portable_labels
from soop._formats.onnx.ensembles import estimate_bytes
from soop._formats.onnx.inputs import Input, plan_inputs
from soop._formats.onnx.probes import make_probes
from soop._formats.onnx.recipe import Recipe, hard_voters_in, sums_in

Floats = NDArray[np.float64]

# Protobuf stops at 2³¹ bytes. The rest is room for what the estimate leaves out.
_MOST_BYTES = 2_000_000_000
_TOLERANCE = 1e-11  # of the largest prediction; the runtime adds leaves in another order
_ROWS_AT_ONCE = 2048
_TIMES = {"date": pl.Datetime("us"), "zoned date": pl.Datetime("us", "UTC"), "duration": pl.Duration("us")}


def _refuse_large(recipe: Recipe, inputs: list[Input]) -> None:
    n_bytes = 0
    for part in sums_in(recipe):
        n_bytes += estimate_bytes(part)
        n_bytes += sum(len(str(level).encode()) + 16 for column in part.schema.columns for level in column.levels)
    if n_bytes + 200 * len(inputs) > _MOST_BYTES:
        raise ValueError(
            f"This model would take about {n_bytes / 1e9:.1f} GB as ONNX, whose files hold at most 2 GB. Fit fewer "
            "trees (n_estimators) or smaller ones (min_samples_leaf, max_depth), or keep it with save."
        )


def _as_series(values: list[Any], given: Input) -> pl.Series:
    if given.kind in _TIMES:
        return pl.Series([None if value is None else int(value) for value in values], dtype=pl.Int64).cast(
            _TIMES[given.kind]
        )
    if given.type == "object":
        return pl.Series(values, dtype=pl.String if all(isinstance(each, str) for each in given.levels) else pl.Object)
    numbers = pl.Series(np.array([given.as_passed(value) for value in values], given.type))
    return numbers if given.type == "float64" else numbers.set(numbers == given.gaps[0], None)


def _as_table(probes: NDArray[Any], inputs: list[Input], names: list[str] | None) -> Any:
    """The probes in a form that the model was fitted on: a frame, or an array."""
    columns = [_as_series(values.tolist(), given) for values, given in zip(probes.T, inputs, strict=True)]
    if names is not None:
        return pl.DataFrame(dict(zip(names, columns, strict=True)))
    if all(column.dtype == pl.Float64 for column in columns):
        return np.column_stack(columns)
    return np.array([column.to_list() for column in columns], object).T


def _run(content: bytes, probes: NDArray[Any], inputs: list[Input]) -> list[NDArray[Any]]:
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    batches = []
    for start in range(0, len(probes), _ROWS_AT_ONCE):
        columns = zip(inputs, probes[start : start + _ROWS_AT_ONCE].T, strict=True)
        feed = {each.name: np.array([*map(each.as_passed, values)], each.type)[:, None] for each, values in columns}
        batches.append(session.run(None, feed))
    return [np.concatenate(output) for output in zip(*batches, strict=True)]


def _near_top(probabilities: Floats) -> NDArray[np.bool_]:
    return probabilities >= probabilities.max(axis=1, keepdims=True) - _TOLERANCE


def _turns_on_a_tie(recipe: Recipe, source: Source) -> NDArray[np.bool_]:
    """The rows for which the last bit of a sum decides how a member votes."""
    is_tied = np.zeros(source.n_rows, bool)
    read = functools.cache(source.read)
    for part in hard_voters_in(recipe):
        columns = [read(position) for position in part.columns.tolist()]
        table = part.schema.encode(Source(source.n_rows, len(columns), None, columns.__getitem__), "A member")
        is_tied |= _near_top(part.model.predict(table, None)).sum(axis=1) > 1
    return is_tied


def _mismatches(outputs: list[NDArray[Any]], expected: Floats, labels: list[NDArray[Any]]) -> NDArray[np.bool_]:
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    found, start = np.hstack(outputs[1::2] or outputs), 0  # each target has its labels and then its probabilities
    agrees = np.isclose(found, expected, rtol=0, atol=_TOLERANCE * scale, equal_nan=True).all(axis=1)
    for winners, own in zip(outputs[::2], labels, strict=False):
        agrees &= (_near_top(expected[:, start : start + len(own)]) & (winners[:, None] == own)).any(axis=1)
        start += len(own)
    return ~agrees


def export(
    path: FilePath, recipe: Recipe, schema: Schema, classes: list[NDArray[Any]], predict: Callable[[Any], Floats]
) -> None:
    """`classes` are those of each target. `predict` gives the model's own probabilities or numbers for a raw table."""
    inputs, labels = plan_inputs(recipe, schema), [portable_labels(own) for own in classes]
    _refuse_large(recipe, inputs)
    content = build_model(recipe, inputs, labels).SerializeToString()
    probes = make_probes(recipe, inputs)
    table = _as_table(probes, inputs, schema.names)
    expected, outputs = predict(table).reshape(len(probes), -1), _run(content, probes, inputs)
    is_wrong = _mismatches(outputs, expected, labels)
    if is_wrong.any():
        is_wrong &= ~_turns_on_a_tie(recipe, open_table(table))
    if is_wrong.any():
        row = is_wrong.argmax()
        found = " and ".join(str(output[row : row + 1].tolist()[0]) for output in outputs)
        raise RuntimeError(
            f"The ONNX graph disagrees with the model on {is_wrong.sum():,} of {len(probes):,} test rows, so no file "
            f"was written. For one, onnxruntime {onnxruntime.__version__} gives {found} where soop gives "
            f"{expected[row].tolist()}. Upgrade onnxruntime; if that does not help, this is a bug in soop."
        )
    write_atomically(Path(path).resolve(), [content])
