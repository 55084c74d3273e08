"""Schemas and models as documents for the model file, and back."""

from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from soop._data.limits import check_limit
from soop._data.schema import Column, Schema
from soop._data.values import Kind
from soop._explain.conformal import Calibration, Scale
from soop._formats.checks import check_trees, require
from soop._model.links import LINKS, TWO_CLASS_LINKS
from soop._model.model import Model
from soop._model.trees import DTYPES, Trees


def describe_schema(schema: Schema) -> dict[str, Any]:
    columns = [{"kind": each.kind, "levels": list(each.levels), "origin": each.origin} for each in schema.columns]
    return {"names": schema.names, "columns": columns}


def _read_column(entry: dict[str, Any]) -> Column:
    column = Column(entry["kind"], tuple(entry["levels"]), entry["origin"])
    require(column.kind in get_args(Kind), "a column is of an unknown kind")
    require(type(column.origin) is int and abs(column.origin) < 2**64, "a column's origin is not an integer")
    require(all(isinstance(level, str | int | float) for level in column.levels), "a level is of an unknown type")
    require(len(set(column.levels)) == len(column.levels), "a level is repeated")
    return column


def read_schema(document: dict[str, Any]) -> Schema:
    names, columns = document["names"], [_read_column(entry) for entry in document["columns"]]
    check_limit("columns", len(columns), "it")
    if names is not None:
        require(isinstance(names, list) and all(isinstance(name, str) for name in names), "a name is not text")
        require(len(set(names)) == len(names) == len(columns), "the names do not match the columns")
    return Schema(names, columns)


def describe_model(model: Model) -> dict[str, Any]:
    trees = {
        name: {field: array[field] for field in array.dtype.names} if array.dtype.names else array
        for name, array in model.trees._asdict().items()
    }
    return {"link": model.link, "is_mean": model.is_mean, "offset": model.offset, "trees": trees}


def read_array(stored: Any, dtype: Any, n_dimensions: int = 1) -> NDArray[Any]:
    """A stored array, or a record array from its stored fields, if it has just this dtype."""
    dtype = np.dtype(dtype)
    if dtype.names is None:
        is_right = isinstance(stored, np.ndarray) and stored.dtype == dtype and stored.ndim == n_dimensions
        require(is_right, "an array has the wrong type")
        return stored
    fields = {name: read_array(stored[name], dtype[name]) for name in dtype.names}
    lengths = {len(field) for field in fields.values()}
    require(len(lengths) == 1, "the fields of an array differ in length")
    records = np.empty(lengths.pop(), dtype)
    for name, field in fields.items():
        records[name] = field
    return records


def read_model(document: dict[str, Any], schema: Schema) -> Model:
    require(len(schema.columns) > 0, "there are no columns")
    link, is_mean, offset = document["link"], document["is_mean"], read_array(document["offset"], np.float64)
    require(link in LINKS and isinstance(is_mean, bool), "the way that trees combine is unknown")
    require(len(offset) == 1 or (len(offset) > 1 and link not in TWO_CLASS_LINKS), "the outputs do not suit the link")
    require(np.isfinite(offset), "an offset is not finite")
    stored = document["trees"]
    trees = Trees(
        *(read_array(stored[name], dtype, 1 + (name == "starts")) for name, dtype in DTYPES._asdict().items())
    )
    check_trees(trees, schema.n_codes, len(offset))
    return Model(trees, schema.n_codes, offset, link, is_mean)


def describe_calibration(calibration: Calibration) -> dict[str, Any]:
    scale, noise, schema = calibration.scale, calibration.noise, calibration.noise_schema
    return calibration._asdict() | {
        "scale": scale and scale._asdict(),
        "noise": noise and describe_model(noise),
        "noise_schema": schema and describe_schema(schema),
    }


def _read_rising(stored: Any) -> NDArray[np.float64]:
    values = read_array(stored, np.float64)
    require(
        len(values) and np.isfinite(values).all() and (values[1:] >= values[:-1]).all(), "a calibration is out of order"
    )
    return values


def read_calibration(document: dict[str, Any], schema: Schema, has_classes: bool, has_spread: bool) -> Calibration:
    scores, levels, noise = _read_rising(document["scores"]), document["levels"], document["noise"]
    if has_classes:
        return Calibration(scores)
    scale = Scale(**document["scale"])
    require(_read_rising(scale.knots).shape == read_array(scale.heights, np.float64).shape, "a scale is incomplete")
    typical_hints, powers = (read_array(each, np.float64) for each in (scale.typical_hints, scale.powers))
    require(len(typical_hints) == len(powers) == has_spread + bool(noise), "a scale has the wrong hints")
    require(np.isfinite([*scale.heights, *powers]).all() and (typical_hints > 0).all(), "a scale is not finite")
    require(levels is None or 0 <= _read_rising(levels)[0] <= levels[-1] <= 1, "a quantile's level is out of range")
    own_schema = document["noise_schema"] and read_schema(document["noise_schema"])
    noise = noise and read_model(noise, own_schema or schema)
    return Calibration(scores, scale, bool(document["is_never_negative"]), noise, own_schema, levels)
