"""Where a model goes wrong: confusion and curves for classes, misses and intervals for numbers, and the worst rows."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_curve, roc_curve

from soop._drawing.style import COLOURS, GREY, colour, literal
from soop._estimators.base import Floats
from soop._explain.conformal import calibrate_intervals, intervals
from soop._report.svg import Chart, new_axes
from soop._report.ticks import tick_numbers, tick_shares
from soop._workflow.evaluation import Trial, has_intervals
from soop._workflow.scores import is_within, number_text, share_text, usable_rows
from soop.inspection._scoring import sample_rows
from soop.inspection._subjects import Feature

_MOST_CLASSES, _MOST_DOTS, _MOST_CURVE_POINTS, _WORST_ROWS = 10, 400, 150, 8
_ROWS_A_BIN, _MOST_BINS = 15, 10
_COVERAGES = np.array([0.5, 0.6, 0.7, 0.8, 0.9, 0.95])
_ROWS_FOR_COVERAGES = 40  # to calibrate the highest


class Outcomes(NamedTuple):
    """The rows of a trial that are scored."""

    rows: NDArray[np.intp]
    truth: NDArray[Any]
    predictions: Floats
    weights: Floats


def outcomes_of(trial: Trial) -> Outcomes:
    rows = usable_rows(trial.predictions, trial.weights)
    weights = np.ones(len(rows)) if trial.weights is None else trial.weights[rows]
    return Outcomes(rows, trial.truth[rows], trial.predictions[rows], weights)


def _square_of_shares(xlabel: str, ylabel: str, has_diagonal: bool = True, lowest: float = 0) -> Axes:
    ax, limits = new_axes(), (lowest - 0.02, 1.02)
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=limits, ylim=limits)
    if has_diagonal:
        ax.plot([lowest, 1], [lowest, 1], "--", color=GREY, linewidth=0.8)
    tick_shares(ax.xaxis)
    tick_shares(ax.yaxis)
    ax.grid()
    return ax


class Confusion(NamedTuple):
    labels: list[str]
    counts: NDArray[np.intp]  # actual by predicted
    is_pooled: bool


def confusion(outcomes: Outcomes, classes: list[Any]) -> Confusion:
    """Of many classes, those that take part in the most mistakes; the others are pooled."""
    truth, verdicts = outcomes.truth, outcomes.predictions.argmax(axis=1)
    kept, labels = np.arange(len(classes)), [str(label) for label in classes]
    if len(classes) > _MOST_CLASSES + 1:
        mistakes = np.bincount(np.append(truth, verdicts)[np.tile(truth != verdicts, 2)], minlength=len(classes))
        kept = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_CLASSES])
        labels = [*(labels[code] for code in kept), f"({len(classes) - len(kept):,} others)"]
    place_of, size = np.full(len(classes), len(kept)), len(labels)
    place_of[kept] = np.arange(len(kept))
    counts = np.bincount(place_of[truth] * size + place_of[verdicts], minlength=size**2)
    return Confusion(labels, counts.reshape(size, size), len(kept) < len(classes))


def class_of_interest(outcomes: Outcomes) -> int:
    """Of two classes, the rarer."""
    return int(np.count_nonzero(outcomes.truth == 1) <= np.count_nonzero(outcomes.truth == 0))


def _add_curve(ax: Axes, xs: Floats, ys: Floats, number: int, label: Any, style: str = "default") -> None:
    """With points evenly spaced along its length."""
    lengths = np.hypot(np.diff(xs, prepend=xs[0]), np.diff(ys, prepend=ys[0])).cumsum()
    kept = np.unique(np.searchsorted(lengths, np.linspace(0, lengths[-1], _MOST_CURVE_POINTS)))
    name = " " + literal(label)  # one that starts with "_" would be hidden
    ax.plot(xs[kept], ys[kept], color=colour(number), label=name, drawstyle=style)


def _calibration(chances: Floats, happened: NDArray[np.bool_], weights: Floats, subject: str) -> Chart:
    """Bins are of equal width, merged upwards until each has enough rows."""
    bins = np.minimum(chances * _MOST_BINS, _MOST_BINS - 1).astype(np.intp)
    merged, number, n_rows = np.zeros(_MOST_BINS, np.intp), 0, 0
    for place, count in enumerate(np.bincount(bins, minlength=_MOST_BINS)):
        merged[place], n_rows = number, n_rows + count
        if n_rows >= _ROWS_A_BIN:
            number, n_rows = number + 1, 0
    bins = np.minimum(merged, max(number - 1, 0))[bins]
    said, seen = (np.bincount(bins, weights * each) / np.bincount(bins, weights) for each in (chances, happened))
    ax = _square_of_shares("Probability given", "How often it was so")
    ax.plot(said, seen, "o-", color=colour(0), markersize=4)
    caption = f"Rows are grouped by the probability of {subject}. Near the dashed line, it can be taken at face value."
    return Chart("Calibration", caption, ax)


def class_charts(outcomes: Outcomes, classes: list[Any], n_known: int) -> list[Chart]:
    _, truth, probabilities, weights = outcomes
    counts = np.bincount(truth, minlength=n_known)
    if np.count_nonzero(counts[:n_known]) < 2:
        return []
    if n_known == 2:
        shown = [code := class_of_interest(outcomes)]
        subject = f"“{classes[code]}”"
        calibration = _calibration(probabilities[:, code], truth == code, weights, subject)
    else:
        shown = sorted(code for code in np.argsort(-counts[:n_known], kind="stable")[: len(COLOURS)] if counts[code])
        subject = "each class" if len(shown) == n_known else f"the {len(shown)} commonest classes"
        is_right = probabilities.argmax(axis=1) == truth
        calibration = _calibration(probabilities.max(axis=1), is_right, weights, "the predicted class")
    roc = _square_of_shares("False alarms among other rows", "Cases found")
    precision = _square_of_shares("Cases found (recall)", "Alarms that are right", has_diagonal=False)
    for number, code in enumerate(shown):
        arguments = truth == code, probabilities[:, code]
        false_alarms, found, _ = roc_curve(*arguments, sample_weight=weights, drop_intermediate=False)
        _add_curve(roc, false_alarms, found, number, classes[code])
        right, found, _ = precision_recall_curve(*arguments, sample_weight=weights)
        right[-1] = right[-2]  # in place of a conventional 1, where nothing is found
        _add_curve(precision, found, right, number, classes[code], "steps-post")
    for ax in (roc, precision) if len(shown) > 1 else ():
        ax.legend()
    return [
        Chart("ROC curve", f"Finding more of {subject} costs false alarms. Top left is best; dashed is chance.", roc),
        Chart(
            "Precision and recall", f"Finding more of {subject} makes alarms less sure. Top right is best.", precision
        ),
        calibration,
    ]


def _coverage(model: Any, trial: Trial, outcomes: Outcomes) -> Chart | None:
    if not has_intervals(model) or trial.is_training_score:
        return None
    rows, truth, predictions, weights = outcomes
    if trial.is_training_data:
        # The model's intervals were sized on these very rows, so they could not fail here.
        is_sizing = np.isin(np.arange(len(rows)), sample_rows(len(rows), len(rows) // 2))
        calibration = calibrate_intervals(truth[is_sizing], predictions[is_sizing, 0], predictions[is_sizing, :0])
        truth, centres, weights = truth[~is_sizing], predictions[~is_sizing, 0], weights[~is_sizing]
        hints = np.empty((len(truth), 0))
        how = "The model’s own were sized on these rows, so here simpler ones are sized on half and tried on the rest."
    else:
        calibration, centres, how = model._fitted.calibration, predictions[:, 0], ""
        hints = model._hints(trial.part(rows)[0], calibration)
    if calibration is None or len(calibration.scores) < _ROWS_FOR_COVERAGES:
        return None
    bounds = (intervals(calibration, centres, hints, coverage) for coverage in _COVERAGES)
    covered = [np.average(is_within(truth, each), weights=weights) for each in bounds]
    ax = _square_of_shares("Coverage asked for", "Actual values inside", lowest=min(0.4, *covered))
    ax.plot(_COVERAGES, covered, "o-", color=colour(0), markersize=4)
    return Chart("Interval coverage", f"Near the dashed line, intervals keep their promise. {how}", ax)


def number_charts(model: Any, trial: Trial, outcomes: Outcomes) -> list[Chart]:
    truth, predictions = outcomes.truth, outcomes.predictions[:, 0]
    misses, dots = truth - predictions, sample_rows(len(truth), _MOST_DOTS)
    which = "Each dot is a row" + f", of {len(dots)} picked at random" * (len(dots) < len(truth))
    against, residuals, sizes = new_axes(), new_axes(), new_axes()
    for ax, heights, label in (against, truth, "Actual"), (residuals, misses, "Actual minus predicted"):
        ax.plot(predictions[dots], heights[dots], "o", color=colour(0), alpha=0.4, markersize=3, markeredgewidth=0)
        ax.set(xlabel="Predicted", ylabel=label)
        ax.grid()
    ends = [predictions[dots].min(), predictions[dots].max()]
    against.plot(ends, ends, "--", color=GREY, linewidth=0.8)
    residuals.axhline(0, linestyle="--", color=GREY, linewidth=0.8)
    reach = np.quantile(np.abs(misses), 0.99, method="higher") or 1.0
    counts, edges = np.histogram(np.clip(misses, -reach, reach), 21, (-reach, reach))
    sizes.stairs(counts, edges, fill=True, color=colour(0), alpha=0.75)
    sizes.set(xlabel="Actual minus predicted", ylabel="Rows")
    for ax in against, residuals, sizes:
        tick_numbers(ax.xaxis)
        tick_numbers(ax.yaxis)
    half, most = map(number_text, np.quantile(np.abs(misses), [0.5, 0.9]))
    tails = "The end bars include the few beyond them."
    charts = [
        Chart("Actual against predicted", f"{which}. On the dashed line, the prediction was exact.", against),
        Chart("Residuals", "The same rows. An even band is good; a funnel means that some are harder.", residuals),
        Chart("Size of the misses", f"Half are within {half}, and nine in ten within {most}. {tails}", sizes),
        _coverage(model, trial, outcomes),
    ]
    return [chart for chart in charts if chart]


class WorstRow(NamedTuple):
    number: int  # from 1
    actual: str
    predicted: str
    detail: str
    cells: list[tuple[str, str]]


def worst_rows(trial: Trial, outcomes: Outcomes, features: list[Feature]) -> list[WorstRow]:
    rows, truth, predictions, _ = outcomes
    if (classes := trial.classes) is None:
        badness = np.abs(truth - predictions[:, 0])
    else:
        leads = predictions.max(axis=1) - predictions[np.arange(len(rows)), truth]
        badness = np.where(predictions.argmax(axis=1) == truth, 0, 1 + leads)  # a wrong verdict may lead by 0
    found = []
    for place in np.argsort(-badness, kind="stable")[: min(_WORST_ROWS, np.count_nonzero(badness))]:
        actual, predicted, row = truth[place], predictions[place], rows[place]
        if classes is None:
            texts = number_text(actual), number_text(predicted[0]), f"off by {number_text(badness[place])}"
        else:
            texts = str(classes[actual]), str(classes[predicted.argmax()]), f"{share_text(predicted.max())} sure"
        cells = [(feature.name, feature.at([row]).texts()[0]) for feature in features]
        found.append(WorstRow(int(trial.positions[row]) + 1, *texts, cells))
    return found
