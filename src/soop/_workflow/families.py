"""The kinds of model that can be asked for by name, and their parameters."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from soop._estimators import loading  # noqa: F401 (it fills ESTIMATORS)
from soop._estimators.equivalents import counterpart
from soop._estimators.parameters import ESTIMATORS, check_parameters

FAMILIES = {
    "tree": "DecisionTree",
    "forest": "RandomForest",
    "extra-trees": "ExtraTrees",
    "bagging": "Bagging",
    "adaboost": "AdaBoost",
    "boosting": "GradientBoosting",
    "voting": "Voting",
    "stacking": "Stacking",
}
USUAL = ("forest", "boosting")
"""What is tried by default, and what a vote or a stack is made of."""


def _new(family: str, has_classes: bool, seed: int) -> Any:
    kind = ESTIMATORS[FAMILIES[family] + ("Classifier" if has_classes else "Regressor")]
    if family not in ("voting", "stacking"):
        return kind(random_state=seed)
    members = [(name, _new(name, has_classes, seed)) for name in USUAL]
    return kind(members, voting="soft") if family == "voting" and has_classes else kind(members)


def _unknown(what: str, name: str, known: Iterable[str], remedy: str | None = None) -> ValueError:
    similar = difflib.get_close_matches(name, known := sorted(known), n=1)
    remedy = remedy or (f"Did you mean {similar[0]!r}?" if similar else f"Choose from {', '.join(known)}.")
    return ValueError(f"There is no {what} {name!r}. {remedy}")


def new_models(families: Sequence[str], has_classes: bool, parameters: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """A parameter goes to each model or member that has it, or with a name such as `forest__max_depth` to just one."""
    for family in set(families) - FAMILIES.keys():
        raise _unknown("model", family, FAMILIES)
    models = {family: _new(family, has_classes, seed) for family in families}
    owners = [*models.items(), *(pair for model in models.values() for pair in getattr(model, "estimators", ()))]
    for key in sorted(parameters, key=lambda key: "__" in key):  # the particular overrules the general
        family, _, name = key.rpartition("__")
        if family and family not in dict(owners):
            raise _unknown("model or member", family, dict(owners))
        asked = [model for each, model in owners if family in ("", each)]
        takers = [model for model in asked if name in model._parameters]
        if not takers:
            kinds = " or ".join(type(model).__name__ for model in asked)
            known = {each for model in asked for each in model._parameters}
            remedy = next(filter(None, (counterpart(name, type(model)) for model in asked)), None)
            raise _unknown(f"parameter of {kinds} named", name, known, remedy)
        # A vote's `voting` and `n_jobs` are not those of its members.
        for model in takers[:1] if hasattr(takers[0], "estimators") else takers:
            check_parameters(model.set_params(**{name: parameters[key]}))
    for _, model in owners:
        check_parameters(model)
    return models
