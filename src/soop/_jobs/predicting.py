"""A file's rows written out again, with a model's predictions beside them."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import is_classifier
from tqdm import tqdm

from soop._estimators.base import require_one_target
from soop._estimators.boosting_options import quantile_levels
from soop._estimators.parameters import check_argument, check_coverage, integer
from soop._estimators.ranker import refuse_ranker
from soop._files.batches import read_batches
from soop._files.names import made_unique
from soop._files.writing import write_batches
from soop._formats.container import FilePath
from soop._jobs.paths import check_outputs, opened, options_for
from soop._workflow.columns import features_of, reading_schema
from soop._workflow.reasons import effects_of

_ROWS_EXPLAINED_AT_ONCE = 256


def _labels(labels: NDArray[Any]) -> pl.Series:
    return pl.Series(labels.tolist())


def _for_classes(model: Any, X: Any, probabilities: bool, interval: float | None) -> dict[str, Any]:
    names = _labels(model.classes_).cast(pl.String).to_list()
    added: dict[str, Any] = {"prediction": _labels(model.predict(X))}
    if probabilities:
        added |= {f"probability_{name}": each for name, each in zip(names, model.predict_proba(X).T, strict=True)}
    if interval is not None:
        sets = pl.DataFrame(model.predict_set(X, interval), orient="row")
        members = (pl.when(pl.nth(at)).then(pl.lit(name)) for at, name in enumerate(names))
        added["plausible"] = sets.select(pl.concat_str(members, separator=" | ", ignore_nulls=True)).to_series()
    return added


def _for_numbers(model: Any, X: Any, interval: float | None) -> dict[str, Any]:
    predictions = model.predict(X)
    if predictions.ndim == 1:
        added = {"prediction": predictions}
    else:
        added = {f"prediction_{level}": each for level, each in zip(quantile_levels(model), predictions.T, strict=True)}
    if interval is not None:
        added["lower"], added["upper"] = model.predict_interval(X, interval).T
    return added


def _for_several(model: Any, X: Any, probabilities: bool) -> dict[str, Any]:
    several, outputs = model._fitted.several, model._predict(X)
    if not several.classes:
        return {f"prediction_{name}": each for name, each in zip(several.names, outputs.T, strict=True)}
    added: dict[str, Any] = {}
    for name, classes, own in zip(several.names, several.classes, several.split(outputs), strict=True):
        added[f"prediction_{name}"] = _labels(classes[own.argmax(axis=1)])
        if probabilities:
            labels = _labels(classes).cast(pl.String)
            added |= {f"probability_{name}_{label}": each for label, each in zip(labels, own.T, strict=True)}
    return added


def _predictions(model: Any, X: Any, probabilities: bool, interval: float | None) -> pl.DataFrame:
    if model._fitted.several:
        return pl.DataFrame(_for_several(model, X, probabilities))
    if model._fitted.classes is None:
        return pl.DataFrame(_for_numbers(model, X, interval))
    return pl.DataFrame(_for_classes(model, X, probabilities, interval))


def _reasons(model: Any, X: pl.DataFrame, count: int) -> pl.DataFrame:
    effects = effects_of(model, X, None if model._fitted.classes is None else model.predict(X))
    features, rows, added = features_of(X, model), np.arange(len(X)), {}
    texts = [feature.texts() for feature in features]
    for rank, columns in enumerate(np.argsort(-np.abs(effects), axis=1, kind="stable").T[:count], 1):
        own = effects[rows, columns]
        reasons = [f"{features[at].name} = {texts[at][row]}" if own[row] else None for row, at in enumerate(columns)]
        added[f"reason_{rank}"] = pl.Series(reasons, dtype=pl.String)
        added[f"effect_{rank}"] = pl.Series(np.where(own == 0, np.nan, own), nan_to_null=True)
    return pl.DataFrame(added)


def _reasons_in_parts(model: Any, X: pl.DataFrame, count: int, progress: Any) -> Iterator[pl.DataFrame]:
    """A row has an effect for each column and class, and deep trees take long to explain."""
    for part in X.iter_slices(_ROWS_EXPLAINED_AT_ONCE):
        yield _reasons(model, part, count)
        progress.update(len(part))


def _check_request(model: Any, probabilities: bool, interval: float | None, reasons: int) -> None:
    check_argument("reasons", reasons, integer(0))
    if probabilities or interval is not None:
        refuse_ranker(model, "probabilities or intervals", "Leave --probabilities and --interval out.")
    if reasons or interval is not None:
        require_one_target(model, "--reasons" if reasons else "--interval")
    if probabilities and not is_classifier(model):
        raise ValueError("This model predicts numbers, so it has no probabilities. For a range, pass --interval 0.9.")
    if probabilities and not hasattr(model, "predict_proba"):
        raise ValueError("This model's final estimator gives no probabilities. Leave --probabilities out.")
    if interval is not None:
        check_coverage(interval)


def predict_file(
    model: Any,
    path: FilePath,
    output: FilePath,
    *,
    probabilities: bool = False,
    interval: float | None = None,
    reasons: int = 0,
    as_json: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Copy a table's file, a batch at a time, with a column `prediction` added. Returns the rows and the new columns.

    Parameters
    ----------
    model : a fitted estimator, or its file
    path, output : str or path
        "-" is standard input or output. The output's ending says its format; it appears whole or not at all.
    probabilities : bool
        Add `probability_<class>` for each class.
    interval : float, optional
        Add `lower` and `upper`, or the `plausible` classes, which hold the truth in about this share of rows.
    reasons : int
        Add this many columns' values as `reason_<n>`, and what each adds to the prediction as `effect_<n>`.
    as_json : bool
        Standard output takes JSON Lines instead of CSV.
    **options
        As for `read_table`.
    """
    model, model_files = opened(model)
    _check_request(model, probabilities, interval, reasons)
    check_outputs([] if output == "-" else [output], [path, *model_files])
    n_rows, names = 0, []
    with (
        read_batches(path, reading_schema(model), options_for(model, options)) as reader,
        write_batches(output, reader, model_files, ".jsonl" if as_json else ".csv") as write,
        tqdm(unit=" rows", delay=2, leave=False, disable=None) as progress,
    ):
        for batch in reader:
            added = _predictions(model, batch.typed, probabilities, interval)
            if reasons:
                added = added.hstack(pl.concat(_reasons_in_parts(model, batch.typed, reasons, progress)))
            write(batch, added)
            n_rows += len(added)
            progress.update(n_rows - progress.n)
            names = made_unique([*batch.cells.columns, *added.columns])[batch.cells.width :]
    for wanted, name in zip(added.columns, names, strict=True):
        if name != wanted:
            warnings.warn(f"The table already has a column {wanted!r}, so the new one is {name!r}.", stacklevel=2)
    return {"rows": n_rows, "added": names}
