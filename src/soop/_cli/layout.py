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
    indent = " " * len(bullet)
    return textwrap.wrap(printable(text), 100, initial_indent=bullet, subsequent_indent=indent, break_on_hyphens=False)


def _cut(text: str, width: int = 50) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def _joined(*sections: list[str]) -> list[str]:
    return [line for section in sections if section for line in ("", *section)][1:]


def _cautions(cautions: tuple[str, ...] | list[str]) -> list[str]:
    return ["Beware", *(line for caution in cautions for line in _wrapped(caution, "  - "))] if cautions else []


def _task(task: str, why: str | None) -> str:
    is_doubtful = task == "regression" and why and "whole numbers" in why  # the other way round is a caution
    doubt = " If they are codes, pass --task classification." if is_doubtful else ""
    return f"The task is {task}" + (f", since {why}.{doubt}" if why else ".")


def _scores(found: Scores) -> list[str]:
    lines = (line for each in repr(found).split("\n") for line in ([each] if each[0] == " " else _wrapped(each)))
    return [*lines, _MEANINGS[found.headline.name]]


def _problem(model: Description) -> list[str]:
    sentences = [f"The target is {model.target!r}."] if model.target else []
    sentences.append(_task(model.task, model.why))
    if model.classes:
        sentences.append(f"Classes: {listed(map(repr, model.classes), 10)}.")
    if model.rows:
        sentences.append(f"The fit used {counted(model.rows, 'row')}.")
    sentences += model.omissions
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
    parts = f", made of {listed(members)}" if members else ""
    # The vote's weights were just told, and 0 is the commands' own seed.
    settings = [
        f"{name}={value!r}"
        for name, value in model.parameters.items()
        if name != "weights" and not (name.endswith("random_state") and value == 0)
    ]
    return [
        *_wrapped(f"Model: {model.model}{parts}, with {counted(model.n_trees, 'tree')}."),
        *(_wrapped(f"Settings: {', '.join(settings)}") if settings else []),
    ]


def _candidates(model: Description) -> list[str]:
    if len(model.candidates) < 2 or model.scores is None:
        return []
    headline, has_classes = model.scores.headline, model.classes is not None
    rows = [("", headline.title, "Brier score" * has_classes, "")]
    for name, score, loss, is_kept in model.candidates:
        rows.append((name, headline.text(score), f"{loss:#.4g}" * has_classes, "kept" * is_kept))
    measure = "Brier score (the error of the probabilities)" if has_classes else "RMSE"
    return [f"The lowest {measure} wins, but a blend needs a margin.", *table(rows, "<>><")]


def _top_columns(model: Description) -> list[str]:
    least = max(0.005 * max(model.importances.values(), default=0), 0)  # less would show as 0%
    top = [(name, size) for name, size in model.importances.items() if size > least][:_TOP_COLUMNS]
    rows = [(_cut(name, 40), f"{size / top[0][1]:.0%}", "#" * round(30 * size / top[0][1])) for name, size in top]
    heading = f"Top columns, as a share of the first, by {model.importance_basis}"
    return [*_wrapped(heading), *table(rows, "<><")] if rows else []


def _description(model: Description) -> list[str]:
    scored = _scores(model.scores) if model.scores else ["It was saved without scores. To get some, see soop evaluate."]
    made = _model(model) + _candidates(model)
    return _joined(_problem(model), _columns(model), made, scored, _top_columns(model), _cautions(model.cautions))


def _comparison(found: Comparison) -> list[str]:
    metrics = [Metric(name, 0, None) for name in found.standings["baseline"].means if name != "balanced_accuracy"]
    rows = [["", *(metric.title for metric in metrics), "Seconds a fold", ""]]
    for name, (means, errors, seconds) in found.standings.items():
        cells = (f"{each.text(means[each.name])} ± {each.text(errors[each.name])}" for each in metrics)
        rows.append([name, *cells, f"{seconds:.2f}", "best" * (name == found.best)])
    n_left_out = found.rows_without_target
    left_out = f" Left out: {counted(n_left_out, 'row')} with no target." if n_left_out else ""
    heading = f"Means over {found.n_folds} folds of {found.n_rows:,} rows, each predicted by models fitted on the rest."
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
