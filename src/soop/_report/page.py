"""The report's sections, gathered and written as one page."""

import itertools
from collections.abc import Iterable
from typing import Any

import jinja2

import soop
from soop._formats.atomic import replacing
from soop._formats.container import FilePath
from soop._report import makeup, mistakes
from soop._report.drivers import ROWS_FOR_CURVES, Drivers, dependence_charts, find_drivers
from soop._report.svg import draw
from soop._workflow.cautions import score_cautions, table_cautions
from soop._workflow.columns import features_of, summarise
from soop._workflow.evaluation import Trial, put_on_trial
from soop._workflow.scores import counted, number_text, share_text
from soop.inspection._subjects import fitted_state

_MOST_CURVES, _COLUMNS_OF_A_ROW = 6, 4


def _render(**sections: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("soop._report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    numbers = itertools.count(1)
    environment.filters |= {
        "commas": "{:,}".format,
        "counted": counted,
        "number": number_text,
        "share": share_text,
        "drawn": lambda chart: draw(chart, f"chart{next(numbers)}"),
    }
    return environment.get_template("report.html").render(sections)


def write_report(
    model: Any,
    trial: Trial,
    path: FilePath,
    *,
    target: str | None = None,
    notes: Iterable[str] = (),
    drivers: Drivers | None = None,
) -> None:
    """For a caller that has the trial, and perhaps the drivers. `notes` are said beside the report's own cautions."""
    fitted, scores = fitted_state(model, "report"), trial.scores()
    outcomes, classes = mistakes.outcomes_of(trial), trial.classes
    n_known = 0 if fitted.classes is None else len(fitted.classes)
    shown_class = mistakes.class_of_interest(outcomes) if n_known == 2 else None
    drivers = drivers or find_drivers(model, trial)
    chief_names = [driver.name for driver in drivers.chief[:_MOST_CURVES]]
    features, n_columns = features_of(trial.X, model, chief_names), len(fitted.schema.columns)
    by_name = {feature.name: feature for feature in features}
    chief = [by_name[name] for name in chief_names]
    if len(features) < n_columns:
        notes = [
            *notes,
            f"Of this large sparse table, only {len(features):,} columns are listed and checked for leaks.",
        ]
    cautions = [*table_cautions(features, trial.truth, classes), *score_cautions(scores), *scores.notes, *notes]
    name = getattr(trial.y, "name", None) if target is None else target
    page = _render(
        version=soop.__version__,
        target="" if name is None else str(name),
        description=makeup.describe(model),
        trial=trial,
        scores=scores,
        cautions=list(dict.fromkeys(cautions)),
        n_columns=n_columns,
        columns=[summarise(feature) for feature in features],
        growth=makeup.growth_charts(model, trial),
        confusion=classes and mistakes.confusion(outcomes, classes),
        mistakes=mistakes.class_charts(outcomes, classes, n_known)
        if classes
        else mistakes.number_charts(model, trial, outcomes),
        drivers=drivers,
        dependence=dependence_charts(model, trial.X, chief, shown_class) if n_known != 1 else [],
        rows_for_curves=min(ROWS_FOR_CURVES, len(trial.truth)),
        shown_class=classes[shown_class] if classes and shown_class is not None else None,
        worst=mistakes.worst_rows(trial, outcomes, (chief or features)[:_COLUMNS_OF_A_ROW]),
        variety=makeup.variety_of(model, trial),
        settings=makeup.settings_of(model),
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def report(model: Any, X: Any, y: Any, path: FilePath, sample_weight: Any = None) -> None:
    """Write an account of a fitted model as one self-contained HTML file: its scores, drivers, mistakes and settings.

    `X` and `y` are new rows or the training data, and are judged as in `evaluate`. The file shows some of their values.
    It is replaced whole or not at all.
    """
    write_report(model, put_on_trial(model, X, y, sample_weight), path)
