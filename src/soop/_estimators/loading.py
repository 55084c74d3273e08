"""An estimator from a model file."""

import zlib
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from soop._data.several import Several
from soop._estimators import adaboost, bagging, boosting, forest, ranker, stacking, voting  # noqa: F401 (fill ESTIMATORS)
from soop._estimators.base import Classifier, Estimator
from soop._estimators.notes import read_notes
from soop._estimators.parameters import ESTIMATORS, check_parameters
from soop._estimators.state import FINGERPRINTS, MIXED, Fitted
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


def _read_several(document: dict[str, Any], estimator: Estimator) -> Several | None:
    if document.get("several") is None:
        return None
    several = Several(**document["several"])
    is_linked = document["model"] is not None and document["model"]["link"] != "identity"
    is_plain = document["classes"] is None and document["calibration"] is None and not is_linked
    require(estimator._takes_several_targets and is_plain, "the model cannot have several targets")
    are_names = isinstance(several.names, list) and all(isinstance(name, str) for name in several.names)
    require(are_names and len(several.names) > 1 and isinstance(several.classes, list), "the targets are wrong")
    return several


def _restore(document: dict[str, Any]) -> Estimator:
    members = tuple(_restore(member) for member in document["members"])
    estimator = _restore_unfitted(document, _by_name(document["attributes"], members))
    schema, classes, model = read_schema(document["schema"]), document["classes"], None
    has_classes, several = isinstance(estimator, Classifier), _read_several(document, estimator)
    all_classes = several.classes if several else [] if classes is None else [classes]
    n_wanted = has_classes * (len(several.names) if several else 1)
    are_arrays = [isinstance(each, np.ndarray) and each.ndim == 1 and len(each) > 0 for each in all_classes]
    require(len(all_classes) == n_wanted and all(are_arrays), "the classes do not suit the model")
    require([len(set(each.tolist())) == len(each) for each in all_classes], "a class is repeated")
    if document["model"] is not None or not estimator._may_lack_trees:
        model = read_model(document["model"], schema)
        n_numbers = len(several.names) if several else len(model.offset) if model.link == "ordered" else 1
        width = sum(map(len, all_classes)) or n_numbers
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
    fitted = Fitted(
        schema, model, classes, document["seed"], document["attributes"], members, calibration, notes, several
    )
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
