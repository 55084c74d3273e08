"""How good some predictions are, beside a trivial baseline, and on which rows."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._fit.training_set import unit_for

Floats = NDArray[np.float64]

COVERAGE = 0.9
_SHARES = ("accuracy", "balanced_accuracy", "coverage")
_TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "log_loss": "Log loss",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "coverage": f"{COVERAGE:.0%} interval coverage",
}


def number_text(value: float) -> str:
    """Four digits or so, with an exponent only where they would be lost among zeros."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def share_text(share: float) -> str:
    """A percentage that is rounded neither to all nor to none."""
    return f"{share:.1%}" if share in (0, 1) or 0.001 <= share <= 0.999 else f"{min(max(share, 1e-5), 1 - 1e-5):.3%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: Iterable[Any], most: int = 5) -> str:
    """As in "a, b and 3 more"."""
    texts = [str(item) for item in items]
    *first, last = texts if len(texts) <= most else [*texts[: most - 1], f"{len(texts) - most + 1:,} more"]
    return f"{', '.join(first)} and {last}" if first else last


class Metric(NamedTuple):
    name: str
    value: float
    baseline: float | None

    @property
    def title(self) -> str:
        return _TITLES[self.name]

    def text(self, value: float | None) -> str:
        """A value in this metric's usual form."""
        if value is None:
            return ""
        if self.name in _SHARES:
            return share_text(value)
        return number_text(value) if self.name in ("rmse", "mae") else f"{round(value, 3) + 0.0:.3f}"


