"""An estimator from a model file."""

import zlib
from typing import Any

import numpy as np

from soop._estimators.base import Classifier, Estimator, Fitted
from soop._estimators.boosting import GradientBoostingClassifier, GradientBoostingRegressor
from soop._estimators.forest import RandomForestClassifier, RandomForestRegressor
from soop._estimators.parameters import check_parameters
from soop._estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
from soop._formats.checks import require
from soop._formats.container import FilePath, ModelFileError, read_document
from soop._formats.documents import read_model, read_schema

_CLASSES = {
    each.__name__: each
    for each in (
        DecisionTreeClassifier,
        DecisionTreeRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
        GradientBoostingClassifier,
        GradientBoostingRegressor,
    )
}
_FAULTS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, zlib.error)


def _restore(document: dict[str, Any]) -> Estimator:
    require(document["estimator"] in _CLASSES, "it holds an unknown kind of model")
    estimator: Estimator = _CLASSES[document["estimator"]](**document["parameters"])
    check_parameters(estimator)
    schema = read_schema(document["schema"])
    model, classes = read_model(document["model"], schema), document["classes"]
    if isinstance(estimator, Classifier):
        require(
            isinstance(classes, np.ndarray) and classes.shape == (model.width,), "the classes do not suit the trees"
        )
    else:
        require(classes is None and model.width == 1, "the trees do not predict one number")
    require(type(document["seed"]) is int and 0 <= document["seed"] < 2**63, "the seed is out of range")
    require(document["attributes"].keys() <= set(estimator._attribute_names), "it has an unknown attribute")
    fitted = Fitted(schema, model, classes, document["seed"], document["attributes"])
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
