"""An estimator from a model file."""

import zlib
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from soop._estimators import adaboost, bagging, boosting, forest, ranker, stacking, voting  # noqa: F401 (fill ESTIMATORS)
from soop._estimators.base import FINGERPRINTS, MIXED, Classifier, Estimator, Fitted
from soop._estimators.notes import read_notes
from soop._estimators.parameters import ESTIMATORS, check_parameters
from soop._formats.checks import require
from soop._formats.container import FilePath, ModelFileError, read_document
from soop._formats.documents import read_calibration, read_model, read_schema

_FAULTS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, zlib.error)


def _restore_unfitted(document: dict[str, Any], fitted_members: dict[str, Estimator]) -> Estimator:
    def member(name: str, stored: Any) -> Any:
        if not isinstance(stored, dict):
            return stored
        return (
            FrozenEstimator(fitted_members[name])
            if "frozen" in stored
            else _restore_unfitted(stored, _members_of(fitted_members.get(name)))
        )

    require(document["estimator"] in ESTIMATORS, "it holds an unknown kind of model")
    parameters = dict(document["parameters"])
    for name in parameters.keys() & {"estimator", "final_estimator"}:
        parameters[name] = member(name, parameters[name])
    if "estimators" in parameters:
        parameters["estimators"] = [(name, member(name, stored)) for name, stored in parameters["estimators"]]
    estimator: Estimator = ESTIMATORS[document["estimator"]](**parameters)
    check_parameters(estimator)
    return estimator


def _by_name(attributes: dict[str, Any], members: tuple[Any, ...]) -> dict[str, Estimator]:
    names = [*attributes["_names"], "final_estimator"] if "_names" in attributes else ["estimator"]
    return dict(zip(names, members, strict=False))


def _members_of(estimator: Estimator | None) -> dict[str, Estimator]:
    return {} if estimator is None else _by_name(estimator._fitted.attributes, estimator._fitted.members)


def _restore(document: dict[str, Any]) -> Estimator:
    members = tuple(_restore(member) for member in document["members"])
    estimator = _restore_unfitted(document, _by_name(document["attributes"], members))
    schema, classes, model = read_schema(document["schema"]), document["classes"], None
    has_classes = isinstance(classes, np.ndarray) and classes.ndim == 1 and len(classes) > 0
    require(has_classes if isinstance(estimator, Classifier) else classes is None, "the classes do not suit the model")
    require(not has_classes or len(set(classes.tolist())) == len(classes), "a class is repeated")
    if document["model"] is not None or not estimator._may_lack_trees:
        model = read_model(document["model"], schema)
        width = len(classes) if has_classes else len(model.offset) if model.link == "ordered" else 1
        require(model.width == width and not members, "the trees do not suit the target")
    require(type(document["seed"]) is int and 0 <= document["seed"] < 2**63, "the seed is out of range")
    known = {*estimator._attribute_names, *FINGERPRINTS.values(), MIXED}
    require(document["attributes"].keys() <= known, "it has an unknown attribute")
    fingerprints = [document["attributes"].get(name, 0) for name in FINGERPRINTS.values()]
    fingerprints += document["attributes"].get(MIXED, [])
    require([type(each) is int for each in fingerprints], "a fingerprint is wrong")
    calibration = document["calibration"] and read_calibration(
        document["calibration"], schema, has_classes, estimator._has_spread
    )
    notes = read_notes(document.get("notes"))
    fitted = Fitted(schema, model, classes, document["seed"], document["attributes"], members, calibration, notes)
    estimator._check_loaded(fitted)
    return estimator._adopt(fitted)


def load(path: FilePath) -> Any:
    """Read the estimator that `save` wrote to a file. Nothing in the file is run.

    Raises `ModelFileError`, a ValueError, if the file is not a model, is damaged or needs a newer soop.
    """
    if not isinstance(path, str) and not hasattr(path, "__fspath__"):
        raise TypeError(f"path must be text or a Path, not {type(path).__name__}.")
    try:
        return _restore(read_document(path))
    except ModelFileError:
        raise
    except _FAULTS as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ModelFileError(f"{path} is damaged: {cause}. Copy it again, or save the model anew.") from error
