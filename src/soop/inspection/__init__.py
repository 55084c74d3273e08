"""Explanations and diagnostics of fitted models, by your own column and level names."""

from soop.inspection._bias_variance import BiasVariance, bias_variance
from soop.inspection._diversity import Diversity, diversity

__all__ = ["BiasVariance", "Diversity", "bias_variance", "diversity"]
