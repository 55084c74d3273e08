"""Results as lines for people to read."""

import math
import textwrap
from collections import Counter

from soop._cli.terminal import printable, table
from soop._workflow.comparison import Comparison
from soop._workflow.description import Description
from soop._workflow.scores import Metric, Scores, counted, listed, share_text

_MOST_COLUMNS, _TOP_COLUMNS = 100, 8
_MEANINGS = {
    "accuracy": "Accuracy is the share of rows whose class is predicted rightly.",
    "rmse": "RMSE and MAE are typical errors, in the target's unit; RMSE minds large ones more. R² is 1 at best.",
}


def _wrapped(text: str, bullet: str = "") -> list[str]:
    return textwrap.wrap(printable(text), 100, initial_indent=bullet, subsequent_indent=" " * len(bullet))


def _cut(text: str, width: int = 50) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def _joined(*sections: list[str]) -> list[str]:
    return [line for section in sections if section for line in ("", *section)][1:]


def _cautions(cautions: tuple[str, ...] | list[str]) -> list[str]:
    return ["Beware", *(line for caution in cautions for line in _wrapped(caution, "  - "))] if cautions else []


def _task(task: str, why: str | None) -> str:
    other = "regression" if task == "classification" else "classification"
    doubt = f" If that is wrong, pass --task {other}." if why and "whole numbers" in why else ""
    return f"The task is {task}" + (f", since {why}.{doubt}" if why else ".")


def _scores(found: Scores) -> list[str]:
    lines = (line for each in repr(found).split("\n") for line in ([each] if each[0] == " " else _wrapped(each)))
    return [*lines, _MEANINGS[found.headline.name]]


def _problem(model: Description) -> list[str]:
    sentences = [f"The target is {model.target!r}."] if model.target else []
    sentences.append(_task(model.task, model.why))
    if model.classes:
        sentences.append(
            f"The {'class is' if len(model.classes) == 1 else 'classes are'} {listed(map(repr, model.classes), 10)}."
        )
    if model.rows:
        sentences.append(f"The fit used {counted(model.rows, 'row')}.")
    for count, lack in ((model.rows_without_target, "no target"), (model.rows_without_weight, "a weight of 0")):
        sentences += [f"It left out {counted(count, 'row')} with {lack}."] if count else []
    for role, names in (("Weights", [model.weight]), ("Groups", [model.group]), ("Dropped", model.dropped)):
        sentences += [f"{role}: {listed(map(repr, names), 10)}."] if any(names) else []
    return _wrapped(" ".join(sentences))


def _columns(model: Description) -> list[str]:
    rows = [("column", "read as", "gaps" if model.rows else "", "values")]
    for column in model.columns[:_MOST_COLUMNS]:
        gaps = "" if not column.gap_share or math.isnan(column.gap_share) else share_text(column.gap_share)
        rows.append((_cut(column.name, 40), column.kind, gaps, _cut(column.values)))
    kinds = Counter(column.kind for column in model.columns[_MOST_COLUMNS:])
    more = listed(f"{count:,} as {kind}" for kind, count in kinds.items()) if kinds else ""
    return ["Columns", *table(rows, "<<><"), *([f"  … and {more}. --json lists them all."] if more else [])]


def _model(model: Description) -> list[str]:
    members = [name if say is None else f"{say:.0%} {name}" for name, say in model.members.items()]
    lines = [
        f"The model is a {model.model} of {counted(model.n_trees, 'tree')}"
        + (f": {listed(members)}." if members else ".")
    ]
    lines[0] = lines[0].replace(" a A", " an A").replace(" a E", " an E")
    if model.parameters:
        lines += _wrapped("Settings: " + ", ".join(f"{name}={value!r}" for name, value in model.parameters.items()))
    if len(model.candidates) > 1 and model.scores:
        headline, has_classes = model.scores.headline, model.classes is not None
        rows = [("", headline.title, "Brier score" * has_classes, "")]
        for each in model.candidates:
            rows.append(
                (each.name, headline.text(each.score), f"{each.loss:#.4g}" * has_classes, "kept" * each.is_kept)
            )
        measure = "Brier score, the error of the probabilities" if has_classes else "RMSE"
        lines += [f"It was chosen for its low {measure}. A blend must be clearly lower.", *table(rows, "<>><")]
    return lines


def _top_columns(model: Description) -> list[str]:
    top = [(name, share) for name, share in model.importances.items() if share > 0][:_TOP_COLUMNS]
    rows = [(_cut(name, 40), f"{share:.1%}", "#" * round(30 * share / top[0][1])) for name, share in top]
    return ["Top columns, by their share of what the trees learnt", *table(rows, "<><")] if rows else []


def _description(model: Description) -> list[str]:
    scored = _scores(model.scores) if model.scores else ["It was saved without scores. To get some, see soop evaluate."]
    return _joined(
        _problem(model), _columns(model), _model(model), scored, _top_columns(model), _cautions(model.cautions)
    )


def _comparison(found: Comparison) -> list[str]:
    metrics = [Metric(name, 0, None) for name in found.standings["baseline"].means if name != "balanced_accuracy"]
    rows = [["", *(metric.title for metric in metrics), "Seconds a fold", ""]]
    for name, standing in found.standings.items():
        cells = (
            f"{each.text(standing.means[each.name])} ± {each.text(standing.standard_errors[each.name])}"
            for each in metrics
        )
        rows.append([name, *cells, f"{standing.seconds:.2f}", "best" * (name == found.best)])
    left_out = f" Left out: {counted(found.rows_without_target, 'row')} with no target." * (
        found.rows_without_target > 0
    )
    heading = (
        f"Means over {found.n_folds} folds of {found.n_rows:,} rows, each predicted by models fitted on the others."
    )
    legend = (
        "± is one standard error; a difference of less than two may be chance. The baseline ignores the columns, and "
        f"the vote is the mean of the five models. {_MEANINGS[metrics[0].name]}"
    )
    return _joined(
        _wrapped(_task(found.task, found.why) + left_out),
        [heading, *table(rows, "<" + ">" * (len(metrics) + 1) + "<"), *_wrapped(legend)],
        _cautions(found.cautions),
    )


def lines_of(result: Description | Comparison | Scores) -> list[str]:
    if isinstance(result, Scores):
        return _scores(result)
    return _description(result) if isinstance(result, Description) else _comparison(result)
