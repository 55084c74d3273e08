"""Error against the size of an ensemble."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from soop._data.passing import indexable, outline
from soop._drawing.style import GREY, chart, colour, literal, prepare_axes
from soop._estimators.base import require_one_target
from soop._estimators.boosting import GradientBoosting
from soop._estimators.ranker import GradientBoostingRanker
from soop.inspection._scoring import read_scored_truth
from soop.plot._stages import GROWING, classes_of, error_of, stage_name, staged_verdicts


@chart
def oob_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """The out-of-bag error against the number of trees, for one forest or bagging, or a dict of them by name."""
    models = model if isinstance(model, Mapping) else {None: model}
    for each in models.values():
        check_is_fitted(each)
        if not hasattr(each, "oob_curve_"):
            raise ValueError(
                f"This {type(each).__name__} has no out-of-bag curve. Fit a forest or bagging with bootstrap=True and "
                "oob_score=True, or use learning_curve(model, X, y) on other rows."
            )
    if len({is_classifier(each) for each in models.values()}) != 1:
        raise ValueError("The dict must hold either classifiers or regressors, and at least one.")
    ax = prepare_axes(ax)
    for name, each in models.items():
        _add_curve(ax, each.oob_curve_, name)
    return _finish(ax, each, "Out-of-bag " + _name_error(ax, each))


@chart
def learning_curve(
    model: Any, X: Any = None, y: Any = None, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """The error on X and y after each member or round of a forest, bagging, AdaBoost or gradient boosting.

    To compare rows or models, call it again with the same `ax` and another `label`. Without X and y, it draws the
    curves that gradient boosting recorded in fit, and marks the round that was kept.
    """
    if not isinstance(model, GROWING):
        raise TypeError(f"learning_curve takes soop's forests, bagging and boosting, not {type(model).__name__}.")
    check_is_fitted(model)
    require_one_target(model, "learning_curve")
    if X is None and y is None and getattr(model, "curves_", None):
        return _recorded_curves(model, label, prepare_axes(ax))
    if X is None or y is None:
        raise ValueError(f"learning_curve needs both X and y to measure the error of this {type(model).__name__} on.")
    truth = read_scored_truth(y, classes_of(model), outline(indexable(X)).n_rows)
    errors = [error_of(model, truth, predicted) for predicted in staged_verdicts(model, X)]
    ax = prepare_axes(ax)
    _add_curve(ax, errors, label)
    return _finish(ax, model, _name_error(ax, model).capitalize())


def _recorded_curves(model: GradientBoosting, label: str | None, ax: Axes) -> Axes:
    scoring = f"NDCG@{model.ndcg_at}" if isinstance(model, GradientBoostingRanker) else model.scoring
    is_loss = scoring is None or scoring == "loss"
    for rows, curve in model.curves_.items():
        _add_curve(ax, -curve if is_loss else curve, rows if label is None else f"{label}, {rows}")
    if "validation" in model.curves_ or len(curve) > model.n_estimators_:
        ax.axvline(model.n_estimators_, color=GREY, linestyle=":", label=f"kept: round {model.n_estimators_:,}")
    if is_loss:
        return _finish(ax, model, "Change in loss" if callable(model.loss) else f"Loss ({model.loss})")
    return _finish(ax, model, literal(scoring) if isinstance(scoring, str) else "Score")


def _add_curve(ax: Axes, values: Any, name: object) -> None:
    n_curves = sum(line.get_linestyle() == "-" for line in ax.lines)
    # matplotlib hides labels that start with an underscore.
    label = None if name is None else " " * str(name).startswith("_") + literal(name)
    sizes = np.arange(1, len(values) + 1)
    ax.plot(sizes, values, "o-" if len(values) <= 20 else "-", color=colour(n_curves), markersize=3, label=label)


def _name_error(ax: Axes, model: Any) -> str:
    if not is_classifier(model):
        return "mean squared error"
    ax.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return "error rate"


def _finish(ax: Axes, model: Any, measure: str) -> Axes:
    ax.set(xlabel=stage_name(model).capitalize() + "s", ylabel=measure)
    if ax.get_xscale() == "linear":
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.grid(axis="y", alpha=0.3)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False)
    return ax
