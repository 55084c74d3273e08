"""Which predictions may honestly be scored on some rows, and what to call those rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.passing import indexable, outline, take
from soop._data.targets import Codes, find_gaps, read_groups, read_labels, read_numbers, read_weights
from soop._estimators.bagged import Bagged
from soop._estimators.base import Estimator, Floats, require_one_target
from soop._estimators.members import ballots_of, spread_over
from soop._estimators.panel import Panel
from soop._estimators.ranker import refuse_ranker
from soop._estimators.saving import thawed
from soop._estimators.voting import Voting
from soop._fit.training_set import pick
from soop._workflow.problem import take_values
from soop._workflow.scores import COVERAGE, Scores, counted, is_within, listed, score, usable_rows

GIVEN_ROWS = "rows that you gave; a fair test only if the model trained on none of them"
TRAINING_ROWS = "rows that the model trained on; expect worse on new rows"
_ROWS_FOR_INTERVALS = 19  # the fewest that can calibrate COVERAGE
_ROWS_TO_DOUBT, _IMPLAUSIBLE = 30, 3.0  # in standard errors


class Trial(NamedTuple):
    """Rows with a target, and the predictions to judge a model by."""

    X: Any
    y: Any
    positions: NDArray[np.intp]  # in the table as it was given
    truth: NDArray[Any]  # numbers, or positions among `classes`
    classes: list[Any] | None  # the model's, then any that it never saw
    weights: Floats | None
    predictions: Floats  # of shape (rows, classes or 1); NaN in rows that have none
    source: str
    is_training_data: bool
    is_training_score: bool
    intervals: Floats | None
    notes: tuple[str, ...]
    groups: Codes | None = None

    def part(self, rows: NDArray[np.intp]) -> tuple[Any, Any]:
        """X and y of some rows."""
        return take(self.X, rows), take_values(self.y, rows)

    def scores(self) -> Scores:
        return score(
            self.truth,
            self.predictions,
            self.source,
            classes=self.classes,
            weights=self.weights,
            groups=self.groups,
            intervals=self.intervals,
            is_training_score=self.is_training_score,
            notes=self.notes,
        )


def predictions_of(model: Any, X: Any) -> Floats:
    """Of shape (rows, classes or 1). Several quantiles count as their mean."""
    if model._fitted.classes is None:
        return model._predict(X).mean(axis=1, keepdims=True)
    return ballots_of(model, X, model.classes_, hasattr(model, "predict_proba"))


def held_out_predictions(model: Any, X: Any, y: Any) -> Floats | None:
    """For the training rows in their order, predictions from trees that left each row out; NaN where none did."""
    model = thawed(model)
    if isinstance(model, Voting):
        ballots, classes = [], model._fitted.classes
        for member in model.estimators_:
            if (found := held_out_predictions(member, X, y)) is None:
                return None
            found = found if classes is None else spread_over(classes, member, found)
            if classes is not None and not model._is_soft:
                found = np.where(np.isnan(found), np.nan, np.eye(len(classes))[found.argmax(axis=1)])
            ballots.append(found)
        return np.average(ballots, axis=0, weights=model._says())
    if not isinstance(model, Estimator):
        return None
    attributes = model._fitted.attributes
    found = attributes.get("oob_decision_function_", attributes.get("oob_prediction_"))
    if found is None or not model._is_training_data(X, y):
        return None
    return found if model._fitted.classes is not None else found.reshape(len(found), -1).mean(axis=1, keepdims=True)


def held_out_source(model: Any) -> str:
    members = "members" if isinstance(model, Bagged) and not model._fitted.model else "trees"
    kind = "out-of-bag" if isinstance(model, Bagged) else "held-out"
    return f"{kind} rows, each predicted only by {members} that did not train on it"


def _read_classes(known: NDArray[Any], y: Any, n_rows: int) -> tuple[list[Any], NDArray[np.intp]]:
    found, codes = read_labels(y, "y", n_rows)
    if found.dtype.kind == known.dtype.kind and found.dtype.kind in "mM":
        found = found.astype(known.dtype)
    code_of = {label: code for code, label in enumerate(known.tolist())}
    if code_of.keys().isdisjoint(found.tolist()):
        raise ValueError(
            f"y holds {listed(map(repr, found.tolist()))}, but the model's classes are "
            f"{listed(map(repr, known.tolist()))}. Give the target that it was fitted on, with the same type."
        )
    positions = np.array([code_of.setdefault(label, len(code_of)) for label in found.tolist()])
    return list(code_of), positions[codes]


def _does_implausibly_well(model: Any, X: Any, truth: NDArray[Any], classes: list[Any] | None) -> bool:
    """Whether it hits far more often here than on the rows that it held out, which its calibration remembers."""
    model = thawed(model)
    if not isinstance(model, Estimator) or (model._fitted.classes is None) != (classes is None):
        return False
    calibration = model._fitted.calibration
    if calibration is None:
        members = model.estimators_ if isinstance(model, Panel) else ()
        return any(_does_implausibly_well(member, X, truth, classes) for member in members)
    n_held = len(calibration.scores)
    if min(n_held, len(truth)) < _ROWS_TO_DOUBT:
        return False
    if classes is None:
        # Where many misses are tied, as at zero, the middle half of them is more than half.
        low, high = np.quantile(calibration.scores, [0.25, 0.75])
        usual = np.mean((low <= calibration.scores) & (calibration.scores <= high))
        here = is_within(truth, model.predict_interval(X, 0.5)).mean()
    else:
        usual, own = np.mean(calibration.scores < 0), np.array([*map(classes.index, model.classes_.tolist())])
        here = np.mean(own[predictions_of(model, X).argmax(axis=1)] == truth)
    pooled = (usual * n_held + here * len(truth)) / (n_held + len(truth))
    error = np.sqrt(pooled * (1 - pooled) * (1 / n_held + 1 / len(truth)))
    return bool(here - usual > max(_IMPLAUSIBLE * error, 0.1 * (1 - usual)))


def has_intervals(model: Any) -> bool:
    calibration = model._fitted.calibration
    return model._fitted.classes is None and calibration is not None and len(calibration.scores) >= _ROWS_FOR_INTERVALS


def put_on_trial(
    model: Any, X: Any, y: Any, sample_weight: Any = None, held_out: tuple[Floats, str] | None = None
) -> Trial:
    """`held_out` is for a caller that has its own fair predictions of these training rows, and a phrase for them."""
    if not isinstance(model, Estimator):
        raise TypeError(
            f"model must be a fitted soop estimator, not {type(model).__name__}. If that is a pipeline or a search "
            "around one, pass the estimator itself, and the table as it gets it."
        )
    refuse_ranker(model, "evaluation or report")
    require_one_target(model, "Scoring or a report")
    known, X = model._fitted.classes, indexable(X)
    n_given, notes = outline(X).n_rows, []
    weights, positions = read_weights(sample_weight, "sample_weight", n_given), np.flatnonzero(~find_gaps(y, n_given))
    if not len(positions):
        raise ValueError("y has only gaps, so there is nothing to score. Give rows whose target is known.")
    if len(positions) < n_given:
        y = take_values(y, positions)
        X, weights = take(X, positions), None if weights is None else weights[positions]
        notes.append(f"Left out for lack of a target: {counted(n_given - len(positions), 'row')}.")
    n_rows, unseen = len(positions), []
    classes, truth = (None, read_numbers(y, "y", n_rows)) if known is None else _read_classes(known, y, n_rows)
    if classes is not None and known is not None and (unseen := classes[len(known) :]):
        notes.append(
            f"The model never saw {listed(map(repr, unseen))}, which counts as an error in "
            f"{counted(int(np.count_nonzero(truth >= len(known))), 'row')}."
        )
    is_training_data = held_out is not None or (not unseen and model._is_training_data(X, y, in_order=False))
    if held_out is not None:
        held_out = held_out[0].reshape(n_given, -1)[positions], held_out[1]
    elif is_training_data and (found := held_out_predictions(model, X, y)) is not None:
        held_out = (found, held_out_source(model)) if len(usable_rows(found, weights)) else None
    predictions, source = held_out or (predictions_of(model, X), TRAINING_ROWS if is_training_data else GIVEN_ROWS)
    intervals = model.predict_interval(X, COVERAGE) if not is_training_data and has_intervals(model) else None
    if not is_training_data and _does_implausibly_well(model, X, truth, classes):
        notes.append(
            "The model does far better here than on the rows that it held out while fitting. If it trained on some of "
            "these rows, the scores are too good: leave those out."
        )
    predictions = np.pad(predictions, ((0, 0), (0, len(unseen))))
    is_training_score = is_training_data and held_out is None
    return Trial(
        X, y, positions, truth, classes, weights, predictions, source, is_training_data, is_training_score, intervals,
        tuple(notes),
    )  # fmt: skip


def evaluate(model: Any, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Scores:
    """A fitted model's scores on some rows, each beside that of a trivial baseline.

    Given its own training data, a model is scored by its out-of-bag or held-out predictions. If it has none, or the
    rows are in another order, the result says that these are training scores. Rows without a target are left out, and
    labels that the model never saw count as errors. The standard error allows for `groups` of rows that are alike.
    """
    trial, codes = put_on_trial(model, X, y, sample_weight), read_groups(groups, outline(indexable(X)).n_rows)
    return trial._replace(groups=pick(codes, trial.positions)).scores()
