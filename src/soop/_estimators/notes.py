"""What `fit_best` records beside a model: facts for people and for the commands, on which no prediction depends."""

from typing import Any

from soop._formats.checks import require

_NAME, _NUMBER = str | None, float | int
# A dict has just these keys, a list any number of such items, and a tuple just these items.
_SHAPE = {
    "target": _NAME,
    "weight": _NAME,
    "group": _NAME,
    "dropped": [str],
    "na": [str],  # further words that meant a gap in the file
    "why": str,  # the task is what it is
    "rows": int,
    "rows_without_target": int,
    "rows_without_weight": int,
    "columns": [(str, str, _NUMBER, int, [str], [str])],  # the fields of each ColumnSummary
    "importances": [(str, _NUMBER)],
    "importance_basis": str,
    "cautions": [str],
    "candidates": [(str, _NUMBER, _NUMBER, bool)],  # the fields of each Candidate
    "scores": {
        "metrics": [(str, _NUMBER, _NUMBER | None)],
        "standard_error": _NUMBER,
        "n_rows": int,
        "source": str,
        "baseline": str,
        "is_training_score": bool,
        "notes": [str],
        "is_weighted": bool,
        "n_groups": int | None,
    },
}


def _has_shape(value: Any, shape: Any) -> bool:
    if isinstance(shape, dict):
        has_keys = isinstance(value, dict) and value.keys() == shape.keys()
        return has_keys and all(_has_shape(value[key], shape[key]) for key in shape)
    if isinstance(shape, list | tuple) and isinstance(value, list | tuple):
        shapes = shape * len(value) if isinstance(shape, list) else shape
        return len(value) == len(shapes) and all(map(_has_shape, value, shapes))
    return not isinstance(shape, list | tuple) and isinstance(value, shape)


def read_notes(stored: Any) -> dict[str, Any] | None:
    require(stored is None or (_has_shape(stored, _SHAPE) and bool(stored["scores"]["metrics"])), "the notes are wrong")
    return stored
