"""Explanations and diagnostics of fitted models, by your own column and level names."""

from soop.inspection._dependence import PartialDependence, partial_dependence
from soop.inspection._proximity import Proximity, proximity
from soop.inspection._shap import ShapValues, shap_values

__all__ = ["PartialDependence", "Proximity", "ShapValues", "partial_dependence", "proximity", "shap_values"]
