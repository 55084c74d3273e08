"""What drives a model: the importance of its columns, and how predictions follow the chief ones."""

import dataclasses
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import ScalarFormatter
from numpy.typing import NDArray

from soop._drawing.style import COLOURS, colour, literal
from soop._estimators.bagged import Bagged
from soop._report.makeup import known_rows, rows_phrase
from soop._report.svg import Chart, fitted_label, new_axes
from soop._report.ticks import tick_numbers, tick_shares
from soop._workflow.description import gains_of, parts_of
from soop._workflow.evaluation import Trial
from soop.inspection import PartialDependence, oob_importance, partial_dependence, permutation_importance
from soop.inspection._results import column_names
from soop.inspection._subjects import Feature

# These keep a report to a few seconds, whatever the size of the table.
_ROWS_FOR_ALL_TREES, _ROWS_FOR_ALL_SHUFFLES, _MOST_SHUFFLED, _REPEATS = 600_000, 90_000, 30, 3
ROWS_FOR_CURVES = 120
_POINTS, _LEVELS = 16, 8


class Driver(NamedTuple):
    name: str
    rise: float  # in the error when the column is shuffled
    spread: float


class Drivers(NamedTuple):
    ranked: list[Driver]
    measure: str
    source: str  # a sentence on the rows
    rows: str = ""  # the same in a few words
    is_training_score: bool = False

    @property
    def chief(self) -> list[Driver]:
        """Those that matter beside the first."""
        return [each for each in self.ranked if each.rise > max(0.02 * self.ranked[0].rise, 0)]


def _minor_columns(model: Any) -> list[int]:
    """Those of a wide table that the trees gained least from. Shuffling each would take minutes."""
    try:
        return np.argsort(-gains_of(model), kind="stable")[_MOST_SHUFFLED:].tolist()
    except AttributeError:
        return []


