"""An estimator as a model file's document. Members, and parameters that are estimators, nest inside it."""

from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from soop._estimators.parameters import check_parameters
from soop._formats.container import FilePath, write_document
from soop._formats.documents import describe_calibration, describe_model, describe_schema

# Functions and splitters are not data, and a fitted model no longer needs them.
_STAND_INS = {"oob_score": True, "scoring": None, "loss": "custom"}


def thawed(member: Any) -> Any:
    """The estimator itself, if it was frozen."""
    while isinstance(member, FrozenEstimator):
        member = member.estimator
    return member


def _own_class(estimator: Any, title: str) -> type:
    for each in type(estimator).__mro__:
        if each.__module__.startswith("soop.") and "_parameters" in vars(each):
            return each
    raise TypeError(
        f"This model cannot be saved, because {title} is a {type(estimator).__name__}, which is not a soop estimator. "
        "Replace it with one, or use pickle."
    )


def _describe_member(member: Any, name: str, owner: Any) -> Any:
    if isinstance(member, str):
        return member
    is_prefit = isinstance(getattr(owner, "cv", None), str)
    return _describe_unfitted(FrozenEstimator(member) if is_prefit else member, f"its member {name!r}")


def _describe_parameter(name: str, value: Any, owner: Any) -> Any:
    if value is None:
        return None
    if name == "estimators":
        return [[key, _describe_member(each, key, owner)] for key, each in value]
    if name in ("estimator", "final_estimator"):
        return _describe_unfitted(value, f"its {name}")
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return owner._fitted.seed if owner.__sklearn_is_fitted__() else None  # which gives the same model again
    if name == "interaction_cst" and not isinstance(value, str):
        return [sorted(each, key=str) if isinstance(each, set | frozenset) else list(each) for each in value]
    if name == "cv" and not np.isscalar(value):
        return None
    return _STAND_INS[name] if callable(value) else value


def _describe_unfitted(estimator: Any, title: str) -> dict[str, Any]:
    if isinstance(estimator, FrozenEstimator):
        return {"frozen": True}  # it stands among the fitted members
    own_class = _own_class(estimator, title)
    check_parameters(estimator)
    parameters = {
        name: _describe_parameter(name, getattr(estimator, name), estimator) for name in estimator._parameters
    }
    return {"estimator": own_class.__name__, "parameters": parameters}


def _describe_fitted(estimator: Any, title: str) -> dict[str, Any]:
    estimator = thawed(estimator)
    document = _describe_unfitted(estimator, title)
    fitted = estimator._fitted
    if "_names" in fitted.attributes and fitted.attributes["_names"] != list(estimator._active_members()):
        raise ValueError("This model cannot be saved, because its members were changed after fit. Fit it again.")
    return document | {
        "schema": describe_schema(fitted.schema),
        "classes": fitted.classes,
        "several": fitted.several and fitted.several._asdict(),
        "seed": fitted.seed,
        "attributes": fitted.attributes,
        "model": fitted.model and describe_model(fitted.model),
        "calibration": fitted.calibration and describe_calibration(fitted.calibration),
        "notes": fitted.notes,
        "members": [
            _describe_fitted(member, f"its member {estimator._title_of(number)}")
            for number, member in enumerate(fitted.members)
        ],
    }


def save_estimator(estimator: Any, path: FilePath) -> None:
    estimator._fitted  # noqa: B018
    write_document(path, _describe_fitted(estimator, "it"))