@dataclass(frozen=True, repr=False)
class Scores:
    """A model's metrics on some rows. `scores["accuracy"]` is one value; the first metric is the headline."""

    metrics: tuple[Metric, ...]
    standard_error: float  # of the headline
    n_rows: int
    source: str  # which rows, as in "out-of-bag rows"
    baseline: str  # what the baseline does, as in "always the mean, 12.5"
    is_training_score: bool = False
    notes: tuple[str, ...] = ()
    is_weighted: bool = False
    n_groups: int | None = None  # which the standard error allows for

    @property
    def headline(self) -> Metric:
        return self.metrics[0]

    @property
    def error_text(self) -> str:
        """The standard error, to no more digits than it deserves."""
        return self.headline.text(float(f"{self.standard_error:.2g}"))

    @property
    def error_meaning(self) -> str:
        return "± is one standard error" + (
            f", for rows that come in {self.n_groups:,} groups" if self.n_groups else ""
        )

    def __getitem__(self, name: str) -> float:
        return {metric.name: metric.value for metric in self.metrics}[name]

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for `json.dumps`."""
        metrics = {each.name: {"value": each.value, "baseline": each.baseline} for each in self.metrics}
        return asdict(self) | {"headline": self.headline.name, "metrics": metrics, "notes": list(self.notes)}

    def __repr__(self) -> str:
        lines = [("", "model", "baseline")]
        lines += [(each.title, each.text(each.value), each.text(each.baseline)) for each in self.metrics]
        title, value, baseline = lines[1]
        lines[1] = title, f"{value} ± {self.error_text}", baseline
        widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
        table = [f"  {a:<{widths[0]}}  {b:<{widths[1]}}  {c}".rstrip() for a, b, c in lines]
        heading = f"{'Training scores' if self.is_training_score else 'Scores'} on {self.n_rows:,} {self.source}."
        legend = f"The baseline is {self.baseline}. {self.error_meaning}.{' Rows count by weight.' * self.is_weighted}"
        return "\n".join([heading, *table, legend, *self.notes])


def usable_rows(predictions: Floats, weights: Floats | None) -> NDArray[np.intp]:
    """The rows that have a prediction and some weight."""
    is_usable = ~np.isnan(predictions.reshape(len(predictions), -1)).any(axis=1)
    return np.flatnonzero(is_usable if weights is None else is_usable & (weights > 0))


def _log_losses(codes: NDArray[Any], probabilities: Floats) -> Floats:
    return -np.log(np.clip(probabilities[np.arange(len(codes)), codes], np.finfo(float).eps, 1))


def _standard_error(values: Floats, shares: Floats, groups: NDArray[Any] | None) -> float:
    """Of the mean of `values`, weighted by `shares` that sum to 1. The rows of a group may all err the same way."""
    pulls = shares * (values - np.average(values, weights=shares))
    if groups is None:
        return float(np.sqrt(pulls @ pulls))
    sums = np.bincount(groups, pulls)
    return float(np.sqrt(sums @ sums * len(sums) / (len(sums) - 1)))


def _auc(is_positive: NDArray[np.bool_], scores: Floats, shares: Floats) -> float:
    """The chance that a positive row outscores a negative one; a tie counts half."""
    ranks = np.unique(scores, return_inverse=True)[1]
    positive, negative = np.bincount(ranks, shares * is_positive), np.bincount(ranks, shares * ~is_positive)
    return float(positive @ (negative.cumsum() - negative / 2) / (positive.sum() * negative.sum()))


def _class_metrics(
    codes: NDArray[Any], probabilities: Floats, shares: Floats, groups: NDArray[Any] | None, classes: list[Any]
) -> tuple[list[Metric], float, str]:
    is_right = (probabilities.argmax(axis=1) == codes).astype(np.float64)
    totals = np.bincount(codes, shares)
    present = np.flatnonzero(totals)
    recalls = np.bincount(codes, shares * is_right)[present] / totals[present]
    metrics = [
        Metric("accuracy", float(np.average(is_right, weights=shares)), float(totals.max() / totals.sum())),
        Metric("balanced_accuracy", float(recalls.mean()), 1 / len(present)),
    ]
    if len(present) > 1:
        areas = [_auc(codes == code, probabilities[:, code], shares) for code in present]
        metrics.append(Metric("auc", float(np.mean(areas)), 0.5))
    entropy = float(-totals[present] @ np.log(totals[present]))
    metrics.append(Metric("log_loss", float(shares @ _log_losses(codes, probabilities)), entropy))
    error = _standard_error(is_right, shares, groups)
    return metrics, error, f"always the most common class, {classes[totals.argmax()]!r}"


def _number_metrics(
    targets: Floats, predictions: Floats, shares: Floats, groups: NDArray[Any] | None
) -> tuple[list[Metric], float, str]:
    unit, mean = unit_for(np.append(targets, predictions)), float(shares @ targets)
    misses, deviations = (targets - predictions) / unit, (targets - mean) / unit
    left, total = float(shares @ misses**2), float(shares @ deviations**2)
    metrics = [
        Metric("rmse", left**0.5 * unit, total**0.5 * unit),
        Metric("mae", float(shares @ np.abs(misses)) * unit, float(shares @ np.abs(deviations)) * unit),
    ]
    if np.ptp(targets) and total:
        metrics.append(Metric("r2", 1 - left / total, 0.0))
    error = _standard_error(misses**2, shares, groups) / (2 * left**0.5) * unit if left else 0.0  # by the delta method
    return metrics, error, f"always the mean, {number_text(mean)}"


def score(
    truth: NDArray[Any],
    predictions: Floats,
    source: str,
    *,
    classes: Iterable[Any] | None = None,
    weights: Floats | None = None,
    groups: NDArray[Any] | None = None,
    intervals: Floats | None = None,
    is_training_score: bool = False,
    notes: Iterable[str] = (),
) -> Scores:
    """Score numbers against numbers, or probabilities of `classes` against positions among them.

    Rows whose prediction is NaN are skipped. `source` follows a count, as in "344 out-of-bag rows". `intervals` are
    bounds that aim at `COVERAGE`. With more than two classes, AUC is the mean of each class's against the rest.
    """
    rows = usable_rows(predictions, weights)
    if not len(rows):
        raise ValueError("No row has both a prediction and a positive weight, so there is nothing to score.")
    shares = np.ones(len(rows)) if weights is None else weights[rows] / weights[rows].max()
    truth, predictions, shares = truth[rows], predictions[rows], shares / shares.sum()
    if groups is not None:  # a lone group cannot tell how groups differ
        groups = np.unique(groups[rows], return_inverse=True)[1] if np.ptp(groups[rows]) else None
    if classes is None:
        means = predictions.reshape(len(rows), -1).mean(axis=1)
        metrics, error, baseline = _number_metrics(truth, means, shares, groups)
    else:
        labels = classes.tolist() if isinstance(classes, np.ndarray) else list(classes)
        metrics, error, baseline = _class_metrics(truth, predictions, shares, groups, labels)
    if intervals is not None:
        metrics.append(Metric("coverage", float(np.average(is_within(truth, intervals[rows]), weights=shares)), None))
    n_groups = None if groups is None else int(groups.max()) + 1
    return Scores(
        tuple(metrics),
        error,
        len(rows),
        source,
        baseline,
        is_training_score,
        tuple(notes),
        weights is not None,
        n_groups,
    )


def is_within(targets: Floats, intervals: Floats) -> NDArray[np.bool_]:
    return (intervals[:, 0] <= targets) & (targets <= intervals[:, 1])
