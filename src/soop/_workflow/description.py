"""What a fitted model is, and what is known of its fit."""

import contextlib
import inspect
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from soop._estimators.base import Floats
from soop._estimators.panel import Panel
from soop._estimators.ranker import GradientBoostingRanker
from soop._estimators.saving import thawed
from soop._estimators.voting import Voting
from soop._workflow.columns import ColumnSummary, reading_schema
from soop._workflow.scores import Metric, Scores, counted
from soop.inspection._results import column_names
from soop.inspection._subjects import fitted_state


class Candidate(NamedTuple):
    name: str
    score: float  # accuracy or RMSE
    loss: float  # the Brier score or RMSE, which decides
    is_kept: bool


@dataclass(frozen=True)
class Description:
    """The fields from `target` on are only known of a model from `fit_best`."""

    model: str
    task: str
    classes: list[Any] | None
    n_trees: int
    members: dict[str, float | None]  # with each one's share of a vote
    parameters: dict[str, Any]  # those that differ from the defaults
    is_calibrated: bool  # whether it gives intervals or sets
    columns: list[ColumnSummary]  # without notes, only names, kinds and levels are known
    importances: dict[str, float]  # from the largest down
    importance_basis: str
    target: str | None = None
    why: str | None = None  # the task is what it is
    weight: str | None = None
    group: str | None = None
    dropped: tuple[str, ...] = ()
    na: tuple[str, ...] = ()
    rows: int | None = None
    rows_without_target: int | None = None
    rows_without_weight: int | None = None
    candidates: tuple[Candidate, ...] = ()
    scores: Scores | None = None
    cautions: tuple[str, ...] = ()

    @property
    def omissions(self) -> list[str]:
        """Sentences on the rows that the fit left out."""
        counts = {"no target": self.rows_without_target, "a weight of 0": self.rows_without_weight}
        return [f"The fit left out {counted(count, 'row')} with {lack}." for lack, count in counts.items() if count]

    def to_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "columns": [column._asdict() for column in self.columns],
            "candidates": [candidate._asdict() for candidate in self.candidates],
            "scores": self.scores and self.scores.to_dict(),
        }


def _count_trees(model: Any) -> int:
    fitted = getattr(thawed(model), "_fitted", None)
    return 0 if fitted is None else fitted.model.n_trees if fitted.model else sum(map(_count_trees, fitted.members))


def parts_of(model: Any) -> list[tuple[str, Any]]:
    """The members of a vote or a stack by name, or else the model itself."""
    if not isinstance(model, Panel):
        return [("", model)]
    return list(zip(model._fitted.attributes["_names"], map(thawed, model.estimators_), strict=True))


def chosen_settings(model: Any) -> dict[str, Any]:
    """What each "auto" came to in the fit."""
    automatic = [name for name, value in model.get_params(deep=False).items() if str(value) == "auto"]
    return {
        name: getattr(model, f"{name}_") for name in automatic if name != "oob_score" and hasattr(model, f"{name}_")
    }


def _members(model: Any) -> dict[str, float | None]:
    names = model._fitted.attributes.get("_names", [])
    says = (model._says() / model._says().sum()).tolist() if isinstance(model, Voting) else [None] * len(names)
    return dict(zip(names, says, strict=True))


def gains_of(model: Any) -> Floats:
    """Raises AttributeError if some member has none."""
    if not isinstance(model, Panel):
        return model.feature_importances_
    schema, gains = model._fitted.schema, np.zeros(model.n_features_in_)
    for member, say in zip(map(thawed, model.estimators_), _members(model).values(), strict=True):
        own = member._fitted.schema.names
        places = [schema.names.index(name) for name in own] if own and schema.names else slice(None)
        gains[places] += (1 / len(model.estimators_) if say is None else say) * gains_of(member)
    return gains


def _changed_parameters(model: Any) -> dict[str, Any]:
    changed = {}
    for name, argument in inspect.signature(type(model)).parameters.items():
        value = getattr(model, name)
        if name != "estimators" and repr(value) != repr(argument.default):
            changed[name] = type(value).__name__ if hasattr(value, "fit") else value
    for member in _members(model):
        inner = _changed_parameters(thawed(model.named_estimators_[member]))
        changed |= {f"{member}__{name}": value for name, value in inner.items()}
    return changed


def _from_notes(notes: dict[str, Any]) -> dict[str, Any]:
    metrics = tuple(Metric(*each) for each in notes["scores"]["metrics"])
    return notes | {
        **{name: tuple(notes[name]) for name in ("dropped", "na", "cautions")},
        "columns": [ColumnSummary(*each) for each in notes["columns"]],
        "importances": dict(notes["importances"]),
        "candidates": tuple(Candidate(*each) for each in notes["candidates"]),
        "scores": Scores(**notes["scores"] | {"metrics": metrics}),
    }


def _without_notes(model: Any) -> dict[str, Any]:
    schema = reading_schema(model)
    names, importances = column_names(schema), {}
    with contextlib.suppress(AttributeError):
        importances = dict(sorted(zip(names, gains_of(model).tolist(), strict=True), key=lambda pair: -pair[1]))
    columns = [
        ColumnSummary(name, column.kind, np.nan, len(column.levels), tuple(map(str, column.levels[:3])))
        for name, column in zip(names, schema.columns, strict=True)
    ]
    return {"columns": columns, "importances": importances, "importance_basis": "what their splits gained in the fit"}


def describe(model: Any) -> Description:
    """A fitted model's kind, columns and settings and, if `fit_best` made it, its scores and their source."""
    fitted = fitted_state(model, "describe", takes_several=True)
    task = "classification" if is_classifier(model) else "regression"
    return Description(
        model=type(model).__name__,
        task="ranking" if isinstance(model, GradientBoostingRanker) else task,
        classes=None if fitted.classes is None else fitted.classes.tolist(),
        n_trees=_count_trees(model),
        members=_members(model),
        parameters=_changed_parameters(model),
        is_calibrated=fitted.calibration is not None,
        **(_from_notes(fitted.notes) if fitted.notes else _without_notes(model)),
    )
