"""What a warm start of boosting takes over from the earlier fit: its settings, its boosters and its curves."""

from typing import Any

import numpy as np

from soop._estimators.base import Floats
from soop._estimators.parameters import PARAMETERS, check_argument
from soop._estimators.state import Fitted
from soop._fit.boosting import Earlier
from soop._fit.recipe import Settings
from soop._formats.checks import require
from soop._formats.documents import read_array
from soop._grow.shallow.state import Habits
from soop._loss.losses import Loss


def earlier_settings(fitted: Fitted) -> Settings:
    # `max_leaf_nodes_` was also limited by the depth and the rows, which may have changed.
    values = fitted.attributes | {"max_leaf_nodes_": fitted.attributes["_most_leaves"]}
    settings = Settings(*(values[f"{name}_"] for name in Settings._fields))
    for name, value in settings._asdict().items():  # they may come from a file
        check_argument(f"The earlier fit's {name}", value, *PARAMETERS[name].forms)
    return settings


def earlier_boosters(fitted: Fitted, loss: Loss, has_initial: bool) -> Earlier:
    model, attributes = fitted.model, fitted.attributes
    assert model is not None
    if (model.link, len(model.offset)) != (loss.link, loss.n_outputs):
        raise ValueError("warm_start cannot go on under a loss with other scores. Set it back, or warm_start=False.")
    if attributes["_had_init_score"] and not has_initial:
        raise ValueError("The earlier fit had an init_score, which is not stored. Pass it again with warm_start.")
    partners, has_stood_out = attributes["_habits"]
    habits = Habits(read_array(partners, np.int64, 2), read_array(has_stood_out, np.bool_, 3))
    require((habits.partners >= 0) & (habits.partners < len(model.n_codes)), "a category's partner is not a column")
    return Earlier(model, attributes["n_estimators_"], habits)


def _meet(earlier: Any, n_rounds: int, start: float) -> bool:
    return earlier is not None and len(earlier) >= n_rounds and np.isclose(earlier[n_rounds - 1], start, 1e-6, 0)


def join_curves(fitted: Fitted, later: dict[str, Any], starts: dict[str, float]) -> dict[str, Any]:
    """Put the earlier rounds before the `later` ones. `starts` has each curve's value before those.

    An earlier curve that does not end there was of other rows, or of another measure, and gives way to NaN.
    """
    old, n_rounds = fitted.attributes, fitted.attributes["n_estimators_"]
    goes_on = {rows: _meet(old["curves_"].get(rows), n_rounds, start) for rows, start in starts.items()}
    goes_on["loss"] = "loss" in starts and _meet(old["train_score_"], n_rounds, starts["loss"])

    def join(earlier: Any, curve: Floats, kind: str) -> Floats:
        is_known = goes_on[kind] and earlier is not None
        return np.concatenate([earlier[:n_rounds] if is_known else np.full(n_rounds, np.nan), curve])

    kinds = dict.fromkeys(("train_score_", "oob_improvement_", "oob_scores_"), "loss")
    kinds["validation_score_"] = "validation"
    joined = {
        name: join(old.get(name), later[name], kind) for name, kind in kinds.items() if kind in starts and name in later
    }
    curves = {rows: join(old["curves_"].get(rows), later["curves_"][rows], rows) for rows in starts.keys() - {"loss"}}
    return later | joined | {"curves_": dict(sorted(curves.items()))}
