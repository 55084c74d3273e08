"""An estimator as a model file's document."""

from typing import Any

import numpy as np

from soop._formats.container import FilePath, write_document
from soop._formats.documents import describe_model, describe_schema


def _saved_parameters(estimator: Any) -> dict[str, Any]:
    parameters = {name: getattr(estimator, name) for name in estimator._parameters}
    # A generator and a function are not data. Their stand-ins give the same trees if the model is fitted again.
    if isinstance(parameters["random_state"], np.random.RandomState | np.random.Generator):
        parameters["random_state"] = estimator._fitted.seed
    if callable(parameters.get("oob_score")):
        parameters["oob_score"] = True
    return parameters


def save_estimator(estimator: Any, path: FilePath) -> None:
    fitted = estimator._fitted
    own_class = next(each for each in type(estimator).__mro__ if "_parameters" in vars(each))
    document = {
        "estimator": own_class.__name__,
        "parameters": _saved_parameters(estimator),
        "schema": describe_schema(fitted.schema),
        "classes": fitted.classes,
        "seed": fitted.seed,
        "attributes": fitted.attributes,
        "model": describe_model(fitted.model),
    }
    write_document(path, document)
