"""Fitting some models, and keeping the one, or the blend, that does best on rows that it did not train on."""

import logging
import warnings
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator

from soop._data.passing import take
from soop._estimators.base import Floats
from soop._estimators.voting import VotingClassifier, VotingRegressor
from soop._explain.conformal import calibrate_sets
from soop._fit.training_set import pick, unit_for
from soop._workflow.cautions import fit_cautions, score_cautions
from soop._workflow.columns import features_of, summarise
from soop._workflow.description import Candidate
from soop._workflow.evaluation import held_out_predictions, held_out_source
from soop._workflow.families import USUAL, new_models
from soop._workflow.folds import N_FOLDS, deal, enough_folds, fit_copy_on, other_rows, predict_rows
from soop._workflow.problem import Problem
from soop._workflow.scores import Scores, score, usable_rows

_ENOUGH_ROWS = 10_000  # to judge by; a long table gets them from fewer folds
_FEWEST_HELD_OUT = 1000  # of a model that holds out only a part, or else it is cross-validated
_FOREST_SAYS = (0.25, 0.5, 0.75)
_LEAST_GAIN = 0.005  # the share of the squared error that a blend must take off to be worth two models
_SHARED_SOURCE = "rows, each predicted only by trees that did not train on it (out of bag, or held out)"

log = logging.getLogger("soop")


class Entry(NamedTuple):
    name: str
    model: Any
    predictions: Floats  # of rows that were not trained on, of shape (rows, classes or 1); NaN in the others
    source: str
    spreads: Floats | None = None  # of the copies' members, if it was cross-validated


def _enter(name: str, unfitted: Any, problem: Problem, seed: int) -> Entry:
    n_rows = len(problem.targets)
    log.info(f"Fitting the {name} model on {n_rows:,} rows.")
    model = fit_copy_on(unfitted, problem, np.arange(n_rows))
    own = held_out_predictions(model, problem.X, problem.y)
    if own is not None and len(usable_rows(own, None)) >= min(0.75 * n_rows, _FEWEST_HELD_OUT):
        return Entry(name, model, own, held_out_source(model))
    folds = deal(problem, N_FOLDS, seed)
    used = enough_folds(folds, _ENOUGH_ROWS)
    predictions = np.full((n_rows, 1 if problem.classes is None else len(problem.classes)), np.nan)
    spreads = np.full((n_rows, int(problem.classes is None and model._has_spread)), np.nan)
    for number, rows in enumerate(used, 1):
        log.info(f"Checking the {name} model on fold {number} of {len(used)}.")
        copy = fit_copy_on(unfitted, problem, other_rows(problem, rows))
        predictions[rows] = predict_rows(copy, problem, rows)
        if spreads.size:
            spreads[rows] = copy._spreads(take(problem.X, rows))
    source = f"held-out rows, each predicted by a copy of the model that was fitted without its fold (of {len(folds)})"
    return Entry(name, model, predictions, source, spreads)


def _error(problem: Problem, predictions: Floats) -> float:
    """The RMSE, or the root of the Brier score. Unlike accuracy it is proper, and unlike log loss always finite."""
    rows = usable_rows(predictions, None)
    if problem.classes is None:
        unit = unit_for(problem.targets)
        misses = (predictions[rows] - problem.targets[rows, None]) / unit
    else:
        unit, misses = 1.0, predictions[rows] - (problem.targets[rows, None] == np.arange(len(problem.classes)))
    return float(np.sqrt(np.average(np.square(misses).sum(axis=1), weights=pick(problem.weights, rows))) * unit)


def _on_shared_rows(entries: list[Entry]) -> list[Entry]:
    is_missing = np.isnan(sum(entry.predictions[:, :1] for entry in entries))
    return [entry._replace(predictions=np.where(is_missing, np.nan, entry.predictions)) for entry in entries]


def _blend(problem: Problem, first: Entry, second: Entry) -> Entry:
    mixes = {say: say * first.predictions + (1 - say) * second.predictions for say in _FOREST_SAYS}
    say = min(mixes, key=lambda say: _error(problem, mixes[say]))
    members = [(entry.name, FrozenEstimator(entry.model)) for entry in (first, second)]
    vote = (
        VotingRegressor(members, weights=[say, 1 - say])
        if problem.classes is None
        else VotingClassifier(members, voting="soft", weights=[say, 1 - say])
    )
    return Entry("blend", vote.fit(problem.X, problem.y), mixes[say], _SHARED_SOURCE)


def _calibrate(entry: Entry, problem: Problem) -> None:
    model, targets, predictions = entry.model, problem.targets, entry.predictions
    if problem.classes is None:
        spreads = model._spreads(problem.X) if entry.spreads is None else entry.spreads
        found = model._calibration_on(model._fitted, problem.X, targets, predictions[:, 0], spreads, problem.groups)
    else:
        found = calibrate_sets(targets, predictions)
    model._adopt(model._fitted._replace(calibration=found))


def _score(entry: Entry, problem: Problem) -> Scores:
    rows: dict[str, Any] = {"classes": problem.classes, "weights": problem.weights, "groups": problem.groups}
    return score(problem.targets, entry.predictions, entry.source, **rows)


def _notes(problem: Problem, kept: Entry, entries: list[Entry], errors: list[float]) -> dict[str, Any]:
    scores, features = _score(kept, problem), features_of(problem.X, kept.model)
    power = 1 if problem.classes is None else 2
    candidates = [
        tuple(Candidate(entry.name, _score(entry, problem).headline.value, error**power, entry is kept))
        for entry, error in zip(entries, errors, strict=True)
    ]
    return problem.facts | {
        "columns": [tuple(summarise(feature)) for feature in features],
        "cautions": fit_cautions(features, problem) + score_cautions(scores),
        "candidates": candidates,
        "scores": asdict(scores),
    }


def choose(
    problem: Problem, family: str | None, parameters: Mapping[str, Any], seed: int
) -> tuple[Entry, dict[str, Any]]:
    """The best entry, whose model is calibrated, and what its notes should say."""
    unfitted = new_models(USUAL if family is None else [family], problem.classes is not None, parameters, seed)
    if family is None and unfitted["boosting"].loss == "quantile":
        raise ValueError("A forest predicts means, so it cannot be weighed against quantiles. Pass --model boosting.")
    entries = _on_shared_rows([_enter(name, model, problem, seed) for name, model in unfitted.items()])
    if family is None:
        entries.append(_blend(problem, *entries))
    errors = [_error(problem, entry.predictions) for entry in entries]
    handicaps = [(1 - _LEAST_GAIN) ** -0.5 if entry.name == "blend" else 1 for entry in entries]
    kept = entries[int(np.argmin(np.multiply(errors, handicaps)))]
    if family is None and kept.name != "blend":
        for name in parameters:
            if name.removeprefix(f"{kept.name}__") not in kept.model._parameters:
                message = f"{name} has no effect on the {kept.name} model, which did best. To choose one, pass --model."
                warnings.warn(message, stacklevel=3)
    if kept.model._fitted.calibration is None or kept.spreads is not None:
        _calibrate(kept, problem)
    return kept, _notes(problem, kept, entries, errors)