def _out_of_bag(model: Any, trial: Trial) -> Drivers | None:
    for name, part in parts_of(model) if trial.is_training_data else ():
        if isinstance(part, Bagged) and _has_rows_out(part) and part._is_training_data(trial.X, trial.y):
            most = max(_ROWS_FOR_ALL_TREES // part._n_members, 200)
            found = oob_importance(part, trial.X, trial.y, max_rows=most)
            whose = "" if part is model else f" for the member “{name}” alone,"
            limit = f", up to {most:,} for each" * (most < len(trial.truth) / 3)
            source = f"Measured{whose} {found.basis}{limit}. Thin lines show one standard deviation between them."
            return Drivers(_rank(found, 0), found.measure, source, "out-of-bag rows" + f" of the {name}" * bool(name))
    return None


def find_drivers(model: Any, trial: Trial, copies: Iterable[tuple[Any, NDArray[np.intp]]] | None = None) -> Drivers:
    """Out of bag, if the model or a forest in it allows; or else from `copies`, each with rows that it held out."""
    if drivers := _out_of_bag(model, trial):
        return drivers
    judged = [(each, rows) for each, rows in copies or [(model, known_rows(model, trial))] if len(rows) > 1]
    if not judged:
        return Drivers([], "", "There are too few rows to shuffle.")
    minor = _minor_columns(model)
    groups = {"minor": minor} if minor else {}
    most = min(_ROWS_FOR_ALL_SHUFFLES // (_REPEATS * (model.n_features_in_ - len(minor))) + 50, 2000)
    parts = [
        permutation_importance(each, *trial.part(rows), n_repeats=_REPEATS, groups=groups, max_rows=most)
        for each, rows in judged
    ]
    found = dataclasses.replace(parts[0], importances=np.hstack([part.importances for part in parts]))
    n_rows = sum(min(len(rows), most) for _, rows in judged)
    which = "rows held out from copies of the model" if copies else rows_phrase(trial)
    source = f"Measured in {_REPEATS} repeats on {n_rows:,} {which}. Thin lines show one standard deviation."
    source += f" Only the {_MOST_SHUFFLED} columns that the trees gained most from were tried." * bool(minor)
    return Drivers(_rank(found, len(groups)), found.measure, source, which, trial.is_training_data and not copies)


def _has_rows_out(model: Bagged) -> bool:
    """Out-of-bag importance needs two rows out of one bag."""
    n_rows = model._fitted.attributes["_bags"]["n_table_rows"]
    return any(model._out_of_bag(member, n_rows).sum() > 1 for member in range(min(model._n_members, 10)))


def _rank(found: Any, n_groups: int) -> list[Driver]:
    drivers = list(map(Driver, found.feature_names, found.importances_mean.tolist(), found.importances_std.tolist()))
    return sorted(drivers[n_groups:], key=lambda driver: -driver.rise)


def _draw_levels(found: PartialDependence, output: int | None) -> Axes:
    """Levels run down the side, where a narrow chart has room for their names."""
    names = found._grids[0].texts()
    means, ax = found.average.reshape(len(names), -1), new_axes(max(56 + 15 * len(names), 110))
    shown = range(means.shape[1]) if output is None else [output]
    order = np.argsort(-means[:, shown[0]], kind="stable")
    for number, each in enumerate(shown):
        label = " " + literal(found.outputs[each]) if len(shown) > 1 else None
        ax.plot(means[order, each], range(len(names)), "o", color=colour(number), markersize=5, label=label)
    ax.set_yticks(range(len(names)), [fitted_label(names[place]) for place in order])
    ax.set_ylim(len(names) - 0.5, -0.5)
    if len(shown) > 1:
        ax.legend()
    return ax


def _of_liveliest_classes(results: list[PartialDependence]) -> list[PartialDependence]:
    """The same ones in every chart, so that a class keeps its colour."""
    changes = sum(np.ptp(each.average, axis=0) for each in results)
    kept = np.sort(np.argsort(np.negative(changes), kind="stable")[: len(COLOURS)])
    outputs = [results[0].outputs[place] for place in kept]
    return [
        dataclasses.replace(each, average=each.average[:, kept], individual=each.individual[..., kept], outputs=outputs)
        for each in results
    ]


def dependence_charts(model: Any, X: Any, features: list[Feature], output: int | None) -> list[Chart]:
    """All on one scale. `output` is the one class to show, if not all."""
    results = [
        partial_dependence(
            model,
            X,
            column_names(model._fitted.schema).index(feature.name),
            n_points=_LEVELS if feature.kind == "category" else _POINTS,
            max_rows=ROWS_FOR_CURVES,
        )
        for feature in features
    ]
    if not results:
        return []
    has_many_classes = output is None and len(results[0].outputs) > len(COLOURS)
    results = _of_liveliest_classes(results) if has_many_classes else results
    means: NDArray[Any] = np.concatenate(
        [each.average if output is None else each.average[:, output] for each in results]
    )
    margin = 0.06 * np.ptp(means) or 0.5
    limits, charts = (means.min() - margin, means.max() + margin), []
    tick = tick_numbers if model._fitted.classes is None else tick_shares
    scale = "Mean prediction" if model._fitted.classes is None else "Mean probability"
    for feature, found in zip(features, results, strict=True):
        if found._grids[0].kind == "category":
            ax = _draw_levels(found, output)
            ax.set(xlim=limits, xlabel=scale)
            tick(ax.xaxis, 4)
        else:
            ax = found.plot(new_axes(), output=None if output is None else found.outputs[output], individual=False)
            ax.set(ylim=limits, ylabel=scale, xlabel=ax.get_xlabel().removeprefix(literal(feature.name)).strip(" ()"))
            tick(ax.yaxis)
            if isinstance(ax.xaxis.get_major_formatter(), ScalarFormatter):  # unlike dates, or values set out as levels
                tick_numbers(ax.xaxis)
        ax.grid()
        caption = f"The {_LEVELS} commonest of {len(feature.levels):,} levels." * (len(feature.levels) > _LEVELS)
        if has_many_classes:
            caption += f" The {len(COLOURS)} classes that change most."
        charts.append(Chart(feature.name, caption, ax))
    return charts
