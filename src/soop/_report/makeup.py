"""What a model is made of: its parts and settings, its error as it grew, and how its members differ."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop import plot
from soop._estimators.base import Estimator
from soop._estimators.panel import Panel
from soop._report.svg import Chart, new_axes
from soop._report.ticks import tick_numbers
from soop._workflow.description import chosen_settings, parts_of
from soop._workflow.evaluation import GIVEN_ROWS, Trial
from soop._workflow.scores import counted, listed
from soop.inspection import Diversity, diversity
from soop.inspection._scoring import sample_rows
from soop.plot._stages import GROWING

_ROWS_FOR_GROWTH, _ROWS_FOR_DIVERSITY = 1000, 2000
_KINDS = {"Voting": "vote", "Stacking": "stack", "AdaBoost": "AdaBoost"}
_IDLE_SETTINGS = ("estimators", "n_jobs", "verbose")


def known_rows(model: Any, trial: Trial) -> NDArray[np.intp]:
    """Those with some weight, and a label that the model has seen."""
    is_known = np.ones(len(trial.truth), bool) if trial.classes is None else trial.truth < len(model.classes_)
    return np.flatnonzero(is_known if trial.weights is None else is_known & (trial.weights > 0))


def rows_phrase(trial: Trial) -> str:
    """For figures from the whole model, which has no held-out predictions to offer them."""
    return "rows that the model trained on" if trial.is_training_data else GIVEN_ROWS.partition(";")[0]


def describe(model: Any) -> str:
    """As in "random forest (300 trees)"."""
    if not isinstance(model, Estimator):
        return type(model).__name__
    stem = re.sub("(Classifier|Regressor)$", "", type(model).__name__)
    kind = _KINDS.get(stem) or re.sub("(?<=.)([A-Z])", r" \1", stem).lower()
    if isinstance(model, Panel):
        return f"{kind} of {listed(describe(part) for _, part in parts_of(model))}"
    trees, members = model._fitted.model, model._fitted.members
    size = counted(trees.n_trees, "tree") if trees else counted(len(members), "member")
    return f"{kind} ({size})" if isinstance(model, GROWING) else kind


class Settings(NamedTuple):
    title: str
    values: dict[str, str]


def _value_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(_value_text, value))
    return getattr(value, "__name__", str(value))


def settings_of(model: Any) -> list[Settings]:
    """Those that have a value, with what "auto" came to."""
    found = []
    for name, part in dict([("", model), *parts_of(model)]).items():
        given = part.get_params(deep=False).items()
        values = {key: _value_text(value) for key, value in given if value is not None and key not in _IDLE_SETTINGS}
        values |= {key: f"{_value_text(value)} (auto)" for key, value in chosen_settings(part).items()}
        found.append(Settings(f"{name}: " * bool(name) + type(part).__name__, values))
    return found


def _growth_chart(part: Any, trial: Trial) -> Chart | None:
    ax, title = new_axes(), describe(part)
    if hasattr(part, "oob_curve_"):
        plot.oob_curve(part, ax=ax)
        caption = "On out-of-bag rows. Once the curve is level, more members would not help."
    elif "validation" in getattr(part, "curves_", ()):
        plot.learning_curve(part, ax=ax)
        caption = "Training rows always improve. The validation rows, which were held out, show when to stop."
    else:
        rows = known_rows(part, trial)
        rows = rows[sample_rows(len(rows), _ROWS_FOR_GROWTH)]
        try:
            plot.learning_curve(part, *trial.part(rows), ax=ax)
        except ValueError:  # several quantiles have no one error, and a frozen member may not know these labels
            return None
        caption = f"On {len(rows):,} {rows_phrase(trial)}{', so it flatters the model' * trial.is_training_data}."
    if not hasattr(part, "classes_"):
        tick_numbers(ax.yaxis)
    ax.locator_params(axis="x", nbins=5)
    return Chart(title[0].upper() + title[1:], caption, ax)


def growth_charts(model: Any, trial: Trial) -> list[Chart]:
    charts = (_growth_chart(part, trial) for _, part in parts_of(model) if isinstance(part, GROWING))
    return [chart for chart in charts if chart]


class Variety(NamedTuple):
    member: str  # the part whose own members are compared, or "" for the whole model
    found: Diversity
    source: str


def variety_of(model: Any, trial: Trial) -> Variety | None:
    """On training rows a forest in the model is preferred, since only its members can be judged fairly there."""
    forests = [each for each in parts_of(model) if trial.is_training_data and hasattr(each[1], "oob_curve_")]
    name, part = forests[0] if forests else ("", model)
    rows = known_rows(part, trial)
    X, y = (trial.X, trial.y) if forests else trial.part(rows)
    try:
        found = diversity(part, X, y, max_rows=_ROWS_FOR_DIVERSITY)
    except (TypeError, ValueError):  # its ways of saying that there are no two voters to compare
        return None
    source = "rows, with each member judged on those that it did not train on"
    return Variety(name, found, source if found.is_out_of_bag else rows_phrase(trial))
