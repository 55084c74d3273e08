"""Prediction intervals and sets, calibrated on rows that the model did not train on.

Each such row gets a score for how badly it was predicted. A new row's score is as likely to take any rank among
them as any other, so an order statistic bounds it with a known chance.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.schema import Schema
from soop._model.model import Model
from soop._runtime.random import Stream, uniforms

Floats = NDArray[np.float64]

MOST_ROWS = 10_000
_SMALLEST_SHARE = 0.02  # of the typical miss or hint; keeps zeros out of logarithms
_ROWS_A_KNOT, _MOST_KNOTS = 150, 8


class Scale(NamedTuple):
    """The expected size of a miss: a curve in the prediction, times powers of hints such as the trees' spread."""

    knots: Floats
    heights: Floats  # logarithms
    typical_hints: Floats
    powers: Floats

    def at(self, predictions: Floats, hints: Floats) -> Floats:
        """`hints` has a column for each of `powers`."""
        of_hints = (self.powers * _log(hints, self.typical_hints)).sum(axis=1)
        return np.exp(np.interp(predictions, self.knots, self.heights) + of_hints)


class Calibration(NamedTuple):
    scores: Floats  # in rising order
    scale: Scale | None = None  # in regression, like the rest
    is_never_negative: bool = False
    noise: Model | None = None  # gives the last hint, after the members' spread
    noise_schema: Schema | None = None  # unless it is that of the model's own trees
    levels: Floats | None = None  # in rising order: where the targets lay among a forest's draws


def _typical(sizes: Floats) -> float:
    return float(np.sum(sizes / len(sizes))) or 1.0


def _log(sizes: Floats, typical: float | Floats) -> Floats:
    return np.log(sizes / typical + _SMALLEST_SHARE)


def _fit_scale(predictions: Floats, hints: Floats, sizes: Floats) -> Scale:
    """A gamma regression with a log link, whose steps are capped so that outliers do not sway it."""
    ranks = np.linspace(0.02, 0.98, min(len(sizes) // _ROWS_A_KNOT + 1, _MOST_KNOTS)) * len(sizes)
    knots, typical = np.unique(np.sort(predictions)[ranks.astype(int)]), _typical(sizes)
    typical_hints = np.array([_typical(hint) for hint in hints.T])
    tents = (np.interp(predictions, knots, heights) for heights in np.eye(len(knots)))
    terms = np.array([*tents, *_log(hints, typical_hints).T])
    # einsum, unlike BLAS, gives the same bits on any number of threads.
    inverse = np.linalg.inv(np.einsum("in,jn->ij", terms, terms) + np.eye(len(terms)))
    logs, found = _log(sizes, typical), np.zeros(len(terms))
    for _ in range(10):
        excess = np.expm1(np.minimum(logs - np.einsum("in,i->n", terms, found), 2))
        found += inverse @ (np.einsum("in,n->i", terms, excess) - found)
    return Scale(knots, found[: len(knots)] + math.log(typical), typical_hints, found[len(knots) :])


def _temper(scale: Scale, predictions: Floats, hints: Floats, sizes: Floats) -> Scale:
    """A few very wide intervals can cost more than the narrow ones save. Then the scale is made to vary less."""
    full, constant_width = scale.at(predictions, hints) / _typical(sizes), np.quantile(sizes, 0.9)
    for power in (1.0, 0.8, 0.65):
        if np.quantile(sizes / full**power, 0.9) * np.mean(full**power) <= 0.9 * constant_width:
            break
    return scale._replace(
        heights=power * scale.heights + (1 - power) * math.log(_typical(sizes)), powers=power * scale.powers
    )


def sample_places(is_usable: NDArray[np.bool_], most: int = MOST_ROWS) -> NDArray[np.intp]:
    """About `most` of the usable places at random, or all."""
    places = np.flatnonzero(is_usable)
    return places if len(places) <= most else places[uniforms(0, Stream.CALIBRATION, len(places)) < most / len(places)]


def calibrate_intervals(targets: Floats, predictions: Floats, hints: Floats) -> Calibration | None:
    """Rows with a NaN are left out; None if that is all."""
    places = sample_places(np.isfinite(predictions + hints.sum(axis=1)))
    if not len(places):
        return None
    predictions, hints, misses = predictions[places], hints[places], targets[places] - predictions[places]
    scale = _temper(_fit_scale(predictions, hints, np.abs(misses)), predictions, hints, np.abs(misses))
    return Calibration(np.sort(misses / scale.at(predictions, hints)), scale, bool(targets.min() >= 0))


def _doubts(probabilities: Floats) -> Floats:
    """The predicted class is always in the set, so it is beyond doubt."""
    doubts = 1 - probabilities
    doubts[np.arange(len(doubts)), probabilities.argmax(axis=1)] = -1
    return doubts


def calibrate_sets(codes: NDArray[Any], probabilities: Floats) -> Calibration | None:
    """Rows with a NaN are left out; None if that is all."""
    places = sample_places(~np.isnan(probabilities[:, 0]))
    scores = _doubts(probabilities[places])[np.arange(len(places)), codes[places]]
    return Calibration(np.sort(scores)) if len(places) else None


def _rank(share: float, n_scores: int) -> int:
    return math.ceil(share * (n_scores + 1) - 1e-9)


def intervals(calibration: Calibration, predictions: Floats, hints: Floats, coverage: float) -> Floats:
    """Each side misses equally often."""
    scores, rank = calibration.scores, _rank((1 + coverage) / 2, len(calibration.scores))
    if rank > len(scores):
        raise ValueError(
            f"coverage={coverage} needs {math.ceil(2 / (1 - coverage) - 1 - 1e-6):,} rows to calibrate on, but this "
            f"model has {len(scores):,} and takes about {MOST_ROWS:,} at most. Lower coverage, or give it more rows."
        )
    assert calibration.scale is not None
    bounds = predictions[:, None] + calibration.scale.at(predictions, hints)[:, None] * scores[[-rank, rank - 1]]
    return np.maximum(bounds, 0) if calibration.is_never_negative else bounds


def sets(calibration: Calibration, probabilities: Floats, coverage: float) -> NDArray[np.bool_]:
    """With too few scores to rule out any class, all are in."""
    return (
        _doubts(probabilities) <= np.append(calibration.scores, 1)[max(_rank(coverage, len(calibration.scores)), 1) - 1]
    )
