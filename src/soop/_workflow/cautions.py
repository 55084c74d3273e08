"""What to beware of in a table or a score, in plain sentences."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from soop._workflow.problem import Problem
from soop._workflow.scores import Scores, counted, listed
from soop.inspection._subjects import Feature

_FEW_ROWS, _FEW_IN_A_CLASS, _FEWEST_TO_JUDGE = 100, 10, 20
_ROWS_SAMPLED = 4000
_MOST_LEFT_UNEXPLAINED = 0.02  # of the baseline's error, by a column that gives the target away
_LEAST_REPEATED, _TIMES_CHANCE = 0.02, 10  # the share of rows that repeat another, and beside what chance gives
_NAMED_AS_ID = re.compile(r"(?i:(^|[\W_])(id|key|index|no))$|[a-z]I[dD]$")


def _is_identifier(feature: Feature) -> bool:
    values = feature.numbers[~np.isnan(feature.numbers)]
    if len(values) < max(_FEWEST_TO_JUDGE, len(feature.numbers) / 2):
        return False
    if feature.kind == "category":
        return len(feature.levels) >= 0.95 * len(values)
    if feature.kind != "number" or (values != np.round(values)).any() or len(np.unique(values)) < len(values):
        return False
    # Measurements so close together would repeat. A counter does not, even when shuffled and split.
    return bool(values.max() < values.min() + 2 * len(values) or _NAMED_AS_ID.search(feature.name))


def _sample(truth: NDArray[Any], has_classes: bool) -> NDArray[np.intp]:
    """Rows at random; a rare class keeps all its own."""
    rows = np.random.default_rng(0).permutation(len(truth))
    if not has_classes:
        return rows[:_ROWS_SAMPLED]
    rows = rows[np.argsort(truth[rows], kind="stable")]
    place_in_class = np.arange(len(rows)) - np.searchsorted(truth[rows], truth[rows])
    return rows[place_in_class < max(_ROWS_SAMPLED // len(np.unique(truth)), 4)]


def _guess(known: NDArray[Any], targets: NDArray[Any], asked: NDArray[Any], has_classes: bool) -> NDArray[Any]:
    """For each asked value, the usual target of the nearest known one."""
    values, groups = np.unique(known, return_inverse=True)
    if has_classes:
        pairs, counts = np.unique(groups * (targets.max() + 1) + targets, return_counts=True)
        usual, (group, target) = np.zeros(len(values)), np.divmod(pairs[counts.argsort()], targets.max() + 1)
        usual[group] = target  # the last to be written is the commonest
    else:
        usual = np.bincount(groups, targets) / np.bincount(groups)
    return usual[np.searchsorted(values[:-1] / 2 + values[1:] / 2, asked)]


def _gives_away(values: NDArray[Any], targets: NDArray[Any], has_classes: bool) -> bool:
    """Each half of the rows guesses the other's targets from this column alone."""
    values = np.nan_to_num(values, nan=-np.finfo(float).max)
    guesses = np.empty(len(targets))
    for half in (0, 1):
        guesses[half::2] = _guess(values[1 - half :: 2], targets[1 - half :: 2], values[half::2], has_classes)
    if has_classes:
        baseline = len(targets) - np.bincount(targets).max()
        return bool(baseline >= _FEW_IN_A_CLASS and np.sum(guesses != targets) <= _MOST_LEFT_UNEXPLAINED * baseline)
    return bool(np.mean(np.square(guesses - targets)) < _MOST_LEFT_UNEXPLAINED * targets.var())


def _leaks(features: list[Feature], truth: NDArray[Any], has_classes: bool) -> list[Feature]:
    if len(truth) < _FEWEST_TO_JUDGE:
        return []
    rows = _sample(truth, has_classes)
    # Ranks, so that a few huge targets neither hide a leak nor pass for one.
    targets = truth[rows].astype(np.int64) if has_classes else np.searchsorted(np.sort(truth[rows]), truth[rows])
    return [feature for feature in features if _gives_away(feature.numbers[rows], targets, has_classes)]


def _names(features: list[Feature]) -> str:
    return listed(repr(feature.name) for feature in features)


def table_cautions(features: list[Feature], truth: NDArray[Any], classes: Any = None) -> list[str]:
    """`truth` is numbers, or positions among `classes`."""
    found = []
    if leaks := _leaks(features, truth, classes is not None):
        found.append(
            f"{_names(leaks)} {'each ' * (len(leaks) > 1)}alone predicts the target almost perfectly. If that is not "
            "known until the target is, it gives the answer away and the scores are too good: drop it and fit again."
        )
    if identifiers := [feature for feature in features if _is_identifier(feature)]:
        found.append(
            f"{_names(identifiers)} {'each ' * (len(identifiers) > 1)}looks like an identifier, with a different value "
            "in nearly every row. What a model learns from that rarely holds for new rows: drop it and fit again."
        )
    if len(truth) < _FEW_ROWS:
        found.append(f"With only {counted(len(truth), 'row')}, every figure is rough. More rows would steady them.")
    if classes is not None:
        labels = classes.tolist() if isinstance(classes, np.ndarray) else classes
        counts = zip(labels, np.bincount(truth).tolist(), strict=False)
        if rare := [f"{label!r} ({counted(count, 'row')})" for label, count in counts if 0 < count < _FEW_IN_A_CLASS]:
            found.append(f"There are too few rows to learn or to judge {listed(rare)} reliably.")
    return found


def _count_repeats(columns: Iterable[NDArray[Any]]) -> int:
    hashes = pl.DataFrame([pl.Series(str(place), column) for place, column in enumerate(columns)]).hash_rows()
    return len(hashes) - hashes.n_unique()


def fit_cautions(features: list[Feature], problem: Problem) -> list[str]:
    """Those of the table, and of how it is fitted and checked."""
    found = table_cautions(features, problem.targets, problem.classes)
    columns = [problem.targets, *(feature.numbers for feature in features)]
    n_repeats = _count_repeats(columns) if problem.groups is None else 0
    # Few columns of few values repeat by chance, and then they do so when shuffled too.
    shuffled = map(np.random.default_rng(0).permutation, columns)
    is_many = n_repeats > max(_LEAST_REPEATED * len(problem.targets), 2)
    if is_many and n_repeats > _TIMES_CHANCE * _count_repeats(shuffled):
        found.append(
            f"{n_repeats:,} rows repeat another in every column that is used. If they are copies, a held-out row may "
            "have a twin that was trained on, and the scores are too good: remove the copies and fit again."
        )
    if problem.classes is not None and "whole numbers" in problem.facts["why"]:
        found.append(
            "The target's whole numbers are taken as classes, so a near miss is as wrong as any other. If they are "
            "amounts, such as counts or ratings, pass --task regression."
        )
    return found


def score_cautions(scores: Scores) -> list[str]:
    headline = scores.headline
    assert headline.baseline is not None
    gain = (headline.value - headline.baseline) * (1 if headline.name == "accuracy" else -1)
    if gain > 2 * scores.standard_error:
        return []
    # Where one class is rare, a useful model may still be right no more often than the baseline.
    if any(metric.name == "auc" and metric.value > 0.65 for metric in scores.metrics):
        return [
            f"The model is not clearly right more often than the baseline, which is {scores.baseline}. It does tell "
            "likelier rows from less likely ones, so use its probabilities instead of its verdicts."
        ]
    return [
        f"The model is not clearly better than the baseline, which is {scores.baseline}. These columns may say little "
        "about the target, or there may be too few rows to tell."
    ]
