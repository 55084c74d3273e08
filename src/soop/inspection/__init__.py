"""Explanations and diagnostics of fitted models, by your own column and level names."""

from soop.inspection._bias_variance import BiasVariance, bias_variance
from soop.inspection._dependence import PartialDependence, partial_dependence
from soop.inspection._diversity import Diversity, diversity
from soop.inspection._importance import Importance
from soop.inspection._oob_importance import oob_importance
from soop.inspection._permutation_importance import permutation_importance
from soop.inspection._proximity import Proximity, proximity
from soop.inspection._shap import ShapValues, shap_values

__all__ = [
    "BiasVariance",
    "Diversity",
    "Importance",
    "PartialDependence",
    "Proximity",
    "ShapValues",
    "bias_variance",
    "diversity",
    "oob_importance",
    "partial_dependence",
    "permutation_importance",
    "proximity",
    "shap_values",
]
